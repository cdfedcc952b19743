use crate::Error;
use repnet_netcore::link::{LinkConfig, bounds};
use repnet_netcore::value::DEFAULT_MAX_NESTING;
use repnet_rpc::{CallConfig, CallEncoder};
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::time::Duration;

/// Room in a link for the library's own messages, so that a game's calls cannot crowd them out.
pub(crate) const CONTROL_BYTES: usize = 1 << 20;
/// The longest reason for a kick or a refusal, and the longest name of a map.
pub(crate) const TEXT_BYTES: usize = 4096;
/// Values are read recursively, so a peer could overflow the stack with many more levels.
pub(crate) const MAX_NESTING: u32 = 256;
/// How far a client may run ahead in one lane, unless its calls may be larger. Each lane of each
/// client can make a server hold it, and it carries the default budget on a round trip of 650 ms.
const CLIENT_WINDOW_BYTES: usize = 64 << 10;

/// How much of everything there may be. Give a server and its clients the same limits.
///
/// ```
/// let mut limits = repnet::Limits::default();
/// limits.connections = 16_384;
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// One datagram with all of repnet's headers (1,200), or less if the transport says so.
    pub datagram_bytes: usize,
    /// Machines that a server has let in (1,024). One that is suspended keeps its place. There is
    /// spare room besides, for connections that are logging in or resuming.
    pub connections: usize,
    /// Those from one IPv4 address or one /64 of IPv6 (no limit). Many honest players can share one.
    pub connections_per_network: usize,
    /// Players in the game, suspended and local ones included (no limit but the two around it).
    pub players: usize,
    /// Players on one connection, and local players (4).
    pub players_per_connection: usize,
    /// Levels that one client wants or has (256). The authority can load any number.
    pub levels: usize,
    /// One actor's state (1 MiB).
    pub actor_bytes: usize,
    /// The arguments of one call from the server (1 MiB).
    pub server_call_bytes: usize,
    /// The arguments of one call from a client (64 KiB).
    pub client_call_bytes: usize,
    /// One player's login data (4 KiB).
    pub login_bytes: usize,
    /// Reliable calls that one connection has yet to take (4 MiB).
    pub queued_bytes: usize,
    /// Calls from one client (1,000). Past it, reliable ones wait and others are dropped.
    pub calls_per_second: u32,
    /// Open requests on one connection, in each direction (256).
    pub requests: usize,
    /// A chain of owners and attachments (64).
    pub chain: u32,
    /// Boxes and collections inside one another, in a field or in a call (32). At most 256.
    pub nesting: u32,
    /// Events that the game has not polled (65,536). Past it, nothing more is taken in.
    pub events: usize,
    /// Silence before a link counts as lost (10 s).
    pub timeout: Duration,
    /// How long a client may take to load a map, before it is kicked (no limit).
    pub loading: Option<Duration>,
    /// The longest that a connect token lives (no limit). With it, a server refuses those that expire
    /// later, and those that could have been issued before it was first
    /// [told the time](crate::Server::set_unix_time), so that none works again after a restart.
    pub token_life: Option<Duration>,
    /// How long an unreliable call waits for room in the budget (100 ms).
    pub unreliable_wait: Duration,
    /// How long a call waits for the actors that it names (2 s).
    pub reference_wait: Duration,
    /// How long a request waits for its answer (10 s).
    pub request_wait: Duration,
    /// How long a leaving connection is kept for its last reliable calls (3 s).
    pub farewell: Duration,
    /// How far back [`World::rewind`](crate::World::rewind) reaches (500 ms).
    pub rewind: Duration,
    /// How long an interpolated field goes on at its last speed when data runs out (100 ms).
    pub extrapolation: Duration,
    /// How long half of a correction stays on screen (50 ms). Zero shows it at once.
    pub smoothing_half_life: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            datagram_bytes: 1200,
            connections: 1024,
            connections_per_network: usize::MAX,
            players: usize::MAX,
            players_per_connection: 4,
            levels: 256,
            actor_bytes: 1 << 20,
            server_call_bytes: 1 << 20,
            client_call_bytes: 64 << 10,
            login_bytes: 4 << 10,
            queued_bytes: 4 << 20,
            calls_per_second: 1000,
            requests: 256,
            chain: 64,
            nesting: DEFAULT_MAX_NESTING,
            events: 1 << 16,
            timeout: Duration::from_secs(10),
            loading: None,
            token_life: None,
            unreliable_wait: Duration::from_millis(100),
            reference_wait: Duration::from_secs(2),
            request_wait: Duration::from_secs(10),
            farewell: Duration::from_secs(3),
            rewind: Duration::from_millis(500),
            extrapolation: Duration::from_millis(100),
            smoothing_half_life: Duration::from_millis(50),
        }
    }
}

