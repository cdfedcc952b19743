use std::hash::Hash;

use repnet_netcore::memory::shrink_map_if_sparse;

use crate::Map;

/// Sets by key, such as the players of each group. An empty one takes no room.
#[derive(Debug)]
pub(crate) struct Members<K, T>(Map<K, Map<T, ()>>);

impl<K, T> Default for Members<K, T> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<K: Copy + Eq + Hash, T: Copy + Eq + Hash> Members<K, T> {
    pub(crate) fn of(&self, key: K) -> impl Iterator<Item = T> {
        self.0.get(&key).into_iter().flat_map(|members| members.keys().copied())
    }

    pub(crate) fn set(&mut self, key: K, member: T, is_in: bool) {
        if is_in {
            self.0.entry(key).or_default().insert(member, ());
        } else if let Some(members) = self.0.get_mut(&key) {
            members.remove(&member);
            if members.is_empty() {
                self.0.remove(&key);
            }
        }
    }

    pub(crate) fn take(&mut self, key: K) -> impl Iterator<Item = T> + use<K, T> {
        self.0.remove(&key).unwrap_or_default().into_keys()
    }

    pub(crate) fn trim(&mut self) {
        shrink_map_if_sparse(&mut self.0);
        self.0.values_mut().for_each(shrink_map_if_sparse);
    }

    pub(crate) fn entries(&self) -> usize {
        self.0.len()
    }
}
