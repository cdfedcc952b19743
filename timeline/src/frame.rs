use crate::{Moment, TickRate};
use std::cell::Cell;
use std::time::Duration;

/// A game that has drawn nothing for this long is not aiming at what it drew.
const LAST_DRAWN: Duration = Duration::from_millis(250);
/// A frame that is this far ahead of a later receive or send was timed by another clock.
const FRAME_LEAD: Duration = Duration::from_secs(1);

/// The local time of the frame being drawn, and the moment that the player last saw.
///
/// It is not `Sync`, since drawing notes that moment through a shared reference.
#[derive(Clone, Debug, Default)]
pub struct FrameTime {
    now: Duration,
    /// The latest of any receive or send.
    ticked_at: Duration,
    drawn: Cell<Option<Moment>>,
}

impl FrameTime {
    /// The time of this frame.
    #[inline]
    pub fn now(&self) -> Duration {
        self.now
    }

    /// Moves on to a frame that only draws. An earlier time than the last is ignored.
    #[inline]
    pub fn set_frame(&mut self, now: Duration) {
        self.now = self.now.max(now);
    }

    /// Moves on to a receive or a send. If a frame was more than a second ahead of that, time goes
    /// back and it returns true: drop whatever was timed by frames, such as smoothing.
    #[inline]
    pub fn set_tick(&mut self, now: Duration) -> bool {
        self.ticked_at = self.ticked_at.max(now);
        let goes_back = self.now.saturating_sub(self.ticked_at) > FRAME_LEAD;
        if goes_back {
            self.now = self.ticked_at;
        }
        self.set_frame(now);
        goes_back
    }

    /// Notes the render time at which the game has read something to draw, if there was one.
    #[inline]
    pub fn note_drawn(&self, render_time: Option<Moment>) {
        self.drawn.set(render_time);
    }

    /// What is on screen: the moment last drawn if that is within 250 ms, or else `render_time`.
    ///
    /// A player reacts to the last frame, and a game usually takes input before it draws the next.
    pub fn seen(&self, render_time: Moment, rate: TickRate) -> Moment {
        let recent = 0.0..rate.ticks_in(LAST_DRAWN);
        let drawn = self.drawn.get().filter(|&drawn| recent.contains(&render_time.since(drawn)));
        drawn.unwrap_or(render_time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_from_another_clock_lasts_until_the_next_tick() {
        let (mut frame, ms) = (FrameTime::default(), Duration::from_millis);
        frame.set_frame(ms(900));
        assert_eq!((frame.set_tick(ms(100)), frame.now()), (false, ms(900)));
        frame.set_frame(ms(60_000));
        assert_eq!((frame.set_tick(ms(200)), frame.now()), (true, ms(200)));
    }

    #[test]
    fn a_player_sees_the_last_frame_only_while_it_is_recent() {
        let frame = FrameTime::default();
        frame.note_drawn(Some(Moment::from_ticks(10.0)));
        let seen = |now| frame.seen(Moment::from_ticks(now), TickRate::new(20)).ticks();
        assert_eq!([9.0, 11.0, 15.0].map(seen), [9.0, 10.0, 15.0]);
    }
}
