//! What the session tells the game, as events for observers.

use bevy_ecs::prelude::*;
use repnet::{LeaveReason, Level, Login, LoginId};

/// On the authority: a player is in. It comes again on each new map.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct PlayerJoined {
    /// The player.
    pub entity: Entity,
    /// Whether it was on the last map too.
    pub after_travel: bool,
}

/// On the authority: a player is leaving. Its entity and its pawn are despawned next.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct PlayerLeft {
    /// The player, which has gone already if the game kicked it by despawning it.
    pub entity: Entity,
    /// Why.
    pub reason: LeaveReason,
}

/// A player of this machine has left the game, or did not get in.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct Disconnected {
    /// Why.
    pub reason: LeaveReason,
}

/// On an authority that was built with `check_logins`: someone wants in. Answer with
/// [`accept_login`](crate::NetCommands::accept_login) or
/// [`refuse_login`](crate::NetCommands::refuse_login), now or later.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct LoginRequested {
    /// What to answer.
    pub id: LoginId,
    /// What it says of itself.
    pub login: Login,
}

/// Every machine builds this map, spawns what is [`Placed`](crate::Placed) in it, and calls
/// [`finish_loading`](crate::NetCommands::finish_loading).
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct LoadMap {
    /// On a client it comes from the network: check it before you open a file.
    pub name: String,
}

/// This machine builds a level, and calls [`finish_loading_level`](crate::NetCommands::finish_loading_level).
#[derive(Event, Clone, Debug)]
pub struct LoadLevel(pub Level);

/// A level has ended here. Its replicated entities have been despawned.
#[derive(Event, Clone, Debug)]
pub struct UnloadLevel(pub Level);

/// On the authority: a player's machine has a level now, or has it no longer.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct PlayerLevelChanged {
    /// The player.
    pub entity: Entity,
    /// The level.
    pub level: Level,
    /// Whether it has it.
    pub is_loaded: bool,
}

/// The server has answered a [predicted spawn](crate::NetCommands::spawn_predicted). One that it has
/// rejected is despawned next.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct SpawnSettled {
    /// What was spawned.
    pub entity: Entity,
    /// Whether the server spawned it too.
    pub is_confirmed: bool,
}

/// On a client: the server disagreed with a prediction, and the steps were run again.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Corrected {
    /// What has changed.
    pub entity: Entity,
    /// How far it has moved, if it has a location.
    pub distance: Option<f64>,
}
