//! What the page is told, as JSON. It is private to the page, so any release may change it.

use crate::fields::Components;
use crate::label::ActorLink;
use crate::scene::Standing;
use repnet::ConnectionStats;
use serde::Serialize;

/// How many players the page lists and marks on the map.
pub(crate) const MOST_PLAYERS: usize = 1024;

#[derive(Default, Serialize)]
pub(crate) struct Overview {
    pub(crate) title: String,
    pub(crate) map: Option<String>,
    pub(crate) tick: u64,
    pub(crate) ticks_per_second: u32,
    pub(crate) actors: usize,
    pub(crate) players: usize,
    pub(crate) steps: Vec<&'static str>,
    pub(crate) samples: Vec<Sample>,
    pub(crate) replay: Option<Span>,
}

/// The ticks that a replay has.
#[derive(Serialize)]
pub(crate) struct Span {
    pub(crate) first_tick: u64,
    pub(crate) last_tick: u64,
    pub(crate) is_cut_short: bool,
}

/// The server's counts at one moment. The page draws their rise.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Sample {
    pub(crate) number: u64,
    pub(crate) seconds: f64,
    pub(crate) ticks: u64,
    /// In the order of [`Overview::steps`], with room for steps to come.
    pub(crate) step_seconds: [f64; 12],
    /// Since the sample before.
    pub(crate) longest_tick_seconds: f64,
    #[serde(flatten)]
    pub(crate) traffic: Traffic,
    pub(crate) longest_round_trip_seconds: Option<f64>,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Traffic {
    pub(crate) bytes_sent: u64,
    pub(crate) bytes_received: u64,
    pub(crate) packets_judged: u64,
    pub(crate) packets_lost: u64,
    pub(crate) round_trip_seconds: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Players {
    pub(crate) seconds: f64,
    pub(crate) count: usize,
    pub(crate) listed: Vec<Player>,
}

#[derive(Default, Serialize)]
pub(crate) struct Player {
    pub(crate) id: u64,
    pub(crate) name: Option<String>,
    /// Why it has no connection.
    pub(crate) note: Option<&'static str>,
    pub(crate) actors: Vec<Relation>,
    pub(crate) connection: Option<Connection>,
}

#[derive(Serialize)]
pub(crate) struct Connection {
    #[serde(flatten)]
    traffic: Traffic,
    budget_bytes_per_second: Option<u32>,
    bytes_budgeted: u64,
    bytes_charged: u64,
    reliable_queue_bytes: usize,
    unreliable_queue_bytes: usize,
    state_queue_bytes: usize,
    unconfirmed_calls: u64,
    requests_asked: usize,
    requests_owed: usize,
    actors_held: usize,
    actors_waiting: usize,
    longest_wait_ticks: u64,
    levels: usize,
    revision: Option<u32>,
    dropped_calls: Vec<(&'static str, u64)>,
    loans: usize,
    writes: [(&'static str, u64); 4],
}

/// What one actor is to another, or to a player.
pub(crate) type Relation = (&'static str, ActorLink);

#[derive(Serialize)]
pub(crate) struct Actor {
    #[serde(flatten)]
    pub(crate) link: ActorLink,
    pub(crate) location: Option<[f64; 3]>,
    pub(crate) cull_distance: Option<f64>,
    /// The player that it stands for or belongs to.
    pub(crate) player: Option<u64>,
    /// From its own owner upward.
    pub(crate) owners: Vec<ActorLink>,
    pub(crate) relations: Vec<Relation>,
    pub(crate) facts: Vec<(&'static str, String)>,
    pub(crate) components: Components,
    pub(crate) verdict: Option<Verdict>,
}

/// Why the chosen player does or does not have an actor.
#[derive(Serialize)]
pub(crate) struct Verdict {
    pub(crate) standing: Standing,
    pub(crate) sentence: String,
}

pub(crate) fn writes_by_fate(counts: repnet::WriteCounts) -> [(&'static str, u64); 4] {
    let repnet::WriteCounts { accepted, amended, refused, stale, .. } = counts;
    [("accepted", accepted), ("amended", amended), ("refused", refused), ("stale", stale)]
}

impl From<ConnectionStats> for Connection {
    fn from(stats: ConnectionStats) -> Self {
        let (link, drops) = (stats.link, stats.dropped_calls.iter());
        Self {
            traffic: Traffic {
                bytes_sent: link.bytes_sent,
                bytes_received: link.bytes_received,
                packets_judged: link.packets_delivered + link.packets_lost,
                packets_lost: link.packets_lost.saturating_sub(link.packets_late),
                round_trip_seconds: Some(link.round_trip.as_secs_f64()),
            },
            budget_bytes_per_second: link.rate_bytes_per_second,
            bytes_budgeted: link.bytes_budgeted,
            bytes_charged: link.bytes_charged,
            reliable_queue_bytes: stats.reliable_queue_bytes,
            unreliable_queue_bytes: stats.unreliable_queue_bytes,
            state_queue_bytes: stats.state_queue_bytes,
            unconfirmed_calls: stats.unconfirmed_calls,
            requests_asked: stats.requests_asked,
            requests_owed: stats.requests_owed,
            actors_held: stats.actors_held,
            actors_waiting: stats.actors_waiting,
            longest_wait_ticks: stats.longest_wait_ticks,
            levels: stats.levels,
            revision: stats.revision,
            dropped_calls: drops.filter(|of| of.1 > 0).map(|of| (of.0.name(), of.1)).collect(),
            loans: stats.loans,
            writes: writes_by_fate(stats.writes),
        }
    }
}
