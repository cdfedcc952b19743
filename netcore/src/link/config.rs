use super::lanes::{FIRST_WINDOW_BYTES, MAX_LANES};
use crate::transport::DEFAULT_DATAGRAM_BYTES;
use std::ops::RangeInclusive;
use std::time::Duration;

/// Room for the headers and the longest close frame.
pub(crate) const MIN_DATAGRAM_BYTES: usize = 320;
const MAX_DATAGRAM_BYTES: u64 = 65_000;
/// A message and a window together stay below half the range of a lane offset on the wire.
const MAX_SPAN_BYTES: u64 = 1 << 29;
const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// The limits and timings of one end of a link.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkConfig {
    /// The largest datagram to send, all headers included. A transport can lower it. Default 1,200.
    pub datagram_bytes: usize,
    /// The most to send, acks aside. Congestion control lowers it. `None` turns both off.
    /// Default 100,000.
    #[doc(alias = "NetSpeed", alias = "MaxClientRate")]
    pub budget_bytes_per_second: Option<u32>,
    /// The most time that one refill of the budget makes up for. Keep it above the time between
    /// sends. Default 100 ms.
    pub max_burst: Duration,
    /// The silence after which the link closes. Default 10 s.
    #[doc(alias = "ConnectionTimeout")]
    pub timeout: Duration,
    /// How often an idle link asks for an ack. At most a quarter of `timeout` is used. Default 1 s.
    #[doc(alias = "KeepAliveTime")]
    pub keep_alive: Duration,
    /// How many reliable lanes there are, up to 64. One takes no memory until used. Default 8.
    pub lanes: u8,
    /// The most reliable data that may wait for an ack, over all lanes. Default 4 MiB.
    pub max_queued_bytes: usize,
    /// The largest message that can be pushed. Default 1 MiB.
    pub max_outgoing_message_bytes: usize,
    /// The largest message that the peer may send. A larger one closes the link. Default 1 MiB.
    pub max_incoming_message_bytes: usize,
    /// How far the peer may run ahead in one lane of the next message to take. It bounds what a
    /// lane holds, and what it carries in one round trip. At least 64 KiB. Default 256 KiB.
    pub lane_window_bytes: usize,
    /// For tests: starts every counter just below where its wire form wraps. Set it on both ends.
    #[doc(hidden)]
    pub start_near_wrap: bool,
}

impl Default for LinkConfig {
    fn default() -> Self {
        Self {
            datagram_bytes: DEFAULT_DATAGRAM_BYTES,
            budget_bytes_per_second: Some(100_000),
            max_burst: Duration::from_millis(100),
            timeout: Duration::from_secs(10),
            keep_alive: Duration::from_secs(1),
            lanes: 8,
            max_queued_bytes: 4 << 20,
            max_outgoing_message_bytes: 1 << 20,
            max_incoming_message_bytes: 1 << 20,
            lane_window_bytes: 256 << 10,
            start_near_wrap: false,
        }
    }
}

impl LinkConfig {
    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let bytes = |name, value: usize, range| ConfigError::check(name, value as u64, " B", range);
        let time = |name, value: Duration, range| {
            ConfigError::check(name, value.as_millis().try_into().unwrap_or(u64::MAX), " ms", range)
        };
        let datagram = MIN_DATAGRAM_BYTES as u64..=MAX_DATAGRAM_BYTES;
        bytes("datagram_bytes", self.datagram_bytes, datagram)?;
        if let Some(rate) = self.budget_bytes_per_second {
            let rates = 1..=u32::MAX.into();
            ConfigError::check("budget_bytes_per_second", rate.into(), " B/s", rates)?;
        }
        time("max_burst", self.max_burst, 1..=600_000)?;
        time("timeout", self.timeout, 4..=365 * DAY_MS)?;
        time("keep_alive", self.keep_alive, 1..=u64::MAX)?;
        ConfigError::check("lanes", self.lanes.into(), "", 0..=MAX_LANES.into())?;
        bytes("max_queued_bytes", self.max_queued_bytes, 1..=u64::MAX)?;
        bytes("max_outgoing_message_bytes", self.max_outgoing_message_bytes, 0..=MAX_SPAN_BYTES)?;
        bytes("max_incoming_message_bytes", self.max_incoming_message_bytes, 0..=MAX_SPAN_BYTES)?;
        bytes("lane_window_bytes", self.lane_window_bytes, FIRST_WINDOW_BYTES..=MAX_SPAN_BYTES)
    }

    /// Where a counter starts whose wire form has `bits` bits.
    pub(super) fn first_count(&self, bits: u32, short_of_wrap: u64) -> u64 {
        if self.start_near_wrap { (1 << bits) - short_of_wrap } else { 0 }
    }
}

/// A setting is out of range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{setting}` is {value}{unit}, and must be from {} to {}{unit}",
    allowed.start(),
    allowed.end()
)]
pub struct ConfigError {
    setting: &'static str,
    value: u64,
    unit: &'static str,
    allowed: RangeInclusive<u64>,
}

impl ConfigError {
    /// The name of the field.
    pub fn setting(&self) -> &'static str {
        self.setting
    }

    pub(crate) fn check(
        setting: &'static str,
        value: u64,
        unit: &'static str,
        allowed: RangeInclusive<u64>,
    ) -> Result<(), Self> {
        if allowed.contains(&value) { Ok(()) } else { Err(Self { setting, value, unit, allowed }) }
    }
}
