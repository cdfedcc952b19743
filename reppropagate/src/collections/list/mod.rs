//! A list as entries: the key is an item's id, and the value is its position and then the item.

mod merge;
mod position;

use super::ItemMut;
use super::items::{layout_of, undo_own_edits};
use super::log::{Extent, Log};
use crate::ItemId;
use crate::entry::{EntryWriter, number, with_writer};
use crate::property::{Property, Spec};
use crate::{Change, EntryEdit, EntrySink, Field};
use merge::Merge;
use position::{Item, Place, search};
use repnet_netcore::DecodeError;
use repnet_netcore::value::__private::{Layout, Own};
use repnet_netcore::value::schema::Collection;
use repnet_netcore::value::{Reference, Value};
use std::mem;

use std::fmt;
use std::ops::{Deref, Index, IndexMut};
use std::slice::SliceIndex;

/// A list that sends only the items that changed, and keeps the server's order on every client.
///
/// It derefs to a slice for reading. A field's format, such as `step`, applies to each item.
///
/// ```
/// use repnet_reppropagate::NetList;
///
/// let mut scores = NetList::from([10, 20, 30]);
/// scores[0] += 5;
/// scores.remove(1);
/// for mut score in scores.iter_mut().filter(|score| **score > 20) {
///     *score = 20;
/// }
/// assert_eq!(scores[..], [15, 20]);
/// ```
#[doc(alias = "FFastArraySerializer", alias = "FastArray")]
pub struct NetList<T> {
    values: Vec<T>,
    items: Vec<Item>,
    next_id: u64,
    log: Log<Place, u64>,
    /// Whether this end ever gave out a position, so that a received item may not be at its own.
    has_placed: bool,
}

impl<T> NetList<T> {
    /// An empty list.
    pub const fn new() -> Self {
        Self {
            values: Vec::new(),
            items: Vec::new(),
            next_id: 0,
            log: Log::new(),
            has_placed: false,
        }
    }

    /// Adds an item at the end.
    pub fn push(&mut self, value: T) -> ItemId {
        self.insert(self.len(), value)
    }

    /// Adds an item at the start.
    pub fn push_front(&mut self, value: T) -> ItemId {
        self.insert(0, value)
    }

    /// Adds an item at `index`.
    ///
    /// # Panics
    /// If `index` is past the end, as a `Vec` does.
    pub fn insert(&mut self, index: usize, value: T) -> ItemId {
        self.values.insert(index, value);
        let (id, len) = (self.next_id, self.len());
        (self.next_id, self.has_placed) = (id.wrapping_add(1), true);
        let mut item = loop {
            if let Some(item) = Item::at(&self.items, index, id) {
                break item;
            }
            for moved in position::spread(&mut self.items, index) {
                // The log finds items by their place, so it has lost this one.
                let place = moved.place();
                moved.is_dirty = false;
                self.log.write(&mut moved.is_dirty, len, || place);
            }
        };
        let place = item.place();
        self.log.write(&mut item.is_dirty, len, || place);
        self.items.insert(index, item);
        ItemId(id)
    }

    /// Takes out the item at `index`. Those after it are not sent again.
    ///
    /// # Panics
    /// If there is no such item, as a `Vec` does.
    pub fn remove(&mut self, index: usize) -> T {
        let value = self.values.remove(index);
        let id = self.items.remove(index).id;
        self.log.remove(self.items.len(), || id);
        value
    }

    /// Takes out the last item.
    pub fn pop(&mut self) -> Option<T> {
        self.len().checked_sub(1).map(|last| self.remove(last))
    }

    /// Drops all but the first `len` items.
    pub fn truncate(&mut self, len: usize) {
        while self.len() > len {
            self.pop();
        }
    }

    /// Drops every item.
    pub fn clear(&mut self) {
        self.log.widen(Extent::Everything);
        self.items.clear();
        self.values.clear();
    }

