//! From a line to its cells.

use super::Trace;
use super::error::Cause;
use bstr::ByteSlice;
use csv::{ByteRecord, Position, Reader, ReaderBuilder};
use std::cell::RefCell;
use std::io::{Cursor, SeekFrom};

/// What stands between cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Semicolon,
    Bar,
    Tab,
    Comma,
    /// Any run of white space.
    Spaces,
}

impl Separator {
    /// In the order to try them: those that can also be part of a cell come last.
    pub(super) const ALL: [Self; 5] =
        [Self::Semicolon, Self::Bar, Self::Tab, Self::Comma, Self::Spaces];

    fn byte(self) -> u8 {
        b";|\t, "[self as usize]
    }
}

/// A line's cells, up to the last that is not empty.
#[derive(Debug)]
pub(super) struct Cells(ByteRecord);

impl Cells {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Empty past the last.
    pub(super) fn get(&self, place: usize) -> &[u8] {
        self.0.get(place).unwrap_or_default().trim()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(ByteSlice::trim)
    }
}

/// A CSV reader for each separator. Each is given one line at a time, so that a stray quote cannot
/// swallow the rows below it.
#[derive(Debug)]
pub(super) struct Splitter([RefCell<Reader<Cursor<Vec<u8>>>>; 5]);

impl Splitter {
    pub(super) fn new() -> Self {
        Self(Separator::ALL.map(|separator| {
            let mut reader = ReaderBuilder::new();
            reader.delimiter(separator.byte()).has_headers(false).flexible(true);
            reader.from_reader(Cursor::default()).into()
        }))
    }

    pub(super) fn split(&self, line: &[u8], separator: Separator) -> Result<Cells, Cause> {
        if line.len() > Trace::MAX_LINE_BYTES {
            return Err(Cause::TooLong);
        }
        let reader = &mut *self.0[separator as usize].borrow_mut();
        write_without_padding(line, separator, reader.get_mut().get_mut());
        let mut record = ByteRecord::with_capacity(line.len() + 1, 8);
        reader
            .seek_raw(SeekFrom::Start(0), Position::new())
            .and_then(|()| reader.read_byte_record(&mut record))
            .expect("it reads from memory, and takes rows of any width");
        if record.as_slice().ends_with(b"\n") {
            return Err(Cause::OpenQuote);
        }
        let empty = record.iter().rev().take_while(|cell| cell.trim().is_empty()).count();
        record.truncate(record.len() - empty);
        Ok(Cells(record))
    }

    /// The line's cells by each separator that can split it.
    pub(super) fn each_way(&self, line: &[u8]) -> impl Iterator<Item = (Separator, Cells)> {
        let split = move |separator| Some((separator, self.split(line, separator).ok()?));
        Separator::ALL.into_iter().filter_map(split)
    }
}

/// People line their columns up, but in CSV a quote opens only straight after one separator.
fn write_without_padding(line: &[u8], separator: Separator, out: &mut Vec<u8>) {
    out.clear();
    if separator == Separator::Spaces {
        line.fields().for_each(|word| out.extend(word.iter().chain(b" ")));
    } else {
        for piece in line.split_inclusive(|&byte| byte == separator.byte()) {
            let unpadded = Some(piece.trim_start()).filter(|piece| piece.starts_with(b"\""));
            out.extend(unpadded.unwrap_or(piece));
        }
    }
    out.push(b'\n');
}
