//! `--web`, and what goes with it.

use crate::failure::Failure;
use clap::Args;
use repnet_transport_web::{Carrier, WebError, WebServer};
use std::path::PathBuf;

pub(crate) const CARRIERS: [Carrier; 2] = [Carrier::WebTransport, Carrier::WebSocket];

pub(crate) fn carrier_name(carrier: Carrier) -> &'static str {
    if carrier == Carrier::WebSocket { "websocket" } else { "webtransport" }
}

#[derive(Debug, Args)]
pub(crate) struct WebArgs {
    /// Also listen for WebTransport and WebSocket, on the UDP and the TCP port of this address
    #[arg(long, value_name = "ADDR")]
    web: Option<String>,
    /// The certificate chain for --web, as PEM [default: a self-signed certificate]
    #[arg(long, value_name = "FILE", requires_all = ["web", "web_key"])]
    web_cert: Option<PathBuf>,
    /// That certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "web_cert")]
    web_key: Option<PathBuf>,
    /// Let in only pages of this origin, such as https://example.com. It can be repeated
    #[arg(long, value_name = "ORIGIN", requires = "web")]
    web_origin: Vec<String>,
}

impl WebArgs {
    pub(crate) fn bind(&self, clients: usize) -> Result<Option<WebServer>, Failure> {
        let Some(address) = &self.web else { return Ok(None) };
        // As for connections, and each network gets half.
        let mut server = WebServer::builder().max_sessions(4 * clients.max(512));
        server = server.max_handshakes(2 * clients.max(256));
        if let Some((chain, key)) = self.web_cert.as_ref().zip(self.web_key.as_ref()) {
            server = server.pem_files(chain, key);
        }
        if !self.web_origin.is_empty() {
            server = server.allowed_origins(&self.web_origin);
        }
        server.bind(address).map(Some).map_err(|error| match error {
            WebError::Url { .. } => Failure::BadArgument(format!("--web-origin {error}")),
            error => Failure::argument("--web", address, error),
        })
    }
}
