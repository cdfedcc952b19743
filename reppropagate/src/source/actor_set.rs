use crate::wire::ones;

const WORD_BITS: usize = u64::BITS as usize;

/// A set of actors, with one bit for each row that it has room for.
#[derive(Debug, Default)]
pub(crate) struct ActorSet(Vec<u64>);

impl ActorSet {
    #[inline]
    pub(crate) fn contains(&self, actor: u32) -> bool {
        let word = self.0.get(actor as usize / WORD_BITS).copied().unwrap_or(0);
        word >> (actor as usize % WORD_BITS) & 1 != 0
    }

    /// It must have room for the actor.
    #[inline]
    pub(super) fn insert(&mut self, actor: u32) {
        self.0[actor as usize / WORD_BITS] |= 1 << (actor as usize % WORD_BITS);
    }

    /// It must have room for the actor.
    pub(super) fn remove(&mut self, actor: u32) {
        self.0[actor as usize / WORD_BITS] &= !(1 << (actor as usize % WORD_BITS));
    }

    pub(super) fn clear(&mut self) {
        self.0.fill(0);
    }

    /// How many rows it has room for.
    pub(super) fn room(&self) -> usize {
        self.0.len() * WORD_BITS
    }

    pub(super) fn grow(&mut self, rows: usize) {
        self.0.resize(self.0.len().max(rows.div_ceil(WORD_BITS)), 0);
    }

    /// Gives back the room that so many rows do not need.
    pub(super) fn truncate(&mut self, rows: usize) {
        self.0.truncate(rows.div_ceil(WORD_BITS));
        self.0.shrink_to_fit();
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().enumerate().flat_map(|(at, &word)| actors_in(at, word))
    }

    /// Adds to `out` the actors that are in just one of two sets of the same room.
    pub(super) fn list_differences(&self, other: &Self, out: &mut Vec<u32>) {
        for (at, (own, others)) in self.0.iter().zip(&other.0).enumerate() {
            out.extend(actors_in(at, own ^ others));
        }
    }
}

fn actors_in(at: usize, word: u64) -> impl Iterator<Item = u32> {
    ones(word).map(move |bit| (at * WORD_BITS + bit) as u32)
}
