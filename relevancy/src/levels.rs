use std::fmt;

use repnet_netcore::memory::shrink_map_if_sparse;

use crate::{ActorIndex, ConnectionSlot, Map, PlayerId, Set};

/// One load of a level: a part of the world that a machine either has or lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LevelId(u32);

impl LevelId {
    /// The level with this number.
    pub const fn new(number: u32) -> Self {
        Self(number)
    }

    /// The level's number.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl fmt::Display for LevelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "level {}", self.0)
    }
}

#[derive(Clone, Copy, Debug)]
struct Membership {
    level: LevelId,
    /// The grid's epoch when the actor was put there.
    since: u64,
}

/// The members of each level that has any.
#[derive(Debug)]
struct Members<T>(Map<LevelId, Map<T, ()>>);

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<T: Copy + Eq + std::hash::Hash> Members<T> {
    fn of(&self, level: LevelId) -> impl Iterator<Item = T> {
        self.0.get(&level).into_iter().flat_map(|members| members.keys().copied())
    }

    fn insert(&mut self, level: LevelId, member: T) {
        self.0.entry(level).or_default().insert(member, ());
    }

    fn remove(&mut self, level: LevelId, member: T) {
        let Some(members) = self.0.get_mut(&level) else { return };
        members.remove(&member);
        if members.is_empty() {
            self.0.remove(&level);
        }
    }

    fn trim(&mut self) {
        shrink_map_if_sparse(&mut self.0);
        self.0.values_mut().for_each(shrink_map_if_sparse);
    }
}

/// Which actors are in each level and which players have it, so that nothing about a level has to
/// visit other actors or players.
#[derive(Debug, Default)]
pub(crate) struct Levels {
    memberships: Map<ActorIndex, Membership>,
    actors: Members<ActorIndex>,
    players: Members<PlayerId>,
    /// What players have gained or lost since the last update.
    toggled: Set<(PlayerId, LevelId)>,
    /// The connections that may hold actors of a level which they have lost since then.
    lapsed: Set<ConnectionSlot>,
}

impl Levels {
    #[inline]
    pub(crate) fn of(&self, actor: ActorIndex) -> Option<LevelId> {
        self.memberships.get(&actor).map(|membership| membership.level)
    }

    /// The actor's level, if an update has run since it was put there.
    pub(crate) fn settled_level(&self, actor: ActorIndex, epoch: u64) -> Option<LevelId> {
        let membership = self.memberships.get(&actor)?;
        (membership.since < epoch).then_some(membership.level)
    }

    pub(crate) fn actors(&self, level: LevelId) -> impl Iterator<Item = ActorIndex> {
        self.actors.of(level)
    }

    pub(crate) fn players(&self, level: LevelId) -> impl Iterator<Item = PlayerId> {
        self.players.of(level)
    }

    pub(crate) fn put(&mut self, actor: ActorIndex, level: Option<LevelId>, epoch: u64) {
        if let Some(old) = self.memberships.remove(&actor) {
            self.actors.remove(old.level, actor);
        }
        if let Some(level) = level {
            self.memberships.insert(actor, Membership { level, since: epoch });
            self.actors.insert(level, actor);
        }
    }

    pub(crate) fn toggle(&mut self, player: PlayerId, level: LevelId, has: bool) {
        if has {
            self.players.insert(level, player)
        } else {
            self.players.remove(level, player)
        }
        self.toggled.insert((player, level));
    }

    pub(crate) fn toggled(&self) -> impl Iterator<Item = (PlayerId, LevelId)> {
        self.toggled.iter().copied()
    }

    pub(crate) fn lapse(&mut self, connection: Option<ConnectionSlot>) {
        self.lapsed.extend(connection);
    }

    pub(crate) fn lapsed(&self) -> impl Iterator<Item = ConnectionSlot> {
        self.lapsed.iter().copied()
    }

    pub(crate) fn end_changes(&mut self) {
        self.toggled.clear();
        self.lapsed.clear();
    }

    /// Comes just after an update.
    pub(crate) fn trim(&mut self) {
        shrink_map_if_sparse(&mut self.memberships);
        self.actors.trim();
        self.players.trim();
        (self.toggled, self.lapsed) = Default::default();
    }

    pub(crate) fn entries(&self) -> usize {
        self.memberships.len() + self.actors.0.len() + self.players.0.len()
    }
}
