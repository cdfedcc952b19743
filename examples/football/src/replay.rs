//! Shows each goal again from this machine's own recent past, while the game goes on.

use crate::{Failure, Scene};
use repnet::prelude::*;
use repnet::replay::{Clip, Playback, ReplayError};
use std::time::Duration;

/// How much of what follows a goal is in its replay.
const AFTERMATH: Duration = Duration::from_millis(500);

pub(crate) struct GoalReplay {
    protocol: Protocol,
    phase: Phase,
}

enum Phase {
    Idle,
    Due { at: Duration },
    Playing(Box<Playback<Clip>>),
}

impl GoalReplay {
    /// How much of the past a machine must keep.
    pub(crate) const LENGTH: Duration = Duration::from_secs(5);

    pub(crate) fn new(protocol: Protocol) -> Self {
        Self { protocol, phase: Phase::Idle }
    }

    pub(crate) fn frame(
        &mut self,
        now: Duration,
        is_goal: bool,
        clip: impl FnOnce() -> Result<Clip, ReplayError>,
    ) -> Result<(), Failure> {
        if is_goal {
            self.phase = Phase::Due { at: now + AFTERMATH };
        }
        if matches!(self.phase, Phase::Due { at } if at <= now) {
            let mut playback = clip()?.play(&self.protocol)?;
            playback.world_mut().set_events_at_render_time(true);
            self.phase = Phase::Playing(playback.into());
        }
        if let Phase::Playing(playback) = &mut self.phase {
            playback.advance(now)?;
            // Spawns and removals take effect as they are polled.
            while playback.world_mut().poll_event().is_some() {}
            if playback.is_finished() {
                self.phase = Phase::Idle;
            }
        }
        Ok(())
    }

    pub(crate) fn scene(&self) -> Option<Scene> {
        let Phase::Playing(playback) = &self.phase else { return None };
        Some(Scene::of(playback.world()))
    }
}
