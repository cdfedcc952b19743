#[cfg(feature = "replay")]
use crate::replay_error::ReplayError;
#[cfg(feature = "save")]
use crate::save_error::SaveError;
use crate::{LevelId, LoginId, SeatId};
use repnet_netcore::value::SubObjectRef;
use repnet_netcore::{ActorId, PlayerId};
use repnet_relevancy::RelevancyError;
use repnet_reppropagate::loan::LoanError;
use repnet_rpc::CallError;
use repnet_timeline::Moment;
use std::io;

/// Why an operation did nothing.
///
/// [`is_race`](Self::is_race) tells those that a correct game meets from those that are mistakes.
/// Match on the variant: the texts may change.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The actor was destroyed, has not arrived, or is not relevant here.
    #[error("{0} is not in this world: it was destroyed, has not arrived, or is not relevant here")]
    NoSuchActor(ActorId),
    /// The actor is here, without that component.
    #[error(
        "{actor} has no `{component}`: it is another kind of actor, or that was removed or never inserted"
    )]
    #[non_exhaustive]
    NoSuchComponent {
        /// The actor.
        actor: ActorId,
        /// The component's type.
        component: &'static str,
    },
    /// The component has no replicated field of that name.
    #[error("`{component}` has no replicated field named {field:?}: use the field's wire name")]
    #[non_exhaustive]
    NoSuchField {
        /// The component's type.
        component: &'static str,
        /// The name that was asked for.
        field: String,
    },
    /// The actor has no such sub-object of that type.
    #[error("{} has no {} of that type: it was removed, or is of another", .0.actor(), .0.id())]
    NoSuchSubObject(SubObjectRef),
    /// The player has left, or is not known here.
    #[error("{0} is not in the game: it has left, or is not known here")]
    NoSuchPlayer(PlayerId),
    /// The login was already answered, or its client has gone.
    #[error("{0} is not waiting for an answer: it has had one, or its client has gone")]
    NoSuchLogin(LoginId),
    /// The local player has left.
    #[error("{0} has no local player: it has left")]
    NoSuchSeat(SeatId),
    /// That load of a level is over, or has not begun on this machine.
    #[error("{0} is not loaded here: it was unloaded, or its `Event::LoadLevel` has yet to come")]
    NoSuchLevel(LevelId),
    /// A call's actor is in a level that its owner's client does not have.
    #[error("{player} does not have {level}: wait for `Event::PlayerLoadedLevel`")]
    #[non_exhaustive]
    LacksLevel {
        /// The owning player.
        player: PlayerId,
        /// The actor's level.
        level: LevelId,
    },
    /// A placed actor cannot change its level.
    #[error("{0} stays in the map or level where it was placed: spawn one that is to move")]
    PlacedActor(ActorId),
    /// One component was asked for twice at once.
    #[error("the `{component}` of {actor} cannot be borrowed mutably twice: use `get_mut`")]
    #[non_exhaustive]
    SameComponent {
        /// The actor.
        actor: ActorId,
        /// The component's type.
        component: &'static str,
    },
    /// The type is not in the protocol as what it was used for: a component, or a sub-object.
    #[error(
        "`{component}` is not registered for this use: add it with the protocol's `component`, `sub_object` or `foreign`"
    )]
    #[non_exhaustive]
    NotRegistered {
        /// The type.
        component: &'static str,
    },
    /// A type of the protocol was to be kept local on an actor that replicates.
    #[error("`{component}` is in the protocol, so it replicates: add it with `insert`")]
    #[non_exhaustive]
    Registered {
        /// The type.
        component: &'static str,
    },
    /// Only a server or a standalone game can do this.
    #[error("a client cannot {action}: leave that to the authority")]
    #[non_exhaustive]
    NotAuthority {
        /// What was tried.
        action: &'static str,
    },
    /// The actor lives as long as its player.
    #[error("{0} is a player's controller or state, which goes when the player leaves")]
    BelongsToPlayer(ActorId),
    /// The actor is a player's controller, without which its client cannot join or play.
    #[error("{0} is a player's controller, which cannot be kept from that player")]
    NeededByPlayer(ActorId),
    /// The name is, or was, in use on this map or in this level.
    #[error("an actor was already placed as {name:?} there: give each a name of its own")]
    #[non_exhaustive]
    AlreadyPlaced {
        /// The name.
        name: String,
    },
    /// The actor would come to own itself.
    #[error("an actor cannot own itself, directly or through others: clear an owner first")]
    #[non_exhaustive]
    OwnerCycle,
    /// The actor would come to be attached to itself.
    #[error("an actor cannot be attached to itself, directly or through others: detach one first")]
    #[non_exhaustive]
    AttachmentCycle,
    /// A chain of owners or attachments would be too long.
    #[error(
        "a chain of owners or attachments would be longer than the limit of {limit}: shorten it, or raise `Limits::chain`"
    )]
    #[non_exhaustive]
    ChainTooLong {
        /// [`Limits::chain`](crate::Limits::chain).
        limit: u32,
    },
    /// The call was not made.
    #[error(transparent)]
    Call(#[from] CallError),
    /// A replay could not be recorded, opened or played.
    #[cfg(feature = "replay")]
    #[error(transparent)]
    Replay(#[from] ReplayError),
    /// A save could not be made, read, written or restored.
    #[cfg(feature = "save")]
    #[error(transparent)]
    Save(#[from] SaveError),
    /// A message was addressed against the direction that its type declares.
    #[error("`{call}` cannot go there: a `server` call goes to the server, and others from it")]
    #[non_exhaustive]
    WrongDirection {
        /// The call's wire name.
        call: &'static str,
    },
    /// A request was addressed to players in the plural.
    #[error("the request `{call}` needs one receiver: make it `To::Server` or `To::Player`")]
    #[non_exhaustive]
    SeveralReceivers {
        /// The request's wire name.
        call: &'static str,
    },
    /// The type is not the protocol's input, or this value of it has no encoding.
    #[error("`{input}` cannot be given as input: {cause}")]
    #[non_exhaustive]
    BadInput {
        /// The type.
        input: &'static str,
        /// Which of the two.
        cause: &'static str,
    },
    /// [`World::simulate`](crate::World::simulate) was called by the step that it is running.
    #[error("`simulate` cannot be called from inside a step: call it once, from the game's loop")]
    #[non_exhaustive]
    InsideStep,
    /// Only a step can do this.
    #[error("only {step} can {action}: call it from the one that `simulate` runs")]
    #[non_exhaustive]
    OutsideStep {
        /// Which steps can.
        step: &'static str,
        /// What was tried.
        action: &'static str,
    },
    /// The player has lost its link, and may come back.
    #[error("{0} is suspended until its client resumes: wait for `Event::PlayerResumed`")]
    Suspended(PlayerId),
    /// The question is about a connection, and this player needs none.
    #[error("{0} plays on the authority, which holds every actor")]
    LocalPlayer(PlayerId),
    /// The client has no player in the game now.
    #[error(
        "this client has not joined, has left, or has lost its link: wait for `Event::Joined` or `Event::Resumed`"
    )]
    NotJoined,
    /// A dedicated server has no local players.
    #[error("a dedicated server has no local players: build it with `local_player`")]
    DedicatedServer,
    /// Something is larger, or more, than a limit allows.
    #[error("{what} is {actual}, over the limit of {limit}")]
    #[non_exhaustive]
    OverLimit {
        /// The quantity, with its unit.
        what: &'static str,
        /// What was asked for.
        actual: usize,
        /// What is allowed.
        limit: usize,
    },
    /// An actor's past is not known at that moment, or a rewind may not go so far.
    #[error("{actor} cannot be read at {wanted}, only at {nearest}: see `Limits::rewind`")]
    #[non_exhaustive]
    OutOfReach {
        /// The actor.
        actor: ActorId,
        /// What was asked for.
        wanted: Moment,
        /// The nearest moment that can be read.
        nearest: Moment,
    },
    /// A setting makes no sense.
    #[error("invalid setting: {cause}")]
    #[non_exhaustive]
    InvalidSetting {
        /// Which setting, and what it may be.
        cause: String,
    },
    /// The types given do not make a protocol.
    #[error("invalid protocol: {cause}")]
    #[non_exhaustive]
    InvalidProtocol {
        /// Which types, and why.
        cause: String,
    },
    /// The protocol does not play with one that was [saved](crate::Protocol::to_text).
    #[error("the protocol does not play with the saved one: {differences}")]
    #[non_exhaustive]
    ProtocolMismatch {
        /// Both revisions, and what differs.
        differences: String,
    },
    /// The text is not what [`Protocol::to_text`](crate::Protocol::to_text) gives.
    #[error("the saved protocol is damaged at line {line}: {cause}")]
    #[non_exhaustive]
    BadSavedProtocol {
        /// From 1.
        line: usize,
        /// What is wrong there.
        cause: &'static str,
    },
    /// A transport could not be opened or has failed as a whole, or the system has no randomness or
    /// thread to give.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The type is not in the protocol as one that can be lent.
    #[error("`{component}` cannot be lent: add it with the protocol's `lendable`")]
    #[non_exhaustive]
    NotLendable {
        /// The type.
        component: &'static str,
    },
    /// The component's present value cannot go to a borrower.
    #[error("this `{component}` cannot be lent: {cause}")]
    #[non_exhaustive]
    UnfitToLend {
        /// The component's wire name.
        component: String,
        /// Why.
        cause: LoanError,
    },
}

