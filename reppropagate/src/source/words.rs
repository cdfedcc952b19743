//! The words of all actors, in one array.
//!
//! Each actor has one run. A run that is freed waits for an actor with as many words, in a list
//! that goes through the first word of each. Gaps that nothing fits are closed by packing.
//!
//! ```text
//!            0         4       7     9
//! all      │ a a a a │ 9 . . │ b b │ ∎ . . │      free[3] = 4, which leads to 9
//! ```

use repnet_netcore::memory::Peak;
use std::collections::HashMap;

const END_OF_LIST: u32 = u32::MAX;
/// Smaller gaps are not worth packing for.
const MIN_GAP_WORDS: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct Words {
    pub(super) all: Vec<u32>,
    /// By length, the first free run.
    free: HashMap<usize, u32, foldhash::fast::FixedState>,
    used: usize,
    peak: Peak,
}

impl Words {
    /// Whether to [`pack`](Self::pack) rather than grow for a run of `len`. Packing visits all
    /// `rows`, so the gaps must pay for that too.
    pub(super) fn should_pack_for(&self, len: usize, rows: usize) -> bool {
        self.all.len() + len > self.all.capacity()
            && self.all.len() - self.used > (self.used / 8 + rows / 4).max(MIN_GAP_WORDS)
            && self.free.get(&len).is_none_or(|&first| first == END_OF_LIST)
    }

    /// The start of a run of `len` words, which may hold anything.
    pub(super) fn allocate(&mut self, len: usize) -> u32 {
        if len == 0 {
            return 0;
        }
        self.used += len;
        self.peak.note(self.used * size_of::<u32>());
        if let Some(first) = self.free.get_mut(&len).filter(|first| **first != END_OF_LIST) {
            return std::mem::replace(first, self.all[*first as usize]);
        }
        let start = self.all.len();
        if start + len > self.all.capacity() {
            self.all.reserve_exact(len + start / 2);
        }
        self.all.resize(start + len, 0);
        u32::try_from(start).expect("all actors together have under 16 GiB of words")
    }

    pub(super) fn free(&mut self, start: u32, len: usize) {
        if len > 0 {
            self.all[start as usize] = self.free.insert(len, start).unwrap_or(END_OF_LIST);
            self.used -= len;
        }
    }

    /// Moves these runs, which are all that are in use, side by side into a smaller array.
    pub(super) fn pack<'a>(&mut self, runs: impl Iterator<Item = (&'a mut u32, usize)>) {
        let mut packed = Vec::with_capacity(self.used + self.used / 2);
        for (start, len) in runs.filter(|&(_, len)| len > 0) {
            let old_start = std::mem::replace(start, packed.len() as u32);
            packed.extend_from_slice(self.get(old_start, len));
        }
        assert_eq!(packed.len(), self.used, "every run belongs to one row");
        (self.all, self.free) = (packed, HashMap::default());
    }

    /// Returns whether so few are in use by now that they should be packed.
    pub(super) fn end_period(&mut self) -> bool {
        self.peak.end_period(self.used * size_of::<u32>()).is_some()
    }

    #[inline]
    pub(super) fn get(&self, start: u32, len: usize) -> &[u32] {
        &self.all[start as usize..][..len]
    }

    pub(super) fn in_use(&self) -> usize {
        self.used
    }
}
