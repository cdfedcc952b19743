//! Turning typed keys and values into entries, and back.

use crate::{EntryEdit, EntrySink};
use repnet_netcore::value::Fit;
use repnet_netcore::{BitReader, BitWriter, DecodeError};
use std::mem;

/// Encodes the entries of one field into a sink.
pub(crate) struct EntryWriter<'a> {
    sink: &'a mut dyn EntrySink,
    field: usize,
    out: BitWriter,
}

/// Lends a writer that uses the sink's spare memory.
pub(crate) fn with_writer(
    sink: &mut dyn EntrySink,
    field: usize,
    encode: impl FnOnce(&mut EntryWriter<'_>),
) {
    let out = sink.scratch().map(mem::take).unwrap_or_default();
    let out = out.with_max_nesting(sink.max_nesting());
    let mut writer = EntryWriter { sink, field, out };
    encode(&mut writer);
    if let Some(scratch) = writer.sink.scratch() {
        *scratch = writer.out;
    }
}

impl EntryWriter<'_> {
    pub(crate) fn put(
        &mut self,
        key: impl FnOnce(&mut BitWriter) -> Fit,
        value: impl FnOnce(&mut BitWriter) -> Fit,
    ) {
        self.out.clear();
        let key_fit = key(&mut self.out);
        self.out.align();
        let key_len = self.out.as_bytes().len();
        let fit = key_fit.and(value(&mut self.out));
        if fit.is_failed() {
            return self.sink.failed(self.field);
        }
        if fit.is_clamped() {
            self.sink.clamped(self.field);
        }
        let (key, value) = self.out.as_bytes().split_at(key_len);
        self.sink.put(self.field, key, value);
    }

    pub(crate) fn remove(&mut self, key: impl FnOnce(&mut BitWriter) -> Fit) {
        self.out.clear();
        if !key(&mut self.out).is_failed() {
            self.sink.remove(self.field, self.out.as_bytes());
        }
    }
}

/// The limit for a value that this end already holds, and encodes only to compare or to copy.
pub(crate) const ANY_NESTING: u32 = u32::MAX;

/// Reads the key or a value of `edit`, which must take all of `bytes`.
pub(crate) fn decode<T>(
    edit: &EntryEdit<'_>,
    bytes: &[u8],
    read: impl FnOnce(&mut BitReader<'_>) -> Result<T, DecodeError>,
) -> Result<T, DecodeError> {
    let mut input = BitReader::new(bytes).with_max_nesting(edit.max_nesting);
    let value = read(&mut input)?;
    if input.rest().is_empty() {
        Ok(value)
    } else {
        Err(DecodeError::Invalid("bytes after an entry"))
    }
}

/// Writes a key that is a number.
pub(crate) fn number(key: u64) -> impl FnOnce(&mut BitWriter) -> Fit {
    move |out| {
        out.write_varint(key);
        Fit::Exact
    }
}
