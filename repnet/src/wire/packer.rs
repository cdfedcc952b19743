use super::{Payload, Section, Stamp};
use repnet_netcore::PacketNumber;
use repnet_netcore::link::{Link, Packet};
use repnet_netcore::secure::{Connection, Outbox};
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
    pub(crate) lane_allowance_bytes: usize,
    /// What went for the lanes, with the headers of packets that carried nothing else.
    pub(crate) lane_bytes: usize,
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
        let room_bytes = connection.link().payload_room();
        Self {
            connection,
            out,
            payload,
            now,
            stamp,
            room_bytes,
            lane_allowance_bytes: 0,
            lane_bytes: 0,
        }
    }

    pub(crate) fn link(&mut self) -> &mut Link {
        self.connection.link_mut()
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
    #[inline]
    pub(crate) fn finish(&mut self) {
        self.flush();
        while self.lane_allowance_bytes > 0 && self.connection.link().lane_bytes_ready() > 0 {
            let overhead = self.overhead_bytes();
            if self.send() == 0 {
                break;
            }
            self.lane_bytes += overhead;
            self.lane_allowance_bytes = self.lane_allowance_bytes.saturating_sub(overhead);
        }
        if self.connection.link().wants_to_send(self.now) {
            self.send();
        }
    }

    /// Returns how much lane data went along.
    fn send(&mut self) -> usize {
        let has_sections = !self.payload.is_empty();
        let packet = Packet::new(self.payload.finish()).wants_verdict(has_sections);
        let packet = packet.lane_bytes(self.lane_allowance_bytes);
        let lane_bytes = self.connection.send_packet(self.now, packet, self.out).lane_bytes();
        self.payload.begin(self.stamp);
        self.lane_bytes += lane_bytes;
        self.lane_allowance_bytes = self.lane_allowance_bytes.saturating_sub(lane_bytes);
        lane_bytes
    }
}
