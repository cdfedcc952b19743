use std::fmt;
use std::ops::{Add, Sub};

/// A count of the server's sends. It never wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(u64);

impl Tick {
    /// The tick with this number.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// The tick's number.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// Ticks since `earlier`, or 0 if that is later.
    pub const fn since(self, earlier: Tick) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    /// The tick nearest to this one whose lowest `bits` (1 to 32) are those of `truncated`.
    ///
    /// It restores a tick that was cut short for the wire. A tie goes to the later tick.
    pub fn nearest(self, truncated: u32, bits: u32) -> Tick {
        let period = 1u64 << bits.clamp(1, 32);
        let ahead = u64::from(truncated).wrapping_sub(self.0) & (period - 1);
        match self.0.checked_sub(period - ahead) {
            Some(behind) if ahead > period / 2 => Tick(behind),
            _ => self + ahead,
        }
    }
}

impl Add<u64> for Tick {
    type Output = Tick;

    fn add(self, ticks: u64) -> Tick {
        Tick(self.0.saturating_add(ticks))
    }
}

/// Stops at tick 0.
impl Sub<u64> for Tick {
    type Output = Tick;

    fn sub(self, ticks: u64) -> Tick {
        Tick(self.0.saturating_sub(ticks))
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tick {}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_truncated_tick_is_restored_across_a_wrap_in_both_directions() {
        assert_eq!(Tick(65_530).nearest(3, 16), Tick(65_539));
        assert_eq!(Tick(65_539).nearest(65_530, 16), Tick(65_530));
    }

    #[test]
    fn a_truncated_tick_is_never_restored_to_before_the_first() {
        assert_eq!(Tick(2).nearest(65_535, 16), Tick(65_535));
    }
}
