use std::time::Duration;

/// A link's counts since it opened, and its current estimates. Bytes are those of whole datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkStats {
    /// Packets sent.
    pub packets_sent: u64,
    /// Bytes sent.
    pub bytes_sent: u64,
    /// The part of `bytes_sent` that was charged to the budget.
    pub bytes_charged: u64,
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
    /// The budget as congestion control has it now. `None` without a budget.
    pub rate_bytes_per_second: Option<u32>,
    /// The smoothed round-trip time.
    pub round_trip: Duration,
    /// The mean deviation of the round-trip time.
    pub round_trip_deviation: Duration,
}
