use super::LinkConfig;
use super::clock::{Micros, SECOND, micros};
use super::congestion::Congestion;

/// The balance is kept in millionths of a byte, so that no refill is rounded.
const BYTE: i64 = SECOND as i64;

/// A token bucket, filled at the rate that congestion control allows.
#[derive(Debug)]
pub(super) struct Budget {
    pub(super) congestion: Congestion,
    balance: i64,
    /// All that was ever added to the balance.
    earned: u128,
    /// That figure when urgent bytes were last sent.
    earned_at_urgent: u128,
    refilled_at: Micros,
    max_burst: Micros,
}

impl Budget {
    pub(super) fn new(config: &LinkConfig) -> Option<Self> {
        Some(Self {
            congestion: Congestion::new(config.budget_bytes_per_second?, config.max_datagram_bytes),
            // Enough for one datagram to go in the instant that the link opens.
            balance: BYTE,
            earned: 0,
            earned_at_urgent: 0,
            refilled_at: 0,
            max_burst: micros(config.max_burst),
        })
    }

    /// Returns the balance in bytes. Debt carries over, and what was left unused does not.
    #[inline]
    pub(super) fn refill(&mut self, now: Micros, is_unanswered: bool) -> i64 {
        let elapsed = now - std::mem::replace(&mut self.refilled_at, now);
        if elapsed > 0 {
            let income = self.congestion.rate(is_unanswered) * elapsed.min(self.max_burst);
            self.balance = self.balance.min(0) + income.cast_signed();
            self.earned += u128::from(income);
        }
        self.balance / BYTE
    }

    pub(super) fn earned_bytes(&self) -> u64 {
        (self.earned / BYTE as u128) as u64
    }

    #[inline]
    pub(super) fn charge(&mut self, bytes: usize) {
        self.balance = self.balance.saturating_sub(bytes as i64 * BYTE);
        self.congestion.on_sent(bytes as u64);
    }

    /// Gives back what urgent bytes were charged beyond their part of the income since the last.
    #[inline]
    pub(super) fn count_as_urgent(&mut self, bytes: usize) {
        let income = self.earned - std::mem::replace(&mut self.earned_at_urgent, self.earned);
        let excess = (bytes as u128 * BYTE as u128).saturating_sub(income - income / 4);
        self.balance = self.balance.saturating_add(excess.try_into().unwrap_or(i64::MAX));
    }
}
