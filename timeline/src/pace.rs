use crate::{Moment, TickRate};
use repnet_netcore::Tick;
use std::time::Duration;

/// Times that are closer than this are those of one frame.
const SAME_FRAME_SECONDS: f64 = 0.000_5;
/// Ticks that are this far behind their rate are not merely waiting for a frame.
const OVERLOAD_TICKS: f64 = 1.0;
/// With each tick, so much of that is written off, since a loop does not make up for what it missed.
const FORGIVEN_TICKS: f64 = 0.005;
/// No tick counts as longer than this many at the rate.
const LONGEST_TICK: f64 = 10.0;

/// When this machine's own ticks happen, so that frames can be drawn between the last two.
///
/// The screen runs evenly through the ticks, at the speed that they really come at. It is held
/// up only where it would pass the last, and moved on only where it would fall behind the one before.
#[derive(Clone, Copy, Debug, Default)]
pub struct FramePacer {
    last: Option<Beat>,
    /// Its own time, in ticks, is a line through this local time and value.
    anchor: (f64, f64),
    /// The local and its own time of the last two frames, newest first.
    frames: [Option<(f64, f64)>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Beat {
    tick: Tick,
    /// The local time at which it ran, and the pace's own at which it was due.
    ran_at: f64,
    due_at: f64,
    ticks_per_second: f64,
    /// The mean length of a tick and how far they are behind, both in ticks at the rate.
    length: f64,
    behind: f64,
}

impl FramePacer {
    /// Notes that a tick runs now.
    pub fn beat(&mut self, now: Duration, tick: Tick, rate: TickRate) {
        let (now, rate) = (now.as_secs_f64(), f64::from(rate.per_second()));
        let time = self.time(now);
        let mut beat = Beat {
            tick,
            ran_at: now,
            due_at: time,
            ticks_per_second: rate,
            length: 1.0,
            behind: 0.0,
        };
        if let Some(last) = self.last {
            let ticks = Moment::from(tick).since(last.tick);
            beat.due_at -= self.kept_lateness(last, now, time - last.due_at - ticks);
            beat.measure(last, ticks, rate);
        }
        (self.last, self.anchor) = (Some(beat), (now, time));
    }

    /// Notes that a frame is drawn now, whether or not a tick runs in it. Without this, frames are
    /// uneven if they come about as often as ticks.
    pub fn frame(&mut self, now: Duration) {
        let now = now.as_secs_f64();
        if self.frames[0].is_none_or(|(last, _)| (now - last).abs() >= SAME_FRAME_SECONDS) {
            self.frames = [Some((now, self.time(now))), self.frames[0]];
        }
    }

    /// Like [`frame`](Self::frame), where a clock says when ticks fall due. On a client, `time` is the
    /// [input time](crate::Clock::input_time).
    pub fn follow(&mut self, now: Duration, time: Moment) {
        self.anchor = (now.as_secs_f64(), time.ticks());
        self.frame(now);
    }

    /// How far the screen has come to the last tick from the one before, from 0 to 1. `None` until
    /// the first tick.
    pub fn share(&self, now: Duration) -> Option<f64> {
        Some((self.time(now.as_secs_f64()) - self.last?.due_at).clamp(0.0, 1.0))
    }

    /// The moment to draw, which is between the last two ticks. `None` until the first.
    pub fn render_time(&self, now: Duration) -> Option<Moment> {
        Some(Moment::from(self.last?.tick - 1) + self.share(now)?)
    }

    fn time(&self, now: f64) -> f64 {
        self.anchor.1 + (now - self.anchor.0) * self.last.map_or(0.0, |last| last.ticks_per_second)
    }

    /// How far the screen is to be into a tick that runs this late.
    fn kept_lateness(&self, last: Beat, now: f64, lateness: f64) -> f64 {
        let mut frames = self.frames.into_iter().flatten();
        match frames.find(|&(at, _)| now - at >= SAME_FRAME_SECONDS) {
            // The last frame may have been held up, and the screen goes on from there.
            Some((at, time)) if at >= last.ran_at || last.ran_at == now => {
                (lateness - (time - last.due_at - 1.0).max(0.0)).max(0.0)
            }
            // A tick runs in the first frame after it is due, so an early one says more than a late one.
            _ if (0.0..1.0).contains(&lateness) => 0.9 * lateness,
            _ => 0.0,
        }
    }
}

impl Beat {
    /// Finds the speed of the screen, for a beat that comes `ticks` after the last.
    fn measure(&mut self, last: Beat, ticks: f64, rate: f64) {
        let ticks = ticks.max(1.0);
        let taken = (self.ran_at - last.ran_at).max(0.0) * rate;
        // One stall says little of the next tick.
        let length = (taken / ticks).min(2.0 * last.length.max(1.0)).min(LONGEST_TICK);
        self.length = last.length + (length - last.length) / 12.0;
        self.behind =
            (last.behind + taken - ticks - FORGIVEN_TICKS).clamp(0.0, 2.0 * OVERLOAD_TICKS);
        if self.behind > OVERLOAD_TICKS {
            self.ticks_per_second = rate / self.length.max(1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_drawn_between_the_last_two_ticks() {
        let (mut pace, ms) = (FramePacer::default(), Duration::from_millis);
        assert_eq!(pace.render_time(ms(0)), None);
        pace.beat(ms(1000), Tick::new(5), TickRate::new(4));
        let drawn = [1000, 1125, 9000].map(|now| pace.render_time(ms(now)).unwrap().ticks());
        assert_eq!(drawn, [4.0, 4.5, 5.0]);

        // Half a tick late, so the screen is most of that further on.
        pace.beat(ms(1375), Tick::new(6), TickRate::new(4));
        assert!((pace.share(ms(1375)).unwrap() - 0.45).abs() < 1e-9);
    }

    /// The least and the most that a frame moves on by, over the mean, in a loop that has settled.
    fn strides(rate: u32, true_rate: f64, frames_per_second: f64) -> (f64, f64) {
        let (mut pace, mut tick) = (FramePacer::default(), 0);
        let drawn = Vec::from_iter((0..20 * frames_per_second as u32).map(|frame| {
            let now = Duration::from_secs_f64(f64::from(frame) / frames_per_second);
            while tick as f64 <= now.as_secs_f64() * true_rate {
                tick += 1;
                pace.beat(now, Tick::new(tick), TickRate::new(rate));
            }
            pace.frame(now);
            pace.render_time(now).unwrap().ticks() * frames_per_second / true_rate
        }));
        let strides = drawn[drawn.len() / 2..].windows(2).map(|pair| pair[1] - pair[0]);
        strides.fold((f64::MAX, f64::MIN), |(least, most), it| (least.min(it), most.max(it)))
    }

    #[test]
    fn frames_are_even_at_any_tick_rate_and_refresh_rate() {
        for rate in [10, 30, 60, 64, 128] {
            for frames_per_second in [59.94, 60.1, 75.0, 144.0, 165.0] {
                let (least, most) = strides(rate, rate.into(), frames_per_second);
                assert!(least > 0.9 && most < 1.1, "{rate}, {frames_per_second}: {least}, {most}");
            }
        }
    }

    #[test]
    fn frames_follow_a_clock_through_a_change_of_speed() {
        let (mut pace, mut time, mut tick, mut last) = (FramePacer::default(), 0.0, 0, 0.0);
        for frame in 0..600 {
            let (now, stride) =
                (Duration::from_secs(frame) / 60, [1.07, 0.96][frame as usize / 300]);
            time += stride;
            pace.follow(now, Moment::from_ticks(time));
            while tick <= time as u64 {
                tick += 1;
                pace.beat(now, Tick::new(tick), TickRate::new(64));
            }
            let drawn = pace.render_time(now).unwrap().ticks();
            assert!(
                frame < 100 || (drawn - last - stride).abs() < 0.02,
                "{frame}: {}",
                drawn - last
            );
            last = drawn;
        }
    }

    #[test]
    fn ticks_that_come_below_their_rate_are_drawn_in_slow_motion() {
        for true_rate in [29.0, 27.0, 25.0, 20.0, 10.0] {
            for frames_per_second in [60.0, 144.0] {
                let (least, most) = strides(30, true_rate, frames_per_second);
                assert!(least > 0.75 && most < 1.25, "{true_rate} Hz: {least}, {most}");
            }
        }
    }
}
