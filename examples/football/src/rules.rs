//! One tick of the game. It runs on the server, ahead of that on each client, and again in reruns.

use crate::{Car, Drive, Physics, SharedSwitches, Snapshot, rocket};
use repnet::prelude::*;
use repnet::{Simulation, WorldStep};

/// For how long a car keeps its controls when its player's input is missing.
const COAST_TICKS: u8 = 6;

/// The rules, and the state that they keep outside the world.
#[derive(Default)]
pub struct Rules {
    pub(crate) physics: Physics,
    pub(crate) switches: SharedSwitches,
    pub(crate) skips_saves: bool,
    /// Since it was last taken.
    pub(crate) rerun_ticks: u32,
}

impl Simulation for Rules {
    type Input = Drive;
    /// `None` while saves are switched off.
    type Saved = Option<Snapshot>;

    fn step(&mut self, world: &mut World, step: &Step<Drive>) -> Result<(), Error> {
        let Some(pawn) = step.pawn() else { return Ok(()) };
        let fires = world.get_mut::<Car>(pawn)?.take(step.input());
        if fires {
            rocket::fire(world, pawn, self.switches.predicted_rockets)?;
        }
        Ok(())
    }

    fn step_world(&mut self, world: &mut World, step: &WorldStep<'_>) -> Result<(), Error> {
        self.rerun_ticks += u32::from(step.is_rerun());
        self.physics.load(world, step.actors())?;
        self.physics.step();
        self.physics.store(world)?;
        step.actors().iter().try_for_each(|&actor| rocket::fly(world, &self.physics, actor, step))
    }

    fn save(&self, into: &mut Option<Snapshot>) {
        *into = (!self.skips_saves).then(|| self.physics.snapshot().clone());
    }

    fn restore(&mut self, from: &Option<Snapshot>) {
        if let Some(saved) = from {
            self.physics.restore(saved);
        }
    }

    /// Nobody predicts another's shot, so nobody needs to hear of it early.
    fn relay(&self, _: PlayerId, drive: Drive) -> Option<Drive> {
        self.switches.relayed_inputs.then_some(Drive { fires: false, ..drive })
    }
}

impl Car {
    /// Takes a tick's input, and returns whether that fires a rocket.
    fn take(&mut self, input: Option<&Drive>) -> bool {
        self.reload_ticks = self.reload_ticks.saturating_sub(1);
        match input {
            Some(drive) => (self.controls, self.coasted_ticks) = ([drive.throttle, drive.steer], 0),
            None if self.coasted_ticks < COAST_TICKS => self.coasted_ticks += 1,
            None => self.controls = [0.0; 2],
        }
        let fires = input.is_some_and(|drive| drive.fires) && self.reload_ticks == 0;
        if fires {
            self.reload_ticks = rocket::RELOAD_TICKS;
        }
        fires
    }
}
