//! Received entries, and working out which of them an update really changes.

use super::config::{MAX_SCRATCH, OVER_MEMORY_LIMIT};
use crate::chunk::{Entry, Tables, read_entry};
use crate::entry::Bytes;
use crate::shape::{Shape, TableSpec};
use crate::{EntryEdit, Facts};
use repnet_netcore::{BitReader, DecodeError, sorted};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

/// About what an entry takes in a map, besides its bytes.
const ENTRY_OVERHEAD_BYTES: usize = 4 * size_of::<Bytes>();

#[derive(Debug, Default)]
pub(crate) struct ReceivedTable {
    entries: BTreeMap<Bytes, Bytes>,
    heap_bytes: usize,
    updates: u32,
}

impl ReceivedTable {
    /// How many updates have changed it. The count wraps.
    pub(super) fn updates(&self) -> u32 {
        self.updates
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    /// The keys and values of the entries whose keys start so, in order.
    pub(super) fn starting_with<'a>(
        &'a self,
        prefix: &[u8],
    ) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let from = self.entries.range::<[u8], _>((Included(prefix), Unbounded));
        from.map(|(key, value)| (&**key, &**value))
            .take_while(move |(key, _)| key.starts_with(prefix))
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
pub(super) struct TableEdits {
    pub(super) table: usize,
    /// Entries that it does not list are removed.
    is_reset: bool,
    edits: Range<usize>,
}

impl TableEdits {
    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

/// The entries of the update being read.
#[derive(Debug, Default)]
pub(super) struct Edits {
    /// In ascending order of table.
    pub(super) by_table: Vec<TableEdits>,
    listed: Vec<Edit>,
    real: Vec<Edit>,
    bytes: Vec<u8>,
    pub(super) max_nesting: u32,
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
        self.by_table.clear();
    }

    /// Reads a section of entries, for which no more than `max_bytes` of memory may be needed.
    pub(super) fn read(
        &mut self,
        input: &mut BitReader<'_>,
        max_bytes: usize,
    ) -> Result<(), DecodeError> {
        self.by_table.clear();
        self.listed.clear();
        self.bytes.clear();
        let mut tables = Tables::default();
        while let Some((table, is_reset)) = tables.read(input)? {
            let first = self.listed.len();
            loop {
                if (self.listed.len() + self.by_table.len()) * ENTRY_OVERHEAD_BYTES > max_bytes {
                    return Err(OVER_MEMORY_LIMIT);
                }
                let Some(Entry { key, value }) = read_entry(input, &mut self.bytes)? else { break };
                self.listed.push(Edit { key, old: None, new: value });
            }
            let (edits, key) = (&mut self.listed[first..], |e: &Edit| &self.bytes[e.key.clone()]);
            sort_by_key(edits, &self.bytes);
            if edits.array_windows().any(|[a, b]| key(a) == key(b)) {
                return Err(DecodeError::Invalid("repeated key"));
            }
            self.by_table.push(TableEdits { table, is_reset, edits: first..self.listed.len() });
        }
        Ok(())
    }

    /// Forgets the update, and the memory of a large one.
    #[inline]
    pub(super) fn trim(&mut self) {
        for list in [&mut self.listed, &mut self.real] {
            list.clear();
            MAX_SCRATCH.vec(list);
        }
        self.by_table.clear();
        self.bytes.clear();
        MAX_SCRATCH.vec(&mut self.bytes);
    }

    /// Finds each table that was just read in a shape, once. It fails if one does not exist.
    pub(super) fn fit(&mut self, shape: &Shape) -> Result<(), DecodeError> {
        for listing in &mut self.by_table {
            listing.table = shape.table_gaps.place(listing.table);
        }
        match self.by_table.last() {
            Some(last) if last.table >= shape.tables.len() => {
                Err(DecodeError::Invalid("field of entries"))
            }
            _ => Ok(()),
        }
    }

    /// Applies the granted edits to the tables, and keeps only the edits that changed them.
    pub(super) fn merge(
        &mut self,
        tables: &mut [ReceivedTable],
        specs: &[TableSpec],
        granted: Facts,
    ) {
        let Self { by_table, listed, real, bytes, .. } = self;
        real.clear();
        by_table.retain(|listing| specs[listing.table].is_sent(granted));
        for listing in by_table {
            let (table, first) = (&mut tables[listing.table], real.len());
            let listed = &listed[listing.edits.clone()];
            if listing.is_reset {
                for key in table.entries.keys() {
                    if listed.binary_search_by(|edit| bytes[edit.key.clone()].cmp(key)).is_err() {
                        real.push(Edit { key: keep(bytes, key), old: None, new: None });
                    }
                }
            }
            let value = |edit: &Edit| edit.new.clone().map(|new| &bytes[new]);
            let held = |edit: &Edit| table.entries.get(&bytes[edit.key.clone()]).map(|old| &**old);
            real.extend(listed.iter().filter(|edit| held(edit) != value(edit)).cloned());
            if listing.is_reset {
                sort_by_key(&mut real[first..], bytes);
            }
            for edit in &mut real[first..] {
                let old =
                    table.set(&bytes[edit.key.clone()], edit.new.clone().map(|at| &bytes[at]));
                edit.old = old.map(|old| keep(bytes, &old));
            }
            listing.edits = first..real.len();
            table.updates = table.updates.wrapping_add((!listing.is_empty()).into());
        }
    }

    /// The edits of one table, once they are merged.
    pub(super) fn merged(&self, listing: &TableEdits) -> SmallVec<[EntryEdit<'_>; 8]> {
        let bytes = |range: &Range<usize>| &self.bytes[range.clone()];
        let edits =
            self.real[listing.edits.clone()].iter().map(|Edit { key, old, new }| EntryEdit {
                key: bytes(key),
                old: old.as_ref().map(bytes),
                new: new.as_ref().map(bytes),
                max_nesting: self.max_nesting,
                table: None,
            });
        edits.collect()
    }
}

fn sort_by_key(edits: &mut [Edit], bytes: &[u8]) {
    sorted::sort_in_place(edits, |one, other| {
        bytes[one.key.clone()].cmp(&bytes[other.key.clone()])
    });
}
