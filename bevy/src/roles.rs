//! Markers that the plugin keeps, for a query to filter on.

use crate::batch::{self, Batch};
use crate::ids::{Actor, Pair};
use crate::link::Cx;
use crate::mirror::Received;
use crate::settings::{ControlledBy, Owner};
use bevy_ecs::prelude::*;
use repnet::{Login, PlayerId, Role};

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name;
    )*};
}

markers! {
    /// On the server, a host or offline: a replicated entity.
    Authority,
    /// On a client: its own pawn, or what it owns that is [`Steered`](crate::settings::Steered).
    Autonomous,
    /// On a client: any other replicated entity.
    Simulated,
    /// On any machine: the pawn of a player who sits there.
    LocallyControlled,
    /// An entity that [`NetStep`](crate::NetStep) should move on this machine.
    ///
    /// A client has it on what it runs ahead. The authority inserts it on all that it lets a client
    /// predict, and leaves it there. The game may insert it there too.
    Predicted,
    /// On a client: a [`Placed`](crate::Placed) entity that the server is not updating.
    Stale,
    /// A [`Player`] who sits at this machine.
    LocalPlayer,
    /// On the authority: a [`Player`] whose link is lost, and who may yet resume.
    Suspended,
}

/// Someone in the game. Every machine has an entity for each, which is replicated like any other.
///
/// On the authority, despawning it kicks the player.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct Player(pub(crate) PlayerId);

impl Player {
    /// Its number, which is the same on every machine.
    pub fn id(&self) -> PlayerId {
        self.0
    }
}

/// On the authority: what a [`Player`] logged in with.
#[derive(Component, Clone, Debug)]
pub struct PlayerLogin(pub Login);

/// Makes an entity this machine's own.
pub(crate) fn strip(ecs: &mut World, entity: Entity) {
    type All = (Actor, Authority, Autonomous, Simulated, LocallyControlled, Predicted, Stale);
    batch::remove::<All>(ecs, entity);
}

/// Gives an entity a component, or takes it away, unless that changes nothing.
pub(crate) fn set<C: Component + PartialEq>(
    (ecs, entity, batch): (&mut World, Entity, &mut Batch<'_>),
    wanted: Option<C>,
) {
    match wanted {
        _ if ecs.get::<C>(entity) == wanted.as_ref() => {}
        Some(component) => batch.push(ecs, component),
        None => batch::remove::<C>(ecs, entity),
    }
}

pub(crate) fn mark<C: Component + Default + PartialEq>(ecs: &mut World, entity: Entity, is: bool) {
    Batch::insert(ecs, entity, |ecs, batch| set((ecs, entity, batch), is.then(C::default)));
}

/// On a client, brings an entity's markers, owner and player up to date.
pub(crate) fn apply(ecs: &mut World, from: Received<'_>, pair: Pair, batch: &mut Batch<'_>) {
    let (Ok(actor), entity) = (from.net.actor(pair.actor), pair.entity) else { return };
    let is_autonomous = actor.local_role() == Role::AutonomousProxy;
    set((ecs, entity, batch), is_autonomous.then_some(Autonomous));
    set((ecs, entity, batch), (!is_autonomous).then_some(Simulated));
    set((ecs, entity, batch), actor.is_stale().then_some(Stale));
    let player = actor.player();
    if actor.is_player_state() {
        let is_local = from.net.local_players().any(|local| Some(local) == player);
        set((ecs, entity, batch), is_local.then_some(LocalPlayer));
        return set((ecs, entity, batch), player.map(Player));
    }
    let exists = |ecs: &World, other: Entity| other != entity && ecs.get_entity(other).is_ok();
    let player = player.and_then(|it| from.ids.player(from.net, it)).filter(|&it| exists(ecs, it));
    // A pawn's owner is its player's controller, which has no entity.
    let owner = actor.owner().and_then(|it| from.ids.entity(it)).filter(|&it| exists(ecs, it));
    set((ecs, entity, batch), actor.is_locally_controlled().then_some(LocallyControlled));
    set((ecs, entity, batch), player.map(ControlledBy));
    set((ecs, entity, batch), owner.map(Owner));
}

/// On the authority, a player's entity, which is spawned when it is first needed.
pub(crate) fn ensure_player(cx: &mut Cx<'_>, id: PlayerId) -> Option<Entity> {
    let player = cx.net.player(id).ok()?;
    let actor = player.state()?;
    if let Some(entity) = cx.tables.ids.entity(actor) {
        return cx.ecs.get_entity(entity).is_ok().then_some(entity);
    }
    let entity = cx.ecs.spawn_empty().id();
    cx.tables.ids.0.insert(actor, entity);
    Batch::insert(cx.ecs, entity, |ecs, batch| {
        batch.push(ecs, crate::Replicated);
        batch.push(ecs, Actor(actor));
        batch.push(ecs, Authority);
        batch.push(ecs, Player(id));
        batch.push(ecs, PlayerLogin(player.login().cloned().unwrap_or_default()));
        set((ecs, entity, batch), player.is_local().then_some(LocalPlayer));
    });
    cx.ecs.get_entity(entity).is_ok().then_some(entity)
}
