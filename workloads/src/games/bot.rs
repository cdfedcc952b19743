use super::components::{Aim, Fire, Gear};
use repnet::{Error, World};

/// At 30 Hz, ten calls a second.
const TICKS_PER_CALL: usize = 3;

/// The client's side of a game. If its pawn is armed it fires and aims in turn, and otherwise it
/// only watches.
#[derive(Debug)]
pub struct Bot {
    ticks: usize,
    pub(crate) shots: u32,
}

impl Bot {
    /// The bot of client number `client`, which calls in other ticks than its neighbours.
    pub fn new(client: usize) -> Self {
        Self { ticks: client, shots: 0 }
    }

    /// Plays one tick.
    pub fn play(&mut self, world: &mut World) -> Result<(), Error> {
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
