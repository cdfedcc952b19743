//! What only the authority decides: who drives which car, what each predicts, and goals.

use crate::state::Goal;
use crate::{Ball, Body, Bot, Car, Match, TICKS_PER_SECOND, pitch};
use rapier2d::math::Vec2;
use repnet::prelude::*;

/// From a goal to the next kick-off.
const PAUSE_TICKS: u64 = 2 * TICKS_PER_SECOND as u64;
/// There is a kick-off too when the ball has stayed within so many metres for so long.
const STUCK_METRES: f32 = 2.0;
const STUCK_TICKS: u64 = 6 * TICKS_PER_SECOND as u64;

/// Runs a match.
pub struct Referee {
    game: ActorId,
    ball: ActorId,
    cars: Vec<ActorId>,
    phase: Phase,
}

enum Phase {
    /// The ball has been near this place since this tick.
    Playing {
        ball: Vec2,
        since: Tick,
    },
    Paused {
        until: Tick,
    },
}

impl Referee {
    /// Spawns the match, the ball and so many cars.
    pub fn new(world: &mut World, cars: usize) -> Result<Self, Error> {
        let game = world.spawn_everywhere(Match::default())?.id();
        let ball = world.spawn_everywhere(Ball)?.insert(Body::default())?.id();
        let cars = (0..cars).map(pitch::kick_off).map(|(team, body)| {
            let mut car = world.spawn_everywhere(Car { team, ..Car::default() })?;
            Ok(car.insert(body)?.set_outlives_player(true)?.id())
        });
        let cars = cars.collect::<Result<_, Error>>()?;
        Ok(Self {
            game,
            ball,
            cars,
            phase: Phase::Playing { ball: Vec2::ZERO, since: world.tick() },
        })
    }

    /// The ball.
    pub fn ball(&self) -> ActorId {
        self.ball
    }

    /// The cars, by their numbers.
    pub fn cars(&self) -> &[ActorId] {
        &self.cars
    }

    /// Gives each player a car if there is one, and names what it predicts. Call it in every tick.
    pub fn seat_players(&self, world: &mut World) -> Result<(), Error> {
        let shares = world.get::<Match>(self.game)?.switches.predicted_set;
        for player in Vec::from_iter(world.players().map(|player| player.id())) {
            if world.player(player)?.pawn().is_none()
                && let Some(car) = self.car_for(world, player)
            {
                world.possess(player, car)?;
            }
            for &actor in self.cars.iter().chain([&self.ball]) {
                world.set_predicted(player, actor, shares)?;
            }
        }
        for &car in &self.cars {
            // No step would let go of the controls of a player who has left.
            if driver(world, car).is_none() {
                world.get_mut::<Car>(car)?.controls = [0.0; 2];
            }
        }
        Ok(())
    }

    /// Counts a goal, and kicks off a little later. Call it in every tick.
    pub fn keep_score(&mut self, world: &mut World) -> Result<(), Error> {
        let (position, now) = (world.get::<Body>(self.ball)?.position, world.tick());
        match (&self.phase, pitch::scorer(position)) {
            (Phase::Playing { .. }, Some(team)) => {
                let score = &mut world.get_mut::<Match>(self.game)?.score[team as usize];
                *score = score.saturating_add(1);
                world.call(self.game, Goal(team))?;
                self.phase = Phase::Paused { until: now + PAUSE_TICKS };
            }
            (Phase::Playing { ball, .. }, None) if ball.distance(position) > STUCK_METRES => {
                self.phase = Phase::Playing { ball: position, since: now };
            }
            (Phase::Playing { since, .. }, None) if now.since(*since) > STUCK_TICKS => {
                self.phase = Phase::Paused { until: now };
            }
            (Phase::Paused { until }, _) if now >= *until => {
                self.place(world, Body::default(), (0..).map(|car| pitch::kick_off(car).1))?;
                self.phase = Phase::Playing { ball: Vec2::ZERO, since: now };
            }
            _ => {}
        }
        Ok(())
    }

    /// Teleports the ball, and the cars in the order of their numbers.
    pub fn place(
        &self,
        world: &mut World,
        ball: Body,
        cars: impl IntoIterator<Item = Body>,
    ) -> Result<(), Error> {
        for (&actor, body) in self.cars.iter().zip(cars).chain([(&self.ball, ball)]) {
            *world.get_mut(actor)? = body;
            world.actor_mut(actor)?.mark_teleport();
        }
        Ok(())
    }

    /// A free car, or else for a person one that a bot drives.
    fn car_for(&self, world: &World, player: PlayerId) -> Option<ActorId> {
        let cars = self.cars.iter().copied();
        let is_bot = |player| Bot::plays(world, player);
        let free = cars.clone().find(|&car| driver(world, car).is_none());
        let taken = cars.clone().find(|&car| driver(world, car).is_some_and(is_bot));
        free.or(taken.filter(|_| !is_bot(player)))
    }
}

fn driver(world: &World, car: ActorId) -> Option<PlayerId> {
    world.players().find(|player| player.pawn() == Some(car)).map(|player| player.id())
}
