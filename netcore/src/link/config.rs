use super::capabilities::Capabilities;
use super::lane_id::{FIRST_WINDOW_BYTES, MAX_LANES};
use crate::transport::DEFAULT_DATAGRAM_BYTES;
use bounds::{DATAGRAM_BYTES, MAX_SPAN_BYTES, TIMEOUT_MS};
use std::ops::RangeInclusive;
use std::time::Duration;

/// The default of [`LinkConfig::budget_bytes_per_second`].
pub const DEFAULT_BUDGET_BYTES_PER_SECOND: u32 = 100_000;

/// What a link's settings may be, for the crates that check theirs under other names.
#[doc(hidden)]
pub mod bounds {
    use crate::transport::MIN_DATAGRAM_BYTES;
    use std::ops::RangeInclusive;

    pub const DATAGRAM_BYTES: RangeInclusive<usize> = MIN_DATAGRAM_BYTES..=65_000;
    /// A message and a window together stay below half the range of a lane offset on the wire.
    pub const MAX_SPAN_BYTES: usize = 1 << 29;
    pub const TIMEOUT_MS: RangeInclusive<u64> = 4..=365 * 24 * 60 * 60 * 1000;
}

/// The limits and timings of one end of a link.
///
/// They are checked where they are put to use, or by [`validate`](Self::validate).
///
/// ```
/// use repnet_netcore::link::LinkConfig;
/// use std::time::Duration;
///
/// let config = LinkConfig::default().lanes(2).timeout(Duration::from_secs(5));
/// assert_eq!(config.validate(), Ok(()));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct LinkConfig {
    pub(super) max_datagram_bytes: usize,
    pub(super) budget_bytes_per_second: Option<u32>,
    pub(super) max_burst: Duration,
    pub(crate) timeout: Duration,
    pub(super) keep_alive: Duration,
    pub(super) lanes: u8,
    pub(super) max_queued_bytes: usize,
    pub(super) max_outgoing_message_bytes: usize,
    pub(super) max_incoming_message_bytes: usize,
    pub(super) lane_window_bytes: usize,
    pub(crate) capabilities: Capabilities,
    start_near_wrap: bool,
}

impl Default for LinkConfig {
    fn default() -> Self {
        Self {
            max_datagram_bytes: DEFAULT_DATAGRAM_BYTES,
            budget_bytes_per_second: Some(DEFAULT_BUDGET_BYTES_PER_SECOND),
            max_burst: Duration::from_millis(100),
            timeout: Duration::from_secs(10),
            keep_alive: Duration::from_secs(1),
            lanes: 8,
            max_queued_bytes: 4 << 20,
            max_outgoing_message_bytes: 1 << 20,
            max_incoming_message_bytes: 1 << 20,
            lane_window_bytes: 256 << 10,
            capabilities: Capabilities::NONE,
            start_near_wrap: false,
        }
    }
}

impl LinkConfig {
    /// The largest datagram to send, all headers included: 320 to 65,000, and 1,200 by default.
    /// A transport can lower it.
    pub fn max_datagram_bytes(self, bytes: usize) -> Self {
        Self { max_datagram_bytes: bytes, ..self }
    }

    /// The most to send, acks aside. Congestion control lowers it, and `None` turns both off. The
    /// default is 100,000.
    #[doc(alias = "NetSpeed", alias = "MaxClientRate")]
    pub fn budget_bytes_per_second(self, budget: Option<u32>) -> Self {
        Self { budget_bytes_per_second: budget, ..self }
    }

    /// The most time that one refill of the budget makes up for. Keep it above the time between
    /// sends. The default is 100 ms.
    pub fn max_burst(self, span: Duration) -> Self {
        Self { max_burst: span, ..self }
    }

    /// The silence after which the link closes. The default is 10 s.
    #[doc(alias = "ConnectionTimeout")]
    pub fn timeout(self, silence: Duration) -> Self {
        Self { timeout: silence, ..self }
    }

