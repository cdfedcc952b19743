//! A lent component, quantized.

use super::{LentFields, MAX_BYTES};
use crate::{EntrySink, Replicate};
use repnet_netcore::value::DEFAULT_MAX_NESTING;
use repnet_netcore::{BitReader, BitWriter, DecodeError};

/// Why a value cannot pass between a server and a borrower.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoanError {
    /// It is larger than [`MAX_BYTES`], or than one packet has room for.
    #[error("it takes {bytes} B, over the limit of {limit_bytes} B")]
    #[non_exhaustive]
    TooLarge {
        /// Its size.
        bytes: usize,
        /// The most that is allowed.
        limit_bytes: usize,
    },
    /// A field has no encoding.
    #[error("a codec failed, or it nests too deeply")]
    Unencodable,
    /// A borrower's value refers to an actor that only its own machine has.
    #[error("it refers to an actor that only this client has")]
    LocalReference,
    /// It is not of the type that the [`LentFields`] were made for.
    #[error("the loan is of another type")]
    OtherType,
}

/// The words of fields that are not lent are zero.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Snapshot {
    pub(super) words: Vec<u32>,
    /// For each lent field that has entries: each key and value, after its length as a varint.
    pub(super) tables: Vec<Vec<u8>>,
}

impl Clone for Snapshot {
    fn clone(&self) -> Self {
        Self { words: self.words.clone(), tables: self.tables.clone() }
    }

    /// The derived one would allocate.
    fn clone_from(&mut self, source: &Self) {
        self.words.clone_from(&source.words);
        self.tables.clone_from(&source.tables);
    }
}

pub(super) fn for_each_entry<'a>(
    table: &'a [u8],
    mut visit: impl FnMut(&'a [u8], &'a [u8]),
) -> Result<(), DecodeError> {
    let input = &mut BitReader::new(table);
    while !input.rest().is_empty() {
        visit(read_counted(input)?, read_counted(input)?);
    }
    Ok(())
}

pub(super) fn write_counted(bytes: &[u8], out: &mut BitWriter) {
    out.write_varint(bytes.len() as u64);
    out.write_bytes(bytes);
}

pub(super) fn read_counted<'a>(input: &mut BitReader<'a>) -> Result<&'a [u8], DecodeError> {
    let len = input.read_varint()?.try_into().map_err(|_| DecodeError::Truncated)?;
    input.read_aligned(len)
}

/// Takes snapshots, in memory that it reuses.
#[derive(Debug)]
pub(super) struct Quantizer {
    pub(super) max_nesting: u32,
    snapshot: Snapshot,
    packed: Vec<u32>,
    entry: BitWriter,
    scratch: BitWriter,
}

impl Default for Quantizer {
    fn default() -> Self {
        let (snapshot, packed, entry, scratch) = Default::default();
        Self { max_nesting: DEFAULT_MAX_NESTING, snapshot, packed, entry, scratch }
    }
}

impl Quantizer {
    /// Tells `clamped` of each lent field that was out of its range.
    pub(super) fn quantize<T: Replicate>(
        &mut self,
        fields: &LentFields,
        value: &mut T,
        limit_bytes: usize,
        mut clamped: impl FnMut(usize),
    ) -> Result<&Snapshot, LoanError> {
        if !fields.is::<T>() {
            return Err(LoanError::OtherType);
        }
        let mut clamped = |field| {
            if fields.is_lent(field) {
                clamped(field);
            }
        };
        fields.blank(&mut self.snapshot);
        self.packed.resize(T::WORDS, 0);
        value.pack(&mut self.packed, &mut clamped);
        fields.take_words(&self.packed, &mut self.snapshot);
        if T::HAS_ENTRIES {
            let mut sink = Sink { into: self, fields, clamped: &mut clamped, has_failed: false };
            value.write_entries(true, &mut sink);
            if sink.has_failed {
                return Err(LoanError::Unencodable);
            }
        }
        let (bytes, limit_bytes) = (fields.bytes(&self.snapshot), limit_bytes.min(MAX_BYTES));
        if bytes > limit_bytes {
            // What a value of any size needed is not kept.
            *self = Self { max_nesting: self.max_nesting, ..Self::default() };
            return Err(LoanError::TooLarge { bytes, limit_bytes });
        }
        Ok(&self.snapshot)
    }
}

struct Sink<'a> {
    into: &'a mut Quantizer,
    fields: &'a LentFields,
    clamped: &'a mut dyn FnMut(usize),
    has_failed: bool,
}

impl EntrySink for Sink<'_> {
    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        if let Some(table) = self.fields.table_of(field) {
            let Quantizer { snapshot, entry, .. } = self.into;
            entry.clear();
            write_counted(key, entry);
            write_counted(value, entry);
            snapshot.tables[table].extend_from_slice(entry.as_bytes());
        }
    }

    fn replace(&mut self, _: usize) {}

    fn remove(&mut self, _: usize, _: &[u8]) {}

    fn clamped(&mut self, field: usize) {
        (self.clamped)(field);
    }

    fn failed(&mut self, field: usize) {
        self.has_failed |= self.fields.is_lent(field);
    }

    fn max_nesting(&self) -> u32 {
        self.into.max_nesting
    }

    fn scratch(&mut self) -> Option<&mut BitWriter> {
        Some(&mut self.into.scratch)
    }
}
