/// How much one connection may be sent in a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Room {
    /// The largest chunk. Less than 64 counts as 64, and more than 65,536 as that.
    pub chunk_bytes: usize,
    /// The budget, if there is one. Staging stops after the item that reaches it, so it is
    /// passed by one item at most. With 0, changes are only noted for later.
    pub allowance_bytes: Option<usize>,
    /// What each chunk costs the budget besides its own bytes.
    pub overhead_bytes: usize,
}

impl Room {
    /// Any number of chunks of up to this size.
    pub const fn new(chunk_bytes: usize) -> Self {
        Self { chunk_bytes, allowance_bytes: None, overhead_bytes: 0 }
    }

    /// Sets [`allowance_bytes`](field@Self::allowance_bytes).
    #[must_use]
    pub const fn allowance_bytes(self, allowance_bytes: Option<usize>) -> Self {
        Self { allowance_bytes, ..self }
    }

    /// Sets [`overhead_bytes`](field@Self::overhead_bytes).
    #[must_use]
    pub const fn overhead_bytes(self, overhead_bytes: usize) -> Self {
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
    pub const fn bytes(self) -> usize {
        self.bytes
    }

    /// Whether the allowance left something unsent.
    pub const fn is_backlogged(self) -> bool {
        self.is_backlogged
    }
}
