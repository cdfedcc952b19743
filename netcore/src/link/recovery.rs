use super::budget::Budget;
use super::clock::{Micros, NEVER, SECOND};
use super::congestion::Sample;
use super::lanes::{Chunk, Lanes};
use super::packet::Sent;
use super::path_size::PathSize;
use super::round_trip::RoundTrip;
use super::stats::LinkStats;
use crate::memory::Peak;
use crate::transport::MIN_DATAGRAM_BYTES;
use crate::{PacketNumber, Verdict};
use std::collections::VecDeque;
use std::ops::Range;
use tracing::trace;

/// A packet is lost once one this much newer is acked, on an orderly path (RFC 9002 §6.1.1).
const PACKET_THRESHOLD: u64 = 3;
/// Past this many packets without a verdict, the oldest is given up on.
const MAX_IN_FLIGHT: usize = 8192;
const MAX_REMEMBERED_LOSSES: usize = 64;
/// How many packets' content one probe timeout sends again (§6.2.4).
const PACKETS_PER_PROBE: usize = 2;
/// The least wait for an ack after which a link counts as unanswered.
const MIN_PATIENCE: Micros = SECOND / 2;

/// What a packet's fate can tell of the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Ordinary,
    /// It may be too large, so its loss is no congestion (RFC 8899 §3).
    SizeProbe,
    /// It went to an address that the peer has left, and tells nothing.
    OldPath,
}

/// A sent packet that asked for an ack.
#[derive(Clone, Copy, Debug)]
pub(super) struct InFlight {
    pub(super) number: u64,
    pub(super) sent_at: Micros,
    /// The lanes whose receipts it carried.
    pub(super) receipts: u64,
    /// Its lane data, as positions among all the chunks ever recorded.
    pub(super) first_chunk: u64,
    pub(super) chunks: u16,
    pub(super) wire_bytes: u16,
    pub(super) kind: Kind,
    pub(super) wants_verdict: bool,
    /// Its payload and lane data have had their verdict, perhaps before the packet itself.
    pub(super) is_content_settled: bool,
    pub(super) verdict: Option<Verdict>,
}

/// A packet that was given up on, in case it was only late.
#[derive(Clone, Copy, Debug)]
struct Loss {
    number: u64,
    sent_at: Micros,
    wire_bytes: u16,
    kind: Kind,
}

impl InFlight {
    /// One with no content.
    #[inline]
    pub(super) fn new(sent: Sent, sent_at: Micros, first_chunk: u64) -> Self {
        Self {
            number: sent.number.get(),
            sent_at,
            receipts: 0,
            first_chunk,
            chunks: 0,
            wire_bytes: sent.wire_bytes as u16,
            kind: Kind::Ordinary,
            wants_verdict: false,
            is_content_settled: false,
            verdict: None,
        }
    }

    fn has_unsettled_content(&self) -> bool {
        !self.is_content_settled && (self.wants_verdict || self.chunks > 0)
    }
}

/// Whatever needs to hear what became of a packet.
pub(super) struct Audience<'a> {
    pub(super) lanes: &'a mut Lanes,
    pub(super) budget: Option<&'a mut Budget>,
    pub(super) path_size: &'a mut PathSize,
    pub(super) stats: &'a mut LinkStats,
    pub(super) trace_id: u32,
}

/// Gives each sent packet one verdict, by RFC 9002 §6.
#[derive(Debug)]
pub(super) struct Recovery {
    pub(super) round_trip: RoundTrip,
    pub(super) verdicts: VecDeque<(PacketNumber, Verdict)>,
    /// When the oldest overtaken packet will be lost.
    pub(super) loss_at: Micros,
    /// Probes sent since an ack last brought news.
    pub(super) probes: u32,
    /// How many of those, and of the one that is due, have been given something to carry.
    filled_probes: u32,
    /// By number. The first is never settled.
    packets: VecDeque<InFlight>,
    pub(super) chunks: VecDeque<Chunk>,
    chunks_dropped: u64,
    /// One past the newest packet that the peer has reported.
    reported_end: u64,
    /// One past the newest packet that gave a round-trip sample.
    sampled_end: u64,
    last_news_at: Micros,
    recent_losses: VecDeque<Loss>,
    peak: Peak,
}

impl Recovery {
    pub(super) fn new() -> Self {
        Self {
            round_trip: RoundTrip::new(),
            verdicts: VecDeque::new(),
            loss_at: NEVER,
            probes: 0,
            filled_probes: 0,
            packets: VecDeque::new(),
            chunks: VecDeque::new(),
            chunks_dropped: 0,
            reported_end: 0,
            sampled_end: 0,
            last_news_at: 0,
            recent_losses: VecDeque::new(),
            peak: Peak::default(),
        }
    }

    #[cfg(feature = "secure")]
    #[inline]
    pub(super) fn prefetch(&self) {
        self.packets.front().into_iter().for_each(crate::prefetch::all);
    }

