use super::ack::{Acks, PLAIN_ACK_BYTES};
use super::budget::Budget;
use super::clock::{Clock, MILLISECOND, Micros, NEVER, SECOND};
use super::frame::{
    self, Ack, CLOSE_HEADER_BYTES, Frame, NUMBER_BITS, PATH_BYTES, PathToken, Reader,
    number_from_wire,
};
use super::lanes::{Lanes, lanes_in};
use super::meter::{Labeller, Meter, Metered};
use super::path_size::{Duty, PathSize};
use super::recovery::{Audience, InFlight, Kind, Recovery, trace_packet};
use super::replay::ReplayWindow;
use super::timers::Timers;
use super::{
    CloseReason, ConfigError, Disposition, LaneId, LinkConfig, LinkStats, MAX_CLOSE_REASON_BYTES,
    Packet, QueueError, SendError, Sent, Violation,
};
use crate::transport::MIN_DATAGRAM_BYTES;
use crate::{PacketNumber, Verdict};
use bytes::Bytes;
use std::fmt;
use std::time::Duration;
use tracing::debug;

/// How long a close is repeated without an ack.
const CLOSE_DEADLINE: Micros = SECOND;
const CLOSE_REPEAT: Micros = 100 * MILLISECOND;
/// No sender gets this far, and sums below it cannot overflow.
const MAX_NUMBER: u64 = 1 << 62;
/// A payload of up to this size leaves the ack all the room that a second packet would.
const TINY_PAYLOAD_BYTES: usize = 16;

enum Phase {
    Open,
    Closing {
        reason: Vec<u8>,
        deadline: Micros,
        /// Every packet from this one on carries the close.
        first_packet: u64,
    },
    Closed {
        reason: CloseReason,
        /// One last packet is due: the ack of the peer's close, or word of its violation.
        owes_farewell: bool,
    },
}

/// What a packet means for the choice of the peer's address.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Arrival {
    /// No packet with a higher number has been seen.
    pub(crate) is_newest: bool,
    pub(crate) path_response: Option<PathToken>,
}

/// One end of a connection. See the [module](super) for an overview.
///
/// Every `now` is the caller's time since any fixed moment. It may jump, and go backwards.
#[doc(alias = "NetConnection")]
pub struct Link {
    clock: Clock,
    phase: Phase,
    timers: Timers,
    next_number: u64,
    path_size: PathSize,
    /// What wraps a body into a datagram, on the way out and on the way in.
    envelope_bytes: usize,
    peer_envelope_bytes: usize,
    path_response_due: Option<PathToken>,
    acks: Acks,
    lanes: Lanes,
    recovery: Recovery,
    budget: Option<Budget>,
    replay: ReplayWindow,
    stats: LinkStats,
    meter: Option<Box<Meter>>,
    /// What its `tracing` events call it: the connection id, or 0 for a bare link.
    pub(crate) trace_id: u32,
}

impl Link {
    /// An open link whose bodies take up to [`LinkConfig::max_datagram_bytes`].
    ///
    /// # Errors
    ///
    /// A setting is out of range.
    pub fn new(config: &LinkConfig, now: Duration) -> Result<Self, ConfigError> {
        config.validate()?;
        Ok(Self::enveloped(config, now, 0, 0))
    }

    /// `config` must be valid.
    pub(crate) fn enveloped(
        config: &LinkConfig,
        now: Duration,
        envelope_bytes: usize,
        peer_envelope_bytes: usize,
    ) -> Self {
        let first_number = config.first_count(NUMBER_BITS, 20);
        Self {
            clock: Clock::new(now),
            phase: Phase::Open,
            timers: Timers::new(config),
            next_number: first_number,
            path_size: PathSize::new(config.max_datagram_bytes),
            envelope_bytes,
            peer_envelope_bytes,
            path_response_due: None,
            acks: Acks::new(),
            lanes: Lanes::new(config),
            recovery: Recovery::new(),
            budget: Budget::new(config),
            replay: ReplayWindow::new(first_number),
            stats: LinkStats::default(),
            meter: None,
            trace_id: 0,
        }
    }

    /// Shortens the time between keep-alives by up to half, so that links which fell idle together
    /// do not all speak in one tick.
    #[cfg(feature = "secure")]
    pub(crate) fn stagger_keep_alives(&mut self, by: u8) {
        self.timers.stagger_keep_alives(by);
    }

