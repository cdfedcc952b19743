use crate::{Moment, TickRate};
use repnet_netcore::Tick;
use std::time::Duration;

/// When this machine's own ticks happen, so that frames can be drawn between the last two.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace(Option<Beat>);

#[derive(Clone, Copy, Debug)]
struct Beat {
    tick: Tick,
    /// The local time at which it was due, in ticks.
    due_at: f64,
    ticks_per_second: f64,
}

impl Pace {
    /// Notes that a tick runs now.
    pub fn beat(&mut self, now: Duration, tick: Tick, rate: TickRate) {
        let ticks_per_second = f64::from(rate.per_second());
        let now = now.as_secs_f64() * ticks_per_second;
        // A tick runs in the first frame after it is due, so an early one says more than a late one.
        let lateness = self.0.map_or(0.0, |last| now - last.due_at - tick.since(last.tick) as f64);
        let allowed = if (0.0..1.0).contains(&lateness) { 0.9 * lateness } else { 0.0 };
        self.0 = Some(Beat { tick, due_at: now - allowed, ticks_per_second });
    }

    /// How far the screen has come to the last tick from the one before, from 0 to 1. `None` until
    /// the first tick.
    pub fn share(&self, now: Duration) -> Option<f64> {
        let last = self.0?;
        Some((now.as_secs_f64() * last.ticks_per_second - last.due_at).clamp(0.0, 1.0))
    }

    /// The moment to draw, which is between the last two ticks. `None` until the first.
    pub fn render_time(&self, now: Duration) -> Option<Moment> {
        Some(Moment::from(self.0?.tick - 1) + self.share(now)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_drawn_between_the_last_two_ticks() {
        let (mut pace, ms) = (Pace::default(), Duration::from_millis);
        assert_eq!(pace.render_time(ms(0)), None);
        pace.beat(ms(1000), Tick::new(5), TickRate::new(4));
        let drawn = [1000, 1125, 9000].map(|now| pace.render_time(ms(now)).unwrap().ticks());
        assert_eq!(drawn, [4.0, 4.5, 5.0]);

        // Half a tick late, so the screen is most of that further on.
        pace.beat(ms(1375), Tick::new(6), TickRate::new(4));
        assert!((pace.share(ms(1375)).unwrap() - 0.45).abs() < 1e-9);
    }
}
