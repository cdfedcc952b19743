use repnet::{ActorId, LeaveReason, Tick};

/// Why a run is not verified. Clients are numbered from 0.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// A wrong value, or values of different ticks.
    #[error("client {0} holds a state of {1} that is not the server's at {2}")]
    WrongState(usize, ActorId, Tick),
    /// An actor that is not the game's, or that was not there at the tick that the client names.
    #[error("client {0} holds {1}, which the server did not have")]
    UnknownActor(usize, ActorId),
    /// An actor's tick went back.
    #[error("on client {0}, {1} went back to {2}")]
    WentBack(usize, ActorId, Tick),
    /// A state arrived long after any packet of its tick could have.
    #[error("client {0} got a state of {1} from {2}, too long ago to have been under way")]
    TooLate(usize, ActorId, Tick),
    /// The world stood still, and a client stopped getting nearer to what it should hold.
    #[error("with the world standing still, client {client} {gap}")]
    Unsettled {
        /// The first such client.
        client: usize,
        /// How far off it is.
        gap: super::Gap,
    },
    /// A client of a trace held too few people, or states that were too old.
    #[error(
        "client {client} held the people in its range at a state at most {allowed_ticks} ticks old \
         in only {kept} of {chances} cases, which is under 95%"
    )]
    FellBehind {
        /// The first such client.
        client: usize,
        /// The greatest age that counts as keeping up.
        allowed_ticks: u32,
        /// How often it kept up.
        kept: u64,
        /// The people in its range, summed over the ticks.
        chances: u64,
    },
    /// Reliable calls were repeated, skipped or reordered.
    #[error("the reliable calls of client {0} did not arrive once each and in order")]
    CallsOutOfOrder(usize),
    /// A client lost its link, or never had one.
    #[error("client {0} is out of the game: {1}")]
    Dropped(usize, LeaveReason),
    /// The library refused something, or a transport failed.
    #[error(transparent)]
    Library(#[from] repnet::Error),
}
