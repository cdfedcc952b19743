//! What the authority decides about an entity.
//!
//! Each is an immutable component: insert it again to change it, and remove it for the default. Only
//! [`Owner`] and [`ControlledBy`] reach clients.

use crate::capture::reviewing;
use crate::ids::Pair;
use crate::link::{Cx, Failure, actor_of, player_of, report};
use crate::mirror::MOST_LEVELS;
use crate::roles::{self, LocallyControlled, Predicted};
use bevy_ecs::prelude::*;
use repnet::{Group, LevelId, PlayerId, Scope, Viewer};
use std::any::type_name;

type Applied = Result<(), Failure>;

trait Setting: Component + Clone {
    /// At least one of `old` and `new` is there.
    fn apply(cx: &mut Cx<'_>, pair: Pair, old: Option<&Self>, new: Option<&Self>) -> Applied;
}

/// Kept on the actor.
struct InForce<S>(S);

fn review<S: Setting>(cx: &mut Cx<'_>, pair: Pair) {
    let new = cx.ecs.get::<S>(pair.entity).cloned();
    let Ok(mut actor) = cx.net.actor_mut(pair.actor) else { return };
    let old = actor.remove::<InForce<S>>().ok().map(|old| old.0);
    if let Some(new) = new.clone() {
        report("keep a setting", actor.insert_local(InForce(new)).map(drop));
    }
    if old.is_some() || new.is_some() {
        let applied = S::apply(cx, pair, old.as_ref(), new.as_ref());
        if applied.is_err() {
            report(&format!("apply `{}` to {}", type_name::<S>(), pair.entity), applied);
        }
    }
}

macro_rules! settings {
    ($($setting:ty),*) => {
        pub(crate) fn observe(ecs: &mut World) {$(
            ecs.spawn(reviewing::<Insert, $setting>(review::<$setting>));
            ecs.spawn(reviewing::<Remove, $setting>(review::<$setting>));
        )*}

        pub(crate) fn apply_all(cx: &mut Cx<'_>, pair: Pair) {$(
            if cx.ecs.get::<$setting>(pair.entity).is_some() {
                review::<$setting>(cx, pair);
            }
        )*}
    };
}

settings! {
    Owner, ControlledBy, OutlivesPlayer, Steered, PredictedBy, Relevant, CullDistance, HiddenFrom,
    Groups, MemberOf, ViewTarget, Priority, UpdateRate, InLevel, TiedTo, FieldGroups, Chosen, Switches
}

/// The player or the entity that this one belongs to. If the chain ends at a player, its client may
/// make calls on it, and gets its `OwnerOnly` fields.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct Owner(#[entities] pub Entity);

impl Setting for Owner {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        let owner = new.map(|owner| actor_of(cx.ecs, owner.0)).transpose()?;
        Ok(cx.net.actor_mut(pair.actor)?.set_owner(owner).map(drop)?)
    }
}

/// Makes this entity a player's pawn. The player owns it, views the world from it, predicts it, and
/// takes it along when it leaves.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Pawn)]
pub struct ControlledBy(pub Entity);

/// On a player: the entity that is [`ControlledBy`] it. Bevy keeps it.
#[derive(Component, Debug, PartialEq, Eq)]
#[relationship_target(relationship = ControlledBy)]
pub struct Pawn(Entity);

impl Pawn {
    /// That entity.
    pub fn get(&self) -> Entity {
        self.0
    }
}

impl Setting for ControlledBy {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        match (new, cx.net.actor(pair.actor)?.player()) {
            (Some(player), _) => cx.net.possess(player_of(cx.ecs, player.0)?, pair.actor)?,
            // Bevy also takes it off when the player is despawned, whose pawn goes with it.
            (None, Some(player))
                if cx
                    .tables
                    .ids
                    .player(cx.net, player)
                    .is_some_and(|it| cx.ecs.get_entity(it).is_ok()) =>
            {
                _ = cx.net.unpossess(player)?
            }
            (None, _) => {}
        }
        let is_local = cx.net.actor(pair.actor)?.is_locally_controlled();
        roles::mark::<LocallyControlled>(cx.ecs, pair.entity, is_local);
        mark_predicted(cx, pair, new.is_some());
        Ok(())
    }
}

fn mark_predicted(cx: &mut Cx<'_>, pair: Pair, is_predicted: bool) {
    if is_predicted {
        roles::mark::<Predicted>(cx.ecs, pair.entity, true);
    }
}

/// Keeps a pawn when its player leaves.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable)]
pub struct OutlivesPlayer;

impl Setting for OutlivesPlayer {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        Ok(cx.net.actor_mut(pair.actor)?.set_outlives_player(new.is_some()).map(drop)?)
    }
}

/// Has the [`Owner`]'s client predict this entity as it does its pawn, such as the car that it drives.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(immutable)]
pub struct Steered;

impl Setting for Steered {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        mark_predicted(cx, pair, new.is_some());
        Ok(cx.net.actor_mut(pair.actor)?.set_autonomous(new.is_some()).map(drop)?)
    }
}

