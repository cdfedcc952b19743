use std::time::{Duration, Instant};

/// Paces a loop at a fixed rate, by the system's clock.
///
/// A loop that falls behind skips the ticks that it missed, and does not rush to make them up.
#[derive(Debug)]
pub struct Ticker {
    start: Instant,
    period: Duration,
    next: Duration,
}

impl Ticker {
    /// A ticker whose first tick is now. A rate of 0 counts as 1.
    pub fn new(ticks_per_second: u32) -> Self {
        let period = Duration::from_secs(1) / ticks_per_second.max(1);
        Self { start: Instant::now(), period, next: Duration::ZERO }
    }

    /// Sleeps until the next tick, and returns the time since the ticker was made.
    pub fn wait(&mut self) -> Duration {
        std::thread::sleep(self.next.saturating_sub(self.now()));
        let now = self.now();
        self.next += self.period;
        if self.next <= now {
            self.next = now + self.period;
        }
        now
    }

    /// The time since the ticker was made.
    pub fn now(&self) -> Duration {
        self.start.elapsed()
    }
}
