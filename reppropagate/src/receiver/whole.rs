//! An update that needs no baseline. Only such a one spawns, or changes shape or facts.

use super::entries::ReceivedTable;
use super::slots::{Detail, Rare, Slot};
use super::states::clear_origin;
use crate::chunk::WholeHead;
use crate::shape::{Shape, ShapeId};
use crate::{ComponentId, Facts};
use repnet_netcore::{BitReader, DecodeError, Tick};

/// What counts as seen of a borrowed component: nothing, so that all of it is written when it comes again.
pub(super) const BORROWED: Facts = Facts(0);

/// The update being read.
#[derive(Debug, Default)]
pub(super) struct Whole {
    pub(super) head: WholeHead,
    pub(super) new: Vec<u32>,
    /// The words that the client had, in the new layout.
    pub(super) old: Vec<u32>,
    /// The facts under which each component was received before. None for a new component.
    pub(super) seen: Vec<Option<Facts>>,
    /// Those of the update before.
    pub(super) previous_facts: Facts,
    pub(super) removed: Vec<ComponentId>,
    pub(super) is_initial: bool,
}

impl Whole {
    pub(super) fn read_words(
        &mut self,
        shape: &Shape,
        input: &mut BitReader<'_>,
    ) -> Result<(), DecodeError> {
        self.new.clear();
        self.head.read_words(shape, input, |word, _| self.new.push(word))
    }

    /// The facts that decide what is applied. Initial fields are taken only once.
    pub(super) fn granted(&self) -> Facts {
        self.head.facts.initial(self.is_initial)
    }

    /// Moves what the slot has of the components that stay into the new layout.
    pub(super) fn carry_over(
        &mut self,
        slot: &Slot,
        detail: &mut Detail,
        from: &Shape,
        to: &Shape,
    ) {
        self.old.clear();
        self.old.resize(to.words.len(), 0);
        self.seen.clear();
        self.seen.resize(to.parts.len(), None);
        self.removed.clear();
        let mut tables = vec![];
        tables.resize_with(to.tables.len(), ReceivedTable::default);
        for (was_at, was) in from.parts.iter().enumerate() {
            let at = self.head.components.binary_search(&was.id).ok();
            let Some(at) = at.filter(|&at| self.head.added[at] <= Some(slot.tick)) else {
                self.removed.push(was.id);
                continue;
            };
            let (part, words) = (&to.parts[at], &slot.states.newest()[was.words.clone()]);
            self.old[part.words.clone()].copy_from_slice(words);
            self.seen[at] = Some(detail.seen(was_at));
            if let Some(rare) = detail.rare.as_mut().filter(|_| !part.is_borrowed(self.head.facts))
            {
                tables[part.tables.clone()].swap_with_slice(&mut rare.tables[was.tables.clone()]);
            }
        }

        self.previous_facts = slot.facts;
        let granted = self.granted();
        // The game's copy loses these entries, so all that comes later is news.
        for (table, spec) in tables.iter_mut().zip(&to.tables) {
            if spec.resets && !spec.is_sent(granted) {
                *table = ReceivedTable::default();
            }
        }
        for ((new, &old), spec) in self.new.iter_mut().zip(&self.old).zip(&to.words) {
            if !spec.is_sent(granted) {
                *new = old;
            }
        }
        let seen =
            self.seen.iter().zip(&to.parts).map(|(seen, part)| match part.is_borrowed(granted) {
                true => BORROWED,
                false => Facts(granted.0 | seen.map_or(0, |seen| seen.0)),
            });
        detail.seen = seen.clone().next().unwrap_or(granted);
        let is_plain = tables.is_empty() && seen.clone().all(|seen| seen == detail.seen);
        detail.rare = (!is_plain).then(|| Box::new(Rare { tables, seen: seen.collect() }));
    }

    /// Keeps it as a baseline, for a slot that a later update has reached first.
    pub(super) fn add_late(&self, slot: &mut Slot, tick: Tick, id: ShapeId, shape: &Shape) {
        let is_alike = (slot.states.shape, slot.facts) == (id, self.head.facts);
        let Some(words) = slot.states.add_late(tick, is_alike.then(|| slot.last_tick())) else {
            return;
        };
        for ((word, &new), spec) in words.iter_mut().zip(&self.new).zip(&shape.words) {
            if spec.is_sent(self.head.facts) {
                *word = new;
            }
        }
        clear_origin(words, shape.words.len());
    }
}
