use smallvec::SmallVec;

use crate::{ActorIndex, ConnectionSlot, Group, LevelId, Map, PlayerId, Viewer};

#[derive(Debug)]
pub(crate) struct Player {
    pub(crate) id: PlayerId,
    pub(crate) controller: Option<ActorIndex>,
    pub(crate) connection: Option<ConnectionSlot>,
    /// Never empty.
    pub(crate) viewers: SmallVec<[Viewer; 1]>,
    /// Sorted.
    pub(crate) groups: Vec<Group>,
    /// Sorted.
    pub(crate) levels: Vec<LevelId>,
    pub(crate) overrides: Map<ActorIndex, bool>,
}

impl Player {
    pub(crate) fn targets(&self) -> impl Iterator<Item = ActorIndex> {
        self.viewers.iter().filter_map(|viewer| viewer.target)
    }

    pub(crate) fn is_in_any(&self, groups: &[Group]) -> bool {
        groups.iter().any(|group| self.groups.binary_search(group).is_ok())
    }

    pub(crate) fn has(&self, level: LevelId) -> bool {
        self.levels.binary_search(&level).is_ok()
    }

    pub(crate) fn entries(&self) -> usize {
        self.viewers.len() + self.groups.len() + self.levels.len() + self.overrides.len()
    }
}
