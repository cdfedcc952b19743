//! Telling senders which actors changed, at a cost that follows what is *different* from the last
//! tick: an actor that changes in every tick is announced once.

use super::ActorSet;
use super::actors::Actors;
use super::first_seen::FirstSeen;
use super::row::Row;
use super::ties::{Pace, Ties};
use crate::Condition;
use crate::wire::Stamp;
use repnet_netcore::memory::Peak;
use std::collections::HashMap;

/// 2^32 over the golden ratio, which spreads consecutive rows evenly over a period.
const PHASE_STEP: u32 = 0x9e37_79b9;

/// The changes of one tick.
#[derive(Debug, Default)]
pub(crate) struct Released {
    /// The actors with a change that every connection may see.
    moving: ActorSet,
    was_moving: ActorSet,
    any_moving: bool,
    any_was_moving: bool,
    /// The actors that are in one of those two sets and not in the other.
    pub(crate) toggled: Vec<u32>,
    /// Actors with changes to conditional fields alone, and the conditions of those.
    pub(crate) conditional: HashMap<u32, Condition, foldhash::fast::FixedState>,
    is_conditional: ActorSet,
    pub(super) first_seen: FirstSeen,
    /// The actors that need more at the commit than a bit in `moving`, or wait for their turn.
    review: Vec<u32>,
    peak: Peak,
}

impl Released {
    pub(super) fn new(has_revisions: bool) -> Self {
        Self { first_seen: FirstSeen::new(has_revisions), ..Self::default() }
    }

    pub(crate) fn moving(&self) -> &ActorSet {
        &self.moving
    }

    pub(crate) fn conditional_set(&self) -> &ActorSet {
        &self.is_conditional
    }

    /// Every actor with a change, released or not, some of them twice.
    pub(super) fn actors(&self) -> impl Iterator<Item = u32> {
        self.moving.iter().chain(self.conditional.keys().chain(&self.review).copied())
    }

    /// Whether nothing was released in this tick or the last.
    pub(crate) fn is_quiet(&self) -> bool {
        !self.any_moving && self.toggled.is_empty() && self.conditional.is_empty()
    }

    pub(super) fn grow(&mut self, actors: usize) {
        if actors > self.moving.room() {
            for set in [&mut self.moving, &mut self.was_moving, &mut self.is_conditional] {
                set.grow(actors);
            }
            self.first_seen.resize(self.moving.room());
        }
    }

    pub(super) fn begin(&mut self) {
        self.first_seen.begin();
        if self.any_was_moving {
            self.was_moving.clear();
        }
        std::mem::swap(&mut self.moving, &mut self.was_moving);
        self.any_was_moving = std::mem::take(&mut self.any_moving);
        for (actor, _) in self.conditional.drain() {
            self.is_conditional.remove(actor);
        }
    }

    /// Releases a change at once if that is simple, or else leaves it for the review at commit.
    #[inline]
    pub(super) fn note(&mut self, actor: u32, row: &mut Row, changed: Condition) {
        if changed.0 & Condition::Always.0 != 0 && !row.has(Row::RATED | Row::OVERSIZE) {
            self.set_moving(actor);
        } else {
            row.unreleased = row.unreleased | changed;
            self.enqueue(actor, row);
        }
    }

    #[inline]
    pub(super) fn set_moving(&mut self, actor: u32) {
        self.moving.insert(actor);
        self.any_moving = true;
    }

    pub(super) fn commit(&mut self, waiting: Vec<u32>) {
        debug_assert!(self.review.is_empty(), "nothing is enqueued during the review");
        self.review = waiting;
        self.toggled.clear();
        if self.any_moving || self.any_was_moving {
            self.moving.list_differences(&self.was_moving, &mut self.toggled);
        }
        self.peak.note(self.list_bytes());
    }

    /// Puts an actor in the review list.
    #[inline]
    pub(super) fn enqueue(&mut self, actor: u32, row: &mut Row) {
        if !row.has(Row::QUEUED) {
            row.set(Row::QUEUED, true);
            self.review.push(actor);
        }
    }

    /// Releases the actor's changes. Returns false if they have to wait for its turn.
    pub(super) fn release(
        &mut self,
        actor: u32,
        actors: &mut Actors,
        ties: &mut Ties,
        now: Stamp,
    ) -> bool {
        let row = &actors.rows[actor as usize];
        if row.unreleased != Condition::Never && !row.has(Row::OVERSIZE) {
            if row.has(Row::RATED) && !row.has(Row::FORCED) {
                let pace = match row.has(Row::TIED) {
                    true => ties.pace(actors, actor, now),
                    false => Pace::of(actors, actor),
                };
                let phase = (now as u32).wrapping_mul(pace.rate);
                if phase.wrapping_add(pace.row.wrapping_mul(PHASE_STEP)) >= pace.rate {
                    self.first_seen.note_wait(actor);
                    return false;
                }
            }
            if row.unreleased.0 & Condition::Always.0 != 0 {
                self.set_moving(actor);
            } else if !self.moving().contains(actor) {
                self.conditional.insert(actor, row.unreleased);
                self.is_conditional.insert(actor);
            }
        }
        let row = &mut actors.rows[actor as usize];
        if row.has(Row::TIED) {
            ties.return_pace(actor);
        }
        row.unreleased = Condition::Never;
        row.set(Row::QUEUED | Row::FORCED, false);
        true
    }

    fn list_bytes(&self) -> usize {
        (self.review.len() + self.toggled.len() + 2 * self.conditional.len()) * size_of::<u32>()
    }

    pub(super) fn end_period(&mut self) {
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.review);
            trim.vec(&mut self.toggled);
            trim.map(&mut self.conditional);
        }
    }

    /// Forgets all rows from `actors` on, which are free. Call it at the beginning of a tick.
    pub(super) fn truncate(&mut self, actors: usize) {
        for set in [&mut self.moving, &mut self.was_moving, &mut self.is_conditional] {
            set.truncate(actors);
        }
        self.first_seen.resize(self.moving.room());
    }

    /// Takes the review list, to be [given back](Self::commit) with the actors that still wait.
    pub(super) fn take_review(&mut self) -> Vec<u32> {
        self.peak.note(self.list_bytes());
        std::mem::take(&mut self.review)
    }

    pub(super) fn table_entries(&self) -> usize {
        self.review.len()
    }
}