    /// How often an idle link asks for an ack. At most a quarter of the timeout is used. The
    /// default is 1 s.
    #[doc(alias = "KeepAliveTime")]
    pub fn keep_alive(self, interval: Duration) -> Self {
        Self { keep_alive: interval, ..self }
    }

    /// How many reliable lanes there are: up to 64, and 8 by default. One takes no memory until it
    /// is used. Using one that the peer lacks closes the link.
    pub fn lanes(self, count: u8) -> Self {
        Self { lanes: count, ..self }
    }

    /// The most reliable data that may wait for an ack, over all lanes. The default is 4 MiB.
    pub fn max_queued_bytes(self, bytes: usize) -> Self {
        Self { max_queued_bytes: bytes, ..self }
    }

    /// The largest message that can be pushed: up to 512 MiB, and 1 MiB by default.
    pub fn max_outgoing_message_bytes(self, bytes: usize) -> Self {
        Self { max_outgoing_message_bytes: bytes, ..self }
    }

    /// The largest message that the peer may send: up to 512 MiB, and 1 MiB by default. A larger
    /// one closes the link.
    pub fn max_incoming_message_bytes(self, bytes: usize) -> Self {
        Self { max_incoming_message_bytes: bytes, ..self }
    }

    /// How far the peer may run ahead in one lane of the next message to take. It bounds what a
    /// lane holds, and what it carries in one round trip. It is from 64 KiB to 512 MiB, and 256 KiB
    /// by default.
    pub fn lane_window_bytes(self, bytes: usize) -> Self {
        Self { lane_window_bytes: bytes, ..self }
    }

    /// What a listener or a dialer offers in its handshakes. The default is none. A bare
    /// [`Link`](super::Link) has no handshake, and ignores this.
    pub fn capabilities(self, offered: Capabilities) -> Self {
        Self { capabilities: offered, ..self }
    }

    /// Starts packet numbers and lane offsets just below where their wire forms wrap, so that a short
    /// test crosses those points. Set it on both ends, or they will not understand each other.
    #[doc(hidden)]
    pub fn start_near_wrap(self, is_on: bool) -> Self {
        Self { start_near_wrap: is_on, ..self }
    }

    /// Checks every setting.
    ///
    /// # Errors
    ///
    /// Names the first that is out of range.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let bytes = |name, value: usize, range: RangeInclusive<usize>| {
            let range = *range.start() as u64..=*range.end() as u64;
            ConfigError::check(name, value as u64, " B", range)
        };
        let time = |name, value: Duration, range| {
            ConfigError::check(name, value.as_millis().try_into().unwrap_or(u64::MAX), " ms", range)
        };
        bytes("max_datagram_bytes", self.max_datagram_bytes, DATAGRAM_BYTES)?;
        if let Some(rate) = self.budget_bytes_per_second {
            let rates = 1..=u32::MAX.into();
            ConfigError::check("budget_bytes_per_second", rate.into(), " B/s", rates)?;
        }
        time("max_burst", self.max_burst, 1..=600_000)?;
        time("timeout", self.timeout, TIMEOUT_MS)?;
        time("keep_alive", self.keep_alive, 1..=u64::MAX)?;
        ConfigError::check("lanes", self.lanes.into(), "", 0..=MAX_LANES.into())?;
        bytes("max_queued_bytes", self.max_queued_bytes, 1..=usize::MAX)?;
        bytes("max_outgoing_message_bytes", self.max_outgoing_message_bytes, 0..=MAX_SPAN_BYTES)?;
        bytes("max_incoming_message_bytes", self.max_incoming_message_bytes, 0..=MAX_SPAN_BYTES)?;
        let windows = FIRST_WINDOW_BYTES as usize..=MAX_SPAN_BYTES;
        bytes("lane_window_bytes", self.lane_window_bytes, windows)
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
    /// The name of the method that set it.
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
