//! From the authority's entities to its actors.
//!
//! Observers note what is marked, removed or despawned as it happens, so that nothing depends on how
//! many frames pass between two ticks. Writes are found by Bevy's change ticks.

use crate::batch;
use crate::ids::{Actor, Pair};
use crate::link::{Cx, Failure, report};
use crate::roles::{self, Authority};
use crate::settings::{self, InLevel};
use crate::state::{SessionMode, Stage};
use bevy_ecs::entity::{EntityHashSet, EntityIndexMap};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use repnet::{ActorId, Replicate};
use std::any::TypeId;
use std::mem::take;
use tracing::{error, warn};

/// Marks an entity whose registered components are sent to clients, where the plugin inserts it too.
///
/// If the server takes it off, the entity is torn off: each machine keeps its copy as its own.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// Marks a part of the map, which every machine spawns under this name while it loads. With
/// [`InLevel`], it is a part of that level.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable)]
#[require(Replicated)]
pub struct Placed(pub String);

impl Placed {
    /// The name must be unique in the map, or in the level.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }
}

/// Marks an entity that is kept when the server [travels](crate::NetCommands::travel).
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct SurvivesTravel;

/// The kind of every actor that is an entity, but for a player.
#[derive(Replicate, Default)]
#[net(name = "bevy::Entity")]
pub(crate) struct Kind;

