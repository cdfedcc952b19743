//! Writing and reading what lives on the heap, within the limits on depth and memory.

use super::Fit;
use crate::{BitReader, BitWriter, DecodeError};

impl BitWriter {
    /// Sets how many boxes and collections a value may have inside one another (32).
    #[must_use]
    pub const fn with_max_nesting(mut self, levels: u32) -> Self {
        self.limits.max_depth = levels;
        self
    }

    /// Gives [`Fit::Failed`], and keeps the cause for the error or the warning that follows.
    #[cold]
    pub fn fail(&mut self, cause: &'static str) -> Fit {
        self.failure.get_or_insert(cause);
        Fit::Failed
    }

    /// Why a write has [failed](Fit::Failed) since the stream was last cleared, as far as is known.
    pub fn failure(&self) -> &'static str {
        self.failure.unwrap_or("a codec failed, or it nests too deeply")
    }

    /// Writes the contents of a box or a collection.
    #[inline(always)]
    pub(super) fn nested(&mut self, write: impl FnOnce(&mut Self) -> Fit) -> Fit {
        if !self.limits.enter(self.len_bits()) {
            return Fit::Failed;
        }
        let fit = write(self);
        self.limits.leave();
        fit
    }

    /// Writes one item that will live on the heap, in at least one bit.
    #[inline]
    pub(super) fn item(&mut self, bytes: usize, write: impl FnOnce(&mut Self) -> Fit) -> Fit {
        let start = self.len_bits();
        let fit = write(self);
        if self.len_bits() == start {
            self.write_bool(false);
        }
        if self.limits.spend(bytes, self.len_bits()) { fit } else { Fit::Failed }
    }
}

impl BitReader<'_> {
    /// Sets how many boxes and collections a value may have inside one another (32).
    #[must_use]
    pub const fn with_max_nesting(mut self, levels: u32) -> Self {
        self.limits.max_depth = levels;
        self
    }

    #[inline(always)]
    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        if !self.limits.enter(self.remaining_bits()) {
            return Err(DecodeError::Invalid("nesting: the value is too deep"));
        }
        let value = read(self);
        self.limits.leave();
        value
    }

    #[inline]
    pub(super) fn item<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<T, DecodeError> {
        let start = self.remaining_bits();
        let item = read(self)?;
        if self.remaining_bits() == start {
            self.skip(1)?;
        }
        if !self.limits.spend(size_of::<T>(), self.remaining_bits()) {
            return Err(DecodeError::Invalid("size: the value is far larger than its encoding"));
        }
        Ok(item)
    }
}
