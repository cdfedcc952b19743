//! What a seed picks before the first tick.

use crate::dice::Dice;
use crate::game::{PATCHED_PROTOCOL, PATCHED_PROTOCOL_WITH_INPUTS, PATCHED_PROTOCOL_WITH_SHOTS};
use crate::game::{PROTOCOL, PROTOCOL_WITH_EFFECTS, PROTOCOL_WITH_INPUTS, PROTOCOL_WITH_SHOTS};
use repnet::transport::NetworkConditions;
use repnet::{Limits, Protocol};
use std::time::Duration;

pub(crate) const TICKS_PER_SECOND: u32 = 25;
pub(crate) const SCRIPT_TICKS: u64 = 300;
pub(crate) const TIMEOUT_TICKS: u64 = 25;
pub(crate) const FAREWELL_TICKS: u64 = 20;
pub(crate) const REFERENCE_WAIT_TICKS: u64 = 12;
pub(crate) const REQUEST_WAIT_TICKS: u64 = 40;
pub(crate) const CULL_DISTANCE: f64 = 25.0;

pub(crate) fn ticks(count: u64) -> Duration {
    Duration::from_secs(count) / TICKS_PER_SECOND
}

#[derive(Debug)]
pub(crate) struct Settings {
    /// The most clients that run at once.
    pub(crate) clients: usize,
    pub(crate) actors: usize,
    pub(crate) actions_per_tick: usize,
    pub(crate) is_listen_server: bool,
    pub(crate) own_events: bool,
    pub(crate) checks_logins: bool,
    pub(crate) checks_writes: bool,
    pub(crate) names_map: bool,
    pub(crate) tests_sight: bool,
    pub(crate) near_wrap: bool,
    pub(crate) linger_ticks: u64,
    pub(crate) grace_ticks: u64,
    pub(crate) budget_bytes_per_second: Option<u32>,
    pub(crate) limits: Limits,
    /// The chance that the server's transport is full.
    pub(crate) server_full: f64,
    /// Whether links only delay, so that nothing may time out unless the script cuts it.
    pub(crate) is_calm: bool,
    pub(crate) has_inputs: bool,
    /// With inputs, whether players predict more than their own, and their steps spawn.
    shoots: bool,
    /// The server's, if the machines are of different revisions.
    pub(crate) revision: Option<u32>,
    /// Whether the game travels often, and makes much of each join.
    pub(crate) is_restless: bool,
    /// Whether levels come and go all the time, whatever else the script favours.
    pub(crate) streams_levels: bool,
    /// How many actors are there from the start, and march in step once clients have joined.
    pub(crate) crowd: usize,
    /// More than one needs the `threads` feature. A seed plays the same with any number.
    pub(crate) threads: usize,
    pub(crate) ends_in_barrage: bool,
    pub(crate) ends_in_churn: bool,
}

impl Settings {
    pub(crate) fn pick(seed: u64, dice: &mut Dice) -> Self {
        let mut limits = Limits::default();
        limits.timeout = ticks(TIMEOUT_TICKS);
        limits.farewell = ticks(FAREWELL_TICKS);
        limits.reference_wait = ticks(REFERENCE_WAIT_TICKS);
        limits.request_wait = ticks(REQUEST_WAIT_TICKS);
        limits.requests = if seed.is_multiple_of(4) { 2 } else { limits.requests };
        limits.datagram_bytes = dice.of([1200, 1200, 500, 320]);
        limits.players_per_connection = 3;
        limits.events = dice.of([limits.events, limits.events, 24]);
        limits.queued_bytes = dice.of([limits.queued_bytes, limits.queued_bytes, 3000]);
        limits.calls_per_second = dice.of([1000, 1000, 10]);
        let is_calm = dice.one_in(5);
        let settings = Self {
            clients: if dice.one_in(30) { 5 + dice.below(12) } else { dice.of([1, 2, 2, 3, 4]) },
            actors: dice.of([4, 10, 20, 36]),
            actions_per_tick: dice.of([2, 4, 8]),
            is_listen_server: dice.one_in(3),
            own_events: dice.one_in(2),
            checks_logins: dice.one_in(2),
            checks_writes: seed % 4 != 1,
            names_map: dice.one_in(2),
            tests_sight: dice.one_in(4),
            near_wrap: dice.one_in(3),
            linger_ticks: dice.of([0, 3, 12]),
            grace_ticks: dice.of([0, 30, 75, 75]),
            budget_bytes_per_second: dice.of([None, Some(100_000), Some(20_000), Some(5000)]),
            limits,
            server_full: if is_calm { 0.0 } else { dice.of([0.0, 0.0, 0.2]) },
            is_calm,
            has_inputs: dice.one_in(2),
            shoots: seed % 5 < 3,
            revision: [None, Some(3), None, Some(2), None, None, Some(3)][seed as usize % 7]
                .filter(|_| seed % 30 != 11),
            is_restless: dice.one_in(2),
            streams_levels: seed % 4 == 1,
            crowd: 0,
            threads: 1,
            ends_in_barrage: false,
            ends_in_churn: false,
        };
        // The costly kinds go by the seed's number, so that every short range has each.
        match seed % 30 {
            7 => settings.crowded(dice).in_step(),
            22 => settings.crowded(dice),
            3 | 18 => settings.for_barrage(),
            11 => Self { ends_in_churn: true, has_inputs: false, ..settings }.with_roomy_queues(),
            _ => settings,
        }
    }

