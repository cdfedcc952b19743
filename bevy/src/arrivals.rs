//! From a client's actors to its entities.

use crate::batch::{self, Batch};
use crate::capture::{Kind, Replicated};
use crate::ids::{Actor, Pair};
use crate::link::{Cx, report};
use crate::mirror::Received;
use crate::roles;
use bevy_ecs::prelude::*;
use repnet::{ActorId, Removal};

/// Spawns, and the news of references among them. They are taken together, since they can name each other.
#[derive(Default)]
pub(crate) struct Arrivals {
    pub(crate) spawned: Vec<ActorId>,
    pub(crate) holders: Vec<ActorId>,
}

impl Arrivals {
    pub(crate) fn open(&mut self, cx: &mut Cx<'_>) {
        let mut has_player = false;
        for actor in self.spawned.iter().filter_map(|&actor| cx.net.actor(actor).ok()) {
            has_player |= actor.is_player_state();
            if actor.is::<Kind>() || actor.is_player_state() {
                cx.tables.ids.0.entry(actor.id()).or_insert_with(|| cx.ecs.spawn_empty().id());
            }
        }
        // A pawn names its player by a number, which is no reference.
        if has_player {
            let pawns = cx.net.actors().filter(|it| it.player().is_some() && it.is::<Kind>());
            self.holders.extend(pawns.map(|pawn| pawn.id()));
        }
        self.holders.sort_unstable();
        self.holders.dedup();
        for actor in self.spawned.drain(..).chain(self.holders.drain(..)) {
            match cx.tables.ids.pair(actor) {
                Some(pair) => apply_all(cx, pair),
                None => cx.types.resources.iter().for_each(|mirror| mirror.apply(cx, actor)),
            }
        }
    }
}

pub(crate) fn apply_all(cx: &mut Cx<'_>, pair: Pair) {
    let from = Received { net: cx.net, ids: &cx.tables.ids };
    Batch::insert(cx.ecs, pair.entity, |ecs, batch| {
        if ecs.get::<Actor>(pair.entity).is_none() {
            batch.push(ecs, Actor(pair.actor));
            batch.push(ecs, Replicated);
        }
        roles::apply(ecs, from, pair, batch);
        cx.types.components.iter().for_each(|mirror| mirror.apply(ecs, from, pair, batch));
    });
    cx.tables.drawing.wake(cx.types, pair, cx.tables.now);
}

/// Gives the game what the last receive has written.
pub(crate) fn apply_changed(cx: &mut Cx<'_>) {
    let from = Received { net: cx.net, ids: &cx.tables.ids };
    cx.types.components.iter().for_each(|mirror| mirror.apply_changed(cx.ecs, from));
    for pair in from.net.changed_links().filter_map(|actor| from.ids.pair(actor.id())) {
        Batch::insert(cx.ecs, pair.entity, |ecs, batch| roles::apply(ecs, from, pair, batch));
    }
    cx.tables.drawing.wake_changed(cx.types, from, cx.tables.now);
    cx.types.resources.iter().for_each(|mirror| mirror.apply_changed(cx));
}

/// Once the frame's events are handled.
pub(crate) fn settle(cx: &mut Cx<'_>) {
    let from = Received { net: cx.net, ids: &cx.tables.ids };
    cx.types.components.iter().for_each(|mirror| mirror.settle(cx.ecs, from));
}

pub(crate) fn remove(cx: &mut Cx<'_>, actor: ActorId, reason: Removal) {
    let Some(pair) = cx.tables.ids.pair(actor) else {
        return cx.types.resources.iter().for_each(|mirror| mirror.remove(cx.ecs, actor));
    };
    let is_placed = cx.ecs.get::<crate::Placed>(pair.entity).is_some();
    match reason {
        Removal::OutOfRelevancy if is_placed => {
            apply_all(cx, pair);
            roles::mark::<roles::Stale>(cx.ecs, pair.entity, true);
        }
        Removal::TornOff => {
            apply_all(cx, pair);
            cx.tables.ids.0.remove(&actor);
            roles::strip(cx.ecs, pair.entity);
            batch::remove::<Replicated>(cx.ecs, pair.entity);
            report("forget an entity that was torn off", cx.net.destroy(actor));
        }
        _ => despawn(cx, pair),
    }
}

pub(crate) fn despawn(cx: &mut Cx<'_>, Pair { entity, actor }: Pair) {
    cx.tables.ids.0.remove(&actor);
    if !cx.net.is_authority() {
        cx.types.components.iter().for_each(|mirror| mirror.release(cx.ecs, entity));
    }
    cx.ecs.get_entity_mut(entity).into_iter().for_each(EntityWorldMut::despawn);
}

/// A placed actor that the server never sent ends with its map, with no event.
pub(crate) fn despawn_unplaced(cx: &mut Cx<'_>) {
    let mut placed = cx.ecs.query_filtered::<(Entity, &Actor), With<roles::Stale>>();
    let placed = placed.iter(cx.ecs).map(|(entity, actor)| Pair { entity, actor: actor.0 });
    for pair in Vec::from_iter(placed.filter(|pair| !cx.net.contains(pair.actor))) {
        despawn(cx, pair);
    }
}
