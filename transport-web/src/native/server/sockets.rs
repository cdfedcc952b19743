//! A UDP socket and a TCP listener with one address.

use crate::WebError;
use socket2::{Domain, Socket, Type};
use std::fmt::Debug;
use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};

const UDP_BUFFER_BYTES: usize = 4 << 20;
const TCP_BACKLOG: i32 = 1024;
/// A port that is free for TCP may be taken for UDP.
const FREE_PORT_TRIES: usize = 16;

pub(super) struct Sockets {
    pub(super) address: SocketAddr,
    pub(super) udp: UdpSocket,
    pub(super) tcp: TcpListener,
}

/// Of a name's addresses it takes the first, with IPv4 first.
pub(super) fn bind(name: impl ToSocketAddrs + Debug) -> Result<Sockets, WebError> {
    let unresolved = |cause| WebError::Resolve { address: format!("{name:?}"), cause };
    let address = name.to_socket_addrs().map_err(unresolved)?.min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or_else(|| unresolved(io::ErrorKind::NotFound.into()))?;
    let retries = if address.port() == 0 { FREE_PORT_TRIES } else { 0 };
    (0..retries).find_map(|_| bind_both(address).ok()).map_or_else(|| bind_both(address), Ok)
}

fn bind_both(address: SocketAddr) -> Result<Sockets, WebError> {
    let failure = |protocol| move |cause| WebError::Bind { address, protocol, cause };
    let tcp = TcpListener::from(socket(address, Type::STREAM).map_err(failure("TCP"))?);
    let address = tcp.local_addr().map_err(failure("TCP"))?;
    let udp = socket(address, Type::DGRAM).map_err(failure("UDP"))?.into();
    Ok(Sockets { address, udp, tcp })
}

fn socket(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        // The default differs from system to system.
        socket.set_only_v6(!address.ip().is_unspecified())?;
    }
    socket.set_nonblocking(true)?;
    if kind == Type::STREAM {
        // A restart must not wait for the old connections. On Windows it need not, and this would share the port.
        socket.set_reuse_address(cfg!(unix))?;
        socket.bind(&address.into())?;
        socket.listen(TCP_BACKLOG)?;
    } else {
        // A system that refuses so much keeps its default.
        let _ = socket.set_recv_buffer_size(UDP_BUFFER_BYTES);
        socket.bind(&address.into())?;
    }
    Ok(socket)
}