    fn crowded(self, dice: &mut Dice) -> Self {
        Self {
            clients: dice.of([3, 4, 10]),
            crowd: dice.of([70, 70, 140]),
            threads: dice.of([1, 2, 3]),
            is_restless: false,
            ..self
        }
        .with_roomy_queues()
    }

    /// The server reuses its work only for connections that have acknowledged the same ticks, and
    /// a client applies updates in batches only where it has no timeline.
    fn in_step(self) -> Self {
        Self {
            clients: 7,
            crowd: 70,
            threads: 2,
            budget_bytes_per_second: self.budget_bytes_per_second.map(|_| 100_000),
            is_calm: true,
            server_full: 0.0,
            has_inputs: false,
            names_map: false,
            ..self
        }
    }

    fn for_barrage(self) -> Self {
        let budget_bytes_per_second = Some(5000);
        Self { ends_in_barrage: true, budget_bytes_per_second, is_calm: true, ..self }
            .with_roomy_queues()
    }

    fn with_roomy_queues(mut self) -> Self {
        let Limits { events, queued_bytes, .. } = Limits::default();
        (self.limits.events, self.limits.queued_bytes) = (events, queued_bytes);
        Self { server_full: if self.is_calm { 0.0 } else { self.server_full }, ..self }
    }

    pub(crate) fn has_shots(&self) -> bool {
        self.has_inputs && self.shoots
    }

    /// The authority leaves out the events of its own writes while its queue is full.
    pub(crate) fn has_all_own_events(&self) -> bool {
        self.own_events && self.limits.events == Limits::default().events
    }

    /// That of a machine whose build has this revision.
    pub(crate) fn protocol(&self, revision: Option<u32>) -> Protocol {
        match (revision, self.has_inputs, self.ends_in_churn) {
            (Some(own), ..) if self.has_shots() => {
                PATCHED_PROTOCOL_WITH_SHOTS.at_revision(own).unwrap()
            }
            _ if self.has_shots() => PROTOCOL_WITH_SHOTS.clone(),
            (Some(own), true, _) => PATCHED_PROTOCOL_WITH_INPUTS.at_revision(own).unwrap(),
            (Some(own), ..) => PATCHED_PROTOCOL.at_revision(own).unwrap(),
            (_, true, _) => PROTOCOL_WITH_INPUTS.clone(),
            (_, _, true) => PROTOCOL_WITH_EFFECTS.clone(),
            _ => PROTOCOL.clone(),
        }
    }

    /// The faults of one client's link.
    pub(crate) fn weather(&self, dice: &mut Dice) -> NetworkConditions {
        let is_in_step = self.crowd > 0 && self.is_calm;
        let latency_ms = if is_in_step { 20 } else { dice.of([0, 0, 20, 60, 120]) };
        let delayed = NetworkConditions::default().latency(Duration::from_millis(latency_ms));
        if self.is_calm {
            return delayed;
        }
        delayed
            .loss(dice.of([0.0, 0.02, 0.1, 0.3]))
            .burst_loss(dice.of([0.0, 0.0, 0.03]), dice.of([3, 8]))
            .jitter(Duration::from_millis(dice.of([0, 30, 150])))
            .reordering(dice.of([0.0, 0.2]))
            .duplicates(dice.of([0.0, 0.1]))
            .full(dice.of([0.0, 0.0, 0.2]))
    }
}
