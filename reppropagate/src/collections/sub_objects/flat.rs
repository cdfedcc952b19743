//! The fields of a sub-object that are made of words. Each travels as one entry.

use super::prefixed::key_of;
use crate::entry::with_writer;
use crate::{EntrySink, Replicate};
use repnet_netcore::value::{Fit, Word};
use repnet_netcore::{BitWriter, SubObjectId};
use std::ops::Range;

/// The words of a `T`, and room to encode one.
pub(super) struct FlatFields {
    pub(super) words: Vec<Word>,
    /// Each field's part of `words`.
    pub(super) fields: Vec<Range<usize>>,
    /// The fields that may be collections.
    pub(super) tables: Vec<usize>,
    pub(super) packed: Vec<u32>,
    pub(super) scratch: BitWriter,
}

impl FlatFields {
    pub(super) fn new<T: Replicate>() -> Self {
        let (mut words, mut fields, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for field in T::fields() {
            if field.notifies && field.words.is_empty() {
                tables.push(fields.len());
            }
            fields.push(words.len()..words.len() + field.words.len());
            words.extend(field.words);
        }
        Self { words, fields, tables, packed: vec![0; T::WORDS], scratch: BitWriter::new() }
    }

    /// Puts each field that is made of words as one entry.
    pub(super) fn put_words(
        &mut self,
        id: SubObjectId,
        object: &impl Replicate,
        sink: &mut dyn EntrySink,
    ) {
        object.pack(&mut self.packed, &mut |field| sink.clamped(field + 1));
        for (field, range) in self.fields.iter().enumerate().filter(|(_, range)| !range.is_empty())
        {
            with_writer(sink, field + 1, |writer| {
                writer.put(key_of(id), |out| {
                    range.clone().for_each(|word| self.words[word].write(self.packed[word], out));
                    Fit::Exact
                });
            });
        }
    }
}
