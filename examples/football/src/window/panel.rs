//! The sliders, the switches and the meters. Each is drawn, and takes the mouse, in one pass.

use super::ink::{AMBER, CHALK, GREY, Ink, NOTE, SLATE, TITLE};
use football::{Failure, Game, Link, LocalSwitches, Report, Scene, Session};
use macroquad::prelude::*;
use std::time::Duration;

const MARGIN: f32 = 20.0;
const ON: Color = Color::from_hex(0x5fd9a4);

/// A switch's key, its name, and what it does when it is off and when it is on.
type Label = (KeyCode, &'static str, [&'static str; 2]);

#[rustfmt::skip]
const SHARED: [Label; 3] = [
    (KeyCode::Key1, "1  Predicted set", ["Only your own car runs ahead.", "The ball and all cars run ahead."]),
    (KeyCode::Key2, "2  Relayed inputs", ["Other cars are taken to coast.", "Other cars drive as last heard."]),
    (KeyCode::Key3, "3  Predicted rockets", ["Yours waits for the server.", "Yours leaves at once."]),
];

#[rustfmt::skip]
const LOCAL: [Label; 3] = [
    (KeyCode::Key4, "4  Saved physics", ["A rerun meets contacts from its future.", "A rerun starts from its own contacts."]),
    (KeyCode::Key5, "5  Input delay", ["Your car answers at once.", "Four ticks later, with shorter reruns."]),
    (KeyCode::Key6, "6  Events at the render time", ["Others' rockets show early, and hang.", "Others' rockets come and go on time."]),
];

pub(super) struct Panel {
    place: String,
    link: Link,
    /// Where the mouse's button went down, while it is held.
    grip: Option<Vec2>,
    /// Those of the last whole second, and of this one.
    meters: [Meters; 2],
    second: u64,
}

#[derive(Clone, Copy, Default)]
struct Meters {
    frames: u32,
    rerun_ticks: u32,
    corrected_m: f64,
    deepest_m: f32,
}

impl Panel {
    pub(super) const WIDTH: f32 = 300.0;

    pub(super) fn new(place: &str, link: Link) -> Self {
        Self { place: place.into(), link, grip: None, meters: Default::default(), second: 0 }
    }

    pub(super) fn note(&mut self, now: Duration, report: &Report, scene: &Scene) {
        if std::mem::replace(&mut self.second, now.as_secs()) != now.as_secs() {
            self.meters = [self.meters[1], Meters::default()];
        }
        let meters = &mut self.meters[1];
        meters.frames += 1;
        meters.rerun_ticks += report.rerun_ticks;
        meters.corrected_m += report.corrections.iter().filter_map(|it| it.distance()).sum::<f64>();
        meters.deepest_m = meters.deepest_m.max(scene.own_depth().unwrap_or(0.0));
    }

