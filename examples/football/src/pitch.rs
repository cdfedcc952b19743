//! Sizes in metres, and where things stand. The origin is the centre spot.

use crate::{Body, Team};
use rapier2d::math::Vec2;

/// From the centre spot to a goal line, and to a side.
pub const HALF_SIZE: Vec2 = Vec2::new(20.0, 13.0);
/// How far a goal reaches behind its line, and half its width.
pub const GOAL: Vec2 = Vec2::new(3.5, 4.5);
/// How much is cut off each corner, so that the ball cannot stick there.
pub const CORNER: f32 = 4.0;
/// Half a car's length, and half its width.
pub const CAR_HALF_SIZE: Vec2 = Vec2::new(1.0, 0.6);
/// Large enough for all six cars to touch the ball at once.
pub const BALL_RADIUS: f32 = 1.2;
/// How many cars a match has.
pub const CARS: usize = 6;

/// The inner faces of the walls, anticlockwise.
pub fn walls() -> Vec<[Vec2; 2]> {
    let Vec2 { x, y } = HALF_SIZE;
    let quarter = [(x + GOAL.x, GOAL.y), (x, GOAL.y), (x, y - CORNER), (x - CORNER, y)];
    let quarter = quarter.map(Vec2::from);
    let mirrored = quarter.iter().rev().map(|corner| Vec2::new(-corner.x, corner.y));
    let top = quarter.into_iter().chain(mirrored);
    let corners = Vec::from_iter(top.clone().chain(top.map(|corner| -corner)));
    corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&from, &to)| [from, to]).collect()
}

/// The team that has scored, if the whole ball is over a goal line.
pub fn scorer(ball: Vec2) -> Option<Team> {
    let is_in = |team: &Team| ball.dot(team.attack()) > HALF_SIZE.x + BALL_RADIUS;
    [Team::Red, Team::Blue].into_iter().find(is_in)
}

/// The team of a car, by its number from 0, and its place at a kick-off.
pub fn kick_off(number: usize) -> (Team, Body) {
    let team = [Team::Red, Team::Blue][number % 2];
    let (back, aside) = [(9.0, 0.0), (12.0, 6.0), (15.0, -4.0)][number / 2 % 3];
    let position = team.attack().rotate(Vec2::new(-back, aside));
    (team, Body::at(position, team.attack().to_angle()))
}
