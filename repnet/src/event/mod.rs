//! What [`World::poll_event`](crate::World::poll_event) hands to the game.

mod actor;
mod call;
mod clock;
mod leave_reason;
mod level;
mod loan;
mod player;
mod warning;

pub use actor::{Changed, ComponentEvent, ReferenceEvent, Removed, Spawned};
pub use call::Call;
pub use clock::ClockJumped;
pub use leave_reason::LeaveReason;
pub use level::{Level, PlayerLevel};
pub use loan::LoanEvent;
pub use player::{
    Joined, Left, LoadMap, LoginRequest, PlayerJoined, PlayerLeft, Resumed, Suspended,
};
pub use warning::Warning;
pub(crate) use warning::cause_of_clamp;

/// Something that happened, in the order that it happened.
///
/// Events named `Player…` come on the authority, for every player. Their twins without the prefix
/// come on the machine where that player sits, which for a listen server's host is the same one.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A player asks to join or to resume. Answer with [`accept`](crate::World::accept) or
    /// [`refuse`](crate::World::refuse), now or many ticks later. Comes only with
    /// [`check_logins`](crate::ServerBuilder::check_logins).
    #[doc(alias = "PreLogin")]
    LoginRequest(LoginRequest),
    /// Load this map, place its actors, and call [`finish_loading`](crate::World::finish_loading).
    /// Comes in every net mode, and only if the server names a map.
    LoadMap(LoadMap),
    /// A player is in the game, or is in it again after travel.
    #[doc(alias = "PostLogin")]
    PlayerJoined(PlayerJoined),
    /// A player has lost its link. It will resume or leave.
    PlayerSuspended(Suspended),
    /// A player has a new link.
    PlayerResumed(Resumed),
    /// A player is leaving. Its actors are there until the next poll.
    #[doc(alias = "Logout")]
    PlayerLeft(PlayerLeft),
    /// A local player is in the game, or is in it again after travel.
    Joined(Joined),
    /// A local player has lost its link. It will resume or leave.
    Suspended(Suspended),
    /// A local player has a new link.
    Resumed(Resumed),
    /// A local player is leaving, or did not get in. Its actors are there until the next poll.
    Left(Left),
    /// A replicated actor is here, with its first state.
    #[doc(alias = "BeginPlay")]
    Spawned(Spawned),
    /// A replicated actor is going. It can be read until the next poll.
    #[doc(alias = "EndPlay")]
    Removed(Removed),
    /// An actor has gained a replicated component since it was spawned.
    ComponentAdded(ComponentEvent),
    /// An actor has lost a replicated component.
    ComponentRemoved(ComponentEvent),
    /// A field marked `notify`, an item of a collection or a sub-object has changed.
    #[doc(alias = "RepNotify", alias = "OnRep")]
    Changed(Changed),
    /// A reference has begun or ceased to resolve.
    Reference(ReferenceEvent),
    /// A call on an actor runs here.
    Call(Call),
    /// A call on no actor runs here.
    Message(Call),
    /// After a long stall, a client's clock has jumped and its prediction starts again.
    ClockJumped(ClockJumped),
    /// Load this level, [place](crate::World::place_in) its actors, and call
    /// [`finish_loading_level`](crate::World::finish_loading_level).
    LoadLevel(Level),
    /// This level's actors are gone, and the game can let go of the rest of it. One follows each
    /// `LoadLevel`, finished or not.
    UnloadLevel(Level),
    /// A player's machine has a level.
    #[doc(alias = "ServerUpdateLevelVisibility")]
    PlayerLoadedLevel(PlayerLevel),
    /// A player's machine no longer has a level, whichever end unloaded it.
    PlayerUnloadedLevel(PlayerLevel),
    /// Something that the game's programmer should know. It is also logged through `tracing`.
    Warning(Warning),
    /// A [request](crate::World::request) that was made here has ended. Each does so once.
    Outcome(repnet_rpc::Outcome),
    /// This machine has begun or ceased to write a [lent](crate::ActorMut::lend) component, or the
    /// server has overruled it. Either way its copy has been given the server's value.
    Loan(LoanEvent),
    /// The server has spawned an actor that a local player's step [predicted](crate::World::spawn_predicted).
    /// If it has destroyed that already, [`Removed`](Self::Removed) follows.
    SpawnConfirmed(Spawned),
    /// The server has not spawned an actor that a local player's step predicted.
    /// [`Removed`](Self::Removed) follows.
    SpawnRejected(Spawned),
}

impl Event {
    /// The actor whose components it is about.
    pub(crate) fn subject(&self) -> Option<repnet_netcore::ActorId> {
        match self {
            Self::Changed(changed) => Some(changed.actor()),
            Self::ComponentAdded(event) | Self::ComponentRemoved(event) => Some(event.actor()),
            Self::Spawned(it) | Self::SpawnConfirmed(it) | Self::SpawnRejected(it) => {
                Some(it.actor())
            }
            Self::Loan(loan) => Some(loan.actor()),
            Self::Outcome(outcome) if outcome.no_reply().is_none() => outcome.actor(),
            Self::Reference(reference) => Some(reference.holder()),
            _ => None,
        }
    }
}
