//! The sliders, the switches, and under each switch what it does.

use super::pen::*;
use macroquad::prelude::*;
use skirmish_window::{Controls, Meters, Session, Slider, Switch};

/// The top of the speed graph.
const FASTEST_METRES_PER_SECOND: f32 = 24.0;

pub(super) fn draw(pen: &Pen, place: &str, session: &Session, controls: &Controls) {
    draw_rectangle(0.0, 0.0, Controls::PANEL_WIDTH, screen_height(), PANEL);
    pen.left("skirmish", vec2(20.0, 36.0), 24, INK);
    pen.left(place, vec2(20.0, 58.0), SMALL, SOFT_INK);
    if let Some(round_trip) = session.round_trip() {
        let text = format!("round trip {} ms", round_trip.as_millis());
        pen.right(&text, vec2(Controls::PANEL_WIDTH - 20.0, 36.0), SMALL, SOFT_INK);
    }
    Slider::ALL.into_iter().for_each(|of| slider(pen, of, controls));
    Switch::ALL.into_iter().for_each(|of| switch(pen, of, controls, session.meters()));
    legend(pen, session.world().is_authority());
}

fn slider(pen: &Pen, slider: Slider, controls: &Controls) {
    let (name, unit) = match slider {
        Slider::Latency => ("Latency, there and back", "ms"),
        Slider::Jitter => ("Jitter", "ms"),
        Slider::Loss => ("Loss", "%"),
    };
    let (ink, fill) = if controls.has_network() { (INK, WARM) } else { (FAINT_INK, LINE) };
    let (area, value) = (slider.area(), *slider.value(&mut { controls.settings }));
    pen.left(name, area.point() - vec2(0.0, 3.0), SMALL, ink);
    pen.right(&format!("{value} {unit}"), vec2(area.right(), area.y - 3.0), SMALL, ink);
    let start = vec2(area.x, area.center().y);
    let knob = start + vec2(area.w * f32::from(value) / f32::from(slider.scale().0), 0.0);
    line(start, start + vec2(area.w, 0.0), 4.0, LINE);
    line(start, knob, 4.0, fill);
    disc(knob, 7.0, fill);
}

fn switch(pen: &Pen, switch: Switch, controls: &Controls, meters: &Meters) {
    let (name, when_on, when_off) = match switch {
        Switch::Prediction => ("Prediction", "You move at once.", "You wait for the server."),
        Switch::Interpolation => {
            ("Interpolation", "Others glide, a little in the past.", "Others jump at each update.")
        }
        Switch::Rewind => ("Rewind", "You hit what you see.", "Your target has moved on."),
        Switch::BotsFight => ("Bots fight", "They arm and shoot.", "They run laps."),
    };
    let (area, is_enabled) = (switch.area(), controls.is_enabled(switch));
    let is_on = is_enabled && *switch.value(&mut { controls.settings });
    block(vec2(area.center().x, area.y - 7.5), vec2(area.w, 1.0), LINE.with_alpha(0.5));
    let (title, ink) =
        (format!("{}  {name}", switch as u8 + 1), if is_enabled { INK } else { FAINT_INK });
    pen.left(&title, area.point() + vec2(0.0, 20.0), LARGE, ink);

    let ends = [30.0, 10.0].map(|inset| vec2(area.right() - inset, area.center().y));
    let fill = if is_on { GOOD } else { LINE };
    line(ends[0], ends[1], 20.0, fill);
    ends.into_iter().for_each(|end| disc(end, 10.0, fill));
    disc(ends[usize::from(is_on)], 7.0, if is_enabled { INK } else { PANEL });

    let (below, meter) = (area.point() + vec2(0.0, 44.0), area.offset(vec2(0.0, 54.0)));
    if !is_enabled {
        let why = if switch == Switch::BotsFight {
            "The host decides."
        } else {
            "Only a client needs it."
        };
        return pen.left(why, below, SMALL, SOFT_INK);
    }
    pen.left(if is_on { when_on } else { when_off }, below, SMALL, SOFT_INK);
    let colour = if is_on { GOOD } else { WARM };
    match switch {
        Switch::Prediction => response(pen, meter, meters, colour),
        Switch::Interpolation => speeds(pen, meter, meters, colour),
        Switch::Rewind => hits(pen, meter, meters),
        Switch::BotsFight => {}
    }
}

fn response(pen: &Pen, area: Rect, meters: &Meters, colour: Color) {
    let text = match meters.response {
        Some(time) => format!("Key to motion: {} ms", time.as_millis()),
        None => "Key to motion: try it".into(),
    };
    pen.left(&text, area.point() + vec2(0.0, 16.0), SMALL, colour);
    let corrections = format!("Corrections: {}", meters.corrections);
    pen.right(&corrections, vec2(area.right(), area.y + 16.0), SMALL, SOFT_INK);
}

fn speeds(pen: &Pen, area: Rect, meters: &Meters, colour: Color) {
    let (height, width) = (40.0, area.w / Meters::FRAMES as f32);
    draw_rectangle(area.x, area.y, area.w, height, GROUND);
    for (frame, speed) in meters.speeds.iter().enumerate() {
        let bar = (speed / FASTEST_METRES_PER_SECOND).min(1.0) * height;
        draw_rectangle(area.x + width * frame as f32, area.y + height - bar, width, bar, colour);
    }
    let caption = "Nearest soldier's speed in each frame";
    pen.left(caption, area.point() + vec2(0.0, height + 16.0), SMALL, SOFT_INK);
}

fn hits(pen: &Pen, area: Rect, meters: &Meters) {
    pen.left("Your hits", area.point() + vec2(0.0, 16.0), SMALL, SOFT_INK);
    for index in 0..Meters::SHOTS {
        let at = area.point() + vec2(78.0 + 16.0 * index as f32, 11.0);
        match meters.hits.get(index) {
            Some(true) => disc(at, 6.0, GOOD),
            Some(false) => ring(at, 6.0, WARM),
            None => disc(at, 2.0, LINE),
        }
    }
}

fn legend(pen: &Pen, is_authority: bool) {
    disc(vec2(27.0, 644.0), 3.0, SOFT_INK);
    pen.left("An aim, as its player wrote it", vec2(42.0, 649.0), SMALL, SOFT_INK);
    let rings =
        [(GOOD, "A shot's target, as the server had it"), (SOFT_INK, "A soldier's newest update")];
    for (row, (colour, text)) in rings.into_iter().take(2 - usize::from(is_authority)).enumerate() {
        let at = vec2(27.0, 668.0 + 24.0 * row as f32);
        ring(at, 7.0, colour);
        pen.left(text, at + vec2(15.0, 5.0), SMALL, SOFT_INK);
    }
}
