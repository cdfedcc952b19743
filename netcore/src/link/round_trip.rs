use super::clock::{MILLISECOND, Micros, SECOND};

const GRANULARITY: Micros = MILLISECOND;
/// A third of what RFC 9002 assumes: a game would rather send a spare probe than wait a second.
const INITIAL: Micros = 100 * MILLISECOND;
const MIN_ACK_DELAY: Micros = 25 * MILLISECOND;
/// The `max_ack_delay` of every peer. A longer delay counts as part of the path.
const MAX_ACK_DELAY: Micros = SECOND;

/// The round-trip estimate of RFC 9002 §5, and how long to wait for packets that were overtaken.
#[derive(Debug)]
pub(super) struct RoundTrip {
    pub(super) smoothed: Micros,
    pub(super) deviation: Micros,
    latest: Micros,
    /// By our own clock alone, so that nothing the peer says can lower it (§5.2).
    min: Option<Micros>,
    /// A fading maximum of the ack delays that were left out of `smoothed`. They depend on how often
    /// the peer sends.
    ack_delay: Micros,
    /// How much longer than `smoothed` an overtaken packet has taken. Zero on an orderly path.
    reordering: Micros,
    reordering_faded_at: Micros,
}

impl RoundTrip {
    pub(super) fn new() -> Self {
        Self {
            smoothed: INITIAL,
            deviation: INITIAL / 2,
            latest: 0,
            min: None,
            ack_delay: 0,
            reordering: 0,
            reordering_faded_at: 0,
        }
    }

    /// Takes a measurement, less the time that the peer held the packet as far as that can be
    /// believed (§5.3).
    ///
    /// Returns it less all of that time, for congestion control. A peer that always holds its acks
    /// for a tick would otherwise hide a tick of queueing, and a liar misleads only its own link.
    #[inline]
    pub(super) fn sample(&mut self, now: Micros, elapsed: Micros, ack_delay: Micros) -> Micros {
        let ack_delay = ack_delay.min(MAX_ACK_DELAY);
        let min = self.min.map_or(elapsed, |min| min.min(elapsed));
        let adjusted = if elapsed >= min + ack_delay { elapsed - ack_delay } else { elapsed };
        self.latest = elapsed;
        self.ack_delay = (elapsed - adjusted).max(self.ack_delay - self.ack_delay / 16);
        if self.min.is_some() {
            self.deviation = (3 * self.deviation + self.smoothed.abs_diff(adjusted)) / 4;
            self.smoothed = (7 * self.smoothed + adjusted) / 8;
        } else {
            (self.smoothed, self.deviation) = (adjusted, adjusted / 2);
        }
        self.min = Some(min);
        if now - self.reordering_faded_at >= SECOND {
            self.reordering_faded_at = now;
            self.reordering = (self.reordering - self.reordering / 16).saturating_sub(GRANULARITY);
        }
        elapsed.checked_sub(ack_delay).unwrap_or(min)
    }

    /// A packet was acked `age` after it was sent, and after a newer one.
    pub(super) fn note_overtaken(&mut self, age: Micros) {
        let lateness = (age + age / 8).saturating_sub(self.smoothed);
        let most = 2 * self.smoothed + 50 * MILLISECOND;
        self.reordering = self.reordering.max(lateness.clamp(10 * MILLISECOND, most));
    }

    #[inline]
    pub(super) fn reordering(&self) -> Micros {
        self.reordering
    }

    /// The age at which a packet that was overtaken is lost (§6.1.2).
    #[inline]
    pub(super) fn loss_delay(&self) -> Micros {
        let round_trip = self.smoothed.max(self.latest);
        (round_trip + round_trip / 8).max(self.smoothed + self.reordering).max(GRANULARITY)
    }

    /// How long to wait for an ack before asking again (§6.2.1).
    #[inline]
    pub(super) fn probe_timeout(&self) -> Micros {
        self.smoothed + (4 * self.deviation).max(GRANULARITY) + self.ack_delay.max(MIN_ACK_DELAY)
    }
}
