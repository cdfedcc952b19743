//! The acknowledged tick of each channel in a page.
//!
//! Channels that are acknowledged at one tick are a *cohort*, whose deltas share a form. The low bits of
//! the recent ticks are kept as one word for each bit, so a cohort is found or moved in a few instructions,
//! however many channels it has.
//!
//! ```text
//! channel     0  1  2  3
//! tick        6  5  6  4
//! plane 0     0  1  0  0
//! plane 1     1  0  1  0       the cohort of 6 is  !plane 0 & plane 1 & plane 2
//! plane 2     1  1  1  1
//! ```

use crate::pairs::PAGE;
use crate::wire::{Stamp, ones};
use repnet_netcore::prefetch;

const PLANES: usize = 5;
/// How many ticks, up to the latest, are recent.
pub(crate) const WINDOW: Stamp = 1 << PLANES;

#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Acks {
    /// No channel has a later tick.
    latest: Stamp,
    /// The channels whose ticks are in the planes, and not in `older`.
    recent: u64,
    planes: [u64; PLANES],
    older: [Stamp; PAGE],
}

/// All ones if a tick has this bit.
#[inline(always)]
fn spread(tick: Stamp, bit: usize) -> u64 {
    (tick >> bit & 1).wrapping_neg()
}

impl Acks {
    pub(crate) const ZERO: Self =
        Self { latest: 0, recent: u64::MAX, planes: [0; PLANES], older: [0; PAGE] };

    #[inline]
    pub(crate) fn latest(&self) -> Stamp {
        self.latest
    }

    #[inline]
    pub(crate) fn get(&self, at: usize) -> Stamp {
        if self.recent >> at & 1 == 0 {
            return self.older[at % PAGE];
        }
        let low = self.planes.iter().rev().fold(0, |low, plane| low << 1 | plane >> at & 1);
        self.latest - self.latest.wrapping_sub(low) % WINDOW
    }

    /// The recent channels whose ticks have the low bits of this one.
    #[inline(always)]
    fn matching(&self, tick: Stamp) -> u64 {
        let planes = self.planes.iter().enumerate();
        self.recent & !planes.fold(0, |others, (bit, plane)| others | plane ^ spread(tick, bit))
    }

    /// The channels that are acknowledged at a tick, if that is recent.
    #[inline(always)]
    pub(crate) fn cohort(&self, tick: Stamp) -> u64 {
        if self.latest.wrapping_sub(tick) < WINDOW { self.matching(tick) } else { 0 }
    }

    /// Those of some channels that are acknowledged before a tick.
    #[inline]
    pub(crate) fn before(&self, channels: u64, tick: Stamp) -> u64 {
        if self.latest < tick.saturating_add(WINDOW) {
            return (tick..self.latest + 1)
                .fold(channels, |rest, later| rest & !self.matching(later));
        }
        ones(channels & !self.recent)
            .fold(0, |all, at| all | u64::from(self.older[at] < tick) << at)
    }

    #[inline]
    pub(crate) fn set(&mut self, channels: u64, tick: Stamp) {
        self.recent &= !channels;
        if tick > self.latest {
            self.advance(tick);
        } else if self.latest - tick >= WINDOW {
            return ones(channels).for_each(|at| self.older[at] = tick);
        }
        self.recent |= channels;
        for (bit, plane) in self.planes.iter_mut().enumerate() {
            *plane = *plane & !channels | spread(tick, bit) & channels;
        }
    }

    /// Moves the window on, and writes out the ticks that leave it.
    #[inline]
    fn advance(&mut self, tick: Stamp) {
        let mut leaving = self.recent;
        if leaving != 0 && tick - self.latest < WINDOW {
            leaving = (self.latest + 1..tick + 1).fold(0, |all, new| all | self.matching(new));
        }
        ones(leaving).for_each(|at| self.older[at] = self.get(at));
        (self.recent, self.latest) = (self.recent & !leaving, tick);
    }

    /// Asks for what [`get`](Self::get) reads for these channels, beyond the first cache line.
    #[inline]
    pub(crate) fn prefetch_older(&self, channels: u64) {
        ones(channels & !self.recent).for_each(|at| prefetch::start(&self.older[at]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_planes_give_what_a_plain_list_would() {
        let (mut acks, mut plain, mut now) = (Acks::ZERO, [0; PAGE], 0);
        let mut dice = oorandom::Rand64::new(1);
        for _ in 0..5000 {
            let mut ticks = || dice.rand_range(0..80) >> dice.rand_range(0..8);
            now += ticks();
            let (tick, asked) = (now.saturating_sub(ticks()), (now + 1).saturating_sub(ticks()));
            let channels = dice.rand_u64() & dice.rand_u64();
            acks.set(channels, tick);
            ones(channels).for_each(|at| plain[at] = tick);
            assert_eq!(std::array::from_fn(|at| acks.get(at)), plain);
            assert!(ones(acks.before(!0, asked)).eq((0..PAGE).filter(|&at| plain[at] < asked)));
            let is_member = |&at: &usize| plain[at] == asked && acks.latest - asked < WINDOW;
            assert!(ones(acks.cohort(asked)).eq((0..PAGE).filter(is_member)));
        }
    }
}
