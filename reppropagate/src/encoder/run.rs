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
//!   SAME_FORM_AFTER_GAP  the case of (actor, facts, acked), if its tag names this form
//! ```
//!
//! There are three gears, each for fewer channels than the one before:
//!
//! | | Takes | Saves |
//! |---|---|---|
//! | [`Run::copy`] | any channel whose delta is in the form | choosing a form and measuring the item |
//! | [`Run::copy_cached`] | channels that differ only in their actors | reading their facts and ticks |
//! | [`Rerun`] | the same channels and actors as an earlier connection | every lookup |
//!
//! A run stops at the first channel that it cannot take, or eight bytes before the chunk's end, and
//! the plain path goes on from there. It writes the bits that the plain path would have.

use super::cases::Cases;
use super::cursor::{Cursor, INLINE_BITS, gamma};
use super::reruns::{MIN_CHANNELS, Rerun, RunKey};
use crate::Source;
use crate::pairs::{PAGE, Pair, Pairs};
use crate::wire::Op;

/// Each short gap followed by [`Op::SameForm`], and the length of both.
const SAME_FORM_AFTER_GAP: [(u16, u8); 2 * PAGE - 1] = {
    let (mut table, mut gap) = ([(0, 0); 2 * PAGE - 1], 0);
    while gap < table.len() {
        let (code, len) = gamma(gap as u32);
        table[gap] = ((code | Op::SameForm.code() << len) as u16, len as u8 + 1);
        gap += 1;
    }
    table
};

const LONGEST_HEAD_BITS: u32 = SAME_FORM_AFTER_GAP[2 * PAGE - 2].1 as u32;

/// One page's deltas on their way into the open chunk.
pub(super) struct Run<'a> {
    pub(super) source: &'a Source,
    pub(super) cases: &'a mut Cases,
    pub(super) rerun: Option<&'a mut Rerun>,
    /// The tag of the cases in the current form, and the length of their payloads.
    pub(super) tag: u64,
    pub(super) len: u32,
    /// A delta longer than this is no case, since it fits no chunk.
    pub(super) limit_bits: usize,
    /// The buffer, up to where the chunk must end.
    pub(super) window: &'a mut [u8],
    pub(super) cursor: Cursor,
    /// The channel that a gap of zero stands for, counted from the page's first.
    pub(super) next: u32,
}

impl Run<'_> {
    /// Copies the `due` channels, lowest first. Returns those that are left.
    #[inline]
    pub(super) fn copy(&mut self, pairs: &Pairs, mut due: u64) -> u64 {
        let (usual, like) = pairs.usual();
        while due != 0 {
            // The usual channels below the first that is not.
            let alike = due & usual & (due & !usual).wrapping_sub(1);
            let key = RunKey { tag: self.tag, like, actors: pairs.actors() };
            // What was copied is `alike`, less what is left of it.
            due ^= alike ^ self.copy_alike(key, alike);
            if due == 0 {
                break;
            }
            let at = due.trailing_zeros();
            let (pair, gap) = (pairs.get(at as usize), at.wrapping_sub(self.next) as usize);
            let Some(&(head, head_bits)) = SAME_FORM_AFTER_GAP.get(gap) else { break };
            let fetch = |run: &mut Self| run.cases.fetch(run.source, pair, run.tag, run.limit_bits);
            let cached = self.cases.probe(pair, self.tag).payload(pair);
            let Some(payload) = cached.or_else(|| fetch(self)) else {
                break;
            };
            let (head, head_bits, mut cursor) = (head.into(), u32::from(head_bits), self.cursor);
            let fits = if head_bits + self.len <= INLINE_BITS {
                cursor.put(self.window, head | payload << head_bits, head_bits + self.len)
            } else {
                cursor.put(self.window, head, head_bits)
                    && cursor.put(self.window, payload, self.len)
            };
            if !fits {
                self.cursor.trim(self.window);
                break;
            }
            (self.cursor, self.next, due) = (cursor, at + 1, due & (due - 1));
        }
        due
    }

    /// Copies channels whose pairs differ only in their actors, for as long as their cases are
    /// cached. Returns those that are left.
    #[inline(always)]
    fn copy_alike(&mut self, key: RunKey<'_>, due: u64) -> u64 {
        if self.len + LONGEST_HEAD_BITS > INLINE_BITS || due == 0 {
            return due;
        }
        // The first one's gap depends on what came before, so it is no part of a rerun.
        let (first, rest) = (due & due.wrapping_neg(), due & (due - 1));
        if self.copy_cached(key, first) != 0 {
            return due;
        }
        let Some(rerun) = self.rerun.as_deref() else { return self.copy_cached(key, rest) };
        if let Some(cursor) = rerun.repeat(key, due, self.cursor, self.window) {
            (self.cursor, self.next) = (cursor, rerun.channels().ilog2() + 1);
            return self.copy_cached(key, due ^ rerun.channels());
        }
        let start_bits = self.cursor.bits;
        let left = self.copy_cached(key, rest);
        if let Some(rerun) = self.rerun.as_deref_mut().filter(|rerun| rerun.is_blank())
            && (due ^ left).count_ones() >= MIN_CHANNELS
        {
            rerun.keep(key, due ^ left, self.window, start_bits..self.cursor.bits);
        }
        left
    }

    /// Like [`copy_alike`](Self::copy_alike), with no rerun. Its state stays in registers.
    #[inline(always)]
    fn copy_cached(&mut self, RunKey { like, actors, .. }: RunKey<'_>, mut due: u64) -> u64 {
        let (probe, window) = (self.cases.probe(like, self.tag), &mut *self.window);
        let (mut cursor, mut next, len) = (self.cursor, self.next, self.len);
        while due != 0 {
            let at = due.trailing_zeros();
            if let Some(&(head, head_bits)) =
                SAME_FORM_AFTER_GAP.get(at.wrapping_sub(next) as usize)
                && let Some(payload) = probe.payload(Pair { actor: actors[at as usize], ..like })
                && cursor.put(
                    window,
                    u64::from(head) | payload << head_bits,
                    u32::from(head_bits) + len,
                )
            {
                (next, due) = (at + 1, due & (due - 1));
            } else {
                break;
            }
        }
        (self.cursor, self.next) = (cursor, next);
        due
    }
}