impl Error {
    /// Whether a correct game can meet this error through timing alone: the actor, its component,
    /// the player, the level or the login has gone or changed hands, or the link is down or behind.
    /// A game can skip what it was doing and play on.
    ///
    /// A client chooses the arguments of its calls, so a handler that passes them on can meet other
    /// errors too, such as [`BelongsToPlayer`](Self::BelongsToPlayer). Log those, and never let one
    /// end the server's loop.
    pub fn is_race(&self) -> bool {
        matches!(
            self,
            Self::NoSuchActor(_)
                | Self::NoSuchComponent { .. }
                | Self::NoSuchSubObject(_)
                | Self::NoSuchPlayer(_)
                | Self::NoSuchLogin(_)
                | Self::NoSuchSeat(_)
                | Self::NoSuchLevel(_)
                | Self::LacksLevel { .. }
                | Self::Suspended(_)
                | Self::NotJoined
                | Self::OutOfReach { .. }
                | Self::Call(CallError::NotOwner | CallError::QueueFull { .. })
                | Self::Call(CallError::TooManyRequests { .. })
        )
    }

    /// Lets a [race](Self::is_race) pass, as in `world.destroy(actor).or_else(Error::unless_race)?`.
    ///
    /// # Errors
    ///
    /// This error, if it is no race.
    pub fn unless_race(self) -> Result<(), Self> {
        if self.is_race() { Ok(()) } else { Err(self) }
    }

