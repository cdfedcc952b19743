use crate::{Blend, Pose};
use repnet_netcore::value::Curve;
use std::time::Duration;

/// How long the difference takes to fade.
const FADE_SECONDS: f64 = 0.3;
/// How long a former writer's screen waits for the value to come by, before it fades the rest.
const WAIT_SECONDS: f64 = 0.6;

/// Hides the step on the screen of a machine that begins, or ceases, to write a value.
///
/// A writer draws its own copy, which is ahead of the server's, and everyone else draws the past.
#[derive(Clone, Copy, Debug)]
pub struct Handover {
    shown: Pose,
    start: Pose,
    began_at: Duration,
    waits: bool,
}

impl Handover {
    /// For a new writer, which was `shown` one pose and whose own copy now has `start`. The screen
    /// catches up.
    pub fn taking(shown: Pose, start: Pose, now: Duration) -> Self {
        Self { shown, start, began_at: now, waits: false }
    }

    /// For a former writer, which was `shown` its own copy and would now draw `start`. That is behind
    /// on the same path, so the screen slows down until it has come by, and does not go back.
    pub fn giving_up(shown: Pose, start: Pose, now: Duration) -> Self {
        Self {
            waits: matches!(shown.curve(), Curve::Straight | Curve::Held),
            ..Self::taking(shown, start, now)
        }
    }

    /// What to draw, given what would be drawn without it.
    pub fn drawn(&self, followed: &Pose, now: Duration) -> Pose {
        if followed.is_held() {
            return if self.holds_on(followed, now) { self.shown } else { *followed };
        }
        let faded = (self.seconds_fading(now) / FADE_SECONDS).max(0.0);
        let share = 1.0 - faded.max(if self.waits { self.progress(followed) / 2.0 } else { 0.0 });
        let can_blend = [followed, &self.shown, &self.start].iter().all(|pose| pose.can_blend());
        if share > 0.0 && can_blend {
            followed.shifted(&self.start, &self.shown, share)
        } else {
            *followed
        }
    }

    /// Whether it has no effect any more.
    pub fn is_over(&self, now: Duration) -> bool {
        self.seconds_fading(now) >= FADE_SECONDS
    }

    /// Whether a held value is still drawn as it was shown. A new writer's changes halfway through the
    /// fade. A former writer's has already been what follows next, and must not go back to that.
    fn holds_on(&self, followed: &Pose, now: Duration) -> bool {
        let (seconds, is_unchanged) =
            (now.saturating_sub(self.began_at).as_secs_f64(), *followed == self.start);
        match (self.waits, is_unchanged) {
            (true, true) => seconds < WAIT_SECONDS,
            (true, false) => seconds < FADE_SECONDS,
            (false, _) => is_unchanged && seconds < FADE_SECONDS / 2.0,
        }
    }

    fn seconds_fading(&self, now: Duration) -> f64 {
        now.saturating_sub(self.began_at).as_secs_f64()
            - if self.waits { WAIT_SECONDS } else { 0.0 }
    }

    /// How far a pose has come from `start` towards `shown`, where 1 is level with it.
    fn progress(&self, followed: &Pose) -> f64 {
        let (start, shown) = (self.start.axes(), self.shown.axes());
        let along = |to: [f64; 4]| {
            (0..4).map(|axis| (to[axis] - start[axis]) * (shown[axis] - start[axis])).sum::<f64>()
        };
        if start == shown { 0.0 } else { along(followed.axes()) / along(shown) }
    }
}
