//! Giving memory back after a burst, without allocating in a steady tick.
//!
//! A buffer keeps its capacity from tick to tick. Its owner notes how much it needs, and once in a
//! period asks whether that has ebbed:
//!
//! ```text
//! needed  ▁▂▁█▂▁▂▁│▂▁▂▁▂▂▁▂│▁▂▂▁▂▁▂▁│
//! kept    ▂▂▂█████│████████│▄▄▄▄▄▄▄▄│   cut after a whole period under a quarter of the highest
//! ```

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

/// The length of a period.
pub const TRIM_TICKS: u64 = 128;
/// The length of a period for an owner that is told the time and has no ticks to count.
pub(crate) const TRIM_SECONDS: u64 = 4;
/// So little is not worth giving back.
const SLACK_BYTES: usize = 8192;

/// Marks off periods of four seconds, for an owner that is told the time and has no ticks to count.
#[derive(Debug, Default)]
pub struct TrimTimer {
    period: u64,
}

impl TrimTimer {
    /// Whether a period has ended since it was last asked. `now` may jump, and go backwards.
    #[inline]
    pub fn is_due(&mut self, now: Duration) -> bool {
        let period = now.as_secs() / TRIM_SECONDS;
        let is_due = period != self.period;
        if is_due {
            self.period = period;
        }
        is_due
    }
}

/// The most memory that something has needed, in bytes.
#[derive(Debug, Default)]
pub struct Peak {
    /// In this period.
    recent: usize,
    /// In earlier ones, since the last ebb.
    earlier: usize,
}

impl Peak {
    /// Notes a need.
    #[inline]
    pub fn note(&mut self, needed_bytes: usize) {
        self.recent = self.recent.max(needed_bytes);
    }

    /// Whether a buffer is larger than any need since the last ebb explains.
    #[inline]
    pub fn is_dwarfed_by(&self, bytes: usize) -> bool {
        bytes > 4 * self.earlier.max(self.recent) + SLACK_BYTES
    }

    /// Returns how far to trim, if the need has ebbed. `needed_bytes` is the need right now.
    pub fn end_period(&mut self, needed_bytes: usize) -> Option<Trim> {
        let recent = std::mem::replace(&mut self.recent, needed_bytes).max(needed_bytes);
        let has_ebbed = self.earlier > 4 * recent + SLACK_BYTES;
        self.earlier = if has_ebbed { recent } else { self.earlier.max(recent) };
        has_ebbed.then(|| Trim::to(2 * recent + SLACK_BYTES))
    }
}

/// Cuts buffers down to a size, or to their contents if those are larger.
#[derive(Clone, Copy, Debug)]
pub struct Trim {
    bytes: usize,
}

impl Trim {
    /// To this many bytes for each buffer.
    pub const fn to(bytes: usize) -> Self {
        Self { bytes }
    }

    /// Trims a vector.
    #[inline]
    pub fn vec<T>(self, buffer: &mut Vec<T>) {
        buffer.shrink_to(self.bytes / size_of::<T>().max(1));
    }

    /// Trims a queue.
    pub fn deque<T>(self, buffer: &mut VecDeque<T>) {
        buffer.shrink_to(self.bytes / size_of::<T>().max(1));
    }

    /// Trims a set.
    pub fn set<T: Eq + Hash>(self, set: &mut HashSet<T, impl BuildHasher>) {
        set.shrink_to(self.bytes / size_of::<T>().max(1));
    }

    /// Trims a map.
    pub fn map<K: Eq + Hash, V>(self, map: &mut HashMap<K, V, impl BuildHasher>) {
        map.shrink_to(self.bytes / size_of::<(K, V)>().max(1));
    }
}

/// Shrinks a vector that has lost most of its items. It suits a table of what is alive, and not a
/// buffer that is emptied in each tick.
pub fn shrink_if_sparse<T>(table: &mut Vec<T>) {
    if table.capacity() > 4 * table.len() + SLACK_BYTES / size_of::<T>().max(1) {
        table.shrink_to(2 * table.len());
    }
}

/// Shrinks a map that has lost most of its items, for an owner that has no ticks to count.
pub fn shrink_map_if_sparse<K: Eq + Hash, V>(map: &mut HashMap<K, V, impl BuildHasher>) {
    if map.capacity() > 8 * map.len() + 1024 {
        map.shrink_to(2 * map.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ebbs<const N: usize>(needs: [usize; N]) -> [bool; N] {
        let mut peak = Peak::default();
        needs.map(|need| {
            peak.note(need << 20);
            peak.end_period(0).is_some()
        })
    }

    #[test]
    fn a_burst_ebbs_once_after_a_whole_quiet_period() {
        assert_eq!(ebbs([1, 90, 1, 1]), [false, false, true, false]);
    }

    #[test]
    fn a_timer_is_due_once_in_each_period_whichever_way_the_clock_goes() {
        let mut timer = TrimTimer::default();
        let due = [0, 3, 4, 7, 900, 1, 2].map(|now| timer.is_due(Duration::from_secs(now)));
        assert_eq!(due, [false, false, true, false, true, true, false]);
    }

    #[test]
    fn a_load_that_only_wavers_never_ebbs_and_a_slow_decline_does() {
        assert_eq!(ebbs([8, 2, 8, 3]), [false; 4]);
        assert_eq!(ebbs([16, 8, 4, 2]), [false, false, false, true]);
    }
}