    /// The position that the next chunk will have.
    #[inline]
    pub(super) fn next_chunk(&self) -> u64 {
        self.chunks_dropped + self.chunks.len() as u64
    }

    #[inline]
    pub(super) fn reported_end(&self) -> u64 {
        self.reported_end
    }

    /// Since when an ack has been awaited in vain. `None` if none is awaited.
    #[inline]
    pub(super) fn waiting_since(&self) -> Option<Micros> {
        self.packets.front().map(|oldest| oldest.sent_at.max(self.last_news_at))
    }

    /// Whether acks have stopped coming.
    #[inline]
    pub(super) fn is_unanswered(&self, now: Micros) -> bool {
        // The first test spares a healthy link a trip to memory.
        now - self.last_news_at > MIN_PATIENCE
            && self.waiting_since().is_some_and(|at| {
                now - at > (3 * self.round_trip.probe_timeout()).max(MIN_PATIENCE)
            })
    }

    /// Whether a packet in flight may be too large for some path.
    pub(super) fn awaits_large_packet(&self) -> bool {
        self.packets.iter().any(|packet| usize::from(packet.wire_bytes) > MIN_DATAGRAM_BYTES)
    }

    #[inline]
    pub(super) fn record(&mut self, packet: InFlight, audience: &mut Audience<'_>) {
        debug_assert!(self.packets.back().is_none_or(|last| last.number < packet.number));
        self.packets.push_back(packet);
        self.peak.note(self.packets.len() * size_of::<InFlight>());
        if self.packets.len() > MAX_IN_FLIGHT {
            trace_packet(
                audience.trace_id,
                self.packets[0].number,
                "gave up on a packet: too many are in flight",
            );
            self.settle(0, Verdict::Lost, audience);
            self.drop_settled(audience);
        }
    }

    /// Takes in the ascending `ranges` of an ack.
    #[inline]
    pub(super) fn on_ack(
        &mut self,
        now: Micros,
        ranges: impl Iterator<Item = Range<u64>>,
        ack_delay: Micros,
        audience: &mut Audience<'_>,
    ) {
        let (mut index, mut newest, mut end) = (0, None, 0);
        for range in ranges {
            while let Some(&packet) = self.packets.get(index).filter(|sent| sent.number < range.end)
            {
                if packet.number >= range.start && packet.verdict.is_none() {
                    if packet.number < self.reported_end && packet.kind != Kind::OldPath {
                        self.round_trip.note_overtaken(now - packet.sent_at);
                    }
                    self.settle(index, Verdict::Delivered, audience);
                    newest = Some(packet);
                }
                index += 1;
            }
            end = range.end;
            self.notice_late_arrivals(now, range, audience);
        }
        self.reported_end = self.reported_end.max(end);

        if let Some(packet) = newest {
            (self.probes, self.filled_probes, self.last_news_at) = (0, 0, now);
            if packet.number >= self.sampled_end {
                self.sampled_end = packet.number + 1;
                let round_trip = self.round_trip.sample(now, now - packet.sent_at, ack_delay);
                if let Some(budget) = &mut audience.budget {
                    let jitter = self.round_trip.reordering();
                    let sample = Sample { sent_at: packet.sent_at, round_trip, jitter };
                    budget.congestion.on_sample(now, sample);
                }
            }
        }
        self.detect_losses(now, audience);
    }

    #[inline]
    fn notice_late_arrivals(
        &mut self,
        now: Micros,
        acked: Range<u64>,
        audience: &mut Audience<'_>,
    ) {
        let index = self.recent_losses.partition_point(|loss| loss.number < acked.start);
        while let Some(&Loss { number, sent_at, wire_bytes, kind }) =
            self.recent_losses.get(index).filter(|loss| loss.number < acked.end)
        {
            trace_packet(audience.trace_id, number, "a lost packet was only late");
            self.recent_losses.remove(index);
            self.round_trip.note_overtaken(now - sent_at);
            audience.path_size.on_arrival(wire_bytes);
            if kind == Kind::SizeProbe {
                continue;
            }
            audience.stats.packets_late += 1;
            if let Some(budget) = &mut audience.budget {
                budget.congestion.on_late_arrival();
            }
        }
    }

    #[inline]
    pub(super) fn detect_losses(&mut self, now: Micros, audience: &mut Audience<'_>) {
        self.loss_at = NEVER;
        self.drop_settled(audience);
        while let Some(&oldest) =
            self.packets.front().filter(|sent| sent.number < self.reported_end)
        {
            let lost_at = oldest.sent_at + self.round_trip.loss_delay();
            let is_far_behind = self.round_trip.reordering() == 0
                && oldest.number + PACKET_THRESHOLD < self.reported_end;
            if now < lost_at && !is_far_behind {
                self.loss_at = lost_at;
                return;
            }
            if self.recent_losses.len() == MAX_REMEMBERED_LOSSES {
                self.recent_losses.pop_front();
            }
            trace_packet(audience.trace_id, oldest.number, "lost a packet");
            if oldest.kind != Kind::OldPath {
                let InFlight { number, sent_at, wire_bytes, kind, .. } = oldest;
                self.recent_losses.push_back(Loss { number, sent_at, wire_bytes, kind });
            }
            self.settle(0, Verdict::Lost, audience);
            self.drop_settled(audience);
        }
    }

