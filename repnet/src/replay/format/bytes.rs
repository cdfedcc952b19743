//! Varints, and values made of them.

use crate::reflect::{Input, NumberKind, Output, Unfit, number_count};
use crate::replay::flaw::Flaw;
use crate::replay::state::Number;
use repnet_netcore::value::Schema;

const TOO_SHORT: Flaw = Flaw::Damage("a chunk's contents end too early");

/// Appends to bytes.
pub(crate) trait Put {
    fn put_varint(&mut self, number: u64);
    fn put_bytes(&mut self, bytes: &[u8]);

    #[inline]
    fn put_signed(&mut self, number: i64) {
        self.put_varint((number << 1 ^ number >> 63) as u64);
    }

    fn put_count(&mut self, count: usize) {
        self.put_varint(count as u64);
    }

    fn put_optional_bytes(&mut self, bytes: Option<&[u8]>) {
        self.put_varint(bytes.is_some().into());
        bytes.into_iter().for_each(|bytes| self.put_bytes(bytes));
    }
}

impl Put for Vec<u8> {
    #[inline]
    fn put_varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    fn put_bytes(&mut self, bytes: &[u8]) {
        self.put_count(bytes.len());
        self.extend_from_slice(bytes);
    }
}

impl Output for Vec<u8> {
    fn written(&self) -> usize {
        self.len()
    }

    fn number(&mut self, kind: NumberKind, number: i64) {
        if kind == NumberKind::Count {
            self.put_varint(number as u64)
        } else {
            self.put_signed(number)
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.put_bytes(bytes);
    }

    fn empty(&mut self) {
        self.push(0);
    }
}

/// Bytes that have yet to be read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn take(&mut self, len: usize) -> Result<&'a [u8], Flaw> {
        self.0.split_off(..len).ok_or(TOO_SHORT)
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Flaw> {
        self.take(N)?.try_into().or(Err(TOO_SHORT))
    }

    #[inline]
    pub(crate) fn byte(&mut self) -> Result<u8, Flaw> {
        self.0.split_off_first().copied().ok_or(TOO_SHORT)
    }

    #[inline]
    pub(crate) fn varint(&mut self) -> Result<u64, Flaw> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let group = self.byte()?;
            if shift == 63 && group > 1 {
                return Err(Flaw::Damage("a number has more than 64 bits"));
            }
            number |= u64::from(group & 0x7f) << shift;
            if group < 0x80 {
                return Ok(number);
            }
            shift += 7;
        }
    }

    #[inline]
    pub(crate) fn signed(&mut self) -> Result<i64, Flaw> {
        self.varint().map(|zigzag| (zigzag >> 1 ^ (zigzag & 1).wrapping_neg()) as i64)
    }

    /// A varint that must be below `limit`.
    #[inline]
    pub(crate) fn below(&mut self, limit: usize, cause: &'static str) -> Result<usize, Flaw> {
        let number = usize::try_from(self.varint()?).ok();
        number.filter(|&number| number < limit).ok_or(Flaw::Damage(cause))
    }

    pub(crate) fn flag(&mut self) -> Result<bool, Flaw> {
        self.below(2, "a flag is neither 0 nor 1").map(|flag| flag == 1)
    }

    /// How many things follow, each of at least a byte.
    pub(crate) fn count(&mut self) -> Result<usize, Flaw> {
        self.below(self.0.len(), "a count is larger than its chunk")
    }

    pub(crate) fn prefixed(&mut self) -> Result<&'a [u8], Flaw> {
        self.count().and_then(|len| self.take(len))
    }

    pub(crate) fn text(&mut self) -> Result<&'a str, Flaw> {
        str::from_utf8(self.prefixed()?).or(Err(Flaw::Damage("a name is not UTF-8")))
    }

    /// A flag, and a value if it is set.
    pub(crate) fn optional<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Flaw>,
    ) -> Result<Option<T>, Flaw> {
        self.flag()?.then(|| read(self)).transpose()
    }

    /// A count, and that many values.
    pub(crate) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, Flaw>,
    ) -> Result<Vec<T>, Flaw> {
        (0..self.count()?).map(|_| read(self)).collect()
    }
}

impl Input for Cursor<'_> {
    fn remaining(&self) -> usize {
        self.0.len()
    }

    fn number(&mut self, kind: NumberKind) -> Result<i64, Unfit> {
        let number =
            if kind == NumberKind::Count { self.varint().map(|n| n as i64) } else { self.signed() };
        number.or(Err(Unfit))
    }

    fn bytes(&mut self) -> Result<&[u8], Unfit> {
        self.prefixed().or(Err(Unfit))
    }

    fn empty(&mut self) -> Result<(), Unfit> {
        self.byte().map(drop).or(Err(Unfit))
    }
}

/// The numbers of a field that is made of them, to read as a value.
pub(in crate::replay) struct Numbers<'a>(pub(in crate::replay) &'a [Number]);

impl Input for Numbers<'_> {
    const WALKS_ABSENT_TYPES: bool = true;

    fn remaining(&self) -> usize {
        self.0.len()
    }

    fn number(&mut self, _: NumberKind) -> Result<i64, Unfit> {
        self.0.split_off_first().map(|number| number.value).ok_or(Unfit)
    }

    fn bytes(&mut self) -> Result<&[u8], Unfit> {
        Err(Unfit)
    }

    fn absent(&mut self, schema: &Schema) -> Result<(), Unfit> {
        self.0.split_off(..number_count(schema).ok_or(Unfit)?).map(drop).ok_or(Unfit)
    }
}
