//! One connection's side of the authority: what its client has, and what it is owed.

mod budget;
mod channels;
mod closing;
mod flights;
mod meter;
mod notice;
mod pairs;
mod room;
mod stage;
mod transfer;
mod vouch;

pub(crate) use channels::LANE;
pub use closing::Hold;
pub(crate) use flights::Note;
pub use meter::ChunkPart;
pub(crate) use pairs::Pairs;
pub use room::{Room, Staged};
pub use vouch::Vouch;

use crate::source::{Audience, Stamp};
use crate::wire::ones;
use crate::{Facts, Source};
use channels::{Channels, Detail, channel_at, locate};
use closing::Closings;
use flights::Flights;
use repnet_netcore::__private::prefetch;
use repnet_netcore::{ActorId, ActorIndex};
use std::collections::HashMap;
use std::fmt;
use transfer::Transfers;

/// Any more would push the first out of the cache before they were used.
const PREFETCHED_LANES: usize = 64;

type Map<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

/// Keeps one client's copies up to date with a [`Source`].
///
/// Say which actors it should hold with [`enter`](Self::enter) and [`leave`](Self::leave). In
/// each tick, [`stage`](Self::stage) its chunks, report the packet that each was
/// [`sent`](Self::sent) in, and pass on each packet's [`verdict`](Self::verdict).
///
/// Senders share nothing but the source, which they only read.
#[doc(alias = "ActorChannel", alias = "UActorChannel")]
#[derive(Default)]
pub struct Sender {
    channels: Channels,
    by_actor: Map<u32, u32>,
    closings: Closings,
    transfers: Transfers,
    flights: Flights,
    /// The tick, and the source's count of commits, at the last staging.
    staged: Stamp,
    commits: u64,
    /// Something may be due even if the source released nothing.
    is_stirred: bool,
    was_backlogged: bool,
    meter: Option<Box<meter::Meter>>,
}

impl Sender {
    /// A sender whose client holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts to replicate an actor. If it is held already, this only sets its facts.
    ///
    /// If the actor is still leaving this client, it returns after that removal.
    pub fn enter(&mut self, source: &Source, index: ActorIndex, facts: Facts) {
        if self.holds(index) {
            return self.set_facts(source, index, facts);
        }
        let Some(view) = source.view(index.get()) else { return };
        let (channel, first) = (self.channels.allocate(), self.next_stamp(source));
        self.by_actor.insert(index.get(), channel);
        self.channels.details[channel as usize] =
            Detail { id: view.id, whole_until: first, ..Detail::default() };

        let (lane, at, bit) = locate(channel);
        let (pairs, sets) = (&mut self.channels.pairs[lane], &mut self.channels.sets[lane]);
        pairs.set_actor(at, Some(index.get()));
        pairs.set_facts(at, facts);
        pairs.set_acked(at, first - 1);
        sets.hold(bit, index.get());
        sets.pending |= bit;
        sets.whole |= bit;
        sets.awake |= u64::from(source.released.moving().contains(index.get())) << at;
        sets.blocked |= u64::from(self.closings.queue_behind(view.id, channel)) << at;
        self.is_stirred = true;
    }

    /// Changes the facts of a held actor. The client gets them together with the current value
    /// of every field that they grant.
    pub fn set_facts(&mut self, source: &Source, index: ActorIndex, facts: Facts) {
        let Some(channel) = self.channel(index) else { return };
        let (lane, at, bit) = locate(channel);
        let old = self.channels.pairs[lane].set_facts(at, facts);
        if old == facts {
            return;
        }
        let next = self.next_stamp(source);
        let sets = &mut self.channels.sets[lane];
        let detail = &mut self.channels.details[channel as usize];
        detail.stable = Facts(facts.0 & if sets.whole & bit != 0 { detail.stable } else { old }.0);
        let used = source.view(index.get()).map(|view| view.shape.conditions);
        if used.is_some_and(|used| old.told(used) != facts.told(used)) {
            detail.whole_until = next;
            sets.whole |= bit;
            sets.pending |= bit;
            self.is_stirred = true;
        }
    }

