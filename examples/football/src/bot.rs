//! Drivers that need no person. They see only what their own machine has.

use crate::pitch::{BALL_RADIUS, HALF_SIZE};
use crate::{Ball, Body, Car, Drive, TICKS_PER_SECOND};
use rapier2d::math::Vec2;
use repnet::prelude::*;

/// How fast a car turns at full lock, in radians a second.
const TURN_RATE: f32 = 3.0;
/// It aims no nearer a wall than this.
const ROOM: Vec2 = Vec2::splat(0.5);

/// What a bot knows: its own car, and the ball.
pub struct Bot {
    car: Body,
    ball: Body,
    attack: Vec2,
    /// How many of its team are nearer the ball.
    rank: usize,
}

impl Bot {
    /// The login of a local player that is a bot.
    pub const LOGIN: &str = "bot";

    /// On the authority, whether a player is one of its own bots.
    pub fn plays(world: &World, player: PlayerId) -> bool {
        let login = world.player(player).ok().filter(|it| it.is_local()).and_then(|it| it.login());
        login.is_some_and(|login| login.text() == Some(Self::LOGIN))
    }

    /// `None` while the player has no car.
    pub fn of(world: &World, player: PlayerId) -> Option<Self> {
        let (car, (ball, _)) = (world.player(player).ok()?.pawn()?, world.iter::<Ball>().next()?);
        let team = world.get::<Car>(car).ok()?.team;
        let [car, ball] = [*world.get::<Body>(car).ok()?, *world.get(ball).ok()?];
        let distance = |body: &Body| body.position.distance(ball.position);
        let mates = world.iter::<Car>().filter(|(_, mate)| mate.team == team);
        let nearer = mates
            .filter_map(|(mate, _)| world.get(mate).ok())
            .filter(|mate| distance(mate) < distance(&car));
        Some(Self { car, ball, attack: team.attack(), rank: nearer.count() })
    }

    /// Heads for the ball, by controls that are to be held for so many ticks.
    pub fn chase(&self, ticks: u32) -> Drive {
        self.head_for(self.ball.position, ticks)
    }

    /// Gets behind the ball and drives it at the other goal, or hangs back if a mate is nearer. It
    /// shoots if it `may_fire` and has an aim.
    pub fn attack(&self, may_fire: bool) -> Drive {
        let goal = self.attack * (HALF_SIZE.x + BALL_RADIUS);
        let to_goal = (goal - self.ball.position).normalize_or_zero();
        let (to_ball, distance) = (self.ball.position - self.car.position).normalize_and_length();
        let run_up = (1.0 - to_ball.dot(to_goal)) * 2.5 + BALL_RADIUS / 2.0;
        let target = match self.rank {
            0 => self.ball.position - to_goal * run_up,
            rank => self.ball.position * 0.6 - self.attack * 5.0 * rank as f32,
        };
        let drive = self.head_for(target.clamp(ROOM - HALF_SIZE, HALF_SIZE - ROOM), 12);
        let has_aim = to_ball.dot(self.car.forward()) > 0.98 && to_ball.dot(to_goal) > 0.0;
        // People hold keys, and so change their input seldom. A guess depends on that.
        let [throttle, steer] = [drive.throttle, drive.steer].map(f32::round);
        Drive { throttle, steer, fires: may_fire && has_aim && distance > 5.0 }
    }

    fn head_for(&self, target: Vec2, ticks: u32) -> Drive {
        let turn = self.car.forward().angle_to(target - self.car.position);
        let seconds = ticks as f32 / TICKS_PER_SECOND as f32;
        let steer = (turn / (TURN_RATE * seconds)).clamp(-1.0, 1.0);
        Drive { throttle: turn.cos(), steer, fires: false }
    }
}
