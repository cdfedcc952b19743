//! Telling the caller which updates a client has acknowledged.

use repnet_netcore::{ActorId, Tick};

/// Which acknowledged updates a [`Sender`](crate::Sender) gives a [`Receipt`] for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Receipts {
    /// None, which costs nothing.
    #[default]
    Off,
    /// The first of each actor that enters.
    Spawns,
    /// Every one that is newer than the last of its actor.
    All,
}

/// A client has acknowledged an actor's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The actor.
    pub actor: ActorId,
    /// The tick of that state.
    pub tick: Tick,
    /// Whether it is the first since the actor entered.
    pub is_spawn: bool,
}
