//! What a client knows about each channel.

use super::entries::Table;
use super::states::States;
use crate::Facts;
use crate::shape::ShapeId;
use repnet_netcore::{ActorId, ActorIndex, Tick};

const PAGE: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Slot {
    /// Items of earlier ticks are superseded. This outlasts the actor, so that a late packet
    /// cannot touch the channel's next one.
    next_tick: Tick,
    pub(super) is_open: bool,
    pub(super) id: ActorId,
    pub(super) index: ActorIndex,
    pub(super) shape: ShapeId,
    pub(super) facts: Facts,
    /// Every fact under which its components have been received, joined, unless `rare` has them.
    pub(super) seen: Facts,
    pub(super) tick: Tick,
    pub(super) rested_until: Tick,
    pub(super) states: States,
    pub(super) rare: Option<Box<Rare>>,
}

/// What only some actors have.
#[derive(Debug, Default)]
pub(super) struct Rare {
    /// One for each of the shape's tables.
    pub(super) tables: Vec<Table>,
    /// One for each of the shape's components.
    pub(super) seen: Vec<Facts>,
}

impl Slot {
    #[inline]
    pub(super) fn is_past(&self, tick: Tick) -> bool {
        tick < self.next_tick
    }

    #[inline]
    pub(super) fn pass(&mut self, tick: Tick) {
        self.next_tick = tick + 1;
    }

    /// Notes that a delta was applied.
    #[inline]
    pub(super) fn advance(&mut self, baseline: Tick, tick: Tick) {
        self.pass(tick);
        (self.rested_until, self.tick) = (self.tick.max(baseline), tick);
    }

    pub(super) fn seen(&self, part: usize) -> Facts {
        self.rare.as_ref().map_or(self.seen, |rare| rare.seen[part])
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let rare = self.rare.as_deref().map_or(0, |Rare { tables, seen }| {
            let entries: usize = tables.iter().map(Table::heap_bytes).sum();
            size_of::<Rare>() + size_of_val(&**tables) + size_of_val(&**seen) + entries
        });
        self.states.heap_bytes() + rare
    }
}

/// In pages, since a high channel may arrive before the lower ones.
#[derive(Debug, Default)]
pub(super) struct Slots {
    pages: Vec<Option<Box<[Slot; PAGE]>>>,
    allocated: usize,
}

impl Slots {
    #[inline]
    pub(super) fn get(&self, channel: u32) -> Option<&Slot> {
        Some(&self.pages.get(channel as usize / PAGE)?.as_ref()?[channel as usize % PAGE])
    }

    #[inline]
    pub(super) fn get_mut(&mut self, channel: u32) -> Option<&mut Slot> {
        Some(&mut self.pages.get_mut(channel as usize / PAGE)?.as_mut()?[channel as usize % PAGE])
    }

    pub(super) fn ensure(&mut self, channel: u32) -> &mut Slot {
        let page = channel as usize / PAGE;
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, || None);
        }
        let page = self.pages[page].get_or_insert_with(|| {
            self.allocated += 1;
            Box::default()
        });
        &mut page[channel as usize % PAGE]
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.allocated * size_of::<[Slot; PAGE]>() + size_of_val(&*self.pages)
    }

    pub(super) fn table_entries(&self) -> usize {
        let slots = self.pages.iter().flatten().flat_map(|page| page.iter());
        slots.filter(|slot| slot.is_open || slot.rare.is_some()).count()
    }
}
