//! What the server holds, and what each machine may know of it, tick by tick.
//!
//! The library gives it ids, and says when a player has arrived on a machine or a client's word about
//! a level has. All else is worked out here, the slow way.

mod actor;
mod history;
mod levels;
mod links;
mod loans;
mod relevancy;
mod saves;
mod ties;

pub(crate) use actor::{Actor, PlainBag, PlainBody};
use history::History;
use levels::Levels;
use loans::Loans;
pub(crate) use loans::{Grip, Mark, Origin};
pub(crate) use relevancy::is_in_sight;
use saves::Restore;
pub(crate) use saves::Snapshot;
pub(crate) use ties::{Tie, Ties, differs};

use crate::fields::{ABSENT, Facts};
use repnet::{ActorId, LevelId, PlayerId, Scope};
use std::collections::{BTreeMap, BTreeSet};

/// An actor's place in the model. It is never used again.
pub(crate) type Key = usize;
/// Machines are numbered, and keep their number through a restart.
pub(crate) const SERVER: usize = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Presence {
    #[default]
    Out,
    Lingering,
    Relevant,
}

/// An actor, as one machine is entitled to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Standing {
    pub(crate) presence: Presence,
    pub(crate) facts: Facts,
    /// The player for whose sake the machine has it, if there is only one.
    pub(crate) only_for: Option<PlayerId>,
    /// When the player that owns it came to the machine.
    pub(crate) owner_seated_at: u64,
}

