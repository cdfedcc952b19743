//! A map, which travels as one entry for each key.

use super::ItemMut;
use super::items::{kind_of, layout_of, undo_own_edits};
use super::log::{Extent, Log};
use crate::entry::{decode, with_writer};
use crate::property::{Property, Spec};
use crate::{Change, EntryEdit, EntrySink, Field, Mark};
use repnet_netcore::value::__private::{Layout, Own};
use repnet_netcore::value::schema::Collection;
use repnet_netcore::value::{Format, Reference, Value};
use repnet_netcore::{BitWriter, DecodeError};
use std::borrow::Borrow;
use std::collections::{BTreeMap, btree_map};
use std::fmt;
use std::mem;
use std::ops::Bound::Included;
use std::ops::{Index, IndexMut};

/// A map that sends only the items that changed. It iterates in the order of its keys.
///
/// A field's format, such as `step`, applies to each value. Keys are sent exactly, and two that
/// differ must not have one encoding.
///
/// ```
/// use repnet_reppropagate::NetMap;
///
/// let mut stock = NetMap::from([(7u16, 3u32)]);
/// stock[&7] -= 1;
/// *stock.entry(9).or_default() += 5;
/// assert_eq!(stock.values().sum::<u32>(), 7);
/// ```
pub struct NetMap<K, V> {
    slots: BTreeMap<K, Slot<V>>,
    log: Log<K, K>,
}

#[derive(Clone)]
struct Slot<V> {
    value: V,
    is_dirty: bool,
}

impl<K, V> NetMap<K, V> {
    /// An empty map.
    pub const fn new() -> Self {
        Self { slots: BTreeMap::new(), log: Log::new() }
    }

    /// How many items it holds.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Every key and its value.
    pub fn iter(&self) -> MapIter<'_, K, V> {
        self.into_iter()
    }

    /// Every key.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> + ExactSizeIterator {
        self.slots.keys()
    }

    /// Every value.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> + ExactSizeIterator {
        self.slots.values().map(|slot| &slot.value)
    }

    /// Every key and its value. Only values that are written through are marked as changed.
    pub fn iter_mut(
        &mut self,
    ) -> impl DoubleEndedIterator<Item = (&K, ItemMut<'_, V>)> + ExactSizeIterator {
        self.log.widen(Extent::Flagged);
        self.slots
            .iter_mut()
            .map(|(key, Slot { value, is_dirty })| (key, ItemMut { value, is_dirty }))
    }

    /// Every value. Only those that are written through are marked as changed.
    pub fn values_mut(
        &mut self,
    ) -> impl DoubleEndedIterator<Item = ItemMut<'_, V>> + ExactSizeIterator {
        self.iter_mut().map(|(_, value)| value)
    }

    /// Drops every item.
    pub fn clear(&mut self) {
        self.log.widen(Extent::Everything);
        self.slots.clear();
    }
}

impl<K: Ord + Clone, V> NetMap<K, V> {
    /// Whether it holds this key.
    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.slots.contains_key(key)
    }

    /// The value under this key.
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.slots.get(key).map(|slot| &slot.value)
    }

    /// The value under this key, which is marked as changed.
    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let len = self.len();
        // Unlike `get_mut`, a range also lends the stored key, which the log needs.
        let (key, slot) = self.slots.range_mut::<Q, _>((Included(key), Included(key))).next()?;
        self.log.write(&mut slot.is_dirty, len, || key.clone());
        Some(&mut slot.value)
    }

    /// Sets the value under this key, and returns the one that it replaces.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if let Some(held) = self.get_mut(&key) {
            return Some(std::mem::replace(held, value));
        }
        self.entry(key).or_insert(value);
        None
    }

    /// The place of this key, to fill or to change.
    pub fn entry(&mut self, key: K) -> MapEntry<'_, K, V> {
        MapEntry { map: self, key }
    }

    /// Takes out the value under this key.
    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (key, slot) = self.slots.remove_entry(key)?;
        self.log.remove(self.slots.len(), || key);
        Some(slot.value)
    }

    /// Drops the items that `keep` refuses. The others are not sent again.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &V) -> bool) {
        let len = self.len();
        for (key, _) in self.slots.extract_if(.., |key, slot| !keep(key, &slot.value)) {
            self.log.remove(len, || key);
        }
    }
}

impl<K: Ord + Clone + Borrow<Q>, Q: Ord + ?Sized, V> Index<&Q> for NetMap<K, V> {
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("a map is indexed only by keys that it holds")
    }
}

impl<K: Ord + Clone + Borrow<Q>, Q: Ord + ?Sized, V> IndexMut<&Q> for NetMap<K, V> {
    fn index_mut(&mut self, key: &Q) -> &mut V {
        self.get_mut(key).expect("a map is indexed only by keys that it holds")
    }
}

impl<K: Clone, V: Clone> Clone for NetMap<K, V> {
    fn clone(&self) -> Self {
        Self { slots: self.slots.clone(), log: Log::new() }
    }
}

impl<K, V> Default for NetMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for NetMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<K: PartialEq, V: PartialEq> PartialEq for NetMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl<K: Eq, V: Eq> Eq for NetMap<K, V> {}

impl<K: Ord + Clone, V> Extend<(K, V)> for NetMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, items: I) {
        for (key, value) in items {
            self.insert(key, value);
        }
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for NetMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(items: I) -> Self {
        let slots = items.into_iter().map(|(key, value)| (key, Slot { value, is_dirty: false }));
        Self { slots: slots.collect(), ..Self::new() }
    }
}

