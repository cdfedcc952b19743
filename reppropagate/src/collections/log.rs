use crate::Mark;
use crate::receiver::CopyOf;
use repnet_netcore::memory::TRIM_TICKS;
use std::mem;

/// Edits that a log holds beyond one for each item, before it gives up on listing them.
const SPARE_EDITS: usize = 64;

/// How much of a collection has to be looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// The items that the log lists.
    Listed,
    /// Also any item whose flag is set, since an iterator lent them all.
    Flagged,
    /// Every item, in place of whatever the table holds.
    Everything,
}

/// What happened to a collection since it last reported. Items are found by `W` and named by `R`.
#[derive(Debug)]
pub(super) struct Log<W, R> {
    mark: Mark,
    extent: Extent,
    /// For how many reports in a row the lists have been far larger than was needed.
    roomy_reports: u8,
    pub(super) written: Vec<W>,
    pub(super) removed: Vec<R>,
    pub(super) copy_of: CopyOf,
}

impl<W, R> Log<W, R> {
    /// A log that lists nothing until its first report, so that a client's copy never fills one.
    pub(super) const fn new() -> Self {
        Self {
            mark: Mark::NONE,
            extent: Extent::Everything,
            roomy_reports: 0,
            written: Vec::new(),
            removed: Vec::new(),
            copy_of: CopyOf::NONE,
        }
    }

    /// Flags an item of a collection of `len`, and lists it unless it was flagged already.
    #[inline]
    pub(super) fn write(&mut self, is_dirty: &mut bool, len: usize, item: impl FnOnce() -> W) {
        self.copy_of = CopyOf::NONE;
        if !mem::replace(is_dirty, true) && self.has_room(len) {
            self.written.push(item());
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, len: usize, item: impl FnOnce() -> R) {
        self.copy_of = CopyOf::NONE;
        if self.has_room(len) {
            self.removed.push(item());
        }
    }

    #[inline]
    fn has_room(&mut self, len: usize) -> bool {
        if self.written.len() + self.removed.len() >= len + SPARE_EDITS {
            self.widen(Extent::Everything);
        }
        self.extent != Extent::Everything
    }

    pub(super) fn widen(&mut self, extent: Extent) {
        self.copy_of = CopyOf::NONE;
        self.extent = self.extent.max(extent);
        if extent == Extent::Everything {
            self.written.clear();
            self.removed.clear();
        }
    }

    /// Starts a report to `table`. The caller then drains both lists and clears the flags.
    pub(super) fn report(&mut self, whole: bool, table: Option<&mut Mark>) -> Extent {
        if !self.mark.pair(table) || whole {
            // Being listed is no edit.
            let copy_of = self.copy_of;
            self.widen(Extent::Everything);
            self.copy_of = copy_of;
        }
        self.trim();
        let next = if self.mark.is_paired() { Extent::Listed } else { Extent::Everything };
        mem::replace(&mut self.extent, next)
    }

    /// Gives back the room that a burst of edits needed.
    fn trim(&mut self) {
        let needed = self.written.len() + self.removed.len() + SPARE_EDITS;
        let is_roomy = self.written.capacity() + self.removed.capacity() > 8 * needed;
        self.roomy_reports = if is_roomy { self.roomy_reports + 1 } else { 0 };
        if u64::from(self.roomy_reports) == TRIM_TICKS {
            self.written.shrink_to(needed);
            self.removed.shrink_to(needed);
            self.roomy_reports = 0;
        }
    }
}
