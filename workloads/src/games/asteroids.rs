//! Rocks that drift, tumble and collide inside a ball, for the bits that an update of a rigid body takes.

use super::Game;
use super::components::Rock;
use super::roster::Roster;
use crate::Sizes;
use crate::crowd::SplitMix64;
use crate::verify::{Held, Sight, State, Truth, digest};
use repnet::{ActorId, Error, PlayerId, ServerBuilder, World};
use std::array::from_fn;

/// The ball is as large as gives each rock this much room.
const CUBIC_METRES_PER_ROCK: f32 = 525.0;
const SECONDS_PER_TICK: f32 = 1.0 / 30.0;
const MOST_RADIUS_METRES: f32 = 1.5;
/// The largest coordinate of a quaternion of 11 bits.
const ROTATION_STEPS: f64 = 1023.0;

type Vector = [f32; 3];

fn dot<const N: usize>(a: [f32; N], b: [f32; N]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn cross(a: Vector, b: Vector) -> Vector {
    from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

fn add_scaled(to: Vector, other: Vector, scale: f32) -> Vector {
    from_fn(|axis| to[axis] + other[axis] * scale)
}

fn with_length<const N: usize>(vector: [f32; N], length: f32) -> [f32; N] {
    let scale = length / dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.map(|axis| axis * scale)
}

struct Body {
    position: Vector,
    velocity: Vector,
    rotation: [f32; 4],
    /// In radians a second.
    spin: Vector,
    radius: f32,
}

impl Body {
    fn new(random: &mut SplitMix64, bound: f32) -> Self {
        let [place, speed, spin, size] = from_fn(|_| random.unit());
        let mut signed = |_| random.unit() - 0.5;
        Self {
            position: with_length(from_fn(&mut signed), bound * place.cbrt()),
            velocity: with_length(from_fn(&mut signed), 1.0 + 3.0 * speed),
            rotation: with_length(from_fn(&mut signed), 1.0),
            spin: with_length(from_fn(&mut signed), 0.8 * spin.cbrt()),
            radius: MOST_RADIUS_METRES * (0.25 + 0.75 * size),
        }
    }

    fn drift(&mut self, bound: f32) {
        let outward = with_length(self.position, 1.0);
        if dot(self.position, outward) > bound {
            self.velocity =
                add_scaled(self.velocity, outward, -2.0 * dot(self.velocity, outward).max(0.0));
        }
        self.position = add_scaled(self.position, self.velocity, SECONDS_PER_TICK);
        let ([x, y, z, w], half) = (self.rotation, self.spin.map(|it| it * SECONDS_PER_TICK / 2.0));
        let [i, j, k] = add_scaled(add_scaled([x, y, z], half, w), cross(half, [x, y, z]), 1.0);
        self.rotation = with_length([i, j, k, w - dot(half, [x, y, z])], 1.0);
    }

    /// They lose no speed, so the scene is the same however long it runs.
    fn bounce(&mut self, other: &mut Self) {
        let apart = add_scaled(other.position, self.position, -1.0);
        let (normal, nearing) =
            (with_length(apart, 1.0), add_scaled(self.velocity, other.velocity, -1.0));
        if dot(apart, normal) >= self.radius + other.radius || dot(nearing, normal) <= 0.0 {
            return;
        }
        let masses = [self.radius.powi(3), other.radius.powi(3)];
        for (body, push) in [(self, -masses[1]), (other, masses[0])] {
            let share = push / (masses[0] + masses[1]);
            body.velocity = add_scaled(body.velocity, normal, 2.0 * share * dot(nearing, normal));
            let rubbed = 0.3 * share.abs() / body.radius;
            body.spin = add_scaled(body.spin.map(|it| it * 0.7), cross(normal, nearing), rubbed);
        }
    }
}

/// A quaternion and its negation are one rotation, so the first coordinate that is not 0 is made positive.
fn state_of(position: Vector, rotation: [f32; 4]) -> State {
    let largest = rotation.iter().fold(0.0, |most, &axis| f64::from(axis).abs().max(most));
    let steps = rotation
        .map(|axis| (f64::from(axis) * (ROTATION_STEPS / largest)).round_ties_even() as i32);
    let sign = steps.iter().find(|&&steps| steps != 0).map_or(1, |steps| steps.signum());
    State { rest: digest(steps.map(|steps| steps * sign)), ..State::at(position.map(f64::from)) }
}

pub(super) struct Asteroids {
    sizes: Sizes,
    bound_metres: f32,
    bodies: Vec<Body>,
    /// The movers, from west to east.
    order: Vec<usize>,
    roster: Roster,
    /// How many the verifier has been told of.
    reported: usize,
}

impl Asteroids {
    pub(super) fn new(sizes: Sizes, seed: u64) -> Self {
        let sizes = Sizes { movers: sizes.movers.min(sizes.actors), ..sizes };
        let bound_metres =
            (sizes.actors as f32 * CUBIC_METRES_PER_ROCK * 0.75 / std::f32::consts::PI).cbrt();
        let random = &mut SplitMix64(seed);
        let bodies = (0..sizes.actors).map(|_| Body::new(random, bound_metres)).collect();
        let (order, roster) = ((0..sizes.movers).collect(), Roster::with_capacity(sizes.actors));
        Self { sizes, bound_metres, bodies, order, roster, reported: 0 }
    }
}

impl Game for Asteroids {
    fn clients(&self) -> usize {
        self.sizes.clients
    }

    fn actors(&self) -> usize {
        self.sizes.actors
    }

    fn configure(&self, server: ServerBuilder) -> ServerBuilder {
        server.budget(None)
    }

    fn spawn(&mut self, world: &mut World) -> Result<(), Error> {
        for &Body { position, rotation, .. } in &self.bodies {
            self.roster.push(world.spawn_everywhere(Rock { position, rotation })?.id());
        }
        Ok(())
    }

    /// No component has a rock's speed, so each goes on at its first.
    fn adopt(&mut self, world: &World) -> Result<(), Error> {
        self.roster.adopt(world, self.actors());
        for (row, body) in self.bodies.iter_mut().enumerate() {
            let &Rock { position, rotation } = world.get(self.roster[row])?;
            (body.position, body.rotation) = (position, rotation);
        }
        Ok(())
    }

    fn seat(&mut self, _world: &mut World, _client: usize, _player: PlayerId) -> Result<(), Error> {
        Ok(())
    }

    fn step(&mut self) {
        let bodies = &mut self.bodies;
        self.order.sort_by(|&a, &b| bodies[a].position[0].total_cmp(&bodies[b].position[0]));
        for (place, &west) in self.order.iter().enumerate() {
            for &east in &self.order[place + 1..] {
                let [one, other] =
                    bodies.get_disjoint_mut([west, east]).expect("each is listed once");
                if other.position[0] - one.position[0] > one.radius + MOST_RADIUS_METRES {
                    break;
                }
                one.bounce(other);
            }
        }
        bodies[..self.sizes.movers].iter_mut().for_each(|body| body.drift(self.bound_metres));
    }

    fn write(&mut self, world: &mut World) -> Result<(), Error> {
        for (row, &Body { position, rotation, .. }) in
            self.bodies[..self.sizes.movers].iter().enumerate()
        {
            *world.get_mut(self.roster[row])? = Rock { position, rotation };
        }
        Ok(())
    }
}

impl Truth for Asteroids {
    fn rows(&self) -> usize {
        self.sizes.actors
    }

    fn row(&self, _client: usize, actor: ActorId) -> Option<usize> {
        self.roster.row(actor)
    }

    fn is_mover(&self, row: usize) -> bool {
        row < self.sizes.movers
    }

    fn report(&mut self, record: &mut dyn FnMut(usize, Option<State>)) {
        for row in (self.reported..self.roster.len()).chain(0..self.sizes.movers) {
            let Body { position, rotation, .. } = self.bodies[row];
            record(row, Some(state_of(position, rotation)));
        }
        self.reported = self.roster.len();
    }

    fn read(&self, world: &World, held: &mut Vec<Held>) {
        for (actor, &Rock { position, rotation }) in world.iter() {
            held.push(Held::new(world, actor, state_of(position, rotation)));
        }
    }

    fn sight(&self, _client: usize, _row: usize) -> Sight {
        Sight::Must
    }
}