/// Who predicts this entity besides its owner, such as all who can push a ball.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable)]
#[non_exhaustive]
pub enum PredictedBy {
    /// Every player, those who join later too.
    All,
    /// These players.
    Players(Vec<Entity>),
}

impl Setting for PredictedBy {
    fn apply(cx: &mut Cx<'_>, pair: Pair, old: Option<&Self>, new: Option<&Self>) -> Applied {
        mark_predicted(cx, pair, new.is_some());
        let [old, new] = [old, new].map(|setting| match setting {
            Some(Self::All) => Ok(cx.net.players().map(|player| player.id()).collect()),
            Some(Self::Players(named)) => players(cx.ecs, Some(named)),
            None => Ok(Vec::new()),
        });
        switch(&old?, &new?, |player, is_on| cx.net.set_predicted(player, pair.actor, is_on))
    }
}

/// Has a new player predict what all do.
pub(crate) fn welcome(cx: &mut Cx<'_>, player: PlayerId) {
    let all = cx.net.iter::<InForce<PredictedBy>>().filter(|(_, it)| it.0 == PredictedBy::All);
    for actor in Vec::from_iter(all.map(|(actor, _)| actor)) {
        report("apply `PredictedBy::All`", cx.net.set_predicted(player, actor, true));
    }
}

/// Leaves out those who have gone.
fn players(ecs: &World, named: Option<&Vec<Entity>>) -> Result<Vec<PlayerId>, Failure> {
    let players = named.into_iter().flatten().map(|&entity| player_of(ecs, entity));
    players.filter(|player| !matches!(player, Err(Failure::Despawned))).collect()
}

/// Turns off what only `old` has, and on what `new` has.
fn switch<T: Copy + PartialEq>(
    old: &[T],
    new: &[T],
    mut set: impl FnMut(T, bool) -> Result<(), repnet::Error>,
) -> Applied {
    let off = old.iter().filter(|item| !new.contains(item)).map(|&item| (item, false));
    let mut all = off.chain(new.iter().map(|&item| (item, true)));
    Ok(all.try_for_each(|(item, is_on)| set(item, is_on).or_else(repnet::Error::unless_race))?)
}

/// Who gets an entity. Without it a child goes where its parent does, an entity that has a location
/// and a [`CullDistance`] to those who are near, and any other to everyone.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
#[non_exhaustive]
pub enum Relevant {
    /// Everyone, at any distance.
    Always,
    /// Only the player who [owns](Owner) it.
    OwnerOnly,
    /// Whoever gets its [`Owner`].
    WithOwner,
}

impl Setting for Relevant {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        cx.tables.capture.review_scope(pair);
        let follows = new == Some(&Self::WithOwner);
        Ok(cx.net.actor_mut(pair.actor)?.set_uses_owner_relevancy(follows).map(drop)?)
    }
}

/// The server's cull distance until the game sets one.
pub(crate) const NO_CULLING: f64 = 1e12;

pub(crate) fn set_scope(
    cx: &mut Cx<'_>,
    Pair { entity, actor }: Pair,
) -> Result<(), repnet::Error> {
    let known = cx.net.actor(actor)?;
    let is_culled = cx.ecs.get::<CullDistance>(entity).is_some()
        || cx.net.default_cull_distance().is_some_and(|distance| distance < NO_CULLING);
    let has_location = || cx.types.components.iter().any(|it| it.has_location(cx.net, actor));
    let above = std::iter::successors(cx.ecs.get(entity), |of: &&ChildOf| cx.ecs.get(of.parent()));
    let parent = above.take(MOST_LEVELS).find_map(|of| Pair::of(cx.ecs, of.parent()));
    let scope = match cx.ecs.get(entity) {
        _ if known.is_player_state() || !known.is_replicated() => return Ok(()),
        Some(Relevant::Always) => Scope::Always,
        Some(Relevant::OwnerOnly | Relevant::WithOwner) => Scope::OwnerOnly,
        None if parent.is_some() || is_culled && has_location() => Scope::Distance,
        None => Scope::Always,
    };
    let mut actor = cx.net.actor_mut(actor)?;
    actor.set_scope(scope)?;
    // A child's transform says nothing of where it is, so it goes wherever its parent does.
    match parent {
        Some(parent) => actor.attach_to_socket(parent.actor, 0).map(drop),
        None => actor.detach().map(drop),
    }
}

/// Sends an entity only to the players whose pawn or [`ViewTarget`] is nearer than this. The
/// server's builder can set one for all entities.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
pub struct CullDistance(pub f32);

impl Setting for CullDistance {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        cx.tables.capture.review_scope(pair);
        let distance = new.map(|it| it.0.into()).or(cx.net.default_cull_distance());
        let distance = distance.unwrap_or(NO_CULLING);
        Ok(cx.net.actor_mut(pair.actor)?.set_cull_distance(distance).map(drop)?)
    }
}

/// The players who do not get this entity, whatever else holds.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct HiddenFrom(pub Vec<Entity>);