    pub(super) fn show(
        &mut self,
        ink: &Ink,
        session: &mut Session,
        scene: &Scene,
    ) -> Result<(), Failure> {
        let click = is_mouse_button_pressed(MouseButton::Left).then(|| mouse_position().into());
        self.grip = click.or(self.grip.filter(|_| is_mouse_button_down(MouseButton::Left)));
        let mut rows = Rows { ink, click, grip: self.grip, top: 14.0 };
        draw_rectangle(0.0, 0.0, Self::WIDTH, screen_height(), SLATE);
        rows.pair(("football", (24, CHALK)), "", 28.0);
        rows.pair((&self.place, NOTE), "", 32.0);

        rows.slider("Latency, there and back", &mut self.link.round_trip_ms, (400, "ms"));
        rows.slider("Jitter", &mut self.link.jitter_ms, (100, "ms"));
        rows.slider("Loss", &mut self.link.loss_percent, (30, "%"));
        session.set_link(self.link)?;

        rows.heading("For every player");
        let mut shared = scene.game.switches;
        let values =
            [&mut shared.predicted_set, &mut shared.relayed_inputs, &mut shared.predicted_rockets];
        SHARED.iter().zip(values).for_each(|(label, value)| rows.switch(label, value));
        if shared != scene.game.switches {
            Game::set_shared(session.world(), shared)?;
        }

        let Some(LocalSwitches { saved_physics, input_delay, events_at_render_time }) =
            session.switches()
        else {
            rows.heading("The other switches are on a client.");
            return Ok(());
        };
        rows.heading("For this client");
        let values = [saved_physics, input_delay, events_at_render_time];
        LOCAL.iter().zip(values).for_each(|(label, value)| rows.switch(label, value));

        rows.heading("In the last second");
        let Meters { frames, rerun_ticks, corrected_m, deepest_m } = self.meters[0];
        rows.pair(("Frames", NOTE), &frames.to_string(), 20.0);
        rows.pair(("Ticks run again", NOTE), &rerun_ticks.to_string(), 20.0);
        rows.pair(("Corrections, added up", NOTE), &format!("{corrected_m:.2} m"), 20.0);
        rows.pair(("Your car inside the ball", NOTE), &format!("{deepest_m:.2} m"), 20.0);
        Ok(())
    }
}

/// Lays the panel out from the top down.
struct Rows<'a> {
    ink: &'a Ink,
    click: Option<Vec2>,
    grip: Option<Vec2>,
    top: f32,
}

impl Rows<'_> {
    fn next(&mut self, height: f32) -> Rect {
        self.top += height;
        Rect::new(MARGIN, self.top - height, Panel::WIDTH - 2.0 * MARGIN, height)
    }

    fn pair(&mut self, (name, style): (&str, super::ink::Style), value: &str, height: f32) {
        let row = self.next(height);
        let baseline = row.y + f32::from(style.0);
        self.ink.write(name, vec2(row.x, baseline), 0.0, style);
        self.ink.write(value, vec2(row.right(), baseline), 1.0, (style.0, CHALK));
    }

    fn heading(&mut self, text: &str) {
        let row = self.next(10.0);
        draw_rectangle(row.x, row.y + 3.0, row.w, 1.0, GREY);
        self.pair((text, (14, AMBER)), "", 24.0);
    }

    fn slider(&mut self, name: &str, value: &mut u16, (most, unit): (u16, &str)) {
        self.pair((name, NOTE), &format!("{value} {unit}"), 18.0);
        let row = self.next(20.0);
        let reach = Rect { x: 0.0, w: Panel::WIDTH, ..row };
        if self.grip.is_some_and(|grip| reach.contains(grip)) {
            let share = ((mouse_position().0 - row.x) / row.w).clamp(0.0, 1.0);
            *value = (share * f32::from(most)).round() as u16;
        }
        let (filled, y) = (row.w * f32::from(*value) / f32::from(most), row.y + 8.0);
        draw_rectangle(row.x, y - 2.0, row.w, 4.0, GREY);
        draw_rectangle(row.x, y - 2.0, filled, 4.0, AMBER);
        draw_circle(row.x + filled, y, 7.0, AMBER);
    }

    fn switch(&mut self, &(key, name, effects): &Label, is_on: &mut bool) {
        let row = self.next(46.0);
        *is_on ^= is_key_pressed(key) || self.click.is_some_and(|click| row.contains(click));
        self.ink.write(name, row.point() + vec2(0.0, 16.0), 0.0, TITLE);
        self.ink.write(effects[usize::from(*is_on)], row.point() + vec2(0.0, 35.0), 0.0, NOTE);
        let (ends, y) = ([row.right() - 25.0, row.right() - 9.0], row.y + 10.0);
        let colour = if *is_on { ON } else { GREY };
        draw_line(ends[0], y, ends[1], y, 18.0, colour);
        ends.into_iter().for_each(|x| draw_circle(x, y, 9.0, colour));
        draw_circle(ends[usize::from(*is_on)], y, 6.5, CHALK);
    }
}
