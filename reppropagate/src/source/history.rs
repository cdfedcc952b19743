//! The undo log. Each tick lists the words that actors had before they changed in it, and each
//! record points to the actor's previous one. In a long streak it can also *leap* to the eighth before.
//!
//! ```text
//! tick 7   … │ rested, previous, conditions, leap, words │ …
//!                ▲
//! tick 9   … │ 2, ●, conditions, leap, words │ …
//!                ▲
//! row      changed = 9, record
//! ```

use super::row::{Record, Row, STREAK_TICKS};
use crate::wire::{MAX_BASELINE_AGE, Span, Stamp};
use crate::{Condition, Facts};
use repnet_netcore::memory::Peak;
use repnet_netcore::prefetch;

/// Where a record has the conditions that changed.
const CONDITIONS: usize = 2;

#[derive(Debug)]
pub(super) struct History {
    /// Indexed by the low bits of the tick.
    logs: Vec<Vec<u32>>,
    ticks: u64,
    /// The lengths of the longest log and of the runner-up. Every log has room for the second, so
    /// that a steady load stops allocating after one lap and a single busy tick costs one log.
    longest: [usize; 2],
    peak: Peak,
}

/// An actor as it was just before one change.
pub(super) struct Undo<'a> {
    pub(super) previous_change: Stamp,
    pub(super) previous_record: Record,
    pub(super) leap: Record,
    /// The actor's words, and whatever follows them.
    pub(super) words: &'a [u32],
}

/// What an actor was before the first change that a connection may see and has not acknowledged.
pub(super) enum Past<'a> {
    Unchanged,
    /// When such changes were made, and the words before the first with whatever follows them.
    Before(Span, &'a [u32]),
    Forgotten,
}

impl History {
    pub(super) fn new(ticks: u32) -> Self {
        let ticks = ticks.clamp(1, MAX_BASELINE_AGE);
        let logs = vec![vec![]; ticks.next_power_of_two() as usize];
        Self { logs, ticks: ticks.into(), longest: [0; 2], peak: Peak::default() }
    }

    #[inline]
    fn slot(&self, tick: Stamp) -> usize {
        tick as usize & (self.logs.len() - 1)
    }

    /// Starts the log of `now`, after that of `last`.
    pub(super) fn begin(&mut self, last: Stamp, now: Stamp) {
        let ([first, second], len) = (self.longest, self.logs[self.slot(last)].len());
        self.longest = [first.max(len), second.max(first.min(len))];
        self.peak.note(len * size_of::<u32>());
        let (slot, room) = (self.slot(now), self.longest[1]);
        let log = &mut self.logs[slot];
        log.clear();
        if log.capacity() < room || self.peak.is_dwarfed_by(log.capacity() * size_of::<u32>()) {
            *log = Vec::with_capacity(room + room / 4);
        }
    }

    /// After an ebb, each log is cut down when its turn comes.
    pub(super) fn end_period(&mut self) {
        if self.peak.end_period(0).is_some() {
            self.longest = [0; 2];
        }
    }

    /// Notes that fields with these conditions are about to change in an actor with these words.
    #[inline(always)]
    pub(super) fn record(&mut self, row: &mut Row, now: Stamp, words: &[u32], changed: Condition) {
        let slot = self.slot(now);
        let log = &mut self.logs[slot];
        if row.changed != now {
            let rested = u32::try_from(now - row.changed).unwrap_or(u32::MAX);
            let previous = row.record;
            let leap = row.change(now, rested, Record(log.len() as u32), changed);
            log.extend_from_slice(&[rested, previous.0, changed.0, leap.0]);
            log.extend_from_slice(words);
        } else if let Some(record) = log.get_mut(row.record.0 as usize..) {
            record[CONDITIONS] |= changed.0;
        }
    }

    #[inline]
    pub(super) fn undo(&self, now: Stamp, change: Stamp, record: Record) -> Option<Undo<'_>> {
        self.read(now, change, record).map(|(undo, _)| undo)
    }

    /// A record, and the conditions that changed with it.
    #[inline]
    fn read(&self, now: Stamp, change: Stamp, record: Record) -> Option<(Undo<'_>, Condition)> {
        if now - change >= self.ticks {
            return None;
        }
        let record = self.logs[self.slot(change)].get(record.0 as usize..)?;
        let (&[rested, previous, conditions, leap], words) = record.split_first_chunk()?;
        let previous_change = change - u64::from(rested);
        let undo =
            Undo { previous_change, previous_record: Record(previous), leap: Record(leap), words };
        Some((undo, Condition(conditions)))
    }

    /// Walks back through an actor's changes after `acked`, to the first that `facts` admit.
    #[inline(always)]
    pub(super) fn past(&self, row: &Row, now: Stamp, facts: Facts, acked: Stamp) -> Past<'_> {
        let ((mut change, mut record), mut past) = (row.shortcut(acked), Past::Unchanged);
        // What a shortcut leaves out is for everyone to see.
        let mut last_change = (change != row.changed).then_some(row.changed);
        while change > acked {
            let Some((undo, conditions)) = self.read(now, change, record) else {
                return Past::Forgotten;
            };
            if facts.admits(conditions) {
                let rest = (now - *last_change.get_or_insert(change)) as u32;
                past = Past::Before(Span { age: (now - change) as u32 + 1, rest }, undo.words);
            }
            (change, record) =
                match change - acked > STREAK_TICKS as u64 && undo.leap != Record::SPAWNED {
                    true => (change - STREAK_TICKS as u64, undo.leap),
                    false => (undo.previous_change, undo.previous_record),
                };
        }
        past
    }

    /// Asks for the record that [`past`](Self::past) is likely to end at.
    #[inline]
    pub(super) fn prefetch(&self, row: &Row, acked: Stamp) {
        let (change, record) = row.shortcut(acked);
        let log = &self.logs[self.slot(change)];
        [0usize, 8]
            .into_iter()
            .for_each(|word| prefetch::item(log, word.wrapping_add(record.0 as usize)));
    }
}
