use foldhash::HashMap;
use repnet_netcore::ActorIndex;
use repnet_netcore::memory::{shrink_if_sparse, shrink_map_if_sparse};
use repnet_reppropagate::Source;
use std::any::Any;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const ABSENT: u32 = u32::MAX;
/// How many values share one flag, which lets a search for writes pass over them all.
const BLOCK: usize = 64;

/// A mutable borrow of a component. Writing through it, and only that, marks the component as
/// changed.
pub struct Mut<'a, T> {
    value: &'a mut T,
    written: &'a mut bool,
    /// Atomic only so that borrows from one block can be held, and sent, side by side.
    block_written: &'a AtomicBool,
}

impl<'a, T> Mut<'a, T> {
    /// Marks the component as changed, and gives a plain reference that outlives this borrow.
    #[inline]
    pub fn into_mut(mut self) -> &'a mut T {
        self.deref_mut();
        self.value
    }

    pub(crate) fn cast<U: 'static>(self) -> Option<Mut<'a, U>>
    where
        T: 'static,
    {
        let Self { value, written, block_written } = self;
        Some(Mut { value: (value as &mut dyn Any).downcast_mut()?, written, block_written })
    }
}

impl<T> Deref for Mut<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T> DerefMut for Mut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        *self.written = true;
        self.block_written.store(true, Relaxed);
        self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Mut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// Every component of one type, side by side.
pub(crate) struct Column<T> {
    /// By actor: its place in the three lists below.
    places: Vec<u32>,
    actors: Vec<ActorIndex>,
    values: Vec<T>,
    written: Vec<bool>,
    blocks_written: Vec<AtomicBool>,
    /// The places that [`collect_written`](Self::collect_written) found.
    collected: Vec<u32>,
    /// What a client would hold, for the authority's own change events.
    shadows: HashMap<ActorIndex, T>,
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self {
            places: Vec::new(),
            actors: Vec::new(),
            values: Vec::new(),
            written: Vec::new(),
            blocks_written: Vec::new(),
            collected: Vec::new(),
            shadows: HashMap::default(),
        }
    }
}

impl<T> Column<T> {
    #[inline]
    fn place(&self, actor: ActorIndex) -> Option<usize> {
        self.places.get(actor.row()).filter(|&&place| place != ABSENT).map(|&place| place as usize)
    }

