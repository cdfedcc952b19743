//! What a connection holds on each channel, and what each is owed.
//!
//! Most of that is sets of channels, with one word of each set to a page:
//!
//! ```text
//! free ──enter──▶ held ──leave──▶ closing ──removal acknowledged──▶ free
//!                  │ ▲
//!  change or loss  ▼ │ staged
//!                pending
//! ```

use super::Receipts;
use super::receipts::Acknowledged;
use crate::pairs::{PAGE, Pair, Pairs};
use crate::source::{Audience, Baseline, View};
use crate::wire::{Stamp, ones};
use crate::{Facts, Source};
use repnet_netcore::memory::{Peak, Trim};
use repnet_netcore::{ActorId, prefetch};
use std::collections::HashMap;

pub(super) type Map<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

/// About what a channel in use takes in the maps and queues of a sender.
const BYTES_PER_CHANNEL: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sets {
    /// The actor has entered and not left.
    pub(super) held: u64,
    /// It changed in the last tick.
    pub(super) awake: u64,
    /// It may need an update.
    pub(super) pending: u64,
    /// Its words go whole until [`Detail::whole_until`] is acknowledged.
    pub(super) whole: u64,
    /// It needs an update, changed or not, until [`Detail::required`] is acknowledged.
    pub(super) urgent: u64,
    /// Its update travels in pieces.
    pub(super) in_transfer: u64,
    /// An earlier incarnation of the actor is still closing.
    pub(super) blocked: u64,
    /// Something was sent, so the client may hold it.
    pub(super) exposed: u64,
    /// A budget put it off, at its tick in [`Waits::due`].
    pub(super) put_off: u64,
    /// [`Waits::weights`] has a weight for it that is recent enough.
    pub(super) weighed: u64,
    /// It goes only with its [group](super::groups). A closing channel can then be pending too.
    pub(super) tied: u64,
    /// No held actor is outside these rows.
    pub(super) lowest_actor: u32,
    pub(super) highest_actor: u32,
}

impl Sets {
    /// The channels that want an update and can have one of their own.
    #[inline]
    pub(super) fn due(&self) -> u64 {
        self.pending & !(self.in_transfer | self.blocked | self.tied)
    }

    /// The channels that want an update, and wait only for the budget or for their tie.
    #[inline]
    pub(super) fn waiting(&self) -> u64 {
        self.due() | self.pending & self.tied
    }

    pub(super) fn hold(&mut self, bit: u64, actor: u32) {
        let (low, high) =
            if self.held == 0 { (actor, actor) } else { (self.lowest_actor, self.highest_actor) };
        (self.lowest_actor, self.highest_actor) = (low.min(actor), high.max(actor));
        self.held |= bit;
    }

    /// False only if it holds none of these actors, which are sorted.
    #[inline]
    pub(super) fn may_hold_any(&self, actors: &[u32]) -> bool {
        let first = actors.partition_point(|&actor| actor < self.lowest_actor);
        self.held != 0 && actors.get(first).is_some_and(|&actor| actor <= self.highest_actor)
    }

    /// Forgets all about the actor in a channel but what its closing still needs.
    pub(super) fn vacate(&mut self, bit: u64) {
        let Self { held, awake, pending, whole, urgent, in_transfer, put_off, weighed, .. } = self;
        for set in [held, awake, pending, whole, urgent, in_transfer, put_off, weighed] {
            *set &= !bit;
        }
    }
}

/// What only a budget needs to know about a page's channels.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct Waits {
    /// The low bits of the tick.
    pub(super) due: [u32; PAGE],
    pub(super) weights: [f32; PAGE],
}

/// What only a spawn, a change of facts or a call needs to know about a channel.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Detail {
    pub(super) id: ActorId,
    pub(super) whole_until: Stamp,
    pub(super) required: Stamp,
    /// While words go whole, the facts that have held ever since the acknowledged tick.
    pub(super) stable: Facts,
    /// An update was acknowledged.
    pub(super) is_confirmed: bool,
    /// The client may have a copy from an earlier connection.
    pub(super) is_inherited: bool,
}

/// A channel's page, its place there, and its bit in that page's sets.
#[inline]
pub(super) fn locate(channel: u32) -> (usize, usize, u64) {
    let at = channel as usize % PAGE;
    (channel as usize / PAGE, at, 1 << at)
}

#[inline]
pub(super) fn channel_at(page: usize, at: usize) -> u32 {
    (page * PAGE + at) as u32
}

