//! The keyboard and the mouse, between two frames.

use skirmish::view::Intent;
use skirmish::{Item, Point};
use std::collections::BTreeSet;

#[derive(Default)]
pub(crate) struct Keys {
    held: BTreeSet<String>,
    /// Since the last frame.
    pressed: BTreeSet<String>,
    pub(crate) mouse: Option<[f64; 2]>,
}

impl Keys {
    pub(crate) fn press(&mut self, code: &str, is_down: bool) {
        if !is_down {
            self.held.remove(code);
        } else if self.held.insert(code.into()) {
            self.pressed.insert(code.into());
        }
    }

    pub(crate) fn take_intent(&mut self, point_at: impl Fn([f64; 2]) -> Point) -> Intent {
        let (pressed, cursor) = (std::mem::take(&mut self.pressed), self.mouse.map(point_at));
        let held = |codes: [&str; 2]| f32::from(codes.iter().any(|&code| self.held.contains(code)));
        let item = |codes: [&str; 2]| {
            let mut items = codes.into_iter().zip([Item::Medkit, Item::Magazine]);
            items.find(|&(code, _)| pressed.contains(code)).map(|(_, item)| item)
        };
        let east = held(["KeyD", "ArrowRight"]) - held(["KeyA", "ArrowLeft"]);
        let north = held(["KeyW", "ArrowUp"]) - held(["KeyS", "ArrowDown"]);
        Intent {
            direction: [east, north],
            cursor,
            aim: cursor.filter(|_| pressed.contains("Mouse")),
            interacts: pressed.contains("KeyE"),
            item: item(["KeyQ", "KeyR"]),
            buys: item(["KeyZ", "KeyX"]),
            gives: item(["KeyF", "KeyG"]),
        }
    }
}
