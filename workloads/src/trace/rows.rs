//! From lines to rows of numbers.

use super::cells::Splitter;
use super::error::{Cause, excerpt};
use super::header::COLUMNS;
use super::layout::Layout;
use super::number::{self, Marks};
use super::text::{Line, lines};
use super::{Trace, TraceError, Unit};
use foldhash::HashMap;

/// Past this, an `f64` no longer holds every whole number.
const MAX_FRAME: f64 = 9e15;
/// What a spreadsheet calls the row that it adds below the data.
const SUMMARIES: [&str; 6] = ["total", "totals", "subtotal", "grand total", "sum", "average"];

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    /// Ids are numbered as the file first mentions them.
    pub(super) id: u32,
    pub(super) line: u32,
    pub(super) frame: i64,
    /// In metres.
    pub(super) position: [f64; 3],
}

struct Reader<'a> {
    layout: Layout<'a>,
    unit: Unit,
    splitter: Splitter,
    ids: HashMap<Vec<u8>, u32>,
    marks: Marks,
    /// The lowest and the highest so far.
    frames: (i64, i64),
    /// Some frame so far has no decimal mark.
    has_bare_frame: bool,
}

pub(super) fn read(text: &[u8], unit: Option<Unit>) -> Result<Vec<Row>, TraceError> {
    let splitter = Splitter::new();
    let layout = Layout::detect(&splitter, lines(text))?;
    let first_line = layout.first_line;
    let body = lines(text).filter(|line| line.number >= first_line && line.comment().is_none());
    if let Some(line) = body.clone().nth(Trace::MAX_ROWS) {
        return Err(line.error(Cause::TooManyRows));
    }
    let (unit, frames) = (layout.unit(unit)?, (i64::MAX, i64::MIN));
    let (ids, marks) = Default::default();
    let mut reader = Reader { layout, unit, splitter, ids, marks, frames, has_bare_frame: false };
    let mut rows = Vec::new();
    for line in body {
        if !reader.layout.is_header(line) {
            rows.push(reader.row(line).map_err(|cause| reader.error(line.number, cause))?);
        }
    }
    if reader.layout.may_be_title(first_line) && reader.starts_with_a_lone_word(&rows) {
        return Err(reader.error(first_line, Cause::LoneWord));
    }
    reader.marks.finish()?;
    Ok(rows)
}

impl<'a> Reader<'a> {
    fn error(&self, line_number: usize, cause: Cause) -> TraceError {
        let is_misfit = matches!(
            cause,
            Cause::Missing(_) | Cause::NotANumber(..) | Cause::NotAFrame(_) | Cause::LoneWord
        );
        let may_be_title = is_misfit && self.layout.may_be_title(line_number);
        TraceError::Line(
            line_number,
            if may_be_title { Cause::MayBeTitle(cause.into()) } else { cause },
        )
    }

    /// A title such as `Recorded 25 12 2024` has the shape of a row.
    fn starts_with_a_lone_word(&self, rows: &[Row]) -> bool {
        self.ids.len() > 1
            && self.ids.iter().all(|(name, &id)| number::is_number(name) != (id == 0))
            && rows.iter().filter(|row| row.id == 0).count() == 1
    }

    fn row(&mut self, line: Line<'a>) -> Result<Row, Cause> {
        let cells = self.layout.split(&self.splitter, line.text)?;
        let [id, frame, coordinates @ ..] = self.layout.pick(&cells);
        let name = String::from_utf8_lossy(id);
        if SUMMARIES.iter().any(|word| word.eq_ignore_ascii_case(name.trim_end_matches(':'))) {
            return Err(Cause::Summary(excerpt(&name)));
        }
        let frame = self.frame(&number::text(frame))?;
        let (mut position, coordinates) = ([0.0; 3], coordinates.map(number::text));
        for (axis, cell) in coordinates.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let name = COLUMNS[2 + axis];
            let value = number::parse(cell).ok_or_else(|| number::complaint(name, cell))?;
            self.marks.note(cell, line.number, name == "z")?;
            position[axis] = value / self.unit.per_metre();
            if position[axis].abs() > Trace::MAX_METRES {
                return Err(Cause::TooFar(name, excerpt(cell)));
            }
        }
        let next_id = self.ids.len() as u32;
        let id = *self.ids.entry(id.into()).or_insert(next_id);
        Ok(Row { id, line: line.number as u32, frame, position })
    }

    fn frame(&mut self, cell: &str) -> Result<i64, Cause> {
        // Among frames such as 999, `1,000` is not frame 1.
        let fraction = cell.split_once([',', '.']).map(|(_, digits)| digits);
        self.has_bare_frame |= fraction.is_none();
        if self.has_bare_frame && fraction.is_some_and(|digits| digits.len() == 3) {
            return Err(Cause::Grouped(excerpt(cell)));
        }
        let frame = number::parse(cell).filter(|frame| frame.fract() == 0.0);
        let frame = frame.filter(|frame| frame.abs() < MAX_FRAME);
        let frame = frame.ok_or_else(|| Cause::NotAFrame(excerpt(cell)))? as i64;
        let (low, high) = (self.frames.0.min(frame), self.frames.1.max(frame));
        self.frames = (low, high);
        if high - low < Trace::MAX_FRAMES as i64 {
            Ok(frame)
        } else {
            Err(Cause::TooManyFrames(frame))
        }
    }
}