impl Standing {
    pub(crate) fn is_held(self) -> bool {
        self.presence != Presence::Out
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Viewer {
    pub(crate) follows_pawn: bool,
    pub(crate) target: Option<Key>,
    pub(crate) location: Option<[f32; 3]>,
    pub(crate) is_spectator: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Player {
    pub(crate) id: PlayerId,
    pub(crate) machine: usize,
    pub(crate) controller: Key,
    pub(crate) state: Key,
    pub(crate) groups: u8,
    pub(crate) levels: BTreeSet<LevelId>,
    pub(crate) overrides: BTreeMap<Key, bool>,
    pub(crate) viewers: Vec<Viewer>,
    /// The tick in which it came to its machine.
    pub(crate) seated_at: u64,
    /// It has come from another machine, and its resume event has yet to be polled.
    pub(crate) has_moved: bool,
    pub(crate) has_joined: bool,
    /// The map of the last join that the server's game has polled.
    pub(crate) joined_map: Option<u32>,
    pub(crate) is_suspended: bool,
    pub(crate) is_leaving: bool,
    pub(crate) is_gone: bool,
    /// It is still on a link that its machine has replaced.
    is_stranded: bool,
    last_pawn_position: Option<[f32; 3]>,
    /// By actor, the first tick in which it no longer lingers.
    pub(crate) lingers_until: Vec<u64>,
}

impl Player {
    pub(crate) fn is_playing(&self) -> bool {
        !self.is_suspended && !self.is_leaving
    }
}

/// A machine, as the server knows it.
#[derive(Debug, Default)]
pub(crate) struct Guest {
    /// How many times it has resumed.
    pub(crate) link: u32,
    /// When it last joined or resumed, and on which map.
    pub(crate) joined_at: u64,
    pub(crate) joined_map: u32,
    standings: Vec<History<Standing>>,
    had_players: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Model {
    /// The tick that the server is in.
    pub(crate) tick: u64,
    /// The last tick in which its game polled all its events.
    pub(crate) informed_at: u64,
    pub(crate) map: u32,
    /// No two maps have one number, though a restore can go back to an earlier one.
    pub(crate) last_map: u32,
    pub(crate) restores: Vec<Restore>,
    /// The first tick of the last run that began on another map than the one before it ended on.
    pub(crate) returned_at: u64,
    pub(crate) levels: Levels,
    pub(crate) linger_ticks: u64,
    /// The server's.
    pub(crate) revision: Option<u32>,
    /// What the game's own test of relevancy depends on, if it has one.
    pub(crate) fog: Option<u64>,
    pub(crate) actors: Vec<Actor>,
    /// The actors that are alive, and those destroyed in this tick.
    pub(crate) present: Vec<Key>,
    pub(crate) players: Vec<Player>,
    pub(crate) guests: Vec<Guest>,
    pub(crate) ties: Ties,
    pub(crate) loans: Loans,
    /// The players that a login has been let in as.
    pub(crate) taken_over: BTreeSet<PlayerId>,
    /// Those that a client was told cannot resume.
    pub(crate) turned_away: BTreeSet<PlayerId>,
    player_ids: BTreeSet<PlayerId>,
    /// By the bits of each id.
    keys: foldhash::HashMap<u64, Key>,
}

impl Model {
    pub(crate) fn spawn(&mut self, id: ActorId, scope: Scope) -> Key {
        let key = self.actors.len();
        assert_eq!(self.keys.insert(id.to_bits(), key), None, "ids: {id} was given out twice");
        let (born, born_on) = (self.tick, self.map);
        self.actors.push(Actor { id, scope, born, born_on, is_edited: true, ..Actor::default() });
        self.present.push(key);
        key
    }

    /// `None` if a save knew of it, so that placing it changes nothing.
    pub(crate) fn place(&mut self, id: ActorId, scope: Scope) -> Option<Key> {
        let Some(key) = self.key(id) else { return Some(self.spawn(id, scope)) };
        let actor = &mut self.actors[key];
        assert_eq!(actor.placed_in, Some(self.map), "ids: {id} was given out twice");
        actor.is_undone.then(|| {
            actor.replace_with(Actor { id, scope, born_on: self.map, ..Actor::default() });
            self.present.insert(self.present.partition_point(|&other| other < key), key);
            key
        })
    }

    pub(crate) fn key(&self, id: ActorId) -> Option<Key> {
        self.keys.get(&id.to_bits()).copied()
    }

    /// The actor that a field with this value refers to.
    pub(crate) fn actor_in(&self, value: u64) -> Option<ActorId> {
        (value != 0 && value != ABSENT).then(|| self.actors[self.keys[&value]].id)
    }

    pub(crate) fn edit(&mut self, key: Key) -> &mut Actor {
        self.actors[key].is_edited = true;
        &mut self.actors[key]
    }

    pub(crate) fn player(&self, id: PlayerId) -> Option<&Player> {
        self.players.iter().find(|player| player.id == id)
    }

    pub(crate) fn player_mut(&mut self, id: PlayerId) -> &mut Player {
        let found = self.players.iter_mut().find(|player| player.id == id);
        found.unwrap_or_else(|| panic!("events: {id} is not in the game"))
    }

    pub(crate) fn staying(&self) -> impl Iterator<Item = &Player> + Clone {
        self.players.iter().filter(|player| !player.is_gone)
    }

    pub(crate) fn players_on(&self, machine: usize) -> impl Iterator<Item = &Player> + Clone {
        self.players.iter().filter(move |player| player.machine == machine)
    }

    /// Adds a player, or notes that it has moved.
    pub(crate) fn seat(&mut self, id: PlayerId, machine: usize, [controller, state]: [ActorId; 2]) {
        if let Some(known) = self.players.iter_mut().find(|player| player.id == id) {
            if known.machine != machine && !known.is_stranded {
                known.lingers_until.clear();
                (known.machine, known.seated_at, known.has_moved) = (machine, self.tick, true);
            }
            return;
        }
        assert!(self.player_ids.insert(id), "ids: {id} was given out twice");
        let controller = self.spawn(controller, Scope::OwnerOnly);
        let state = self.spawn(state, Scope::Always);
        (self.actors[controller].is_players, self.actors[controller].player) = (true, Some(id));
        (self.actors[state].is_players, self.actors[state].owner) = (true, Some(controller));
        let viewers = vec![Viewer { follows_pawn: true, ..Viewer::default() }];
        let player = Player { id, machine, controller, state, viewers, ..Player::default() };
        self.players.push(Player { seated_at: self.tick, ..player });
    }

    /// Takes a player who did not resume with the others off their machine.
    pub(crate) fn strand(&mut self, id: PlayerId) {
        let nowhere = self.guests.len();
        self.guests.push(Guest::default());
        let player = self.player_mut(id);
        (player.machine, player.is_stranded) = (nowhere, true);
    }

    pub(crate) fn standing(&self, machine: usize, actor: Key, tick: u64) -> Standing {
        let history = self.guests[machine].standings.get(actor);
        history.and_then(|history| history.at(tick)).copied().unwrap_or_default()
    }

    /// The one player for whose sake a machine has ever had an actor, until `tick`.
    pub(crate) fn only_for(&self, machine: usize, actor: Key, tick: u64) -> Option<PlayerId> {
        let history = self.guests[machine].standings.get(actor)?.during(0, tick);
        let mut players = history.filter(|then| then.is_held()).map(|then| then.only_for);
        let last = players.next()?;
        last.filter(|_| players.all(|player| player == last))
    }

    /// Records this tick.
    pub(crate) fn end_tick(&mut self) {
        for &key in &self.present {
            if std::mem::take(&mut self.actors[key].is_edited) {
                let values = self.actors[key].values(&self.actors);
                self.actors[key].history.record(self.tick, values);
            }
        }
        self.ties.end_tick(&self.actors, self.tick);
        self.record_loans();
        self.record_standings();
        for &key in &self.present {
            let actor = &mut self.actors[key];
            if actor.last_tick == Some(self.tick) {
                // What is torn off still decides for the actors that defer to it.
                actor.scope = Scope::Distance;
                let histories = self.guests.iter_mut().filter_map(|of| of.standings.get_mut(key));
                histories.for_each(|history| history.record(self.tick + 1, Standing::default()));
            }
        }
        self.present.retain(|&key| !self.actors[key].is_destroyed);
        self.players.retain(|player| !player.is_gone);
        self.levels.unloaded.clear();
        self.tick += 1;
    }
}
