use std::fmt;

use repnet_netcore::memory::shrink_map_if_sparse;

use crate::members::Members;
use crate::{ActorIndex, Map, PlayerId, Set};

/// One load of a level: a part of the world that a machine either has or lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LevelId(u64);

impl LevelId {
    /// The level with this number.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// The level's number.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for LevelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "level {}", self.0)
    }
}

/// Which actors are in each level and which players have it, so that nothing about a level has to
/// visit other actors or players.
#[derive(Debug, Default)]
pub(crate) struct Levels {
    by_actor: Map<ActorIndex, LevelId>,
    actors: Members<LevelId, ActorIndex>,
    players: Members<LevelId, PlayerId>,
    /// What players have gained or lost since the last update.
    toggled: Set<(PlayerId, LevelId)>,
}

impl Levels {
    #[inline]
    pub(crate) fn of(&self, actor: ActorIndex) -> Option<LevelId> {
        self.by_actor.get(&actor).copied()
    }

    pub(crate) fn actors(&self, level: LevelId) -> impl Iterator<Item = ActorIndex> {
        self.actors.of(level)
    }

    pub(crate) fn players(&self, level: LevelId) -> impl Iterator<Item = PlayerId> {
        self.players.of(level)
    }

    pub(crate) fn put(&mut self, actor: ActorIndex, level: Option<LevelId>) {
        if let Some(old) = self.by_actor.remove(&actor) {
            self.actors.set(old, actor, false);
        }
        if let Some(level) = level {
            self.by_actor.insert(actor, level);
            self.actors.set(level, actor, true);
        }
    }

    pub(crate) fn toggle(&mut self, player: PlayerId, level: LevelId, has: bool) {
        self.players.set(level, player, has);
        self.toggled.insert((player, level));
    }

    pub(crate) fn toggled(&self) -> impl Iterator<Item = (PlayerId, LevelId)> {
        self.toggled.iter().copied()
    }

    pub(crate) fn end_changes(&mut self) {
        self.toggled.clear();
    }

    /// Comes just after an update.
    pub(crate) fn trim(&mut self) {
        shrink_map_if_sparse(&mut self.by_actor);
        self.actors.trim();
        self.players.trim();
        self.toggled = Set::default();
    }

    pub(crate) fn entries(&self) -> usize {
        self.by_actor.len() + self.actors.entries() + self.players.entries()
    }
}
