use super::items::layout_of;
use super::map::{MapIter, NetMap};
use crate::property::{Property, Spec};
use crate::{Change, EntryEdit, EntrySink, Field};
use repnet_netcore::DecodeError;
use repnet_netcore::value::__private::{Layout, Own};
use repnet_netcore::value::schema::Collection;
use repnet_netcore::value::{Reference, Value};
use std::borrow::Borrow;
use std::fmt;

/// A set that sends only the items that came and went. It iterates in their order.
///
/// Items are sent exactly. A [`Change`] gives the item as its [`key`](Change::key).
#[derive(Clone, PartialEq, Eq)]
pub struct NetSet<T>(NetMap<T, ()>);

impl<T> NetSet<T> {
    /// An empty set.
    pub const fn new() -> Self {
        Self(NetMap::new())
    }

    /// How many items it holds.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Every item.
    pub fn iter(&self) -> SetIter<'_, T> {
        SetIter(self.0.iter())
    }

    /// Drops every item.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl<T: Ord + Clone> NetSet<T> {
    /// Whether it holds this item.
    pub fn contains<Q: Ord + ?Sized>(&self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.contains_key(item)
    }

    /// Adds an item, and returns whether it is new.
    pub fn insert(&mut self, item: T) -> bool {
        !self.contains(&item) && self.0.insert(item, ()).is_none()
    }

    /// Drops an item, and returns whether it was there.
    pub fn remove<Q: Ord + ?Sized>(&mut self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.remove(item).is_some()
    }

    /// Drops the items that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.0.retain(|item, ()| keep(item));
    }
}

impl<T> Default for NetSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for NetSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self).finish()
    }
}

impl<T: Ord + Clone> Extend<T> for NetSet<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.0.extend(items.into_iter().map(|item| (item, ())));
    }
}

impl<T: Ord> FromIterator<T> for NetSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().map(|item| (item, ())).collect())
    }
}

impl<T: Ord, const N: usize> From<[T; N]> for NetSet<T> {
    fn from(items: [T; N]) -> Self {
        Self::from_iter(items)
    }
}

/// Every item of a [`NetSet`].
#[derive(Debug)]
pub struct SetIter<'a, T>(MapIter<'a, T, ()>);

impl<'a, T> IntoIterator for &'a NetSet<T> {
    type Item = &'a T;
    type IntoIter = SetIter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> Iterator for SetIter<'a, T> {
    type Item = &'a T;

    fn next(&mut self) -> Option<&'a T> {
        self.0.next().map(|(item, ())| item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T> DoubleEndedIterator for SetIter<'_, T> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(|(item, ())| item)
    }
}

impl<T> ExactSizeIterator for SetIter<'_, T> {}

impl<T: Value + Ord + Clone + Send + 'static> Property<Own> for NetSet<T> {
    const LAYOUT: Layout = layout_of::<()>();

    fn field(spec: &Spec) -> Field {
        spec.collection::<T, ()>(Collection::Set(T::schema(&Default::default())).into())
    }

    fn write_entries(&mut self, spec: &Spec, whole: bool, sink: &mut dyn EntrySink) {
        Property::<Own>::write_entries(&mut self.0, spec, whole, sink);
    }

    fn apply_entries<C: 'static>(
        &mut self,
        spec: &Spec,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        Property::<Own>::apply_entries::<C>(&mut self.0, spec, edits, changes)
    }

    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        Property::<Own>::references(&self.0, visit);
    }
}
