//! Accepting sessions, on the transport's own thread.

use super::WebServerStats;
use super::certificates::Certificates;
use super::inbox::{Inbox, Session, Slot};
use super::places::{Place, Places};
use super::sockets::Sockets;
use crate::Carrier;
use crate::native::reactor::Reactor;
use crate::native::web_socket::{self, Pipe, WebSocket};
use crate::native::web_transport::{self, Quic};
use crate::native::{Ending, Supply, crypto, outlet, with_patience};
use crate::server_url::Hashes;
use bytes::Bytes;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_tungstenite::tungstenite::handshake::server::Request;
use tokio_tungstenite::tungstenite::http::{HeaderMap, header::ORIGIN};
use tracing::{debug, warn};
use web_transport_quinn::quinn::{self, Endpoint, Incoming, crypto::rustls::QuicServerConfig};

const REFRESH_INTERVAL: Duration = Duration::from_secs(10);
/// After a failure to accept, as when the process has run out of files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// What QUIC may hold of the first packets of strangers: how many of them, and bytes for each.
const MOST_INCOMING: usize = 1024;
const INCOMING_BYTES: u64 = 16 << 10;

#[derive(Clone, Debug)]
pub(super) struct Policy {
    pub(super) origins: Option<Vec<String>>,
    pub(super) max_sessions: usize,
    pub(super) max_handshakes: usize,
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Refusal {
    #[error("this page's origin is not allowed")]
    Origin,
    #[error("its certificate has none of the URL's hashes")]
    Hashes,
    #[error("it has no room for another session")]
    Sessions,
    #[error("it has no room for another handshake")]
    Handshakes,
}

#[derive(Default)]
pub(super) struct Counts {
    web_transports_opened: AtomicU64,
    web_sockets_opened: AtomicU64,
    handshakes_failed: AtomicU64,
    pub(super) datagrams_sent: AtomicU64,
    datagrams_received: AtomicU64,
    datagrams_dropped: AtomicU64,
}

pub(super) struct Door {
    policy: Policy,
    handshakes: Places,
    sessions: Places,
    pub(super) certificates: Arc<Certificates>,
    pub(super) inbox: Inbox,
    pub(super) counts: Counts,
}

impl Door {
    pub(super) fn new(policy: Policy, certificates: Certificates) -> Self {
        let [handshakes, sessions] = [policy.max_handshakes, policy.max_sessions].map(Places::new);
        let (inbox, counts) = Default::default();
        Self { policy, handshakes, sessions, certificates: certificates.into(), inbox, counts }
    }

    pub(super) fn stats(&self) -> WebServerStats {
        WebServerStats {
            sessions: self.sessions.taken(),
            handshakes: self.handshakes.taken(),
            web_transports_opened: self.counts.web_transports_opened.load(Relaxed),
            web_sockets_opened: self.counts.web_sockets_opened.load(Relaxed),
            handshakes_failed: self.counts.handshakes_failed.load(Relaxed),
            datagrams_sent: self.counts.datagrams_sent.load(Relaxed),
            datagrams_received: self.counts.datagrams_received.load(Relaxed),
            datagrams_dropped: self.counts.datagrams_dropped.load(Relaxed),
        }
    }

    /// Starts to accept.
    pub(super) fn open(
        self: &Arc<Self>,
        sockets: Sockets,
        reactor: &Reactor,
    ) -> io::Result<Endpoint> {
        let _within = reactor.tasks.enter();
        let tls =
            ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let tls = tls.map_err(io::Error::other)?.with_no_client_auth();
        let mut tls = tls.with_cert_resolver(self.certificates.clone());
        let is_signed = self.certificates.hashes().0.is_empty();
        let acceptor = is_signed.then(|| TlsAcceptor::from(Arc::new(tls.clone())));

        tls.alpn_protocols = vec![web_transport_quinn::ALPN.into()];
        let tls = QuicServerConfig::try_from(tls).map_err(io::Error::other)?;
        let mut config = quinn::ServerConfig::with_crypto(Arc::new(tls));
        config.transport_config(web_transport::config());
        config.max_incoming(MOST_INCOMING).incoming_buffer_size(INCOMING_BYTES);
        let runtime = Arc::new(quinn::TokioRuntime);
        let quic = Endpoint::new(Default::default(), Some(config), sockets.udp, runtime)?;

        tokio::spawn(self.clone().accept_quic(quic.clone()));
        tokio::spawn(self.clone().accept_tcp(TcpListener::from_std(sockets.tcp)?, acceptor));
        tokio::spawn(keep_fresh(self.certificates.clone()));
        Ok(quic)
    }

