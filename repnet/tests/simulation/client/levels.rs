//! Levels on a client: wanting them, loading them, and what goes with them.

use super::Machine;
use super::copies::Life;
use crate::levels::{FURNITURE, LEVELS, furnish};
use crate::model::Model;
use crate::run::Shared;
use crate::tally::Outcome;
use repnet::{Level, LevelId};
use std::collections::{BTreeMap, BTreeSet};

/// A level between its two events.
#[derive(Debug)]
pub(super) struct Shown {
    id: LevelId,
    /// When the game will have loaded it, until it has.
    pub(super) loads_at: Option<u64>,
}

pub(super) type Levels = BTreeMap<String, Shown>;

impl Machine {
    pub(crate) fn wish_for_level(&mut self, shared: &mut Shared) -> Option<()> {
        let (world, name) = (self.client.world_mut(), shared.dice.of(LEVELS));
        match shared.dice.one_in(4) {
            true => world.unload_level(name),
            false => world.load_level(name).map_err(|error| error.unless_race().unwrap()).ok()?,
        }
        Some(())
    }

    pub(super) fn level_begins(&mut self, level: &Level, Shared { dice, model, .. }: &mut Shared) {
        let (map, game) = (model.levels.maps[&level.id()], &mut self.game);
        assert!(game.has_played, "order: {level:?} came before the join");
        assert_eq!(map, game.order.map(), "order: {level:?} is of another map");
        game.order.see(map, model.tick, model, || format!("{level:?}"));
        let shown =
            Shown { id: level.id(), loads_at: Some(model.tick + dice.of([0, 0, 2, 12, 25])) };
        let before = game.levels.insert(level.name().into(), shown);
        assert!(before.is_none(), "events: {level:?} comes while the game has {before:?}");
        if dice.one_in(6) {
            self.client.world_mut().unload_level(level.name());
        }
    }

    pub(super) fn continue_loading_levels(&mut self, shared: &mut Shared) {
        let world = self.client.world_mut();
        for (name, shown) in &mut self.game.levels {
            // A game that is behind on its events may be in the middle of the level's end.
            let is_due = |at: &mut u64| *at <= shared.model.tick && world.level(name).is_some();
            if shown.loads_at.take_if(is_due).is_none() {
                continue;
            }
            for which in 0..FURNITURE.len() {
                let id = furnish(world, shown.id, which, [0.0; 3]);
                let copy = self.game.copies.entry(id).or_default();
                // It may have carried over to a map that a restore has undone.
                let is_left_over = self.game.order.has_gone_back_since(copy.newest_tick);
                copy.is_set_up |= copy.is_here;
                assert!(
                    !copy.is_here || is_left_over,
                    "leak: {id} came before its level was loaded"
                );
                if copy.life == Life::Ended {
                    self.game.references.forget(id);
                }
                // One that had ended is placed all the same, and must end again.
                (copy.is_placed, copy.is_returning, copy.life) = (true, false, Life::Open);
            }
            world.finish_loading_level(shown.id);
            shared.tally.add_if(!self.record.levels.insert(shown.id), Outcome::LevelLoadedAgain);
            self.game.is_informed = false;
        }
    }

    pub(super) fn level_ends(&mut self, level: &Level, Shared { model, tally, .. }: &mut Shared) {
        let (world, shown) = (self.client.world(), self.game.levels.remove(level.name()));
        let shown = shown.filter(|shown| shown.id == level.id());
        let shown = shown.unwrap_or_else(|| panic!("events: {level:?} ends, and never began"));
        tally.add(if shown.loads_at.is_some() {
            Outcome::LevelOvertaken
        } else {
            Outcome::LevelUnloaded
        });
        // A map's end does not wait for the removals that are on their way.
        let is_of_this_map = self.game.is_current(model.levels.maps[&level.id()], model);
        for name in FURNITURE.into_iter().filter(|_| is_of_this_map) {
            let id = world.placed_id_in(level.id(), name);
            assert!(!world.contains(id), "levels: {id} outlives {level:?}");
        }
        self.game.torn_off.retain(|&id, torn| {
            let (is_inside, is_here) = (torn.level == Some(level.id()), world.contains(id));
            // The word that it is in the level follows its removal, and may go with the link.
            let may_be_untold =
                !is_of_this_map || self.record.link > 0 || self.game.seats.is_empty();
            assert!(!(is_inside && is_here) || may_be_untold, "torn off: {id} outlives {level:?}");
            tally.add_if(is_inside && !is_here, Outcome::TornOffWentWithLevel);
            !is_inside || is_here
        });
    }

    pub(super) fn unload_all_levels(&mut self) {
        LEVELS.into_iter().for_each(|name| self.client.world_mut().unload_level(name));
    }

    /// Its levels, once it has just those that it wants and the server has.
    pub(crate) fn settled_levels(&self, model: &Model) -> Result<BTreeSet<LevelId>, String> {
        let wanted = self.client.world().wanted_levels();
        let expected = BTreeSet::from_iter(wanted.filter_map(|name| model.levels.finished(name)));
        let shown = self.game.levels.values();
        match shown.clone().all(|shown| shown.loads_at.is_none())
            && BTreeSet::from_iter(shown.map(|shown| shown.id)) == expected
        {
            true => Ok(expected),
            false => Err(format!("its levels are {:?}, not {expected:?}", self.game.levels)),
        }
    }
}