impl<K: Ord, V, const N: usize> From<[(K, V); N]> for NetMap<K, V> {
    fn from(items: [(K, V); N]) -> Self {
        Self::from_iter(items)
    }
}

/// Every key of a [`NetMap`] and its value.
pub struct MapIter<'a, K, V>(btree_map::Iter<'a, K, Slot<V>>);

impl<'a, K, V> IntoIterator for &'a NetMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = MapIter<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        MapIter(self.slots.iter())
    }
}

impl<'a, K, V> Iterator for MapIter<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(key, slot)| (key, &slot.value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<K, V> DoubleEndedIterator for MapIter<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(|(key, slot)| (key, &slot.value))
    }
}

impl<K, V> ExactSizeIterator for MapIter<'_, K, V> {}

impl<K, V> fmt::Debug for MapIter<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapIter").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// The place of one key in a [`NetMap`], filled or not.
#[derive(Debug)]
pub struct MapEntry<'a, K, V> {
    map: &'a mut NetMap<K, V>,
    key: K,
}

impl<'a, K: Ord + Clone, V> MapEntry<'a, K, V> {
    /// Changes the value, if there is one.
    #[must_use]
    pub fn and_modify(self, modify: impl FnOnce(&mut V)) -> Self {
        if let Some(value) = self.map.get_mut(&self.key) {
            modify(value);
        }
        self
    }

    /// The value, which is `value` if there was none.
    pub fn or_insert(self, value: V) -> &'a mut V {
        self.or_insert_with(|| value)
    }

    /// The value, which is the default if there was none.
    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    /// The value, which `make` makes if there was none.
    pub fn or_insert_with(self, make: impl FnOnce() -> V) -> &'a mut V {
        let Self { map: NetMap { slots, log, .. }, key } = self;
        let len = slots.len();
        let slot =
            slots.entry(key.clone()).or_insert_with(|| Slot { value: make(), is_dirty: false });
        log.write(&mut slot.is_dirty, len, || key);
        &mut slot.value
    }
}

/// What a map has to report, from [`NetMap::report`].
pub(super) struct Report<'a, K, V> {
    map: &'a mut NetMap<K, V>,
    extent: Extent,
}

impl<K: Ord, V> NetMap<K, V> {
    pub(super) fn report(&mut self, whole: bool, table: Option<&mut Mark>) -> Report<'_, K, V> {
        Report { extent: self.log.report(whole, table), map: self }
    }
}

impl<K: Ord, V> Report<'_, K, V> {
    /// Whether every item follows, in place of whatever the table holds.
    pub(super) fn is_everything(&self) -> bool {
        self.extent == Extent::Everything
    }

    /// Visits each key that is gone, and each that may have changed with its value.
    pub(super) fn drain(self, mut visit: impl FnMut(&K, Option<&mut V>)) {
        let is_everything = self.is_everything();
        let NetMap { slots, log, .. } = self.map;
        log.removed
            .drain(..)
            .filter(|key| !slots.contains_key(key))
            .for_each(|key| visit(&key, None));
        for key in log.written.drain(..) {
            if let Some(slot) = slots.get_mut(&key)
                && mem::take(&mut slot.is_dirty)
            {
                visit(&key, Some(&mut slot.value));
            }
        }
        if self.extent != Extent::Listed {
            for (key, slot) in slots {
                if mem::take(&mut slot.is_dirty) || is_everything {
                    visit(key, Some(&mut slot.value));
                }
            }
        }
    }
}

impl<K, V> Property<Own> for NetMap<K, V>
where
    K: Value + Ord + Clone + Send + 'static,
    V: Value + Send + 'static,
{
    const LAYOUT: Layout = layout_of::<V>();

    fn field(spec: &Spec) -> Field {
        let (key, value) = (K::schema(&Format::EXACT), V::schema(&spec.format));
        spec.collection::<K, V>(Collection::Map(key, value).into())
    }

    fn write_entries(&mut self, spec: &Spec, whole: bool, sink: &mut dyn EntrySink) {
        let report = self.report(whole, sink.mark(spec.index));
        if report.is_everything() {
            sink.replace(spec.index);
        }
        with_writer(sink, spec.index, |writer| {
            report.drain(|key, value| {
                let key = |out: &mut BitWriter| key.write(&Format::EXACT, out);
                match value {
                    Some(value) => writer.put(key, |out| value.write(&spec.format, out)),
                    None => writer.remove(key),
                }
            });
        });
    }

    fn apply_entries<C: 'static>(
        &mut self,
        spec: &Spec,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let copy_of = undo_own_edits(self, self.log.copy_of, spec, edits)?;
        for edit in edits {
            let key = decode(edit, edit.key, |input| K::read(&Format::EXACT, input))?;
            let value = || {
                edit.new
                    .map(|bytes| decode(edit, bytes, |input| V::read(&spec.format, input)))
                    .transpose()
            };
            let old = match value()? {
                Some(value) => self.insert(key.clone(), value),
                None => self.remove(&key),
            };
            changes(
                Change::new::<C>(spec.name, kind_of(edit)).with_key(key).with_values(old, value()?),
            );
        }
        self.log.copy_of = copy_of;
        Ok(())
    }

    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        if K::HAS_REFERENCES || V::HAS_REFERENCES {
            for (key, value) in self {
                key.references(visit);
                value.references(visit);
            }
        }
    }
}
