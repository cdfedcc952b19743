use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

/// A peer, in whatever form its transport finds useful.
///
/// It is held in place, so that a transport needs no table entry for a stranger. One that keeps a
/// table of sessions anyway, or whose own addresses are longer, numbers its peers and uses
/// `Address::from(u64)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    len: u8,
    bytes: [u8; Address::MAX_BYTES],
}

impl Address {
    /// The most that an address can hold. A later release may raise it.
    pub const MAX_BYTES: usize = 47;

    /// An address made of `bytes`. `None` if there are more than [`MAX_BYTES`](Self::MAX_BYTES).
    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut address = Self { len: bytes.len() as u8, bytes: [0; Self::MAX_BYTES] };
        address.bytes.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(address)
    }

    /// The bytes that it was made of.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    /// The number that it was made from. `None` unless it holds eight bytes.
    #[inline]
    pub fn to_number(&self) -> Option<u64> {
        self.as_bytes().try_into().ok().map(u64::from_le_bytes)
    }
}

/// For transports that number their peers.
impl From<u64> for Address {
    #[inline]
    fn from(number: u64) -> Self {
        let mut bytes = [0; Self::MAX_BYTES];
        bytes[..8].copy_from_slice(&number.to_le_bytes());
        Self { len: 8, bytes }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Address(")?;
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
        write!(f, ")")
    }
}

/// What to count a host's share of a server by: its IPv4 address, or its /64 of IPv6, since one
/// subscriber has all of that.
pub fn network_of(ip: IpAddr) -> IpAddr {
    match ip.to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    }
}
