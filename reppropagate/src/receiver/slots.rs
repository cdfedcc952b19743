//! What a client knows about each channel.

use super::entries::ReceivedTable;
use super::states::States;
use crate::Facts;
use repnet_netcore::{ActorId, ActorIndex, Tick};
use std::collections::VecDeque;

const PAGE: usize = 32;
/// This many pages with no actor are left as they are, since actors come and go.
const MAX_VACANT_PAGES: usize = 8;
/// Each page has its states trimmed once in this many ticks.
const SWEEP_TICKS: usize = 256;

/// All that a delta to an actor's words reads and writes, in one cache line.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(super) struct Slot {
    /// Items of earlier ticks are superseded. This outlasts the actor, so that a late packet
    /// cannot touch the channel's next one.
    next_tick: Tick,
    pub(super) index: ActorIndex,
    pub(super) facts: Facts,
    pub(super) tick: Tick,
    pub(super) rested_until: Tick,
    pub(super) states: States,
}

const _: () = assert!(size_of::<Slot>() == 64);

/// The rest of what is known about a channel.
#[derive(Debug, Default)]
pub(super) struct Detail {
    pub(super) id: ActorId,
    /// Every fact under which its components have been received, joined, unless `rare` has them.
    pub(super) seen: Facts,
    pub(super) rare: Option<Box<Rare>>,
}

/// What only some actors have.
#[derive(Debug, Default)]
pub(super) struct Rare {
    /// One for each of the shape's tables.
    pub(super) tables: Vec<ReceivedTable>,
    /// One for each of the shape's components.
    pub(super) seen: Vec<Facts>,
}

impl Slot {
    /// Whether the channel has an actor.
    #[inline]
    pub(super) fn is_open(&self) -> bool {
        !self.states.is_empty()
    }

    #[inline]
    pub(super) fn is_past(&self, tick: Tick) -> bool {
        tick < self.next_tick
    }

    #[inline]
    pub(super) fn pass(&mut self, tick: Tick) {
        self.next_tick = tick + 1;
    }

    /// The tick of the last item that was applied.
    pub(super) fn last_tick(&self) -> Tick {
        self.next_tick - 1
    }

    /// Notes that a delta was applied.
    #[inline]
    pub(super) fn advance(&mut self, baseline: Tick, tick: Tick) {
        self.pass(tick);
        (self.rested_until, self.tick) = (self.tick.max(baseline), tick);
    }
}

impl Detail {
    pub(super) fn seen(&self, part: usize) -> Facts {
        self.rare.as_ref().map_or(self.seen, |rare| rare.seen[part])
    }

    pub(super) fn received_tables(&self) -> &[ReceivedTable] {
        self.rare.as_ref().map_or(&[], |rare| &rare.tables)
    }

    pub(super) fn tables(&mut self) -> &mut [ReceivedTable] {
        self.rare.as_mut().map_or(&mut [], |rare| &mut rare.tables)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.rare.as_deref().map_or(0, |Rare { tables, seen }| {
            let entries: usize = tables.iter().map(ReceivedTable::heap_bytes).sum();
            size_of::<Rare>() + size_of_val(&**tables) + size_of_val(&**seen) + entries
        })
    }
}

#[derive(Debug, Default)]
struct Channels {
    slots: [Slot; PAGE],
    details: [Detail; PAGE],
}

impl Channels {
    fn is_vacant(&self) -> bool {
        !self.slots.iter().any(Slot::is_open)
    }
}

#[derive(Debug)]
enum Page {
    Unused,
    InUse(Box<Channels>),
    /// Its actors have gone. Only each [`Slot::next_tick`] is left, to tell a late item by.
    Retired(Box<[Tick; PAGE]>),
}

impl Page {
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Unused => 0,
            Self::InUse(channels) => size_of_val(&**channels),
            Self::Retired(ticks) => size_of_val(&**ticks),
        }
    }
}

/// In pages, since a high channel may arrive before the lower ones.
#[derive(Debug, Default)]
pub(super) struct Slots {
    pages: Vec<Page>,
    page_bytes: usize,
    /// The pages that last lost all their actors, oldest first.
    vacated: VecDeque<usize>,
    sweeps: usize,
}

impl Slots {
    #[inline]
    pub(super) fn get(&self, channel: u32) -> Option<&Slot> {
        let Page::InUse(page) = self.pages.get(channel as usize / PAGE)? else { return None };
        Some(&page.slots[channel as usize % PAGE])
    }

