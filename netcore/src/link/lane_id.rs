use std::fmt;

pub(super) const MAX_LANES: u8 = 64;
/// What may be sent in a lane before its first receipt.
pub(super) const FIRST_WINDOW_BYTES: u64 = 64 << 10;

/// One of a link's reliable, ordered streams of messages. Lanes do not wait for each other.
#[doc(alias = "Channel")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LaneId(u8);

impl LaneId {
    /// The lane with this number, counted from 0.
    #[inline]
    pub const fn new(number: u8) -> Self {
        Self(number)
    }

    /// Its number.
    #[inline]
    pub const fn get(self) -> u8 {
        self.0
    }

    #[inline]
    pub(super) fn bit(self) -> u64 {
        1 << self.0
    }
}

impl fmt::Display for LaneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lane {}", self.0)
    }
}