impl Limits {
    /// Those that a connection's calls go by. The rate is a server's.
    pub(crate) fn for_calls(&self) -> CallConfig {
        let mut config = CallConfig::default();
        config.max_nesting = self.nesting;
        config.max_queued_bytes = self.queued_bytes;
        config.unreliable_wait = self.unreliable_wait;
        config.reference_wait = self.reference_wait;
        config.calls_per_second = Some(self.calls_per_second);
        config.max_open_requests = self.requests;
        config.request_wait = self.request_wait;
        config
    }

    /// Those of the calls and replies that one side makes.
    pub(crate) fn for_own_calls(&self, is_authority: bool) -> CallConfig {
        let mut config = self.for_calls();
        config.max_call_bytes =
            if is_authority { self.server_call_bytes } else { self.client_call_bytes };
        config
    }

    /// Refuses, by their own names, what the link would refuse by its names, and what no game can run with.
    pub(crate) fn check(&self) -> Result<(), Error> {
        const ANY: usize = usize::MAX;
        let call_bytes = bounds::MAX_SPAN_BYTES - CallEncoder::MAX_HEADER_BYTES;
        let counts = [
            ("datagram_bytes", self.datagram_bytes, bounds::DATAGRAM_BYTES),
            ("connections_per_network", self.connections_per_network, 1..=ANY),
            ("players_per_connection", self.players_per_connection, 1..=ANY),
            ("server_call_bytes", self.server_call_bytes, 0..=call_bytes / 2),
            ("client_call_bytes", self.client_call_bytes, 0..=call_bytes),
            ("login_bytes", self.login_bytes, 0..=call_bytes - TEXT_BYTES),
            ("calls_per_second", self.calls_per_second as usize, 1..=ANY),
            // A player's controller owns its state.
            ("chain", self.chain as usize, 1..=ANY),
            ("nesting", self.nesting as usize, 0..=MAX_NESTING as usize),
            ("events", self.events, 1..=ANY),
        ];
        let (least_ms, most_ms) = bounds::TIMEOUT_MS.into_inner();
        let timeouts = Duration::from_millis(least_ms)..=Duration::from_millis(most_ms);
        let times = [
            ("timeout", Some(self.timeout), timeouts),
            ("loading", self.loading, Duration::from_nanos(1)..=Duration::MAX),
            ("token_life", self.token_life, Duration::from_nanos(1)..=Duration::MAX),
        ];
        for (name, count, allowed) in counts {
            check_limit(name, count, allowed)?;
        }
        times.into_iter().try_for_each(|(name, time, allowed)| {
            time.map_or(Ok(()), |time| check_limit(name, time, allowed))
        })
    }

    pub(crate) fn server_link(&self, lanes: u8) -> LinkConfig {
        let link = self.link(lanes, self.server_message_bytes(), self.client_message_bytes());
        link.lane_window_bytes(CLIENT_WINDOW_BYTES.max(self.client_call_bytes))
    }

    pub(crate) fn client_link(&self, lanes: u8) -> LinkConfig {
        self.link(lanes, self.client_message_bytes(), self.server_message_bytes())
    }

    fn server_message_bytes(&self) -> usize {
        // The list of actors that a call waits for is at most as large as its arguments.
        let call = self.server_call_bytes.saturating_mul(2);
        call.saturating_add(CallEncoder::MAX_HEADER_BYTES).max(CONTROL_BYTES)
    }

    fn client_message_bytes(&self) -> usize {
        let login = self.login_bytes.saturating_add(TEXT_BYTES);
        self.client_call_bytes.max(login).saturating_add(CallEncoder::MAX_HEADER_BYTES)
    }

    fn link(&self, lanes: u8, outgoing_bytes: usize, incoming_bytes: usize) -> LinkConfig {
        LinkConfig::default()
            .max_datagram_bytes(self.datagram_bytes)
            .timeout(self.timeout)
            .lanes(lanes)
            .max_outgoing_message_bytes(outgoing_bytes)
            .max_incoming_message_bytes(incoming_bytes)
            .max_queued_bytes(self.queued_bytes.max(outgoing_bytes).saturating_add(CONTROL_BYTES))
    }
}

pub(crate) fn check_limit<T: PartialOrd + Debug>(
    name: &str,
    value: T,
    allowed: RangeInclusive<T>,
) -> Result<(), Error> {
    let (side, bound) = match allowed.into_inner() {
        (least, _) if value < least => ("least", least),
        (_, most) if value > most => ("most", most),
        _ => return Ok(()),
    };
    Err(Error::setting(format!("`Limits::{name}` is {value:?}, and must be at {side} {bound:?}")))
}

pub(crate) fn check_budget(bytes_per_second: Option<u32>) -> Result<(), Error> {
    match bytes_per_second {
        Some(0) => Err(Error::setting("`budget` must be at least 1 B/s, or `None` for no limit")),
        _ => Ok(()),
    }
}
