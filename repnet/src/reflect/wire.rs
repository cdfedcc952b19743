//! Values as they are on the wire (docs/wire/values.md). This is the only part of reflection and of
//! replays that has to follow a change to the wire format.

use super::numbers::{NumberKind, for_each_number};
use super::{EntryPart, Input, Output, Unfit};
use crate::limits::MAX_NESTING;
use repnet_netcore::value::schema::{Custom, Scalar};
use repnet_netcore::value::{Schema, Word};
use repnet_netcore::{BitReader, BitWriter};

/// How a number is laid out in its one or two words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NumberLayout {
    low: Word,
    high: Option<Word>,
    /// The number whose code is 0.
    origin: i64,
    /// How many high bits repeat the sign.
    sign_bits: u32,
}

impl NumberLayout {
    const SPARSE: Self = Self::narrow(Word::sparse(32));
    const SPARSE_64: Self = Self { high: Some(Word::sparse(32)), ..Self::SPARSE };

    const fn narrow(low: Word) -> Self {
        Self { low, high: None, origin: 0, sign_bits: 0 }
    }

    /// One for each number of a type that has words.
    pub(crate) fn all_of(part: &EntryPart) -> Vec<Self> {
        let mut layouts = Vec::new();
        if let EntryPart::Value(schema) = part {
            for_each_number(schema, &mut |kind| layouts.push(Self::of(kind)));
        }
        layouts
    }

    fn of(kind: NumberKind) -> Self {
        match kind {
            NumberKind::Scalar(scalar) => Self::of_scalar(scalar),
            NumberKind::Index { last } => Self::narrow(Word::up_to(last)),
            NumberKind::Count | NumberKind::Floor => unreachable!("these are varints, not words"),
        }
    }

    fn of_scalar(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::narrow(Word::fixed(1)),
            Scalar::Char => Self::narrow(Word::up_to(char::MAX.into())),
            Scalar::Angle { bits } => Self::narrow(Word::fixed(bits)),
            Scalar::SubObjectId => Self::SPARSE,
            Scalar::Integer { signed, bits, range: Some(range) } => {
                Self::ranged(signed, bits, range)
            }
            Scalar::Integer { signed, bits: bits @ ..=32, range: None } => {
                let layout = if bits < 32 { Self::narrow(Word::fixed(bits)) } else { Self::SPARSE };
                Self { sign_bits: if signed { 64 - bits } else { 0 }, ..layout }
            }
            Scalar::Float { step: None, bits, .. } => {
                let word = Word::fixed(32);
                Self { high: (bits == 64).then_some(word), ..Self::narrow(word) }
            }
            Scalar::Float { range: None, .. } => Self { sign_bits: 32, ..Self::SPARSE },
            Scalar::Float { bits, step: Some(step), range: Some((min, max)) } => {
                let [first, last] = [min, max].map(|bound| {
                    let bound = if bits == 32 { f64::from(bound as f32) } else { bound };
                    (bound * (1.0 / step)).round_ties_even() as i64
                });
                Self { origin: first, ..Self::narrow(Word::up_to(last.wrapping_sub(first) as u32)) }
            }
            _ => Self::SPARSE_64,
        }
    }

    fn ranged(signed: bool, bits: u32, (min, max): (i128, i128)) -> Self {
        let is_narrow = bits <= 32 || max.abs_diff(min) <= u32::MAX.into();
        let lowest = if signed { -1 << (bits - 1) } else { 0 };
        let [min, max] = [min, max].map(|bound| bound.clamp(lowest, lowest + (1 << bits) - 1));
        let low = if is_narrow { Word::up_to((max - min) as u32) } else { Word::fixed(32) };
        let high = (!is_narrow).then(|| Word::up_to(((max - min) >> 32) as u32));
        Self { low, high, origin: min as i64, sign_bits: 0 }
    }

    /// Takes a number off the front of `words`.
    #[inline]
    pub(crate) fn take(self, words: &mut impl Iterator<Item = u32>) -> i64 {
        let low = words.next().unwrap_or(0);
        let high = self.high.and_then(|_| words.next()).unwrap_or(0);
        let code = (u64::from(high) << 32 | u64::from(low)) as i64;
        (code << self.sign_bits >> self.sign_bits).wrapping_add(self.origin)
    }

    /// The words of a number, each with its kind.
    #[inline]
    pub(crate) fn words(self, number: i64) -> impl Iterator<Item = (Word, u32)> {
        let code = number.wrapping_sub(self.origin);
        let cut = |word: Word, bits: i64| (word, bits as u32 & u32::MAX >> (32 - word.bits()));
        [cut(self.low, code)].into_iter().chain(self.high.map(|high| cut(high, code >> 32)))
    }
}

