use super::{Motion, Trail};
use crate::{Blend, TickRate};
use repnet_netcore::Tick;
use std::time::Duration;

/// A server's actors `A`, as a [`Recorder`] sees them. Each has interpolated values `V` by key `K`.
pub trait RecordedActors<A, K, V> {
    /// Appends an actor's values, as its clients receive them. It appends none if it is gone.
    fn values(&self, actor: A, values: &mut Vec<(K, V)>);

    /// Where an actor's trail is kept. `None` if it is gone.
    fn trail(&mut self, actor: A) -> Option<&mut Trail<K, V>>;

    /// Takes the motion to send with an actor's values from now on. It may be the same as the last.
    fn set_motion(&mut self, actor: A, motion: Motion);
}

/// Fills a server's [`Trail`]s, and works out each actor's [`Motion`].
///
/// A tick costs only the actors that were [touched](Self::touch) in it or moved in the last. A value
/// has changed if it is not `==` to the one before.
#[derive(Clone, Debug)]
pub struct Recorder<A, K, V> {
    touched: Vec<A>,
    /// Those that moved in the last tick, which nobody will touch when they stop.
    moving: Vec<A>,
    scratch: Vec<(K, V)>,
}

impl<A, K, V> Default for Recorder<A, K, V> {
    fn default() -> Self {
        Self { touched: Vec::new(), moving: Vec::new(), scratch: Vec::new() }
    }
}

impl<A: Copy, K: Copy + PartialEq, V: Blend + PartialEq> Recorder<A, K, V> {
    /// Says that an actor is new, or that its values may have changed in this tick.
    pub fn touch(&mut self, actor: A) {
        self.touched.push(actor);
    }

    /// Says that a value which is kept in a [`WordLog`](crate::WordLog), and not in the trail, is new or has
    /// moved in this `tick`, and whether that has switched a [held](crate::Held) part of it.
    #[inline]
    pub fn note_logged(
        &mut self,
        (actor, trail): (A, &mut Trail<K, V>),
        tick: Tick,
        has_moved: bool,
        has_switched: bool,
    ) {
        let starts = has_moved && !std::mem::replace(&mut trail.motion.is_moving, true);
        if has_moved {
            trail.moves.push(tick);
        }
        if has_switched {
            trail.motion.switched_at = Some(tick.get() as u16);
        }
        if starts {
            self.moving.push(actor);
        }
        if !std::mem::replace(&mut trail.is_logged, true) || starts || has_switched {
            self.touch(actor);
        }
    }

    /// Says that an actor's values jump in this tick, so that no screen slides it there.
    pub fn mark_teleport(&mut self, actor: A, trail: &mut Trail<K, V>) {
        if !std::mem::replace(&mut trail.is_teleporting, true) {
            self.touch(actor);
        }
    }

    /// Says how often an actor is sent: 1 for every tick, or 0.25 for every fourth.
    pub fn set_update_rate(&mut self, actor: A, trail: &mut Trail<K, V>, updates_per_tick: f32) {
        // A rate such as a third must not be taken for a little less.
        let interval = (updates_per_tick.recip() - 0.001).ceil();
        trail.motion.skipped_ticks = (interval - 1.0) as u16;
        self.touch(actor);
    }

    /// How many ticks it takes to reach `keep` into the past.
    pub fn keep_ticks(rate: TickRate, keep: Duration) -> u32 {
        (rate.ticks_in(keep).ceil() as u32).saturating_add(1)
    }

    /// Records the values that changed in this tick, and those that stopped. A new track reaches
    /// `keep` into the past.
    pub fn end_tick(
        &mut self,
        actors: &mut impl RecordedActors<A, K, V>,
        tick: Tick,
        rate: TickRate,
        keep: Duration,
    ) {
        let keep_ticks = Self::keep_ticks(rate, keep);
        while let Some(actor) = self.touched.pop() {
            self.scratch.clear();
            actors.values(actor, &mut self.scratch);
            let Some(trail) = actors.trail(actor) else { continue };
            let was_moving = trail.motion.is_moving;
            trail.record(tick, &self.scratch, keep_ticks);
            let (motion, has_values) = (trail.motion, trail.is_logged || !self.scratch.is_empty());
            if motion.is_moving && !was_moving {
                self.moving.push(actor);
            }
            if has_values {
                actors.set_motion(actor, motion);
            }
        }
        self.moving.retain(|&actor| {
            let Some(trail) = actors.trail(actor) else { return false };
            let motion = trail.settle(tick);
            if !motion.is_moving {
                actors.set_motion(actor, motion);
            }
            motion.is_moving
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Moment;

    #[derive(Default)]
    struct Ball {
        x: f64,
        trail: Trail<(), f64>,
        motion: Motion,
        is_gone: bool,
    }

    impl RecordedActors<(), (), f64> for Ball {
        fn values(&self, (): (), values: &mut Vec<((), f64)>) {
            values.push(((), self.x));
        }

        fn trail(&mut self, (): ()) -> Option<&mut Trail<(), f64>> {
            (!self.is_gone).then_some(&mut self.trail)
        }

        fn set_motion(&mut self, (): (), motion: Motion) {
            self.motion = motion;
        }
    }

    fn end(recorder: &mut Recorder<(), (), f64>, ball: &mut Ball, tick: u64, x: Option<f64>) {
        if let Some(x) = x {
            ball.x = x;
            recorder.touch(());
        }
        recorder.end_tick(ball, Tick::new(tick), TickRate::new(10), Duration::from_secs(1));
    }

    #[test]
    fn a_stop_is_noticed_without_a_touch() {
        let (mut recorder, mut ball) = Default::default();
        let moving = [(1, Some(0.0)), (2, None), (3, Some(4.0)), (4, None)].map(|(tick, x)| {
            end(&mut recorder, &mut ball, tick, x);
            ball.motion.is_moving()
        });
        assert_eq!(moving, [false, false, true, false]);
        assert_eq!(ball.trail.at((), Moment::from_ticks(2.5)), Some(2.0));
        assert!(recorder.moving.is_empty());
    }

    #[test]
    fn teleports_and_rates_reach_the_motion() {
        let (mut recorder, mut ball) = Default::default();
        end(&mut recorder, &mut ball, 1, Some(0.0));
        recorder.mark_teleport((), &mut ball.trail);
        recorder.set_update_rate((), &mut ball.trail, 1.0 / 3.0);
        end(&mut recorder, &mut ball, 2, Some(8.0));
        assert_eq!(ball.motion, Motion::new(true, 1, 2));
        assert_eq!(ball.trail.at((), Moment::from_ticks(1.9)), Some(0.0));
        assert_eq!(ball.trail.seen_at(Moment::from_ticks(9.0), TickRate::new(10)).ticks(), 7.0);

        ball.is_gone = true;
        end(&mut recorder, &mut ball, 3, None);
        assert!(recorder.moving.is_empty());
    }
}
