//! Giving a world the levels that the server had.

use crate::authority::LevelChange;
use crate::replay::levels::Levels;
use crate::session::LevelStep;
use crate::{Level, LevelId, World};
use foldhash::HashSet;
use repnet_netcore::ActorId;
use std::collections::BTreeMap;

#[derive(Debug, Default)]
pub(super) struct ShownLevels {
    /// Those that the game has, or will have once it has polled.
    shown: BTreeMap<LevelId, Level>,
    /// Those of them that it may not have finished loading.
    loading: Vec<LevelId>,
}

impl ShownLevels {
    pub(super) fn is_loading(&mut self, world: &World) -> bool {
        let is_done = |level: &mut LevelId| {
            !self.shown.contains_key(level) || world.as_replica().0.levels().is_finished(*level)
        };
        while self.loading.pop_if(is_done).is_some() {}
        !self.loading.is_empty()
    }

    /// Comes before a tick's actors, so that the game can place them before it hears of them. A level
    /// that is loaded anew in this tick has to wait for the end of its last load.
    pub(super) fn begin_tick(&mut self, world: &mut World, now: &Levels, changes: &[LevelChange]) {
        let ending = changes.iter().filter_map(|change| match change {
            LevelChange::Unloaded(level) => Some(self.shown.get(level)?.name.clone()),
            _ => None,
        });
        let ending = HashSet::from_iter(ending);
        for change in changes {
            if let LevelChange::Loaded(level) = change
                && now.contains(level.id)
                && !ending.contains(&level.name)
            {
                self.begin(world, level);
            }
        }
    }

    /// Comes after a tick's removals.
    pub(super) fn end_tick(&mut self, world: &mut World, now: &Levels, changes: &[LevelChange]) {
        for change in changes {
            match *change {
                LevelChange::Loaded(ref level) if now.contains(level.id) => {
                    self.begin(world, level)
                }
                LevelChange::Unloaded(level) => self.end(world, level),
                LevelChange::Gone(level, actor) if self.shown.contains_key(&level) => {
                    destroy(world, level, actor)
                }
                LevelChange::TornOff(level, actor) => queue(world, LevelStep::Adopt(level, actor)),
                LevelChange::Loaded(_) | LevelChange::Gone(..) => {}
            }
        }
    }

    /// Comes before a seek's removals, which then have their true reasons.
    pub(super) fn begin_seek(world: &mut World, now: &Levels) {
        for (level, gone) in now.iter() {
            gone.iter().for_each(|&actor| destroy(world, level.id, actor));
        }
    }

    /// Comes after a seek's removals, and before its actors.
    pub(super) fn end_seek(&mut self, world: &mut World, now: &Levels) {
        let over = Vec::from_iter(self.shown.keys().copied().filter(|&level| !now.contains(level)));
        over.into_iter().for_each(|level| self.end(world, level));
        now.iter().for_each(|(level, _)| self.begin(world, level));
    }

    fn begin(&mut self, world: &mut World, level: &Level) {
        if self.shown.insert(level.id, level.clone()).is_none() {
            self.loading.push(level.id);
            queue(world, LevelStep::Begin(level.clone()));
        }
    }

    fn end(&mut self, world: &mut World, level: LevelId) {
        self.shown.remove(&level).into_iter().for_each(|level| queue(world, LevelStep::End(level)));
    }
}

fn queue(world: &mut World, step: LevelStep) {
    let (replica, cx) = world.as_replica_mut();
    replica.queue_level_step(cx, step);
}

fn destroy(world: &mut World, level: LevelId, actor: ActorId) {
    let (replica, cx) = world.as_replica_mut();
    // It fails only for more of them than any map has.
    let _ = replica.destroyed_in(cx, level, actor);
}
