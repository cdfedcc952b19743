use super::certificates::{Certificates, PemFiles};
use super::door::{Door, Policy};
use super::{WebServer, WebServerHandle, sockets};
use crate::WebError;
use crate::native::reactor::Reactor;
use std::fmt::Debug;
use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// The settings of a [`WebServer`].
#[derive(Clone, Debug)]
#[must_use]
pub struct WebServerBuilder {
    pem_files: Option<PemFiles>,
    policy: Policy,
}

impl Default for WebServerBuilder {
    fn default() -> Self {
        let policy = Policy {
            origins: None,
            max_sessions: 2048,
            max_handshakes: 512,
            handshake_timeout: Duration::from_secs(5),
            idle_timeout: Duration::from_secs(30),
        };
        Self { pem_files: None, policy }
    }
}

impl WebServerBuilder {
    /// Uses a certificate that an authority has signed, for both carriers, in place of a self-signed one.
    /// The `chain` starts with the server's own. Both files are read again every ten seconds.
    pub fn pem_files(mut self, chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.pem_files = Some(PemFiles { chain: chain.into(), key: key.into() });
        self
    }

    /// Refuses pages from any other origin, such as `https://example.com`. By default any page may connect.
    /// A client that is no browser names none, and is let in.
    pub fn allowed_origins(mut self, origins: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.policy.origins = Some(origins.into_iter().map(Into::into).collect());
        self
    }

    /// How many sessions can be open: 2,048 by default. An IPv4 address or an IPv6 /64 can take half of those
    /// that others have left, and loopback all.
    pub fn max_sessions(mut self, count: usize) -> Self {
        self.policy.max_sessions = count;
        self
    }

    /// How many can be opening at once: 512 by default, shared out in the same way.
    pub fn max_handshakes(mut self, count: usize) -> Self {
        self.policy.max_handshakes = count;
        self
    }

    /// How long a session may take to open: 5 s by default.
    pub fn handshake_timeout(mut self, limit: Duration) -> Self {
        self.policy.handshake_timeout = limit;
        self
    }

    /// How long a session may carry nothing in one of its directions: 30 s by default. Keep it above the
    /// connection's timeout.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.policy.idle_timeout = limit;
        self
    }

    /// Like [`WebServer::bind`], with these settings.
    ///
    /// # Errors
    ///
    /// Those of [`WebServer::bind`], a setting is out of range, or a PEM file cannot be used.
    pub fn bind(mut self, address: impl ToSocketAddrs + Debug) -> Result<WebServer, WebError> {
        self.check()?;
        let certificates = Certificates::new(self.pem_files, SystemTime::now())?;
        let (sockets, door) =
            (sockets::bind(address)?, Arc::new(Door::new(self.policy, certificates)));
        let (address, reactor) = (sockets.address, Reactor::start().map_err(WebError::Start)?);
        let quic = door.open(sockets, &reactor).map_err(WebError::Start)?;
        Ok(WebServer::new(WebServerHandle { address, door }, quic, reactor))
    }

    fn check(&mut self) -> Result<(), WebError> {
        let policy = &mut self.policy;
        for (setting, is_zero) in [
            ("max_sessions", policy.max_sessions == 0),
            ("max_handshakes", policy.max_handshakes == 0),
            ("handshake_timeout", policy.handshake_timeout.is_zero()),
            ("idle_timeout", policy.idle_timeout.is_zero()),
        ] {
            if is_zero {
                return Err(WebError::Setting { setting, range: "above zero" });
            }
        }
        for origin in policy.origins.iter_mut().flatten() {
            *origin = normalize_origin(origin).ok_or_else(|| WebError::Url {
                url: origin.clone(),
                cause: "an origin is a scheme, a host and perhaps a port, with no path or wildcard",
            })?;
        }
        Ok(())
    }
}

/// An origin in lower case, and with no slash or default port at its end.
fn normalize_origin(origin: &str) -> Option<String> {
    let origin = origin.trim().trim_end_matches('/').to_ascii_lowercase();
    let (scheme, place) = origin.split_once("://")?;
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    let place = place.strip_suffix(default_port).unwrap_or(place);
    (!place.is_empty() && !place.contains(['/', '*'])).then(|| format!("{scheme}://{place}"))
}
