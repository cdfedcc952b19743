//! Sub-objects as entries. Each key is the id, followed by the key that the field has in a component.

use crate::entry::number;
use crate::{EntryEdit, EntrySink, Mark};
use repnet_netcore::value::Fit;
use repnet_netcore::{BitReader, BitWriter, DecodeError, SubObjectId};
use std::collections::BTreeSet;
use std::mem;

/// One sub-object's share of one field's table.
#[derive(Default)]
pub(super) struct ReportedKeys {
    mark: Mark,
    /// The keys of a collection's items. A sink cannot remove by prefix.
    keys: BTreeSet<Box<[u8]>>,
    /// While the field is being replaced, the keys that have not been put again.
    stale: BTreeSet<Box<[u8]>>,
}

pub(super) fn key_of(id: SubObjectId) -> impl FnOnce(&mut BitWriter) -> Fit {
    number(id.get().into())
}

/// The sub-object that an entry belongs to, and the entry as that sub-object sees it.
pub(super) fn strip<'a>(edit: &EntryEdit<'a>) -> Result<(SubObjectId, EntryEdit<'a>), DecodeError> {
    let mut key = BitReader::new(edit.key);
    let id =
        u32::try_from(key.read_varint()?).map_err(|_| DecodeError::Invalid("sub-object id"))?;
    let (prefix, key) = edit.key.split_at(edit.key.len() - key.rest().len());
    let mut own = EntryEdit { key, ..*edit };
    own.table.iter_mut().for_each(|table| table.prefix = prefix);
    Ok((SubObjectId::new(id), own))
}

/// The sink that one sub-object sees.
pub(super) struct Prefixed<'a> {
    pub(super) id: SubObjectId,
    pub(super) tables: &'a mut [ReportedKeys],
    pub(super) sink: &'a mut dyn EntrySink,
    pub(super) scratch: &'a mut BitWriter,
}

impl Prefixed<'_> {
    /// Puts an entry, or removes it if there is no value.
    fn forward(&mut self, field: usize, key: &[u8], value: Option<&[u8]>) {
        let mut prefixed = self.sink.scratch().map(mem::take).unwrap_or_default();
        prefixed.clear();
        key_of(self.id)(&mut prefixed);
        prefixed.write_bytes(key);
        match value {
            Some(value) => self.sink.put(field + 1, prefixed.as_bytes(), value),
            None => self.sink.remove(field + 1, prefixed.as_bytes()),
        }
        if let Some(scratch) = self.sink.scratch() {
            *scratch = prefixed;
        }
    }

    pub(super) fn remove_stale(&mut self) {
        for field in 0..self.tables.len() {
            for key in mem::take(&mut self.tables[field].stale) {
                self.forward(field, &key, None);
            }
        }
    }
}

impl EntrySink for Prefixed<'_> {
    fn replace(&mut self, field: usize) {
        let ReportedKeys { keys, stale, .. } = &mut self.tables[field];
        stale.append(keys);
    }

    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        let ReportedKeys { keys, stale, mark } = &mut self.tables[field];
        let kept = stale.take(key);
        // Only a collection pairs. Any other field has one entry, under the bare id.
        if mark.is_paired() && !keys.contains(key) {
            keys.insert(kept.unwrap_or_else(|| key.into()));
        }
        self.forward(field, key, Some(value));
    }

    fn remove(&mut self, field: usize, key: &[u8]) {
        self.tables[field].keys.remove(key);
        self.forward(field, key, None);
    }

    fn clamped(&mut self, field: usize) {
        self.sink.clamped(field + 1);
    }

    fn failed(&mut self, field: usize) {
        self.sink.failed(field + 1);
    }

    fn failed_because(&mut self, field: usize, cause: &'static str) {
        self.sink.failed_because(field + 1, cause);
    }

    fn max_nesting(&self) -> u32 {
        self.sink.max_nesting()
    }

    fn scratch(&mut self) -> Option<&mut BitWriter> {
        Some(self.scratch)
    }

    fn mark(&mut self, field: usize) -> Option<&mut Mark> {
        Some(&mut self.tables[field].mark)
    }
}
