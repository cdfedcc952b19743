//! Which connections list each actor, so that what befalls an actor costs nothing on the others.

use std::iter::successors;

use repnet_netcore::memory::Peak;

use crate::{ActorIndex, ConnectionSlot, Status};

const SLOTS_PER_BLOCK: u32 = u64::BITS;
/// Ends a list.
const NONE: u32 = u32::MAX;

/// An actor's status on a connection that lists it.
pub(crate) type Listing = Option<Status>;

/// By the two bits that stand for each.
const LISTINGS: [Listing; 4] =
    [None, Some(Status::NotRelevant), Some(Status::Lingering), Some(Status::Relevant)];

/// Those of 64 neighbouring connections that list one actor.
#[derive(Clone, Copy, Debug)]
struct Block {
    /// A bit for each, in two words that make its [`Listing`].
    slots: [u64; 2],
    first_slot: u32,
    next: u32,
}

/// A list of blocks for each actor. They share one pool, so no actor allocates.
#[derive(Debug)]
pub(crate) struct Holders {
    /// By row, as far as any actor has been listed.
    firsts: Vec<u32>,
    blocks: Vec<Block>,
    first_spare: u32,
    in_use: usize,
    peak: Peak,
}

impl Default for Holders {
    fn default() -> Self {
        Self { firsts: vec![], blocks: vec![], first_spare: NONE, in_use: 0, peak: Peak::default() }
    }
}

impl Holders {
    #[inline]
    fn list(&self, first: u32) -> impl Iterator<Item = &Block> {
        successors(self.blocks.get(first as usize), |block| self.blocks.get(block.next as usize))
    }

    #[inline]
    pub(crate) fn of(&self, actor: ActorIndex) -> impl Iterator<Item = (ConnectionSlot, Status)> {
        self.list(*self.firsts.get(actor.row()).unwrap_or(&NONE)).flat_map(|block| {
            let [low, high] = block.slots;
            let rests =
                successors(Some(low | high), |&rest| Some(rest & (rest - 1)).filter(|&it| it != 0));
            rests.map(u64::trailing_zeros).filter_map(move |place| {
                let listing = LISTINGS[(low >> place & 1 | (high >> place & 1) << 1) as usize];
                Some((ConnectionSlot::new(block.first_slot + place), listing?))
            })
        })
    }

    pub(crate) fn set(&mut self, actor: ActorIndex, slot: ConnectionSlot, listing: Listing) {
        if self.firsts.len() <= actor.row() {
            self.firsts.resize(actor.row() + 1, NONE);
        }
        let place = slot.get() % SLOTS_PER_BLOCK;
        let number = LISTINGS.iter().position(|&it| it == listing).unwrap_or(0) as u64;
        let (first_slot, bits) =
            (slot.get() - place, [number & 1, number >> 1].map(|it| it << place));
        let (mut before, mut at) = (NONE, self.firsts[actor.row()]);
        while let Some(block) = self.blocks.get_mut(at as usize) {
            if block.first_slot == first_slot {
                block.slots = [0, 1].map(|half| block.slots[half] & !(1 << place) | bits[half]);
                if block.slots == [0; 2] {
                    self.unlink(actor, before, at);
                }
                return;
            }
            (before, at) = (at, block.next);
        }
        if listing.is_some() {
            self.link_first(
                actor,
                Block { slots: bits, first_slot, next: self.firsts[actor.row()] },
            );
        }
    }

    pub(crate) fn clear(&mut self, actor: ActorIndex) {
        while let Some(&first) = self.firsts.get(actor.row()).filter(|&&first| first != NONE) {
            self.unlink(actor, NONE, first);
        }
    }

    fn link_first(&mut self, actor: ActorIndex, block: Block) {
        self.firsts[actor.row()] = match self.blocks.get_mut(self.first_spare as usize) {
            Some(spare) => {
                let next_spare = std::mem::replace(spare, block).next;
                std::mem::replace(&mut self.first_spare, next_spare)
            }
            None => {
                self.blocks.push(block);
                self.blocks.len() as u32 - 1
            }
        };
        self.in_use += 1;
    }

    fn unlink(&mut self, actor: ActorIndex, before: u32, at: u32) {
        let next = std::mem::replace(&mut self.blocks[at as usize].next, self.first_spare);
        match self.blocks.get_mut(before as usize) {
            Some(before) => before.next = next,
            None => self.firsts[actor.row()] = next,
        }
        self.peak.note(self.used_bytes());
        (self.first_spare, self.in_use) = (at, self.in_use - 1);
    }

    fn used_bytes(&self) -> usize {
        self.in_use * size_of::<Block>() + size_of_val(&self.firsts[..])
    }

    /// Ends a period. No actor has a row from `rows` on.
    pub(crate) fn trim(&mut self, rows: usize) {
        self.peak.note(self.used_bytes());
        self.firsts.truncate(rows);
        if self.peak.end_period(self.used_bytes()).is_none() {
            return;
        }
        let mut packed = Self { firsts: vec![NONE; self.firsts.len()], ..Self::default() };
        for (&first, actor) in self.firsts.iter().zip((0..).map(ActorIndex::new)) {
            for &block in self.list(first) {
                packed.link_first(actor, Block { next: packed.firsts[actor.row()], ..block });
            }
        }
        *self = Self { peak: std::mem::take(&mut self.peak), ..packed };
    }

    pub(crate) fn entries(&self) -> usize {
        self.in_use
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_lists_what_a_plain_map_would_through_bursts_and_trims() {
        let (mut holders, mut plain) = (Holders::default(), BTreeMap::new());
        let mut dice = oorandom::Rand32::new(1);
        let actors = || (0..400).map(ActorIndex::new);
        for round in 0..12 {
            for _ in 0..[20_000, 50, 50, 50][round % 4] {
                let actor = ActorIndex::new(dice.rand_range(0..400));
                let slot = ConnectionSlot::new(64 * dice.rand_range(0..30) + dice.rand_range(0..3));
                let listing = LISTINGS[dice.rand_range(0..4) as usize];
                holders.set(actor, slot, listing);
                plain.remove(&(actor, slot));
                plain.extend(listing.map(|status| ((actor, slot), status)));
            }
            holders.trim(400);
            let listed =
                actors().flat_map(|actor| holders.of(actor).map(move |it| ((actor, it.0), it.1)));
            assert_eq!(BTreeMap::from_iter(listed), plain);
            assert!(round % 4 != 3 || holders.blocks.len() < 2000, "the burst is forgotten");
            actors().skip(10).for_each(|actor| holders.clear(actor));
            plain.retain(|(actor, _), _| actor.get() < 10);
        }
    }
}