    async fn accept_quic(self: Arc<Self>, quic: Endpoint) {
        while let Some(incoming) = quic.accept().await {
            let peer = incoming.remote_address();
            // A forged address must cost no place and no signature.
            if !incoming.remote_address_validated() {
                let _ = incoming.retry();
            } else if let Some(handshake) = self.handshakes.take(peer.ip()) {
                tokio::spawn(self.clone().serve_web_transport(incoming, handshake));
            } else {
                self.note_failure(peer, &Ending::broken(Refusal::Handshakes));
                incoming.refuse();
            }
        }
    }

    async fn accept_tcp(self: Arc<Self>, listener: TcpListener, tls: Option<TlsAcceptor>) {
        loop {
            match listener.accept().await.map(|it| (self.handshakes.take(it.1.ip()), it)) {
                Ok((Some(handshake), accepted)) => {
                    tokio::spawn(self.clone().serve_web_socket(accepted, tls.clone(), handshake));
                }
                Ok((None, (_, peer))) => {
                    self.note_failure(peer, &Ending::broken(Refusal::Handshakes))
                }
                Err(cause) => {
                    warn!(%cause, "cannot accept a WebSocket");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    async fn serve_web_transport(self: Arc<Self>, incoming: Incoming, handshake: Place) {
        let peer = incoming.remote_address();
        let opening = async {
            let quic = Quic(incoming.await.map_err(Ending::broken)?);
            let request = web_transport_quinn::Request::accept(quic.0.clone())
                .await
                .map_err(Ending::broken)?;
            let place =
                self.admit(peer, &request.headers).inspect_err(|why| quic.close(&why.to_string()));
            let place = place.map_err(Ending::broken)?;
            Ok((quic, request.ok().await.map_err(Ending::broken)?, place))
        };
        let (quic, session, place) =
            match with_patience(self.policy.handshake_timeout, opening).await {
                Ok(opened) => opened,
                Err(cause) => return self.note_failure(peer, &cause),
            };
        drop(handshake);
        self.counts.web_transports_opened.fetch_add(1, Relaxed);
        let (mut slot, supply) = self.open_slot(peer, Carrier::WebTransport, &place);
        let deliver = |datagram| self.deliver(&mut slot, &datagram);
        let ending = quic.carry(&session, supply, self.policy.idle_timeout, deliver).await;
        debug!(%peer, cause = ?ending, "a WebTransport session has ended");
        drop(slot);
        web_transport::close(&session, &farewell(&ending)).await;
    }

    async fn serve_web_socket(
        self: Arc<Self>,
        (tcp, peer): (TcpStream, SocketAddr),
        tls: Option<TlsAcceptor>,
        handshake: Place,
    ) {
        let opening = self.open_web_socket((tcp, peer), tls);
        let (mut socket, place) = match with_patience(self.policy.handshake_timeout, opening).await
        {
            Ok(opened) => opened,
            Err(cause) => return self.note_failure(peer, &cause),
        };
        drop(handshake);
        self.counts.web_sockets_opened.fetch_add(1, Relaxed);
        let (mut slot, supply) = self.open_slot(peer, Carrier::WebSocket, &place);
        let deliver = |datagram| self.deliver(&mut slot, &datagram);
        let ending =
            web_socket::carry(&mut socket, supply, self.policy.idle_timeout, deliver).await;
        debug!(%peer, cause = ?ending, "a WebSocket has ended");
        drop(slot);
        web_socket::close(socket, &farewell(&ending)).await;
    }

    async fn open_web_socket(
        &self,
        (tcp, peer): (TcpStream, SocketAddr),
        tls: Option<TlsAcceptor>,
    ) -> Result<(WebSocket, Arc<Place>), Ending> {
        tcp.set_nodelay(true).map_err(Ending::broken)?;
        let pipe: Box<dyn Pipe> = match tls {
            Some(tls) => Box::new(tls.accept(tcp).await.map_err(Ending::broken)?),
            None => Box::new(tcp),
        };
        let mut admission = Err(Refusal::Origin);
        let judge = |request: &Request, response| {
            admission =
                self.check_hashes(request).and_then(|()| self.admit(peer, request.headers()));
            Ok(response)
        };
        let config = Some(web_socket::config());
        let accepted = tokio_tungstenite::accept_hdr_async_with_config(pipe, judge, config).await;
        let mut socket = accepted.map_err(Ending::broken)?;
        match admission {
            Ok(place) => web_socket::welcome(&mut socket).await.map(|()| (socket, place)),
            Err(refusal) => {
                web_socket::close(socket, &refusal.to_string()).await;
                Err(Ending::broken(refusal))
            }
        }
    }

    fn check_hashes(&self, request: &Request) -> Result<(), Refusal> {
        let named = request.uri().query().and_then(|query| query.strip_prefix(Hashes::QUERY));
        let (Some(named), Some(&shown)) = (named, self.certificates.hashes().0.first()) else {
            return Ok(());
        };
        Hashes::parse(named).filter(|it| it.0.contains(&shown)).map(drop).ok_or(Refusal::Hashes)
    }

    fn admit(&self, peer: SocketAddr, headers: &HeaderMap) -> Result<Arc<Place>, Refusal> {
        if let Some((allowed, origin)) = self.policy.origins.as_ref().zip(headers.get(ORIGIN))
            && !allowed.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(origin.as_bytes()))
        {
            return Err(Refusal::Origin);
        }
        self.sessions.take(peer.ip()).map(Arc::new).ok_or(Refusal::Sessions)
    }

    /// Shows the game a session.
    fn open_slot(
        &self,
        peer: SocketAddr,
        carrier: Carrier,
        place: &Arc<Place>,
    ) -> (Slot<'_>, Supply) {
        let ((outlet, supply), ip) = (outlet(), peer.ip().to_canonical());
        (self.inbox.open(Session { ip, carrier, outlet, _place: place.clone() }), supply)
    }

    fn deliver(&self, slot: &mut Slot<'_>, datagram: &Bytes) {
        if !datagram.is_empty() {
            let Counts { datagrams_received, datagrams_dropped, .. } = &self.counts;
            if slot.deliver(datagram) { datagrams_received } else { datagrams_dropped }
                .fetch_add(1, Relaxed);
        }
    }

    fn note_failure(&self, peer: SocketAddr, cause: &Ending) {
        debug!(%peer, ?cause, "a session did not open");
        self.counts.handshakes_failed.fetch_add(1, Relaxed);
    }
}

/// A peer that has closed is not told its own words.
fn farewell(ending: &Ending) -> String {
    if matches!(ending, Ending::Told(_)) { String::new() } else { ending.to_string() }
}

async fn keep_fresh(certificates: Arc<Certificates>) {
    let mut last_error = None;
    loop {
        tokio::time::sleep(REFRESH_INTERVAL).await;
        let certificates = certificates.clone();
        let refreshed =
            tokio::task::spawn_blocking(move || certificates.refresh(SystemTime::now()));
        let error = refreshed.await.ok().and_then(Result::err).map(|error| error.to_string());
        if let Some(cause) = error.as_ref().filter(|_| error != last_error) {
            warn!(cause, "the last good certificate stays");
        }
        last_error = error;
    }
}
