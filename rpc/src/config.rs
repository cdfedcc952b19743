use repnet_netcore::value::DEFAULT_MAX_NESTING;
use std::time::Duration;

/// The limits of a [`CallEncoder`](crate::CallEncoder), an [`Outbox`](crate::Outbox), an
/// [`Inbox`](crate::Inbox) and [`Requests`](crate::Requests).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallConfig {
    /// The largest arguments that an encoder takes. The default is 1 MiB.
    pub max_call_bytes: usize,
    /// How many boxes and collections arguments may have inside one another. The default is 32.
    pub max_nesting: u32,
    /// The most that an outbox holds of unreliable calls. The default is 4 MiB.
    pub max_queued_bytes: usize,
    /// How long an unreliable call waits for room in a packet, or for its actor's state, before it
    /// is dropped. The default is 100 ms.
    pub unreliable_wait: Duration,
    /// How long a call that is marked `wait` waits for the actors that it names. The default is 2 s.
    pub reference_wait: Duration,
    /// How many calls an inbox lets in each second. The default of 1,000 suits a server. A client
    /// that trusts its server sets `None`.
    pub calls_per_second: Option<u32>,
    /// How many requests may be open with one peer, in each direction. The default is 256.
    pub max_open_requests: usize,
    /// How long a request waits for its answer. The default is 10 s.
    pub request_wait: Duration,
}

impl Default for CallConfig {
    fn default() -> Self {
        Self {
            max_call_bytes: 1 << 20,
            max_nesting: DEFAULT_MAX_NESTING,
            max_queued_bytes: 4 << 20,
            unreliable_wait: Duration::from_millis(100),
            reference_wait: Duration::from_secs(2),
            calls_per_second: Some(1000),
            max_open_requests: 256,
            request_wait: Duration::from_secs(10),
        }
    }
}
