//! What each switch does, measured from what is drawn.

use super::{Intent, Scene};
use crate::{News, Point, Shot, distance};
use repnet::ActorId;
use std::collections::VecDeque;
use std::time::Duration;

/// The recent past of a session. Each list has its oldest item first.
#[derive(Debug, Default)]
pub struct Meters {
    /// From the last key that was pressed at rest, to the first frame in which the soldier moved.
    pub response: Option<Duration>,
    /// How often the server has corrected the prediction.
    pub corrections: usize,
    /// For each frame, how fast the nearest other soldier moved on screen, in metres a second.
    pub speeds: VecDeque<f32>,
    /// For each of the player's shots that the server reported, whether it hit.
    pub hits: VecDeque<bool>,
    /// Anyone's shots, with when they were reported and where the shooter was.
    pub shots: VecDeque<(Duration, Point, Shot)>,
    /// Other news, with when it came.
    pub log: VecDeque<(Duration, String)>,
    predicts: bool,
    last_frame: Duration,
    last_positions: Vec<(ActorId, Point)>,
    /// Nobody steered in the last frame, and the soldier did not move.
    was_at_rest: bool,
    pressed_at: Option<Duration>,
}

impl Meters {
    /// The most that `speeds` holds.
    pub const FRAMES: usize = 90;
    /// The most that `hits` and `shots` hold.
    pub const SHOTS: usize = 12;
    const LINES: usize = 5;

    pub(crate) fn watch(&mut self, now: Duration, intent: &Intent, scene: &Scene, news: Vec<News>) {
        self.time_response(now, intent, scene);
        self.trace_speed(now, scene);
        news.into_iter().for_each(|news| self.note(now, scene, news));
        self.last_frame = now;
        self.last_positions.clear();
        self.last_positions.extend(scene.sprites.iter().map(|of| (of.actor, of.position)));
    }

    /// A response time says nothing once the switch has been turned over.
    pub(crate) fn set_prediction(&mut self, predicts: bool) {
        if std::mem::replace(&mut self.predicts, predicts) != predicts {
            (self.response, self.pressed_at) = (None, None);
        }
    }

    /// Since the last frame, in metres.
    fn moved(&self, actor: ActorId, to: Point) -> Option<f32> {
        self.last_positions.iter().find(|of| of.0 == actor).map(|of| distance(of.1, to))
    }

    fn time_response(&mut self, now: Duration, intent: &Intent, scene: &Scene) {
        let moved = scene.own().and_then(|own| self.moved(own.actor, own.position));
        let (is_moving, is_steering) = (moved > Some(0.005), intent.direction != [0.0; 2]);
        if is_steering && self.was_at_rest {
            self.pressed_at.get_or_insert(now);
        }
        if let Some(pressed_at) = self.pressed_at.take_if(|_| is_moving || moved.is_none()) {
            self.response = moved.map(|_| now - pressed_at);
        }
        self.was_at_rest = !is_steering && !is_moving;
    }

    fn trace_speed(&mut self, now: Duration, scene: &Scene) {
        let Some(own) = scene.own().filter(|_| now > self.last_frame) else { return };
        let gap = |position| distance(own.position, position);
        let nearest = scene.others().min_by(|a, b| gap(a.position).total_cmp(&gap(b.position)));
        if let Some(metres) = nearest.and_then(|of| self.moved(of.actor, of.position)) {
            push(&mut self.speeds, metres / (now - self.last_frame).as_secs_f32(), Self::FRAMES);
        }
    }

    fn note(&mut self, now: Duration, scene: &Scene, news: News) {
        if matches!(news, News::Map(_)) {
            self.shots.clear();
        }
        match news {
            News::Shot(shooter, shot) => {
                if scene.pawn == Some(shooter) {
                    push(&mut self.hits, shot.is_hit, Self::SHOTS);
                }
                let from = scene.find(shooter).map_or(shot.aim, |sprite| sprite.position);
                push(&mut self.shots, (now, from, shot), Self::SHOTS);
            }
            News::Wounded(..) => {}
            news => push(&mut self.log, (now, news.to_string()), Self::LINES),
        }
    }
}

fn push<T>(list: &mut VecDeque<T>, item: T, most: usize) {
    if list.len() == most {
        list.pop_front();
    }
    list.push_back(item);
}