    pub(crate) fn setting(cause: impl ToString) -> Self {
        Self::InvalidSetting { cause: cause.to_string() }
    }

    pub(crate) fn protocol(cause: impl ToString) -> Self {
        Self::InvalidProtocol { cause: cause.to_string() }
    }

    /// Not a `From`, which would put relevancy's rows and slots in this crate's API.
    pub(crate) fn relevancy(error: RelevancyError) -> Self {
        match error {
            RelevancyError::OwnerCycle => Self::OwnerCycle,
            RelevancyError::AttachmentCycle => Self::AttachmentCycle,
            RelevancyError::ChainTooLong { limit, .. } => Self::ChainTooLong { limit },
            RelevancyError::TooManyActors { limit, .. } => {
                let limit = limit as usize;
                Self::OverLimit { what: "the count of actors", actual: limit + 1, limit }
            }
            // The world has checked its ids, so what is left is a cull distance or a priority.
            other => Self::setting(other),
        }
    }

    pub(crate) fn unless_within(
        what: &'static str,
        actual: usize,
        limit: usize,
    ) -> Result<(), Self> {
        if actual > limit { Err(Self::OverLimit { what, actual, limit }) } else { Ok(()) }
    }
}

/// An [`Error::Io`] of the same [kind](io::Error::kind), with the same text.
#[cfg(all(feature = "udp", not(target_arch = "wasm32")))]
impl From<crate::transport::UdpError> for Error {
    fn from(error: crate::transport::UdpError) -> Self {
        Self::Io(error.into())
    }
}