pub(crate) struct WireInput<'a> {
    bits: BitReader<'a>,
    /// It is a list of words, in which a `None` has those of its value.
    is_flat: bool,
    bytes: Vec<u8>,
}

impl<'a> WireInput<'a> {
    pub(crate) fn new(bytes: &'a [u8], is_flat: bool) -> Self {
        let bits = BitReader::new(bytes).with_max_nesting(MAX_NESTING);
        Self { bits, is_flat, bytes: Vec::new() }
    }
}

impl Input for WireInput<'_> {
    fn remaining(&self) -> usize {
        self.bits.remaining_bits()
    }

    fn number(&mut self, kind: NumberKind) -> Result<i64, Unfit> {
        match kind {
            NumberKind::Count => return Ok(self.bits.read_varint()? as i64),
            NumberKind::Floor => {
                let zigzag = self.bits.read_varint()?;
                return Ok((zigzag >> 1 ^ (zigzag & 1).wrapping_neg()) as i64);
            }
            _ => {}
        }
        let layout = NumberLayout::of(kind);
        let low = layout.low.read(&mut self.bits)?;
        let high = layout.high.map_or(Ok(0), |high| high.read(&mut self.bits))?;
        Ok(layout.take(&mut [low, high].into_iter()))
    }

    fn bytes(&mut self) -> Result<&[u8], Unfit> {
        let len = self.bits.read_varint()?.try_into().or(Err(Unfit))?;
        self.bytes.clear();
        self.bits.read_bytes(len, &mut self.bytes)?;
        Ok(&self.bytes)
    }

    fn custom(&mut self, custom: &Custom) -> Result<&[u8], Unfit> {
        if custom.is_serde() {
            return self.bytes();
        }
        let bits = custom.value_bits(&self.bits)?;
        self.bytes.clear();
        self.bits.read_bytes(bits / 8, &mut self.bytes)?;
        if bits % 8 > 0 {
            self.bytes.push(self.bits.read_bits(bits as u32 % 8)? as u8);
        }
        Ok(&self.bytes)
    }

    fn absent(&mut self, schema: &Schema) -> Result<(), Unfit> {
        let mut read = Ok(());
        if self.is_flat {
            for_each_number(schema, &mut |kind| read = read.and(self.number(kind).map(drop)));
        }
        read
    }

    fn end_item(&mut self, remaining: usize) -> Result<(), Unfit> {
        Ok(self.bits.skip(usize::from(self.remaining() == remaining))?)
    }
}

pub(crate) struct WireOutput<'a> {
    pub(crate) bits: &'a mut BitWriter,
    /// As in [`WireInput`].
    pub(crate) is_flat: bool,
}

impl Output for WireOutput<'_> {
    fn written(&self) -> usize {
        self.bits.len_bits()
    }

    fn number(&mut self, kind: NumberKind, number: i64) {
        match kind {
            NumberKind::Count => self.bits.write_varint(number as u64),
            NumberKind::Floor => self.bits.write_varint((number << 1 ^ number >> 63) as u64),
            _ => NumberLayout::of(kind)
                .words(number)
                .for_each(|(word, code)| word.write(code, self.bits)),
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.bits.write_varint(bytes.len() as u64);
        self.bits.write_bytes(bytes);
    }

    /// Has the game's own code read the bytes, which shows that it can, and where their padding starts.
    fn custom(&mut self, custom: &Custom, bytes: &[u8]) -> Result<(), Unfit> {
        let start = self.written();
        if custom.is_serde() {
            self.bytes(bytes)
        } else {
            self.bits.write_bytes(bytes)
        }
        let mut written = WireInput::new(self.bits.as_bytes(), false).bits;
        written.skip(start)?;
        let end = start + custom.value_bits(&written)?;
        self.written().checked_sub(end).filter(|&padding| padding < 8).ok_or(Unfit)?;
        self.bits.truncate(end);
        Ok(())
    }

    fn absent(&mut self, schema: &Schema) {
        if self.is_flat {
            for_each_number(schema, &mut |kind| self.number(kind, NumberLayout::of(kind).origin));
        }
    }

    fn end_item(&mut self, written: usize) {
        if self.written() == written {
            self.bits.write_bool(false);
        }
    }
}
