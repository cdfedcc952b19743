//! Royale with what a real game adds: several components, an owner-only field, attached weapons, a
//! delta list, calls, many cull distances, and the default linger and budget.

use super::components::{Aim, Fire, Gear, Glide, Look, Motion, Vitals, Walk, Weapon};
use super::roster::Roster;
use super::{Game, RADIUS_METRES, Rules, lend_pawn};
use crate::verify::{Held, Sight, State, Truth, digest};
use crate::{Crowd, Figure, Sizes};
use repnet::{ActorId, Call, Error, PlayerId, ServerBuilder, World};

const LANDMARKS: usize = 100;
const LANDMARK_CULL_METRES: f64 = 2000.0;
const MAGAZINE: u16 = 30;
const ITEMS: u32 = 8;
/// After this many shots, a pawn drops its oldest item and picks up a new one.
const SHOTS_PER_ITEM: u32 = 5;

/// The verifier's rows are the figures, then a weapon for each client, and then each pawn again, as
/// its owner sees it.
pub(super) struct Mixed {
    pub(super) crowd: Crowd,
    /// Under timed rules the pawns are moved by their players, and each is ahead on its own client.
    rules: Rules,
    cull_metres: Vec<f32>,
    pub(super) roster: Roster,
    /// By client. The ammunition and the items follow from the shots.
    weapons: Vec<Weapon>,
    /// By client, whether a reliable call came out of turn.
    is_disordered: Vec<bool>,
    /// How many figures the verifier has been told of.
    reported: usize,
}

impl Mixed {
    pub(super) fn new(crowd: Crowd, rules: Rules) -> Self {
        let Sizes { clients, actors, .. } = crowd.sizes;
        let usual = |row: usize| match row % 3 {
            0 => (15 + row / 3 % 66) as f32,
            _ => RADIUS_METRES as f32,
        };
        let mut cull_metres = Vec::from_iter((0..actors).map(usual));
        for landmark in 0..LANDMARKS.min(actors) {
            let row = actors - 1 - landmark * (actors / LANDMARKS).max(1);
            cull_metres[row] = LANDMARK_CULL_METRES as f32;
        }
        Self {
            crowd,
            rules,
            cull_metres,
            roster: Roster::with_capacity(actors + clients),
            weapons: vec![Weapon::default(); clients],
            is_disordered: vec![false; clients],
            reported: 0,
        }
    }

    fn weapon_row(&self, client: usize) -> usize {
        self.crowd.sizes.actors + client
    }

    fn own_pawn_row(&self, client: usize) -> usize {
        self.weapon_row(client) + self.clients()
    }

    pub(super) fn figure_of(&self, actor: ActorId) -> Option<usize> {
        self.roster.row(actor).filter(|&row| row < self.crowd.sizes.actors)
    }

    /// The figure that a row is, or belongs to.
    pub(super) fn figure_in(&self, row: usize) -> usize {
        row.checked_sub(self.weapon_row(0)).map_or(row, |past| past % self.clients())
    }

    /// Takes a point of health from a figure, which gets all back after the last.
    pub(super) fn hurt(&mut self, world: &mut World, row: usize) -> Result<(), Error> {
        let health = &mut self.crowd.figures[row].health;
        *health = if *health > 1 { *health - 1 } else { 100 };
        world.get_mut::<Vitals>(self.roster[row])?.health = *health;
        self.crowd.hurt.push(row);
        Ok(())
    }

    fn fire(&mut self, world: &mut World, client: usize, fire: &Fire) -> Result<(), Error> {
        let shots = &mut self.weapons[client].shots;
        self.is_disordered[client] |= fire.serial != *shots;
        *shots += 1;
        let mut gear = world.get_mut::<Gear>(self.roster[client])?;
        gear.ammo = ammo(*shots);
        if shots.is_multiple_of(SHOTS_PER_ITEM) {
            gear.items.remove(0);
            gear.items.push(items(*shots).end - 1);
        }
        Ok(())
    }
}

fn ammo(shots: u32) -> u16 {
    MAGAZINE - (shots % u32::from(MAGAZINE)) as u16
}

fn items(shots: u32) -> std::ops::Range<u32> {
    shots / SHOTS_PER_ITEM..shots / SHOTS_PER_ITEM + ITEMS
}

impl Game for Mixed {
    fn clients(&self) -> usize {
        self.crowd.sizes.clients
    }

    fn actors(&self) -> usize {
        self.crowd.sizes.actors + self.weapons.len()
    }

    fn configure(&self, server: ServerBuilder) -> ServerBuilder {
        server
    }

    fn spawn(&mut self, world: &mut World) -> Result<(), Error> {
        for (figure, &cull_metres) in self.crowd.figures.iter().zip(&self.cull_metres) {
            let &Figure { position, yaw, health, kind } = figure;
            let mut actor = match self.rules {
                Rules::Plain => world.spawn(Motion { position, yaw })?,
                Rules::Timed if self.roster.len() < self.clients() => {
                    world.spawn(Walk { position, yaw })?
                }
                Rules::Timed => world.spawn(Glide { position, yaw })?,
            };
            actor.insert(Vitals { health })?.insert(Look { kind })?;
            self.roster.push(actor.set_cull_distance(cull_metres.into())?.id());
        }
        for client in 0..self.clients() {
            let pawn = self.roster[client];
            world.actor_mut(pawn)?.insert(Gear { ammo: ammo(0), items: items(0).collect() })?;
            self.roster.push(world.spawn(Weapon::default())?.set_owner(pawn)?.attach(pawn)?.id());
        }
        Ok(())
    }

