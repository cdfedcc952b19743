use foldhash::HashMap;
use repnet_netcore::memory::{Peak, shrink_map_if_sparse};
use std::collections::VecDeque;
use std::hash::Hash;
use std::ops::Range;
use std::time::Duration;

/// The open requests of one direction, each with a peer `P` and a record `R`. They are numbered as
/// they are opened, and no number is used twice.
#[derive(Debug)]
pub(super) struct Book<P, R> {
    open: HashMap<u64, (P, R)>,
    /// In order. A peer keeps its list, even empty, until it is [taken](Self::take_peer).
    by_peer: HashMap<P, VecDeque<u64>>,
    /// All wait equally long, so those opened between two readings of the time share a deadline.
    deadlines: VecDeque<(Range<u64>, Duration)>,
    /// The numbers that have no deadline yet. Its end is the next number.
    fresh: Range<u64>,
    peak: Peak,
}

impl<P: Copy + Eq + Hash, R> Book<P, R> {
    pub(super) fn new() -> Self {
        let (open, by_peer, deadlines, peak) = Default::default();
        Self { open, by_peer, deadlines, fresh: 0..0, peak }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.open.len()
    }

    pub(super) fn len_of(&self, peer: P) -> usize {
        self.by_peer.get(&peer).map_or(0, VecDeque::len)
    }

    pub(super) fn next_number(&self) -> u64 {
        self.fresh.end
    }

    pub(super) fn get(&self, number: u64) -> Option<&(P, R)> {
        self.open.get(&number)
    }

    pub(super) fn insert(&mut self, peer: P, record: R) -> u64 {
        let number = self.next_number();
        self.fresh.end += 1;
        self.open.insert(number, (peer, record));
        self.by_peer.entry(peer).or_default().push_back(number);
        self.peak.note(self.bytes());
        number
    }

    pub(super) fn remove(&mut self, number: u64) -> Option<(P, R)> {
        let (peer, record) = self.open.remove(&number)?;
        let numbers = self.by_peer.get_mut(&peer).expect("an open request's peer has a list");
        numbers.remove(numbers.binary_search(&number).expect("it is on that list"));
        Some((peer, record))
    }

    /// Removes all of a peer's, oldest first.
    pub(super) fn take_peer(&mut self, peer: P, mut take: impl FnMut(u64, R)) {
        for number in self.by_peer.remove(&peer).into_iter().flatten() {
            take(number, self.open.remove(&number).expect("a listed request is open").1);
        }
        shrink_map_if_sparse(&mut self.by_peer);
    }

    /// Starts the `wait` of those that are new, and removes those whose wait is over.
    #[inline]
    pub(super) fn expire(
        &mut self,
        now: Duration,
        wait: Duration,
        mut take: impl FnMut(u64, P, R),
    ) {
        let fresh = self.fresh.clone();
        self.fresh.start = fresh.end;
        if self.open.is_empty() {
            return self.deadlines.clear();
        }
        while let Some((numbers, _)) = self.deadlines.pop_front_if(|(_, at)| *at <= now) {
            for number in numbers {
                self.remove(number)
                    .into_iter()
                    .for_each(|(peer, record)| take(number, peer, record));
            }
        }
        if !fresh.is_empty() {
            self.deadlines.push_back((fresh, now.saturating_add(wait)));
        }
    }

    fn bytes(&self) -> usize {
        self.open.len() * size_of::<(u64, (P, R))>()
            + self.deadlines.len() * size_of::<(Range<u64>, Duration)>()
    }

    pub(super) fn trim(&mut self) {
        if let Some(trim) = self.peak.end_period(self.bytes()) {
            trim.map(&mut self.open);
            trim.deque(&mut self.deadlines);
        }
    }
}
