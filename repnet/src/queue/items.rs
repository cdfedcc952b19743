use super::item::Queued;
use repnet_netcore::ActorIndex;
use repnet_netcore::memory::Peak;
use std::collections::VecDeque;

/// A queue of [`Queued`]. Spawns and settles come by the thousand as a client joins, so they are
/// kept as a [`Brief`] alone, in a twentieth of the room.
#[derive(Debug, Default)]
pub(super) struct Items {
    order: VecDeque<Brief>,
    others: VecDeque<Queued>,
    peak: Peak,
}

#[derive(Clone, Copy, Debug)]
enum Brief {
    Spawned(ActorIndex),
    Settle(ActorIndex),
    /// The next of [`Items::others`].
    Other,
}

impl Items {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    #[inline]
    pub(super) fn push_back(&mut self, item: Queued) {
        self.order.push_back(match item {
            Queued::Spawned(actor) => Brief::Spawned(actor),
            Queued::Settle(actor) => Brief::Settle(actor),
            other => {
                self.others.push_back(other);
                Brief::Other
            }
        });
        self.peak.note(self.bytes());
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.order.len() * size_of::<Brief>() + self.others.len() * size_of::<Queued>()
    }

    pub(super) fn trim(&mut self) {
        if let Some(trim) = self.peak.end_period(self.bytes()) {
            trim.deque(&mut self.order);
            trim.deque(&mut self.others);
        }
    }

    pub(super) fn push_front(&mut self, item: Queued) {
        self.order.push_front(Brief::Other);
        self.others.push_front(item);
    }

    #[inline]
    pub(super) fn pop_front(&mut self) -> Option<Queued> {
        match self.order.pop_front()? {
            Brief::Spawned(actor) => Some(Queued::Spawned(actor)),
            Brief::Settle(actor) => Some(Queued::Settle(actor)),
            Brief::Other => self.others.pop_front(),
        }
    }

    /// Makes each tear-off that is waiting a plain removal.
    #[cfg(feature = "replay")]
    pub(super) fn cancel_tear_offs(&mut self) {
        use repnet_reppropagate::Removal;
        for item in &mut self.others {
            if let Queued::Removed(_, reason @ Removal::TornOff) = item {
                *reason = Removal::OutOfRelevancy;
            }
        }
    }

    #[cfg(feature = "save")]
    pub(super) fn others(&self) -> impl Iterator<Item = &Queued> {
        self.others.iter()
    }

    pub(super) fn retain_others(&mut self, keeps: impl Fn(&Queued) -> bool) {
        let mut kept = self.others.iter().map(&keeps);
        self.order.retain(|brief| !matches!(brief, Brief::Other) || kept.next() == Some(true));
        self.others.retain(keeps);
    }
}
