//! What is asked of a call before it runs.

use crate::{CallTable, Check, DropReason, Incoming, Target};
use repnet_netcore::{ActorId, PlayerId, Tick};
use std::borrow::Borrow;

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
/// a queue. Pass it to [`CallTable::admit_with`] just before it runs.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Admission<'a> {
    origin: Origin<'a>,
    tick: Option<Tick>,
    max_argument_bytes: usize,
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
        Self { origin, tick: None, max_argument_bytes: usize::MAX }
    }

    /// The tick that the call's check sees. The default is the sender's word, [`Incoming::tick`].
    #[inline]
    pub const fn tick(self, tick: Tick) -> Self {
        Self { tick: Some(tick), ..self }
    }

    /// The most that the call's arguments may take on the wire. The default is no limit.
    #[inline]
    pub const fn max_argument_bytes(self, bytes: usize) -> Self {
        Self { max_argument_bytes: bytes, ..self }
    }

    /// Checks what does not depend on the world or the players: the call's direction and size.
    ///
    /// # Errors
    /// If no correct peer sends this call. Close its connection.
    #[inline]
    pub fn screen(&self, call: &Incoming) -> Result<(), ArrivalError> {
        let (name, is_for_server) =
            (call.declaration().name, call.declaration().target == Target::Server);
        let (bytes, limit_bytes) = (call.argument_bytes(), self.max_argument_bytes);
        match self.origin {
            Origin::Client { .. } if !is_for_server => Err(ArrivalError::WrongDirection { name }),
            Origin::Server if is_for_server => Err(ArrivalError::WrongDirection { name }),
            _ if bytes > limit_bytes => Err(ArrivalError::TooLarge { name, bytes, limit_bytes }),
            _ => Ok(()),
        }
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
    /// Its arguments are over [`Admission::max_argument_bytes`].
    #[error("the call `{name}` takes {bytes} B, over the receiver's limit of {limit_bytes} B")]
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

impl<W> CallTable<W> {
    /// Checks a call from a client: that it is a server call, that its sender owns its actor, and
    /// then its own check. Do this just before it runs, since the calls before it change the world.
    ///
    /// It is [`admit_with`](Self::admit_with) for a client with one player.
    ///
    /// # Errors
    /// If the call must not run. The [`Rejection`] says whether to disconnect its sender too.
    pub fn admit(
        &self,
        call: &Incoming,
        sender: PlayerId,
        world: &W,
        owner_of: impl FnOnce(ActorId) -> Owner,
    ) -> Result<(), Rejection> {
        self.judge(call, Admission::from_client(&[sender]), world, owner_of, |_, _| Some(()))
    }

    /// Decides whether a call from anywhere may run. Do this just before it runs, since the calls
    /// before it change the world. In order, the call must:
    ///
    /// 1. pass [`Admission::screen`];
    /// 2. be a message, or have an actor that `owner_of` knows;
    /// 3. if it is from a client, have a player there who is its sender;
    /// 4. pass its own check;
    /// 5. pass `accept`, the game's check of every call. That turns it into whatever the game
    ///    runs, or gives `None` to the same effect as a failure of its own check.
    ///
    /// ```
    /// use repnet_rpc::*;
    ///
    /// #[derive(Rpc)]
    /// #[rpc(server)]
    /// struct Jump;
    ///
    /// let table = CallTable::builder().rpc::<Jump>().build()?;
    /// let mut encoder = CallEncoder::new(&CallConfig::default());
    /// let sent = encoder.encode(&table, Some(ActorId::from_bits(7)), Tick::new(1), &Jump)?;
    ///
    /// let players = [PlayerId::new(1), PlayerId::new(2)];
    /// let (_call, sender) = table.admit_with(
    ///     table.decode(sent.as_bytes())?,
    ///     Admission::from_client(&players).max_argument_bytes(1024),
    ///     &(),
    ///     |_actor| Owner::Player(players[1]),
    ///     |call, check| Some((call, check.sender())),
    /// )?;
    /// assert_eq!(sender, Some(players[1]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the call must not run. The [`Rejection`] says whether to disconnect its sender too.
    #[inline(always)]
    pub fn admit_with<T>(
        &self,
        call: Incoming,
        admission: Admission<'_>,
        world: &W,
        owner_of: impl FnOnce(ActorId) -> Owner,
        accept: impl FnOnce(Incoming, &Check<'_, W>) -> Option<T>,
    ) -> Result<T, Rejection> {
        self.judge(call, admission, world, owner_of, accept)
    }

    #[inline(always)]
    fn judge<C: Borrow<Incoming>, T>(
        &self,
        held: C,
        admission: Admission<'_>,
        world: &W,
        owner_of: impl FnOnce(ActorId) -> Owner,
        accept: impl FnOnce(C, &Check<'_, W>) -> Option<T>,
    ) -> Result<T, Rejection> {
        let call = held.borrow();
        let declaration = call.declaration();
        let reject = |reason| Rejection::new(declaration.name, reason);
        admission.screen(call).map_err(|error| Rejection {
            disconnects: !matches!(admission.origin, Origin::Local { .. }),
            source: Some(error),
            ..reject(DropReason::Invalid)
        })?;
        let sender = admission.sender(call.actor().map(owner_of)).map_err(reject)?;

        let check = Check::new(world, sender, call.actor(), admission.tick.unwrap_or(call.tick()));
        let accepted = if self.passes(call, &check) { accept(held, &check) } else { None };
        accepted.ok_or_else(|| {
            let is_from_client = matches!(admission.origin, Origin::Client { .. });
            let disconnects = is_from_client && declaration.kicks_if_invalid;
            Rejection { sender, disconnects, ..reject(DropReason::Invalid) }
        })
    }
}
