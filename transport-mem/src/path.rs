//! One direction of a bad network: the script, then loss, then the bottleneck, then delay.

use crate::NetworkConditions;
use crate::control::Panel;
use crate::in_flight::{InFlight, Parcel};
use oorandom::Rand64;
use repnet_netcore::transport::{Address, Datagrams};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const REORDERING_DELAY: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct Path {
    pub(crate) panel: Arc<Panel>,
    pub(crate) in_flight: InFlight,
    pub(crate) conditions: NetworkConditions,
    perfect: bool,
    /// Whether the script may want the next datagram.
    scripted: bool,
    dice: Rand64,
    in_burst: bool,
    /// What waits at the bottleneck. The first has been passing through it since `busy_since`.
    queue: VecDeque<Parcel>,
    queued_bytes: usize,
    busy_since: Duration,
}

impl Path {
    pub(crate) fn new(conditions: NetworkConditions, seed: u128) -> Self {
        Self {
            panel: Arc::default(),
            in_flight: InFlight::default(),
            perfect: conditions == NetworkConditions::default(),
            conditions,
            scripted: false,
            dice: Rand64::new(seed),
            in_burst: false,
            queue: VecDeque::new(),
            queued_bytes: 0,
            busy_since: Duration::ZERO,
        }
    }

    /// Whether datagrams can skip this path altogether.
    #[inline]
    pub(crate) fn is_clear(&self) -> bool {
        self.perfect && !self.scripted && self.in_flight.is_empty()
    }

    /// Counts datagrams that skipped it.
    #[inline]
    pub(crate) fn count_passed(&self, batch: &Datagrams, range: Range<usize>) {
        let bytes = batch.joined(range.clone()).map_or(0, <[u8]>::len);
        self.panel.meters.offered.add(range.len(), bytes);
        self.panel.meters.delivered.add(range.len(), bytes);
    }

    pub(crate) fn max_datagram_bytes(&self) -> usize {
        self.conditions.max_datagram_bytes.unwrap_or(usize::MAX)
    }

    /// Takes up the controls' changes, and lets the bottleneck work until `now`.
    #[inline]
    pub(crate) fn advance(&mut self, now: Duration) {
        if self.panel.edited.load(Relaxed) {
            self.read_script(now);
        }
        if !self.queue.is_empty() {
            self.drain_bottleneck(now);
        }
    }

    /// Ends a period, and returns whether a burst is over.
    pub(crate) fn trim(&mut self) -> bool {
        let has_ebbed = self.in_flight.trim(self.queue.iter_mut());
        if has_ebbed {
            self.queue.shrink_to_fit();
        }
        has_ebbed
    }

    /// How many of `offered` datagrams a `send` takes before it reports being full.
    pub(crate) fn room_for(&mut self, offered: usize) -> usize {
        if offered == 0 || !self.happens(self.conditions.full) {
            offered
        } else if self.conditions.full == 1.0 {
            0
        } else {
            self.dice.rand_range(0..offered as u64) as usize
        }
    }

    pub(crate) fn offer(&mut self, now: Duration, peer: Address, datagram: &[u8]) {
        self.panel.meters.offered.add(1, datagram.len());
        if self.scripted && self.is_taken_by_script(peer, datagram) {
            return;
        }
        if self.is_lost() || datagram.len() > self.max_datagram_bytes() {
            return self.panel.meters.dropped.add(1, datagram.len());
        }
        self.admit(now, peer, datagram);
        if self.happens(self.conditions.duplicates) {
            self.admit(now, peer, datagram);
        }
    }

    pub(crate) fn count_delivered(&mut self, parcel: Parcel) {
        self.panel.meters.delivered.add(1, self.in_flight.get(parcel).1.len());
        self.in_flight.free(parcel);
    }

    /// When it next has something to do.
    pub(crate) fn next_time(&self) -> Option<Duration> {
        let passed = self.queue.front().map(|&parcel| self.passes_bottleneck_at(parcel));
        passed.into_iter().chain(self.in_flight.next_time()).min()
    }

