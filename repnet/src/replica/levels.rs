//! A client's levels as its game sees them: each from its load event to its unload event.

use crate::Level;
use crate::store::{Life, Store};
use foldhash::HashMap;
use repnet_netcore::sorted::SortedMap;
use repnet_netcore::{ActorId, ActorIndex};
use repnet_relevancy::LevelId;

/// A component of an actor of the client's own that goes with a level.
#[derive(Clone, Copy, Debug)]
pub(super) struct InLevel(pub(super) LevelId);

#[derive(Debug)]
struct Shown {
    level: Level,
    placed: Vec<ActorId>,
    is_finished: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Levels {
    shown: SortedMap<LevelId, Shown>,
    /// The placed actors that the server has named as destroyed, until it releases their level.
    destroyed: HashMap<LevelId, Vec<ActorId>>,
    /// A level for each end that the game has yet to poll.
    ending: Vec<LevelId>,
}

impl Levels {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Level> {
        self.shown.values().map(|shown| &shown.level)
    }

    pub(crate) fn get(&self, id: LevelId) -> Option<&Level> {
        self.shown.get(&id).map(|shown| &shown.level)
    }

    /// Returns false if that load is shown already.
    pub(super) fn show(&mut self, level: &Level) -> bool {
        let is_new = !self.shown.contains_key(&level.id);
        let shown = || Shown { level: level.clone(), placed: Vec::new(), is_finished: false };
        self.shown.get_or_insert_with(level.id, shown);
        is_new
    }

    pub(super) fn finish(&mut self, level: LevelId) -> Option<&Level> {
        let shown = self.shown.get_mut(&level)?;
        shown.is_finished = true;
        Some(&shown.level)
    }

    #[cfg(feature = "replay")]
    pub(crate) fn is_finished(&self, level: LevelId) -> bool {
        self.shown.get(&level).is_some_and(|shown| shown.is_finished)
    }

    pub(super) fn note_placed(&mut self, level: LevelId, actor: ActorId) {
        self.shown.get_mut(&level).into_iter().for_each(|shown| shown.placed.push(actor));
    }

    pub(super) fn note_ending(&mut self, level: LevelId) {
        self.ending.push(level);
    }

    pub(super) fn is_ending(&self, level: LevelId) -> bool {
        self.ending.contains(&level)
    }

    /// Returns what the game has placed in it, if it was shown.
    pub(super) fn hide(&mut self, level: LevelId) -> Option<Vec<ActorId>> {
        if let Some(at) = self.ending.iter().position(|&ending| ending == level) {
            self.ending.swap_remove(at);
        }
        self.shown.remove(&level).map(|shown| shown.placed)
    }

    pub(super) fn note_destroyed(&mut self, level: LevelId, actor: ActorId) {
        self.destroyed.entry(level).or_default().push(actor);
    }

    #[cfg(feature = "replay")]
    pub(super) fn destroyed(&self) -> impl Iterator<Item = (LevelId, ActorId)> {
        let lists = self.shown.keys().filter_map(|level| self.destroyed.get_key_value(level));
        lists.flat_map(|(&level, actors)| actors.iter().map(move |&actor| (level, actor)))
    }

    pub(super) fn take_destroyed(&mut self, level: LevelId) -> Vec<ActorId> {
        self.destroyed.remove(&level).unwrap_or_default()
    }

    pub(super) fn reset_destroyed(&mut self) {
        self.destroyed = HashMap::default();
    }

    pub(super) fn table_entries(&self) -> usize {
        self.shown.len() + self.destroyed.len() + self.ending.len()
    }
}

/// The client's own actors in a level, but for those that were placed there.
pub(super) fn own_actors(store: &Store, level: LevelId) -> impl Iterator<Item = ActorIndex> {
    let tagged = store.columns.of::<InLevel>().into_iter().flat_map(|column| column.iter());
    let inside = tagged.filter(move |(_, tag)| tag.0 == level).map(|(actor, _)| actor);
    inside.filter(|&actor| store.actors[actor].life() == Life::Unreplicated)
}
