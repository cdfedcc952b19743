//! A *channel* is a connection's small number for an actor. Channels come in *pages* of 64, so that
//! a set of them is one word to a page. These are the actor, the facts and the acknowledged tick of
//! each channel in a page.

use crate::Facts;
use crate::wire::{Stamp, ones};
use repnet_netcore::prefetch;

pub(crate) const PAGE: usize = 64;
const NO_ACTOR: u32 = u32::MAX;

/// All that a delta for one channel depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pair {
    pub(crate) actor: u32,
    pub(crate) facts: Facts,
    pub(crate) acked: Stamp,
}

/// Most channels that are updated in a tick have no facts to speak of, and were last acknowledged
/// together. Two masks say so, which spares a steady tick both long lists.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Pairs {
    actors: [u32; PAGE],
    /// The channels whose entry in `facts` is not [`Facts::new`].
    special: u64,
    /// The channels that are acknowledged at `latest`, whatever their entry in `acked`.
    current: u64,
    latest: Stamp,
    /// No entry in `acked` is later.
    ceiling: Stamp,
    facts: [Facts; PAGE],
    acked: [Stamp; PAGE],
}

impl Pairs {
    pub(crate) const EMPTY: Self = Self {
        actors: [NO_ACTOR; PAGE],
        special: 0,
        current: 0,
        latest: 0,
        ceiling: 0,
        facts: [Facts::new(); PAGE],
        acked: [0; PAGE],
    };

    #[inline]
    pub(crate) fn actors(&self) -> &[u32; PAGE] {
        &self.actors
    }

    /// The channels whose pair is this one, but for its actor.
    #[inline]
    pub(crate) fn usual(&self) -> (u64, Pair) {
        let like = Pair { actor: NO_ACTOR, facts: Facts::new(), acked: self.latest };
        (self.current & !self.special, like)
    }

    #[inline]
    pub(crate) fn get(&self, at: usize) -> Pair {
        let (at, (usual, like)) = (at % PAGE, self.usual());
        if usual >> at & 1 != 0 {
            return Pair { actor: self.actors[at], ..like };
        }
        Pair { actor: self.actors[at], facts: self.facts[at], acked: self.acked(at) }
    }

    #[inline]
    pub(crate) fn acked(&self, at: usize) -> Stamp {
        if self.current >> at & 1 != 0 { self.latest } else { self.acked[at] }
    }

    pub(crate) fn set_actor(&mut self, at: usize, actor: Option<u32>) {
        self.actors[at] = actor.unwrap_or(NO_ACTOR);
    }

    /// Returns the facts that it had.
    pub(crate) fn set_facts(&mut self, at: usize, facts: Facts) -> Facts {
        self.special = self.special & !(1 << at) | u64::from(facts != Facts::new()) << at;
        std::mem::replace(&mut self.facts[at], facts)
    }

    pub(crate) fn set_acked(&mut self, at: usize, tick: Stamp) {
        self.current &= !(1 << at);
        (self.acked[at], self.ceiling) = (tick, self.ceiling.max(tick));
    }

    /// Raises the acknowledged tick of these channels to `tick`.
    #[inline]
    pub(crate) fn acknowledge(&mut self, mut channels: u64, tick: Stamp) {
        if tick < self.latest {
            ones(channels & !self.current).for_each(|at| self.acked[at] = tick.max(self.acked[at]));
            self.ceiling = self.ceiling.max(tick);
            return;
        }
        if tick < self.ceiling {
            for at in ones(channels & !self.current) {
                channels &= !(u64::from(self.acked[at] > tick) << at);
            }
        }
        if tick > self.latest {
            ones(self.current & !channels).for_each(|at| self.acked[at] = self.latest);
            (self.ceiling, self.latest, self.current) = (self.ceiling.max(self.latest), tick, 0);
        }
        self.current |= channels;
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.actors.iter().step_by(16).for_each(prefetch::start);
        prefetch::start(&self.special);
    }

    /// Asks for the rest of what [`get`](Self::get) reads for these channels.
    #[inline]
    pub(crate) fn prefetch_unusual(&self, channels: u64) {
        for at in ones(channels & !self.usual().0) {
            prefetch::start(&self.facts[at]);
            prefetch::start(&self.acked[at]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_masks_give_what_a_plain_list_would() {
        let (mut pairs, mut plain) = (Pairs::EMPTY, [0; PAGE]);
        let mut dice = oorandom::Rand64::new(1);
        for now in 10..5000 {
            let (tick, at) = (now - dice.rand_range(0..4), dice.rand_range(0..64) as usize);
            if dice.rand_range(0..4) == 0 {
                pairs.set_acked(at, tick);
                plain[at] = tick;
            } else {
                let channels = dice.rand_u64() | dice.rand_u64();
                pairs.acknowledge(channels, tick);
                ones(channels).for_each(|at| plain[at] = tick.max(plain[at]));
            }
            assert_eq!(std::array::from_fn(|at| pairs.get(at).acked), plain);
        }
    }
}
