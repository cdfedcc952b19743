//! On each map, and for each player: load, then one join, then that player's state and calls.

use crate::model::Model;
use repnet::PlayerId;
use std::collections::{BTreeMap, BTreeSet};

/// State or a call for a player, which came before that player had joined.
#[derive(Debug)]
struct Early {
    player: PlayerId,
    /// The map and the tick in which the server made it.
    map: u32,
    tick: u64,
    what: String,
}

/// What one process has been told of maps and joins.
#[derive(Debug, Default)]
pub(super) struct Order {
    /// That of the last `LoadMap`. The first map need not have one.
    map: Option<u32>,
    is_loading: bool,
    /// The map of each player's last join, also once it has left.
    /// `None` if the process has gone back to an earlier map since.
    joins: BTreeMap<PlayerId, Option<u32>>,
    /// The first tick of the restored server that last made it do so.
    went_back_at: u64,
    /// The players that came to this process by resuming, and have had no `Joined` since.
    taken_over: BTreeSet<PlayerId>,
    /// These are faults only if that join comes after all.
    early: Vec<Early>,
    /// Something of a map with no join yet, which only the last seat's dismissal can let through.
    unjoined: Option<String>,
}

impl Order {
    pub(super) fn map(&self) -> u32 {
        self.map.unwrap_or(0)
    }

    pub(super) fn has_joined(&self, player: PlayerId, map: u32) -> bool {
        self.joins.get(&player).is_some_and(|&joined| joined >= Some(map))
    }

    pub(super) fn has_gone_back_since(&self, tick: u64) -> bool {
        tick < self.went_back_at
    }

    /// Returns whether it goes back, as each restore can make it do once, to the map of its save.
    pub(super) fn begin_loading(&mut self, map: u32, heard_tick: u64, model: &Model) -> bool {
        assert!(map <= model.last_map, "order: there is no map {map}");
        let goes_back = self.map >= Some(map);
        if goes_back {
            let ticks = self.went_back_at + 1..=heard_tick;
            let mut restores = model.restores.iter().filter(|it| ticks.contains(&it.first_tick));
            let restore = restores.rfind(|restore| restore.map == map);
            let Some(restore) = restore else {
                panic!("order: map {map} is to be loaded after {:?}", self.map)
            };
            self.went_back_at = restore.first_tick;
            self.joins.values_mut().for_each(|joined| *joined = None);
        }
        (self.map, self.is_loading) = (Some(map), true);
        goes_back
    }

    pub(super) fn finish_loading(&mut self) {
        self.is_loading = false;
    }

    /// For the first `Joined` of a seat.
    pub(super) fn join(&mut self, player: PlayerId, model: &Model) {
        let map = self.map();
        assert!(!self.is_loading, "order: {player} joined while map {map} was loading");
        self.check_nothing_came_unjoined();
        let is_first = self.joins.insert(player, Some(map)).is_none();
        let seated_at = model.player(player).map_or(0, |player| player.seated_at);
        for early in self.early.extract_if(.., |early| early.player == player) {
            let is_late = (is_first || early.map == map) && early.tick >= seated_at;
            assert!(!is_late, "order: {} came before the join of its player {player}", early.what);
        }
    }

    /// After a restart, or when a login takes a player over, `Resumed` stands for the join.
    pub(super) fn take_over(&mut self, player: PlayerId, model: &Model) {
        self.join(player, model);
        self.taken_over.insert(player);
    }

    /// A player that is taken over before the server has let it onto the map joins there as well.
    pub(super) fn join_after_travel(&mut self, player: PlayerId, model: &Model) {
        let (map, was_taken_over) = (self.map(), self.taken_over.remove(&player));
        let is_due = !self.has_joined(player, map) || (was_taken_over && map > 0);
        assert!(is_due || self.is_loading, "order: {player} joined map {map} twice");
        self.join(player, model);
    }

    /// Notes a spawn or a call that the server made on `map`, by `tick`.
    pub(super) fn see(
        &mut self,
        map: u32,
        tick: u64,
        model: &Model,
        what: impl FnOnce() -> String,
    ) {
        // What waited for a join on a map that a restore has undone comes after the next join.
        let is_undone = model.restores.iter().any(|it| tick < it.first_tick && it.map < map);
        let map = if is_undone || self.has_gone_back_since(tick) { 0 } else { map };
        if self.unjoined.is_none() && self.joins.values().all(|&joined| joined < Some(map)) {
            self.unjoined = Some(format!("{} came before a join on its map {map}", what()));
        }
    }

    /// Notes that it was for one player alone.
    pub(super) fn see_for(&mut self, player: PlayerId, map: u32, tick: u64, what: String) {
        self.early.push(Early { player, map, tick, what });
    }

    /// Calls that were made before a kick arrive before it, joined or not.
    pub(super) fn dismiss_last_seat(&mut self) {
        self.unjoined = None;
    }

    pub(super) fn check_nothing_came_unjoined(&self) {
        if let Some(fault) = &self.unjoined {
            panic!("order: {fault}");
        }
    }
}