    /// Asks the processor for what the next packet that arrives will need.
    #[cfg(feature = "secure")]
    #[inline]
    pub(crate) fn prefetch(&self) {
        self.acks.prefetch();
        self.recovery.prefetch();
    }

    /// Queues a reliable message. Returns how many the lane has had, this one included.
    ///
    /// # Errors
    ///
    /// The queue is full, which passes as the peer acks. Or the message is too large, the lane does
    /// not exist or the link is not open.
    #[inline]
    pub fn push(&mut self, lane: LaneId, message: &[u8]) -> Result<u64, QueueError> {
        self.lanes_to_push()?.push(lane, message.len(), |stream| stream.push(message))
    }

    /// Like [`push`](Self::push), but a large message is shared and not copied.
    ///
    /// # Errors
    ///
    /// Those of `push`.
    #[inline]
    pub fn push_shared(&mut self, lane: LaneId, message: Bytes) -> Result<u64, QueueError> {
        self.lanes_to_push()?.push(lane, message.len(), |stream| stream.push_shared(message))
    }

    #[inline]
    fn lanes_to_push(&mut self) -> Result<&mut Lanes, QueueError> {
        if self.is_open() { Ok(&mut self.lanes) } else { Err(QueueError::Closed) }
    }

    /// The lanes that have a message to [`peek`](Self::peek) at, lowest first. It does not borrow the
    /// link, so messages can be taken on the way.
    #[inline]
    pub fn ready_lanes(&self) -> impl Iterator<Item = LaneId> + use<> {
        lanes_in(self.lanes.readable, 0)
    }

    /// The [`ready_lanes`](Self::ready_lanes) as a set, in which lane `n` is `1 << n`.
    #[inline]
    #[doc(hidden)]
    pub fn ready_lane_mask(&self) -> u64 {
        self.lanes.readable
    }

    /// The lane's next message, once all of it has arrived. It stays readable after a close.
    #[inline]
    pub fn peek(&self, lane: LaneId) -> Option<&[u8]> {
        // The mask spares an idle lane a trip to memory.
        if self.lanes.readable.unbounded_shr(lane.get().into()) & 1 == 0 {
            return None;
        }
        self.lanes.get(lane)?.incoming.peek()
    }

    /// Consumes the message that [`peek`](Self::peek) gives, if any, which makes room for more.
    ///
    /// While a lane's messages are not taken the peer holds the rest back. Nothing is lost, and
    /// the other lanes carry on.
    #[inline]
    pub fn take(&mut self, lane: LaneId) {
        if let Err(violation) = self.lanes.take(lane) {
            self.end(CloseReason::Violation(violation));
        }
    }

    /// How many messages have been pushed on the lane.
    #[inline]
    pub fn pushed(&self, lane: LaneId) -> u64 {
        self.lanes.get(lane).map_or(0, |lane| lane.outgoing.pushed)
    }

    /// How many of the lane's messages the peer's application is known to have taken.
    #[inline]
    pub fn taken_by_peer(&self, lane: LaneId) -> u64 {
        self.lanes.get(lane).map_or(0, |lane| lane.outgoing.taken_by_peer)
    }

    /// Reliable data that is not yet acked, with length prefixes. At zero, the peer holds it all.
    #[inline]
    pub fn queued_bytes(&self) -> usize {
        self.lanes.queued_bytes
    }

    /// Lane data that could go now, resends included.
    #[inline]
    pub fn lane_bytes_ready(&self) -> usize {
        if self.is_open() { self.lanes.ready_bytes() } else { 0 }
    }

    /// One lane's part of [`lane_bytes_ready`](Self::lane_bytes_ready).
    #[inline]
    pub fn lane_bytes_ready_in(&self, lane: LaneId) -> usize {
        if self.is_open() { self.lanes.ready_bytes_in(lane) } else { 0 }
    }

    /// What became of a packet. Each that asked gets exactly one verdict, at the latest when the
    /// link closes, and it is kept until polled.
    ///
    /// When a packet is reported delivered, so is every newer one that the peer had accepted by the
    /// time of that ack. One whose ack is overdue is reported lost, so that the probe which follows
    /// can carry its content again.
    #[inline]
    pub fn poll_verdict(&mut self) -> Option<(PacketNumber, Verdict)> {
        self.recovery.verdicts.pop_front()
    }

