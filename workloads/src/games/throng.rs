//! The crowd: everyone sees everyone, looks where they walk, and gets the default budget.

use super::Game;
use super::components::Twitch;
use super::plain::Plain;
use crate::Crowd;
use crate::crowd::SplitMix64;
use crate::verify::{Held, Sight, State, Truth, digest};
use repnet::{ActorId, Error, PlayerId, ServerBuilder, Viewer, World};

/// Further than any two figures get apart.
const CULL_METRES: f64 = 1000.0;

pub(super) struct Throng {
    plain: Plain,
    /// By figure.
    twitches: Vec<Twitch>,
    players: Vec<Option<PlayerId>>,
    random: SplitMix64,
}

impl Throng {
    pub(super) fn new(crowd: Crowd, seed: u64) -> Self {
        let (twitches, players) =
            (vec![Twitch::default(); crowd.sizes.actors], vec![None; crowd.sizes.clients]);
        Self { plain: Plain::new(crowd, false), twitches, players, random: SplitMix64(!seed) }
    }
}

impl Game for Throng {
    fn clients(&self) -> usize {
        self.plain.clients()
    }

    fn actors(&self) -> usize {
        self.plain.actors()
    }

    fn configure(&self, server: ServerBuilder) -> ServerBuilder {
        server.cull_distance(CULL_METRES)
    }

    fn spawn(&mut self, world: &mut World) -> Result<(), Error> {
        self.plain.spawn(world)?;
        (0..self.actors()).try_for_each(|row| {
            world.actor_mut(self.plain.roster[row])?.insert(Twitch::default()).map(drop)
        })
    }

    fn adopt(&mut self, world: &World) -> Result<(), Error> {
        self.plain.adopt(world)
    }

    fn seat(&mut self, world: &mut World, client: usize, player: PlayerId) -> Result<(), Error> {
        self.players[client] = Some(player);
        self.plain.seat(world, client, player)
    }

    fn step(&mut self) {
        self.plain.step();
        for twitch in &mut self.twitches[..self.plain.crowd.sizes.movers] {
            let velocity_cm = [(); 2].map(|()| (self.random.unit() * 600.0) as i16);
            *twitch = Twitch { velocity_cm, pitch: (self.random.unit() * 650.0) as u16 };
        }
    }

    fn write(&mut self, world: &mut World) -> Result<(), Error> {
        self.plain.write(world)?;
        for (row, &twitch) in self.twitches[..self.plain.crowd.sizes.movers].iter().enumerate() {
            *world.get_mut(self.plain.roster[row])? = twitch;
        }
        for (seat, figure) in self.players.iter_mut().zip(&self.plain.crowd.figures) {
            let (sin, cos) = figure.yaw.sin_cos();
            let viewer = Viewer::pawn().direction([cos, sin, 0.0]);
            // It fails only for a player who has left.
            seat.take_if(|player| world.set_viewers(*player, &[viewer]).is_err());
        }
        Ok(())
    }
}

impl Truth for Throng {
    fn rows(&self) -> usize {
        self.plain.rows()
    }

    fn row(&self, client: usize, actor: ActorId) -> Option<usize> {
        self.plain.row(client, actor)
    }

    fn is_mover(&self, row: usize) -> bool {
        self.plain.is_mover(row)
    }

    fn report(&mut self, record: &mut dyn FnMut(usize, Option<State>)) {
        self.plain.report(&mut |row, state| {
            record(row, state.map(|state| State { rest: digest(self.twitches[row]), ..state }));
        });
    }

    fn read(&self, world: &World, held: &mut Vec<Held>) {
        self.plain.read(world, held);
        for Held { actor, state, .. } in held {
            state.rest = world.get::<Twitch>(*actor).map_or(0, digest);
        }
    }

    fn sight(&self, client: usize, row: usize) -> Sight {
        self.plain.sight(client, row)
    }
}
