//! Entries, and turning typed keys and values into them and back.

use crate::receiver::EditedTable;
use repnet_netcore::value::DEFAULT_MAX_NESTING;
use repnet_netcore::value::Fit;
use repnet_netcore::{BitReader, BitWriter, DecodeError};
use std::mem;
use std::sync::Arc;

/// Takes the entries that [`write_entries`](crate::Replicate::write_entries) reports.
///
/// An entry may be put although it has not changed. Each `field` is an index into
/// [`fields`](crate::Replicate::fields).
pub trait EntrySink {
    /// Says that all of `field` follows, so that any entry of it that is not put again is removed.
    fn replace(&mut self, field: usize);
    /// Sets an entry.
    fn put(&mut self, field: usize, key: &[u8], value: &[u8]);
    /// Removes an entry, if there is one.
    fn remove(&mut self, field: usize, key: &[u8]);
    /// Reports that a value in `field` was out of range.
    fn clamped(&mut self, field: usize) {
        let _ = field;
    }
    /// Reports that a value in `field` has no encoding. Its entry keeps what it had.
    fn failed(&mut self, field: usize) {
        self.clamped(field);
    }
    /// Like [`failed`](Self::failed), with the cause in words.
    fn failed_because(&mut self, field: usize, cause: &'static str) {
        let _ = cause;
        self.failed(field);
    }
    /// How deeply a key or a value may nest.
    fn max_nesting(&self) -> u32 {
        DEFAULT_MAX_NESTING
    }
    /// Memory that encoding may reuse from call to call.
    fn scratch(&mut self) -> Option<&mut BitWriter> {
        None
    }
    /// A place that lasts as long as the entries of `field` do, and starts as `Mark::default()`.
    /// Without one, a collection cannot tell that it was moved, so it reports every item each time.
    fn mark(&mut self, field: usize) -> Option<&mut Mark> {
        let _ = field;
        None
    }
}

/// Pairs a collection with the [`EntrySink`] that it last reported to. Each holds one half.
///
/// While the pair lasts, the collection reports only its edits.
#[derive(Debug, Default)]
pub struct Mark(Option<Arc<()>>);

impl Mark {
    pub(crate) const NONE: Self = Self(None);

    /// Whether the two were already a pair. They are one afterwards, and any earlier pair is over.
    pub(crate) fn pair(&mut self, table: Option<&mut Mark>) -> bool {
        if let (Some(ours), Some(Mark(Some(theirs)))) = (&self.0, &table)
            && Arc::ptr_eq(ours, theirs)
        {
            return true;
        }
        self.0 = table.map(|table| table.0.insert(Arc::new(())).clone());
        false
    }

    pub(crate) fn is_paired(&self) -> bool {
        self.0.is_some()
    }
}

/// What one update does to one entry.
#[derive(Clone, Copy, Debug)]
pub struct EntryEdit<'a> {
    pub(crate) key: &'a [u8],
    pub(crate) old: Option<&'a [u8]>,
    pub(crate) new: Option<&'a [u8]>,
    pub(crate) max_nesting: u32,
    /// Only a receiver's edits have one.
    pub(crate) table: Option<EditedTable<'a>>,
}

impl<'a> EntryEdit<'a> {
    /// With no `old` value the entry is added, and with no `new` one it is removed.
    #[inline]
    pub fn new(key: &'a [u8], old: Option<&'a [u8]>, new: Option<&'a [u8]>) -> Self {
        Self { key, old, new, max_nesting: DEFAULT_MAX_NESTING, table: None }
    }

    /// Sets how deeply the key and the values may nest. 32 by default.
    #[inline]
    #[must_use]
    pub fn with_max_nesting(self, max_nesting: u32) -> Self {
        Self { max_nesting, ..self }
    }

    /// The entry's key.
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// The value last received, unless the entry is new.
    pub fn old_value(&self) -> Option<&'a [u8]> {
        self.old
    }

    /// The value now, unless the entry was removed.
    pub fn new_value(&self) -> Option<&'a [u8]> {
        self.new
    }

    /// How deeply the key and the values may nest.
    pub fn max_nesting(&self) -> u32 {
        self.max_nesting
    }
}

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
            return self.sink.failed_because(self.field, self.out.failure());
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

/// A key or a value, as it is kept.
pub(crate) type Bytes = smallvec::SmallVec<[u8; 16]>;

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
