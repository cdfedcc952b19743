//! Received entries, and working out which of them an update really changes.

use crate::EntryEdit;
use crate::Facts;
use crate::shape::TableSpec;
use repnet_netcore::{BitReader, DecodeError};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::Range;

type Bytes = SmallVec<[u8; 16]>;
/// About what an entry takes in a map, besides its bytes.
const ENTRY_OVERHEAD_BYTES: usize = 4 * size_of::<Bytes>();

#[derive(Debug, Default)]
pub(super) struct Table {
    entries: BTreeMap<Bytes, Bytes>,
    heap_bytes: usize,
}

impl Table {
    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    fn set(&mut self, key: &[u8], value: Option<&[u8]>) -> Option<Bytes> {
        let cost = |value: &[u8]| key.len() + value.len() + ENTRY_OVERHEAD_BYTES;
        let old = match value {
            Some(value) => self.entries.insert(Bytes::from_slice(key), Bytes::from_slice(value)),
            None => self.entries.remove(key),
        };
        self.heap_bytes += value.map_or(0, cost);
        self.heap_bytes -= old.as_deref().map_or(0, cost);
        old
    }
}

#[derive(Clone, Debug)]
struct Edit {
    key: Range<usize>,
    old: Option<Range<usize>>,
    new: Option<Range<usize>>,
}

/// The edits of one table.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    pub(super) table: usize,
    /// Entries that it does not list are removed.
    is_reset: bool,
    edits: Range<usize>,
}

impl Batch {
    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

/// The entries of the update being read.
#[derive(Debug, Default)]
pub(super) struct Edits {
    /// In ascending order of table.
    pub(super) batches: Vec<Batch>,
    listed: Vec<Edit>,
    real: Vec<Edit>,
    bytes: Vec<u8>,
    max_nesting: u32,
}

fn keep(bytes: &mut Vec<u8>, more: &[u8]) -> Range<usize> {
    bytes.extend_from_slice(more);
    bytes.len() - more.len()..bytes.len()
}

impl Edits {
    pub(super) fn new(max_nesting: u32) -> Self {
        Self { max_nesting, ..Self::default() }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.batches.clear();
    }

    /// Reads a section of entries, for which no more than `max_bytes` of memory may be needed.
    pub(super) fn read(
        &mut self,
        input: &mut BitReader<'_>,
        max_bytes: usize,
    ) -> Result<(), DecodeError> {
        self.batches.clear();
        self.listed.clear();
        self.bytes.clear();
        let mut next = 0usize;
        while input.read_bool()? {
            let table = next.saturating_add(input.read_gamma()? as usize);
            let (is_reset, first) = (input.read_bool()?, self.listed.len());
            loop {
                if (self.listed.len() + self.batches.len()) * ENTRY_OVERHEAD_BYTES > max_bytes {
                    return Err(super::read::OVER_MEMORY_LIMIT);
                } else if !input.read_bool()? {
                    break;
                }
                let key = self.read_bytes(input.read_gamma()?, input)?;
                let len = input.read_gamma()?.checked_sub(1);
                let new = len.map(|len| self.read_bytes(len, input)).transpose()?;
                self.listed.push(Edit { key, old: None, new });
            }
            let (edits, key) = (&mut self.listed[first..], |e: &Edit| &self.bytes[e.key.clone()]);
            edits.sort_unstable_by_key(key);
            if edits.array_windows().any(|[a, b]| key(a) == key(b)) {
                return Err(DecodeError::Invalid("repeated key"));
            }
            self.batches.push(Batch { table, is_reset, edits: first..self.listed.len() });
            next = table.saturating_add(1);
        }
        Ok(())
    }

    fn read_bytes(
        &mut self,
        len: u32,
        from: &mut BitReader<'_>,
    ) -> Result<Range<usize>, DecodeError> {
        let start = self.bytes.len();
        from.read_bytes(len as usize, &mut self.bytes).map(|()| start..self.bytes.len())
    }

    /// Checks that every batch is for a table that exists.
    pub(super) fn check(&self, tables: usize) -> Result<(), DecodeError> {
        match self.batches.last() {
            Some(last) if last.table >= tables => Err(DecodeError::Invalid("field of entries")),
            _ => Ok(()),
        }
    }

    /// Applies the granted batches to the tables, and keeps only the edits that changed them.
    pub(super) fn merge(&mut self, tables: &mut [Table], specs: &[TableSpec], granted: Facts) {
        let Self { batches, listed, real, bytes, .. } = self;
        real.clear();
        batches.retain(|batch| granted.admits(specs[batch.table].condition));
        for batch in batches {
            let (table, first) = (&mut tables[batch.table], real.len());
            let listed = &listed[batch.edits.clone()];
            if batch.is_reset {
                for key in table.entries.keys() {
                    if listed.binary_search_by(|edit| bytes[edit.key.clone()].cmp(key)).is_err() {
                        real.push(Edit { key: keep(bytes, key), old: None, new: None });
                    }
                }
            }
            let value = |edit: &Edit| edit.new.clone().map(|new| &bytes[new]);
            let held = |edit: &Edit| table.entries.get(&bytes[edit.key.clone()]).map(|old| &**old);
            real.extend(listed.iter().filter(|edit| held(edit) != value(edit)).cloned());
            if batch.is_reset {
                real[first..].sort_unstable_by_key(|edit| &bytes[edit.key.clone()]);
            }
            for edit in &mut real[first..] {
                let old =
                    table.set(&bytes[edit.key.clone()], edit.new.clone().map(|at| &bytes[at]));
                edit.old = old.map(|old| keep(bytes, &old));
            }
            batch.edits = first..real.len();
        }
    }

    /// The edits of a merged batch.
    pub(super) fn of(&self, batch: &Batch) -> SmallVec<[EntryEdit<'_>; 8]> {
        let bytes = |range: &Range<usize>| &self.bytes[range.clone()];
        let edits = self.real[batch.edits.clone()].iter().map(|Edit { key, old, new }| EntryEdit {
            key: bytes(key),
            old: old.as_ref().map(bytes),
            new: new.as_ref().map(bytes),
            max_nesting: self.max_nesting,
        });
        edits.collect()
    }
}
