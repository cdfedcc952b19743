//! Finds the largest datagram that a path carries, after RFC 8899.
//!
//! The RFC starts small and probes upward. Nearly every path carries the configured size, so a link
//! starts there, and sends no probe until its losses look like a black hole.
//!
//! ```text
//!           large packets are lost             the probes are lost too
//! Settled ─────────────────────────► Checking ─────────────────────────► Searching
//!  ▲ ▲ │                                │                                 ▲   │
//!  │ └─┼──────one as large arrives──────┘                                 │   │
//!  │   └────────────────the path is narrow, and may have widened──────────┘   │
//!  └──────────────────────────the size is known───────────────────────────────┘
//! ```
//!
//! A *probe* here is a padded packet. A small one, its *witness*, follows it. A lost probe is a
//! *strike* only if its witness arrives, so an outage gives none, and under random loss of any rate a
//! strike is less likely than a probe that gets through.

use super::clock::{MILLISECOND, Micros, NEVER, SECOND};
use super::large_losses::LargeLosses;
use super::recovery::Kind;
use crate::Verdict;
use crate::transport::MIN_DATAGRAM_BYTES;

/// The RFC's `BASE_PLPMTU`, which every path must carry.
const BASE_BYTES: u16 = MIN_DATAGRAM_BYTES as u16;
const UNLIMITED_BYTES: u16 = u16::MAX;
/// A search ends when it is this close.
const PRECISION_BYTES: u16 = 8;
/// With half of all packets lost at random, one check in 500,000 gets this far.
const STRIKES_TO_NARROW: u8 = 12;
/// The RFC's `MAX_PROBES`. A mistake in a search costs only a few bytes of each datagram.
const STRIKES_IN_SEARCH: u8 = 3;
/// From here a check has the budget to itself, since a full queue also drops large packets and
/// lets small ones in.
const STRIKES_TO_HOLD_TRAFFIC: u8 = 4;
/// From a check that found nothing to the first probe of the next.
const CHECK_INTERVAL: Micros = SECOND;
/// The RFC's `PMTU_RAISE_TIMER`, whose ten minutes are most of a match.
const RAISE_INTERVAL: Micros = 30 * SECOND;
const WITNESS_INTERVAL: Micros = 250 * MILLISECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Settled,
    /// Whether packets are lost for their size. They keep it meanwhile.
    Checking,
    /// Packets have the size that is known to pass.
    Searching {
        too_large_bytes: u16,
    },
}

/// What the next empty packet is to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Duty {
    None,
    /// A probe, once the budget has room.
    UnfundedProbe,
    Probe,
    Witness,
}

/// The probes of one size.
#[derive(Debug, Default)]
struct Trial {
    bytes: u16,
    has_probed: bool,
    strikes: u8,
    /// The last packet to have a verdict was one of them, and was lost.
    awaits_witness: bool,
    /// The largest packet of any kind that has been delivered meanwhile.
    delivered_bytes: u16,
}

#[derive(Debug)]
pub(super) struct PathSize {
    pub(super) duty: Duty,
    phase: Phase,
    configured_bytes: u16,
    /// The lesser of that and what the transport allows.
    ceiling_bytes: u16,
    path_bytes: u16,
    /// Whether the last search ended below the ceiling.
    is_narrow: bool,
    losses: LargeLosses,
    trial: Trial,
    probes_in_flight: u8,
    /// When there is next something to [decide](Self::decide).
    pub(super) wake_at: Micros,
    raise_at: Micros,
    next_probe_at: Micros,
    next_witness_at: Micros,
}

impl PathSize {
    pub(super) fn new(configured_bytes: usize) -> Self {
        let configured_bytes = configured_bytes as u16;
        debug_assert!(configured_bytes >= BASE_BYTES, "it was validated");
        Self {
            duty: Duty::None,
            phase: Phase::Settled,
            configured_bytes,
            ceiling_bytes: configured_bytes,
            path_bytes: UNLIMITED_BYTES,
            is_narrow: false,
            losses: LargeLosses::default(),
            trial: Trial::default(),
            probes_in_flight: 0,
            wake_at: NEVER,
            raise_at: NEVER,
            next_probe_at: 0,
            next_witness_at: 0,
        }
    }

