//! Sub-objects as entries. Each key is the id, followed by the key that the field has in a component.

use super::{EXISTENCE, Shape, SubObjects};
use crate::entry::{number, with_writer};
use crate::{EntrySink, Mark, Replicate};
use repnet_netcore::value::Fit;
use repnet_netcore::{BitWriter, SubObjectId};
use std::collections::BTreeSet;
use std::mem;

/// One sub-object's share of one field's table.
#[derive(Default)]
pub(super) struct Table {
    mark: Mark,
    /// The keys of a collection's items. A sink cannot remove by prefix.
    keys: BTreeSet<Box<[u8]>>,
    /// While the field is being replaced, the keys that have not been put again.
    stale: BTreeSet<Box<[u8]>>,
}

impl<T: Replicate> SubObjects<T> {
    pub(super) fn send(&mut self, whole: bool, sink: &mut dyn EntrySink) {
        let shape = self.shape.get_or_insert_with(Shape::of::<T>);
        let report = self.objects.report(whole, sink.mark(EXISTENCE));
        if report.is_everything() {
            self.reported.clear();
            (0..=shape.fields.len()).for_each(|field| sink.replace(field));
        }
        report.drain(|&id, object| match object {
            Some(object) => {
                let mut is_new = false;
                let tables = self.reported.entry(id).or_insert_with(|| {
                    is_new = true;
                    let len = if T::HAS_ENTRIES { shape.fields.len() } else { 0 };
                    (0..len).map(|_| Table::default()).collect()
                });
                if is_new {
                    with_writer(sink, EXISTENCE, |writer| writer.put(key_of(id), |_| Fit::Exact));
                }
                put_words(id, object, shape, sink);
                let mut prefixed = Prefixed { id, tables, sink, scratch: &mut shape.scratch };
                object.write_entries(is_new, &mut prefixed);
                prefixed.remove_stale();
            }
            None => {
                let Some(mut tables) = self.reported.remove(&id) else { return };
                for field in 0..=shape.fields.len() {
                    with_writer(sink, field, |writer| writer.remove(key_of(id)));
                }
                let len = tables.len();
                let mut prefixed =
                    Prefixed { id, tables: &mut tables, sink, scratch: &mut shape.scratch };
                (0..len).for_each(|field| prefixed.replace(field));
                prefixed.remove_stale();
            }
        });
    }
}

fn key_of(id: SubObjectId) -> impl FnOnce(&mut BitWriter) -> Fit {
    number(id.get().into())
}

/// Puts each field that is made of words as one entry.
fn put_words(
    id: SubObjectId,
    object: &impl Replicate,
    shape: &mut Shape,
    sink: &mut dyn EntrySink,
) {
    object.pack(&mut shape.packed, &mut |field| sink.clamped(field + 1));
    for (field, range) in shape.fields.iter().enumerate().filter(|(_, range)| !range.is_empty()) {
        with_writer(sink, field + 1, |writer| {
            writer.put(key_of(id), |out| {
                range.clone().for_each(|word| shape.words[word].write(shape.packed[word], out));
                Fit::Exact
            });
        });
    }
}

/// The sink that one sub-object sees.
struct Prefixed<'a> {
    id: SubObjectId,
    tables: &'a mut [Table],
    sink: &'a mut dyn EntrySink,
    scratch: &'a mut BitWriter,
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

    fn remove_stale(&mut self) {
        for field in 0..self.tables.len() {
            for key in mem::take(&mut self.tables[field].stale) {
                self.forward(field, &key, None);
            }
        }
    }
}

impl EntrySink for Prefixed<'_> {
    fn replace(&mut self, field: usize) {
        let Table { keys, stale, .. } = &mut self.tables[field];
        stale.append(keys);
    }

    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        let Table { keys, stale, mark } = &mut self.tables[field];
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
