/// How many samples the mean is made of, once there are that many.
const MEMORY: u32 = 32;
/// A sample pulls no harder than one that is this far off, or a few deviations if that is more.
const LEAST_PULL_SECONDS: f64 = 0.05;
/// Samples must be far off for this long before they are believed.
const DOUBT_SECONDS: f64 = 0.25;

/// The running mean and deviation of a noisy time, in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Estimate {
    pub(super) mean: f64,
    pub(super) deviation: f64,
    samples: u32,
    far_off_since: Option<f64>,
}

impl Estimate {
    pub(super) fn is_known(&self) -> bool {
        self.samples > 0
    }

    /// Goes on from a mean that is only roughly known.
    pub(super) fn move_to(&mut self, mean: f64) {
        *self = Self { mean, samples: self.samples.min(MEMORY / 4), far_off_since: None, ..*self };
    }

    /// Samples that are more than `far` off are ignored. If they stay so, it starts again from them.
    pub(super) fn add(&mut self, now: f64, sample: f64, far: f64) {
        let error = sample - self.mean;
        if self.is_known() && error.abs() <= far {
            self.samples = MEMORY.min(self.samples + 1);
            self.far_off_since = None;
            let most = LEAST_PULL_SECONDS.max(4.0 * self.deviation);
            let (pull, gain) = (error.max(-most).min(most), f64::from(self.samples).recip());
            self.mean += gain * pull;
            self.deviation += gain * (pull.abs() - self.deviation);
        } else if !self.is_known() || now - *self.far_off_since.get_or_insert(now) >= DOUBT_SECONDS
        {
            *self = Self { mean: sample, samples: 1, far_off_since: None, ..*self };
        }
    }
}