    /// The size to fill datagrams to.
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.ceiling_bytes.min(self.path_bytes).into()
    }

    #[inline]
    pub(super) fn ceiling_bytes(&self) -> usize {
        self.ceiling_bytes.into()
    }

    #[inline]
    pub(super) fn is_narrow(&self) -> bool {
        self.is_narrow
    }

    #[inline]
    pub(super) fn has_packet_due(&self) -> bool {
        matches!(self.duty, Duty::Probe | Duty::Witness)
    }

    #[inline]
    pub(super) fn limit(&mut self, transport_bytes: usize) {
        self.ceiling_bytes =
            transport_bytes.min(self.configured_bytes.into()).max(MIN_DATAGRAM_BYTES) as u16;
    }

    pub(super) fn forget_path(&mut self) {
        *self =
            Self { ceiling_bytes: self.ceiling_bytes, ..Self::new(self.configured_bytes.into()) };
    }

    /// Takes each packet's verdict, in the order in which they were sent.
    #[inline]
    pub(super) fn on_verdict(&mut self, kind: Kind, bytes: u16, verdict: Verdict) {
        let is_at_rest = self.phase == Phase::Settled && self.losses.is_empty();
        if !(is_at_rest && kind == Kind::Ordinary && verdict == Verdict::Delivered) {
            self.weigh(kind, bytes, verdict);
        }
    }

    #[cold]
    fn weigh(&mut self, kind: Kind, bytes: u16, verdict: Verdict) {
        let was_probe_lost = std::mem::take(&mut self.trial.awaits_witness);
        self.probes_in_flight -= u8::from(kind == Kind::SizeProbe);
        match (kind, verdict) {
            (Kind::OldPath, _) => {}
            (_, Verdict::Delivered) => {
                self.trial.strikes = self.trial.strikes.saturating_add(was_probe_lost.into());
                self.on_arrival(bytes);
            }
            (Kind::SizeProbe, _) => self.trial.awaits_witness = bytes == self.trial.bytes,
            _ if bytes > BASE_BYTES && usize::from(bytes) <= self.bytes() => {
                self.losses.on_lost(bytes);
                self.wake_at = 0;
            }
            _ => {}
        }
    }

    /// A packet has reached the peer, perhaps after it was given up on.
    pub(super) fn on_arrival(&mut self, bytes: u16) {
        self.losses.on_delivered(bytes);
        self.trial.delivered_bytes = self.trial.delivered_bytes.max(bytes);
    }

    /// Acts on the verdicts so far. Returns true if it has just found a black hole.
    pub(super) fn decide(&mut self, now: Micros) -> bool {
        let Trial { bytes, strikes, delivered_bytes, .. } = self.trial;
        let (has_passed, has_failed) =
            (delivered_bytes >= bytes, strikes >= self.strikes_to_fail());
        let mut is_black_hole = false;
        match self.phase {
            Phase::Settled => self.begin_if_due(now),
            Phase::Checking if has_passed || bytes > self.ceiling_bytes => {
                // A false alarm that has cost a probe leaves nothing towards the next one.
                if self.trial.has_probed || !has_passed {
                    self.losses = LargeLosses::default();
                    self.next_probe_at = now + CHECK_INTERVAL;
                }
                self.begin(Phase::Settled, 0);
            }
            Phase::Checking if has_failed => {
                (self.path_bytes, is_black_hole) = (delivered_bytes.max(BASE_BYTES), true);
                self.search(now, bytes);
            }
            Phase::Searching { too_large_bytes } if has_passed => {
                self.path_bytes = bytes;
                self.search(now, too_large_bytes);
            }
            Phase::Searching { .. } if has_failed || bytes > self.ceiling_bytes => {
                self.search(now, bytes);
            }
            _ => {}
        }
        self.wake_at = if self.phase == Phase::Settled { self.raise_at } else { 0 };

        // One probe clears most suspicions. Each strike lets one more be on its way.
        let strikes = self.trial.strikes;
        let window = self.strikes_to_fail().saturating_sub(strikes).min(strikes.saturating_add(1));
        if self.phase != Phase::Settled
            && self.duty == Duty::None
            && self.probes_in_flight < window
            && now >= self.next_probe_at
        {
            self.duty = Duty::UnfundedProbe;
        }
        is_black_hole
    }

    fn begin_if_due(&mut self, now: Micros) {
        if let Some(bytes) = self.losses.suspect_bytes() {
            self.begin(Phase::Checking, bytes);
        } else if now >= self.raise_at {
            let phase = Phase::Searching { too_large_bytes: UNLIMITED_BYTES };
            self.begin(phase, (self.path_bytes + PRECISION_BYTES).min(self.ceiling_bytes));
        }
    }

    /// Takes the next step of a search, or ends it.
    fn search(&mut self, now: Micros, too_large_bytes: u16) {
        let (low, phase) = (self.path_bytes, Phase::Searching { too_large_bytes });
        if low < self.ceiling_bytes && too_large_bytes > low + PRECISION_BYTES {
            // A path that has widened at all is most likely whole again.
            let is_open_ended = too_large_bytes > self.ceiling_bytes;
            let middle = low.midpoint(too_large_bytes);
            return self.begin(phase, if is_open_ended { self.ceiling_bytes } else { middle });
        }
        self.is_narrow = low < self.ceiling_bytes;
        (self.path_bytes, self.raise_at) =
            if self.is_narrow { (low, now + RAISE_INTERVAL) } else { (UNLIMITED_BYTES, NEVER) };
        self.losses = LargeLosses::default();
        self.begin(Phase::Settled, 0);
    }

    fn begin(&mut self, phase: Phase, bytes: u16) {
        (self.phase, self.trial) = (phase, Trial { bytes, ..Trial::default() });
        if self.duty != Duty::Witness {
            self.duty = Duty::None;
        }
    }

    fn strikes_to_fail(&self) -> u8 {
        if self.phase == Phase::Checking { STRIKES_TO_NARROW } else { STRIKES_IN_SEARCH }
    }

    /// Whether it is time for another lone witness, on a link that gets no acks.
    pub(super) fn takes_lone_witness(&mut self, now: Micros) -> bool {
        let is_time =
            now >= self.next_witness_at && matches!(self.duty, Duty::None | Duty::UnfundedProbe);
        if is_time {
            self.next_witness_at = now + WITNESS_INTERVAL;
        }
        is_time
    }

    /// Gives a probe that waits the first claim on the budget, and returns what that leaves.
    #[inline]
    pub(super) fn take_share(&mut self, balance_bytes: i64) -> i64 {
        if self.phase == Phase::Settled {
            return balance_bytes;
        }
        if self.duty == Duty::UnfundedProbe && balance_bytes > 0 {
            self.duty = Duty::Probe;
        }
        let claimed = if self.duty == Duty::Probe { self.trial.bytes } else { 0 };
        let is_held =
            self.phase == Phase::Checking && self.trial.strikes >= STRIKES_TO_HOLD_TRAFFIC;
        (balance_bytes - i64::from(claimed)).min(if is_held { 0 } else { i64::MAX })
    }

    /// Counts a probe as sent, and returns its size. Probes take half of the rate at most.
    pub(super) fn take_probe(&mut self, now: Micros, bytes_per_second: Option<u64>) -> usize {
        let bytes = self.trial.bytes.min(self.ceiling_bytes);
        self.next_probe_at =
            now + bytes_per_second.map_or(0, |rate| 2 * u64::from(bytes) * SECOND / rate);
        (self.duty, self.trial.has_probed) = (Duty::Witness, true);
        self.probes_in_flight += 1;
        bytes.into()
    }
}
