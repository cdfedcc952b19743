use crate::UdpError;
use crate::readiness::Readiness;
use crate::receive::{LARGEST_DATAGRAM_BYTES, receive};
use crate::resolve::{check_route, ends_towards, open_first};
use crate::route::Route;
use crate::send::Sender;
use crate::socket::Socket;
use crate::watcher::Watcher;
use repnet_netcore::transport::{Address, DEFAULT_DATAGRAM_BYTES, Datagrams, Transport};
use std::fmt::{self, Debug};
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::task::Waker;
use std::time::Duration;

const SERVER_BUFFER_BYTES: usize = 4 << 20;
const CLIENT_BUFFER_BYTES: usize = 1 << 20;

/// A UDP socket, of a server or of a client.
#[doc(alias = "IpNetDriver")]
pub struct UdpTransport {
    socket: Socket,
    sender: Sender,
    readiness: Readiness,
    /// Started by the first wait together with other transports.
    watcher: Option<Watcher>,
    server: Option<SocketAddr>,
    max_datagram_bytes: usize,
}

impl UdpTransport {
    /// Listens on `address`. Port 0 takes a free one, and `[::]` serves both IPv4 and IPv6.
    ///
    /// Of a name's addresses it takes the first that works, trying IPv4 first.
    ///
    /// # Errors
    ///
    /// The address does not resolve or is not one of this host's, or the port is taken or forbidden.
    pub fn bind(address: impl ToSocketAddrs + Debug) -> Result<Self, UdpError> {
        Self::builder().bind(address)
    }

    /// A client of `server`, on a free port. It sends nothing yet, so it succeeds whether or not
    /// anyone listens there. Looking up a name blocks.
    ///
    /// Of a name's addresses it takes the first that has a route, trying IPv4 first. `0.0.0.0` and
    /// `[::]` stand for this host.
    ///
    /// # Errors
    ///
    /// The address does not resolve or has port 0, or there is no route to it.
    pub fn connect(server: impl ToSocketAddrs + Debug) -> Result<Self, UdpError> {
        Self::builder().connect(server)
    }

    /// Starts from the default settings.
    pub fn builder() -> UdpBuilder {
        UdpBuilder::default()
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> SocketAddr {
        self.socket.local
    }

    /// Whether it does without batches, because the system lacks the socket options, as Wine does. The system
    /// then chooses the source of each reply, so a server with several addresses should bind a transport to each.
    pub fn is_plain_socket(&self) -> bool {
        self.socket.is_plain()
    }

    fn new(socket: Socket, server: Option<SocketAddr>, settings: &UdpBuilder) -> Self {
        let (sender, readiness) = (Sender::new(&socket, settings.offloads), Readiness::default());
        let max_datagram_bytes = settings.max_datagram_bytes;
        Self { socket, sender, readiness, watcher: None, server, max_datagram_bytes }
    }
}

impl Transport for UdpTransport {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        Ok(self.sender.send(&self.socket, batch))
    }

    fn receive(&mut self, _: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.readiness.has_unread = !receive(&self.socket, self.server, batch)?;
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        self.server.map(|peer| Route { peer, local: None }.to_address())
    }

    fn max_datagram_bytes(&self, _: Address) -> usize {
        self.max_datagram_bytes
    }

    fn send_errors(&self) -> u64 {
        self.sender.errors
    }

    /// An IPv4 peer has its IPv4 address, also on a socket that serves both versions.
    fn ip(&self, peer: Address) -> Option<IpAddr> {
        Route::from_address(peer).map(|route| route.peer.ip().to_canonical())
    }

    fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        self.readiness.wait(&mut self.socket, timeout)
    }

    /// The first call starts a thread, which lives as long as the transport.
    fn wake_on_arrival(&mut self, waker: &Waker) -> io::Result<bool> {
        let watcher = match &mut self.watcher {
            Some(watcher) => watcher,
            unstarted @ None => unstarted.insert(Watcher::start(&self.socket)?),
        };
        watcher.wake_on_arrival(waker).map(|()| true)
    }
}

