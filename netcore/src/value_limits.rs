//! The limits that keep a few hostile bytes from becoming a deep stack or a large heap. A writer
//! holds itself to them too, so that a value that would be refused fails where it is sent.

/// How many boxes and collections a value may have inside one another, unless another limit is set.
pub const DEFAULT_MAX_NESTING: u32 = 32;
/// A box or a collection may decode into this much memory, and `BYTES_PER_BIT` for each of its bits.
pub(crate) const FREE_BYTES: usize = 256 << 10;
pub(crate) const BYTES_PER_BIT: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueLimits {
    pub(crate) max_depth: u32,
    depth: u32,
    /// Where the outermost box or collection began.
    start_bits: usize,
    spent_bytes: usize,
}

impl ValueLimits {
    pub(crate) const DEFAULT: Self =
        Self { max_depth: DEFAULT_MAX_NESTING, depth: 0, start_bits: 0, spent_bytes: 0 };

    pub(crate) fn levels_left(&self) -> u32 {
        self.max_depth.saturating_sub(self.depth)
    }

    /// Steps into a box or a collection, unless that would be too deep.
    #[inline]
    pub(crate) fn enter(&mut self, position_bits: usize) -> bool {
        if self.depth == 0 {
            (self.start_bits, self.spent_bytes) = (position_bits, 0);
        }
        let allowed = self.depth < self.max_depth;
        self.depth += u32::from(allowed);
        allowed
    }

    #[inline]
    pub(crate) fn leave(&mut self) {
        debug_assert!(self.depth > 0, "each `leave` follows an `enter`");
        self.depth -= 1;
    }

    /// Counts memory that the value takes, and says whether its bits so far pay for all of it.
    #[inline]
    pub(crate) fn spend(&mut self, bytes: usize, position_bits: usize) -> bool {
        self.spent_bytes = self.spent_bytes.saturating_add(bytes);
        let earned = position_bits.abs_diff(self.start_bits).saturating_mul(BYTES_PER_BIT);
        self.spent_bytes.saturating_sub(FREE_BYTES) <= earned
    }
}

impl Default for ValueLimits {
    fn default() -> Self {
        Self::DEFAULT
    }
}
