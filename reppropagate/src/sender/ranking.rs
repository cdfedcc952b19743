//! The order of updates when not all of them fit.
//!
//! Nothing is sorted. Each candidate has a 16-bit key, the top of its score as a float, and the best *n*
//! are found by bisecting for the lowest key among them. Each step of that is a few vector instructions
//! for a page, and what it chooses comes out as masks, in the order in which channels are written.

use crate::pairs::{PAGE, Updated};
use crate::wire::ones;

/// Stands in for a weight that is zero, negative or NaN.
const LEAST_WEIGHT: f32 = 1e-6;

/// A page of channels, or 64 groups from this number on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Page(usize),
    Groups(usize),
}

#[derive(Debug)]
struct Block {
    origin: Origin,
    /// The candidates that have not been taken, and those of them that are chosen.
    left: u64,
    chosen: u64,
    /// 0 for what is no candidate.
    keys: [i16; PAGE],
}

impl Block {
    #[inline]
    fn count_above(&self, key: i16) -> usize {
        self.keys.iter().map(|&own| i16::from(own > key)).sum::<i16>() as usize
    }

    #[inline]
    fn above(&self, key: i16) -> u64 {
        // Moves bit 0 of each of eight bytes into the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut flags = [0; PAGE];
        flags.iter_mut().zip(&self.keys).for_each(|(flag, &own)| *flag = u8::from(own > key));
        let eights = flags.as_chunks().0.iter().rev();
        eights.fold(0, |bits, &it| bits << 8 | u64::from_le_bytes(it).wrapping_mul(GATHER) >> 56)
    }
}

/// Candidates in order of score, and then in the order in which they were added.
#[derive(Debug, Default)]
pub(crate) struct Ranking {
    blocks: Vec<Block>,
    len: usize,
    taken: usize,
    /// No candidate that is left has a higher key.
    ceiling: i16,
    /// The lowest key among the chosen, and how many they are.
    floor: i16,
    chosen: usize,
    /// Scratch for the caller: the chosen, in any grouping.
    pub(super) sorted: [Vec<Updated>; 2],
}

/// What a score is ranked by. A positive float's bits sort as it does.
#[inline(always)]
pub(super) fn key(weight: f32, waited_ticks: u32) -> i16 {
    let score = weight * ((waited_ticks & i32::MAX as u32) as i32 as f32 + 1.0);
    ((score.to_bits() as i32 >> 16) as i16).max(1)
}

/// A weight as [`key`] needs it.
#[inline]
pub(super) fn positive(weight: f32) -> f32 {
    if weight > 0.0 { weight } else { LEAST_WEIGHT }
}

impl Ranking {
    pub(super) fn clear(&mut self) {
        self.blocks.clear();
        (self.len, self.taken, self.ceiling) = (0, 0, 0);
    }

    /// Adds the `candidates` of a block, by the `key` of each place.
    #[inline(always)]
    pub(super) fn add(&mut self, origin: Origin, candidates: u64, key: impl Fn(usize) -> i16) {
        self.blocks.push(Block { origin, left: candidates, chosen: 0, keys: [0; PAGE] });
        let (count, keys) =
            (candidates.count_ones(), &mut self.blocks.last_mut().expect("it was pushed").keys);
        // All at once is as quick as a quarter of them one by one.
        if count as usize > PAGE / 2 {
            keys.iter_mut().enumerate().for_each(|(at, own)| *own = key(at));
            ones(!candidates).for_each(|at| keys[at] = 0);
        } else {
            ones(candidates).for_each(|at| keys[at] = key(at));
        }
        self.ceiling = keys.iter().fold(self.ceiling, |most, &key| most.max(key));
        self.len += count as usize;
    }

    /// How many candidates have not been taken.
    #[inline]
    pub(super) fn left(&self) -> usize {
        self.len - self.taken
    }

