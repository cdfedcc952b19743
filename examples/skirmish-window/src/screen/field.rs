//! The map, and what is on it.

use super::pen::*;
use macroquad::prelude::*;
use skirmish::{BUNKER_AT, Item, Point, Shot, Soldier};
use skirmish_window::{Camera, Meters, Presence, Scene, Shape, Sprite};
use std::time::Duration;

const GRID_METRES: f32 = 5.0;
const BUNKER_METRES: Vec2 = vec2(14.0, 8.0);
const SHOT_SECONDS: f32 = 1.5;

pub(super) fn draw(pen: &Pen, camera: &Camera, scene: &Scene, meters: &Meters, now: Duration) {
    clear_background(GROUND);
    let circles = scene.circles.iter();
    let circles = circles.map(|of| (camera.pixel_of(of.centre), of.radius * camera.scale()));
    circles.clone().for_each(|(centre, radius)| disc(centre, radius, LIT_GROUND));
    grid(camera);
    bunker(pen, camera, scene.has_bunker);
    for (centre, radius) in circles {
        ring(centre, radius, LINE);
        pen.centre("cull distance", centre - vec2(0.0, radius - 18.0), SMALL, SOFT_INK);
    }
    for of in &scene.sprites {
        sprite(pen, camera, of, scene.pawn == Some(of.actor));
    }
    for &(at, from, of) in &meters.shots {
        shot(pen, camera, from, of, (now - at).as_secs_f32() / SHOT_SECONDS);
    }
}

fn grid(camera: &Camera) {
    let (field, colour) = (camera.field, LINE.with_alpha(0.22));
    let corner = camera.point_at(field.point()).map(|of| (of / GRID_METRES).floor() * GRID_METRES);
    let (first, gap) = (camera.pixel_of(corner), GRID_METRES * camera.scale());
    for index in 0..(field.size().max_element() / gap) as u16 + 2 {
        let at = (first + gap * f32::from(index)).round();
        draw_rectangle(at.x, field.top(), 1.0, field.h, colour);
        draw_rectangle(field.left(), at.y, field.w, 1.0, colour);
    }
}

fn bunker(pen: &Pen, camera: &Camera, is_loaded: bool) {
    let (at, size) = (camera.pixel_of(BUNKER_AT), BUNKER_METRES * camera.scale());
    let (label, alpha) = if is_loaded { ("bunker", 0.6) } else { ("bunker, not loaded", 0.15) };
    block(at, size, LINE.with_alpha(alpha));
    pen.centre(label, at - vec2(0.0, size.y / 2.0 + 6.0), SMALL, SOFT_INK);
}

fn sprite(pen: &Pen, camera: &Camera, sprite: &Sprite, is_own: bool) {
    let (at, metre) = (camera.pixel_of(sprite.position), camera.scale());
    let (alpha, note) = match sprite.presence {
        Presence::Relevant => (1.0, None),
        Presence::Lingering => (0.45, Some(("lingering", WARM))),
        Presence::Stale => (0.25, Some(("stale", FAINT_INK))),
    };
    let (grey, radius) = (SOFT_INK.with_alpha(alpha), Soldier::RADIUS * metre);
    let label = match &sprite.shape {
        Shape::Rifle => {
            block(at, vec2(1.8, 0.25) * metre, grey);
            block(at + vec2(-0.6, 0.2) * metre, vec2(0.6, 0.4) * metre, grey);
            "rifle"
        }
        Shape::Supply(Item::Medkit) => {
            block(at, vec2(1.0, 0.34) * metre, GOOD.with_alpha(alpha));
            block(at, vec2(0.34, 1.0) * metre, GOOD.with_alpha(alpha));
            "medkit"
        }
        Shape::Supply(Item::Magazine) => {
            block(at, vec2(0.5, 0.9) * metre, grey);
            "magazine"
        }
        Shape::Shop => {
            block(at, vec2(2.4, 1.2) * metre, WARM.with_alpha(alpha));
            "shop"
        }
        Shape::Jeep => {
            for wheel in [vec2(-1.1, 1.2), vec2(1.1, 1.2), vec2(-1.1, -1.2), vec2(1.1, -1.2)] {
                block(at + wheel * metre, vec2(0.9, 0.4) * metre, grey);
            }
            block(at, vec2(3.6, 2.2) * metre, Color::from_hex(0x66784f).with_alpha(alpha));
            ""
        }
        Shape::Soldier { name, team, health, aim } => {
            let colour = colour_of(*team).with_alpha(alpha);
            if is_own {
                disc(at, radius + 2.0, INK);
            }
            disc(at, radius, colour);
            if let Some(aim) = aim {
                let offset = Vec2::from(aim.offset) * vec2(1.0, -1.0) * metre;
                let barrel = offset.try_normalize().unwrap_or(Vec2::X) * radius;
                line(at, at + barrel, 0.25 * metre, GROUND.with_alpha(alpha));
                line(at + barrel, at + offset, 1.0, colour.with_alpha(0.3 * alpha));
                disc(at + offset, 3.0, colour);
            }
            let (bar, full) = (at - vec2(radius, radius + 7.0), vec2(2.0 * radius, 0.0));
            line(bar, bar + full, 3.0, LINE.with_alpha(alpha));
            line(
                bar,
                bar + full * f32::from(*health) / f32::from(Soldier::FULL_HEALTH),
                3.0,
                colour,
            );
            if let Some(reported) = sprite.reported {
                ring(camera.pixel_of(reported), radius, INK.with_alpha(0.55 * alpha));
            }
            name
        }
    };
    pen.centre(label, at - vec2(0.0, label_height(&sprite.shape, radius)), SMALL, grey);
    if let Some((note, colour)) = note {
        pen.centre(note, at + vec2(0.0, radius + 18.0), SMALL, colour);
    }
}

fn label_height(shape: &Shape, radius: f32) -> f32 {
    match shape {
        Shape::Soldier { .. } => radius + 13.0,
        // Below, since buyers come from the north. That leaves room for a note between.
        Shape::Shop => -(radius + 34.0),
        _ => radius,
    }
}

/// It fades as `age` goes from 0 to 1.
fn shot(pen: &Pen, camera: &Camera, from: Point, shot: Shot, age: f32) {
    if age >= 1.0 {
        return;
    }
    let (word, colour) = if shot.is_hit { ("hit", GOOD) } else { ("miss", WARM) };
    let (aim, colour) = (camera.pixel_of(shot.aim), colour.with_alpha(1.0 - age.powi(3)));
    line(camera.pixel_of(from), aim, 1.5, colour.with_alpha((0.7 - 2.0 * age).max(0.0)));
    for arm in [vec2(5.0, 5.0), vec2(5.0, -5.0)] {
        line(aim - arm, aim + arm, 2.0, colour);
    }
    if let Some(target) = shot.target.map(|target| camera.pixel_of(target)) {
        let radius = Soldier::RADIUS * camera.scale();
        ring(target, radius, colour);
        pen.left(word, aim + vec2(radius + 5.0, 5.0), SMALL, colour);
    }
}