    #[inline]
    pub(crate) fn get(&self, actor: ActorIndex) -> Option<&T> {
        self.values.get(self.place(actor)?)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, actor: ActorIndex) -> Option<Mut<'_, T>> {
        let place = self.place(actor)?;
        Some(Mut {
            value: self.values.get_mut(place)?,
            written: self.written.get_mut(place)?,
            block_written: self.blocks_written.get(place / BLOCK)?,
        })
    }

    /// For a use that leaves its replicated value as it is.
    pub(super) fn get_unmarked(&mut self, actor: ActorIndex) -> Option<&mut T> {
        self.get_mut(actor).map(|borrow| borrow.value)
    }

    /// On a client, the actor's component if it was written since the last call.
    pub(super) fn take_written(&mut self, actor: ActorIndex) -> Option<&mut T> {
        let place = self.place(actor)?;
        std::mem::take(&mut self.written[place]).then(|| &mut self.values[place])
    }

    /// `None` unless both are here and differ.
    pub(crate) fn get_pair_mut(&mut self, a: ActorIndex, b: ActorIndex) -> Option<[Mut<'_, T>; 2]> {
        let places = [self.place(a)?, self.place(b)?];
        let [value_a, value_b] = self.values.get_disjoint_mut(places).ok()?;
        let [written_a, written_b] = self.written.get_disjoint_mut(places).ok()?;
        let [block_a, block_b] = places.map(|place| &self.blocks_written[place / BLOCK]);
        Some([
            Mut { value: value_a, written: written_a, block_written: block_a },
            Mut { value: value_b, written: written_b, block_written: block_b },
        ])
    }

    /// The actor's component, marked as changed. It is added if it is missing.
    #[inline]
    pub(crate) fn get_or_default(&mut self, actor: ActorIndex) -> &mut T
    where
        T: Default,
    {
        let place = self.place(actor).unwrap_or_else(|| self.push(actor, T::default()));
        self.mark(place);
        &mut self.values[place]
    }

    /// Returns the value that it replaces.
    pub(crate) fn insert(&mut self, actor: ActorIndex, value: T) -> Option<T> {
        let (place, old) = match self.place(actor) {
            Some(place) => (place, Some(std::mem::replace(&mut self.values[place], value))),
            None => (self.push(actor, value), None),
        };
        self.mark(place);
        old
    }

    fn push(&mut self, actor: ActorIndex, value: T) -> usize {
        let place = self.values.len();
        if self.places.len() <= actor.row() {
            self.places.resize(actor.row() + 1, ABSENT);
        }
        if self.blocks_written.len() <= place / BLOCK {
            self.blocks_written.push(AtomicBool::new(false));
        }
        self.places[actor.row()] = place as u32;
        self.actors.push(actor);
        self.values.push(value);
        self.written.push(false);
        place
    }

    #[inline]
    fn mark(&mut self, place: usize) {
        self.written[place] = true;
        *self.blocks_written[place / BLOCK].get_mut() = true;
    }

    pub(crate) fn remove(&mut self, actor: ActorIndex) -> Option<T> {
        let place = self.place(actor)?;
        self.places[actor.row()] = ABSENT;
        self.shadows.remove(&actor);
        self.actors.swap_remove(place);
        self.written.swap_remove(place);
        if let Some(moved) = self.actors.get(place) {
            self.places[moved.row()] = place as u32;
            *self.blocks_written[place / BLOCK].get_mut() |= self.written[place];
        }
        Some(self.values.swap_remove(place))
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (ActorIndex, &T)> {
        self.actors.iter().copied().zip(&self.values)
    }

    #[inline]
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (ActorIndex, Mut<'_, T>)> {
        let blocks = &self.blocks_written;
        let borrows = self.values.iter_mut().zip(&mut self.written).enumerate();
        self.actors.iter().copied().zip(borrows.map(move |(place, (value, written))| Mut {
            value,
            written,
            block_written: &blocks[place / BLOCK],
        }))
    }

    /// What [`collect_written`](Self::collect_written) will find.
    #[inline]
    pub(crate) fn written(&self) -> impl Iterator<Item = (ActorIndex, &T)> {
        let blocks = (0..).step_by(BLOCK).zip(self.written.chunks(BLOCK)).zip(&self.blocks_written);
        let blocks = blocks.filter_map(|(block, any)| any.load(Relaxed).then_some(block));
        let places = blocks.flat_map(|(first, written)| (first..).zip(written).filter(|it| *it.1));
        places.map(|(place, _)| (self.actors[place], &self.values[place]))
    }

    /// Finds what was written since the last call.
    #[inline]
    pub(super) fn collect_written(&mut self) -> impl Iterator<Item = (ActorIndex, &T)> + Clone {
        self.collected.clear();
        let is_any =
            self.blocks_written.iter_mut().fold(false, |any, block| any | *block.get_mut());
        let blocks = self.blocks_written.iter_mut().zip(self.written.chunks_mut(BLOCK));
        for (block, (block_written, written)) in blocks.enumerate().take_while(|_| is_any) {
            if !std::mem::take(block_written.get_mut()) {
                continue;
            }
            let mut set = as_bits(written);
            written.fill(false);
            while set != 0 {
                let place = block * BLOCK + set.trailing_zeros() as usize;
                set &= set - 1;
                self.collected.push(place as u32);
            }
        }
        let (actors, values) = (&self.actors[..], &self.values[..]);
        self.collected.iter().map(|&place| (actors[place as usize], &values[place as usize]))
    }

    /// Visits what was just collected, with the table of shadows.
    #[inline]
    pub(super) fn drain_collected(
        &mut self,
        source: &mut Source,
        mut visit: impl FnMut(&mut Source, ActorIndex, &mut T, &mut HashMap<ActorIndex, T>),
    ) {
        let (collected, actors, values) =
            (&self.collected[..], &self.actors[..], &mut self.values[..]);
        for (turn, &place) in collected.iter().enumerate() {
            source.prefetch_captures(|ahead| Some(actors[*collected.get(turn + ahead)? as usize]));
            visit(source, actors[place as usize], &mut values[place as usize], &mut self.shadows);
        }
        self.collected.clear();
    }
}

