use std::fmt;
use std::ops::{BitAnd, BitOr};

/// A set of up to 64 optional features of the application, which numbers them as it likes.
///
/// Each end [offers](super::LinkConfig::capabilities) a set in the handshake, and a connection has
/// those that both offered. So a later release can add a kind of message, and send it only to peers
/// that understand it. Nobody on the path can change an offer without failing the handshake.
///
/// ```
/// use repnet_netcore::link::Capabilities;
///
/// const VOICE: Capabilities = Capabilities::from_bits(1 << 0);
/// const EMOTES: Capabilities = Capabilities::from_bits(1 << 1);
///
/// let agreed = (VOICE | EMOTES) & VOICE;
/// assert!(agreed.contains(VOICE) && !agreed.contains(EMOTES));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Capabilities(u64);

impl Capabilities {
    /// The empty set, which is the default.
    pub const NONE: Self = Self(0);

    /// The set that has a feature for each bit of `bits`.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The inverse of [`from_bits`](Self::from_bits).
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// Whether it has every feature of `other`.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The features of either set: `|`, for constants.
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The features of either set.
impl BitOr for Capabilities {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

/// The features of both sets.
impl BitAnd for Capabilities {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Debug for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Capabilities({:#b})", self.0)
    }
}
