//! The budget, by what a client's link carries and by the server's own accounts.

use crate::settings::{Settings, TICKS_PER_SECOND};
use repnet::LinkStats;

/// Acks are exempt from the budget.
const ACK_BYTES_PER_TICK: u64 = 40;
/// State, reliable calls and unreliable calls can each overshoot by what fills a datagram.
const OVERSHOOT_DATAGRAMS: u64 = 4;
/// The most that a packet with nothing but acks and receipts takes.
const ACK_PACKET_BYTES: u64 = 120;

/// What one machine is sent, on all of its links, as counted on the network.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    bytes: u64,
    /// How far that is ahead of the budget.
    debt_bytes: u64,
}

impl Meter {
    pub(crate) fn starting_at(bytes: u64) -> Self {
        Self { bytes, debt_bytes: 0 }
    }

    /// Takes all that has been sent until this tick. Returns whether that is ahead of the budget.
    pub(crate) fn check(&mut self, bytes: u64, settings: &Settings) -> bool {
        let new_bytes = bytes - std::mem::replace(&mut self.bytes, bytes);
        let Some(rate) = settings.budget_bytes_per_second else { return false };
        let earned = u64::from(rate / TICKS_PER_SECOND) + ACK_BYTES_PER_TICK;
        self.debt_bytes = (self.debt_bytes + new_bytes).saturating_sub(earned);
        // What a full transport held back arrives together with the next tick's share.
        let held_back = if settings.server_full > 0.0 { 8 * earned } else { 0 };
        let most =
            earned / 2 + held_back + OVERSHOOT_DATAGRAMS * settings.limits.datagram_bytes as u64;
        assert!(self.debt_bytes <= most, "budget: {} B too much was sent", self.debt_bytes);
        self.debt_bytes > 0
    }
}

/// One end's account of one link. Unlike a [`Meter`], it knows how far congestion control has
/// lowered the budget and which packets are exempt, so it needs no slack for either.
#[derive(Debug, Default)]
pub(crate) struct Account {
    last: Option<LinkStats>,
    debt_bytes: u64,
}

impl Account {
    /// Call it after every send. An overshoot must be paid back before more goes.
    pub(crate) fn check(&mut self, stats: Option<LinkStats>, settings: &Settings) {
        let last = std::mem::replace(&mut self.last, stats);
        let Some((rate, (stats, last))) = settings.budget_bytes_per_second.zip(stats.zip(last))
        else {
            return self.debt_bytes = 0;
        };
        let tick = stats.since(&last);
        let most = u64::from(rate / TICKS_PER_SECOND) + 1;
        assert!(tick.bytes_budgeted <= most, "budget: a tick earned {} B", tick.bytes_budgeted);
        let exempt = tick.bytes_sent - tick.bytes_charged;
        assert!(exempt <= tick.packets_sent * ACK_PACKET_BYTES, "budget: {exempt} B went free");

        // The counts are rounded to bytes.
        let earned = tick.bytes_budgeted + 1;
        let was_spent = self.debt_bytes > earned;
        assert!(
            !was_spent || tick.bytes_charged == 0,
            "budget: {} B went while {} B were owed",
            tick.bytes_charged,
            self.debt_bytes - earned
        );
        self.debt_bytes = (self.debt_bytes + tick.bytes_charged).saturating_sub(earned);
    }
}