impl Debug for UdpTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UdpTransport")
            .field("local_addr", &self.local_addr())
            .field("server", &self.server)
            .finish_non_exhaustive()
    }
}

/// The settings of a [`UdpTransport`].
#[derive(Clone, Debug)]
#[must_use]
pub struct UdpBuilder {
    max_datagram_bytes: usize,
    socket_buffer_bytes: Option<usize>,
    offloads: bool,
}

impl Default for UdpBuilder {
    fn default() -> Self {
        Self {
            max_datagram_bytes: DEFAULT_DATAGRAM_BYTES,
            socket_buffer_bytes: None,
            offloads: !cfg!(windows),
        }
    }
}

impl UdpBuilder {
    /// The largest datagram that it offers to send, 9,000 bytes at most. The default, 1,200, fits
    /// any IPv6 path, and a connection needs 320. Datagrams are not fragmented, so one too large
    /// for its path is lost, and a connection then finds the size that passes.
    pub fn max_datagram_bytes(mut self, bytes: usize) -> Self {
        self.max_datagram_bytes = bytes;
        self
    }

    /// How much the kernel may queue in each direction: by default 4 MiB for a server and 1 MiB
    /// for a client. The system may grant less (on Linux, `net.core.rmem_max` and `wmem_max`).
    pub fn socket_buffer_bytes(mut self, bytes: usize) -> Self {
        self.socket_buffer_bytes = Some(bytes);
        self
    }

    /// Whether the system splits a peer's datagrams from one send (GSO, or USO on Windows), where it can. That is on by
    /// default, except on Windows, where the system can offer it on a device that then fails.
    pub fn segmentation_offload(mut self, is_on: bool) -> Self {
        self.offloads = is_on;
        self
    }

    /// Like [`UdpTransport::bind`], with these settings.
    ///
    /// # Errors
    ///
    /// Those of [`UdpTransport::bind`], or a setting is out of range.
    pub fn bind(self, address: impl ToSocketAddrs + Debug) -> Result<UdpTransport, UdpError> {
        let buffer_bytes = self.checked_buffer_bytes(SERVER_BUFFER_BYTES)?;
        open_first(address, |address| {
            Socket::bind(address, buffer_bytes)
                .map(|socket| UdpTransport::new(socket, None, &self))
                .map_err(|cause| UdpError::Bind { address, cause })
        })
    }

    /// Like [`UdpTransport::connect`], with these settings.
    ///
    /// # Errors
    ///
    /// Those of [`UdpTransport::connect`], or a setting is out of range.
    pub fn connect(self, server: impl ToSocketAddrs + Debug) -> Result<UdpTransport, UdpError> {
        let buffer_bytes = self.checked_buffer_bytes(CLIENT_BUFFER_BYTES)?;
        open_first(server, |address| {
            let (local, server) = ends_towards(address);
            check_route(local, server)
                .and_then(|()| Socket::bind(local, buffer_bytes))
                .map(|socket| UdpTransport::new(socket, Some(server), &self))
                .map_err(|cause| UdpError::Connect { address, cause })
        })
    }

    /// Checks every setting, and returns the size of the socket's buffers.
    fn checked_buffer_bytes(&self, default: usize) -> Result<usize, UdpError> {
        let buffer_bytes = self.socket_buffer_bytes.unwrap_or(default);
        for (setting, value, most) in [
            ("max_datagram_bytes", self.max_datagram_bytes, LARGEST_DATAGRAM_BYTES),
            ("socket_buffer_bytes", buffer_bytes, 1 << 30),
        ] {
            if !(1..=most).contains(&value) {
                return Err(UdpError::Setting { setting, value, most });
            }
        }
        Ok(buffer_bytes)
    }
}
