use super::ack::{Acks, PLAIN_ACK_BYTES};
use super::budget::Budget;
use super::clock::{Clock, MILLISECOND, Micros, NEVER, SECOND, micros};
use super::frame::{NUMBER_BITS, PathToken};
use super::lanes::{Lanes, lanes_in};
use super::meter::{Labeller, Meter, Metered};
use super::recovery::{Audience, Recovery};
use super::replay::ReplayWindow;
use super::{
    CloseReason, ConfigError, LaneId, LinkConfig, LinkStats, MAX_CLOSE_REASON_BYTES, QueueError,
};
use crate::memory::TRIM_SECONDS;
use crate::transport::MIN_DATAGRAM_BYTES;
use crate::{PacketNumber, Verdict};
use bytes::Bytes;
use std::fmt;
use std::time::Duration;
use tracing::debug;

/// How long a close is repeated without an ack.
const CLOSE_DEADLINE: Micros = SECOND;
const CLOSE_REPEAT: Micros = 100 * MILLISECOND;

pub(super) enum Phase {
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

/// One end of a connection. See the [module](super) for an overview.
///
/// Every `now` is the caller's time since any fixed moment. It may jump, and go backwards.
#[doc(alias = "NetConnection")]
pub struct Link {
    pub(super) clock: Clock,
    pub(super) phase: Phase,
    /// When a packet must ask for an ack: a keep-alive, a probe or a repeated close.
    pub(super) ask_at: Micros,
    pub(super) asked_at: Micros,
    pub(super) heard_at: Micros,
    /// By its own clock, so that a server's links do not all trim in one tick.
    trim_at: Micros,
    /// The caller stayed away for a whole timeout, so whatever it then reads is stale.
    overslept: bool,
    timeout: Micros,
    keep_alive: Micros,
    /// How much sooner than that it sends one.
    keep_alive_lead: Micros,
    pub(super) next_number: u64,
    pub(super) datagram_bytes: usize,
    configured_datagram_bytes: usize,
    /// What wraps a body into a datagram, on the way out and on the way in.
    pub(super) envelope_bytes: usize,
    pub(super) peer_envelope_bytes: usize,
    pub(super) path_response_due: Option<PathToken>,
    pub(super) acks: Acks,
    pub(super) lanes: Lanes,
    pub(super) recovery: Recovery,
    pub(super) budget: Option<Budget>,
    pub(super) replay: ReplayWindow,
    pub(super) stats: LinkStats,
    pub(super) meter: Option<Box<Meter>>,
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
            ask_at: 0,
            asked_at: 0,
            heard_at: 0,
            trim_at: 0,
            overslept: false,
            timeout: micros(config.timeout),
            keep_alive: micros(config.keep_alive.min(config.timeout / 4)),
            keep_alive_lead: 0,
            next_number: first_number,
            datagram_bytes: config.max_datagram_bytes,
            configured_datagram_bytes: config.max_datagram_bytes,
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
        self.keep_alive_lead = self.keep_alive / 512 * Micros::from(by);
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
    /// What is unused lapses once `now` moves, so pass the same time throughout one tick.
    #[inline]
    pub fn allowance_bytes(&mut self, now: Duration) -> Option<i64> {
        self.budget.as_ref()?;
        let now = self.advance(now);
        let patience = (3 * self.recovery.round_trip.probe_timeout()).max(SECOND / 2);
        let is_unanswered = self.recovery.waiting_since().is_some_and(|at| now - at > patience);
        Some(self.budget.as_mut()?.refill(now, is_unanswered))
    }

    /// Whether something of the link's own is due: an ack, a receipt, a probe, a keep-alive, a path
    /// response or a close. Any packet carries what fits of it, and an empty one is not charged.
    #[inline]
    pub fn wants_to_send(&self, now: Duration) -> bool {
        match self.phase {
            Phase::Open => {
                self.acks.is_due
                    || self.lanes.receipts_due != 0
                    || self.path_response_due.is_some()
                    || self.clock.peek(now) >= self.ask_at
            }
            Phase::Closing { .. } => self.clock.peek(now) >= self.ask_at,
            Phase::Closed { owes_farewell, .. } => owes_farewell,
        }
    }

    /// The largest payload that fits one packet.
    #[inline]
    pub fn max_payload_bytes(&self) -> usize {
        self.datagram_bytes - self.packet_overhead_bytes() - PLAIN_ACK_BYTES
    }

    /// What a datagram takes beyond its payload when it has no ack and no lane data.
    #[inline]
    pub fn packet_overhead_bytes(&self) -> usize {
        self.envelope_bytes + 1
    }

    /// The smoothed round-trip time, less the time that the peer holds its acks. It is taken to be
    /// 100 ms until the first ack.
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
            rate_bytes_per_second: self.budget.as_ref().map(|b| b.congestion.rate(false) as u32),
            round_trip: self.round_trip(),
            round_trip_deviation: Duration::from_micros(self.recovery.round_trip.deviation),
            ..self.stats
        }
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
            self.ask_at = 0;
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
            Phase::Open if self.overslept || now - self.heard_at >= self.timeout => {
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
        let is_probe_due = now >= self.ask_at;
        if self.recovery.has_empty_probe(is_probe_due) && self.is_open() {
            self.recovery.fill_probe(now, is_probe_due, &mut self.lanes);
        }
        if now >= self.trim_at {
            self.trim(now);
        }
    }

    #[cold]
    fn trim(&mut self, now: Micros) {
        self.trim_at = now + TRIM_SECONDS * SECOND;
        self.lanes.trim();
        self.recovery.trim();
    }

    #[cold]
    fn time_out(&mut self, now: Micros) {
        let (silent_us, overslept) = (now - self.heard_at, self.overslept);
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
        debug_assert!(self.configured_datagram_bytes >= MIN_DATAGRAM_BYTES, "it was validated");
        self.datagram_bytes =
            transport_bytes.clamp(MIN_DATAGRAM_BYTES, self.configured_datagram_bytes);
    }

    /// The peer has moved to another address.
    pub(crate) fn forget_path(&mut self) {
        if let Some(budget) = &mut self.budget {
            budget.congestion.forget_path(self.clock.now());
        }
        // Whatever went to the old address is found lost by the first ack from the new one.
        self.ask_at = 0;
    }

    #[inline]
    pub(super) fn advance(&mut self, now: Duration) -> Micros {
        let before = self.clock.now();
        let now = self.clock.advance(now);
        self.overslept |= now - before >= self.timeout;
        now
    }

    #[inline]
    pub(super) fn schedule_asking(&mut self) {
        self.ask_at = match self.phase {
            Phase::Open if self.recovery.waiting_since().is_some() => {
                // A probe is small, and the timeout is near: backing off far would let a run of
                // losses end a connection whose path is alive.
                let first = self.recovery.round_trip.probe_timeout().min(self.keep_alive);
                let backed_off = (first << self.recovery.probes.min(16)).min(self.keep_alive / 4);
                self.asked_at + if self.recovery.probes == 0 { first } else { backed_off }
            }
            Phase::Open => self.asked_at + self.keep_alive - self.keep_alive_lead,
            Phase::Closing { first_packet, .. } if first_packet == self.next_number => 0,
            Phase::Closing { .. } => self.asked_at + CLOSE_REPEAT,
            Phase::Closed { .. } => NEVER,
        };
    }

    #[inline]
    pub(super) fn recovery_and_audience(&mut self) -> (&mut Recovery, Audience<'_>) {
        let Self { recovery, lanes, budget, stats, trace_id, .. } = self;
        (recovery, Audience { lanes, budget: budget.as_mut(), stats, trace_id: *trace_id })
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
