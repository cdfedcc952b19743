//! What is asked of a call before it runs.

use crate::incoming::RequestRole;
use crate::{Declaration, DropReason, Incoming, Target};
use repnet_netcore::{ActorId, PlayerId, Tick};

/// Who owns an actor, by the receiver's own records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// This player.
    Player(PlayerId),
    /// The server, or nobody.
    NoPlayer,
    /// The actor does not exist, or no longer does.
    NoSuchActor,
}

/// Where a call came from, and the terms on which it may run.
///
/// [`screen`](Self::screen) a call as it arrives, so that one which can never run takes no place in
/// a queue. Pass it to [`admit_with`](crate::CallTable::admit_with) just before it runs.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Admission<'a> {
    origin: Origin<'a>,
    tick: Option<Tick>,
    max_call_bytes: usize,
    revision: u32,
}

#[derive(Clone, Copy, Debug)]
enum Origin<'a> {
    Client { players: &'a [PlayerId] },
    Server,
    Local { sender: Option<PlayerId> },
}

impl<'a> Admission<'a> {
    /// For a call from a client that has these players in the game: several, with a split screen.
    /// Its sender is the one that owns its actor, or the first for a message.
    #[inline]
    pub const fn from_client(players: &'a [PlayerId]) -> Self {
        Self::new(Origin::Client { players })
    }

    /// For a call from the server, which has no sender and needs no owner.
    #[inline]
    pub const fn from_server() -> Self {
        Self::new(Origin::Server)
    }

    /// For a call that runs where it was made. It may have any target, and needs no owner.
    #[inline]
    pub const fn local(sender: Option<PlayerId>) -> Self {
        Self::new(Origin::Local { sender })
    }

    #[inline]
    const fn new(origin: Origin<'a>) -> Self {
        Self { origin, tick: None, max_call_bytes: usize::MAX, revision: u32::MAX }
    }

    /// The tick that the call's check sees. The default is the sender's word, [`Incoming::tick`].
    #[inline]
    pub const fn tick(self, tick: Tick) -> Self {
        Self { tick: Some(tick), ..self }
    }

    /// The most that the call's arguments may take on the wire. The default is no limit.
    #[inline]
    pub const fn max_call_bytes(self, bytes: usize) -> Self {
        Self { max_call_bytes: bytes, ..self }
    }

    /// The revision that the two ends speak. The default lets in the calls of any.
    #[inline]
    pub const fn revision(self, revision: u32) -> Self {
        Self { revision, ..self }
    }

    /// Checks what does not depend on the world or the players: the call's direction, revision and size.
    ///
    /// # Errors
    /// If no correct peer sends this call. Close its connection.
    #[inline]
    pub fn screen(&self, call: &Incoming) -> Result<(), ArrivalError> {
        let (name, is_answer) = (
            call.declaration().name,
            matches!(call.role, RequestRole::Reply(_) | RequestRole::Notice(_)),
        );
        let is_for_server = (call.declaration().target == Target::Server) != is_answer;
        let (bytes, limit_bytes) = (call.argument_bytes(), self.max_call_bytes);
        match self.origin {
            Origin::Client { .. } if !is_for_server => Err(ArrivalError::WrongDirection { name }),
            Origin::Server if is_for_server => Err(ArrivalError::WrongDirection { name }),
            _ if call.declaration().since > self.revision => {
                Err(ArrivalError::NotInRevision { name, revision: self.revision })
            }
            // A notice has a small limit of its own.
            _ if bytes > limit_bytes && !matches!(call.role, RequestRole::Notice(_)) => {
                Err(ArrivalError::TooLarge { name, bytes, limit_bytes })
            }
            _ => Ok(()),
        }
    }

    /// Screens a call, and finds who made it.
    #[inline(always)]
    pub(crate) fn sender_of(
        &self,
        call: &Incoming,
        owner_of: impl FnOnce(ActorId) -> Owner,
    ) -> Result<Option<PlayerId>, Rejection> {
        let reject = |reason| Rejection::new(call.declaration().name, reason);
        self.screen(call).map_err(|error| Rejection {
            disconnects: !matches!(self.origin, Origin::Local { .. }),
            source: Some(error),
            ..reject(DropReason::Invalid)
        })?;
        self.sender(call.actor().map(owner_of)).map_err(reject)
    }

    #[inline]
    pub(crate) fn tick_of(&self, call: &Incoming) -> Tick {
        self.tick.unwrap_or(call.tick())
    }

    /// What comes of a call that failed a check.
    pub(crate) fn reject_invalid(&self, call: &Declaration, sender: Option<PlayerId>) -> Rejection {
        let disconnects = matches!(self.origin, Origin::Client { .. }) && call.kicks_if_invalid;
        Rejection { sender, disconnects, ..Rejection::new(call.name, DropReason::Invalid) }
    }

    /// Who made a call on an actor that has this owner. A message has none.
    #[inline]
    fn sender(&self, owner: Option<Owner>) -> Result<Option<PlayerId>, DropReason> {
        match (self.origin, owner) {
            (_, Some(Owner::NoSuchActor)) => Err(DropReason::NoSuchActor),
            (Origin::Server, _) => Ok(None),
            (Origin::Local { sender }, _) => Ok(sender),
            (Origin::Client { players: [] }, _) => Err(DropReason::NotJoined),
            (Origin::Client { players: [first, ..] }, None) => Ok(Some(*first)),
            (Origin::Client { players }, Some(Owner::Player(owner)))
                if players.contains(&owner) =>
            {
                Ok(Some(owner))
            }
            (Origin::Client { .. }, Some(_)) => Err(DropReason::NotOwner),
        }
    }
}

/// Why no correct peer would have sent a call.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ArrivalError {
    /// A client sent a call that is not for the server, or the server sent one that is.
    #[error("the call `{name}` came in the wrong direction")]
    #[non_exhaustive]
    WrongDirection {
        /// The call.
        name: &'static str,
    },
    /// It came after [`Admission::revision`].
    #[error("the call `{name}` is not in revision {revision}, which the two ends speak")]
    #[non_exhaustive]
    NotInRevision {
        /// The call.
        name: &'static str,
        /// The revision that the two ends speak.
        revision: u32,
    },
    /// Its arguments are over [`Admission::max_call_bytes`].
    #[error(
        "the size of the call `{name}` is {bytes} B, over the receiver's limit of {limit_bytes} B"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The call.
        name: &'static str,
        /// The size of its arguments.
        bytes: usize,
        /// The most that they may take.
        limit_bytes: usize,
    },
}

/// Why a call must not run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the call `{name}` was dropped: {reason}")]
pub struct Rejection {
    name: &'static str,
    reason: DropReason,
    sender: Option<PlayerId>,
    disconnects: bool,
    source: Option<ArrivalError>,
}

impl Rejection {
    /// The call's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What to count it as.
    pub fn reason(&self) -> DropReason {
        self.reason
    }

    /// The player who made the call, if it got as far as its check.
    pub fn sender(&self) -> Option<PlayerId> {
        self.sender
    }

    /// Whether the sender should lose its connection. Never so for a call that may only have lost
    /// a race with a change of owner or a destruction, nor for a server whose call fails its check.
    pub fn disconnects(&self) -> bool {
        self.disconnects
    }

    #[cold]
    fn new(name: &'static str, reason: DropReason) -> Self {
        Self { name, reason, sender: None, disconnects: false, source: None }
    }
}