    #[cold]
    fn read_script(&mut self, now: Duration) {
        let panel = self.panel.clone();
        let mut script = panel.script.lock();
        panel.edited.store(false, Relaxed);
        if let Some(conditions) = script.new_conditions.take() {
            self.perfect = conditions == NetworkConditions::default();
            self.conditions = conditions;
        }
        self.scripted = script.to_drop > 0 || script.to_hold > 0;
        for (peer, datagram) in std::mem::take(&mut script.injected).iter() {
            match self.in_flight.store(peer, datagram) {
                Some(parcel) => self.in_flight.schedule(parcel, now),
                None => panel.meters.dropped.add(1, datagram.len()),
            }
        }
    }

    fn is_taken_by_script(&mut self, peer: Address, datagram: &[u8]) -> bool {
        let mut script = self.panel.script.lock();
        let held = if script.to_drop > 0 {
            script.to_drop -= 1;
            false
        } else if script.to_hold > 0 {
            script.to_hold -= 1;
            script.hold(peer, datagram)
        } else {
            self.scripted = false;
            return false;
        };
        if !held {
            self.panel.meters.dropped.add(1, datagram.len());
        }
        true
    }

    fn is_lost(&mut self) -> bool {
        if let Some(bursts) = self.conditions.bursts {
            let lost = self.in_burst || self.happens(bursts.chance);
            self.in_burst = lost && !self.happens(1.0 / bursts.mean_length);
            if lost {
                return true;
            }
        }
        self.happens(self.conditions.loss)
    }

    fn admit(&mut self, now: Duration, peer: Address, datagram: &[u8]) {
        let bottleneck = self.conditions.bottleneck;
        let overflows = !self.queue.is_empty()
            && bottleneck.is_some_and(|it| self.queued_bytes + datagram.len() > it.queue_bytes);
        let stored = if overflows { None } else { self.in_flight.store(peer, datagram) };
        let Some(parcel) = stored else { return self.panel.meters.dropped.add(1, datagram.len()) };
        if bottleneck.is_none() {
            return self.delay(parcel, now);
        }
        if self.queue.is_empty() {
            self.busy_since = now;
        }
        self.queue.push_back(parcel);
        self.queued_bytes += datagram.len();
        self.drain_bottleneck(now);
    }

    fn time_to_pass(&self, bytes: usize) -> Duration {
        self.conditions.bottleneck.map_or(Duration::ZERO, |it| it.time_to_pass(bytes))
    }

    fn passes_bottleneck_at(&self, first: Parcel) -> Duration {
        self.busy_since.saturating_add(self.time_to_pass(self.in_flight.get(first).1.len()))
    }

    fn drain_bottleneck(&mut self, now: Duration) {
        // A clock that went backwards must not stall the queue until it has caught up.
        self.busy_since = self.busy_since.min(now);
        while let Some(&first) = self.queue.front()
            && let passed = self.passes_bottleneck_at(first)
            && passed <= now
        {
            self.queue.pop_front();
            self.queued_bytes -= self.in_flight.get(first).1.len();
            self.busy_since = passed;
            self.delay(first, passed);
        }
        let backlog = self.time_to_pass(self.queued_bytes).saturating_sub(now - self.busy_since);
        self.panel.meters.queue_delay_ns.store(backlog.as_nanos() as u64, Relaxed);
    }

    fn delay(&mut self, parcel: Parcel, from: Duration) {
        let mut delay = self.conditions.latency.saturating_add(self.up_to(self.conditions.jitter));
        if self.happens(self.conditions.reordering) {
            delay = delay.saturating_add(self.up_to(REORDERING_DELAY));
        }
        self.in_flight.schedule(parcel, from.saturating_add(delay));
    }

    fn happens(&mut self, chance: f64) -> bool {
        chance > 0.0 && self.dice.rand_float() < chance
    }

    fn up_to(&mut self, most: Duration) -> Duration {
        match u64::try_from(most.as_nanos()).unwrap_or(u64::MAX) {
            0 => Duration::ZERO,
            nanos => Duration::from_nanos(self.dice.rand_range(0..nanos.saturating_add(1))),
        }
    }
}
