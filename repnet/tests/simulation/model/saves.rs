//! Saves, and going back to one.
//!
//! Ticks only grow, so every history goes on through a restore, and has what was undone too. Clients
//! hear of that for a while yet. Each of the server's processes is a *run*.

use super::levels::Load;
use super::{Actor, Grip, Guest, Key, Model, Player, SERVER, Standing};
use repnet::LevelId;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// All that a restore must bring back.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) map: u32,
    levels: BTreeMap<String, LevelId>,
    /// By key, with no histories.
    actors: Vec<Actor>,
    players: Vec<Player>,
    ties: Vec<BTreeSet<Key>>,
    grips: BTreeMap<Key, Grip>,
}

/// How an actor ended in one run, if it did.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fate {
    pub(crate) is_destroyed: bool,
    pub(crate) torn_on: Option<u32>,
    pub(crate) torn_in: Option<LevelId>,
    pub(crate) last_tick: Option<u64>,
}

/// The end of one run, and the start of the next.
#[derive(Debug)]
pub(crate) struct Restore {
    /// The tick that the old run never sent.
    lost_tick: u64,
    pub(crate) first_tick: u64,
    /// The map of the save.
    pub(crate) map: u32,
    old_revision: Option<u32>,
    /// By key.
    old_fates: Vec<Fate>,
}

impl Actor {
    fn fate(&self) -> Fate {
        let Self { is_destroyed, torn_on, torn_in, last_tick, .. } = *self;
        Fate { is_destroyed, torn_on, torn_in, last_tick }
    }

    /// Becomes `other`, and keeps its own past.
    pub(super) fn replace_with(&mut self, other: Self) {
        let history = std::mem::take(&mut self.history);
        let Self { born, removed_at, .. } = *self;
        *self = Self { born, removed_at, history, is_edited: true, ..other };
    }
}

impl Model {
    pub(crate) fn save(&mut self) -> Snapshot {
        let copy = |actor: &mut Actor| {
            let history = std::mem::take(&mut actor.history);
            let copy = actor.clone();
            actor.history = history;
            copy
        };
        Snapshot {
            map: self.map,
            levels: self.levels.loaded.iter().map(|(name, load)| (name.clone(), load.id)).collect(),
            actors: self.actors.iter_mut().map(copy).collect(),
            players: self.staying().cloned().collect(),
            ties: self.ties.lasting().to_vec(),
            grips: self.loans.grips(),
        }
    }

    /// Call it between two ticks.
    pub(crate) fn restore(&mut self, saved: Snapshot, first_tick: u64, revision: Option<u32>) {
        let lost_tick = std::mem::replace(&mut self.tick, first_tick);
        assert!(first_tick > lost_tick, "ticks: {first_tick} comes after {lost_tick}");
        self.restores.push(Restore {
            lost_tick,
            first_tick,
            map: saved.map,
            old_revision: std::mem::replace(&mut self.revision, revision),
            old_fates: self.actors.iter().map(Actor::fate).collect(),
        });
        if std::mem::replace(&mut self.map, saved.map) != saved.map {
            self.returned_at = first_tick;
        }
        let unfinished = |(name, id)| (name, Load { id, is_finished: false });
        self.levels.loaded = saved.levels.into_iter().map(unfinished).collect();
        for guest in &mut self.guests[SERVER + 1..] {
            guest.link += 1;
            guest.standings.iter_mut().for_each(|it| it.record(lost_tick, Standing::default()));
        }
        self.restore_actors(saved.actors, lost_tick);
        self.restore_players(saved.players);
        self.ties.restore(saved.ties);
        self.loans.restore(&saved.grips, first_tick);
    }

    fn restore_actors(&mut self, saved: Vec<Actor>, lost_tick: u64) {
        let mut saved = saved.into_iter();
        for actor in &mut self.actors {
            match saved.next() {
                Some(saved) => actor.replace_with(saved),
                None => {
                    (actor.is_destroyed, actor.is_undone) = (true, true);
                    actor.last_tick.get_or_insert(lost_tick);
                }
            }
            if !actor.is_in_play() {
                actor.scope = repnet::Scope::Distance;
            }
        }
        self.present = (0..self.actors.len()).filter(|&it| !self.actors[it].is_destroyed).collect();
        // The game can read them before the first send.
        for &key in &self.present {
            let values = self.actors[key].values(&self.actors);
            self.actors[key].history.record(self.tick - 1, values);
        }
    }

    fn restore_players(&mut self, saved: Vec<Player>) {
        // Those who sat at the server are on no machine until they are added again.
        let nowhere = self.guests.len();
        self.guests.push(Guest::default());
        let restore = |saved: Player| Player {
            machine: if saved.machine == SERVER { nowhere } else { saved.machine },
            levels: BTreeSet::new(),
            lingers_until: Vec::new(),
            has_joined: true,
            has_moved: false,
            // Until the game is told.
            is_suspended: false,
            ..saved
        };
        self.players = saved.into_iter().map(restore).collect();
    }

    /// The first tick of this run, or 0 if it was not restored.
    pub(crate) fn restored_at(&self) -> u64 {
        self.restores.last().map_or(0, |restore| restore.first_tick)
    }

    /// What ended the run that a tick is of.
    pub(crate) fn restore_after(&self, tick: u64) -> Option<&Restore> {
        self.restores.iter().find(|restore| tick < restore.first_tick)
    }

    /// In the run that a tick is of.
    pub(crate) fn fate(&self, key: Key, tick: u64) -> Fate {
        match self.restore_after(tick) {
            Some(restore) => restore.old_fates.get(key).copied().unwrap_or_default(),
            None => self.actors[key].fate(),
        }
    }

    /// The server's, in the run that a tick is of.
    pub(crate) fn revision_at(&self, tick: u64) -> Option<u32> {
        self.restore_after(tick).map_or(self.revision, |restore| restore.old_revision)
    }

    /// Newest first, without those that restores have jumped over.
    pub(crate) fn ticks_back(&self, ticks: RangeInclusive<u64>) -> impl Iterator<Item = u64> {
        let earlier = |&tick: &u64| match self.restores.iter().find(|it| it.first_tick == tick) {
            Some(restore) => Some(restore.lost_tick - 1),
            None => tick.checked_sub(1),
        };
        std::iter::successors(Some(*ticks.end()), earlier).take_while(move |it| ticks.contains(it))
    }

    /// How many ticks have really passed.
    pub(crate) fn ticks_since(&self, tick: u64) -> u64 {
        let later = self.restores.iter().filter(|restore| tick < restore.first_tick);
        self.tick - tick - later.map(|it| it.first_tick - it.lost_tick).sum::<u64>()
    }
}
