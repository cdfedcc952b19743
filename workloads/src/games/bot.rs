use super::Rules;
use super::components::{Aim, Fire, Gear, Steer};
use super::steps::Steps;
use repnet::{Error, World};

/// At 30 Hz, ten calls a second.
const TICKS_PER_CALL: usize = 3;
const TICKS_PER_ROCKET: usize = 30;

/// The client's side of a game. If its pawn is armed it fires and aims in turn, and otherwise it
/// only watches. Under timed rules it also walks, and launches rockets.
#[derive(Debug)]
pub struct Bot {
    rules: Rules,
    turn: i8,
    ticks: usize,
    inputs: usize,
    pub(crate) shots: u32,
}

impl Bot {
    /// The bot of client number `client`, which calls in other ticks than its neighbours.
    pub fn new(client: usize, rules: Rules) -> Self {
        let turn = (5 + client % 16) as i8 * [1, -1][client / 16 % 2];
        Self { rules, turn, ticks: client, inputs: client, shots: 0 }
    }

    /// Spends a tick standing still.
    pub(crate) fn rest(&mut self, world: &mut World) -> Result<(), Error> {
        self.steer(world, false)
    }

    fn steer(&mut self, world: &mut World, is_playing: bool) -> Result<(), Error> {
        if self.rules == Rules::Plain {
            return Ok(());
        }
        world.give_input(|_, _| {
            self.inputs += 1;
            let launches = is_playing && self.inputs.is_multiple_of(TICKS_PER_ROCKET);
            Steer { turn: is_playing.then_some(self.turn), launches }
        })?;
        world.simulate_with(&mut Steps::default()).map(drop)
    }

    /// Plays one tick.
    pub fn play(&mut self, world: &mut World) -> Result<(), Error> {
        self.steer(world, true)?;
        self.ticks += 1;
        if !self.ticks.is_multiple_of(TICKS_PER_CALL) {
            return Ok(());
        }
        let Some(pawn) = world.local_pawn().filter(|&pawn| world.get::<Gear>(pawn).is_ok()) else {
            return Ok(());
        };
        if self.ticks.is_multiple_of(2 * TICKS_PER_CALL) {
            world.call(pawn, Fire { serial: self.shots })?;
            self.shots += 1;
        } else {
            world.call(pawn, Aim { pitch_degrees: (self.ticks % 90) as i8 - 45 })?;
        }
        Ok(())
    }
}
