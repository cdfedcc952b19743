//! What the page is told, as JSON. It is private to the page, so any release may change it.

use crate::fields::Components;
use crate::label::{ActorLink, short_type_name, shown_name};
use crate::scene::Standing;
use repnet::__private::ConnectionFacts;
use repnet::{ConnectionStats, Level};
use serde::{Serialize, Serializer};
use std::time::Duration;

/// How many players the page lists and marks on the map.
pub(crate) const MOST_PLAYERS: usize = 1024;
/// How many levels, groups or tied actors it lists.
const MOST_LISTED: usize = 32;
/// An idle client still sends once a second.
const SILENT_AFTER: Duration = Duration::from_millis(1500);

/// The start of a list that can be long.
#[derive(Serialize)]
pub(crate) struct Listed<T> {
    first: Vec<T>,
    unlisted: usize,
}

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
    pub(crate) revision: Option<u32>,
    pub(crate) levels: Listed<Option<String>>,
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
    pub(crate) inputs: Option<Inputs>,
    /// Only of the chosen player.
    pub(crate) interest: Option<Interest>,
}

/// What has become of a player's inputs and rewinds since it joined.
#[derive(Serialize)]
pub(crate) struct Inputs {
    pub(crate) received: u64,
    pub(crate) missed: u64,
    pub(crate) rewinds: u64,
    pub(crate) clamped_rewinds: u64,
}

/// What decides which actors a player gets, and how.
#[derive(Serialize)]
pub(crate) struct Interest {
    pub(crate) groups: Listed<u32>,
    pub(crate) levels: Listed<Option<String>>,
    /// The server's levels that it does not have.
    pub(crate) lacked_levels: Listed<Option<String>>,
    /// The size of its predicted set, and how many actors the game has named for that.
    pub(crate) predicted: usize,
    pub(crate) named_predicted: usize,
    pub(crate) prediction_distance: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct Connection {
    #[serde(flatten)]
    traffic: Traffic,
    /// Players on one machine have the same.
    slot: usize,
    #[serde(serialize_with = "without_modules")]
    transport: &'static str,
    /// Only once that is too long for a client that is alive.
    silent_seconds: Option<f64>,
    datagram_bytes: usize,
    is_path_narrow: bool,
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
    actors_waiting_for_ties: usize,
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
    /// From the actor that it is attached to upward.
    pub(crate) parents: Vec<ActorLink>,
    /// The actors that it is kept tied to.
    pub(crate) tied: Listed<ActorLink>,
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
    /// By the rules, so also before it has been sent.
    pub(crate) is_relevant: bool,
    /// Whether it is in the player's predicted set.
    pub(crate) is_predicted: bool,
    pub(crate) decider: Option<Decider>,
}

/// The actor that the rules were applied to: the one asked about, or a parent or an owner of it.
#[derive(Serialize)]
pub(crate) struct Decider {
    #[serde(flatten)]
    pub(crate) link: ActorLink,
    /// Only if distance decided.
    pub(crate) cull_distance: Option<f64>,
}

impl<T> Listed<T> {
    pub(crate) fn new<I>(mut all: impl Iterator<Item = I>, show: impl FnMut(I) -> T) -> Self {
        let first = all.by_ref().take(MOST_LISTED).map(show).collect();
        Self { first, unlisted: all.count() }
    }
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { first: Vec::new(), unlisted: 0 }
    }
}

pub(crate) fn level_names<'a>(levels: impl Iterator<Item = &'a Level>) -> Listed<Option<String>> {
    Listed::new(levels, |level| shown_name(level.name()))
}

/// Whether a connection's round trip and loss are only what they were when its client last spoke.
pub(crate) fn is_silent(facts: &ConnectionFacts) -> bool {
    facts.silence > SILENT_AFTER
}

fn without_modules<S: Serializer>(name: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&short_type_name(name))
}

pub(crate) fn writes_by_fate(counts: repnet::WriteCounts) -> [(&'static str, u64); 4] {
    let repnet::WriteCounts { accepted, amended, refused, stale, .. } = counts;
    [("accepted", accepted), ("amended", amended), ("refused", refused), ("stale", stale)]
}

impl Connection {
    pub(crate) fn new(stats: ConnectionStats, facts: ConnectionFacts) -> Self {
        let (link, drops) = (stats.link, stats.dropped_calls.iter());
        Self {
            traffic: Traffic {
                bytes_sent: link.bytes_sent,
                bytes_received: link.bytes_received,
                packets_judged: link.packets_delivered + link.packets_lost,
                packets_lost: link.packets_lost.saturating_sub(link.packets_late),
                round_trip_seconds: Some(link.round_trip.as_secs_f64()),
            },
            slot: facts.slot.row(),
            transport: facts.transport,
            silent_seconds: is_silent(&facts).then_some(facts.silence.as_secs_f64()),
            datagram_bytes: link.datagram_bytes,
            is_path_narrow: link.is_path_narrow,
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
            actors_waiting_for_ties: stats.actors_waiting_for_ties,
            longest_wait_ticks: stats.longest_wait_ticks,
            levels: stats.levels,
            revision: stats.revision,
            dropped_calls: drops.filter(|of| of.1 > 0).map(|of| (of.0.name(), of.1)).collect(),
            loans: stats.loans,
            writes: writes_by_fate(stats.writes),
        }
    }
}