pub(crate) type Review = fn(&mut Cx<'_>, Pair);

/// What the observers have seen.
#[derive(Resource, Default)]
pub(crate) struct Noted {
    marked: Vec<Entity>,
    /// Their actors last until the tick ends, so a call or a tie can still name them.
    unmarked: EntityIndexMap<ActorId>,
    reviews: Vec<(Entity, Review)>,
}

impl Noted {
    pub(crate) fn actor_of_despawned(&self, entity: Entity) -> Option<ActorId> {
        self.unmarked.get(&entity).copied()
    }
}

#[derive(Default)]
pub(crate) struct Capture {
    /// Entities that name one which is not replicated yet.
    awaiting: EntityHashSet,
    unscoped: Vec<Pair>,
    /// They are destroyed here once their last state is sent.
    torn_off: Vec<ActorId>,
    has_warned_of_empty: bool,
}

impl Capture {
    pub(crate) fn await_spawn(&mut self, holder: Entity) {
        self.awaiting.insert(holder);
    }

    pub(crate) fn review_scope(&mut self, pair: Pair) {
        self.unscoped.push(pair);
    }
}

pub(crate) fn note_mark(
    add: On<Add, Replicated>,
    marked: Query<(Has<Actor>, Has<Placed>), Allow<Disabled>>,
    mode: Res<SessionMode>,
    mut noted: ResMut<Noted>,
) {
    match marked.get(add.entity) {
        Ok((false, false)) if mode.is_client() => error!(
            "{} is `Replicated` on a client, where that does nothing: spawn it only \
             `run_if(is_authority)`, with `spawn_predicted` in a step, or as `Placed`",
            add.entity
        ),
        Ok((false, _)) if mode.0.is_some() => noted.marked.push(add.entity),
        _ => {}
    }
}

pub(crate) fn note_unmark(
    remove: On<Remove, Replicated>,
    actors: Query<&Actor, Allow<Disabled>>,
    mode: Res<SessionMode>,
    mut noted: ResMut<Noted>,
) {
    if let Some(&Actor(actor)) = actors.get(remove.entity).ok().filter(|_| mode.is_authority()) {
        noted.unmarked.insert(remove.entity, actor);
    }
}

/// An observer that has `review` run for each replicated entity of which `E` happens to a `C`.
pub(crate) fn reviewing<E: EntityEvent, C: Component>(review: Review) -> Observer {
    Observer::new(
        move |event: On<E, C>,
              actors: Query<(), (With<Actor>, Allow<Disabled>)>,
              mode: Res<SessionMode>,
              mut noted: ResMut<Noted>| {
            let entity = event.event_target();
            if mode.is_authority() && actors.contains(entity) {
                noted.reviews.push((entity, review));
            }
        },
    )
}

pub(crate) fn review_component<C: Component>(cx: &mut Cx<'_>, pair: Pair) {
    let mirrors = cx.types.components.iter();
    for mirror in mirrors.filter(|mirror| mirror.local_type() == TypeId::of::<C>()) {
        mirror.capture(cx, pair);
    }
}

/// Takes up what was marked before the session began.
pub(crate) fn begin(ecs: &mut World, is_authority: bool) {
    let mut marked =
        ecs.query_filtered::<(Entity, Has<Placed>), (With<Replicated>, Allow<Disabled>)>();
    let marked = marked.iter(ecs).filter(|&(_, is_placed)| is_placed || is_authority);
    let marked = marked.map(|(entity, _)| entity).collect();
    ecs.insert_resource(Noted { marked, ..Noted::default() });
}

/// Gives repnet what the observers have seen, but for the ends of entities.
pub(crate) fn catch_up(cx: &mut Cx<'_>) {
    // The game's observers of `Actor` may mark more.
    while let noted = cx.ecs.resource::<Noted>()
        && noted.marked.len() + noted.reviews.len() > 0
    {
        let noted = cx.ecs.resource_mut::<Noted>().into_inner();
        let (marked, reviews) = (take(&mut noted.marked), take(&mut noted.reviews));
        // All must have their ids before any is captured, since they can name each other.
        let spawned = Vec::from_iter(marked.into_iter().filter_map(|entity| spawn(cx, entity)));
        if !spawned.is_empty() {
            spawned.into_iter().for_each(|pair| capture_new(cx, pair));
            for holder in take(&mut cx.tables.capture.awaiting) {
                Pair::of(cx.ecs, holder).into_iter().for_each(|pair| _ = capture_all(cx, pair));
            }
        }
        for (entity, review) in reviews {
            Pair::of(cx.ecs, entity).into_iter().for_each(|pair| review(cx, pair));
        }
    }
}

/// Gives repnet all that the game has done in this tick.
pub(crate) fn end_tick(cx: &mut Cx<'_>) {
    catch_up(cx);
    for (entity, actor) in take(&mut cx.ecs.resource_mut::<Noted>().unmarked) {
        end(cx, Pair { entity, actor });
    }
    cx.types.components.iter().for_each(|mirror| mirror.capture_changed(cx));
    cx.types.resources.iter().for_each(|mirror| mirror.capture(cx));
    for pair in take(&mut cx.tables.capture.unscoped) {
        report("choose who gets an entity", settings::set_scope(cx, pair));
    }
}

pub(crate) fn after_send(cx: &mut Cx<'_>) {
    for actor in take(&mut cx.tables.capture.torn_off) {
        report("forget an entity that was torn off", cx.net.destroy(actor));
    }
}

/// What an entity names has gone. It may only have been torn off, to be marked again.
pub(crate) fn review_holder(cx: &mut Cx<'_>, holder: Pair) {
    if Pair::of(cx.ecs, holder.entity).is_some() {
        capture_all(cx, holder);
    }
}

/// Returns whether the entity has any registered component.
pub(crate) fn capture_all(cx: &mut Cx<'_>, pair: Pair) -> bool {
    cx.types.components.iter().filter(|mirror| mirror.capture(cx, pair)).count() > 0
}

pub(crate) fn capture_new(cx: &mut Cx<'_>, pair: Pair) {
    let has_any = capture_all(cx, pair);
    if !cx.net.is_authority() {
        return cx.tables.capture = Capture::default();
    }
    if !has_any && !std::mem::replace(&mut cx.tables.capture.has_warned_of_empty, true) {
        warn!(
            "{} is `Replicated`, but none of its components is registered: call \
             `App::replicate` for each on every machine",
            pair.entity
        );
    }
    settings::apply_all(cx, pair);
    cx.tables.capture.review_scope(pair);
}

fn spawn(cx: &mut Cx<'_>, entity: Entity) -> Option<Pair> {
    let found = cx.ecs.get_entity(entity).ok()?;
    let is_early = cx.tables.progress.stage == Stage::Connecting;
    if is_early || !found.contains::<Replicated>() || found.contains::<Actor>() {
        return None;
    }
    let actor = match (found.get(), found.get()) {
        (Some(Placed(name)), Some(&InLevel(level))) => cx.net.place_in(level, name, Kind),
        (Some(Placed(name)), None) => cx.net.place(name, Kind),
        (None, _) => cx.net.spawn(Kind),
    };
    let failed = |error| report(&format!("replicate {entity}"), Err(Failure::Repnet(error)));
    let actor = actor.map_err(failed).ok()?.id();
    cx.tables.ids.0.insert(actor, entity);
    match cx.net.is_authority() {
        true => batch::insert(cx.ecs, entity, (Actor(actor), Authority)),
        false => batch::insert(cx.ecs, entity, (Actor(actor), roles::Simulated, roles::Stale)),
    }
    Some(Pair { entity, actor })
}

fn end(cx: &mut Cx<'_>, pair @ Pair { entity, actor }: Pair) {
    let found = cx.ecs.get_entity(entity).ok();
    let is_marked_again =
        found.is_some_and(|it| it.contains::<Replicated>() && it.contains::<Actor>());
    if is_marked_again || cx.tables.ids.entity(actor).is_none() {
        return;
    }
    let player = cx.net.actor(actor).ok().filter(|it| it.is_player_state());
    let ended = if let Some(player) = player.and_then(|state| state.player()) {
        cx.net.kick(player, "")
    } else if found.is_some() {
        capture_all(cx, pair);
        roles::strip(cx.ecs, entity);
        let mut children = cx.ecs.query::<&Children>();
        let below = Vec::from_iter(children.query(cx.ecs).iter_descendants(entity));
        cx.tables.capture.unscoped.extend(below.into_iter().filter_map(|it| Pair::of(cx.ecs, it)));
        cx.tables.ids.0.remove(&actor);
        cx.tables.capture.torn_off.push(actor);
        cx.net.tear_off(actor)
    } else {
        cx.tables.ids.0.remove(&actor);
        cx.net.destroy(actor)
    };
    report("stop replicating an entity", ended);
}

/// Gives repnet all of an entity now, for it may be gone by the end of the tick.
pub(crate) fn capture_last(cx: &mut Cx<'_>, pair: Pair) {
    capture_all(cx, pair);
    // If it fails, so does the review at the end of the tick, which reports that.
    _ = settings::set_scope(cx, pair);
}
