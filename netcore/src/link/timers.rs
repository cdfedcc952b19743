use super::LinkConfig;
use super::clock::{Micros, SECOND, micros};
use crate::memory::TRIM_SECONDS;

/// When a link last spoke and heard, and when it must next act.
pub(super) struct Timers {
    /// When a packet must ask for an ack: a keep-alive, a probe or a repeated close.
    pub(super) ask_at: Micros,
    pub(super) asked_at: Micros,
    pub(super) heard_at: Micros,
    /// The caller stayed away for a whole timeout, so whatever it then reads is stale.
    pub(super) overslept: bool,
    /// By the link's own clock, so that a server's links do not all trim in one tick.
    trim_at: Micros,
    timeout: Micros,
    keep_alive: Micros,
    /// How much sooner than `keep_alive` this link sends one.
    keep_alive_lead: Micros,
}

impl Timers {
    pub(super) fn new(config: &LinkConfig) -> Self {
        Self {
            ask_at: 0,
            asked_at: 0,
            heard_at: 0,
            overslept: false,
            trim_at: 0,
            timeout: micros(config.timeout),
            keep_alive: micros(config.keep_alive.min(config.timeout / 4)),
            keep_alive_lead: 0,
        }
    }

    #[cfg(feature = "secure")]
    pub(super) fn stagger_keep_alives(&mut self, by: u8) {
        self.keep_alive_lead = self.keep_alive / 512 * Micros::from(by);
    }

    /// Takes the time between two of the caller's calls.
    #[inline]
    pub(super) fn note_absence(&mut self, absence: Micros) {
        self.overslept |= absence >= self.timeout;
    }

    #[inline]
    pub(super) fn has_timed_out(&self, now: Micros) -> bool {
        self.overslept || now - self.heard_at >= self.timeout
    }

    #[inline]
    pub(super) fn keep_alive_at(&self) -> Micros {
        self.asked_at + self.keep_alive - self.keep_alive_lead
    }

    /// When to ask again for an ack that `probes` have not brought.
    #[inline]
    pub(super) fn probe_at(&self, probe_timeout: Micros, probes: u32) -> Micros {
        // A probe is small, and the timeout is near: backing off far would let a run of losses end
        // a connection whose path is alive.
        let first = probe_timeout.min(self.keep_alive);
        let backed_off = (first << probes.min(16)).min(self.keep_alive / 4);
        self.asked_at + if probes == 0 { first } else { backed_off }
    }

    /// Whether the trim period has ended, in which case the next one begins.
    #[inline]
    pub(super) fn is_trim_due(&mut self, now: Micros) -> bool {
        let is_due = now >= self.trim_at;
        if is_due {
            self.trim_at = now + TRIM_SECONDS * SECOND;
        }
        is_due
    }
}
