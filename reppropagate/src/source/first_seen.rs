//! The oldest revision that sees each moving actor's change of this tick.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Worked out once for all connections, and only when one of an older revision asks.
#[derive(Debug, Default)]
pub(super) struct FirstSeen {
    /// Counts the ticks. A cell from another is empty.
    epoch: u32,
    /// By actor: an epoch, and a revision in the low half. `None` if the registry has no revisions.
    cells: Option<Vec<AtomicU64>>,
}

impl FirstSeen {
    pub(super) fn new(has_revisions: bool) -> Self {
        Self { epoch: 0, cells: has_revisions.then(Vec::new) }
    }

    pub(super) fn begin(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
    }

    pub(super) fn resize(&mut self, actors: usize) {
        let Some(cells) = &mut self.cells else { return };
        let shrinks = actors < cells.len();
        cells.resize_with(actors, AtomicU64::default);
        if shrinks {
            cells.shrink_to_fit();
        }
    }

    /// What is released of this actor in the next tick is older than that, so it spares no revision.
    #[inline]
    pub(super) fn note_wait(&mut self, actor: u32) {
        if let Some(cells) = &mut self.cells {
            *cells[actor as usize].get_mut() = cell(self.epoch.wrapping_add(1), 0);
        }
    }

    /// Threads that race to `find` it store the same.
    #[inline]
    pub(super) fn get_or_find(&self, actor: u32, find: impl FnOnce() -> u32) -> u32 {
        let Some(cells) = &self.cells else { return 0 };
        let known = cells[actor as usize].load(Relaxed);
        if (known >> 32) as u32 == self.epoch {
            return known as u32;
        }
        let revision = find();
        cells[actor as usize].store(cell(self.epoch, revision), Relaxed);
        revision
    }
}

fn cell(epoch: u32, revision: u32) -> u64 {
    u64::from(epoch) << 32 | u64::from(revision)
}
