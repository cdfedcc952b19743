/// A small error shrinks at the speed that would end it in this time.
const SETTLING_SECONDS: f64 = 0.5;

/// A time that follows a target without ever jumping or going back. All is in seconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hand {
    steered_at: f64,
    /// What it added to the local time then, and what it should add.
    offset: f64,
    target: f64,
    /// It runs at most this much fast or slow.
    slew: f64,
}

impl Hand {
    pub(super) fn new(now: f64, offset: f64) -> Self {
        Self { steered_at: now, offset, target: offset, slew: 0.0 }
    }

    pub(super) fn read(&self, now: f64) -> f64 {
        now + self.offset_at(now)
    }

    /// Returns how far it is from the new target.
    pub(super) fn steer(&mut self, now: f64, target: f64, slew: f64) -> f64 {
        *self = Self { steered_at: now, offset: self.offset_at(now), target, slew };
        (target - self.offset).abs()
    }

    fn offset_at(&self, now: f64) -> f64 {
        let error = self.target - self.offset;
        let speed = (error.abs() / SETTLING_SECONDS).min(self.slew);
        self.offset + (speed * (now - self.steered_at).max(0.0)).min(error.abs()).copysign(error)
    }
}
