//! Bit streams. The first bit is the lowest of the first byte.

use crate::value_limits::ValueLimits;
use std::fmt;

/// Why bytes from a peer could not be read. The peer is faulty or hostile, or encodes the type
/// differently: compare the two ends' [`Schema`](crate::value::Schema)s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The data ends too early, or a length claims more than there is.
    #[error("the data ends too early")]
    Truncated,
    /// The data is not what a writer produces. The text names the part.
    #[error("invalid {0}")]
    Invalid(&'static str),
}

#[inline]
const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// A growing stream of bits. [`clear`](Self::clear) keeps its memory.
#[doc(alias = "FBitWriter")]
#[derive(Clone, Default)]
pub struct BitWriter {
    /// Zero from `len_bits` to the end of that byte; anything after.
    buffer: Vec<u8>,
    len_bits: usize,
    /// The bits of the last, partial byte.
    pending: u64,
    pub(crate) failure: Option<&'static str>,
    pub(crate) limits: ValueLimits,
}

impl BitWriter {
    /// An empty stream.
    pub const fn new() -> Self {
        Self {
            buffer: Vec::new(),
            len_bits: 0,
            pending: 0,
            failure: None,
            limits: ValueLimits::DEFAULT,
        }
    }

    /// Appends the lowest `count` bits of `value`, 64 at most.
    #[inline]
    pub fn write_bits(&mut self, value: u64, count: u32) {
        if count > 56 {
            self.write_short(value & low_bits(32), 32);
            self.write_short(value >> 32 & low_bits(count - 32), count.min(64) - 32);
        } else {
            self.write_short(value & low_bits(count), count);
        }
    }

    #[inline]
    fn write_short(&mut self, value: u64, count: u32) {
        let (at, used) = (self.len_bits / 8, self.len_bits as u32 % 8);
        if self.buffer.len() < at + 8 {
            self.grow(at + 8);
        }
        let word = self.pending | value << used;
        self.buffer[at..at + 8].copy_from_slice(&word.to_le_bytes());
        self.pending = word >> ((used + count) & !7);
        self.len_bits += count as usize;
    }

    #[cold]
    fn grow(&mut self, bytes: usize) {
        self.buffer.resize(bytes.next_power_of_two().max(32), 0);
    }

    /// Appends one bit.
    #[inline]
    pub fn write_bool(&mut self, value: bool) {
        self.write_short(value.into(), 1);
    }

    /// Appends a number that is usually tiny: 0 takes one bit, 1 and 2 three, 3 to 6 five.
    ///
    /// The code is Elias gamma of `value + 1`: as many zeros as it has bits below its highest, a
    /// one, then those bits.
    #[inline]
    pub fn write_gamma(&mut self, value: u32) {
        let coded = u64::from(value) + 1;
        let width = coded.ilog2();
        self.write_short(1 << width, width + 1);
        self.write_short(coded & low_bits(width), width);
    }

    /// Appends a number in groups of seven bits, lowest first, each followed by a bit that says
    /// whether more come (LEB128).
    #[inline(always)]
    pub fn write_varint(&mut self, value: u64) {
        let (code, count) = match value {
            ..0x80 => (value, 8),
            0x80..0x4000 => (value >> 7 << 8 | 0x80 | value & 0x7f, 16),
            _ => return self.write_long_varint(value),
        };
        self.write_short(code, count);
    }

    fn write_long_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.write_short(value & 0x7f | 0x80, 8);
            value >>= 7;
        }
        self.write_short(value, 8);
    }

    /// Appends whole bytes, without aligning first.
    #[inline(always)]
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        if !self.len_bits.is_multiple_of(8) {
            return self.write_unaligned_bytes(bytes);
        }
        let (start, end) = (self.len_bits / 8, self.len_bits / 8 + bytes.len());
        if self.buffer.len() < end {
            self.grow(end);
        }
        self.buffer[start..end].copy_from_slice(bytes);
        self.len_bits = end * 8;
    }

    fn write_unaligned_bytes(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(7) {
            self.write_short(word_at(chunk, 0), chunk.len() as u32 * 8);
        }
    }

    /// Pads with zeros to a whole byte.
    #[inline]
    pub fn align(&mut self) {
        self.len_bits = self.len_bits.next_multiple_of(8);
        self.pending = 0;
    }

    /// Drops everything after the first `len_bits`.
    pub fn truncate(&mut self, len_bits: usize) {
        if len_bits < self.len_bits {
            let last = &mut self.buffer[len_bits / 8];
            *last &= low_bits(len_bits as u32 % 8) as u8;
            (self.pending, self.len_bits) = ((*last).into(), len_bits);
        }
    }

    /// Empties the stream.
    #[inline]
    pub fn clear(&mut self) {
        (self.pending, self.len_bits, self.failure) = (0, 0, None);
    }

    /// How many bits were written.
    #[inline]
    pub const fn len_bits(&self) -> usize {
        self.len_bits
    }

    /// The stream, padded with zeros to a whole byte.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.buffer[..self.len_bits.div_ceil(8)]
    }
}

impl fmt::Debug for BitWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BitWriter").field("len_bits", &self.len_bits).finish_non_exhaustive()
    }
}

