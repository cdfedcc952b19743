use crate::envelope::{CallId, Header};
use crate::{Declaration, Rpc};
use repnet_netcore::{ActorId, Tick};
use smallbox::SmallBox;
use std::any::Any;
use std::fmt;

/// Arguments of up to 48 B need no allocation.
pub(crate) type Arguments = SmallBox<dyn Any + Send, [u64; 6]>;

/// A call that has arrived.
pub struct Incoming {
    pub(crate) id: CallId,
    declaration: &'static Declaration,
    actor: Option<ActorId>,
    tick: Tick,
    pub(crate) arguments: Arguments,
    argument_bytes: u32,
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
        Self { id, declaration, actor, tick, arguments, argument_bytes }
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
}

impl fmt::Debug for Incoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Not the tick, into which a sender may have packed more: `repnet` adds what its client saw.
        let Self { declaration, actor, argument_bytes, .. } = self;
        let mut call = f.debug_struct(declaration.name);
        call.field("actor", actor).field("argument_bytes", argument_bytes).finish_non_exhaustive()
    }
}
