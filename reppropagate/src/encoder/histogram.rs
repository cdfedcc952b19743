//! Choosing a word's [`Code`] by the errors that it has lately had.

use crate::Encoding;
use crate::code::{Code, MAX_LIMIT, length_of};
use smallvec::SmallVec;

const BINS: usize = 124;

/// Counts folded errors by their three highest bits, which is all that a code's unary part can tell.
#[derive(Clone, Debug)]
pub(super) struct Histogram([u8; BINS]);

impl Histogram {
    pub(super) fn of_zeros(count: u8) -> Self {
        let mut bins = [0; BINS];
        bins[0] = count;
        Self(bins)
    }

    /// It holds 255 at most.
    #[inline]
    pub(super) fn add(&mut self, folded: u32) {
        let shift = length_of(folded).saturating_sub(3);
        self.0[(4 * shift + (folded >> shift)) as usize] += 1;
    }

    pub(super) fn halve(&mut self) {
        self.0.iter_mut().for_each(|count| *count /= 2);
    }

    /// The least error of each bin that has any, in ascending order, with their count.
    fn bins(&self) -> impl Iterator<Item = (u32, u32)> {
        let least = |bin: u32| if bin < 8 { bin } else { (4 + bin % 4) << (bin / 4 - 1) };
        let used = (0..).zip(self.0).filter(|&(_, count)| count > 0);
        used.map(move |(bin, count)| (least(bin), count.into()))
    }

    /// The code that would have cost least, and that cost in 256ths of a bit for each error. One that
    /// it does not hold costs its own length and `misfit_bits`.
    pub(super) fn best_code(&self, encoding: Encoding, misfit_bits: u32) -> (u32, Code) {
        let bins = SmallVec::<[_; BINS.next_power_of_two()]>::from_iter(self.bins());
        let longest = bins.last().map_or(0, |&(folded, _)| length_of(folded));
        let most_limit = if encoding == Encoding::Fast { 0 } else { MAX_LIMIT };
        let misfit = |&(folded, count): &(u32, u32)| count * (misfit_bits + length_of(folded));
        let all_misfits: u32 = bins.iter().map(misfit).sum();
        let mut best = (u32::MAX, 0, 0);
        for low_bits in 0..=longest {
            let (mut rest, mut misfits, mut shorter) = (bins.iter().peekable(), all_misfits, 0);
            for limit in 0..=most_limit {
                let mut count = 0;
                while let Some(bin) =
                    rest.next_if(|bin| u64::from(bin.0) >> low_bits == limit.into())
                {
                    (count, misfits) = (count + bin.1, misfits - misfit(bin));
                }
                // The highest part needs no bit to end it. Of two equal codes, a fixed width is quicker.
                best = best.min((shorter + count * (limit + low_bits) + misfits, limit, low_bits));
                shorter += count * (limit + low_bits + 1);
            }
        }
        let ((bits, limit, low_bits), all) = (best, bins.iter().map(|bin| bin.1).sum::<u32>());
        ((256 * u64::from(bits) / u64::from(all.max(1))) as u32, Code { low_bits, limit })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(errors: &[(u32, usize)], encoding: Encoding) -> (f32, Code) {
        let mut histogram = Histogram::of_zeros(0);
        errors.iter().for_each(|&(folded, count)| (0..count).for_each(|_| histogram.add(folded)));
        let (cost, code) = histogram.best_code(encoding, 40);
        (cost as f32 / 256.0, code)
    }

    #[test]
    fn the_code_follows_the_errors() {
        let rounding = [(0, 100), (1, 50), (2, 50)];
        assert_eq!(best(&rounding, Encoding::Compact), (1.5, Code { low_bits: 0, limit: 2 }));
        assert_eq!(best(&rounding, Encoding::Fast), (2.0, Code::fixed(2)));
        assert_eq!(best(&[(0, 9)], Encoding::Compact), (0.0, Code::fixed(0)));
        assert_eq!(best(&[(u32::MAX, 9)], Encoding::Fast), (32.0, Code::fixed(32)));
    }

    #[test]
    fn a_rare_error_is_left_to_a_form_of_its_own() {
        assert_eq!(best(&[(0, 100), (1, 100), (1 << 20, 1)], Encoding::Compact).1, Code::fixed(1));
    }
}