    fn adopt(&mut self, world: &World) -> Result<(), Error> {
        self.roster.adopt(world, self.actors());
        for (row, figure) in self.crowd.figures.iter_mut().enumerate() {
            let actor = self.roster[row];
            (figure.position, figure.yaw) = match self.rules {
                Rules::Plain => world.get(actor).map(|it: &Motion| (it.position, it.yaw))?,
                Rules::Timed if row < self.weapons.len() => {
                    world.get(actor).map(|it: &Walk| (it.position, it.yaw))?
                }
                Rules::Timed => world.get(actor).map(|it: &Glide| (it.position, it.yaw))?,
            };
            figure.health = world.get::<Vitals>(actor)?.health;
        }
        for client in 0..self.clients() {
            self.weapons[client] = *world.get(self.roster[self.weapon_row(client)])?;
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
        for (row, &Figure { position, yaw, .. }) in figures[..sizes.movers].iter().enumerate() {
            match self.rules {
                Rules::Plain => *world.get_mut(self.roster[row])? = Motion { position, yaw },
                Rules::Timed if row < sizes.clients => {}
                Rules::Timed => *world.get_mut(self.roster[row])? = Glide { position, yaw },
            }
        }
        for &row in hurt {
            world.get_mut::<Vitals>(self.roster[row])?.health = figures[row].health;
        }
        Ok(())
    }

    fn on_call(&mut self, world: &mut World, call: &Call) -> Result<(), Error> {
        // A client may call on anything that it owns, and only a pawn answers.
        let Some(client) = self.roster.row(call.actor()).filter(|&row| row < self.clients()) else {
            return Ok(());
        };
        if let Some(fire) = call.args::<Fire>() {
            self.fire(world, client, fire)?;
        } else if let Some(aim) = call.args::<Aim>() {
            self.weapons[client].pitch_degrees = aim.pitch_degrees;
        }
        *world.get_mut(self.roster[self.weapon_row(client)])? = self.weapons[client];
        Ok(())
    }
}

impl Truth for Mixed {
    fn rows(&self) -> usize {
        self.own_pawn_row(self.clients())
    }

    fn row(&self, client: usize, actor: ActorId) -> Option<usize> {
        self.roster.row(actor).map(|row| if row == client { self.own_pawn_row(row) } else { row })
    }

    fn is_mover(&self, row: usize) -> bool {
        row.checked_sub(self.own_pawn_row(0)).unwrap_or(row) < self.crowd.sizes.movers
    }

    fn report(&mut self, record: &mut dyn FnMut(usize, Option<State>)) {
        let figure = |row: usize| State::of_figure(self.crowd.figures[row]);
        let changed = (self.reported..self.crowd.sizes.actors).chain(self.crowd.changed());
        changed.filter(|&row| row >= self.clients()).for_each(|row| record(row, Some(figure(row))));
        for (client, weapon) in self.weapons.iter().enumerate() {
            let items = Vec::from_iter(items(weapon.shots));
            let pawn = |ammo: u16| State { rest: digest((ammo, &items[..])), ..figure(client) };
            record(client, Some(pawn(0)));
            let own = pawn(ammo(weapon.shots));
            let own = if self.rules == Rules::Timed {
                State { position: [0.0; 3], yaw: 0.0, ..own }
            } else {
                own
            };
            record(self.own_pawn_row(client), Some(own));
            let holder = Some(self.roster[client]);
            let rest = digest((weapon, holder, holder));
            record(self.weapon_row(client), Some(State { rest, ..State::default() }));
        }
        self.reported = self.crowd.sizes.actors;
    }

    fn read(&self, world: &World, held: &mut Vec<Held>) {
        let plain = world.iter().map(|(actor, it): (_, &Motion)| (actor, it.position, it.yaw));
        let gliding = world.iter().map(|(actor, it): (_, &Glide)| (actor, it.position, it.yaw));
        let walking = world.iter().map(|(actor, it): (_, &Walk)| match world.local_pawn() {
            Some(own) if own == actor => (actor, [0.0; 3], 0.0),
            _ => (actor, it.position, it.yaw),
        });
        for (actor, position, yaw) in plain.chain(gliding).chain(walking) {
            // A missing component reads as a value that the server never has.
            let health = world.get::<Vitals>(actor).map_or(u16::MAX, |vitals| vitals.health);
            let kind = world.get::<Look>(actor).map_or(u8::MAX, |look| look.kind);
            let gear = world.get::<Gear>(actor);
            let rest = gear.map_or(0, |gear| digest((gear.ammo, &gear.items[..])));
            let state = State { position: position.map(f64::from), yaw, health, kind, rest };
            held.push(Held::new(world, actor, state));
        }
        for (actor, weapon) in world.iter::<Weapon>() {
            let links = world.actor(actor).map(|weapon| (weapon.owner(), weapon.parent()));
            let (owner, parent) = links.unwrap_or_default();
            let rest = digest((weapon, owner, parent));
            held.push(Held::new(world, actor, State { rest, ..State::default() }));
        }
    }

    fn sight(&self, client: usize, row: usize) -> Sight {
        if row == client || row >= self.own_pawn_row(0) {
            return if row == self.own_pawn_row(client) { Sight::Must } else { Sight::MustNot };
        }
        // A weapon goes where its pawn does.
        let figure = self.figure_in(row);
        let at = |row: usize| self.crowd.figures[row].position.map(f64::from);
        Sight::within(self.cull_metres[figure].into(), at(client), at(figure))
    }

    fn lingers(&self) -> bool {
        true
    }

    fn shots_in_order(&self, client: usize) -> Option<u32> {
        (!self.is_disordered[client]).then_some(self.weapons[client].shots)
    }
}
