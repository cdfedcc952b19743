use crate::envelope::{CallId, Header, Kind};
use crate::requests::{Refuser, Ticket};
use crate::{Declaration, DropReason, Request, Responder, Rpc};
use repnet_netcore::{ActorId, Tick};
use smallbox::SmallBox;
use std::any::Any;
use std::fmt;

/// Arguments of up to 48 B need no allocation.
pub(crate) type Arguments = SmallBox<dyn Any + Send, [u64; 6]>;

/// A call's part in a request. The numbers are the asker's.
pub(crate) enum RequestRole {
    Call,
    Request(u64),
    /// A request that [`Requests`](crate::Requests) has received.
    Owed(Ticket),
    Reply(u64),
    Notice(u64),
}

/// A call that has arrived.
pub struct Incoming {
    pub(crate) id: CallId,
    declaration: &'static Declaration,
    actor: Option<ActorId>,
    tick: Tick,
    pub(crate) arguments: Arguments,
    argument_bytes: u32,
    pub(crate) role: RequestRole,
}

impl Incoming {
    #[inline(always)]
    pub(crate) fn new(
        header: &Header<'_>,
        declaration: &'static Declaration,
        arguments: Arguments,
    ) -> Self {
        let Header { id, actor, tick, .. } = *header;
        let argument_bytes = header.arguments.len().try_into().unwrap_or(u32::MAX);
        let role = match header.kind {
            Kind::Call => RequestRole::Call,
            Kind::Request(number) => RequestRole::Request(number),
            Kind::Reply(number) => RequestRole::Reply(number),
            Kind::Notice(number) => RequestRole::Notice(number),
        };
        Self { id, declaration, actor, tick, arguments, argument_bytes, role }
    }

    /// How its type travels.
    #[inline]
    pub fn declaration(&self) -> &'static Declaration {
        self.declaration
    }

    /// The actor that it was made on. `None` for a message.
    pub fn actor(&self) -> Option<ActorId> {
        self.actor
    }

    /// The tick at which the sender says that it was made.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The size of its arguments on the wire.
    pub fn argument_bytes(&self) -> usize {
        self.argument_bytes as usize
    }

    /// Its arguments, if it is a `T`.
    pub fn args<T: Rpc>(&self) -> Option<&T> {
        self.arguments.downcast_ref()
    }

    /// Takes its arguments, if it is a `T`.
    pub fn into_args<T: Rpc>(self) -> Option<T> {
        self.arguments.downcast().ok().map(SmallBox::into_inner)
    }

    /// Takes its arguments and the right to answer it, if it is a `T`. If it was made as a plain
    /// call, an answer goes nowhere.
    ///
    /// # Errors
    /// The call itself, if it is of another type.
    #[allow(clippy::result_large_err, reason = "a box would allocate for each type that is tried")]
    pub fn into_request<T: Request>(self) -> Result<(T, Responder<T>), Self> {
        match self.arguments.downcast::<T>() {
            Ok(arguments) => {
                let ticket =
                    if let RequestRole::Owed(ticket) = self.role { Some(ticket) } else { None };
                Ok((arguments.into_inner(), Responder::new(ticket)))
            }
            Err(arguments) => Err(Self { arguments, ..self }),
        }
    }

    /// Drops a call that has not run. If it is a request, its asker is told that it was refused.
    pub fn reject(self, reason: DropReason) {
        self.refuser().into_iter().for_each(|refuser| refuser.refuse(reason.into()));
    }

    #[inline]
    pub(crate) fn refuser(&self) -> Option<&Refuser> {
        if let RequestRole::Owed(ticket) = &self.role { Some(ticket.refuser()) } else { None }
    }
}

impl fmt::Debug for Incoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Not the tick, into which a sender may have packed more: `repnet` adds what its client saw.
        let Self { declaration, actor, argument_bytes, .. } = self;
        let mut call = f.debug_struct(declaration.name);
        call.field("actor", actor).field("argument_bytes", argument_bytes).finish_non_exhaustive()
    }
}
