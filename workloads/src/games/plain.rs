//! Royale, hotspot, arena and idle: one component, with linger and the budget off.

use super::components::Body;
use super::roster::Roster;
use super::{Game, RADIUS_METRES, lend_pawn};
use crate::verify::{Held, Sight, State, Truth};
use crate::{Crowd, Figure};
use repnet::{ActorId, Error, PlayerId, ServerBuilder, World};
use std::time::Duration;

pub(super) struct Plain {
    pub(super) crowd: Crowd,
    pub(super) roster: Roster,
    /// If not, everyone sees everything.
    culls: bool,
    /// How many actors the verifier has been told of.
    reported: usize,
}

impl Plain {
    pub(super) fn new(crowd: Crowd, culls: bool) -> Self {
        Self { roster: Roster::with_capacity(crowd.sizes.actors), crowd, culls, reported: 0 }
    }
}

impl Game for Plain {
    fn clients(&self) -> usize {
        self.crowd.sizes.clients
    }

    fn actors(&self) -> usize {
        self.crowd.sizes.actors
    }

    fn configure(&self, server: ServerBuilder) -> ServerBuilder {
        let server = server.cull_distance(RADIUS_METRES).distance_relevancy(self.culls);
        server.linger(Duration::ZERO).budget(None)
    }

    fn spawn(&mut self, world: &mut World) -> Result<(), Error> {
        for &Figure { position, yaw, health, kind } in &self.crowd.figures {
            self.roster.push(world.spawn(Body { position, yaw, health, kind })?.id());
        }
        Ok(())
    }

    fn adopt(&mut self, world: &World) -> Result<(), Error> {
        self.roster.adopt(world, self.actors());
        for (row, figure) in self.crowd.figures.iter_mut().enumerate() {
            let &Body { position, yaw, health, kind } = world.get(self.roster[row])?;
            *figure = Figure { position, yaw, health, kind };
        }
        Ok(())
    }

    fn seat(&mut self, world: &mut World, client: usize, player: PlayerId) -> Result<(), Error> {
        lend_pawn(world, player, self.roster[client])
    }

    fn step(&mut self) {
        self.crowd.step();
    }

    fn write(&mut self, world: &mut World) -> Result<(), Error> {
        let Crowd { figures, sizes, hurt, .. } = &self.crowd;
        for (row, figure) in figures[..sizes.movers].iter().enumerate() {
            let body = &mut *world.get_mut::<Body>(self.roster[row])?;
            (body.position, body.yaw) = (figure.position, figure.yaw);
        }
        for &row in hurt {
            world.get_mut::<Body>(self.roster[row])?.health = figures[row].health;
        }
        Ok(())
    }
}

impl Truth for Plain {
    fn rows(&self) -> usize {
        self.crowd.sizes.actors
    }

    fn row(&self, _client: usize, actor: ActorId) -> Option<usize> {
        self.roster.row(actor)
    }

    fn is_mover(&self, row: usize) -> bool {
        row < self.crowd.sizes.movers
    }

    fn report(&mut self, record: &mut dyn FnMut(usize, Option<State>)) {
        for row in (self.reported..self.roster.len()).chain(self.crowd.changed()) {
            record(row, Some(State::of_figure(self.crowd.figures[row])));
        }
        self.reported = self.roster.len();
    }

    fn read(&self, world: &World, held: &mut Vec<Held>) {
        for (actor, &Body { position, yaw, health, kind }) in world.iter() {
            let state = State { position: position.map(f64::from), yaw, health, kind, rest: 0 };
            held.push(Held::new(world, actor, state));
        }
    }

    fn sight(&self, client: usize, row: usize) -> Sight {
        let at = |row: usize| self.crowd.figures[row].position.map(f64::from);
        if self.culls { Sight::within(RADIUS_METRES, at(client), at(row)) } else { Sight::Must }
    }
}
