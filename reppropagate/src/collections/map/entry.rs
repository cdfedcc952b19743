use super::{NetMap, Slot};

/// The place of one key in a [`NetMap`], filled or not.
#[derive(Debug)]
pub struct MapEntry<'a, K, V> {
    pub(super) map: &'a mut NetMap<K, V>,
    pub(super) key: K,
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
