//! `/metrics`, in Prometheus's text format. No label names a player, so the series are few and fixed.

use crate::view::writes_by_fate;
use repnet::{ConnectionStats, ServerStats, StepTimes};
use std::fmt::{self, Display, Formatter};
use std::time::Duration;

const TICK_BOUNDS_SECONDS: [f64; 11] =
    [0.000_25, 0.000_5, 0.001, 0.002, 0.004, 0.008, 0.016, 0.033, 0.066, 0.125, 0.25];
const ROUND_TRIP_BOUNDS_SECONDS: [f64; 6] = [0.025, 0.05, 0.1, 0.2, 0.4, 0.8];

/// How many ticks took how long.
#[derive(Clone, Default)]
pub(crate) struct TickHistogram {
    /// The last has those beyond every bound.
    counts: [u64; TICK_BOUNDS_SECONDS.len() + 1],
    sum: Duration,
}

#[derive(Default)]
pub(crate) struct Metrics {
    pub(crate) server: ServerStats,
    pub(crate) actors: usize,
    pub(crate) players: usize,
    pub(crate) suspended_players: usize,
    pub(crate) connections: usize,
    pub(crate) ticks: TickHistogram,
    pub(crate) steps: StepTimes,
    pub(crate) inspector_time: Duration,
    /// One for each player that has a connection.
    pub(crate) links: Vec<ConnectionStats>,
}

impl TickHistogram {
    pub(crate) fn add(&mut self, time: Duration) {
        self.counts[TICK_BOUNDS_SECONDS.partition_point(|&of| of < time.as_secs_f64())] += 1;
        self.sum = self.sum.saturating_add(time);
    }
}

fn declare(f: &mut Formatter<'_>, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(f, "# HELP repnet_{name} {help}\n# TYPE repnet_{name} {kind}")
}

fn single(f: &mut Formatter<'_>, name: &str, value: impl Display, help: &str) -> fmt::Result {
    declare(f, name, if name.ends_with("_total") { "counter" } else { "gauge" }, help)?;
    writeln!(f, "repnet_{name} {value}")
}

impl Metrics {
    fn write_times(&self, f: &mut Formatter<'_>) -> fmt::Result {
        declare(f, "tick_seconds", "histogram", "The time from a receive to the end of a send.")?;
        let mut ticks = 0;
        for (bucket, count) in self.ticks.counts.iter().enumerate() {
            let bound = TICK_BOUNDS_SECONDS.get(bucket).map_or("+Inf".into(), f64::to_string);
            ticks += count;
            writeln!(f, "repnet_tick_seconds_bucket{{le=\"{bound}\"}} {ticks}")?;
        }
        writeln!(f, "repnet_tick_seconds_sum {}", self.ticks.sum.as_secs_f64())?;
        writeln!(f, "repnet_tick_seconds_count {ticks}")?;
        declare(f, "step_seconds_total", "counter", "The time spent in each step of the tick.")?;
        for (step, time) in self.steps.iter() {
            let (step, seconds) = (step.name(), time.as_secs_f64());
            writeln!(f, "repnet_step_seconds_total{{step=\"{step}\"}} {seconds}")?;
        }
        let own = self.inspector_time.as_secs_f64();
        single(f, "inspector_seconds_total", own, "The time that the inspector added to ticks.")
    }

    fn write_counts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let of = &self.server;
        for (name, value, help) in [
            ("actors", self.actors as u64, "Live actors."),
            ("players", self.players as u64, "Players, local and suspended ones included."),
            ("suspended_players", self.suspended_players as u64, "Players who may yet resume."),
            ("connections", self.connections as u64, "Connections, logged in or not."),
            ("levels", of.levels as u64, "Levels that the server has loaded or is loading."),
            ("waiting_events", of.events_waiting as u64, "Events that the game has yet to poll."),
            ("sent_bytes_total", of.bytes_sent, "Bytes sent on connections."),
            ("received_bytes_total", of.bytes_received, "Bytes of authentic packets received."),
            ("sent_packets_total", of.packets_sent, "Packets sent."),
            ("received_packets_total", of.packets_received, "Authentic packets received."),
            ("delivered_packets_total", of.packets_delivered, "Packets acknowledged in time."),
            ("lost_packets_total", of.packets_lost, "Packets given up on."),
            ("late_packets_total", of.packets_late, "Packets given up on that had arrived."),
            ("ignored_datagrams_total", of.datagrams_ignored, "Junk, forgeries and duplicates."),
            ("send_errors_total", of.send_errors, "Datagrams that the system refused to send."),
        ] {
            single(f, name, value, help)?;
        }
        declare(f, "client_writes_total", "counter", "Writes to lent components.")?;
        for (fate, count) in writes_by_fate(of.writes) {
            writeln!(f, "repnet_client_writes_total{{fate=\"{fate}\"}} {count}")?;
        }
        declare(f, "dropped_calls_total", "counter", "Calls that the server dropped.")?;
        of.dropped_calls.iter().try_for_each(|(reason, count)| {
            writeln!(f, "repnet_dropped_calls_total{{reason=\"{}\"}} {count}", reason.name())
        })
    }

    fn write_links(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let each = |figure: fn(&ConnectionStats) -> usize| self.links.iter().map(figure);
        let (held, waiting) = (each(|of| of.actors_held), each(|of| of.actors_waiting));
        let wait = each(|of| of.longest_wait_ticks as usize).max().unwrap_or(0);
        let queue = each(|of| of.reliable_queue_bytes).max().unwrap_or(0);
        single(f, "held_actors", held.sum::<usize>(), "Actors held, summed over players.")?;
        single(f, "waiting_actors", waiting.sum::<usize>(), "Those that wait for budget.")?;
        single(f, "longest_wait_ticks", wait, "The longest that one of those has waited.")?;
        single(f, "longest_reliable_queue_bytes", queue, "The most that one has yet to ack.")?;
        let narrow = each(|of| of.link.is_path_narrow.into()).sum::<usize>();
        single(f, "narrow_path_players", narrow, "Players whose path drops large datagrams.")?;

        let round_trips = || self.links.iter().map(|of| of.link.round_trip.as_secs_f64());
        let mean = round_trips().fold(0.0, |sum, of| sum + of) / self.links.len().max(1) as f64;
        single(f, "mean_round_trip_seconds", mean, "The mean round-trip time of the players.")?;
        declare(f, "slow_players", "gauge", "Players whose round trip is above some seconds.")?;
        ROUND_TRIP_BOUNDS_SECONDS.into_iter().try_for_each(|bound| {
            let players = round_trips().filter(|&of| of > bound).count();
            writeln!(f, "repnet_slow_players{{above=\"{bound}\"}} {players}")
        })
    }
}

impl Display for Metrics {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_times(f)?;
        self.write_counts(f)?;
        self.write_links(f)
    }
}
