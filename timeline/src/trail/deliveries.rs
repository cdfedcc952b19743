//! Which updates of which actors a client has had.

use super::ticks::RecentTicks;
use repnet_netcore::Tick;
use std::collections::HashMap;
use std::hash::Hash;

const PAGE: u32 = u64::BITS;
/// Enough to tell of every update in [`RecentTicks::SPAN`] whether another came not long before.
const TICKS: u64 = RecentTicks::SPAN * 3 / 2;

/// For 64 neighbouring channels, a word for each tick. So a crowd's updates cost a few writes.
#[derive(Clone, Debug)]
struct Page<A> {
    newest: Tick,
    /// The channels that have an actor.
    named: u64,
    updated: [u64; TICKS as usize],
    actors: [Option<A>; PAGE as usize],
}

impl<A: Copy> Page<A> {
    fn new(newest: Tick) -> Box<Self> {
        Box::new(Self { newest, named: 0, updated: [0; _], actors: [None; _] })
    }

    #[inline]
    fn add(&mut self, tick: Tick, channels: u64) {
        for back in 0..tick.since(self.newest).min(TICKS) {
            self.updated[place_of(tick - back)] = 0;
        }
        self.newest = self.newest.max(tick);
        if self.newest.since(tick) < TICKS {
            self.updated[place_of(tick)] |= channels;
        }
    }
}

#[inline]
fn place_of(tick: Tick) -> usize {
    (tick.get() % TICKS) as usize
}

#[derive(Clone, Copy, Debug)]
struct Stay {
    channel: u32,
    /// The tick of its first update, unless that was before all that are noted.
    entered: Option<Tick>,
}

#[derive(Clone, Debug)]
pub(super) struct Deliveries<A> {
    /// Up to this tick the client was sent every update.
    pub(super) since: Tick,
    pages: Vec<Option<Box<Page<A>>>>,
    stays: HashMap<A, Stay>,
}

impl<A: Copy + Eq + Hash> Deliveries<A> {
    pub(super) fn new(since: Tick) -> Self {
        Self { since, pages: Vec::new(), stays: HashMap::new() }
    }

    #[inline]
    fn page(&mut self, channel: u32, tick: Tick) -> &mut Page<A> {
        let page = (channel / PAGE) as usize;
        if self.pages.len() <= page {
            self.pages.resize(page + 1, None);
        }
        self.pages[page].get_or_insert_with(|| Page::new(tick))
    }

    pub(super) fn enter(&mut self, actor: A, channel: u32, tick: Tick) {
        self.page(channel, tick).add(tick, 1 << (channel % PAGE));
        self.name(actor, Stay { channel, entered: Some(tick) });
    }

    #[inline]
    pub(super) fn update(
        &mut self,
        (first, channels): (u32, u64),
        tick: Tick,
        actor_on: impl Fn(u32) -> Option<A>,
    ) {
        let page = self.page(first, tick);
        page.add(tick, channels);
        let mut unnamed = channels & !page.named;
        while unnamed != 0 {
            let channel = first - first % PAGE + unnamed.trailing_zeros();
            actor_on(channel)
                .into_iter()
                .for_each(|it| self.name(it, Stay { channel, entered: None }));
            unnamed &= unnamed - 1;
        }
    }

    fn name(&mut self, actor: A, stay: Stay) {
        let (page, at) = (self.page(stay.channel, Tick::default()), stay.channel % PAGE);
        page.named |= 1 << at;
        if let Some(former) = page.actors[at as usize].replace(actor)
            && self.stays.get(&former).is_some_and(|it| it.channel == stay.channel)
        {
            self.stays.remove(&former);
        }
        self.stays.insert(actor, stay);
    }

    /// The ticks of an actor's updates, if it has had any lately. Where the one before another is not
    /// known, a guess stands for it.
    pub(super) fn of(&self, actor: A) -> Option<RecentTicks> {
        let Stay { channel, entered } = *self.stays.get(&actor)?;
        let page = self.pages[(channel / PAGE) as usize].as_ref()?;
        let known = (page.newest - (TICKS - 1)).max(entered.unwrap_or_default());
        let ticks = (known.get()..=page.newest.get()).map(Tick::new);
        let mut updates = None;
        for tick in ticks.filter(|&tick| page.updated[place_of(tick)] >> (channel % PAGE) & 1 != 0)
        {
            let updates = updates.get_or_insert(RecentTicks::default());
            if entered != Some(tick) {
                updates.push(self.since.max(tick - RecentTicks::SPAN / 2));
            }
            updates.push(tick);
        }
        updates
    }

    /// Forgets the pages that have long had no update.
    pub(super) fn trim(&mut self, present: Tick) {
        for page in &mut self.pages {
            page.take_if(|page| present.since(page.newest) >= RecentTicks::SPAN);
        }
        self.stays.retain(|_, stay| self.pages[(stay.channel / PAGE) as usize].is_some());
        while self.pages.pop_if(|page| page.is_none()).is_some() {}
        self.pages.shrink_to(4 * self.pages.len());
        self.stays.shrink_to(4 * self.stays.len());
    }
}
