use crate::memory::Trim;
use std::collections::VecDeque;
use std::ops::Range;

/// A set of numbers, as ascending ranges that do not touch. Adding at the top is cheapest.
#[derive(Debug, Default)]
pub(super) struct RangeSet(VecDeque<Range<u64>>);

impl RangeSet {
    #[inline]
    pub(super) fn insert(&mut self, new: Range<u64>) {
        match self.0.back_mut() {
            Some(last) if last.end == new.start => last.end = new.end,
            Some(last) if last.end > new.start => self.merge(new),
            _ => self.0.push_back(new),
        }
    }

    fn merge(&mut self, new: Range<u64>) {
        let first = self.0.partition_point(|range| range.end < new.start);
        let past = self.0.partition_point(|range| range.start <= new.end);
        if first == past {
            return self.0.insert(first, new);
        }
        self.0[first] = self.0[first].start.min(new.start)..self.0[past - 1].end.max(new.end);
        self.0.drain(first + 1..past);
    }

    /// Removes the ranges that continue an unbroken run up to `end`, and returns its new end.
    #[inline]
    pub(super) fn extend_run(&mut self, mut end: u64) -> u64 {
        while let Some(range) = self.0.pop_front_if(|range| range.start <= end) {
            end = end.max(range.end);
        }
        end
    }

    /// Removes and returns at most `count` of the lowest numbers, all from one range.
    #[inline]
    pub(super) fn pop_lowest(&mut self, count: u64) -> Option<Range<u64>> {
        let first = self.0.front_mut()?;
        if first.end - first.start <= count {
            return self.0.pop_front();
        }
        first.start += count;
        Some(first.start - count..first.start)
    }

    #[inline]
    pub(super) fn ranges(&self) -> &VecDeque<Range<u64>> {
        &self.0
    }

    pub(super) fn trim(&mut self, trim: Trim) {
        trim.deque(&mut self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_three_ranges_merge_to_their_union() {
        let all = || (0..7).flat_map(|start| (start + 1..8).map(move |end| start..end));
        for a in all() {
            for (b, c) in all().flat_map(|b| all().map(move |c| (b.clone(), c))) {
                let added = [a.clone(), b, c];
                let mut set = RangeSet::default();
                added.iter().for_each(|range| set.insert(range.clone()));
                let union = (0..8).filter(|n| added.iter().any(|range| range.contains(n)));
                assert!(set.0.iter().cloned().flatten().eq(union), "{added:?}");
                assert!(set.0.iter().zip(set.0.iter().skip(1)).all(|(a, b)| a.end < b.start));
            }
        }
    }
}
