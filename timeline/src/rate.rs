use std::time::Duration;

/// No span of time counts as more ticks than this, whatever rate a server claims.
const MAX_TICKS: f64 = 65_535.0;
const REACH: Duration = Duration::from_secs(2);
const LEAST_REACH_TICKS: u32 = 16;
const MOST_REACH_TICKS: u32 = 2048;

/// How many ticks a server runs in a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TickRate(u32);

impl TickRate {
    /// A rate of 0 counts as 1.
    #[inline]
    pub fn new(ticks_per_second: u32) -> Self {
        Self(ticks_per_second.max(1))
    }

    /// The ticks in a second.
    #[inline]
    pub fn per_second(self) -> u32 {
        self.0
    }

    /// The ticks in a span of time, up to 65,535.
    #[inline]
    pub fn ticks_in(self, span: Duration) -> f64 {
        (span.as_secs_f64() * f64::from(self.0)).min(MAX_TICKS)
    }

    /// How far ahead a server keeps inputs, and how far back a client can rerun and draw: two
    /// seconds, but from 16 to 2,048 ticks.
    #[inline]
    pub fn reach_ticks(self) -> u32 {
        (self.ticks_in(REACH) as u32).clamp(LEAST_REACH_TICKS, MOST_REACH_TICKS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_rate_gives_an_unbounded_span() {
        assert_eq!([0, 30, u32::MAX].map(|rate| TickRate::new(rate).reach_ticks()), [16, 60, 2048]);
        assert_eq!(TickRate::new(u32::MAX).ticks_in(Duration::MAX), 65_535.0);
    }
}
