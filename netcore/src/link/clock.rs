use std::time::Duration;

/// A time on a [`Clock`], or a span of it.
pub(crate) type Micros = u64;

pub(crate) const MILLISECOND: Micros = 1_000;
pub(crate) const SECOND: Micros = 1_000_000;
pub(crate) const NEVER: Micros = Micros::MAX;

/// No time is later than this, so that sums of a few cannot overflow.
const LATEST: Micros = 1 << 58;

#[inline]
pub(crate) fn micros(duration: Duration) -> Micros {
    duration.as_secs().min(LATEST / SECOND) * SECOND + Micros::from(duration.subsec_micros())
}

/// Turns the caller's time, which may go backwards, into one that starts at zero and does not.
///
/// After a step back it runs on from where it was. If the caller's time then returns to where it
/// had been, the return does not count as time passing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    elapsed: Micros,
    last_given: Micros,
    highest_given: Micros,
}

impl Clock {
    pub(crate) fn new(now: Duration) -> Self {
        Self { elapsed: 0, last_given: micros(now), highest_given: micros(now) }
    }

    #[inline]
    pub(crate) fn now(&self) -> Micros {
        self.elapsed
    }

    /// What [`advance`](Self::advance) would return.
    #[inline]
    pub(crate) fn peek(&self, now: Duration) -> Micros {
        let given = micros(now);
        let from = if given >= self.highest_given { self.highest_given } else { self.last_given };
        (self.elapsed + given.saturating_sub(from)).min(LATEST)
    }

    #[inline]
    pub(crate) fn advance(&mut self, now: Duration) -> Micros {
        self.elapsed = self.peek(now);
        self.last_given = micros(now);
        self.highest_given = self.highest_given.max(self.last_given);
        self.elapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(seconds: &[u64]) -> Vec<u64> {
        let mut clock = Clock::new(Duration::from_secs(100));
        seconds.iter().map(|&given| clock.advance(Duration::from_secs(given)) / SECOND).collect()
    }

    #[test]
    fn runs_on_after_a_step_back() {
        assert_eq!(readings(&[101, 5, 6, 7]), [1, 1, 2, 3]);
    }

    #[test]
    fn a_glitch_is_not_time_passing() {
        assert_eq!(readings(&[101, 0, 102, 0, 103]), [1, 1, 2, 2, 3]);
    }
}
