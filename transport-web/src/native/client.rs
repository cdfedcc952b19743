//! A client's sessions, outside a browser.

use super::reactor::Reactor;
use super::web_socket::{self, Pipe, WebSocket};
use super::web_transport::{self, Quic};
use super::{Ending, Outlet, Supply, outlet, trust, with_patience};
use crate::client::Progress;
use crate::server_url::ServerUrl;
use crate::{Carrier, WebClientBuilder, WebError};
use bytes::Bytes;
use parking_lot::{Condvar, Mutex};
use repnet_netcore::transport::{Address, Datagrams};
use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;
use url::Url;
use web_transport_quinn::proto::ConnectRequest;
use web_transport_quinn::quinn::{self, Endpoint, crypto::rustls::QuicClientConfig};

/// Beyond this the oldest are dropped, so that a game which was away finds what is fresh.
const MOST_ARRIVED: usize = 1024;
/// A client's connection has a timeout, and ends the session.
const NO_IDLE_LIMIT: Duration = Duration::MAX;

/// The server, and how to know it.
struct Target {
    url: ServerUrl,
    request: ConnectRequest,
    host: ServerName<'static>,
    port: u16,
    tls: ClientConfig,
}

pub(crate) struct Opener {
    target: Arc<Target>,
    reactor: Arc<Reactor>,
}

impl Opener {
    pub(crate) fn new(url: ServerUrl, settings: &WebClientBuilder) -> Result<Self, WebError> {
        let text = url.for_carrier(Carrier::WebTransport);
        let malformed =
            || WebError::Url { url: text.clone(), cause: "its host or port is malformed" };
        let request = ConnectRequest::new(text.parse::<Url>().map_err(|_| malformed())?);
        let host = request.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let host = ServerName::try_from(host).map_err(|_| malformed())?.to_owned();
        let port =
            request.url.port_or_known_default().filter(|&port| port != 0).ok_or_else(malformed)?;
        let tls = trust::client_config(&url.hashes, settings.roots.as_deref())?;
        let target = Arc::new(Target { url, request, host, port, tls });
        Ok(Self { target, reactor: Reactor::of_clients().map_err(WebError::Start)? })
    }

    pub(crate) fn open(&self, carrier: Carrier, patience: Duration) -> Session {
        let (inbox, target, (outlet, supply)) =
            (Arc::<Inbox>::default(), self.target.clone(), outlet());
        let session = Session { inbox: inbox.clone(), outlet };
        self.reactor.tasks.spawn(async move {
            let ended = target.run_session(carrier, patience, supply, &inbox).await;
            inbox.report(match ended {
                Ok(ending) => Progress::Lost(ending.to_string()),
                Err(ending) => Progress::Failed(ending.to_string()),
            });
        });
        session
    }
}

impl Target {
    /// An error if the session never opens.
    async fn run_session(
        &self,
        carrier: Carrier,
        patience: Duration,
        supply: Supply,
        inbox: &Inbox,
    ) -> Result<Ending, Ending> {
        let deliver = |datagram| inbox.deliver(datagram);
        Ok(match carrier {
            Carrier::WebTransport => {
                let (quic, session) = with_patience(patience, self.open_web_transport()).await?;
                inbox.report(Progress::Open);
                quic.carry(&session, supply, NO_IDLE_LIMIT, deliver).await
            }
            Carrier::WebSocket => {
                let mut socket = with_patience(patience, self.open_web_socket()).await?;
                inbox.report(Progress::Open);
                let ending = web_socket::carry(&mut socket, supply, NO_IDLE_LIMIT, deliver).await;
                tokio::spawn(web_socket::close(socket, ""));
                ending
            }
        })
    }

    /// IPv4 first, since UDP cannot tell whether anyone listens, and more servers do there.
    async fn addresses(&self) -> Result<Vec<SocketAddr>, Ending> {
        let host = self.host.to_str();
        let found = lookup_host((&*host, self.port)).await;
        let found =
            found.map_err(|cause| Ending::Broken(format!("cannot resolve {host}: {cause}")));
        let mut addresses = Vec::from_iter(found?);
        addresses.sort_by_key(SocketAddr::is_ipv6);
        Ok(addresses)
    }

