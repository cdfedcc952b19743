use repnet_netcore::transport::Address;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};

const V4_BYTES: usize = 2 + 4;
const V6_BYTES: usize = 2 + 16 + 4;

/// A peer, and the address of ours that it dialled, if the socket has several.
///
/// As an [`Address`] it is the port, the peer's IP address, for IPv6 the scope, and then our IP
/// address if there is one. Each combination has a different length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Route {
    pub(crate) peer: SocketAddr,
    pub(crate) local: Option<IpAddr>,
}

impl Route {
    pub(crate) fn to_address(self) -> Address {
        let (mut bytes, mut len) = ([0; V6_BYTES + 16], 0);
        let mut append = |part: &[u8]| {
            bytes[len..len + part.len()].copy_from_slice(part);
            len += part.len();
        };
        append(&self.peer.port().to_be_bytes());
        match self.peer {
            SocketAddr::V4(peer) => append(&peer.ip().octets()),
            SocketAddr::V6(peer) => {
                append(&peer.ip().octets());
                append(&peer.scope_id().to_be_bytes());
            }
        }
        match self.local {
            Some(IpAddr::V4(local)) => append(&local.octets()),
            Some(IpAddr::V6(local)) if self.peer.is_ipv6() => append(&local.octets()),
            _ => {}
        }
        Address::from_bytes(&bytes[..len]).expect("38 bytes fit an address")
    }

    /// `None` if no route gives this address.
    pub(crate) fn from_address(address: Address) -> Option<Self> {
        let bytes = address.as_bytes();
        let (&port, rest) = bytes.split_first_chunk()?;
        let port = u16::from_be_bytes(port);
        let peer = if bytes.len() < V6_BYTES {
            SocketAddr::from((*rest.first_chunk::<4>()?, port))
        } else {
            let (&ip, rest) = rest.split_first_chunk::<16>()?;
            SocketAddrV6::new(ip.into(), port, 0, u32::from_be_bytes(*rest.first_chunk()?)).into()
        };
        let rest = &bytes[if peer.is_ipv4() { V4_BYTES } else { V6_BYTES }..];
        let local = match rest.len() {
            0 => None,
            4 => Some(IpAddr::from(*rest.first_chunk::<4>()?)),
            16 => Some(IpAddr::from(*rest.first_chunk::<16>()?)),
            _ => return None,
        };
        Some(Self { peer, local })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_route_survives_being_an_address() {
        for (peer, local) in [
            ("192.0.2.1:7", None),
            ("192.0.2.1:7", Some("192.0.2.2")),
            ("[fe80::1%3]:65535", None),
            ("[fe80::1%3]:7", Some("fe80::2")),
            ("[::ffff:192.0.2.1]:7", Some("192.0.2.2")),
        ] {
            let local = local.map(|ip| ip.parse().unwrap());
            let route = Route { peer: peer.parse().unwrap(), local };
            assert_eq!(Route::from_address(route.to_address()), Some(route));
        }
    }

    #[test]
    fn an_address_of_any_other_length_is_no_route() {
        let is_route = |len: &usize| {
            Route::from_address(Address::from_bytes(&[1; 47][..*len]).unwrap()).is_some()
        };
        assert_eq!((0..=47).filter(is_route).collect::<Vec<_>>(), [6, 10, 22, 26, 38]);
    }
}
