//! The hot loop: copying deltas that share a form into a chunk.
//!
//! Nearly every item of a busy tick is a short gap, [`Op::SameForm`] and a payload that some other
//! connection has had encoded already. So an item is two lookups and one unaligned store:
//!
//! ```text
//! due      0 1 1 0 0 1 …     the page's channels that need an update, lowest first
//!            │ │     │
//!            ▼ ▼     ▼
//! chunk    … gap op payload │ gap op payload │ gap op payload …
//!            └─┬──┘ └──┬──┘
//!            HEADS   the channel's case, if that is in this form
//! ```
//!
//! The channels of a run have the same facts and acknowledged tick, so it reads only their actors and
//! reaches. Where those too are the same as an earlier connection's, a [`Rerun`] saves every lookup.
//!
//! A run stops at the first channel that it cannot take, or eight bytes before the chunk's end, and
//! the plain path goes on from there. It writes the bits that the plain path would have.

use super::cases::Cases;
use super::cursor::{Cursor, gamma};
use super::forms::FormId;
use super::reruns::{MIN_CHANNELS, Rerun, RunKey};
use crate::Source;
use crate::pairs::{PAGE, Pair, Pairs, Updated};
use crate::wire::{Op, ones};
use std::hint::select_unpredictable;

/// For each short gap, what comes before a payload in the current form, and its length.
type Heads = [(u16, u8); 2 * PAGE - 1];

/// Those of a sparse chunk, and of a dense one.
static HEADS: [Heads; 2] = {
    let (mut heads, mut gap) = ([[(0, 0); 2 * PAGE - 1]; 2], 0);
    while gap < heads[0].len() {
        let (code, len) = gamma(gap as u32);
        let (head, len) = ((code | Op::SameForm.code() << len) as u16, len as u8 + 1);
        heads[0][gap] = (head, len);
        heads[1][gap] = if gap == 0 { (1, 1) } else { (head << 1, len + 1) };
        gap += 1;
    }
    heads
};

/// Deltas on their way into the open chunk.
pub(super) struct Run<'a> {
    pub(super) source: &'a Source,
    pub(super) cases: &'a mut Cases,
    /// The facts and the acknowledged tick that its channels share.
    pub(super) like: Pair,
    pub(super) form: FormId,
    pub(super) is_dense: bool,
    /// A delta longer than this is no case, since it fits no chunk.
    pub(super) limit_bits: usize,
    /// The buffer, up to where the chunk must end.
    pub(super) window: &'a mut [u8],
    pub(super) cursor: Cursor,
    /// The channel that a gap of zero stands for. For a page's run it counts from the page's first.
    pub(super) next: u32,
}

impl Run<'_> {
    /// Copies the channels of a `cohort`, and takes them out of it. It has them page by page, in ascending
    /// order, and no entry is empty. Returns how many entries it has emptied.
    #[inline(always)]
    pub(super) fn copy_cohort(&mut self, pages: &[Pairs], cohort: &mut [Updated]) -> usize {
        let mut emptied = 0;
        loop {
            // Where a page ends cannot be predicted, so that is no branch.
            let (rest, mut entry) = (&cohort[emptied..], 0);
            let mut due = rest.first().map_or(0, |it| it.channels);
            let mut reached = (0, due);
            self.copy_cached(std::iter::from_fn(|| {
                reached = (entry, due);
                let (page, at) = (rest.get(entry)?.page, due.trailing_zeros() % PAGE as u32);
                let (pairs, next) =
                    (&pages[page as usize], rest[(entry + 1).min(rest.len() - 1)].channels);
                due &= due.wrapping_sub(1);
                (entry, due) =
                    (entry + usize::from(due == 0), select_unpredictable(due == 0, next, due));
                Some((
                    page * PAGE as u32 + at,
                    pairs.actors()[at as usize],
                    pairs.reaches()[at as usize],
                ))
            }));
            emptied += reached.0;
            let Some(Updated { page, channels, .. }) = cohort.get_mut(emptied) else {
                return emptied;
            };
            *channels = reached.1;
            self.cursor.trim(self.window);
            let pair =
                pages[*page as usize].get_like(channels.trailing_zeros() as usize, self.like);
            if !self.cases.fetch(self.source, pair, self.limit_bits) {
                return emptied;
            }
        }
    }

    /// Copies a page's `due` channels, lowest first. Returns those that are left.
    #[inline(always)]
    pub(super) fn copy(&mut self, pairs: &Pairs, mut due: u64) -> u64 {
        let (actors, reaches) = (pairs.actors(), pairs.reaches());
        loop {
            let channels = ones(due).map(|at| (at as u32, actors[at % PAGE], reaches[at % PAGE]));
            if self.copy_cached(channels) > 0 {
                due &= u64::MAX.unbounded_shl(self.next);
            }
            if due == 0 {
                return 0;
            }
            self.cursor.trim(self.window);
            let pair = pairs.get_like(due.trailing_zeros() as usize, self.like);
            if !self.cases.fetch(self.source, pair, self.limit_bits) {
                return due;
            }
        }
    }

    /// Like [`copy`](Self::copy), from this page's rerun if it applies, or else into it.
    #[inline(never)]
    pub(super) fn copy_with(&mut self, rerun: &mut Rerun, pairs: &Pairs, due: u64) -> u64 {
        // The first one's gap depends on what came before, so it is no part of a rerun.
        let (first, mut rest) = (due & due.wrapping_neg(), due & (due - 1));
        if self.copy(pairs, first) != 0 {
            return due;
        }
        let Pair { facts, acked, .. } = self.like;
        let (epoch, form, is_dense) = (self.cases.epoch, self.form, self.is_dense);
        let key = RunKey { epoch, form, is_dense, facts, acked };
        if let Some(cursor) = rerun.repeat((key, pairs), due, self.cursor, self.window) {
            (self.cursor, self.next) = (cursor, rerun.channels().ilog2() + 1);
            rest = due ^ rerun.channels();
        }
        let start_bits = self.cursor.bits;
        let left = self.copy(pairs, rest);
        if rerun.is_blank() && (due ^ left).count_ones() >= MIN_CHANNELS {
            rerun.keep((key, pairs), due ^ left, self.window, start_bits..self.cursor.bits);
        }
        left
    }

    /// Takes channels with their actors and reaches, for as long as their cases are cached. Returns how
    /// many. Its state stays in registers.
    #[inline(always)]
    fn copy_cached(&mut self, channels: impl Iterator<Item = (u32, u32, u8)>) -> usize {
        let (probe, window) = (self.cases.probe(self.like), &mut *self.window);
        let (heads, form) = (&HEADS[usize::from(self.is_dense)], self.form);
        let (mut cursor, mut next, mut count) = (self.cursor, self.next, 0);
        for (channel, actor, reach) in channels {
            if let Some(&(head, head_bits)) = heads.get(channel.wrapping_sub(next) as usize)
                && let Some(payload) = probe.payload(actor, reach, form)
                && cursor.put_item(window, (head.into(), head_bits.into()), payload)
            {
                (next, count) = (channel + 1, count + 1);
            } else {
                break;
            }
        }
        (self.cursor, self.next) = (cursor, next);
        count
    }
}
