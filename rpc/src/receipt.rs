use repnet_netcore::link::{LaneId, Link};
use smallvec::SmallVec;

/// Stands for some reliable calls, so that something else can wait until the peer has taken them.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    /// For each lane, how many of its messages the peer must have taken.
    counts: SmallVec<[(LaneId, u64); 1]>,
}

impl Receipt {
    /// Stands for everything that is on its way in the first `lanes` lanes of `link`.
    pub fn for_all(link: &Link, lanes: u8) -> Self {
        let counts = (0..lanes).map(LaneId::new).map(|lane| (lane, link.pushed(lane)));
        Self { counts: counts.filter(|&(lane, count)| link.taken_by_peer(lane) < count).collect() }
    }

    /// Whether the peer has taken them all.
    pub fn is_complete(&self, link: &Link) -> bool {
        self.counts.iter().all(|&(lane, count)| link.taken_by_peer(lane) >= count)
    }

    pub(crate) fn extend_to(&mut self, lane: LaneId, count: u64) {
        match self.counts.iter_mut().find(|(known, _)| *known == lane) {
            Some(entry) => entry.1 = count,
            None => self.counts.push((lane, count)),
        }
    }
}
