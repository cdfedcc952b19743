/// What something was at the end of each tick.
#[derive(Clone, Debug)]
pub(crate) struct History<T>(Vec<(u64, T)>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: PartialEq> History<T> {
    pub(super) fn record(&mut self, tick: u64, value: T) {
        if self.0.last().is_none_or(|(_, last)| *last != value) {
            self.0.push((tick, value));
        }
    }

    /// All that it was from the tick `first` to the tick `last`, newest first.
    pub(crate) fn during(&self, first: u64, last: u64) -> impl Iterator<Item = &T> {
        let end = self.0.partition_point(|(since, _)| *since <= last);
        let start = self.0.partition_point(|(since, _)| *since <= first).saturating_sub(1);
        self.0[start.min(end)..end].iter().rev().map(|(_, value)| value)
    }

    pub(crate) fn at(&self, tick: u64) -> Option<&T> {
        self.0.iter().rev().find(|(since, _)| *since <= tick).map(|(_, value)| value)
    }
}
