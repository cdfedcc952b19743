//! What each packet carried, until its verdict.

use crate::encoder::Note;
use crate::pairs::Updated;
use crate::wire::Stamp;
use repnet_netcore::PacketNumber;
use repnet_netcore::memory::Peak;
use repnet_netcore::prefetch;
use std::collections::VecDeque;
use std::ops::Range;

/// One chunk in one packet.
#[derive(Debug)]
struct Flight {
    packet: PacketNumber,
    stamp: Stamp,
    updates: Range<u64>,
    notes: Range<u64>,
    has_verdict: bool,
}

/// A queue whose items keep their numbers when earlier ones go.
#[derive(Debug)]
struct Log<T> {
    items: VecDeque<T>,
    first: u64,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { items: VecDeque::with_capacity(32), first: 0 }
    }
}

impl<T: Clone> Log<T> {
    fn append(&mut self, items: &[T]) -> Range<u64> {
        let start = self.first + self.items.len() as u64;
        self.items.extend(items.iter().cloned());
        start..start + items.len() as u64
    }

    fn get(&self, number: u64) -> T {
        self.items[(number - self.first) as usize].clone()
    }

    fn forget_before(&mut self, number: u64) {
        self.items.drain(..(number - self.first) as usize);
        self.first = number;
    }
}

#[derive(Debug, Default)]
pub(super) struct Flights {
    flights: VecDeque<Flight>,
    /// Packet numbers do not rise through `flights`.
    is_shuffled: bool,
    updates: Log<Updated>,
    notes: Log<Note>,
    peak: Peak,
}

impl Flights {
    pub(super) fn is_empty(&self) -> bool {
        self.flights.is_empty()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.flights.len() + self.updates.items.len() + self.notes.items.len()
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        self.flights.front().into_iter().for_each(prefetch::all);
        self.updates.items.iter().step_by(4).take(3).for_each(prefetch::start);
    }

    /// Notes that a packet has a chunk of this tick, with these updates and notes.
    #[inline]
    pub(super) fn add(
        &mut self,
        packet: PacketNumber,
        stamp: Stamp,
        updates: &[Updated],
        notes: &[Note],
    ) {
        self.is_shuffled |= self.flights.back().is_some_and(|last| last.packet > packet);
        let (updates, notes) = (self.updates.append(updates), self.notes.append(notes));
        self.flights.push_back(Flight { packet, stamp, updates, notes, has_verdict: false });
        self.peak.note(self.table_entries() * size_of::<Note>());
    }

    /// Gives the flight at a place its verdict, if it is this packet's and has had none. Returns its
    /// tick, and the numbers of its updates and of its notes.
    #[inline]
    pub(super) fn judge(
        &mut self,
        at: usize,
        packet: PacketNumber,
    ) -> Option<(Stamp, Range<u64>, Range<u64>)> {
        let flight = &mut self.flights[at];
        let is_first = flight.packet == packet && !std::mem::replace(&mut flight.has_verdict, true);
        is_first.then(|| (flight.stamp, flight.updates.clone(), flight.notes.clone()))
    }

    #[inline]
    pub(super) fn update(&self, number: u64) -> Updated {
        self.updates.get(number)
    }

    pub(super) fn note(&self, number: u64) -> Note {
        self.notes.get(number)
    }

    pub(super) fn end_period(&mut self) {
        if let Some(trim) = self.peak.end_period(self.table_entries() * size_of::<Note>()) {
            trim.deque(&mut self.flights);
            trim.deque(&mut self.updates.items);
            trim.deque(&mut self.notes.items);
        }
    }

    /// The places where a packet's flights can be.
    #[inline]
    pub(super) fn find(&self, packet: PacketNumber) -> Range<usize> {
        if self.is_shuffled {
            return 0..self.flights.len();
        }
        let start = self.flights.partition_point(|flight| flight.packet < packet);
        start..start + self.flights.range(start..).take_while(|f| f.packet == packet).count()
    }

    #[inline]
    pub(super) fn forget_judged(&mut self) {
        while let Some(flight) = self.flights.pop_front_if(|flight| flight.has_verdict) {
            self.updates.forget_before(flight.updates.end);
            self.notes.forget_before(flight.notes.end);
        }
        self.is_shuffled &= !self.flights.is_empty();
    }
}
