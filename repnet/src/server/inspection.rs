//! What the inspector shows of a connection, beyond its statistics. None of it is promised.

use super::Server;
use repnet_netcore::{ActorId, ConnectionSlot, PlayerId};
use std::time::Duration;

/// Where a player's connection runs, and whether it is alive.
#[derive(Clone, Copy, Debug)]
pub struct ConnectionFacts {
    /// Players on one machine have the same.
    pub slot: ConnectionSlot,
    /// The Rust type of its transport, or the web transport's carrier.
    pub transport: &'static str,
    /// The time since its last packet arrived.
    pub silence: Duration,
}

/// `None` while the player has no connection.
pub fn connection_facts(server: &Server, player: PlayerId) -> Option<ConnectionFacts> {
    let (peer, link) = server.connection_of(player)?;
    let transport = server.connections.listener().transport_name(peer.slot())?;
    Some(ConnectionFacts { slot: peer.slot(), transport, silence: link.silence() })
}

/// What a player's machine predicts together, as of the last send.
pub fn predicted_set(server: &Server, player: PlayerId) -> impl Iterator<Item = ActorId> {
    let (authority, cx) = server.world.as_authority();
    let slot = server.connection_of(player).map(|(peer, _)| peer.slot());
    let set = slot.and_then(|slot| authority.scene().predicted().of(slot));
    set.into_iter().flat_map(|set| set.actors()).map(|&actor| cx.store.actors[actor].id)
}