    /// The number that the next packet will have.
    #[inline]
    pub fn next_packet_number(&self) -> PacketNumber {
        PacketNumber::new(self.next_number)
    }

    /// Refills the budget and returns its balance. `None` without a budget.
    ///
    /// Send while it is positive: the last datagram may overdraw it, and the debt carries over.
    /// What is unused lapses once `now` moves, so pass the same time throughout one tick. A probe
    /// for the path's size takes its share here, and then [wants to be sent](Self::wants_to_send).
    #[inline]
    pub fn allowance_bytes(&mut self, now: Duration) -> Option<i64> {
        self.budget.as_ref()?;
        let now = self.advance(now);
        let balance = self.budget.as_mut()?.refill(now, self.recovery.is_unanswered(now));
        Some(self.path_size.take_share(balance))
    }

    /// Whether a probe for the path's size waits for a call of `allowance_bytes`.
    #[inline]
    pub(crate) fn awaits_allowance(&self) -> bool {
        self.path_size.duty == Duty::UnfundedProbe
    }

    /// Marks `bytes` of what was just sent as unable to wait for the budget. Their charge is capped at
    /// three quarters of the budget's income since the last such call, so that they cannot keep it
    /// in debt and starve all other traffic.
    #[inline]
    #[doc(hidden)]
    pub fn count_as_urgent(&mut self, bytes: usize) {
        if let Some(budget) = &mut self.budget {
            budget.count_as_urgent(bytes);
        }
    }

    /// Whether something of the link's own is due: an ack, a receipt, a probe, a keep-alive, a path
    /// response or a close. Any packet carries what fits of it, and an empty one is not charged.
    ///
    /// A probe for the path's size is the exception. It is charged, and it waits for a packet with no
    /// lane data and no payload to speak of: 16 bytes at most, which want no verdict.
    #[inline]
    pub fn wants_to_send(&self, now: Duration) -> bool {
        match self.phase {
            Phase::Open => {
                self.acks.is_due
                    || self.lanes.receipts_due != 0
                    || self.path_response_due.is_some()
                    || self.path_size.has_packet_due()
                    || self.clock.peek(now) >= self.timers.ask_at
            }
            Phase::Closing { .. } => self.clock.peek(now) >= self.timers.ask_at,
            Phase::Closed { owes_farewell, .. } => owes_farewell,
        }
    }

    /// The largest payload that fits one packet. It falls if the path turns out to be
    /// [narrow](Self::is_path_narrow). A payload that only the path is too narrow for is still sent.
    #[inline]
    pub fn max_payload_bytes(&self) -> usize {
        self.path_size.bytes() - self.packet_overhead_bytes() - PLAIN_ACK_BYTES
    }

    #[inline]
    fn payload_limit_bytes(&self) -> usize {
        self.path_size.ceiling_bytes() - self.packet_overhead_bytes() - PLAIN_ACK_BYTES
    }

    /// Whether the path to the peer was found to drop datagrams that the settings and the transport
    /// allow. The link then sends [smaller ones](LinkStats::datagram_bytes).
    #[doc(alias = "MTU")]
    #[inline]
    pub fn is_path_narrow(&self) -> bool {
        self.path_size.is_narrow()
    }

    /// What a datagram takes beyond its payload when it has no ack and no lane data.
    #[inline]
    pub fn packet_overhead_bytes(&self) -> usize {
        self.envelope_bytes + 1
    }

    /// The smoothed round-trip time, less the time that the peer holds its acks, but never under the
    /// quickest ack so far. It is taken to be 100 ms until the first ack.
    #[doc(alias = "Ping")]
    #[inline]
    pub fn round_trip(&self) -> Duration {
        Duration::from_micros(self.recovery.round_trip.smoothed)
    }

