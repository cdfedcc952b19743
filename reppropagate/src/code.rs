//! How the error in a word is written: its distance from the baseline, or from the forecast.
//!
//! An error is *folded* into a number that is small if it is near zero: 0, −1, 1, −2, 2 become 0 to 4.
//! A [`Code`] writes the high part of that in unary and the rest as it is, as a Rice code does, but only
//! up to a limit. So it wastes nothing on numbers that never come, and one without a high part is a
//! fixed width.
//!
//! ```text
//! folded                    0    1    2    3     4     5
//! no low bits, limit 2      1    01   00
//! one low bit, limit 2      1 0  1 1  01 0 01 1  00 0  00 1
//! ```

use crate::wire::mask;
use repnet_netcore::{BitReader, BitWriter, DecodeError};

const LIMIT_BITS: u32 = 3;
pub(crate) const MAX_LIMIT: u32 = (1 << LIMIT_BITS) - 1;
/// A length up to 7 takes this many bits, and any other five.
const SHORT_LENGTH_BITS: u32 = 3;
const LONG_LENGTH_BITS: u32 = 5;

/// The error of `new` from `base`, which wraps around in the bits of `word_mask`.
#[inline(always)]
pub(crate) fn fold(base: u32, new: u32, word_mask: u32) -> u32 {
    let error = new.wrapping_sub(base) & word_mask;
    (error << 1 ^ u32::from(error > word_mask >> 1).wrapping_neg()) & word_mask
}

/// The inverse of [`fold`].
#[inline(always)]
pub(crate) fn unfold(base: u32, folded: u32, word_mask: u32) -> u32 {
    base.wrapping_add(folded >> 1 ^ (folded & 1).wrapping_neg()) & word_mask
}

/// The word that is as far past `word` as `other` is before it.
#[inline(always)]
pub(crate) fn mirror(other: u32, word: u32) -> u32 {
    word.wrapping_add(word).wrapping_sub(other)
}

/// How many bits a number has, from 0 to 32.
#[inline]
pub(crate) fn length_of(number: u32) -> u32 {
    u32::BITS - number.leading_zeros()
}

/// What [`write_length`] takes.
#[inline]
pub(crate) fn length_bits(length: u32) -> u32 {
    1 + if length >> SHORT_LENGTH_BITS == 0 { SHORT_LENGTH_BITS } else { LONG_LENGTH_BITS }
}

/// Writes a number of bits, 32 at most.
pub(crate) fn write_length(length: u32, out: &mut BitWriter) {
    let code = if length >> SHORT_LENGTH_BITS == 0 { length << 1 | 1 } else { (length - 1) << 1 };
    out.write_bits(code.into(), length_bits(length));
}

#[inline]
pub(crate) fn read_length(input: &mut BitReader<'_>) -> Result<u32, DecodeError> {
    Ok(match input.read_bool()? {
        true => input.read_bits(SHORT_LENGTH_BITS)? as u32,
        false => input.read_bits(LONG_LENGTH_BITS)? as u32 + 1,
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Code {
    /// Up to 32.
    pub(crate) low_bits: u32,
    /// The largest high part, up to [`MAX_LIMIT`].
    pub(crate) limit: u32,
}

impl Code {
    pub(crate) fn fixed(bits: u32) -> Self {
        Self { low_bits: bits, limit: 0 }
    }

    pub(crate) fn spell(self, out: &mut BitWriter) {
        write_length(self.low_bits, out);
        out.write_bool(self.limit > 0);
        out.write_bits(self.limit.into(), if self.limit > 0 { LIMIT_BITS } else { 0 });
    }

    pub(crate) fn read_spelled(input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let low_bits = read_length(input)?;
        let limit = if input.read_bool()? { input.read_bits(LIMIT_BITS)? as u32 } else { 0 };
        Ok(Self { low_bits, limit })
    }

    /// The bits of a number with this high part.
    #[inline(always)]
    pub(crate) fn len_bits(self, high: u32) -> u32 {
        high + u32::from(high < self.limit) + self.low_bits
    }

    /// A number's bits and how many they are, and whether the code holds it at all.
    #[inline(always)]
    pub(crate) fn encode(self, folded: u32) -> (u64, u32, bool) {
        let wanted = (u64::from(folded) >> self.low_bits) as u32;
        let high = wanted.min(self.limit);
        let (stop, low) = (u32::from(high < self.limit), folded & mask(self.low_bits));
        ((u64::from(low) << stop | u64::from(stop)) << high, self.len_bits(high), wanted == high)
    }

    /// The number at the start of `bits`, and how many of them it takes.
    #[inline(always)]
    pub(crate) fn decode(self, bits: u64) -> (u32, u32) {
        let high = (bits | 1 << self.limit).trailing_zeros();
        let len_bits = self.len_bits(high);
        let low = (bits >> (len_bits - self.low_bits)) as u32 & mask(self.low_bits);
        ((u64::from(high) << self.low_bits) as u32 | low, len_bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_error_comes_back() {
        let mut dice = oorandom::Rand32::new(1);
        for _ in 0..20_000 {
            let word_mask = mask(dice.rand_range(1..33));
            let base = dice.rand_u32() & word_mask;
            let step = (dice.rand_u32() as i32 >> dice.rand_range(0..32)) as u32;
            let new = base.wrapping_add(step) & word_mask;
            let folded = fold(base, new, word_mask);
            assert_eq!(unfold(base, folded, word_mask), new);

            let code = Code { low_bits: dice.rand_range(0..33), limit: dice.rand_range(0..8) };
            let (bits, len_bits, fits) = code.encode(folded);
            assert_eq!(fits, u64::from(folded) < u64::from(code.limit + 1) << code.low_bits);
            let followed = bits | u64::from(dice.rand_u32()) << len_bits;
            assert!(!fits || code.decode(followed) == (folded, len_bits));

            let mut spelled = BitWriter::new();
            code.spell(&mut spelled);
            assert_eq!(Code::read_spelled(&mut BitReader::new(spelled.as_bytes())), Ok(code));
        }
    }
}