/// Up to 64 flags as the bits of one word, first flag lowest.
#[inline]
fn as_bits(flags: &[bool]) -> u64 {
    // Moves bit 0 of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (eights, rest) = flags.as_chunks::<8>();
    let last = rest.iter().rev().fold(0, |bits, &flag| bits << 1 | u64::from(flag));
    eights.iter().rev().fold(last, |bits, eight| {
        bits << 8 | u64::from_le_bytes(eight.map(u8::from)).wrapping_mul(GATHER) >> 56
    })
}

/// What can be done to a column without knowing its type.
pub(crate) trait AnyColumn: Any + Send {
    fn contains(&self, actor: ActorIndex) -> bool;
    #[cfg(feature = "save")]
    fn actors(&self) -> &[ActorIndex];
    /// Whether the actor had one.
    fn discard(&mut self, actor: ActorIndex) -> bool;
    /// Gives back what a burst has left. No actor has a row from `rows` on.
    fn trim(&mut self, rows: usize);
    fn type_name(&self) -> &'static str;
    fn table_entries(&self) -> usize;
}

impl<T: Send + 'static> AnyColumn for Column<T> {
    fn contains(&self, actor: ActorIndex) -> bool {
        self.place(actor).is_some()
    }

    #[cfg(feature = "save")]
    fn actors(&self) -> &[ActorIndex] {
        &self.actors
    }

    fn discard(&mut self, actor: ActorIndex) -> bool {
        self.remove(actor).is_some()
    }

    fn trim(&mut self, rows: usize) {
        self.places.truncate(rows);
        self.blocks_written.truncate(self.values.len().div_ceil(BLOCK));
        shrink_if_sparse(&mut self.places);
        shrink_if_sparse(&mut self.actors);
        shrink_if_sparse(&mut self.values);
        shrink_if_sparse(&mut self.written);
        shrink_if_sparse(&mut self.blocks_written);
        shrink_map_if_sparse(&mut self.shadows);
        // Each value is collected once at most.
        self.collected.shrink_to(self.actors.capacity() * 2);
    }

    fn type_name(&self) -> &'static str {
        std::any::type_name::<T>()
    }

    fn table_entries(&self) -> usize {
        self.values.len() + self.shadows.len()
    }
}

impl dyn AnyColumn {
    #[inline]
    pub(crate) fn typed<T: 'static>(&self) -> Option<&Column<T>> {
        (self as &dyn Any).downcast_ref()
    }

    #[inline]
    pub(crate) fn typed_mut<T: 'static>(&mut self) -> Option<&mut Column<T>> {
        (self as &mut dyn Any).downcast_mut()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(column: &mut Column<u32>) -> Vec<u32> {
        column.collect_written().map(|(_, &value)| value).collect()
    }

    fn settled(len: u32) -> Column<u32> {
        let mut column = Column::default();
        (0..len).for_each(|row| _ = column.insert(ActorIndex::new(row), row));
        assert_eq!(written(&mut column), Vec::from_iter(0..len));
        column
    }

    #[test]
    fn only_a_write_marks_a_component() {
        let mut column = settled(203);
        for (_, mut value) in column.iter_mut().filter(|(_, value)| **value % 67 == 0) {
            *value += 1000;
        }
        assert_eq!(written(&mut column), [1000, 1067, 1134, 1201]);
        assert_eq!(written(&mut column), []);
    }

    #[test]
    fn a_write_is_kept_when_a_removal_moves_its_component() {
        let mut column = settled(200);
        *column.get_mut(ActorIndex::new(199)).unwrap() = 7000;
        column.remove(ActorIndex::new(3));
        assert_eq!(written(&mut column), [7000]);
    }
}