    /// Chooses the best of those that are left, `count` at most. Returns how many that is.
    pub(super) fn choose(&mut self, count: usize) -> usize {
        if count >= self.left() {
            self.blocks.iter_mut().for_each(|block| block.chosen = block.left);
            (self.floor, self.chosen) = (1, self.left());
            return self.chosen;
        }
        let wanted = self.taken + count;
        // Enough are above `low`, and `surely` are above `high`, which is too few.
        let (mut low, mut high, mut surely) = (0, self.ceiling, None);
        let mut stride = 128;
        while high - low > 1 {
            // Most scores are within a few doublings of the best, so the search starts from that.
            let middle = (low + (high - low) / 2).max(high - stride);
            let above = self.blocks.iter().map(|block| block.count_above(middle)).sum();
            if above >= wanted {
                low = middle;
            } else {
                (high, surely, stride) = (middle, Some(above), stride.saturating_mul(2));
            }
        }
        let mut equals_wanted = surely.map_or(count, |surely: usize| wanted - surely);
        for block in &mut self.blocks {
            block.chosen = block.above(high) & block.left;
            if equals_wanted > 0 {
                let equal = block.above(low) & block.left & !block.chosen;
                let mut others = equal;
                while others != 0 && equals_wanted > 0 {
                    (others, equals_wanted) = (others & (others - 1), equals_wanted - 1);
                }
                block.chosen |= equal ^ others;
            }
        }
        (self.floor, self.chosen) = (high, count);
        count
    }

    /// Chooses all that are left of the highest key, if any are, and otherwise turns to the next.
    pub(super) fn choose_equals(&mut self) {
        let key = self.ceiling;
        self.blocks.iter_mut().for_each(|block| block.chosen = block.above(key - 1) & block.left);
        self.chosen = self.blocks.iter().map(|block| block.chosen.count_ones() as usize).sum();
        let lower = |block: &Block| {
            block.keys.iter().fold(0, |most, &own| most.max(if own < key { own } else { 0 }))
        };
        self.floor = self.blocks.iter().map(lower).max().unwrap_or(0);
    }

    /// Takes the chosen out of the ranking.
    pub(super) fn take_chosen(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.left &= !block.chosen);
        (self.taken, self.ceiling) = (self.taken + self.chosen, self.floor);
    }

    /// Each block's origin, with those of it that are chosen.
    #[inline]
    pub(super) fn chosen(&self) -> impl ExactSizeIterator<Item = (Origin, u64)> + Clone {
        self.blocks.iter().map(|block| (block.origin, block.chosen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_chooses_what_sorting_would() {
        let (mut dice, mut ranking) = (oorandom::Rand64::new(1), Ranking::default());
        for round in 0..300 {
            let (spread, mut sorted) = ([1, 5, 3000, 32_640][round % 4], vec![]);
            ranking.clear();
            for page in 0..dice.rand_range(1..5) as usize {
                let candidates = dice.rand_u64() | if page % 2 == 0 { dice.rand_u64() } else { 0 };
                let keys = [(); PAGE].map(|()| 1 + dice.rand_range(0..spread) as i16);
                ranking.add(Origin::Page(page), candidates, |at| keys[at]);
                sorted.extend(ones(candidates).map(|at| (-keys[at], page, at)));
            }
            sorted.sort_unstable();
            while !sorted.is_empty() {
                match dice.rand_range(0..40) as usize {
                    0..20 => ranking.choose_equals(),
                    count => _ = ranking.choose(count - 19),
                }
                let chosen = ranking.chosen().enumerate();
                let chosen = Vec::from_iter(
                    chosen.flat_map(|(page, (_, all))| ones(all).map(move |at| (page, at))),
                );
                let mut best = Vec::from_iter(sorted.drain(..chosen.len()).map(|it| (it.1, it.2)));
                best.sort_unstable();
                assert_eq!(chosen, best);
                ranking.take_chosen();
                assert_eq!(ranking.left(), sorted.len());
            }
        }
    }
}
