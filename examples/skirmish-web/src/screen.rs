//! Drawing a scene on a canvas. Sizes are in CSS pixels, unless they say metres.

use repnet_transport_web::Status;
use skirmish::view::{Presence, Scene, Session, Shape, Sprite, gear};
use skirmish::{BUNKER_AT, Item, Point, Score, Soldier, Team};
use std::f64::consts::TAU;
use std::time::Duration;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

const VIEW_METRES: f64 = 50.0;
const GRID_METRES: f32 = 5.0;
const SHOT_LASTS: Duration = Duration::from_secs(1);
const NEWS_LASTS: Duration = Duration::from_secs(4);
const GROUND: &str = "#11151c";
const LIT_GROUND: &str = "#1b2330";
const LINE: &str = "#46516640";
const INK: &str = "#f2f5fa";
const SOFT_INK: &str = "#aab5c8";
const GOOD: &str = "#5fd9a4";
const WARM: &str = "#ffc454";

type Pixel = [f64; 2];

fn colour_of(team: Team) -> &'static str {
    if team == Team::Red { "#ff6f69" } else { "#62a8ff" }
}

pub(crate) struct Screen {
    canvas: HtmlCanvasElement,
    pen: CanvasRenderingContext2d,
    size: Pixel,
    /// The place on the map that is in the middle.
    centre: Point,
}

impl Screen {
    pub(crate) fn new(canvas: HtmlCanvasElement) -> Option<Self> {
        let pen = canvas.get_context("2d").ok()??.dyn_into().ok()?;
        Some(Self { canvas, pen, size: [1.0; 2], centre: [0.0; 2] })
    }

    pub(crate) fn point_at(&self, [x, y]: Pixel) -> Point {
        let offset = [x - self.size[0] / 2.0, self.size[1] / 2.0 - y];
        [0, 1].map(|axis| self.centre[axis] + (offset[axis] / self.metre()) as f32)
    }

    pub(crate) fn draw(&mut self, now: Duration, session: &Session, scene: &Scene, link: &Status) {
        self.centre = scene.own().map_or(self.centre, |own| own.position);
        self.clear();
        scene.circles.iter().for_each(|circle| self.disc(circle.centre, circle.radius, LIT_GROUND));
        let corner = self.point_at([0.0; 2]).map(|it| (it / GRID_METRES).floor() * GRID_METRES);
        for step in (0..40).map(|count| count as f32 * GRID_METRES) {
            let [x, y] = [corner[0] + step, corner[1] - step];
            self.line([x, corner[1] + 200.0], [x, corner[1] - 200.0], LINE);
            self.line([corner[0], y], [corner[0] + 200.0, y], LINE);
        }
        if scene.has_bunker {
            self.block(BUNKER_AT, [14.0, 8.0], LINE);
        }
        scene.sprites.iter().for_each(|it| self.sprite(it, scene.pawn == Some(it.actor)));
        self.pen.set_global_alpha(1.0);
        for &(_, from, shot) in session.meters().shots.iter().filter(|it| now - it.0 < SHOT_LASTS) {
            self.line(from, shot.aim, if shot.is_hit { GOOD } else { WARM });
        }
        self.overlay(now, session, link);
    }

    pub(crate) fn draw_end(&mut self, reason: &str, link: &Status) {
        self.clear();
        let [x, y] = self.size.map(|side| side / 2.0);
        self.text(reason, [x, y], "center", INK);
        self.text(&link.to_string(), [x, y + 24.0], "center", SOFT_INK);
    }

    fn overlay(&self, now: Duration, session: &Session, link: &Status) {
        let (world, [width, height]) = (session.world(), self.size);
        for (_, score) in world.iter::<Score>() {
            for (team, x) in [(Team::Red, 20.0), (Team::Blue, 80.0)] {
                let text = format!("{team:?} {}", score.kills.get(&team).unwrap_or(&0));
                self.text(&text, [x, 30.0], "left", colour_of(team));
            }
        }
        let round_trip = session.round_trip().map(|time| format!("{} ms ", time.as_millis()));
        self.text(
            &format!("{}{link}", round_trip.unwrap_or_default()),
            [20.0, 52.0],
            "left",
            SOFT_INK,
        );
        let news = session.meters().log.iter().filter(|(at, _)| now - *at < NEWS_LASTS);
        for (row, (_, text)) in news.enumerate() {
            self.text(text, [width - 20.0, 30.0 + 20.0 * row as f64], "right", SOFT_INK);
        }
        let advice = gear(world).unwrap_or_else(|| "Waiting for the server".into());
        self.text(&advice, [width / 2.0, height - 64.0], "center", INK);
    }

