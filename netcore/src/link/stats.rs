use std::time::Duration;

/// A link's counts since it opened, and its current estimates. Bytes are those of whole datagrams.
///
/// A later release may add fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkStats {
    /// Packets sent.
    pub packets_sent: u64,
    /// Bytes sent.
    pub bytes_sent: u64,
    /// The part of `bytes_sent` that was charged to the budget.
    pub bytes_charged: u64,
    /// All that the budget has allowed, used or not. Zero without a budget.
    pub bytes_budgeted: u64,
    /// Authentic packets received, duplicates aside.
    pub packets_received: u64,
    /// Bytes of those packets.
    pub bytes_received: u64,
    /// Received packets that were left without an ack because they could not be used.
    pub packets_refused: u64,
    /// Sent packets that asked for an ack and got it.
    pub packets_delivered: u64,
    /// Sent packets that asked for an ack and were given up on.
    pub packets_lost: u64,
    /// Those of `packets_lost` that turned out to be only late.
    pub packets_late: u64,
    /// Lane data that was sent more than once.
    pub lane_bytes_resent: u64,
    /// Padded packets that were sent to find the path's size. Their fate counts as neither delivery
    /// nor loss.
    pub size_probes_sent: u64,
    /// The size that this end fills its datagrams to.
    pub datagram_bytes: usize,
    /// Whether that is lower than the settings and the transport allow, because the path was found to
    /// drop larger ones.
    pub is_path_narrow: bool,
    /// The budget as congestion control has it now. `None` without a budget.
    pub rate_bytes_per_second: Option<u32>,
    /// The smoothed round-trip time.
    pub round_trip: Duration,
    /// The mean deviation of the round-trip time.
    pub round_trip_deviation: Duration,
}

impl LinkStats {
    /// The part of the sent packets with a verdict that never arrived, from 0 to 1.
    pub fn loss(&self) -> f64 {
        let judged = self.packets_delivered.saturating_add(self.packets_lost);
        self.packets_lost.saturating_sub(self.packets_late) as f64 / judged.max(1) as f64
    }

    /// The part of the budget that was used. It can pass 1 by a last datagram, which the next tick
    /// pays for. `None` without a budget.
    pub fn budget_use(&self) -> Option<f64> {
        let used = self.bytes_charged as f64 / self.bytes_budgeted as f64;
        (self.bytes_budgeted > 0).then_some(used)
    }

    /// The counts of the time since `earlier` was taken from the same link, and the current estimates.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let rise = |count: fn(&Self) -> u64| count(self).saturating_sub(count(earlier));
        Self {
            packets_sent: rise(|stats| stats.packets_sent),
            bytes_sent: rise(|stats| stats.bytes_sent),
            bytes_charged: rise(|stats| stats.bytes_charged),
            bytes_budgeted: rise(|stats| stats.bytes_budgeted),
            packets_received: rise(|stats| stats.packets_received),
            bytes_received: rise(|stats| stats.bytes_received),
            packets_refused: rise(|stats| stats.packets_refused),
            packets_delivered: rise(|stats| stats.packets_delivered),
            packets_lost: rise(|stats| stats.packets_lost),
            packets_late: rise(|stats| stats.packets_late),
            lane_bytes_resent: rise(|stats| stats.lane_bytes_resent),
            size_probes_sent: rise(|stats| stats.size_probes_sent),
            ..*self
        }
    }
}
