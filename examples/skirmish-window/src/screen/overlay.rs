//! What is written over the map: the score, the news and the player's gear.

use super::pen::*;
use macroquad::prelude::*;
use skirmish::{Score, Team};
use skirmish_window::{Session, gear};
use std::time::Duration;

const NEWS_LASTS: Duration = Duration::from_secs(4);

pub(super) fn draw(pen: &Pen, field: Rect, session: &Session, now: Duration) {
    let (world, top_left) = (session.world(), field.point() + vec2(20.0, 32.0));
    if let Some((_, score)) = world.iter::<Score>().next() {
        for (team, x) in [(Team::Red, 0.0), (Team::Blue, 64.0)] {
            let text = format!("{team:?} {}", score.kills.get(&team).unwrap_or(&0));
            pen.left(&text, top_left + vec2(x, 0.0), LARGE, colour_of(team));
        }
    }
    let news = session.meters().log.iter().filter(|(at, _)| now - *at < NEWS_LASTS);
    for (row, (_, text)) in news.enumerate() {
        pen.right(text, vec2(field.right() - 20.0, 30.0 + 18.0 * row as f32), SMALL, SOFT_INK);
    }
    let bottom = vec2(field.center().x, field.bottom());
    let advice = gear(world).unwrap_or_else(|| "Waiting for the server".into());
    pen.centre(&advice, bottom - vec2(0.0, 58.0), LARGE, INK);
    let keys = "WASD move    Click shoot    E take, board or get out    Q medkit    R magazine";
    pen.centre(keys, bottom - vec2(0.0, 34.0), SMALL, SOFT_INK);
    let keys = "Z, X buy a medkit or a magazine in the bunker, to the south    F, G give one";
    pen.centre(keys, bottom - vec2(0.0, 16.0), SMALL, SOFT_INK);
}
