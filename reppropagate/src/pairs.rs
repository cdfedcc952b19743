//! A *channel* is a connection's small number for an actor. Channels come in *pages* of 64, so that
//! a set of them is one word to a page. These are the actor, the facts and the acknowledged update of
//! each channel in a page.

use crate::Facts;
use crate::acks::Acks;
use crate::wire::{Stamp, ones};
use repnet_netcore::prefetch;

pub(crate) const PAGE: usize = 64;
const NO_ACTOR: u32 = u32::MAX;

/// For eight bits, a byte of ones in the place of each that is set.
const BYTE_MASKS: [u64; 256] = {
    let (mut table, mut bits) = ([0; 256], 1usize);
    while bits < table.len() {
        table[bits] = table[bits & (bits - 1)] | 0xff << (8 * bits.trailing_zeros());
        bits += 1;
    }
    table
};

/// All that a delta for one channel depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pair {
    pub(crate) actor: u32,
    pub(crate) facts: Facts,
    pub(crate) acked: Stamp,
    /// How long before `acked` the tick was that had been acknowledged when that update was made. 0 if
    /// no forecast can be made from it, as when it went whole.
    pub(crate) reach: u8,
}

/// Channels of one page that were updated together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Updated {
    pub(crate) page: u32,
    pub(crate) channels: u64,
    /// Their [`Pair::reach`] once that is acknowledged.
    pub(crate) reach: u8,
}

/// One page. Most channels have the default facts, so a mask says for which `facts` must be read.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(crate) struct Pairs {
    actors: [u32; PAGE],
    reaches: [u8; PAGE],
    /// The channels whose entry in `facts` is not [`Facts::new`].
    special: u64,
    acks: Acks,
    facts: [Facts; PAGE],
}

impl Pairs {
    pub(crate) const EMPTY: Self = Self {
        actors: [NO_ACTOR; PAGE],
        reaches: [0; PAGE],
        special: 0,
        acks: Acks::ZERO,
        facts: [Facts::new(); PAGE],
    };

    #[inline]
    pub(crate) fn actors(&self) -> &[u32; PAGE] {
        &self.actors
    }

    #[inline]
    pub(crate) fn reaches(&self) -> &[u8; PAGE] {
        &self.reaches
    }

    /// The channels that have facts of their own.
    #[inline]
    pub(crate) fn special(&self) -> u64 {
        self.special
    }

    /// The channels that have no facts of their own and are acknowledged at a tick, if that is recent.
    #[inline]
    pub(crate) fn cohort(&self, tick: Stamp) -> u64 {
        self.acks.cohort(tick) & !self.special
    }

    /// The lowest of some channels, and those straight after it that are known to have its facts and
    /// its acknowledged tick.
    #[inline]
    pub(crate) fn first_alike(&self, channels: u64) -> u64 {
        let first = channels & channels.wrapping_neg();
        let others = channels & !self.cohort(self.acked(first.trailing_zeros() as usize % PAGE));
        channels & (others & others.wrapping_neg()).wrapping_sub(1) | first
    }

    #[inline]
    pub(crate) fn get(&self, at: usize) -> Pair {
        let at = at % PAGE;
        let facts = if self.special >> at & 1 != 0 { self.facts[at] } else { Facts::new() };
        Pair { actor: self.actors[at], facts, acked: self.acked(at), reach: self.reaches[at] }
    }

    /// The pair of a channel that is known to have the facts and the acknowledged tick of another.
    #[inline]
    pub(crate) fn get_like(&self, at: usize, like: Pair) -> Pair {
        Pair { actor: self.actors[at % PAGE], reach: self.reaches[at % PAGE], ..like }
    }

    /// The pairs of some channels. It is quickest for those with the latest tick.
    #[inline]
    pub(crate) fn get_all(&self, channels: u64) -> impl Iterator<Item = Pair> {
        let like = Pair { acked: self.acks.latest(), ..Pair::default() };
        let usual = self.cohort(like.acked);
        ones(channels).map(move |at| {
            if usual >> at & 1 != 0 { self.get_like(at, like) } else { self.get(at) }
        })
    }

    #[inline]
    pub(crate) fn acked(&self, at: usize) -> Stamp {
        self.acks.get(at)
    }

    /// Those of some channels that are not acknowledged at `tick` or later.
    #[inline]
    pub(crate) fn behind(&self, channels: u64, tick: Stamp) -> u64 {
        self.acks.before(channels, tick)
    }

    pub(crate) fn set_actor(&mut self, at: usize, actor: Option<u32>) {
        self.actors[at] = actor.unwrap_or(NO_ACTOR);
    }

    /// Returns the facts that the channel had.
    pub(crate) fn set_facts(&mut self, at: usize, facts: Facts) -> Facts {
        self.special = self.special & !(1 << at) | u64::from(facts != Facts::new()) << at;
        std::mem::replace(&mut self.facts[at], facts)
    }

    pub(crate) fn set_acked(&mut self, at: usize, tick: Stamp) {
        self.reaches[at] = 0;
        self.acks.set(1 << at, tick);
    }

    /// Raises the acknowledged tick of these channels to `tick`.
    #[inline]
    pub(crate) fn acknowledge(&mut self, channels: u64, tick: Stamp, reach: u8) {
        let channels = self.acks.before(channels, tick + 1);
        self.acks.set(channels, tick);
        // Eight at a time, which takes no branch however many there are.
        for (eight, bits) in self.reaches.as_chunks_mut().0.iter_mut().zip(channels.to_le_bytes()) {
            let (chosen, old) = (BYTE_MASKS[usize::from(bits)], u64::from_le_bytes(*eight));
            *eight = (old & !chosen | u64::from_le_bytes([reach; 8]) & chosen).to_le_bytes();
        }
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.actors.iter().step_by(16).for_each(prefetch::start);
        prefetch::start(&self.reaches);
        prefetch::start(&self.special);
    }

    /// Asks for the rest of what [`get`](Self::get) reads for these channels.
    #[inline]
    pub(crate) fn prefetch_unusual(&self, channels: u64) {
        ones(channels & self.special).for_each(|at| prefetch::start(&self.facts[at]));
        self.acks.prefetch_older(channels);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_masks_give_what_a_plain_list_would() {
        let (mut pairs, mut plain) = (Pairs::EMPTY, [(0, 0); PAGE]);
        let mut dice = oorandom::Rand64::new(1);
        for now in 10..5000 {
            let (tick, at) = (now - dice.rand_range(0..4), dice.rand_range(0..64) as usize);
            let channels = dice.rand_u64() | dice.rand_u64();
            if dice.rand_range(0..4) == 0 {
                pairs.set_acked(at, tick);
                plain[at] = (tick, 0);
            } else {
                pairs.acknowledge(channels, tick, now as u8);
                let raised = Vec::from_iter(ones(channels).filter(|&at| tick >= plain[at].0));
                raised.into_iter().for_each(|at| plain[at] = (tick, now as u8));
            }
            assert_eq!(std::array::from_fn(|at| (pairs.acked(at), pairs.get(at).reach)), plain);

            let alike = pairs.first_alike(channels);
            assert_eq!(alike, channels & u64::MAX >> alike.leading_zeros());
            assert!(ones(alike).all(|at| plain[at].0 == plain[alike.trailing_zeros() as usize].0));
        }
    }
}
