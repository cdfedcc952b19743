//! What is on screen. The window draws it, and the measurements judge it.

use crate::pitch::{BALL_RADIUS, CAR_HALF_SIZE};
use crate::{Ball, Body, Car, Match, Rocket, Team};
use rapier2d::math::Vec2;
use repnet::prelude::*;

/// One frame of a world, live or replayed.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The score and the shared switches.
    pub game: Match,
    /// `None` until it has arrived.
    pub ball: Option<Body>,
    /// The cars.
    pub cars: Vec<DrawnCar>,
    /// The rockets, and their blasts.
    pub rockets: Vec<DrawnRocket>,
}

/// A car on screen.
#[derive(Clone, Copy, Debug)]
pub struct DrawnCar {
    /// Where it is drawn.
    pub body: Body,
    /// Its side.
    pub team: Team,
    /// Whether this machine's first player drives it.
    pub is_own: bool,
}

/// A rocket on screen.
#[derive(Clone, Copy, Debug)]
pub struct DrawnRocket {
    /// Its id, which is the same on every machine.
    pub actor: ActorId,
    /// Where it is drawn.
    pub position: Vec2,
    /// The direction of its flight.
    pub forward: Vec2,
    /// If it has exploded, how much of the blast is over, from 0 to 1.
    pub blast: Option<f32>,
}

impl Scene {
    /// Reads a world as it is to be drawn now. It goes by `iter`, which leaves out a rocket that has
    /// burnt out in a prediction.
    pub fn of(world: &World) -> Self {
        let cars = world.iter::<Car>().filter_map(|(actor, car)| {
            let is_own = world.local_pawn() == Some(actor);
            Some(DrawnCar { body: world.interpolated(actor).ok()?, team: car.team, is_own })
        });
        let rockets = world.iter::<Rocket>().filter_map(|(actor, _)| {
            let Rocket { position, angle, burnt_ticks, .. } = world.interpolated(actor).ok()?;
            let blast =
                (burnt_ticks > 0).then(|| f32::from(burnt_ticks) / f32::from(Rocket::BLAST_TICKS));
            Some(DrawnRocket { actor, position, forward: Vec2::from_angle(angle), blast })
        });
        Self {
            game: Match::of(world).map(|(_, game)| game).unwrap_or_default(),
            ball: world.iter::<Ball>().find_map(|(actor, _)| world.interpolated(actor).ok()),
            cars: cars.collect(),
            rockets: rockets.collect(),
        }
    }

    /// How deep the player's own car is drawn inside the ball, in metres. A gap is negative.
    pub fn own_depth(&self) -> Option<f32> {
        Some(depth(&self.cars.iter().find(|car| car.is_own)?.body, self.ball.as_ref()?))
    }
}

/// How far a car and the ball would have to part, to only touch.
pub(crate) fn depth(car: &Body, ball: &Body) -> f32 {
    let beyond = car.pose().inverse_transform_point(ball.position).abs() - CAR_HALF_SIZE;
    BALL_RADIUS - beyond.max(Vec2::ZERO).length() - beyond.max_element().min(0.0)
}
