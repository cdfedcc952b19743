use crate::session::{Caller, LevelStep};
use crate::{Event, SeatId};
use repnet_netcore::{ActorId, ActorIndex, PlayerId, Tick};
use repnet_reppropagate::Removal;
use repnet_rpc::{Incoming, Outcome};
use smallvec::SmallVec;

/// An event, or a step that must happen in its place among the events.
#[derive(Debug)]
pub(crate) enum Queued {
    Event(Event),
    /// Reveals the actor, if it is not in sight yet.
    Spawned(ActorIndex),
    Removed(ActorIndex, Removal),
    /// Takes a client's copy out of sight with its tie, ahead of its calls and its removal.
    Parting(ActorIndex),
    /// Checked as it is polled, since the events before it can change the world.
    Call(Incoming, Origin, Tick),
    /// The server's answer, which keeps its place among the calls of the tick that it was made in.
    Answer(Outcome, Tick),
    /// Clears away what is left of earlier maps, and asks the game to load this one.
    BeginMap(Option<String>),
    Level(LevelStep),
    /// Tells an actor which of its new references resolve.
    Settle(ActorIndex),
    Free(ActorIndex),
    /// Destroys a client's copy that was torn off on an earlier map.
    LeaveBehind(ActorId),
    /// Takes a player's actors away, now that the game has seen it leave.
    Depart(PlayerId),
    /// Forgets a local player, likewise.
    Unseat(SeatId),
}

/// Where a call that waits to be polled came from.
#[derive(Debug)]
pub(crate) enum Origin {
    Here {
        sender: Option<PlayerId>,
    },
    /// With the players that it had then, who may have resumed on another link since.
    Client(SmallVec<[Caller; 2]>),
    Server,
}