    async fn open_web_transport(&self) -> Result<(Quic, web_transport_quinn::Session), Ending> {
        let server = self.addresses().await?.first().copied();
        let server = server.ok_or_else(|| Ending::broken("the host has no IP address"))?;
        let local: IpAddr = match server.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let mut tls = self.tls.clone();
        tls.alpn_protocols = vec![web_transport_quinn::ALPN.into()];
        let mut config = quinn::ClientConfig::new(Arc::new(
            QuicClientConfig::try_from(tls).map_err(Ending::broken)?,
        ));
        config.transport_config(web_transport::config());
        let endpoint = Endpoint::client((local, 0).into()).map_err(Ending::broken)?;
        let connecting = endpoint.connect_with(config, server, &self.host.to_str());
        let quic = Quic(connecting.map_err(Ending::broken)?.await.map_err(Ending::broken)?);
        let session =
            web_transport_quinn::Session::connect(quic.0.clone(), self.request.clone()).await;
        session.map_err(|failure| quic.explain(failure)).map(|session| (quic, session))
    }

    async fn open_web_socket(&self) -> Result<WebSocket, Ending> {
        let tcp = TcpStream::connect(&self.addresses().await?[..]).await.map_err(Ending::broken)?;
        tcp.set_nodelay(true).map_err(Ending::broken)?;
        let pipe: Box<dyn Pipe> = if self.url.hashes.0.is_empty() {
            let secured =
                TlsConnector::from(Arc::new(self.tls.clone())).connect(self.host.clone(), tcp);
            Box::new(secured.await.map_err(|cause| Ending::Broken(format!("in TLS, {cause}")))?)
        } else {
            Box::new(tcp)
        };
        let (url, config) = (self.url.for_carrier(Carrier::WebSocket), web_socket::config());
        let opened = tokio_tungstenite::client_async_with_config(url, pipe, Some(config)).await;
        let (mut socket, _) = opened.map_err(Ending::broken)?;
        web_socket::await_welcome(&mut socket).await.map(|()| socket)
    }
}

/// From a session's task to the game.
#[derive(Default)]
struct Inbox {
    state: Mutex<InboxState>,
    arrival: Condvar,
}

#[derive(Default)]
struct InboxState {
    progress: Progress,
    arrived: VecDeque<Bytes>,
}

impl Inbox {
    fn report(&self, progress: Progress) {
        self.state.lock().progress = progress;
        self.arrival.notify_one();
    }

    fn deliver(&self, datagram: Bytes) {
        let arrived = &mut self.state.lock().arrived;
        if arrived.len() == MOST_ARRIVED {
            arrived.pop_front();
        }
        // A copy, since it is a slice of a far larger buffer.
        arrived.extend((!datagram.is_empty()).then(|| Bytes::copy_from_slice(&datagram)));
        self.arrival.notify_one();
    }
}

pub(crate) struct Session {
    inbox: Arc<Inbox>,
    outlet: Outlet,
}

impl Session {
    pub(crate) fn progress(&self) -> Progress {
        self.inbox.state.lock().progress.clone()
    }

    pub(crate) fn max_datagram_bytes(&self) -> Option<usize> {
        Some(self.outlet.max_datagram_bytes())
    }

    pub(crate) fn send(&mut self, datagram: &[u8]) {
        if matches!(self.inbox.state.lock().progress, Progress::Open) {
            self.outlet.send(datagram);
        }
    }

    pub(crate) fn receive(&mut self, server: Address, batch: &mut Datagrams) {
        let arrived = &mut self.inbox.state.lock().arrived;
        while !batch.is_full()
            && let Some(datagram) = arrived.pop_front()
        {
            batch.push(server, &datagram);
        }
    }

    pub(crate) fn wait(&self, timeout: Duration) {
        let mut state = self.inbox.state.lock();
        if state.arrived.is_empty() && matches!(state.progress, Progress::Opening | Progress::Open)
        {
            self.inbox.arrival.wait_for(&mut state, timeout);
        }
    }
}