    /// Whether a probe has yet to be [filled](Self::fill_probe). One can fall due and go between two
    /// runs of the timers.
    #[inline]
    pub(super) fn has_empty_probe(&self, is_one_due: bool) -> bool {
        self.probes.saturating_add(is_one_due.into()) > self.filled_probes
            && !self.packets.is_empty()
    }

    /// Gives up on the content of the oldest overdue packets, so that a probe carries it again.
    ///
    /// The packets stay in flight. If they were only slow, their acks still correct the round trip,
    /// and congestion control sees no loss.
    #[cold]
    pub(super) fn fill_probe(&mut self, now: Micros, is_one_due: bool, lanes: &mut Lanes) {
        self.filled_probes = self.probes.saturating_add(is_one_due.into());
        let timeout = self.round_trip.probe_timeout();
        for _ in 0..PACKETS_PER_PROBE {
            let mut overdue = self.packets.iter().take_while(|sent| now - sent.sent_at >= timeout);
            let Some(index) = overdue.position(InFlight::has_unsettled_content) else { return };
            self.settle_content(index, Verdict::Lost, lanes);
        }
    }

    /// Starts afresh on another path, whose first packet will be `next_number`. The packets in
    /// flight still get their verdicts.
    pub(super) fn forget_path(&mut self, now: Micros, next_number: u64) {
        self.round_trip = RoundTrip::new();
        (self.sampled_end, self.last_news_at) = (next_number, now);
        (self.probes, self.filled_probes) = (0, 0);
        self.recent_losses.clear();
        self.packets.iter_mut().for_each(|packet| packet.kind = Kind::OldPath);
    }

    pub(super) fn trim(&mut self) {
        if let Some(trim) = self.peak.end_period(self.packets.len() * size_of::<InFlight>()) {
            trim.deque(&mut self.packets);
            trim.deque(&mut self.chunks);
            trim.deque(&mut self.verdicts);
        }
    }

    /// No more acks will come.
    pub(super) fn give_up(&mut self, audience: &mut Audience<'_>) {
        self.loss_at = NEVER;
        while !self.packets.is_empty() {
            self.settle(0, Verdict::Lost, audience);
            self.drop_settled(audience);
        }
    }

    #[inline]
    fn settle(&mut self, index: usize, verdict: Verdict, audience: &mut Audience<'_>) {
        self.settle_content(index, verdict, audience.lanes);
        let packet = &mut self.packets[index];
        debug_assert!(packet.verdict.is_none(), "a packet has one verdict");
        packet.verdict = Some(verdict);
        match verdict {
            _ if packet.kind == Kind::SizeProbe => {}
            Verdict::Delivered => audience.stats.packets_delivered += 1,
            Verdict::Lost => {
                audience.stats.packets_lost += 1;
                audience.lanes.receipts_due |= packet.receipts;
            }
        }
        if let Some(budget) = &mut audience.budget
            && packet.kind == Kind::Ordinary
        {
            budget.congestion.on_verdict(packet.sent_at, packet.wire_bytes.into(), verdict);
        }
    }

    #[inline]
    fn settle_content(&mut self, index: usize, verdict: Verdict, lanes: &mut Lanes) {
        let packet = &mut self.packets[index];
        if std::mem::replace(&mut packet.is_content_settled, true) {
            return;
        }
        if packet.wants_verdict {
            self.verdicts.push_back((PacketNumber::new(packet.number), verdict));
        }
        let first = (packet.first_chunk - self.chunks_dropped) as usize;
        for chunk in first..first + usize::from(packet.chunks) {
            lanes.settle(&self.chunks[chunk], verdict);
        }
    }

    #[inline]
    fn drop_settled(&mut self, audience: &mut Audience<'_>) {
        while let Some(&packet @ InFlight { verdict: Some(verdict), .. }) = self.packets.front() {
            self.packets.pop_front();
            audience.path_size.on_verdict(packet.kind, packet.wire_bytes, verdict);
            debug_assert_eq!(
                packet.first_chunk, self.chunks_dropped,
                "chunks go in their packets' order"
            );
            for _ in 0..packet.chunks {
                self.chunks.pop_front();
            }
            self.chunks_dropped += u64::from(packet.chunks);
        }
    }
}

/// Out of line, so that the paths of a tick with no loss stay small.
#[cold]
#[inline(never)]
pub(super) fn trace_packet(connection: u32, packet: u64, what: &str) {
    trace!(connection, packet, "{what}");
}