/// Eight bytes from `at`, with zeros past the end.
#[inline]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// Reads what a [`BitWriter`] wrote.
#[doc(alias = "FBitReader")]
#[derive(Clone)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position_bits: usize,
    pub(crate) limits: ValueLimits,
}

impl<'a> BitReader<'a> {
    /// Starts at the first bit of `bytes`.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position_bits: 0, limits: ValueLimits::DEFAULT }
    }

    /// The next 57 bits at least, without consuming them. Zeros stand for those past the end.
    #[inline]
    pub fn peek(&self) -> u64 {
        word_at(self.bytes, self.position_bits / 8) >> (self.position_bits % 8)
    }

    /// Passes over `count` bits.
    ///
    /// # Errors
    ///
    /// [`DecodeError::Truncated`] if fewer are left.
    #[inline]
    pub fn skip(&mut self, count: usize) -> Result<(), DecodeError> {
        if count > self.remaining_bits() {
            return Err(DecodeError::Truncated);
        }
        self.position_bits += count;
        Ok(())
    }

    /// Reads `count` bits, 64 at most.
    ///
    /// # Errors
    ///
    /// [`DecodeError::Truncated`] if fewer are left.
    #[inline]
    pub fn read_bits(&mut self, count: u32) -> Result<u64, DecodeError> {
        if count > 56 {
            let count = count.min(64);
            // Checked first, so that a failed read consumes neither half.
            if count as usize > self.remaining_bits() {
                return Err(DecodeError::Truncated);
            }
            return Ok(self.read_short(32)? | self.read_short(count - 32)? << 32);
        }
        self.read_short(count)
    }

    #[inline]
    fn read_short(&mut self, count: u32) -> Result<u64, DecodeError> {
        let value = self.peek() & low_bits(count);
        self.skip(count as usize).map(|()| value)
    }

    /// Reads one bit.
    ///
    /// # Errors
    ///
    /// [`DecodeError::Truncated`] if none is left.
    #[inline]
    pub fn read_bool(&mut self) -> Result<bool, DecodeError> {
        Ok(self.read_short(1)? == 1)
    }

    /// Reads what [`BitWriter::write_gamma`] wrote.
    ///
    /// # Errors
    ///
    /// The code is cut short, or stands for more than a `u32` holds.
    #[inline]
    pub fn read_gamma(&mut self) -> Result<u32, DecodeError> {
        let width = self.peek().trailing_zeros().min(33);
        self.skip(width as usize + 1)?;
        let coded = 1 << width | self.read_short(width)?;
        u32::try_from(coded - 1).map_err(|_| DecodeError::Invalid("gamma code"))
    }

    /// Reads what [`BitWriter::write_varint`] wrote.
    ///
    /// # Errors
    ///
    /// The code is cut short, or stands for more than a `u64` holds.
    #[inline]
    pub fn read_varint(&mut self) -> Result<u64, DecodeError> {
        let ahead = self.peek();
        if ahead & 0x80 == 0 {
            self.skip(8).map(|()| ahead & 0x7f)
        } else if ahead & 0x8000 == 0 {
            self.skip(16).map(|()| (ahead >> 8 & 0x7f) << 7 | ahead & 0x7f)
        } else {
            self.read_long_varint()
        }
    }

    fn read_long_varint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let group = self.read_short(8)?;
            if shift == 63 && group > 1 {
                break;
            }
            value |= (group & 0x7f) << shift;
            if group < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::Invalid("varint"))
    }

    /// Appends the next `count` bytes to `out`. A false count reserves no memory.
    ///
    /// # Errors
    ///
    /// [`DecodeError::Truncated`] if fewer are left.
    pub fn read_bytes(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), DecodeError> {
        if count > self.remaining_bits() / 8 {
            return Err(DecodeError::Truncated);
        }
        if self.position_bits.is_multiple_of(8) {
            out.extend_from_slice(self.read_aligned(count)?);
            return Ok(());
        }
        out.reserve(count);
        for start in (0..count).step_by(7) {
            let len = (count - start).min(7);
            out.extend_from_slice(&self.read_short(len as u32 * 8)?.to_le_bytes()[..len]);
        }
        Ok(())
    }

    /// Passes over the padding to a whole byte, and borrows the `count` bytes after it.
    ///
    /// # Errors
    ///
    /// [`DecodeError::Truncated`] if fewer are left.
    #[inline]
    pub fn read_aligned(&mut self, count: usize) -> Result<&'a [u8], DecodeError> {
        let start = self.position_bits.div_ceil(8);
        let bytes = self.bytes[start..].get(..count).ok_or(DecodeError::Truncated)?;
        self.position_bits = (start + count) * 8;
        Ok(bytes)
    }

    /// The whole bytes that have not been touched.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position_bits.div_ceil(8)..]
    }

    /// How many bits are left, padding included.
    #[inline]
    pub const fn remaining_bits(&self) -> usize {
        self.bytes.len() * 8 - self.position_bits
    }
}

impl fmt::Debug for BitReader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BitReader")
            .field("position_bits", &self.position_bits)
            .field("remaining_bits", &self.remaining_bits())
            .finish_non_exhaustive()
    }
}