    pub(super) fn with_detail(&self, channel: u32) -> Option<(&Slot, &Detail)> {
        let Page::InUse(page) = self.pages.get(channel as usize / PAGE)? else { return None };
        Some((&page.slots[channel as usize % PAGE], &page.details[channel as usize % PAGE]))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, channel: u32) -> Option<&mut Slot> {
        let Page::InUse(page) = self.pages.get_mut(channel as usize / PAGE)? else { return None };
        Some(&mut page.slots[channel as usize % PAGE])
    }

    /// The channel, if it has an actor and no item of this tick or a later one has reached it.
    #[inline]
    pub(super) fn awaiting(
        &mut self,
        channel: u32,
        tick: Tick,
    ) -> Option<(&mut Slot, &mut Detail)> {
        let Page::InUse(page) = self.pages.get_mut(channel as usize / PAGE)? else { return None };
        let (slot, detail) =
            (&mut page.slots[channel as usize % PAGE], &mut page.details[channel as usize % PAGE]);
        (slot.is_open() && !slot.is_past(tick)).then_some((slot, detail))
    }

    /// Whether an item of this tick or a later one has reached the channel.
    #[inline]
    pub(super) fn is_past(&self, channel: u32, tick: Tick) -> bool {
        match self.pages.get(channel as usize / PAGE) {
            None | Some(Page::Unused) => false,
            Some(Page::InUse(page)) => page.slots[channel as usize % PAGE].is_past(tick),
            Some(Page::Retired(ticks)) => tick < ticks[channel as usize % PAGE],
        }
    }

    #[inline]
    pub(super) fn ensure(&mut self, channel: u32) -> (&mut Slot, &mut Detail) {
        let (page, at) = (channel as usize / PAGE, channel as usize % PAGE);
        if self.get(channel).is_none() {
            self.bring_into_use(page);
        }
        let Page::InUse(page) = &mut self.pages[page] else { unreachable!("it was just made") };
        (&mut page.slots[at], &mut page.details[at])
    }

    #[cold]
    fn bring_into_use(&mut self, page: usize) {
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, || Page::Unused);
        }
        let mut channels = Box::<Channels>::default();
        if let Page::Retired(ticks) = &self.pages[page] {
            channels.slots.iter_mut().zip(**ticks).for_each(|(slot, tick)| slot.next_tick = tick);
        }
        self.replace(page, Page::InUse(channels));
    }

    fn replace(&mut self, page: usize, new: Page) {
        self.page_bytes += new.heap_bytes();
        self.page_bytes -= std::mem::replace(&mut self.pages[page], new).heap_bytes();
    }

    /// Notes that a channel has no actor. Returns the bytes of states that this has freed.
    pub(super) fn vacate(&mut self, channel: u32) -> usize {
        let page = channel as usize / PAGE;
        if self.vacant(page).is_some() && !self.vacated.contains(&page) {
            self.vacated.push_back(page);
        }
        let is_over = self.vacated.len() > MAX_VACANT_PAGES;
        let Some(oldest) = self.vacated.pop_front_if(|_| is_over) else { return 0 };
        let Some(Channels { slots, .. }) = self.vacant(oldest) else { return 0 };
        let freed_bytes = slots.iter().map(|slot| slot.states.heap_bytes()).sum();
        self.replace(oldest, Page::Retired(Box::new(slots.each_ref().map(|slot| slot.next_tick))));
        freed_bytes
    }

    fn vacant(&self, page: usize) -> Option<&Channels> {
        match &self.pages[page] {
            Page::InUse(channels) if channels.is_vacant() => Some(channels),
            _ => None,
        }
    }

    /// Trims the states of this tick's share of the pages. Returns the bytes that it has freed.
    pub(super) fn sweep(&mut self, tick: Tick) -> usize {
        self.sweeps = (self.sweeps + 1) % SWEEP_TICKS;
        let mut freed_bytes = 0;
        for page in (self.sweeps..self.pages.len()).step_by(SWEEP_TICKS) {
            if let Page::InUse(channels) = &mut self.pages[page] {
                freed_bytes +=
                    channels.slots.iter_mut().map(|slot| slot.states.trim(tick)).sum::<usize>();
            }
        }
        freed_bytes
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.page_bytes + size_of_val(&*self.pages)
    }

    pub(super) fn table_entries(&self) -> usize {
        let entries = |page: &Page| {
            let Page::InUse(page) = page else { return 0 };
            let slots = page.slots.iter().zip(&page.details);
            slots.filter(|(slot, detail)| slot.is_open() || detail.rare.is_some()).count()
        };
        self.pages.iter().map(entries).sum()
    }
}
