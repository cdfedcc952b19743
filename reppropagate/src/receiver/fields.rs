use crate::Field;
use std::ops::Range;

/// What has come of one field, as the wire carries it. It is for code that has no type to write
/// into, such as a recorder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReceivedField<'a> {
    /// All the words of a field that is made of them.
    Words(&'a [u32]),
    /// A field of entries has none but those that follow.
    Emptied,
    /// The key of an entry and its value. One that was removed has no value.
    Entry(&'a [u8], Option<&'a [u8]>),
}

/// The fields that are made of words, and where those are in their component.
pub(super) fn word_ranges(fields: &[Field]) -> impl Iterator<Item = (usize, Range<usize>)> {
    let ranges = fields.iter().scan(0, |end, field| {
        let start = *end;
        *end += field.words().len();
        Some(start..*end)
    });
    ranges.enumerate().filter(|(_, range)| !range.is_empty())
}
