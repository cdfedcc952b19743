//! The list of players, with more of the chosen one.

use super::actor::relations;
use crate::fields::name_field;
use crate::label::shown_name;
use crate::scene::Holding;
use crate::view::{Connection, Inputs, Interest, Listed, MOST_PLAYERS, Player, Players};
use crate::view::{is_silent, level_names};
use foldhash::HashMap;
use repnet::__private::{connection_facts, groups_of, predicted_set};
use repnet::{PlayerId, PlayerRef, Server};
use std::time::Duration;

/// Reading a name can mean copying a whole player state, so a list reads only so many that it lacks,
/// and so many again in case they have changed.
const NEW_NAMES: usize = 128;
const REREAD_NAMES: usize = 8;

pub(crate) type Namer = Box<dyn FnMut(PlayerRef<'_>) -> String + Send>;

pub(crate) struct Roster {
    namer: Option<Namer>,
    names: HashMap<PlayerId, Option<String>>,
    lists_made: usize,
}

impl Roster {
    pub(crate) fn new(namer: Option<Namer>) -> Self {
        Self { namer, names: HashMap::default(), lists_made: 0 }
    }

    pub(super) fn list(
        &mut self,
        server: &mut Server,
        chosen: Option<PlayerId>,
        now: Duration,
    ) -> Players {
        let mut ids: Vec<_> = server.world().players().map(PlayerRef::id).collect();
        let count = ids.len();
        ids.sort_unstable();
        let last_listed = ids.get(MOST_PLAYERS - 1).copied();
        ids.retain(|&id| last_listed.is_none_or(|last| id <= last) || Some(id) == chosen);
        self.read_names(server, &ids);

        let listed = ids.iter().filter_map(|&id| self.describe(server, id, Some(id) == chosen));
        Players { seconds: now.as_secs_f64(), count, listed: listed.collect() }
    }

    fn read_names(&mut self, server: &mut Server, sorted: &[PlayerId]) {
        self.names.retain(|id, _| sorted.binary_search(id).is_ok());
        let new = sorted.iter().filter(|id| !self.names.contains_key(id)).take(NEW_NAMES);
        let turn = self.lists_made % sorted.len().div_ceil(REREAD_NAMES).max(1);
        let old = sorted.iter().skip(turn * REREAD_NAMES).take(REREAD_NAMES);
        for &id in Vec::from_iter(new.chain(old.filter(|id| self.names.contains_key(id)))) {
            let name = self.name(server, id);
            self.names.insert(id, name);
        }
        self.lists_made += 1;
    }

    fn name(&mut self, server: &mut Server, id: PlayerId) -> Option<String> {
        let player = server.world().player(id).ok()?;
        if let Some(namer) = &mut self.namer {
            return shown_name(&namer(player));
        }
        let state = player.state()?;
        name_field(&server.world_mut().reflect(state).ok()?)
    }

    fn describe(&self, server: &Server, id: PlayerId, is_chosen: bool) -> Option<Player> {
        let player = server.world().player(id).ok()?;
        let actors = || {
            [
                ("pawn", player.pawn()),
                ("controller", player.controller()),
                ("state", player.state()),
            ]
        };
        let suspended = player.is_suspended().then_some("suspended");
        let connection = server.connection_stats(id).zip(connection_facts(server, id));
        Some(Player {
            id: id.get(),
            name: self.names.get(&id).cloned().flatten(),
            note: suspended.or(player.is_local().then_some("local")),
            actors: if is_chosen { relations(server.world(), actors()) } else { Vec::new() },
            connection: connection.map(|(stats, facts)| Connection::new(stats, facts)),
            inputs: server.player_stats(id).map(|stats| Inputs {
                received: stats.inputs,
                missed: stats.missed_inputs,
                rewinds: stats.rewinds,
                clamped_rewinds: stats.clamped_rewinds,
            }),
            interest: is_chosen.then(|| interest(server, player)),
        })
    }
}

fn interest(server: &Server, player: PlayerRef<'_>) -> Interest {
    let (world, id) = (server.world(), player.id());
    let lacked = world.levels().filter(|level| !player.levels().any(|had| had.id() == level.id()));
    Interest {
        groups: Listed::new(groups_of(world, id).iter(), |group| group.get()),
        levels: level_names(player.levels()),
        lacked_levels: level_names(lacked),
        predicted: predicted_set(server, id).count(),
        named_predicted: player.predicted().count(),
        prediction_distance: player.prediction_distance(),
    }
}

pub(super) fn is_player_silent(server: &Server, player: PlayerId) -> bool {
    connection_facts(server, player).is_some_and(|facts| is_silent(&facts))
}

pub(super) fn holding(server: &Server, player: Option<PlayerId>) -> Holding {
    match player.and_then(|id| server.world().player(id).ok()) {
        None => Holding::Unknown,
        Some(player) if player.is_local() => Holding::Everything,
        Some(player) => Holding::Only {
            held: server.held_actors(player.id()).collect(),
            predicted: predicted_set(server, player.id()).collect(),
        },
    }
}
