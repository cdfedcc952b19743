use super::payload::{Payload, Section, Stamp};
use super::shares::PerClass;
use repnet_netcore::PacketNumber;
use repnet_netcore::link::{Link, Packet};
use repnet_netcore::secure::{Connection, Outbox};
use repnet_rpc::{DropCounts, Outbox as CallOutbox, Outgoing};
use std::time::Duration;

/// Fills one connection's packets in one tick, and keeps count of the bytes.
pub(crate) struct Packer<'a> {
    connection: &'a mut Connection,
    out: &'a mut Outbox,
    payload: &'a mut Payload,
    now: Duration,
    stamp: Option<Stamp>,
    room_bytes: usize,
    /// How much more of the lanes may go. Each packet takes what fits beside its payload.
    lane_allowance_bytes: usize,
    /// How much more of the unreliable calls that wait may go.
    unreliable_allowance_bytes: usize,
    /// What went for calls, with the headers of packets that carried nothing else.
    sent: PerClass<usize>,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(
        connection: &'a mut Connection,
        out: &'a mut Outbox,
        payload: &'a mut Payload,
        now: Duration,
        stamp: Option<Stamp>,
    ) -> Self {
        payload.begin(stamp);
        let room_bytes = connection.link().max_payload_bytes();
        Self {
            connection,
            out,
            payload,
            now,
            stamp,
            room_bytes,
            lane_allowance_bytes: 0,
            unreliable_allowance_bytes: 0,
            sent: PerClass::default(),
        }
    }

    pub(crate) fn link(&mut self) -> &mut Link {
        self.connection.link_mut()
    }

    /// The bytes of calls that could go. An unreliable call counts as such even in a lane.
    #[inline]
    pub(crate) fn queued(&self, calls: &CallOutbox) -> PerClass<usize> {
        let link = self.connection.link();
        let (lanes, overflow) = (link.lane_bytes_ready(), CallOutbox::overflow_bytes(link));
        let unreliable = calls.unreliable_bytes() + overflow;
        PerClass { state: 0, reliable: lanes - overflow, unreliable }
    }

    /// Sets how much of the calls may go. Small and large unreliable ones are each sure of half of
    /// their part.
    #[inline]
    pub(crate) fn allow(&mut self, allowance: PerClass<usize>) {
        let overflow = CallOutbox::overflow_bytes(self.link()).min(allowance.unreliable / 2);
        self.lane_allowance_bytes = allowance.reliable.saturating_add(overflow);
        self.unreliable_allowance_bytes = allowance.unreliable - overflow;
    }

    /// The next unreliable call, while their allowance lasts.
    #[inline]
    pub(crate) fn next_unreliable(&self, calls: &mut CallOutbox) -> Option<Outgoing> {
        if self.allows_unreliable() { calls.pop_unreliable() } else { None }
    }

    #[inline]
    pub(crate) fn allows_unreliable(&self) -> bool {
        self.unreliable_allowance_bytes > 0
    }

    /// Counts what an unreliable call took in a packet.
    pub(crate) fn charge_unreliable(&mut self, bytes: usize) {
        self.sent.unreliable += bytes;
        self.unreliable_allowance_bytes = self.unreliable_allowance_bytes.saturating_sub(bytes);
    }

    /// Sends an unreliable call through its lane, which charges it as it goes. Returns whether it
    /// was taken.
    pub(crate) fn push_overflow(
        &mut self,
        calls: &mut CallOutbox,
        call: &Outgoing,
        drops: &mut DropCounts,
    ) -> bool {
        let went = calls.push_overflow(self.link(), call, drops);
        if went {
            self.lend_to_lanes(call.as_bytes().len());
        }
        went
    }

    fn lend_to_lanes(&mut self, bytes: usize) {
        let bytes = bytes.min(self.unreliable_allowance_bytes);
        self.unreliable_allowance_bytes -= bytes;
        self.lane_allowance_bytes = self.lane_allowance_bytes.saturating_add(bytes);
    }

    /// Whether sections of `bytes` in all, with their headers, fit a packet of their own.
    pub(crate) fn fits_alone(&self, bytes: usize) -> bool {
        bytes <= Payload::section_room(self.stamp, self.room_bytes)
    }

    /// Whether they fit the packet being filled.
    pub(crate) fn fits(&self, bytes: usize) -> bool {
        self.payload.fits(bytes, self.room_bytes)
    }

    /// Adds a section to the packet being filled, and returns what that costs the budget.
    #[inline]
    pub(crate) fn push(&mut self, section: Section<'_>) -> usize {
        let overhead = if self.payload.is_empty() { self.overhead_bytes() } else { 0 };
        overhead + self.payload.push(section)
    }

    /// Like [`push`](Self::push), in a new packet if this one is too full.
    #[inline]
    pub(crate) fn push_where_it_fits(&mut self, section: Section<'_>) -> usize {
        if !self.fits(section.bytes()) {
            self.flush();
        }
        self.push(section)
    }

    pub(crate) fn overhead_bytes(&self) -> usize {
        self.connection.link().packet_overhead_bytes() + self.stamp.map_or(0, Stamp::bytes)
    }

    /// The number that the packet being filled will have.
    pub(crate) fn number(&self) -> PacketNumber {
        self.connection.link().next_packet_number()
    }

    /// Sends the packet being filled, if anything is in it.
    #[inline]
    pub(crate) fn flush(&mut self) {
        if !self.payload.is_empty() {
            self.send();
        }
    }

    /// Sends the packet being filled, the rest of the lanes' allowance, and whatever the link has due.
    /// Returns what calls have cost in this tick.
    #[inline]
    pub(crate) fn finish(&mut self) -> PerClass<usize> {
        if CallOutbox::overflow_bytes(self.link()) > 0 {
            self.lend_to_lanes(usize::MAX);
        }
        self.flush();
        while self.lane_allowance_bytes > 0 && self.connection.link().lane_bytes_ready() > 0 {
            let overhead = self.overhead_bytes();
            if self.send() == 0 {
                break;
            }
            self.sent.reliable += overhead;
            self.lane_allowance_bytes = self.lane_allowance_bytes.saturating_sub(overhead);
        }
        while self.connection.link().wants_to_send(self.now) {
            self.send();
        }
        self.sent
    }

    /// Returns how much lane data went along.
    fn send(&mut self) -> usize {
        let overflow_before = CallOutbox::overflow_bytes(self.link());
        let has_sections = !self.payload.is_empty();
        let packet = Packet::new(self.payload.finish()).wants_verdict(has_sections);
        let packet = packet.lane_bytes(self.lane_allowance_bytes);
        let lane_bytes = self.connection.send_packet(self.now, packet, self.out).lane_bytes();
        self.payload.begin(self.stamp);
        let overflow = overflow_before.saturating_sub(CallOutbox::overflow_bytes(self.link()));
        self.sent.unreliable += overflow;
        self.sent.reliable += lane_bytes.saturating_sub(overflow);
        self.lane_allowance_bytes = self.lane_allowance_bytes.saturating_sub(lane_bytes);
        lane_bytes
    }
}
