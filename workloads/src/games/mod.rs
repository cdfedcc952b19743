//! The workloads as games on a [`World`], written as a user would write them.

mod asteroids;
mod bot;
mod components;
mod mixed;
mod plain;
mod playback;
mod roster;
mod shooter;
mod steps;
mod throng;

pub use bot::Bot;
pub use components::Rules;
pub use playback::Playback;

use crate::verify::Truth;
use crate::{Crowd, Sizes, Workload};
use repnet::{ActorId, Call, Error, PlayerId, Server, ServerBuilder, World};
use std::time::Duration;

/// How far a client sees, unless an actor has a cull distance of its own.
const RADIUS_METRES: f64 = 150.0;

/// The server's side of a game. It can also say what its clients should hold.
pub trait Game: Truth {
    /// How many clients it has room for.
    fn clients(&self) -> usize;

    /// How many actors it has, or will have had. Players' controllers and states do not count.
    fn actors(&self) -> usize;

    /// Its tick rate.
    fn ticks_per_second(&self) -> u32 {
        30
    }

    /// Which protocol it has.
    fn rules(&self) -> Rules {
        Rules::Plain
    }

    /// Gives a server the game's settings, apart from its rate and its limits.
    fn configure(&self, server: ServerBuilder) -> ServerBuilder;

    /// Spawns what is there from the start.
    fn spawn(&mut self, world: &mut World) -> Result<(), Error>;

    /// In place of [`spawn`](Self::spawn), goes on from a restored world that the same game, with the same sizes, has saved.
    /// One that starts with no actors has nothing to do.
    fn adopt(&mut self, _world: &World) -> Result<(), Error> {
        Ok(())
    }

    /// Gives a player the pawn or the point of view of client number `client`.
    fn seat(&mut self, world: &mut World, client: usize, player: PlayerId) -> Result<(), Error>;

    /// Simulates a tick.
    fn step(&mut self);

    /// Copies what the last step changed into the world.
    fn write(&mut self, world: &mut World) -> Result<(), Error>;

    /// Handles a client's call.
    fn on_call(&mut self, _world: &mut World, _call: &Call) -> Result<(), Error> {
        Ok(())
    }

    /// Ends the tick, whether or not the game is playing.
    fn send(&mut self, server: &mut Server, now: Duration) -> Result<(), Error> {
        server.send(now)
    }
}

/// The pawn stays when its player leaves, for the next one.
fn lend_pawn(world: &mut World, player: PlayerId, pawn: ActorId) -> Result<(), Error> {
    world.possess(player, pawn)?;
    world.actor_mut(pawn)?.set_outlives_player(true)?;
    Ok(())
}

impl Workload {
    /// The workload as a game.
    pub fn game(self, sizes: Sizes, seed: u64) -> Box<dyn Game> {
        let crowd = || Crowd::new(self, sizes, seed);
        match self {
            Self::Mixed => Box::new(mixed::Mixed::new(crowd(), Rules::Plain)),
            Self::Shooter => Box::new(shooter::Shooter::new(crowd())),
            Self::Crowd => Box::new(throng::Throng::new(crowd(), seed)),
            Self::Asteroids => Box::new(asteroids::Asteroids::new(sizes, seed)),
            _ => Box::new(plain::Plain::new(crowd(), self != Self::Arena)),
        }
    }

    /// Which protocol it has.
    pub fn rules(self) -> Rules {
        if self == Self::Shooter { Rules::Timed } else { Rules::Plain }
    }
}
