use std::fmt;

use crate::{ActorIndex, ConnectionSlot, PlayerId};

/// Why a call was refused. A refused call changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RelevancyError {
    /// The actor was never inserted, or has been removed.
    #[error("there is no actor in {0}")]
    NoSuchActor(ActorIndex),
    /// The player was never added, or has been removed.
    #[error("there is no {0}")]
    NoSuchPlayer(PlayerId),
    /// The index is in use.
    #[error("there is already an actor in {0}")]
    ActorExists(ActorIndex),
    /// The id is in use.
    #[error("{0} has already been added")]
    PlayerExists(PlayerId),
    /// The actor is the controller of this other player.
    #[error("that actor is already the controller of {0}")]
    ControllerTaken(PlayerId),
    /// The actor would come to own itself.
    #[error("an actor cannot own itself, directly or through others")]
    OwnerCycle,
    /// The actor would come to be attached to itself.
    #[error("an actor cannot be attached to itself, directly or through others")]
    AttachmentCycle,
    /// A chain would pass [`Config::max_chain`](crate::Config::max_chain).
    #[error("a chain of owners or attachments would be longer than the limit of {limit}")]
    ChainTooLong {
        /// The limit.
        limit: u32,
    },
    /// The index is not below [`Config::max_actors`](crate::Config::max_actors).
    #[error("{actor} is past the limit of {limit} actors")]
    TooManyActors {
        /// The index.
        actor: ActorIndex,
        /// The limit.
        limit: u32,
    },
    /// The slot is not below [`Config::max_connections`](crate::Config::max_connections).
    #[error("{connection} is past the limit of {limit} connections")]
    TooManyConnections {
        /// The slot.
        connection: ConnectionSlot,
        /// The limit.
        limit: u32,
    },
    /// The cull distance is negative or NaN.
    #[error("a cull distance must be 0 or more")]
    InvalidCullDistance,
    /// The priority is 0, negative, infinite or NaN.
    #[error("a priority must be finite and more than 0")]
    InvalidPriority,
}

/// An actor that is judged by distance has no location, which is probably a mistake (rule 6).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warning {
    pub(crate) actor: ActorIndex,
}

impl Warning {
    /// The actor.
    pub fn actor(&self) -> ActorIndex {
        self.actor
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the actor in {} has no location, so it is in nobody's range: \
             give it one, or make it always relevant",
            self.actor
        )
    }
}
