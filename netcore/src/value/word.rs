use crate::{BitReader, BitWriter, DecodeError};

/// The length prefix that stands for all 32 bits.
const FULL_LENGTH: u32 = 31;
const LENGTH_BITS: u32 = 5;

/// The kind of one number in the flat form of a value, in which a type of fixed size is compared
/// and sent as deltas. The number has no bits above [`bits`](Self::bits).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    bits: u8,
    sparse: bool,
    /// If it is the face of a direction, how many axes that has. The others' words follow it.
    axes: u8,
}

impl Word {
    /// A number that uses all of its 1 to 32 bits.
    #[inline]
    pub const fn fixed(bits: u32) -> Self {
        let bits = if bits > 32 { 32 } else { bits as u8 };
        Self { bits: if bits == 0 { 1 } else { bits }, sparse: false, axes: 0 }
    }

    /// A two's-complement number of 1 to 32 bits that is usually small. It is written with a length
    /// prefix.
    #[inline]
    pub const fn sparse(bits: u32) -> Self {
        Self { sparse: true, ..Self::fixed(bits) }
    }

    /// The narrowest fixed word that holds `0..=max`.
    #[inline]
    pub const fn up_to(max: u32) -> Self {
        Self::fixed(32 - max.leading_zeros())
    }

    pub(super) const fn face_of(self, axes: usize) -> Self {
        Self { axes: axes as u8, ..self }
    }

    pub(super) const fn axes(self) -> usize {
        self.axes as usize
    }

    /// Its width, in which deltas wrap.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.bits as u32
    }

    /// Writes a whole value of this word.
    #[inline]
    pub fn write(self, value: u32, out: &mut BitWriter) {
        if !self.sparse {
            return out.write_bits(value.into(), self.bits());
        }
        let unused = 32 - self.bits();
        let signed = (value << unused) as i32 >> unused;
        let zigzag = (signed << 1 ^ signed >> 31) as u32;
        let length = (32 - zigzag.leading_zeros()).min(FULL_LENGTH);
        let sent = if length == FULL_LENGTH { 32 } else { length.saturating_sub(1) };
        out.write_bits(u64::from(zigzag) << LENGTH_BITS | u64::from(length), LENGTH_BITS + sent);
    }

    /// Reads what [`write`](Self::write) wrote.
    ///
    /// # Errors
    ///
    /// The bits are cut short.
    #[inline]
    pub fn read(self, input: &mut BitReader<'_>) -> Result<u32, DecodeError> {
        if !self.sparse {
            return Ok(input.read_bits(self.bits())? as u32);
        }
        let zigzag = match input.read_bits(LENGTH_BITS)? as u32 {
            0 => 0,
            FULL_LENGTH => input.read_bits(32)? as u32,
            length => 1 << (length - 1) | input.read_bits(length - 1)? as u32,
        };
        Ok((zigzag >> 1 ^ (zigzag & 1).wrapping_neg()) & u32::MAX >> (32 - self.bits()))
    }
}

/// The one or two words of a number.
#[derive(Clone, Copy)]
pub(super) struct Number {
    low: Word,
    high: Option<Word>,
}

impl Number {
    pub(super) const SPARSE_64: Self = Self::wide(Word::sparse(32), Word::sparse(32));

    #[inline(always)]
    pub(super) const fn narrow(word: Word) -> Self {
        Self { low: word, high: None }
    }

    #[inline(always)]
    pub(super) const fn wide(low: Word, high: Word) -> Self {
        Self { low, high: Some(high) }
    }

    pub(super) fn words(self, words: &mut Vec<Word>) {
        words.push(self.low);
        words.extend(self.high);
    }

    #[inline(always)]
    pub(super) fn pack(self, code: u64, words: &mut [u32]) {
        words[0] = code as u32;
        if self.high.is_some() {
            words[1] = (code >> 32) as u32;
        }
    }

    #[inline(always)]
    pub(super) fn unpack(self, words: &[u32]) -> u64 {
        let high = if self.high.is_some() { words[1] } else { 0 };
        u64::from(high) << 32 | u64::from(words[0])
    }

    #[inline]
    pub(super) fn write(self, code: u64, out: &mut BitWriter) {
        self.low.write(code as u32, out);
        if let Some(high) = self.high {
            high.write((code >> 32) as u32, out);
        }
    }

    #[inline]
    pub(super) fn read(self, input: &mut BitReader<'_>) -> Result<u64, DecodeError> {
        let low = self.low.read(input)?;
        let high = self.high.map_or(Ok(0), |high| high.read(input))?;
        Ok(u64::from(high) << 32 | u64::from(low))
    }
}

/// A value that is one [`Number`].
pub(super) trait Numeric: Sized {
    fn number(format: &super::Format) -> Number;
    fn encode(&self, format: &super::Format) -> (u64, super::Fit);
    fn decode(code: u64, format: &super::Format) -> Result<Self, DecodeError>;
}

/// The methods of `Value` that follow from [`Numeric`].
macro_rules! numeric_methods {
    () => {
        #[inline]
        fn write(&self, format: &Format, out: &mut $crate::BitWriter) -> Fit {
            let (code, fit) = self.encode(format);
            Self::number(format).write(code, out);
            fit
        }

        #[inline]
        fn read(format: &Format, input: &mut $crate::BitReader<'_>) -> Result<Self, DecodeError> {
            Self::decode(Self::number(format).read(input)?, format)
        }

        fn words(format: &Format, words: &mut Vec<Word>) {
            Self::number(format).words(words);
        }

        #[inline(always)]
        fn pack(&self, format: &Format, words: &mut [u32]) -> Fit {
            let (code, fit) = self.encode(format);
            Self::number(format).pack(code, words);
            fit
        }

        #[inline(always)]
        fn unpack(format: &Format, words: &[u32]) -> Result<Self, DecodeError> {
            Self::decode(Self::number(format).unpack(words), format)
        }
    };
}
pub(super) use numeric_methods;
