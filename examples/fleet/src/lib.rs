//! A race, as small as a match can be: the first player to take ten steps wins.

use repnet::prelude::*;
use std::time::Duration;

/// How many steps win the race.
pub const STEPS_TO_WIN: u8 = 10;
/// How long a race lasts at most, from the first join.
pub const TIME_LIMIT: Duration = Duration::from_secs(300);

/// How far a player has come. It is on the player's state, which everyone receives.
#[derive(Replicate, Default)]
pub struct Steps(pub u8);

/// How long a race had lasted when its server stopped for a restart. Only a save has it.
#[derive(Replicate, Default)]
pub struct Played(Duration);

/// A player takes a step.
#[derive(Rpc)]
#[rpc(server, reliable)]
pub struct Advance;

/// Tells everyone who won.
#[derive(Rpc)]
#[rpc(client, reliable)]
pub struct Won(pub PlayerId);

/// Everything that a server and its clients must agree on.
pub fn protocol() -> Result<Protocol, Error> {
    Protocol::builder("race").component::<Steps>().rpc::<Advance>().rpc::<Won>().build()
}

/// The server's rules for one match.
#[derive(Debug, Default)]
pub struct Race {
    /// When it began on this server, and how long it had lasted on earlier ones.
    started: Option<Duration>,
    played_before: Duration,
    winner: Option<PlayerId>,
}

impl Race {
    /// A new one, or the one that was [paused](Self::pause) in a world that has been restored.
    pub fn of(world: &mut World) -> Result<Self, Error> {
        let Some((clock, &Played(played_before))) = world.iter().next() else {
            return Ok(Self::default());
        };
        world.destroy(clock)?;
        Ok(Self { started: Some(Duration::ZERO), played_before, winner: None })
    }

    /// Whether anyone has joined it.
    pub fn has_begun(&self) -> bool {
        self.started.is_some()
    }

    /// Puts what the world lacks of it there, to be saved.
    pub fn pause(&self, world: &mut World, now: Duration) -> Result<(), Error> {
        world.spawn_server_only(Played(self.played(now))).map(drop)
    }

    fn played(&self, now: Duration) -> Duration {
        self.played_before + self.started.map_or(Duration::ZERO, |started| now - started)
    }

    /// Runs one tick, and returns whether the match is over.
    pub fn play(&mut self, world: &mut World, now: Duration) -> Result<bool, Error> {
        while let Some(event) = world.poll_event() {
            self.handle(world, &event, now).or_else(Error::unless_race)?;
        }
        let is_deserted = self.has_begun() && world.players().next().is_none();
        Ok(self.winner.is_some() || is_deserted || self.played(now) >= TIME_LIMIT)
    }

    fn handle(&mut self, world: &mut World, event: &Event, now: Duration) -> Result<(), Error> {
        match event {
            Event::PlayerJoined(joined) => {
                self.started.get_or_insert(now);
                world.actor_mut(joined.state())?.insert(Steps(0))?;
            }
            Event::Message(call) if self.winner.is_none() => {
                let (Some(Advance), Some(player)) = (call.args(), call.sender()) else {
                    return Ok(());
                };
                let mut steps = world.player_component_mut::<Steps>(player)?;
                steps.0 += 1;
                if steps.0 == STEPS_TO_WIN {
                    self.winner = Some(player);
                    world.message(To::All, Won(player))?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
