//! Telling senders which actors changed, at a cost that follows what is *different* from the last
//! tick: an actor that changes in every tick is announced once.

use super::Source;
use super::rows::Row;
use crate::Condition;
use bitvec::vec::BitVec;
use repnet_netcore::ActorIndex;
use std::collections::HashMap;

const WORD_BITS: usize = usize::BITS as usize;
/// 2^32 over the golden ratio, which spreads consecutive rows evenly over a period.
const PHASE_STEP: u32 = 0x9e37_79b9;

/// The changes of one tick.
#[derive(Debug, Default)]
pub(crate) struct Released {
    /// The actors with a change that every connection may see.
    moving: BitVec,
    was_moving: BitVec,
    any_moving: bool,
    any_was_moving: bool,
    /// The actors that are in one of those two sets and not in the other.
    pub(crate) toggled: Vec<u32>,
    /// Actors with changes to conditional fields alone, and the conditions of those.
    pub(crate) conditional: HashMap<u32, Condition, foldhash::fast::FixedState>,
    is_conditional: BitVec,
}

/// The raw words of a set of actors.
#[derive(Clone, Copy)]
pub(crate) struct ActorSet<'a>(&'a [usize]);

impl ActorSet<'_> {
    #[inline]
    pub(crate) fn contains(self, actor: u32) -> bool {
        let word = self.0.get(actor as usize / WORD_BITS).copied().unwrap_or(0);
        word >> (actor as usize % WORD_BITS) & 1 != 0
    }
}

impl Released {
    pub(crate) fn moving(&self) -> ActorSet<'_> {
        ActorSet(self.moving.as_raw_slice())
    }

    pub(crate) fn conditional_set(&self) -> ActorSet<'_> {
        ActorSet(self.is_conditional.as_raw_slice())
    }

    /// Every actor with a change, some of them twice.
    pub(super) fn actors(&self) -> impl Iterator<Item = u32> {
        self.moving.iter_ones().map(|actor| actor as u32).chain(self.conditional.keys().copied())
    }

    /// Whether nothing was released in this tick or the last.
    pub(crate) fn is_quiet(&self) -> bool {
        !self.any_moving && self.toggled.is_empty() && self.conditional.is_empty()
    }

    pub(super) fn grow(&mut self, actors: usize) {
        if actors > self.moving.len() {
            for set in [&mut self.moving, &mut self.was_moving, &mut self.is_conditional] {
                set.resize(actors.next_multiple_of(WORD_BITS), false);
            }
        }
    }

    pub(super) fn begin(&mut self) {
        if self.any_was_moving {
            self.was_moving.as_raw_mut_slice().fill(0);
        }
        std::mem::swap(&mut self.moving, &mut self.was_moving);
        self.any_was_moving = std::mem::take(&mut self.any_moving);
        for (actor, _) in self.conditional.drain() {
            self.is_conditional.set(actor as usize, false);
        }
    }

    /// Releases a change at once if that is simple, or else leaves it for the review at commit.
    #[inline]
    pub(super) fn note(&mut self, actor: u32, row: &mut Row, of: Condition, review: &mut Vec<u32>) {
        if of.0 & Condition::Always.0 != 0 && !row.has(Row::RATED | Row::OVERSIZE) {
            self.set_moving(actor);
        } else {
            row.unreleased = row.unreleased | of;
            row.enqueue(actor, review);
        }
    }

    #[inline]
    pub(super) fn set_moving(&mut self, actor: u32) {
        let actor = actor as usize;
        self.moving.as_raw_mut_slice()[actor / WORD_BITS] |= 1 << (actor % WORD_BITS);
        self.any_moving = true;
    }

    pub(super) fn commit(&mut self) {
        self.toggled.clear();
        if self.any_moving || self.any_was_moving {
            let words = self.moving.as_raw_slice().iter().zip(self.was_moving.as_raw_slice());
            for (at, (is, was)) in words.enumerate() {
                let toggled = crate::wire::ones((is ^ was) as u64);
                self.toggled.extend(toggled.map(|bit| (at * WORD_BITS + bit) as u32));
            }
        }
    }
}

impl Row {
    #[inline]
    pub(super) fn enqueue(&mut self, actor: u32, review: &mut Vec<u32>) {
        if !self.has(Self::QUEUED) {
            self.set(Self::QUEUED, true);
            review.push(actor);
        }
    }
}

impl Source {
    /// Whether no change was released in the last two ticks, so that staging has next to nothing
    /// to do but for enters, leaves and losses.
    pub fn is_quiet(&self) -> bool {
        self.released.is_quiet()
    }

    /// Limits how often an actor's changes go out, in updates per tick. `None`, NaN, and 1 or
    /// more all mean every tick; 0 leaves it to [`force_update`](Self::force_update).
    ///
    /// A changing actor meets its rate on average. A spawn, a resend and an update that a call
    /// [requires](crate::Sender::require) do not wait.
    #[doc(alias = "NetUpdateFrequency")]
    pub fn set_update_rate(&mut self, index: ActorIndex, updates_per_tick: Option<f32>) {
        if !self.is_live(index) {
            return self.warnings.ignored(index, "the row has no actor: `spawn` it first");
        }
        let (row, rate) =
            (&mut self.rows[index.row()], updates_per_tick.filter(|&rate| rate < 1.0));
        row.set(Row::RATED, rate.is_some());
        if let Some(rate) = rate {
            self.extras.ensure(&mut row.extra).rate = (rate * 2f32.powi(32)) as u32;
        }
    }

    /// Releases the actor's changes at the next commit, whatever its rate.
    #[doc(alias = "ForceNetUpdate")]
    pub fn force_update(&mut self, index: ActorIndex) {
        if !self.is_live(index) {
            return self.warnings.ignored(index, "the row has no actor: `spawn` it first");
        }
        let row = &mut self.rows[index.row()];
        row.set(Row::FORCED, true);
        row.enqueue(index.get(), &mut self.review);
    }

    /// Releases the actor's changes. Returns false if they have to wait for its turn.
    pub(super) fn release(&mut self, actor: u32) -> bool {
        let row = &mut self.rows[actor as usize];
        if row.unreleased != Condition::Never && !row.has(Row::OVERSIZE) {
            if row.has(Row::RATED) && !row.has(Row::FORCED) {
                let rate = self.extras.get(row.extra).map_or(u32::MAX, |extra| extra.rate);
                let phase = (self.now as u32).wrapping_mul(rate);
                if phase.wrapping_add(actor.wrapping_mul(PHASE_STEP)) >= rate {
                    return false;
                }
            }
            if row.unreleased.0 & Condition::Always.0 != 0 {
                self.released.set_moving(actor);
            } else if !self.released.moving().contains(actor) {
                self.released.conditional.insert(actor, row.unreleased);
                self.released.is_conditional.set(actor as usize, true);
            }
        }
        row.unreleased = Condition::Never;
        row.set(Row::QUEUED | Row::FORCED, false);
        true
    }
}
