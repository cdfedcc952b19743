use repnet_netcore::value::{Schema, schema::Node};
use repnet_netcore::{ActorId, PlayerId};
use repnet_reppropagate::loan::LoanError;
use std::time::Duration;

const CLAMPED_PART: &str =
    "is out of its range or NaN, or is a quaternion or unit vector of all zeros, and was clamped";

/// A likely mistake in the game, or a fault around it, which the library has worked around.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// Comes once for each field of a type.
    #[error("`{component}.{field}` of {actor} {cause}")]
    #[non_exhaustive]
    Clamped {
        /// The first actor that it happened to.
        actor: ActorId,
        /// The component's wire name.
        component: String,
        /// The field.
        field: &'static str,
        /// What was wrong and what was sent instead, in words that may change.
        cause: &'static str,
    },
    /// Comes once for each field of a type. Clients keep the value that they had.
    #[error("`{component}.{field}` of {actor} was not sent: {cause}")]
    #[non_exhaustive]
    Unencodable {
        /// The first actor that it happened to.
        actor: ActorId,
        /// The component's wire name.
        component: String,
        /// The field.
        field: &'static str,
        /// Why, in words that may change.
        cause: &'static str,
    },
    /// Comes once for each type of call.
    #[error("an argument of `{call}` {CLAMPED_PART}")]
    #[non_exhaustive]
    ArgumentClamped {
        /// The call's wire name.
        call: &'static str,
    },
    /// Comes once, on the machine that gave the input.
    #[error("a part of the input `{input}` {CLAMPED_PART}")]
    #[non_exhaustive]
    InputClamped {
        /// The input's type.
        input: &'static str,
    },
    /// Clients keep the actor's last legal state until it is small enough again.
    #[error("{actor} takes {bytes} B, over the limit of {limit_bytes} B, and is not being updated")]
    #[non_exhaustive]
    ActorTooLarge {
        /// The actor.
        actor: ActorId,
        /// The size of its state.
        bytes: usize,
        /// [`Limits::actor_bytes`](crate::Limits::actor_bytes).
        limit_bytes: usize,
    },
    /// Comes once for each actor.
    #[error(
        "{actor} has no location, so it is near no player: mark a field `#[net(location)]`, or make it always-relevant with `spawn_everywhere`"
    )]
    #[non_exhaustive]
    NoLocation {
        /// The actor.
        actor: ActorId,
    },
    /// Calls, logins and state wait until the game polls again.
    #[error("{waiting} events are waiting: call `poll_event` until it returns `None` in each tick")]
    #[non_exhaustive]
    EventsNotPolled {
        /// How many.
        waiting: usize,
    },
    /// The server refused a client.
    #[error("a client's protocol differs: {differences:?}")]
    #[non_exhaustive]
    ProtocolMismatch {
        /// What differs, in the client's words.
        differences: String,
    },
    /// Comes on a borrower, once until its value can go again. The server keeps the last that could.
    #[error("the borrowed `{component}` of {actor} was not sent: {cause}")]
    #[non_exhaustive]
    WriteNotSent {
        /// The actor.
        actor: ActorId,
        /// The component's wire name.
        component: String,
        /// Why.
        cause: LoanError,
    },
    /// Comes on the authority, whose value of a lent component cannot go to the borrower.
    #[error("the lent `{component}` of {actor} was taken back: {cause}")]
    #[non_exhaustive]
    LoanEnded {
        /// The actor.
        actor: ActorId,
        /// The component's wire name.
        component: String,
        /// Why.
        cause: LoanError,
    },
    /// Comes once, on the authority. A slow link, an actor that waits long for the budget, or a lie
    /// can cause it. [`Server::player_stats`](crate::Server::player_stats) counts them all.
    #[error(
        "a rewind of {needed:?} was cut short at {limit:?}, so shots may miss: raise `Limits::rewind`"
    )]
    #[non_exhaustive]
    RewindClamped {
        /// The first player that it happened to. `None` if it was a call of
        /// [`interpolated_at`](crate::World::interpolated_at).
        player: Option<PlayerId>,
        /// How far back that would have had to reach.
        needed: Duration,
        /// [`Limits::rewind`](crate::Limits::rewind).
        limit: Duration,
    },
    /// A recording has failed, as on a full disk. What it wrote until then can be played.
    #[error("the recording has stopped: {cause}")]
    #[non_exhaustive]
    RecordingStopped {
        /// Why.
        cause: String,
    },
    /// Comes once for each connection, on the end whose large datagrams were being dropped, as by a
    /// tunnel. Everything now goes in smaller ones, which costs more headers.
    #[doc(alias = "MTU")]
    #[error("the path to a peer drops large datagrams, so they are now of {datagram_bytes} B")]
    #[non_exhaustive]
    NarrowPath {
        /// The first player on that connection. `None` on a client.
        player: Option<PlayerId>,
        /// The size that was found to pass.
        datagram_bytes: usize,
    },
}

/// The `cause` of [`Warning::Clamped`] for a field of this type.
pub(crate) fn cause_of_clamp(field: &Schema) -> &'static str {
    match field.node() {
        Node::Direction { axes: 4, .. } => {
            "is all zeros or not finite, which is no rotation, so the identity was sent: start it at [0, 0, 0, 1]"
        }
        Node::Direction { .. } => {
            "is all zeros or not finite, which is no direction, so the last axis was sent: start it at a unit vector"
        }
        Node::Scalar(_) => "is out of its range or NaN, and was clamped",
        Node::Array { item, .. } | Node::Option(item) => cause_of_clamp(item),
        _ => CLAMPED_PART,
    }
}