    /// Counts and estimates.
    pub fn stats(&self) -> LinkStats {
        LinkStats {
            bytes_budgeted: self.budget.as_ref().map_or(0, Budget::earned_bytes),
            lane_bytes_resent: self.lanes.resent_bytes,
            datagram_bytes: self.path_size.bytes(),
            is_path_narrow: self.is_path_narrow(),
            rate_bytes_per_second: self.budget.as_ref().map(|b| b.congestion.rate(false) as u32),
            round_trip: self.round_trip(),
            round_trip_deviation: Duration::from_micros(self.recovery.round_trip.deviation),
            ..self.stats
        }
    }

    /// The time since the peer's last packet, for the inspector. It is not promised.
    #[doc(hidden)]
    pub fn silence(&self) -> Duration {
        Duration::from_micros(self.clock.now().saturating_sub(self.timers.heard_at))
    }

    /// Starts to close. The peer is sent the first [`MAX_CLOSE_REASON_BYTES`] of `reason` until it
    /// acks, for a second at most.
    ///
    /// No more lane data goes, so wait for [`queued_bytes`](Self::queued_bytes) to reach zero first
    /// if it matters.
    pub fn close(&mut self, now: Duration, reason: &[u8]) {
        if self.is_open() {
            debug!(connection = self.trace_id, queued_bytes = self.queued_bytes(), "closing");
            self.phase = Phase::Closing {
                reason: reason[..reason.len().min(MAX_CLOSE_REASON_BYTES)].to_vec(),
                deadline: self.advance(now) + CLOSE_DEADLINE,
                first_packet: self.next_number,
            };
            self.timers.ask_at = 0;
        }
    }

