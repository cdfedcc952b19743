use repnet::Encoding;
use std::time::Duration;

/// What carries the datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wire {
    /// Sockets on free loopback ports.
    #[default]
    Udp,
    /// Queues in memory.
    Mem,
    /// WebTransport, on free loopback ports.
    Web,
}

impl Wire {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Udp => "udp",
            Self::Mem => "mem",
            Self::Web => "web",
        }
    }
}

/// What happens to datagrams, in each direction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Network {
    /// What carries them.
    pub wire: Wire,
    /// The chance that one is lost.
    pub loss: f64,
    /// The delay of each, one way.
    pub latency: Duration,
    /// The most that one is delayed beyond that.
    pub jitter: Duration,
    /// What the faults are drawn from.
    pub seed: u64,
}

impl Network {
    /// The longest that a datagram is under way.
    pub fn delay(&self) -> Duration {
        self.latency + self.jitter
    }
}

/// How a game is run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The network between the server and each client.
    pub network: Network,
    /// That of the protocol.
    pub encoding: Encoding,
    /// Replaces the game's own budget for each connection.
    pub budget_bytes_per_second: Option<u32>,
    /// How many threads the server has, if not one.
    pub threads: Option<usize>,
    /// Ticks that are played before the measured ones.
    pub warm_up_ticks: usize,
    /// Ticks that are measured.
    pub ticks: usize,
    /// Whether the profiler runs in those ticks.
    pub is_profiled: bool,
}
