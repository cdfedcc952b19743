//! From what the caller names to the addresses that a socket uses.

use crate::UdpError;
use repnet_netcore::sorted;
use std::fmt::Debug;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

/// Tries each address of `name`, and reports the first one's error if none opens.
pub(crate) fn open_first<T>(
    name: impl ToSocketAddrs + Debug,
    open: impl Fn(SocketAddr) -> Result<T, UdpError>,
) -> Result<T, UdpError> {
    let unresolved = |cause| UdpError::Resolve { address: format!("{name:?}"), cause };
    let addresses = in_order(&mut name.to_socket_addrs().map_err(unresolved)?);
    let mut first_error = None;
    for address in addresses {
        match open(address) {
            Ok(transport) => return Ok(transport),
            // Another server has this name's port; starting beside it would hide that.
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    let nothing = || unresolved(io::Error::new(io::ErrorKind::NotFound, "it has no IP address"));
    Err(first_error.unwrap_or_else(nothing))
}

/// UDP cannot tell whether anyone listens, and more servers listen on IPv4 than on IPv6 alone.
fn in_order(addresses: &mut dyn Iterator<Item = SocketAddr>) -> Vec<SocketAddr> {
    let mut addresses = Vec::from_iter(addresses.map(unmapped));
    sorted::sort_by_key(&mut addresses, SocketAddr::is_ipv6);
    addresses
}

fn unmapped(mut address: SocketAddr) -> SocketAddr {
    address.set_ip(address.ip().to_canonical());
    address
}

/// Where a client binds and where it sends. A server on "every address" is dialled on loopback,
/// and a client of a server on loopback opens no port to the outside.
pub(crate) fn ends_towards(mut server: SocketAddr) -> (SocketAddr, SocketAddr) {
    let (loopback, any): (IpAddr, IpAddr) = match server {
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST.into(), Ipv4Addr::UNSPECIFIED.into()),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST.into(), Ipv6Addr::UNSPECIFIED.into()),
    };
    if server.ip().is_unspecified() {
        server.set_ip(loopback);
    }
    (SocketAddr::new(if server.ip().is_loopback() { loopback } else { any }, 0), server)
}

/// Asks the kernel for a route, which sends nothing. It uses a socket of its own, because a
/// connected one would keep its source address when the host moves to another network.
pub(crate) fn check_route(local: SocketAddr, server: SocketAddr) -> io::Result<()> {
    if server.port() == 0 {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "no server listens on port 0"));
    }
    std::net::UdpSocket::bind(local)?.connect(server)
}