    /// Whether it is neither closing nor closed.
    #[inline]
    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open)
    }

    /// Why it closed. `None` while it is open or still closing.
    #[inline]
    pub fn close_reason(&self) -> Option<&CloseReason> {
        match &self.phase {
            Phase::Closed { reason, .. } => Some(reason),
            _ => None,
        }
    }

    /// Notices losses and the timeout, and gives back the memory of a burst that is over. Call it in
    /// each tick, after reading what has arrived. A listener and a dialer do so for their own links.
    #[inline]
    pub fn run_timers(&mut self, now: Duration) {
        let now = self.advance(now);
        match self.phase {
            Phase::Open if self.timers.has_timed_out(now) => {
                self.time_out(now);
            }
            Phase::Closing { deadline, .. } if now >= deadline => self.end(CloseReason::ByUs),
            _ if now >= self.recovery.loss_at => {
                let (recovery, mut audience) = self.recovery_and_audience();
                recovery.detect_losses(now, &mut audience);
                self.schedule_asking();
            }
            _ => {}
        }
        let is_probe_due = now >= self.timers.ask_at;
        if self.recovery.has_empty_probe(is_probe_due) && self.is_open() {
            self.recovery.fill_probe(now, is_probe_due, &mut self.lanes);
        }
        if now >= self.path_size.wake_at || self.recovery.is_unanswered(now) {
            self.tend_path_size(now);
        }
        if self.timers.is_trim_due(now) {
            self.trim();
        }
    }

    #[cold]
    fn tend_path_size(&mut self, now: Micros) {
        let path_size = &mut self.path_size;
        let is_black_hole = path_size.decide(now);
        match &mut self.budget {
            Some(budget) if is_black_hole => budget.congestion.forgive_losses(now),
            Some(_) => {}
            None => _ = path_size.take_share(i64::MAX),
        }
        // If only large packets go, none arrives, and no ack says so. The peer's acks may be stuck
        // in large packets as well.
        if self.recovery.is_unanswered(now)
            && path_size.takes_lone_witness(now)
            && self.recovery.awaits_large_packet()
        {
            path_size.duty = Duty::Witness;
        }
    }

    #[cold]
    fn trim(&mut self) {
        self.lanes.trim();
        self.recovery.trim();
    }

    #[cold]
    fn time_out(&mut self, now: Micros) {
        let (silent_us, overslept) = (now - self.timers.heard_at, self.timers.overslept);
        debug!(connection = self.trace_id, silent_us, overslept, "timed out");
        self.end(CloseReason::TimedOut);
    }

    /// Closes at once. The first reason stands.
    #[cold]
    pub(crate) fn end(&mut self, reason: CloseReason) {
        let owes_farewell = matches!(
            reason,
            CloseReason::ByPeer { .. } | CloseReason::Rejected(_) | CloseReason::Violation(_)
        );
        let reason = match self.phase {
            Phase::Open => reason,
            Phase::Closing { .. } => CloseReason::ByUs,
            Phase::Closed { .. } => return,
        };
        match &reason {
            // What the peer says is the application's, and may be private.
            CloseReason::ByPeer { .. } => debug!(connection = self.trace_id, "closed by the peer"),
            reason => debug!(connection = self.trace_id, %reason, "closed"),
        }
        self.phase = Phase::Closed { reason, owes_farewell };
        let (recovery, mut audience) = self.recovery_and_audience();
        recovery.give_up(&mut audience);
    }

    /// `tag_bytes` is the part of the envelope that authenticates a packet.
    pub(crate) fn set_meter(&mut self, labeller: Option<Labeller>, tag_bytes: usize) {
        debug_assert!(tag_bytes <= self.envelope_bytes);
        self.meter =
            labeller.map(|labeller| Box::new(Meter::new(labeller, tag_bytes, &self.lanes)));
    }

    pub(crate) fn metered(&self) -> Option<&Metered> {
        self.meter.as_ref().map(|meter| &meter.metered)
    }

    /// Follows what the transport says that it can carry.
    #[inline]
    pub(crate) fn limit_datagrams(&mut self, transport_bytes: usize) {
        self.path_size.limit(transport_bytes);
    }

    /// The peer has moved to another address. If only its port has changed, a NAT has given it a new
    /// one and the path is as it was (RFC 9000 §9.4).
    pub(crate) fn follow_peer(&mut self, is_same_host: bool) {
        if !is_same_host {
            self.recovery.forget_path(self.clock.now(), self.next_number);
            self.path_size.forget_path();
            if let Some(budget) = &mut self.budget {
                budget.congestion.forget_path(self.clock.now());
            }
        }
        // Whatever went to the old address is found lost by the first ack from the new one.
        self.timers.ask_at = 0;
    }

    #[inline]
    fn advance(&mut self, now: Duration) -> Micros {
        let before = self.clock.now();
        let now = self.clock.advance(now);
        self.timers.note_absence(now - before);
        now
    }

    #[inline]
    fn schedule_asking(&mut self) {
        self.timers.ask_at = match self.phase {
            Phase::Open if self.recovery.waiting_since().is_some() => {
                self.timers.probe_at(self.recovery.round_trip.probe_timeout(), self.recovery.probes)
            }
            Phase::Open => self.timers.keep_alive_at(),
            Phase::Closing { first_packet, .. } if first_packet == self.next_number => 0,
            Phase::Closing { .. } => self.timers.asked_at + CLOSE_REPEAT,
            Phase::Closed { .. } => NEVER,
        };
    }

    #[inline]
    fn recovery_and_audience(&mut self) -> (&mut Recovery, Audience<'_>) {
        let Self { recovery, lanes, budget, path_size, stats, trace_id, .. } = self;
        let (budget, trace_id) = (budget.as_mut(), *trace_id);
        (recovery, Audience { lanes, budget, path_size, stats, trace_id })
    }

    // Reading.

    /// Takes in a body that the peer [wrote](Self::write_body), and gives its payload, if it has
    /// one, to `on_payload`. A duplicate does nothing.
    ///
    /// The caller vouches that body and number come from the peer unchanged. A body that no correct
    /// peer would write closes the link.
    pub fn read_body(
        &mut self,
        now: Duration,
        number: PacketNumber,
        body: &[u8],
        on_payload: impl FnOnce(&[u8]) -> Disposition,
    ) {
        if number.get() < MAX_NUMBER && self.replay.is_fresh(number.get()) {
            self.read_fresh(now, number.get(), body, on_payload);
        }
    }

    /// The number that a header stands for. `None` if that packet has been seen, or is too old.
    #[inline]
    pub(crate) fn fresh_number(&self, wire: [u8; 3]) -> Option<u64> {
        number_from_wire(wire, self.replay.expected())
            .filter(|&number| self.replay.is_fresh(number))
    }

    #[inline]
    pub(crate) fn read_fresh(
        &mut self,
        now: Duration,
        number: u64,
        body: &[u8],
        on_payload: impl FnOnce(&[u8]) -> Disposition,
    ) -> Arrival {
        let now = self.advance(now);
        let mut arrival =
            Arrival { is_newest: number >= self.replay.expected(), path_response: None };
        self.replay.mark(number);
        self.timers.heard_at = now;
        self.stats.packets_received += 1;
        self.stats.bytes_received += (body.len() + self.peer_envelope_bytes) as u64;
        if let Err(violation) = self.read_frames(now, number, body, &mut arrival, on_payload) {
            self.end(CloseReason::Violation(violation));
        }
        arrival
    }

    #[inline]
    fn read_frames(
        &mut self,
        now: Micros,
        number: u64,
        body: &[u8],
        arrival: &mut Arrival,
        on_payload: impl FnOnce(&[u8]) -> Disposition,
    ) -> Result<(), Violation> {
        let mut reader = Reader(body);
        let (mut is_usable, mut has_ack, mut close) = (self.is_open(), false, None);
        let (wants_ack, payload) = loop {
            match reader.frame().ok_or(Violation::Malformed)? {
                // Each ack costs a pass over the packets in flight, so a packet gets only one.
                Frame::Ack(_) if has_ack => return Err(Violation::Malformed),
                Frame::Ack(ack) => {
                    has_ack = true;
                    self.read_ack(now, &ack)?;
                }
                Frame::LaneData { lane, offset, data } => {
                    is_usable = is_usable && self.lanes.on_data(lane, offset, data)?;
                }
                Frame::Receipt { lane, taken, limit } => {
                    self.lanes.on_receipt(lane, taken, limit)?
                }
                Frame::PathChallenge(token) => self.path_response_due = Some(token),
                Frame::PathResponse(token) => arrival.path_response = Some(token),
                Frame::Close { code, reason } => close = Some((code, reason)),
                Frame::Optional => {}
                Frame::End { wants_ack, payload } => break (wants_ack, payload),
            }
        };

        if let Some((code, reason)) = close {
            self.acks.accept(now, number, true);
            self.read_close(code, reason);
            return Ok(());
        }
        if is_usable && !payload.is_empty() {
            match on_payload(payload) {
                Disposition::Accept => {}
                Disposition::Refuse => is_usable = false,
                Disposition::Violation => return Err(Violation::Payload),
            }
        }
        if is_usable {
            self.acks.accept(now, number, wants_ack);
        } else {
            self.stats.packets_refused += 1;
        }
        Ok(())
    }

    #[inline]
    fn read_ack(&mut self, now: Micros, ack: &Ack<'_>) -> Result<(), Violation> {
        let ranges = number_from_wire(ack.newest, self.next_number)
            .filter(|&newest| newest < self.next_number)
            .and_then(|newest| ack.ranges(newest))
            .ok_or(Violation::AckOfUnsentPacket)?;
        let (recovery, mut audience) = self.recovery_and_audience();
        recovery.on_ack(now, ranges, ack.delay, &mut audience);
        if let Phase::Closing { first_packet, .. } = self.phase
            && self.recovery.reported_end() > first_packet
        {
            self.end(CloseReason::ByUs);
        }
        self.schedule_asking();
        Ok(())
    }

    #[cold]
    fn read_close(&mut self, code: u8, reason: &[u8]) {
        match &mut self.phase {
            // The peer repeats its close because the ack of it was lost.
            Phase::Closed { owes_farewell, .. } => *owes_farewell |= code == 0,
            _ if code == 0 => self.end(CloseReason::ByPeer { reason: reason.to_vec() }),
            _ => self.end(CloseReason::Rejected(Violation::from_code(code))),
        }
    }

    // Writing.

    /// Replaces the content of `body` with the next packet: `packet`, and whatever of the link's
    /// own is due and fits. The peer needs the body and its [number](Sent::number).
    ///
    /// The budget is charged, but not consulted: see [`allowance_bytes`](Self::allowance_bytes).
    /// A link that is not open sends its close, and no lane data.
    ///
    /// # Errors
    ///
    /// The payload is over [`max_payload_bytes`](Self::max_payload_bytes). Or the link is not open,
    /// and there is a payload or it has nothing left to say. `body` is then empty.
    pub fn write_body(
        &mut self,
        now: Duration,
        packet: Packet<'_>,
        body: &mut Vec<u8>,
    ) -> Result<Sent, SendError> {
        body.clear();
        self.check_packet(packet).map(|()| self.write_or_lose(now, packet, body))
    }

    pub(crate) fn check_packet(&self, packet: Packet<'_>) -> Result<(), SendError> {
        let (bytes, limit_bytes) = (packet.payload.len(), self.payload_limit_bytes());
        match self.phase {
            Phase::Open if bytes > limit_bytes => Err(SendError::TooLarge { bytes, limit_bytes }),
            Phase::Open => Ok(()),
            Phase::Closing { .. } | Phase::Closed { owes_farewell: true, .. } if bytes == 0 => {
                Ok(())
            }
            _ => Err(SendError::Closed),
        }
    }

    /// For a caller that has committed to the packet's number: a payload that cannot go gets the
    /// verdict `Lost`. `body` is left empty if there is nothing to send.
    pub(crate) fn write_or_lose(
        &mut self,
        now: Duration,
        packet: Packet<'_>,
        body: &mut Vec<u8>,
    ) -> Sent {
        let now = self.advance(now);
        body.clear();
        if self.is_open() && packet.payload.len() <= self.payload_limit_bytes() {
            return self.write_open(now, packet, body);
        }
        if packet.wants_verdict {
            self.recovery.verdicts.push_back((self.next_packet_number(), Verdict::Lost));
        }
        match self.phase {
            Phase::Open | Phase::Closed { owes_farewell: false, .. } => self.skip_packet(),
            _ => self.write_farewell(now, body),
        }
    }

    #[inline]
    fn write_open(&mut self, now: Micros, packet: Packet<'_>, body: &mut Vec<u8>) -> Sent {
        let taken_bytes = self.packet_overhead_bytes() + packet.payload.len();
        let mut end = self.path_size.bytes().max(taken_bytes + PLAIN_ACK_BYTES) - taken_bytes;
        let is_for_path_size = self.path_size.has_packet_due() && self.is_spare(packet);
        if is_for_path_size {
            if self.path_size.duty == Duty::Probe {
                return self.write_size_probe(now, packet.payload, body);
            }
            (self.path_size.duty, end) = (Duty::None, MIN_DATAGRAM_BYTES - taken_bytes);
            self.acks.repeat();
        }
        if self.acks.is_due {
            self.acks.write(now, body, end, packet.payload.len() > TINY_PAYLOAD_BYTES);
        }
        if let Some(token) = self.path_response_due.take_if(|_| body.len() + PATH_BYTES <= end) {
            body.push(frame::PATH_RESPONSE);
            body.extend_from_slice(&token);
        }
        let receipts = self.lanes.write_receipts(body, end);
        let first_chunk = self.recovery.next_chunk();
        let lane_bytes =
            self.lanes.write_data(body, end, packet.lane_bytes, &mut self.recovery.chunks);

        let is_charged = packet.wants_verdict || lane_bytes > 0;
        let is_asking_due = now >= self.timers.ask_at;
        let wants_ack = is_charged || receipts != 0 || is_asking_due || is_for_path_size;
        body.push(if wants_ack { frame::END_AND_ACK_ME } else { frame::END });
        body.extend_from_slice(packet.payload);
        let sent = Sent { lane_bytes, ..self.count_packet(body) };
        debug_assert!(
            sent.wire_bytes <= self.path_size.bytes().max(taken_bytes + PLAIN_ACK_BYTES),
            "each frame was given only what is left"
        );

        if is_charged {
            self.charge(sent);
        }
        if wants_ack {
            let recovery = &mut self.recovery;
            if is_asking_due && recovery.waiting_since().is_some() {
                recovery.probes = recovery.probes.saturating_add(1);
                trace_packet(self.trace_id, sent.number.get(), "sent a probe: an ack is overdue");
            }
            let chunks = (recovery.next_chunk() - first_chunk) as u16;
            let (wants_verdict, plain) =
                (packet.wants_verdict, InFlight::new(sent, now, first_chunk));
            self.await_ack(InFlight { receipts, chunks, wants_verdict, ..plain });
        }
        sent
    }

    /// Whether a packet has nothing that would be missed if it were lost.
    fn is_spare(&self, packet: Packet<'_>) -> bool {
        !packet.wants_verdict
            && packet.payload.len() <= TINY_PAYLOAD_BYTES
            && (packet.lane_bytes == 0 || self.lanes.ready_bytes() == 0)
    }

    /// It is likely to be lost, so it carries nothing of the link's own.
    #[cold]
    fn write_size_probe(&mut self, now: Micros, payload: &[u8], body: &mut Vec<u8>) -> Sent {
        let rate = self.budget.as_ref().map(|budget| budget.congestion.rate(false));
        let bytes = self.path_size.take_probe(now, rate);
        frame::write_padding(body, bytes - self.packet_overhead_bytes() - payload.len());
        body.push(frame::END_AND_ACK_ME);
        body.extend_from_slice(payload);
        let sent = self.count_packet(body);
        self.stats.size_probes_sent += 1;
        self.charge(sent);
        let plain = InFlight::new(sent, now, self.recovery.next_chunk());
        self.await_ack(InFlight { kind: Kind::SizeProbe, ..plain });
        sent
    }

    #[inline]
    fn charge(&mut self, sent: Sent) {
        self.stats.bytes_charged += sent.wire_bytes as u64;
        if let Some(budget) = &mut self.budget {
            budget.charge(sent.wire_bytes);
        }
    }

    #[inline]
    fn await_ack(&mut self, packet: InFlight) {
        let (recovery, mut audience) = self.recovery_and_audience();
        recovery.record(packet, &mut audience);
        self.timers.asked_at = packet.sent_at;
        self.schedule_asking();
    }

    #[cold]
    fn write_farewell(&mut self, now: Micros, body: &mut Vec<u8>) -> Sent {
        let mut end = self.path_size.bytes() - self.packet_overhead_bytes();
        let close = match &self.phase {
            Phase::Closing { reason, .. } => Some((0, &reason[..])),
            Phase::Closed { reason: CloseReason::Violation(violation), .. } => {
                Some((*violation as u8, &[][..]))
            }
            _ => None,
        };
        // The last ack and receipts tell the peer exactly how much of what it sent got through.
        end -= close.map_or(0, |(_, reason)| CLOSE_HEADER_BYTES + reason.len());
        self.acks.write(now, body, end, false);
        self.lanes.receipts_due |= self.lanes.write_receipts(body, end);
        if let Some((code, reason)) = close {
            body.extend_from_slice(&[frame::CLOSE, code]);
            body.extend_from_slice(&(reason.len() as u16).to_be_bytes());
            body.extend_from_slice(reason);
        }
        body.push(if close.is_some() { frame::END_AND_ACK_ME } else { frame::END });
        if let Phase::Closed { owes_farewell, .. } = &mut self.phase {
            *owes_farewell = false;
        }
        let sent = self.count_packet(body);
        self.timers.asked_at = now;
        self.schedule_asking();
        sent
    }

    /// Writes a packet for an unproven address, which holds the challenge and nothing else.
    pub(crate) fn write_path_challenge(&mut self, token: PathToken, body: &mut Vec<u8>) -> Sent {
        body.clear();
        body.push(frame::PATH_CHALLENGE);
        body.extend_from_slice(&token);
        body.push(frame::END);
        self.count_packet(body)
    }

    /// Gives `body` the next number.
    #[inline]
    pub(crate) fn count_packet(&mut self, body: &[u8]) -> Sent {
        let wire_bytes = body.len() + self.envelope_bytes;
        self.stats.packets_sent += 1;
        self.stats.bytes_sent += wire_bytes as u64;
        if let Some(meter) = &mut self.meter {
            meter.count(body, self.envelope_bytes, &self.lanes);
        }
        Sent { number: self.take_number(), wire_bytes, lane_bytes: 0 }
    }

    /// Uses up a number, so that the verdict on a packet that was not sent names no other.
    #[cold]
    fn skip_packet(&mut self) -> Sent {
        Sent { number: self.take_number(), wire_bytes: 0, lane_bytes: 0 }
    }

    #[inline]
    fn take_number(&mut self) -> PacketNumber {
        self.next_number += 1;
        PacketNumber::new(self.next_number - 1)
    }
}

/// Leaves out the messages, which may hold secrets.
impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link")
            .field("is_open", &self.is_open())
            .field("queued_bytes", &self.queued_bytes())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
