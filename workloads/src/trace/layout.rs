//! Working out, from the top of a file, where its rows start and what their cells are.

use super::cells::{Cells, Separator, Splitter};
use super::error::Cause;
use super::header::{COLUMNS, Header, REQUIRED};
use super::number::is_number;
use super::text::{Line, is_in_word};
use super::{TraceError, Unit};
use bstr::ByteSlice;

/// How many lines may come before the first row.
const MAX_PREAMBLE_LINES: usize = 10_000;

#[derive(Debug)]
pub(super) struct Layout<'a> {
    /// The number of the first line that can be a row.
    pub(super) first_line: usize,
    separator: Separator,
    header: Option<(Line<'a>, Header)>,
    width: usize,
}

impl<'a> Layout<'a> {
    pub(super) fn detect(
        splitter: &Splitter,
        lines: impl Iterator<Item = Line<'a>>,
    ) -> Result<Self, TraceError> {
        let mut lines = lines.take(MAX_PREAMBLE_LINES);
        let mut preamble = Vec::new();
        let mut first_row = None;
        while let Some(line) = lines.next() {
            if line.comment().is_none() {
                if let Some(header) = as_header(splitter, line.text) {
                    return Self::under_header(splitter, line, header, lines);
                }
                // One line of numbers can still be a title above a header row.
                if first_row.is_some() {
                    break;
                }
                first_row =
                    as_row(splitter, line.text).map(|(separator, cells)| (line, separator, cells));
            }
            if first_row.is_none() {
                preamble.push(line);
            }
        }
        let in_comment = preamble
            .iter()
            .rev()
            .filter_map(|&line| Some((line, as_header(splitter, line.comment()?)?)));
        let mut unused_order = None;
        for (line, (separator, header)) in in_comment {
            // A comment is a header row only if it has the shape of the rows: it may be prose.
            let mut below = preamble.iter().chain(first_row.as_ref().map(|(row, ..)| row));
            let row = below.find(|row| row.number > line.number && row.comment().is_none());
            if let Some(separator) =
                row.and_then(|row| separator_of(splitter, row.text, &header, separator))
            {
                return Self::named(line, separator, header);
            }
            unused_order = unused_order.or(header.lists_another_order().then_some(line));
        }
        preamble.retain(|line| line.comment().is_none());
        let layout = Self::unnamed(splitter, &preamble, first_row)?;
        unused_order.map_or(Ok(layout), |line| Err(line.error(Cause::OtherOrder)))
    }

    /// A title can mention every column, so the header row is the last such line above the numbers.
    fn under_header(
        splitter: &Splitter,
        mut line: Line<'a>,
        (mut separator, mut header): (Separator, Header),
        below: impl Iterator<Item = Line<'a>>,
    ) -> Result<Self, TraceError> {
        for next in below.filter(|line| line.comment().is_none()) {
            if splitter.each_way(next.text).any(|(_, cells)| numbers_in(&cells) >= 2) {
                if splitter.split(next.text, separator).is_ok_and(|cells| cells.len() < REQUIRED) {
                    separator =
                        separator_of(splitter, next.text, &header, separator).unwrap_or(separator);
                }
                break;
            }
            if let Some(later) = as_header(splitter, next.text) {
                (line, (separator, header)) = (next, later);
            }
        }
        Self::named(line, separator, header)
    }

    fn named(line: Line<'a>, separator: Separator, header: Header) -> Result<Self, TraceError> {
        header.check().map_err(|cause| line.error(cause))?;
        let first_line = line.number + 1;
        Ok(Self { first_line, separator, width: header.width, header: Some((line, header)) })
    }

