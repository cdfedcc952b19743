use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// The growing pauses between a client's attempts to resume.
#[derive(Clone, Debug)]
pub(crate) struct Backoff {
    pause: Duration,
    /// From 0 to 1, and different for each client, so that those cut off together come back apart.
    stagger: f64,
}

impl Backoff {
    pub(crate) fn new(stagger: f64) -> Self {
        Self { pause: FIRST_PAUSE, stagger }
    }

    pub(super) fn reset(&mut self) {
        self.pause = FIRST_PAUSE;
    }

    pub(super) fn next_attempt(&mut self, now: Duration) -> Duration {
        let pause = self.pause.mul_f64(0.5 + self.stagger);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        now.saturating_add(pause)
    }
}
