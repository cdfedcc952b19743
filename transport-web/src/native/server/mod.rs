//! The game's side of a server. Its sessions are [accepted](door) and run on another thread.

mod builder;
mod certificates;
mod door;
mod inbox;
mod places;
mod sockets;

pub use builder::WebServerBuilder;

use super::reactor::Reactor;
use crate::{Carrier, OPENING_DATAGRAM_BYTES, WebError};
use door::Door;
use foldhash::HashMap;
use inbox::{Arrivals, Session, SessionId};
use repnet_netcore::memory::{TrimTimer, shrink_map_if_sparse};
use repnet_netcore::transport::{Address, Datagrams, Transport};
use std::fmt::{self, Debug};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::Duration;
use web_transport_quinn::quinn::{Endpoint, VarInt};

/// Listens for WebTransport on a UDP port, and for WebSocket on the TCP port of that number.
pub struct WebServer {
    handle: WebServerHandle,
    sessions: HashMap<SessionId, Session>,
    /// What was last taken from the inbox, and how many of its datagrams have been handed on.
    arrivals: Arrivals,
    read: usize,
    trim_timer: TrimTimer,
    quic: Endpoint,
    _reactor: Reactor,
}

impl WebServer {
    /// Listens on `address`, with a self-signed certificate. Port 0 takes a free one, and `[::]` serves
    /// both IPv4 and IPv6. The port must differ from that of a `UdpTransport`.
    ///
    /// # Errors
    ///
    /// The address does not resolve or is not one of this host's, or the port is taken or forbidden.
    pub fn bind(address: impl ToSocketAddrs + Debug) -> Result<Self, WebError> {
        Self::builder().bind(address)
    }

    /// Starts from the default settings.
    pub fn builder() -> WebServerBuilder {
        WebServerBuilder::default()
    }

    /// The address that both sockets are bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.handle.address
    }

    /// What a client on this machine [connects](crate::WebClient::connect) to.
    pub fn url(&self) -> String {
        self.handle.url()
    }

    /// A way to ask it things after a `Server` has taken it, from any thread.
    pub fn handle(&self) -> WebServerHandle {
        self.handle.clone()
    }

    fn new(handle: WebServerHandle, quic: Endpoint, reactor: Reactor) -> Self {
        let (sessions, arrivals, read, trim_timer) = Default::default();
        Self { handle, sessions, arrivals, read, trim_timer, quic, _reactor: reactor }
    }

    fn session(&self, peer: Address) -> Option<&Session> {
        self.sessions.get(&SessionId::at(peer)?)
    }

    fn has_unread(&self) -> bool {
        self.read < self.arrivals.datagrams.len()
    }

    fn read_into(&mut self, batch: &mut Datagrams) {
        while !batch.is_full()
            && let Some((peer, datagram)) = self.arrivals.datagrams.get(self.read)
        {
            batch.push(peer, datagram);
            self.read += 1;
        }
    }
}

impl Transport for WebServer {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        let send =
            |&(peer, datagram): &_| self.session(peer).is_some_and(|it| it.outlet.send(datagram));
        let sent = batch.iter().filter(send).count();
        self.handle.door.counts.datagrams_sent.fetch_add(sent as u64, Relaxed);
        Ok(batch.len())
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.read_into(batch);
        if !self.has_unread() {
            if self.trim_timer.is_due(now) {
                self.arrivals.datagrams = Datagrams::new();
                shrink_map_if_sparse(&mut self.sessions);
            }
            self.handle.door.inbox.take(&mut self.arrivals);
            self.sessions.extend(self.arrivals.opened.drain(..));
            self.read = 0;
            self.read_into(batch);
        }
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        None
    }

    fn max_datagram_bytes(&self, peer: Address) -> usize {
        self.session(peer).map_or(OPENING_DATAGRAM_BYTES, |it| it.outlet.max_datagram_bytes())
    }

    fn poll_gone(&mut self) -> Option<Address> {
        if self.has_unread() {
            return None;
        }
        let mut ended = std::iter::from_fn(|| self.arrivals.ended.pop());
        ended.find(|id| self.sessions.remove(id).is_some()).map(SessionId::address)
    }

    fn ip(&self, peer: Address) -> Option<IpAddr> {
        self.session(peer).map(|session| session.ip)
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        if !self.has_unread() {
            self.handle.door.inbox.wait(timeout);
        }
        Ok(())
    }

    fn wake_on_arrival(&mut self, waker: &Waker) -> io::Result<bool> {
        if self.has_unread() || !self.handle.door.inbox.wake_if_still_empty(waker) {
            waker.wake_by_ref();
        }
        Ok(true)
    }

    fn connection_ended(&mut self, peer: Address) {
        SessionId::at(peer).and_then(|id| self.sessions.remove(&id));
    }

    fn inspected_name(&self, peer: Address) -> &'static str {
        match self.session(peer).map(|session| session.carrier) {
            Some(Carrier::WebTransport) => "WebTransport",
            Some(Carrier::WebSocket) => "WebSocket",
            None => "WebServer",
        }
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.quic.close(VarInt::from_u32(0), b"it has stopped");
    }
}

impl Debug for WebServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut server = f.debug_struct("WebServer");
        server.field("local_addr", &self.local_addr()).field("sessions", &self.sessions.len());
        server.finish_non_exhaustive()
    }
}

/// A [`WebServer`]'s URL, certificate and figures.
#[derive(Clone)]
pub struct WebServerHandle {
    address: SocketAddr,
    door: Arc<Door>,
}

impl WebServerHandle {
    /// What a client on this machine connects to, as of now.
    pub fn url(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        self.url_at(SocketAddr::new(ip, self.address.port()))
    }

    /// What a client connects to that reaches the server at this `host:port`.
    ///
    /// A self-signed server's URL has the hashes of its certificate and of the next, so it is good for
    /// six days at least. Ask again for each player.
    pub fn url_at(&self, host_and_port: impl fmt::Display) -> String {
        let hashes = self.door.certificates.hashes();
        format!("https://{host_and_port}{}{hashes}", if hashes.0.is_empty() { "" } else { "#" })
    }

    /// Reads the PEM files now, as it does every ten seconds by itself. Open sessions go on. A self-signed
    /// certificate is renewed if that is due.
    ///
    /// # Errors
    ///
    /// A file cannot be used. The last good certificate then stays.
    pub fn reload_certificate(&self) -> Result<(), WebError> {
        self.door.certificates.refresh(std::time::SystemTime::now())
    }

    /// Its figures now.
    pub fn stats(&self) -> WebServerStats {
        self.door.stats()
    }
}

impl Debug for WebServerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebServerHandle").field("address", &self.address).finish_non_exhaustive()
    }
}

/// What a [`WebServer`] has, and has seen since it started.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WebServerStats {
    /// Sessions that are open, or are closing.
    pub sessions: usize,
    /// Sessions that are opening.
    pub handshakes: usize,
    /// How many have opened over WebTransport.
    pub web_transports_opened: u64,
    /// How many have opened over WebSocket.
    pub web_sockets_opened: u64,
    /// How many never opened: they were refused, malformed or too slow. Each cause is logged at the debug level.
    pub handshakes_failed: u64,
    /// Datagrams that were handed to a session.
    pub datagrams_sent: u64,
    /// Datagrams that were queued for the game.
    pub datagrams_received: u64,
    /// Datagrams that arrived while their session's share of that queue was full.
    pub datagrams_dropped: u64,
}
