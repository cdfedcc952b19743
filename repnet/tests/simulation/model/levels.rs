//! The levels that the server has, and what unloading one does.

use super::{Key, Model};
use repnet::LevelId;
use std::collections::BTreeMap;

#[derive(Debug)]
pub(crate) struct Load {
    pub(crate) id: LevelId,
    pub(crate) is_finished: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Levels {
    pub(crate) loaded: BTreeMap<String, Load>,
    /// Those that were unloaded in this tick. Who had one still gets its actors' ends.
    pub(crate) unloaded: Vec<LevelId>,
    /// The map of each load that there has been.
    pub(crate) maps: BTreeMap<LevelId, u32>,
}

impl Levels {
    pub(crate) fn finished(&self, name: &str) -> Option<LevelId> {
        self.loaded.get(name).filter(|load| load.is_finished).map(|load| load.id)
    }
}

impl Model {
    pub(crate) fn load_level(&mut self, name: &str, id: LevelId) {
        if let Some(load) = self.levels.loaded.get(name) {
            return assert_eq!(load.id, id, "levels: {name} was loaded twice");
        }
        assert_eq!(self.levels.maps.insert(id, self.map), None, "ids: {id} was given out twice");
        self.levels.loaded.insert(name.into(), Load { id, is_finished: false });
    }

    pub(crate) fn unload_level(&mut self, name: &str) {
        let Some(Load { id, .. }) = self.levels.loaded.remove(name) else { return };
        let is_inside =
            |&key: &Key| self.actors[key].level == Some(id) && !self.actors[key].is_destroyed;
        self.destroy(&Vec::from_iter(self.present.iter().copied().filter(is_inside)));
        self.levels.unloaded.push(id);
    }

    /// Follows the destruction of all that does not carry over.
    pub(crate) fn leave_levels_behind(&mut self) {
        for &key in &self.present {
            let actor = &mut self.actors[key];
            actor.level.take_if(|_| !actor.is_destroyed);
        }
        let loaded = std::mem::take(&mut self.levels.loaded);
        self.levels.unloaded.extend(loaded.into_values().map(|load| load.id));
    }
}
