use foldhash::HashMap;
use repnet::{ActorId, World};
use std::ops::Index;

/// A game's actors, numbered in the order that it spawned them. An id is the same on every machine,
/// so this also tells which of them a client's actor is.
#[derive(Debug, Default)]
pub(super) struct Roster {
    ids: Vec<ActorId>,
    rows: HashMap<ActorId, u32>,
}

impl Roster {
    pub(super) fn with_capacity(actors: usize) -> Self {
        let rows = HashMap::with_capacity_and_hasher(actors, Default::default());
        Self { ids: Vec::with_capacity(actors), rows }
    }

    pub(super) fn push(&mut self, actor: ActorId) {
        self.rows.insert(actor, self.ids.len() as u32);
        self.ids.push(actor);
    }

    /// Takes the first `count` actors that a restored world was ever given. Those have the lowest ids.
    pub(super) fn adopt(&mut self, world: &World, count: usize) {
        let mut ids = Vec::from_iter(world.actors().map(|actor| actor.id()));
        ids.sort_unstable();
        // One that is missing is an error when it is looked up.
        ids.resize(count, ActorId::default());
        ids.into_iter().for_each(|actor| self.push(actor));
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn row(&self, actor: ActorId) -> Option<usize> {
        self.rows.get(&actor).map(|&row| row as usize)
    }
}

impl Index<usize> for Roster {
    type Output = ActorId;

    fn index(&self, row: usize) -> &ActorId {
        &self.ids[row]
    }
}
