use crate::{Blend, Smoother};
use repnet_netcore::Tick;
use repnet_netcore::sorted::SortedMap;
use std::time::Duration;

/// A predicted actor's values on screen, by key.
#[derive(Clone, Debug)]
pub(super) struct Drawn<K, V> {
    /// Before the last step.
    previous: SortedMap<K, V>,
    smoothers: SortedMap<K, Smoother<V>>,
    /// The last tick whose step teleported it, which a correction may take back.
    teleported_at: Option<Tick>,
}

impl<K: Copy + Ord, V: Blend + PartialEq> Drawn<K, V> {
    /// With no past to draw from.
    pub(super) fn new(teleported_at: Option<Tick>) -> Self {
        Self { previous: SortedMap::default(), smoothers: SortedMap::default(), teleported_at }
    }

    pub(super) fn note_before_step(&mut self, key: K, value: V) {
        self.previous.insert(key, value);
    }

    /// A value `share` of the way through the last step, with what is left of its corrections.
    pub(super) fn at(&self, key: K, newest: &V, share: f64, now: Duration) -> Option<V> {
        let value = self.previous.get(&key)?.blend(newest, share);
        Some(match self.smoothers.get(&key) {
            Some(smoother) => smoother.apply(now, &value),
            None => value,
        })
    }

    pub(super) fn has_teleported_since(&self, tick: Tick) -> bool {
        self.teleported_at >= Some(tick)
    }

    /// Shows the newest values at once.
    pub(super) fn snap(&mut self) {
        *self = Self::new(self.teleported_at);
    }

    pub(super) fn forget(&mut self, key: K) {
        self.previous.remove(&key);
        self.smoothers.remove(&key);
    }

    pub(super) fn clear_smoothing(&mut self) {
        self.smoothers.clear();
    }

    /// Keeps values that were corrected where they were on screen, for them to close in.
    pub(super) fn smooth(
        &mut self,
        old: &[(K, V)],
        new: &[(K, V)],
        now: Duration,
        half_life: Duration,
    ) {
        // A gap to or from NaN would never close, and each later correction would inherit it.
        if !old.iter().chain(new).all(|(_, value)| value.can_blend()) {
            return self.snap();
        }
        for ((key, old), (_, new)) in old.iter().zip(new).filter(|(old, new)| old != new) {
            if let Some(value) = self.previous.get_mut(key) {
                *value = value.shifted(old, new, 1.0);
            }
            if new.is_held() {
                continue;
            }
            let smoother = self.smoothers.get_or_insert_with(*key, || Smoother::new(half_life));
            smoother.absorb(now, old, new);
        }
    }
}
