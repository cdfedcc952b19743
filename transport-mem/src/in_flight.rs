use repnet_netcore::memory::Peak;
use repnet_netcore::transport::Address;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

/// The most that one direction keeps under way.
pub(crate) const MEMORY_LIMIT_BYTES: usize = 64 << 20;

/// What a datagram counts towards the limit: even an empty one takes room.
pub(crate) fn footprint(datagram: &[u8]) -> usize {
    datagram.len() + 128
}

/// A stored datagram, until it is [freed](InFlight::free).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Parcel(usize);

/// Ordered by time, then by when it was scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Arrival {
    time: Duration,
    order: u64,
    pub(crate) parcel: Parcel,
}

/// The datagrams under way in one direction, in buffers that are reused.
#[derive(Debug, Default)]
pub(crate) struct InFlight {
    /// A free slot has no peer.
    slots: Vec<(Option<Address>, Vec<u8>)>,
    free: Vec<Parcel>,
    stored_bytes: usize,
    arrivals: BinaryHeap<Reverse<Arrival>>,
    scheduled: u64,
    peak: Peak,
}

impl InFlight {
    /// `None` if there is no room.
    pub(crate) fn store(&mut self, peer: Address, datagram: &[u8]) -> Option<Parcel> {
        if self.stored_bytes + footprint(datagram) > MEMORY_LIMIT_BYTES {
            return None;
        }
        self.stored_bytes += footprint(datagram);
        self.peak.note(self.stored_bytes);
        let parcel = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Default::default());
            Parcel(self.slots.len() - 1)
        });
        let (slot_peer, bytes) = &mut self.slots[parcel.0];
        *slot_peer = Some(peer);
        bytes.clear();
        // Rounded up, so that datagrams of varying length soon stop growing it.
        bytes.reserve_exact(datagram.len().next_multiple_of(128));
        bytes.extend_from_slice(datagram);
        Some(parcel)
    }

    pub(crate) fn get(&self, parcel: Parcel) -> (Address, &[u8]) {
        let (peer, bytes) = &self.slots[parcel.0];
        (peer.expect("a parcel is not used after it is freed"), bytes)
    }

    pub(crate) fn free(&mut self, parcel: Parcel) {
        self.stored_bytes -= footprint(self.get(parcel).1);
        self.slots[parcel.0].0 = None;
        self.free.push(parcel);
    }

    pub(crate) fn schedule(&mut self, parcel: Parcel, time: Duration) {
        self.scheduled += 1;
        self.put_back(Arrival { time, order: self.scheduled, parcel });
    }

    pub(crate) fn pop_due(&mut self, now: Duration) -> Option<Arrival> {
        self.next_time().filter(|&time| time <= now)?;
        self.arrivals.pop().map(|Reverse(arrival)| arrival)
    }

    pub(crate) fn put_back(&mut self, arrival: Arrival) {
        self.arrivals.push(Reverse(arrival));
    }

    pub(crate) fn next_time(&self) -> Option<Duration> {
        self.arrivals.peek().map(|Reverse(arrival)| arrival.time)
    }

    /// Ends a period. If a burst is over, it keeps only the slots in use and renumbers their parcels,
    /// so `unscheduled` must give all that have no arrival. Returns whether it did.
    pub(crate) fn trim<'a>(&mut self, unscheduled: impl Iterator<Item = &'a mut Parcel>) -> bool {
        if self.peak.end_period(self.stored_bytes).is_none() {
            return false;
        }
        let mut old_slots = std::mem::take(&mut self.slots);
        let mut keep = |parcel: &mut Parcel| {
            self.slots.push(std::mem::take(&mut old_slots[parcel.0]));
            *parcel = Parcel(self.slots.len() - 1);
        };
        let mut arrivals = std::mem::take(&mut self.arrivals).into_vec();
        arrivals.iter_mut().for_each(|Reverse(arrival)| keep(&mut arrival.parcel));
        unscheduled.for_each(keep);
        debug_assert!(old_slots.iter().all(|(peer, _)| peer.is_none()), "a parcel was left out");
        arrivals.shrink_to_fit();
        (self.arrivals, self.free) = (arrivals.into(), Vec::new());
        true
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stored_bytes == 0
    }

    pub(crate) fn has_any_of(&self, peer: Address) -> bool {
        self.slots.iter().any(|(slot_peer, _)| *slot_peer == Some(peer))
    }
}
