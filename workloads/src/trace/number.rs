//! Numbers with a decimal point or a decimal comma.

use super::TraceError;
use super::error::{Cause, excerpt};
use std::borrow::Cow;

/// A cell that should be a number. Windows-1252 pads one with 0xA0, which can end an id in Shift-JIS.
pub(super) fn text(mut cell: &[u8]) -> Cow<'_, str> {
    while let [0xa0, rest @ ..] | [rest @ .., 0xa0] = cell {
        cell = rest.trim_ascii();
    }
    String::from_utf8_lossy(cell)
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    parse(&text(cell)).is_some()
}

/// A finite number with either decimal mark.
pub(super) fn parse(cell: &str) -> Option<f64> {
    let as_typeset = || cell.replace(',', ".").replace('\u{2212}', "-").parse().ok();
    cell.parse().ok().or_else(as_typeset).filter(|number: &f64| number.is_finite())
}

/// Why `cell` is not the number that `column` should hold.
pub(super) fn complaint(column: &'static str, cell: &str) -> Cause {
    let is_mark = |c: char| matches!(c, ',' | '.' | '\'' | '\u{2019}') || c.is_whitespace();
    let has_group = cell.split(is_mark).skip(1).any(|digits| digits.len() == 3);
    if has_group && parse(&cell.replace(is_mark, "")).is_some() {
        Cause::Grouped(excerpt(cell))
    } else {
        Cause::NotANumber(column, excerpt(cell))
    }
}

/// Watches a file's coordinates for signs that a mark separates thousands.
#[derive(Debug, Default)]
pub(super) struct Marks {
    /// The first number with a mark, and its line.
    first: Option<(String, usize)>,
    /// Some mark cannot be separating thousands.
    is_decimal: bool,
    /// Some `x` or `y` has no mark, as small numbers do not in a file that separates thousands.
    has_bare: bool,
}

impl Marks {
    pub(super) fn note(&mut self, cell: &str, line: usize, is_height: bool) -> Result<(), Cause> {
        let Some((whole, fraction)) = cell.split_once([',', '.']) else {
            self.has_bare |= !is_height;
            return Ok(());
        };
        let (first, first_line) = self.first.get_or_insert_with(|| (cell.into(), line));
        if first.contains(',') != cell.contains(',') {
            return Err(Cause::MixedMarks(excerpt(cell), *first_line));
        }
        let whole = whole.trim_start_matches(['-', '+', '\u{2212}']);
        let may_group = (1..=3).contains(&whole.len()) && !whole.starts_with('0');
        self.is_decimal |= !(may_group && fraction.len() == 3);
        Ok(())
    }

    pub(super) fn finish(self) -> Result<(), TraceError> {
        match self.first {
            Some((cell, line)) if cell.contains(',') && self.has_bare && !self.is_decimal => {
                Err(TraceError::Line(line, Cause::AmbiguousComma(excerpt(&cell))))
            }
            _ => Ok(()),
        }
    }
}