impl Setting for HiddenFrom {
    fn apply(cx: &mut Cx<'_>, pair: Pair, old: Option<&Self>, new: Option<&Self>) -> Applied {
        let [old, new] = [old, new].map(|it| players(cx.ecs, it.map(|it| &it.0)));
        switch(&old?, &new?, |player, is_hidden| {
            cx.net.set_override(player, pair.actor, is_hidden.then_some(false))
        })
    }
}

/// Sends an entity only to its owner, and to the players who are a [`MemberOf`] one of these.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct Groups(pub Vec<Group>);

impl Setting for Groups {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        Ok(cx.net.actor_mut(pair.actor)?.set_groups(new.map_or(&[], |it| &it.0)).map(drop)?)
    }
}

/// On a player: its teams or rooms.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct MemberOf(pub Vec<Group>);

impl Setting for MemberOf {
    fn apply(cx: &mut Cx<'_>, pair: Pair, old: Option<&Self>, new: Option<&Self>) -> Applied {
        let player = player_of(cx.ecs, pair.entity)?;
        let [old, new] = [old, new].map(|it| it.map_or(&[][..], |it| &it.0));
        switch(old, new, |group, joins| match joins {
            true => cx.net.join_group(player, group),
            false => cx.net.leave_group(player, group),
        })
    }
}

/// On a player: the entity that it views the world from, in place of its pawn. That does not show it
/// what is only for that entity's owner.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct ViewTarget(#[entities] pub Entity);

impl Setting for ViewTarget {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        let target = new.map(|target| actor_of(cx.ecs, target.0)).transpose()?;
        let viewer = target.map_or(Viewer::pawn(), |target| Viewer::of(target).spectator());
        Ok(cx.net.set_viewers(player_of(cx.ecs, pair.entity)?, &[viewer])?)
    }
}

/// An entity's share of a link that is short of bandwidth: 1 by default.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
pub struct Priority(pub f32);

impl Setting for Priority {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        Ok(cx.net.actor_mut(pair.actor)?.set_priority(new.map_or(1.0, |it| it.0)).map(drop)?)
    }
}

/// The most updates of an entity in a second. By default it has one in every tick that changes it.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
pub struct UpdateRate(pub f32);

impl Setting for UpdateRate {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        Ok(cx.net.actor_mut(pair.actor)?.set_update_rate(new.map(|it| it.0)).map(drop)?)
    }
}

/// Sends an entity only to the machines that have this [level](crate::events::LoadLevel), and ends it
/// with that.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct InLevel(pub LevelId);

impl Setting for InLevel {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        let (mut actor, level) = (cx.net.actor_mut(pair.actor)?, new.map(|it| it.0));
        if actor.as_ref().level() != level {
            actor.set_level(level)?;
        }
        Ok(())
    }
}

/// Has the changes of this entity and that one arrive together, for as long as it is there. For one
/// tick, use [`tie`](crate::NetCommands::tie).
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct TiedTo(#[entities] pub Entity);

impl Setting for TiedTo {
    fn apply(cx: &mut Cx<'_>, pair: Pair, old: Option<&Self>, new: Option<&Self>) -> Applied {
        old.map(|_| cx.net.untie([pair.actor])).transpose()?;
        let Some(other) = new else { return Ok(()) };
        Ok(cx.net.keep_tied([pair.actor, actor_of(cx.ecs, other.0)?])?)
    }
}

/// The groups that get an entity's fields marked `when = Group`.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct FieldGroups(pub Vec<Group>);

impl Setting for FieldGroups {
    fn apply(cx: &mut Cx<'_>, pair: Pair, _: Option<&Self>, new: Option<&Self>) -> Applied {
        Ok(cx.net.actor_mut(pair.actor)?.set_field_groups(new.map_or(&[], |it| &it.0)).map(drop)?)
    }
}

/// The players who get an entity's fields marked `when = Chosen`.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct Chosen(pub Vec<Entity>);

impl Setting for Chosen {
    fn apply(cx: &mut Cx<'_>, pair: Pair, old: Option<&Self>, new: Option<&Self>) -> Applied {
        let [old, new] = [old, new].map(|it| players(cx.ecs, it.map(|it| &it.0)));
        let mut actor = cx.net.actor_mut(pair.actor)?;
        switch(&old?, &new?, |player, is_on| actor.set_chosen(player, is_on).map(drop))
    }
}

/// The numbers `n` for which an entity's fields marked `when = Custom(n)` are sent.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct Switches(pub Vec<u8>);

impl Setting for Switches {
    fn apply(cx: &mut Cx<'_>, pair: Pair, old: Option<&Self>, new: Option<&Self>) -> Applied {
        let [old, new] = [old, new].map(|it| it.map_or(&[][..], |it| &it.0));
        let mut actor = cx.net.actor_mut(pair.actor)?;
        switch(old, new, |number, is_on| actor.set_custom_switch(number, is_on).map(drop))
    }
}