    /// Drops the items that `keep` refuses. The others are not sent again.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        // All the verdicts come first, so that a panic in `keep` leaves the list as it was.
        let refused: Vec<_> = (0..self.len()).filter(|&index| !keep(&self.values[index])).collect();
        for &index in &refused {
            self.log.remove(self.items.len(), || self.items[index].id);
        }
        self.merge().take_out(&refused);
    }

    /// The item at `index`, which is marked as changed.
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        (index < self.len()).then(|| &mut self[index])
    }

    /// The last item, which is marked as changed.
    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().checked_sub(1)?)
    }

    /// Every item. Only those that are written through are marked as changed.
    pub fn iter_mut(
        &mut self,
    ) -> impl DoubleEndedIterator<Item = ItemMut<'_, T>> + ExactSizeIterator {
        self.log.widen(Extent::Flagged);
        let items = self.values.iter_mut().zip(&mut self.items);
        items.map(|(value, item)| ItemMut { value, is_dirty: &mut item.is_dirty })
    }

    /// Exchanges the values of two items. Their ids stay where they are.
    ///
    /// # Panics
    /// If there is no such item, as a slice does.
    pub fn swap(&mut self, a: usize, b: usize) {
        self.values.swap(a, b);
        self.touch(a);
        self.touch(b);
    }

    /// All the values, to sort for instance. Each is encoded again, and sent if it then differs.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.log.widen(Extent::Everything);
        &mut self.values
    }

    /// The id of the item at `index`.
    pub fn id_at(&self, index: usize) -> Option<ItemId> {
        self.items.get(index).map(|item| ItemId(item.id))
    }

    /// Where the item with this id is. It takes time in proportion to the list's length.
    pub fn index_of(&self, id: ItemId) -> Option<usize> {
        self.items.iter().position(|item| item.id == id.0)
    }

    fn touch(&mut self, index: usize) {
        let place = self.items[index].place();
        self.log.write(&mut self.items[index].is_dirty, self.values.len(), || place);
    }

    fn merge(&mut self) -> Merge<'_, T> {
        let Self { items, values, next_id, has_placed, .. } = self;
        Merge { items, values, next_id, has_placed: *has_placed }
    }
}

impl<T> Deref for NetList<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for NetList<T> {
    type Output = I::Output;

    #[inline]
    fn index(&self, index: I) -> &I::Output {
        &self.values[index]
    }
}

impl<T> IndexMut<usize> for NetList<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        self.touch(index);
        &mut self.values[index]
    }
}

impl<T: Clone> Clone for NetList<T> {
    fn clone(&self) -> Self {
        Self { values: self.values.clone(), items: self.items.clone(), log: Log::new(), ..*self }
    }
}

impl<T> Default for NetList<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for NetList<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values.fmt(f)
    }
}

impl<T: PartialEq> PartialEq for NetList<T> {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl<T: Eq> Eq for NetList<T> {}

impl<T> Extend<T> for NetList<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        for value in values {
            self.push(value);
        }
    }
}

impl<T> FromIterator<T> for NetList<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut list = Self::new();
        list.extend(values);
        list
    }
}

impl<T> From<Vec<T>> for NetList<T> {
    fn from(values: Vec<T>) -> Self {
        Self::from_iter(values)
    }
}

impl<T, const N: usize> From<[T; N]> for NetList<T> {
    fn from(values: [T; N]) -> Self {
        Self::from_iter(values)
    }
}

impl<T> IntoIterator for NetList<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.values.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a NetList<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.values.iter()
    }
}

fn put<T: Value>(writer: &mut EntryWriter<'_>, spec: &Spec, item: &Item, value: &T) {
    writer.put(number(item.id), |out| {
        item.position.write(out);
        value.write(&spec.format, out)
    });
}

impl<T: Value + Send + 'static> Property<Own> for NetList<T> {
    const LAYOUT: Layout = layout_of::<T>();

    fn field(spec: &Spec) -> Field {
        spec.collection::<(), T>(Collection::List(T::schema(&spec.format)).into())
    }

    fn write_entries(&mut self, spec: &Spec, whole: bool, sink: &mut dyn EntrySink) {
        let extent = self.log.report(whole, sink.mark(spec.index));
        if extent == Extent::Everything {
            sink.replace(spec.index);
        }
        with_writer(sink, spec.index, |writer| {
            self.log.removed.drain(..).for_each(|id| writer.remove(number(id)));
            for place in self.log.written.drain(..) {
                if let Ok(index) = search(&self.items, place)
                    && mem::take(&mut self.items[index].is_dirty)
                {
                    put(writer, spec, &self.items[index], &self.values[index]);
                }
            }
            if extent == Extent::Listed {
                return;
            }
            for (item, value) in self.items.iter_mut().zip(&self.values) {
                if mem::take(&mut item.is_dirty) || extent == Extent::Everything {
                    put(writer, spec, item, value);
                }
            }
        });
    }

    fn apply_entries<C: 'static>(
        &mut self,
        spec: &Spec,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let copy_of = undo_own_edits(self, self.log.copy_of, spec, edits)?;
        self.log.widen(Extent::Everything);
        self.merge().apply::<C>(spec, edits, changes)?;
        self.log.copy_of = copy_of;
        Ok(())
    }

    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        if T::HAS_REFERENCES {
            self.iter().for_each(|value| value.references(visit));
        }
    }
}
