//! Dividing an allowance, so that live actors keep half of it.
//!
//! Removals, last states and required state are *owed*: they ignore priority, and a game can make
//! any amount of them. So they go first, but on one half only. What either side leaves passes to the
//! other.
//!
//! ```text
//! │◀──────────────── allowance ────────────────▶│
//! │ closings │ required │ pieces │ updates      │
//! │◀────── owed ───────▶│◀──────── live ───────▶│
//! ```

/// What one tick's division leaves for the next.
#[derive(Debug, Default)]
pub(super) struct Share {
    /// How far what is owed has got ahead while live actors waited. An item can be larger than a
    /// whole allowance, so the halves hold only over time.
    lead_bytes: usize,
    /// Closings crowded required state out, so they leave the next turn to it.
    pub(super) closings_yield: bool,
    /// Pieces of live actors used all the allowance, so they leave the next turn to updates.
    pub(super) pieces_yield: bool,
}

impl Share {
    /// How much of this allowance goes to what is owed before live actors have their turn.
    #[inline]
    pub(super) fn owed_limit(&self, allowance_bytes: Option<usize>) -> usize {
        allowance_bytes
            .map_or(usize::MAX, |bytes| bytes.saturating_sub(self.lead_bytes).div_ceil(2))
    }

    /// Notes what each side got in a tick.
    #[inline]
    pub(super) fn settle(&mut self, owed_bytes: usize, live_bytes: usize, live_waits: bool) {
        let lead_bytes = self.lead_bytes.saturating_add(owed_bytes).saturating_sub(live_bytes);
        self.lead_bytes = if live_waits { lead_bytes } else { 0 };
    }
}