    /// Sends a held actor's state, changed or not and ahead of others, until the client has it as
    /// of the next tick to be staged. A reliable call on the actor can then wait for
    /// [`Receiver::covers`](crate::Receiver::covers).
    pub fn require(&mut self, source: &Source, index: ActorIndex) {
        let Some(channel) = self.channel(index) else { return };
        self.channels.details[channel as usize].required = self.next_stamp(source);
        let (sets, bit) = self.channels.sets_mut(channel);
        sets.urgent |= bit;
        sets.pending |= bit;
        self.is_stirred = true;
    }

    /// Whether the actor has entered and not left.
    #[inline]
    pub fn holds(&self, index: ActorIndex) -> bool {
        self.by_actor.contains_key(&index.get())
    }

    /// The actors that have entered and not left, in no particular order.
    pub fn held(&self) -> impl ExactSizeIterator<Item = ActorIndex> {
        self.by_actor.keys().map(|&actor| ActorIndex::new(actor))
    }

    /// Whether the actor is held and the client has acknowledged its spawn.
    pub fn is_confirmed(&self, index: ActorIndex) -> bool {
        self.channel(index).is_some_and(|at| self.channels.details[at as usize].is_confirmed)
    }

    /// Whether the client has acknowledged everything that was due at the last staging, and
    /// nothing has entered or left since. Changes that wait for an actor's rate are not yet due.
    pub fn is_settled(&self) -> bool {
        self.flights.is_empty()
            && self.closings.len() + self.transfers.len() == 0
            && self.channels.sets.iter().all(|sets| sets.pending == 0)
    }

    /// How many actors have an update that is due and has not been sent.
    pub fn waiting(&self) -> usize {
        self.channels.sets.iter().map(|sets| sets.pending.count_ones() as usize).sum()
    }

    /// How many actors have left, whose removal the client has yet to acknowledge.
    pub fn leaving(&self) -> usize {
        self.closings.len()
    }

    /// The size of the states that are kept as bytes until the client acknowledges them.
    pub fn frozen_bytes(&self) -> usize {
        self.transfers.bytes()
    }

    /// The actors that the client may hold, including those whose removal it has not confirmed.
    pub fn known_ids(&self) -> impl Iterator<Item = ActorId> {
        let lanes = self.channels.sets.iter().enumerate();
        lanes
            .flat_map(|(lane, sets)| ones(sets.exposed).map(move |at| channel_at(lane, at)))
            .map(|channel| self.channels.details[channel as usize].id)
    }

    /// Asks the processor for the memory that the next verdict or staging reads first. It is only a
    /// hint. With many senders, call it on about eight, then
    /// [`prefetch_moving`](Self::prefetch_moving) on the same, and then serve them.
    #[inline]
    pub fn prefetch(&self) {
        let lanes = self.channels.sets.len().min(PREFETCHED_LANES);
        prefetch::all(&self.channels.sets[..lanes]);
        self.flights.prefetch();
    }

    /// Asks for the memory of the actors that are changing. It is only a hint, and reads what
    /// [`prefetch`](Self::prefetch) asked for.
    #[inline]
    pub fn prefetch_moving(&self) {
        let lanes = self.channels.sets.iter().zip(&self.channels.pairs).take(PREFETCHED_LANES);
        lanes.filter(|(sets, _)| sets.awake != 0).for_each(|(_, pairs)| pairs.prefetch());
    }

    /// A count of what it keeps for actors and packets, for finding leaks. It has no unit, and is
    /// zero once all have left and it is settled.
    pub fn table_entries(&self) -> usize {
        let lists = self.closings.table_entries() + self.transfers.table_entries();
        self.channels.in_use() + self.by_actor.len() + self.flights.table_entries() + lists
    }

    #[inline]
    fn channel(&self, index: ActorIndex) -> Option<u32> {
        self.by_actor.get(&index.get()).copied()
    }

    /// The earliest tick that a packet could still be staged for.
    fn next_stamp(&self, source: &Source) -> Stamp {
        source.now.max(self.staged.saturating_add(1))
    }

    fn audience(&self, channel: u32) -> Audience {
        let (pair, detail) =
            (self.channels.pair(channel), &self.channels.details[channel as usize]);
        let is_whole = self.channels.is(channel, |sets| sets.whole);
        Audience {
            facts: pair.facts,
            stable: if is_whole { detail.stable } else { pair.facts },
            acked: pair.acked,
            is_initial: !detail.is_confirmed,
        }
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender")
            .field("held", &self.by_actor.len())
            .field("waiting", &self.waiting())
            .field("closing", &self.closings.len())
            .finish_non_exhaustive()
    }
}