    fn sprite(&self, sprite: &Sprite, is_own: bool) {
        self.pen.set_global_alpha(match sprite.presence {
            Presence::Relevant => 1.0,
            Presence::Lingering => 0.45,
            Presence::Stale => 0.25,
        });
        let at @ [x, y] = sprite.position;
        let (label, size, colour) = match &sprite.shape {
            Shape::Rifle => ("rifle", [1.8, 0.3], SOFT_INK),
            Shape::Supply(Item::Medkit) => ("medkit", [0.9, 0.9], GOOD),
            Shape::Supply(Item::Magazine) => ("magazine", [0.5, 0.9], SOFT_INK),
            Shape::Shop => ("shop", [2.4, 1.2], WARM),
            Shape::Jeep => ("jeep", [3.6, 2.2], "#66784f"),
            Shape::Soldier { name, team, health, aim } => {
                self.disc(at, Soldier::RADIUS + 0.15, if is_own { INK } else { GROUND });
                self.disc(at, Soldier::RADIUS, colour_of(*team));
                if let Some(dot) = aim.map(|aim| [x + aim.offset[0], y + aim.offset[1]]) {
                    self.line(at, dot, LINE);
                    self.disc(dot, 0.2, colour_of(*team));
                }
                let bar = [2.0 * f32::from(*health) / f32::from(Soldier::FULL_HEALTH), 0.2];
                self.block([x, y + 1.5], bar, colour_of(*team));
                return self.text(name, self.pixel_of([x, y + 2.0]), "center", SOFT_INK);
            }
        };
        self.block(at, size, colour);
        self.text(label, self.pixel_of([x, y + size[1] / 2.0 + 0.4]), "center", SOFT_INK);
    }

    fn metre(&self) -> f64 {
        self.size[0].min(self.size[1]) / VIEW_METRES
    }

    fn pixel_of(&self, point: Point) -> Pixel {
        let [east, north] =
            [0, 1].map(|axis| f64::from(point[axis] - self.centre[axis]) * self.metre());
        [self.size[0] / 2.0 + east, self.size[1] / 2.0 - north]
    }

    fn clear(&mut self) {
        self.size =
            [self.canvas.client_width(), self.canvas.client_height()].map(|it| it.max(1).into());
        let density = f64::from(self.canvas.width()) / self.size[0];
        // These calls fail only for a negative radius or a canvas that has gone.
        let _ = self.pen.set_transform(density, 0.0, 0.0, density, 0.0, 0.0);
        self.pen.set_font("14px system-ui, sans-serif");
        self.pen.set_fill_style_str(GROUND);
        self.pen.fill_rect(0.0, 0.0, self.size[0], self.size[1]);
    }

    fn disc(&self, centre: Point, radius_m: f32, colour: &str) {
        let [x, y] = self.pixel_of(centre);
        self.pen.begin_path();
        let _ = self.pen.arc(x, y, f64::from(radius_m) * self.metre(), 0.0, TAU);
        self.pen.set_fill_style_str(colour);
        self.pen.fill();
    }

    fn block(&self, centre: Point, size_m: Point, colour: &str) {
        let ([x, y], [width, height]) =
            (self.pixel_of(centre), size_m.map(|it| f64::from(it) * self.metre()));
        self.pen.set_fill_style_str(colour);
        self.pen.fill_rect(x - width / 2.0, y - height / 2.0, width, height);
    }

    fn line(&self, from: Point, to: Point, colour: &str) {
        let ([x0, y0], [x1, y1]) = (self.pixel_of(from), self.pixel_of(to));
        self.pen.begin_path();
        self.pen.move_to(x0, y0);
        self.pen.line_to(x1, y1);
        self.pen.set_stroke_style_str(colour);
        self.pen.stroke();
    }

    fn text(&self, text: &str, [x, y]: Pixel, alignment: &str, colour: &str) {
        self.pen.set_text_align(alignment);
        self.pen.set_fill_style_str(colour);
        let _ = self.pen.fill_text(text, x, y);
    }
}
