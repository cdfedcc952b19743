use repnet::transport::NetworkConditions;
use std::time::Duration;

/// What the panel sets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// Added to the round trip, half in each direction.
    pub latency_ms: u16,
    /// The most that is added to that for each packet.
    pub jitter_ms: u16,
    /// In each direction.
    pub loss_percent: u16,
    /// Whether the player's soldier moves before the server says so.
    pub predicts: bool,
    /// Whether actors are drawn between their updates.
    pub interpolates: bool,
    /// Whether the player's shots are judged by what it saw.
    pub rewinds: bool,
    /// Whether the bots play to win. If not, they run laps.
    pub bots_fight: bool,
}

impl Settings {
    /// Nothing is added to the network.
    pub const CLEAR: Self = Self {
        latency_ms: 0,
        jitter_ms: 0,
        loss_percent: 0,
        predicts: true,
        interpolates: true,
        rewinds: true,
        bots_fight: false,
    };

    /// Bad enough for each switch to matter.
    pub const FAR: Self = Self { latency_ms: 100, jitter_ms: 20, loss_percent: 5, ..Self::CLEAR };

    pub(crate) fn conditions(&self) -> NetworkConditions {
        NetworkConditions::default()
            .latency(Duration::from_millis(self.latency_ms.into()) / 2)
            .jitter(Duration::from_millis(self.jitter_ms.into()))
            .loss(f64::from(self.loss_percent) / 100.0)
    }
}
