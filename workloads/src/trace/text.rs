//! From a file to its lines, which stay bytes: an id may be in any encoding.

use super::error::Cause;
use super::{Trace, TraceError};
use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::Read;

pub(super) fn read(file: impl Read) -> Result<Vec<u8>, TraceError> {
    let (mut file, mut text) = (file.take(Trace::MAX_BYTES + 1), Vec::new());
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(&mut file).read_to_end(&mut text)?;
    // A zero byte means nothing here, and without them UTF-16 needs no byte-order mark.
    text.retain(|&byte| byte != 0);
    if file.limit() == 0 { Err(TraceError::TooLarge) } else { Ok(text) }
}

/// What is not UTF-8 is taken for letters.
pub(super) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == char::REPLACEMENT_CHARACTER
}

/// A line that is not blank.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    /// From 1, with blank lines counted.
    pub(super) number: usize,
    pub(super) text: &'a [u8],
}

impl<'a> Line<'a> {
    /// What follows the `#`, if it is a comment. A spreadsheet may have quoted it.
    pub(super) fn comment(self) -> Option<&'a [u8]> {
        self.text.trim_start().trim_start_with(|c| c == '"').strip_prefix(b"#")
    }

    pub(super) fn error(self, cause: Cause) -> TraceError {
        TraceError::Line(self.number, cause)
    }
}

/// Lines end in LF, CRLF or CR. A spreadsheet's empty row, which has only separators, is blank.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = Line<'_>> + Clone {
    let is_filler = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"' | '\u{1a}');
    let lines = text.lines().map(|line| line.trim_end_with(|c| c == '\r'));
    let lines = lines.flat_map(|line| line.split(|&byte| byte == b'\r'));
    // Files that were joined have a byte-order mark at the start of each.
    let lines = lines.map(|line| line.trim_start_with(|c| c == '\u{feff}')).zip(1..);
    lines
        .filter(move |(text, _)| !text.chars().all(is_filler))
        .map(|(text, number)| Line { number, text })
}
