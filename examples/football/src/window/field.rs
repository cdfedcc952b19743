//! Draws the pitch and what is on it.

use super::ink::{AMBER, CHALK, NIGHT, TEAMS};
use football::pitch::{self, BALL_RADIUS, CAR_HALF_SIZE, GOAL, HALF_SIZE};
use football::{DrawnCar, DrawnRocket, Rocket, Scene};
use macroquad::prelude::*;
use rapier2d::math::Vec2 as Metres;

const GRASS: Color = Color::from_hex(0x1d4231);
const LINES: Color = Color::from_hex(0x4d7a63);

/// Where the pitch is on screen.
pub(super) struct Field {
    centre: Vec2,
    pixels_per_metre: f32,
}

impl Field {
    pub(super) fn within(area: Rect) -> Self {
        let size = vec2(HALF_SIZE.x + GOAL.x + 1.0, HALF_SIZE.y + 0.5) * 2.0;
        Self { centre: area.center(), pixels_per_metre: (area.size() / size).min_element() }
    }

    pub(super) fn draw(&self, scene: &Scene) {
        self.draw_ground();
        scene.cars.iter().for_each(|car| self.draw_car(car));
        if let Some(ball) = scene.ball {
            self.disc(ball.position, BALL_RADIUS, CHALK);
            for spot in 0..5 {
                let angle = ball.angle + spot as f32 * std::f32::consts::TAU / 5.0;
                self.disc(ball.position + Metres::from_angle(angle) * 0.75, 0.22, NIGHT);
            }
        }
        scene.rockets.iter().for_each(|rocket| self.draw_rocket(rocket));
    }

    fn draw_rocket(&self, &DrawnRocket { position, forward, blast, .. }: &DrawnRocket) {
        if let Some(age) = blast {
            let radius = Rocket::BLAST_RADIUS * age.sqrt();
            return self.disc(position, radius, AMBER.with_alpha(0.7 * (1.0 - age)));
        }
        self.line([position - forward * 0.9, position], 0.2, AMBER);
        self.disc(position, 0.2, CHALK);
    }

    fn draw_ground(&self) {
        let walls = pitch::walls();
        // Each half of the pitch, and each goal, is convex.
        for &[from, to] in &walls {
            let is_goal = from.x.abs().max(to.x.abs()) > HALF_SIZE.x;
            let hub = Metres::X * if is_goal { HALF_SIZE.x.copysign(from.x) } else { 0.0 };
            let colour =
                if is_goal { TEAMS[usize::from(from.x > 0.0)].with_alpha(0.3) } else { GRASS };
            draw_triangle(self.point(hub), self.point(from), self.point(to), colour);
        }
        for side in [-1.0, 1.0] {
            let [top, bottom] = [GOAL.y, -GOAL.y].map(|y| Metres::new(HALF_SIZE.x * side, y));
            draw_triangle(self.centre, self.point(top), self.point(bottom), GRASS);
            self.line([top, bottom], 0.12, LINES);
        }
        self.disc(Metres::ZERO, 4.06, LINES);
        self.disc(Metres::ZERO, 3.94, GRASS);
        self.line([Metres::Y * HALF_SIZE.y, Metres::Y * -HALF_SIZE.y], 0.12, LINES);
        walls.into_iter().for_each(|wall| self.line(wall, 0.15, CHALK.with_alpha(0.7)));
    }

    fn draw_car(&self, DrawnCar { body, team, is_own }: &DrawnCar) {
        let along = |from: f32, to: f32| [from, to].map(|it| body.position + body.forward() * it);
        let (length, width) = (CAR_HALF_SIZE.x, CAR_HALF_SIZE.y * 2.0);
        let colour = TEAMS[*team as usize];
        self.line(along(-length, length), width, if *is_own { CHALK } else { colour });
        self.line(along(0.14 - length, length - 0.14), width - 0.28, colour);
        self.line(along(0.15, 0.55), width - 0.4, NIGHT);
    }

    fn point(&self, at: Metres) -> Vec2 {
        self.centre + vec2(at.x, -at.y) * self.pixels_per_metre
    }

    fn line(&self, ends: [Metres; 2], width: f32, colour: Color) {
        let [from, to] = ends.map(|end| self.point(end));
        draw_line(from.x, from.y, to.x, to.y, width * self.pixels_per_metre, colour);
    }

    fn disc(&self, centre: Metres, radius: f32, colour: Color) {
        let at = self.point(centre);
        draw_poly(at.x, at.y, 48, radius * self.pixels_per_metre, 0.0, colour);
    }
}