#[derive(Debug, Default)]
pub(super) struct Channels {
    /// What the connection speaks, unless that is all there is.
    pub(super) revision: Option<u32>,
    pub(super) sets: Vec<Sets>,
    pub(super) pairs: Vec<Pairs>,
    pub(super) details: Vec<Detail>,
    /// By page, as far as any channel has been put off.
    pub(super) waits: Vec<Waits>,
    /// The channel of each held actor.
    pub(super) by_actor: Map<u32, u32>,
    pub(super) receipted: Receipts,
    pub(super) receipts: Vec<Acknowledged>,
    /// By page. The lowest is used first, which keeps gaps short.
    free: Vec<u64>,
    /// No earlier page has a free channel.
    first_free: usize,
    in_use: usize,
    /// How many pages this period's actors have reached. They are likely to be needed again.
    reached_pages: usize,
    page_peak: Peak,
    use_peak: Peak,
}

impl Channels {
    pub(super) fn allocate(&mut self) -> u32 {
        self.first_free +=
            self.free[self.first_free..].iter().take_while(|&&free| free == 0).count();
        let page = self.first_free;
        if page == self.free.len() {
            self.sets.push(Sets::default());
            self.pairs.push(Pairs::EMPTY);
            self.details.extend([Detail::default(); PAGE]);
            self.free.push(u64::MAX);
        }
        let at = self.free[page].trailing_zeros() as usize;
        self.free[page] &= !(1 << at);
        self.in_use += 1;
        self.use_peak.note(self.in_use * BYTES_PER_CHANNEL);
        self.reached_pages = self.reached_pages.max(page + 1);
        channel_at(page, at)
    }

    pub(super) fn vacate(&mut self, channel: u32) {
        let (page, at, bit) = locate(channel);
        self.sets[page].vacate(bit);
        self.pairs[page].set_actor(at, None);
    }

    /// Makes a vacated channel available.
    pub(super) fn free(&mut self, channel: u32) {
        let (page, _, bit) = locate(channel);
        assert_eq!(
            (self.free[page] | self.sets[page].held) & bit,
            0,
            "a closed channel is freed once"
        );
        let sets = &mut self.sets[page];
        sets.vacate(bit);
        [&mut sets.blocked, &mut sets.exposed, &mut sets.tied]
            .into_iter()
            .for_each(|set| *set &= !bit);
        self.free[page] |= bit;
        self.first_free = self.first_free.min(page);
        self.in_use -= 1;
    }

    /// Gives back the last pages if they are free. Returns how far to trim whatever else is kept
    /// for each channel, if far fewer are in use.
    pub(super) fn end_period(&mut self) -> Option<Trim> {
        let free_pages = self.free.iter().rev().take_while(|&&free| free == u64::MAX).count();
        let pages = (self.free.len() - free_pages).max(std::mem::take(&mut self.reached_pages));
        self.sets.truncate(pages);
        self.pairs.truncate(pages);
        self.waits.truncate(pages);
        self.details.truncate(pages * PAGE);
        self.free.truncate(pages);
        self.first_free = self.first_free.min(pages);
        if self.page_peak.end_period(size_of_val(&*self.details)).is_some() {
            self.sets.shrink_to(2 * pages);
            self.pairs.shrink_to(2 * pages);
            self.waits.shrink_to(2 * pages);
            self.details.shrink_to(2 * pages * PAGE);
            self.free.shrink_to(2 * pages);
        }
        let trim = self.use_peak.end_period(self.in_use * BYTES_PER_CHANNEL)?;
        trim.map(&mut self.by_actor);
        trim.vec(&mut self.receipts);
        Some(trim)
    }

    pub(super) fn table_entries(&self) -> usize {
        self.in_use + self.by_actor.len()
    }

    /// The channels in a set, lowest first.
    pub(super) fn members(&self, set: impl Fn(&Sets) -> u64) -> impl Iterator<Item = u32> {
        let pages = self.sets.iter().enumerate();
        pages.flat_map(move |(page, sets)| ones(set(sets)).map(move |at| channel_at(page, at)))
    }

    /// The actor that is on a channel, or was last.
    #[inline]
    pub(super) fn id(&self, channel: u32) -> ActorId {
        self.details[channel as usize].id
    }

    #[inline]
    pub(super) fn pair(&self, channel: u32) -> Pair {
        self.pairs[channel as usize / PAGE].get(channel as usize)
    }

    #[inline]
    pub(super) fn is_in(&self, channel: u32, set: impl FnOnce(&Sets) -> u64) -> bool {
        let (page, _, bit) = locate(channel);
        set(&self.sets[page]) & bit != 0
    }

    #[inline]
    pub(super) fn sets_mut(&mut self, channel: u32) -> (&mut Sets, u64) {
        let (page, _, bit) = locate(channel);
        (&mut self.sets[page], bit)
    }

