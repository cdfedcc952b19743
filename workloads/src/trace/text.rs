//! From bytes to lines, and from lines to cells.

use super::TraceError;
use super::error::Cause;

/// Reads UTF-8 and UTF-16. Anything else is read as Latin-1, which keeps different ids different.
pub(super) fn decode(bytes: Vec<u8>) -> Result<String, TraceError> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (units, odd) = bytes.as_chunks();
        let text = char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<_, _>>();
        text.ok().filter(|_| odd.is_empty()).ok_or(TraceError::NotText)
    };
    let text: String = match bytes[..] {
        [0xff, 0xfe, ..] | [1..0x80, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..0x80, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes)
            .unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect()),
    };
    if text.contains('\0') { Err(TraceError::NotText) } else { Ok(text) }
}

/// A line that is not blank.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    /// From 1, with blank lines counted.
    pub(super) number: usize,
    pub(super) text: &'a str,
}

impl<'a> Line<'a> {
    /// What follows the `#`, if it is a comment. A spreadsheet may have quoted it.
    pub(super) fn comment(self) -> Option<&'a str> {
        self.text.trim_start().trim_start_matches('"').strip_prefix('#')
    }

    pub(super) fn error(self, cause: Cause) -> TraceError {
        TraceError::Line(self.number, cause)
    }
}

/// Lines end in LF, CRLF or CR. A spreadsheet's empty row, which has only separators, is blank.
pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let is_filler = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"' | '\u{1a}');
    let lines = text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
    // Files that were joined have a byte-order mark at the start of each.
    let lines = lines.map(|line| line.trim_start_matches('\u{feff}')).zip(1..);
    lines
        .filter(move |(text, _)| !text.chars().all(is_filler))
        .map(|(text, number)| Line { number, text })
}

/// What stands between cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    One(char),
    /// Any run of white space.
    Spaces,
}

impl Separator {
    pub(super) const COMMA: Self = Self::One(',');
    /// In the order to try them: those that can also be part of a cell come last.
    pub(super) const ALL: [Self; 5] =
        [Self::One(';'), Self::One('|'), Self::One('\t'), Self::COMMA, Self::Spaces];

    /// Replaces `cells` with the line's, trimmed and unquoted, up to the last that is not empty.
    pub(super) fn split<'a>(self, line: &'a str, cells: &mut Vec<&'a str>) -> Result<(), Cause> {
        let is_separator = |c: char| match self {
            Self::One(separator) => c == separator,
            Self::Spaces => c.is_whitespace(),
        };
        cells.clear();
        let (mut start, mut is_quoted) = (0, false);
        for (at, c) in line.char_indices() {
            if c == '"' && (is_quoted || opens_quote(&line[start..at])) {
                is_quoted = !is_quoted;
            } else if is_separator(c) && !is_quoted {
                if self != Self::Spaces || at > start {
                    cells.push(unquote(&line[start..at]));
                }
                start = at + c.len_utf8();
            }
            if cells.len() > MAX_CELLS {
                return Err(Cause::CellCount {
                    found: line.split(is_separator).count(),
                    expected: 5,
                });
            }
        }
        cells.push(unquote(&line[start..]));
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if is_quoted { Err(Cause::OpenQuote) } else { Ok(()) }
    }

    pub(super) fn cells(self, line: &str) -> Option<Vec<&str>> {
        let mut cells = Vec::new();
        self.split(line, &mut cells).ok().map(|()| cells)
    }
}

/// As many columns as a spreadsheet can have.
const MAX_CELLS: usize = 16_384;

/// A quote in the middle of a cell, as in `5'11"`, is only a character.
fn opens_quote(before: &str) -> bool {
    before.ends_with('"') || before.trim_end().is_empty()
}

fn unquote(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}
