//! One machine's share of a frame, in any net mode: events, input and steps.

use crate::state::{Goal, SetSwitches};
use crate::{Drive, Match, Rules, SharedSwitches, Team};
use repnet::Correction;
use repnet::prelude::*;

/// The techniques that are each client's own choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalSwitches {
    /// Whether a rerun starts from rapier's state of that tick, or only from the components.
    pub saved_physics: bool,
    /// Whether inputs are shown [late](Self::DELAY_TICKS).
    pub input_delay: bool,
    /// Whether others' rockets come and go, and goals are told, when they are drawn so.
    pub events_at_render_time: bool,
}

impl LocalSwitches {
    /// The input delay, when it is on.
    pub const DELAY_TICKS: u32 = 4;
}

impl Default for LocalSwitches {
    fn default() -> Self {
        Self { saved_physics: true, input_delay: false, events_at_render_time: true }
    }
}

/// What has happened in a frame.
#[derive(Debug, Default)]
pub struct Report {
    /// The team that has scored.
    pub goal: Option<Team>,
    /// What the reruns have changed.
    pub corrections: Vec<Correction>,
    /// How many ticks ran again.
    pub rerun_ticks: u32,
    /// The events that the game has no use for.
    pub events: Vec<Event>,
}

/// What one machine keeps beside its world.
#[derive(Default)]
pub struct Game {
    /// They take effect with the next frame.
    pub switches: LocalSwitches,
    pub(crate) rules: Rules,
}

impl Game {
    /// Asks the server to set the switches that hold for everyone.
    pub fn set_shared(world: &mut World, switches: SharedSwitches) -> Result<(), Error> {
        let player = world.local_player().and_then(|player| world.player(player).ok());
        match player.and_then(|player| player.controller()) {
            Some(controller) => world.call(controller, SetSwitches(switches)).map(drop),
            None => Ok(()),
        }
    }

    /// Call it between `receive` and `send`. `drive` gives each local player's input.
    pub fn play(
        &mut self,
        world: &mut World,
        drive: impl FnMut(&World, PlayerId) -> Drive,
    ) -> Result<Report, Error> {
        let mut report = Report::default();
        self.prepare(world, &mut report)?;
        world.give_input(drive)?;
        report.corrections = world.simulate_with(&mut self.rules)?;
        report.rerun_ticks = std::mem::take(&mut self.rules.rerun_ticks);
        Ok(report)
    }

    /// Takes the events, and applies the switches.
    pub(crate) fn prepare(&mut self, world: &mut World, report: &mut Report) -> Result<(), Error> {
        while let Some(event) = world.poll_event() {
            let Event::Call(call) = event else {
                report.events.push(event);
                continue;
            };
            if let Some(&Goal(team)) = call.args() {
                report.goal = Some(team);
            } else if let Some((&SetSwitches(new), (game, _))) = call.args().zip(Match::of(world)) {
                world.get_mut::<Match>(game)?.switches = new;
            }
        }
        let LocalSwitches { saved_physics, input_delay, events_at_render_time } = self.switches;
        self.rules.switches = Match::of(world).map(|(_, it)| it.switches).unwrap_or_default();
        self.rules.skips_saves = !saved_physics;
        world.set_input_delay_ticks(if input_delay { LocalSwitches::DELAY_TICKS } else { 0 });
        world.set_events_at_render_time(events_at_render_time);
        Ok(())
    }
}
