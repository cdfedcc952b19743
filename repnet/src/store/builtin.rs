//! The components that carry what every client knows about an actor. An actor has each only once
//! it needs it.

use crate::Replicate;
use repnet_netcore::{ActorId, PlayerId};

#[derive(Clone, Copy, Debug, Default, Replicate)]
#[net(name = "repnet::Links")]
pub(crate) struct Links {
    pub(crate) owner: Option<ActorId>,
    pub(crate) instigator: Option<ActorId>,
    pub(crate) parent: Option<ActorId>,
    pub(crate) socket: Option<u16>,
    pub(crate) hidden: bool,
}

#[derive(Clone, Copy, Debug, Default, Replicate)]
#[net(name = "repnet::Possession")]
pub(crate) struct Possession {
    pub(crate) is_controller: bool,
    /// Of a controller.
    pub(crate) pawn: Option<ActorId>,
    /// Of a pawn.
    pub(crate) controller: Option<ActorId>,
    /// Of a pawn, for the clients that do not have its controller.
    pub(crate) player: Option<PlayerId>,
}

#[derive(Clone, Copy, Debug, Default, Replicate)]
#[net(name = "repnet::PlayerController")]
pub(crate) struct PlayerController {
    pub(crate) player: PlayerId,
}

#[derive(Clone, Copy, Debug, Default, Replicate)]
#[net(name = "repnet::PlayerState")]
pub(crate) struct PlayerState {
    pub(crate) player: PlayerId,
}

/// The [kind](crate::ActorRef::kind) of an actor whose own is of a later
/// [revision](crate::ProtocolBuilder::revision) than this client speaks. Its name is
/// `repnet::UnknownKind`.
///
/// The actor has this as a local component, beside those of its own that the client knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownKind;

/// Whether a wire name is that of one of the library's own components.
#[cfg(feature = "replay")]
pub(crate) fn is_builtin(name: &str) -> bool {
    name.starts_with("repnet::")
}