    /// Titles are skipped, but not what may be a damaged row or a header with other names.
    fn unnamed(
        splitter: &Splitter,
        titles: &[Line<'a>],
        first_row: Option<(Line<'a>, Separator, Cells)>,
    ) -> Result<Self, TraceError> {
        let has_number_ids = first_row.as_ref().is_some_and(|(.., cells)| is_number(cells.get(0)));
        let separators = first_row.as_ref().map_or(Separator::ALL.into(), |&(_, of, _)| vec![of]);
        for &line in titles {
            for &separator in &separators {
                let Ok(cells) = splitter.split(line.text, separator) else { continue };
                let (header, numbers) = (Header::of(&cells), numbers_in(&cells));
                let is_word_row =
                    numbers == 0 && cells.len() >= REQUIRED && separator != Separator::Spaces;
                if header.known() >= 2 && cells.len() <= 2 * header.known() + 2 || is_word_row {
                    header.check().map_err(|cause| line.error(cause))?;
                }
                let starts_as_row = !has_number_ids || is_number(cells.get(0));
                if numbers >= 2 && cells.len() - numbers <= 2 && starts_as_row {
                    let width = cells.len().min(COLUMNS.len());
                    return Ok(Self { first_line: line.number, separator, header: None, width });
                }
            }
        }
        let (line, separator, cells) = first_row.ok_or(TraceError::NoRows)?;
        let width = cells.len().min(COLUMNS.len());
        Ok(Self { first_line: line.number, separator, header: None, width })
    }

    /// The unit that was asked for, or else the header row's, or else metres.
    pub(super) fn unit(&self, asked: Option<Unit>) -> Result<Unit, TraceError> {
        let Some((line, header)) = &self.header else { return Ok(asked.unwrap_or_default()) };
        let axes = COLUMNS.into_iter().zip(header.columns).skip(2);
        let mut stated = axes.filter_map(|(axis, named)| Some((axis, named?.unit?)));
        let first = stated.clone().next().and_then(|(_, name)| Unit::named(name));
        let unit = asked.or(first).unwrap_or_default();
        match stated.find(|&(_, name)| name != unit.name()) {
            Some((axis, name)) => Err(line.error(Cause::OtherUnit(axis, name.into(), unit.name()))),
            None => Ok(unit),
        }
    }

    /// Whether a line was taken for the first row with no header row to say so.
    pub(super) fn may_be_title(&self, line_number: usize) -> bool {
        self.header.is_none() && line_number == self.first_line
    }

    /// Files that were joined repeat their header row.
    pub(super) fn is_header(&self, line: Line<'_>) -> bool {
        self.header.as_ref().is_some_and(|(header, _)| header.text.trim() == line.text.trim())
    }

    /// A row's cells in the order of [`COLUMNS`].
    pub(super) fn pick<'c>(&self, cells: &'c Cells) -> [&'c [u8]; 5] {
        std::array::from_fn(|column| match &self.header {
            Some((_, header)) => header.columns[column].map_or(&[][..], |it| cells.get(it.cell)),
            None => cells.get(column),
        })
    }

    /// A row's cells, if they fit. Of those that are read, only `z` can be empty.
    pub(super) fn split(&self, splitter: &Splitter, row: &[u8]) -> Result<Cells, Cause> {
        let mut separator = self.separator;
        let mut cells = splitter.split(row, separator)?;
        if separator == Separator::Tab && cells.len() < REQUIRED {
            separator = Separator::Spaces;
            cells = splitter.split(row, separator)?;
        }
        if let Some(column) = self.pick(&cells)[..REQUIRED].iter().position(|cell| cell.is_empty())
        {
            return Err(Cause::Missing(COLUMNS[column]));
        }
        let fits = match (&self.header, separator) {
            // Between commas, a cell more or less may be a decimal comma.
            (None, Separator::Comma) => cells.len() == self.width,
            // Between spaces an empty cell leaves no mark, and the next would take its place.
            (Some((_, header)), Separator::Spaces) if header.has_extra_between() => {
                cells.len() == self.width
            }
            (None, _) => cells.len() <= COLUMNS.len(),
            (Some(_), _) => cells.len() <= self.width,
        };
        if fits {
            Ok(cells)
        } else {
            Err(Cause::CellCount { found: cells.len(), expected: self.width })
        }
    }
}

fn numbers_in(cells: &Cells) -> usize {
    cells.iter().filter(|cell| is_number(cell)).count()
}

/// The names may follow a label, as in `Columns: id frame x y`.
fn as_header(splitter: &Splitter, line: &[u8]) -> Option<(Separator, Header)> {
    let is_label = |text: &[u8]| text.chars().all(|c| is_in_word(c) || c == ' ');
    let after_label = line.split_once_str(": ").filter(|(label, _)| is_label(label));
    let splits = after_label.map(|(_, names)| names).into_iter().chain([line]);
    splits
        .flat_map(|names| splitter.each_way(names))
        .map(|(separator, cells)| (separator, Header::of(&cells)))
        .find(|(_, header)| header.known() == REQUIRED)
}

/// What gives `row` the shape of `header`, which need not be the header's `own` separator.
fn separator_of(
    splitter: &Splitter,
    row: &[u8],
    header: &Header,
    own: Separator,
) -> Option<Separator> {
    [own].into_iter().chain(Separator::ALL).find(|&separator| {
        splitter.split(row, separator).is_ok_and(|cells| {
            let x = header.columns[2].map(|x| cells.get(x.cell));
            cells.len() == header.width && x.is_some_and(is_number)
        })
    })
}

fn as_row(splitter: &Splitter, line: &[u8]) -> Option<(Separator, Cells)> {
    splitter.each_way(line).find(|(separator, cells)| {
        // Two tabs in a row of the usual width are an empty cell. Read as white space, they would
        // move the next column into its place.
        let may_be_empty = *separator == Separator::Tab && cells.len() <= COLUMNS.len();
        let fits = |cell| is_number(cell) || (may_be_empty && cell.is_empty());
        cells.len() >= REQUIRED && cells.iter().take(REQUIRED).skip(1).all(fits)
    })
}
