//! One write, on the wire and as the server's game gets it.
//!
//! ```text
//! section = (epoch  length  write)...
//! write   = number  baseline's age  time  teleports  delta
//! ```
//!
//! The last three are steps from the baseline, which is an earlier write that was acknowledged, or
//! with an age of 0 the value that the epoch began with.

use super::LentFields;
use super::snapshot::Snapshot;
use crate::Replicate;
use repnet_netcore::DecodeError;
use std::fmt;
use std::time::Duration;

/// A write has only so many of the low bits of its number.
pub(super) const NUMBER_BITS: u32 = 16;
pub(super) const AGE_BITS: u32 = 5;
/// A baseline is at most this many writes old.
pub(super) const MAX_AGE: u64 = (1 << AGE_BITS) - 1;
/// All but the delta take no more than this.
pub(super) const MAX_HEADER_BYTES: usize = 24;

/// A borrower's copy at one time.
#[derive(Clone, Debug, Default)]
pub(super) struct Version {
    /// Counts the writes that were sent in the epoch. Its first value is number 0.
    pub(super) number: u64,
    /// By the borrower's clock, since the epoch's first value. It wraps.
    pub(super) time_ms: u32,
    pub(super) teleports: u8,
    pub(super) value: Snapshot,
}

impl Version {
    pub(super) fn copy_from(&mut self, other: &Self) {
        (self.number, self.time_ms, self.teleports) =
            (other.number, other.time_ms, other.teleports);
        self.value.clone_from(&other.value);
    }
}

/// Versions that are out of use, so that a steady run of writes allocates nothing.
#[derive(Debug, Default)]
pub(super) struct Spares(Vec<Version>);

impl Spares {
    pub(super) fn copy_of(&mut self, version: &Version) -> Version {
        let mut copy = self.0.pop().unwrap_or_default();
        copy.copy_from(version);
        copy
    }

    pub(super) fn give(&mut self, version: Version) {
        if self.0.len() <= MAX_AGE as usize {
            self.0.push(version);
        }
    }
}

/// A borrower's newest value, from [`Lender::write`](super::Lender::write).
pub struct Write<'a> {
    pub(super) fields: &'a LentFields,
    pub(super) old: &'a Version,
    pub(super) new: &'a Version,
    pub(super) max_nesting: u32,
}

impl Write<'_> {
    /// The time since the last value that was accepted, or since the epoch's first. It is the
    /// borrower's word, and may be any lie.
    pub fn claimed_time(&self) -> Duration {
        Duration::from_millis(self.new.time_ms.wrapping_sub(self.old.time_ms).into())
    }

    /// Whether the borrower has [marked a teleport](super::Borrower::mark_teleport) since then.
    pub fn is_teleport(&self) -> bool {
        self.new.teleports != self.old.teleports
    }

    /// Writes the fields that it changes into the server's value, or into a copy to check.
    ///
    /// # Errors
    /// If `T` is not the type that was lent.
    pub fn apply<T: Replicate>(&self, value: &mut T) -> Result<(), DecodeError> {
        let change = (Some(&self.old.value), &self.new.value);
        self.fields.apply(change, value, self.max_nesting, &mut drop)
    }
}

impl fmt::Debug for Write<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Write").field("number", &self.new.number).finish_non_exhaustive()
    }
}
