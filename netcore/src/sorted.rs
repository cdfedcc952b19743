//! Sorts and a sorted map that compile to little code. The standard B-tree and sort add several
//! kilobytes to a wasm client for each type that they are used with.

use crate::memory::shrink_if_sparse;
use std::borrow::Borrow;
use std::cmp::Ordering;
use std::ops::Index;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// A stable sort. It allocates for more than 16 items.
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let (mut few, mut many) = ([0; 16], Vec::new());
    let sources = few.get_mut(..items.len()).unwrap_or_else(|| {
        many.resize(items.len(), 0);
        &mut many
    });
    find_sources(sources, &|one, other| compare(&items[one], &items[other]));
    for place in 0..items.len() {
        // An item that was swapped out of an earlier place went to that place's source.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
        items.swap(place, sources[place]);
    }
}

/// Like [`sort_by`], by a key.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |one, other| key(one).cmp(&key(other)));
}

#[inline(never)]
fn find_sources(sources: &mut [usize], compare: &dyn Fn(usize, usize) -> Ordering) {
    sources.iter_mut().zip(0..).for_each(|(source, place)| *source = place);
    sort_in_place(sources, |&one, &other| compare(one, other).then(one.cmp(&other)));
}

/// An unstable sort that never allocates: the standard one, but on wasm32 a heapsort of a
/// tenth its size.
#[inline]
pub fn sort_in_place<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if cfg!(target_arch = "wasm32") {
        heapsort(items, compare);
    } else {
        items.sort_unstable_by(compare);
    }
}

fn heapsort<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    // The first steps build the heap, and each of the others moves its root to the end.
    for step in (0..items.len() + items.len() / 2).rev() {
        let (mut parent, end) = (step.saturating_sub(items.len()), step.min(items.len()));
        if step < items.len() {
            items.swap(0, step);
        }
        while let Some(child) = (2 * parent + 1..end.min(2 * parent + 3))
            .max_by(|&one, &other| compare(&items[one], &items[other]))
            .filter(|&child| compare(&items[parent], &items[child]).is_lt())
        {
            items.swap(parent, child);
            parent = child;
        }
    }
}

/// A map in one sorted vector. An insertion or a removal moves all later entries, so it is for
/// tables that a limit keeps small, and never for one whose size a peer can choose.
#[derive(Clone, Debug)]
pub struct SortedMap<K, V>(Vec<(K, V)>);

// As for a `BTreeMap`, which public types have promised.
impl<K, V> Unpin for SortedMap<K, V> {}
impl<K: RefUnwindSafe, V: RefUnwindSafe> UnwindSafe for SortedMap<K, V> {}

impl<K, V> Default for SortedMap<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

#[expect(missing_docs, reason = "they are those of the standard maps")]
impl<K: Ord, V> SortedMap<K, V> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find<Q: Ord + ?Sized>(&self, key: &Q) -> Result<usize, usize>
    where
        K: Borrow<Q>,
    {
        self.0.binary_search_by(|(known, _)| known.borrow().cmp(key))
    }

    pub fn contains_key(&self, key: &K) -> bool {
        self.find(key).is_ok()
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.find(key).ok().map(|place| &self.0[place].1)
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.find(key).ok().map(|place| &mut self.0[place].1)
    }

    /// The entry of `key`, or else the last before it.
    pub fn at_or_before(&self, key: &K) -> Option<&(K, V)> {
        self.0[..self.0.partition_point(|(known, _)| known <= key)].last()
    }

    pub fn get_or_insert_with(&mut self, key: K, new: impl FnOnce() -> V) -> &mut V {
        let place = self.find(&key).unwrap_or_else(|place| {
            self.0.insert(place, (key, new()));
            place
        });
        &mut self.0[place].1
    }

    pub fn get_or_default(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert_with(key, V::default)
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            Ok(place) => return Some(std::mem::replace(&mut self.0[place].1, value)),
            Err(place) => self.0.insert(place, (key, value)),
        }
        None
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (_, value) = self.0.remove(self.find(key).ok()?);
        shrink_if_sparse(&mut self.0);
        Some(value)
    }

    /// Removes the entries before `key`.
    pub fn remove_before(&mut self, key: &K) {
        self.0.drain(..self.0.partition_point(|(known, _)| known < key));
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        self.0.retain_mut(|(key, value)| keep(key, value));
        shrink_if_sparse(&mut self.0);
    }

    pub fn clear(&mut self) {
        self.retain(|_, _| false);
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &V)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
        self.0.iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &K> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.iter_mut().map(|(_, value)| value)
    }
}

impl<K, V> IntoIterator for SortedMap<K, V> {
    type Item = (K, V);
    type IntoIter = std::vec::IntoIter<(K, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<K: Ord, V> Index<&K> for SortedMap<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the key is in the map")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use oorandom::Rand32;
    use std::collections::BTreeMap;

    #[test]
    fn the_sorts_agree_with_the_standard_stable_one() {
        let mut random = Rand32::new(1);
        for len in 0..200 {
            let mut items = Vec::from_iter((0..len).map(|tag| (random.rand_range(0..20), tag)));
            let (mut plain, mut heaped) = (items.clone(), items.clone());
            heapsort(&mut heaped, Ord::cmp);
            sort_by_key(&mut items, |item| item.0);
            plain.sort_by_key(|item| item.0);
            assert_eq!((&items, &heaped), (&plain, &plain));
        }
    }

    #[test]
    fn the_map_agrees_with_a_b_tree() {
        let (mut random, mut map, mut plain) =
            (Rand32::new(2), SortedMap::default(), BTreeMap::new());
        for value in 0..5000 {
            let key = random.rand_range(0..40);
            match random.rand_range(0..20) {
                0 => {
                    map.remove_before(&key);
                    plain = plain.split_off(&key);
                }
                1..6 => assert_eq!(map.remove(&key), plain.remove(&key)),
                6..12 => assert_eq!(map.get_or_default(key), plain.entry(key).or_default()),
                _ => assert_eq!(map.insert(key, value), plain.insert(key, value)),
            }
            let floor = map.at_or_before(&key).map(|(key, value)| (key, value));
            assert_eq!(floor, plain.range(..=key).next_back());
            assert!(map.iter().eq(&plain));
        }
    }
}