    /// Notes that the client has the state of `tick` for these channels of a page.
    #[inline]
    pub(super) fn acknowledge(&mut self, page: usize, channels: u64, tick: Stamp, reach: u8) {
        if self.receipted != Receipts::Off {
            self.add_receipt(page, channels, tick);
        }
        let (sets, pairs) = (&mut self.sets[page], &mut self.pairs[page]);
        for at in ones(channels & (sets.whole | sets.urgent)) {
            // A tick from before the actor entered belongs to the channel's previous actor.
            if tick > pairs.acked(at) {
                let detail = &mut self.details[page * PAGE + at];
                detail.is_confirmed = true;
                sets.whole &= !(u64::from(tick >= detail.whole_until) << at);
                sets.urgent &= !(u64::from(tick >= detail.required) << at);
            }
        }
        pairs.acknowledge(channels, tick, reach);
    }

    #[inline]
    fn add_receipt(&mut self, page: usize, channels: u64, stamp: Stamp) {
        let sets = &self.sets[page];
        let wanted = if self.receipted == Receipts::All { sets.held } else { sets.whole };
        let newer = self.pairs[page].behind(channels & wanted, stamp);
        let is_spawn = |at: usize| u64::from(!self.details[page * PAGE + at].is_confirmed) << at;
        let spawns = ones(newer & sets.whole).map(is_spawn).fold(0, |all, one| all | one);
        let updates = if self.receipted == Receipts::All { newer ^ spawns } else { 0 };
        if spawns | updates != 0 {
            self.receipts.push(Acknowledged { stamp, page, spawns, updates });
        }
    }

    /// Asks for what a staging reads while updates wait.
    pub(super) fn prefetch_waiting(&self) {
        let pages = self.sets.iter().zip(&self.waits).take(super::PREFETCHED_PAGES);
        pages.filter(|(sets, _)| sets.awake != 0).for_each(|(_, waits)| prefetch::all(waits));
    }

    /// Notes that the client may hold a channel's actor, even if nothing of it was sent.
    pub(super) fn expose(&mut self, channel: u32) {
        let (sets, bit) = self.sets_mut(channel);
        sets.exposed |= bit;
    }

    /// Notes that all which wait now have been put off.
    pub(super) fn note_waits(&mut self, now: Stamp) {
        self.waits.resize_with(self.sets.len(), || Waits { due: [0; PAGE], weights: [1.0; PAGE] });
        for (sets, waits) in self.sets.iter_mut().zip(&mut self.waits) {
            ones(sets.waiting() & !sets.put_off).for_each(|at| waits.due[at] = now as u32);
            sets.put_off |= sets.waiting();
        }
    }

    /// The ticks since a channel was put off.
    pub(super) fn waited(&self, channel: u32, now: Stamp) -> u32 {
        let (page, at, _) = locate(channel);
        (now as u32).wrapping_sub(self.waits[page].due[at])
    }

    /// Says that a channel needs no update after all.
    pub(super) fn dismiss(&mut self, channel: u32) {
        let (sets, bit) = self.sets_mut(channel);
        sets.pending &= !bit;
        sets.put_off &= !bit;
    }

    /// Notes that nothing which a channel's client may see has changed, so that its state is also
    /// that of `now`. A long run of other changes then cannot push its baseline out of the history.
    pub(super) fn keep_up(&mut self, channel: u32, now: Stamp) {
        let (page, at, _) = locate(channel);
        self.pairs[page].set_acked(at, now);
    }

    pub(super) fn audience(&self, channel: u32) -> Audience {
        let (pair, detail) = (self.pair(channel), &self.details[channel as usize]);
        let is_whole = self.is_in(channel, |sets| sets.whole);
        Audience {
            facts: pair.facts,
            stable: if is_whole { detail.stable } else { pair.facts },
            acked: pair.acked,
            is_initial: !detail.is_confirmed,
        }
    }

    /// The channel's actor, unless it was despawned before it left.
    pub(super) fn view<'a>(&self, source: &'a Source, channel: u32) -> Option<View<'a>> {
        let id = self.id(channel);
        source.view_at(self.revision, self.pair(channel).actor).filter(|view| view.id == id)
    }

    /// Whether the client has acknowledged all that it may see of a held actor.
    pub(super) fn is_current(&self, source: &Source, channel: u32) -> bool {
        let pair = self.pair(channel);
        !self.is_in(channel, |sets| sets.whole)
            && matches!(source.baseline_at(self.revision, pair), Baseline::Unchanged)
    }
}
