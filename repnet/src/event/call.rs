use crate::Seen;
use repnet_netcore::{ActorId, PlayerId, Tick};
use repnet_rpc::{Incoming, Request, Responder, Rpc};
use std::fmt;

/// See [`Event::Call`](crate::Event::Call) and [`Event::Message`](crate::Event::Message).
pub struct Call {
    pub(crate) incoming: Incoming,
    pub(crate) sender: Option<PlayerId>,
    pub(crate) tick: Tick,
    pub(crate) seen: Seen,
}

impl Call {
    /// Whether it is a `T`.
    pub fn is<T: Rpc>(&self) -> bool {
        self.args::<T>().is_some()
    }

    /// Its arguments, if it is a `T`.
    pub fn args<T: Rpc>(&self) -> Option<&T> {
        self.incoming.args()
    }

    /// Takes its arguments, if it is a `T`.
    pub fn into_args<T: Rpc>(self) -> Option<T> {
        self.incoming.into_args()
    }

    /// Takes its arguments and the right to answer it, if it is a `T`. Answer with
    /// [`World::reply`](crate::World::reply) or [`Responder::refuse`], now or in a later tick.
    ///
    /// A request that is dropped in any other way counts as [unanswered](crate::Silence::Unanswered).
    /// If it was made as a plain call or message, an answer goes nowhere.
    ///
    /// # Errors
    ///
    /// The call itself, if it is of another type.
    #[allow(clippy::result_large_err, reason = "a box would allocate for each type that is tried")]
    pub fn into_request<T: Request>(self) -> Result<(T, Responder<T>), Self> {
        self.incoming.into_request().map_err(|incoming| Self { incoming, ..self })
    }

    /// The wire name of its type.
    pub fn name(&self) -> &'static str {
        self.incoming.declaration().name
    }

    /// The actor that it was made on. For a message this is an id that names no actor.
    pub fn actor(&self) -> ActorId {
        self.incoming.actor().unwrap_or_default()
    }

    /// The player who made it, or `None` if the server did.
    ///
    /// A server call is made by the player who owns its actor, and a message to the server by the
    /// first player on its machine. That holds for a listen server's host and offline too.
    pub fn sender(&self) -> Option<PlayerId> {
        self.sender
    }

    /// The tick at which it was made. For a call from a client, that is the client's word, but
    /// never later than the tick at which it arrived.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// What its sender saw as it made the call, for [`World::rewind`](crate::World::rewind).
    pub fn seen(&self) -> Seen {
        self.seen
    }
}

/// Leaves out the arguments, which need not be `Debug`.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_struct("Call");
        call.field("name", &self.name()).field("actor", &self.incoming.actor());
        call.field("sender", &self.sender).field("tick", &self.tick).finish_non_exhaustive()
    }
}
