/// How much one connection may be sent in a tick.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub(super) chunk_bytes: usize,
    pub(super) allowance_bytes: Option<usize>,
    pub(super) overhead_bytes: usize,
}

impl Room {
    /// Any number of chunks of up to this size. Less than 64 counts as 64, and more than 65,536 as
    /// that.
    pub fn new(chunk_bytes: usize) -> Self {
        Self { chunk_bytes, allowance_bytes: None, overhead_bytes: 0 }
    }

    /// Sets a budget, or lifts it. Staging stops after the item that reaches it, so it is passed by
    /// one item at most. With 0, changes are only noted for later.
    #[must_use]
    pub fn allowance_bytes(self, allowance_bytes: Option<usize>) -> Self {
        Self { allowance_bytes, ..self }
    }

    /// Sets what each chunk costs the budget besides its own bytes.
    #[must_use]
    pub fn overhead_bytes(self, overhead_bytes: usize) -> Self {
        Self { overhead_bytes, ..self }
    }
}

/// What [`Sender::stage`](crate::Sender::stage) did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Staged {
    pub(super) bytes: usize,
    pub(super) is_backlogged: bool,
}

impl Staged {
    /// The size of the chunks, with their overhead.
    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// Whether the allowance left something unsent.
    pub fn is_backlogged(self) -> bool {
        self.is_backlogged
    }
}

/// How an unreliable call can be sure of finding its actor's current state on the client, from
/// [`Sender::vouch`](crate::Sender::vouch).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vouch {
    /// The client has that state, or the chunk that was named brings it.
    Current,
    /// This new chunk brings it, and must go in the call's packet.
    Extra(usize),
    /// The actor is not held, waits for its earlier removal, or does not fit a chunk.
    Unavailable,
}
