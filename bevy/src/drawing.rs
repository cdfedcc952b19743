//! Gives timed components the values that this frame shows.

use crate::ids::Pair;
use crate::link::{Cx, Types};
use crate::mirror::Received;
use foldhash::HashMap;
use repnet::ActorId;
use std::time::Duration;

/// An update is drawn within this, even at the lowest rate.
const LONGEST_DELAY: Duration = Duration::from_millis(1500);

/// The actors that may still be moving on a client's screen, with when each last changed.
#[derive(Default)]
pub(crate) struct Drawing(HashMap<ActorId, Duration>);

impl Drawing {
    pub(crate) fn wake(&mut self, types: &Types, pair: Pair, now: Duration) {
        if types.timed().next().is_some() {
            self.0.insert(pair.actor, now);
        }
    }

    pub(crate) fn wake_changed(&mut self, types: &Types, from: Received<'_>, now: Duration) {
        if types.timed().next().is_some() {
            let changed = from.net.changed_actors().filter_map(|actor| from.ids.pair(actor.id()));
            self.0.extend(changed.map(|pair| (pair.actor, now)));
        }
    }
}

pub(crate) fn draw_client(cx: &mut Cx<'_>) {
    let (from, now) = (Received { net: cx.net, ids: &cx.tables.ids }, cx.tables.now);
    let moving = &mut cx.tables.drawing.0;
    moving.retain(|&actor, &mut changed_at| {
        let Some(pair) = from.ids.pair(actor).filter(|it| cx.ecs.get_entity(it.entity).is_ok())
        else {
            return false;
        };
        let moved = cx.types.timed().filter(|mirror| mirror.draw(cx.ecs, from, pair)).count();
        moved > 0 || now.saturating_sub(changed_at) < LONGEST_DELAY
    });
    // Going through a map costs by its capacity.
    if moving.capacity() > 8 * moving.len() + 64 {
        moving.shrink_to(2 * moving.len());
    }
}

/// Draws what the steps move between the authority's last two ticks, until the next frame begins.
pub(crate) fn draw_authority(cx: &mut Cx<'_>) {
    let from = Received { net: cx.net, ids: &cx.tables.ids };
    for pair in cx.tables.steps.list_predicted(cx.ecs) {
        cx.types.timed().for_each(|mirror| mirror.draw_over(cx.ecs, from, pair));
    }
}

pub(crate) fn undraw(cx: &mut Cx<'_>) {
    cx.types.timed().for_each(|it| it.undraw(cx.ecs));
}
