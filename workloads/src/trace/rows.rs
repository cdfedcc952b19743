//! From lines to rows of numbers.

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
    cells: Vec<&'a str>,
    ids: HashMap<&'a str, u32>,
    marks: Marks<'a>,
    /// The lowest and the highest so far.
    frames: (i64, i64),
}

pub(super) fn read(text: &str, unit: Option<Unit>) -> Result<Vec<Row>, TraceError> {
    let layout = Layout::detect(lines(text))?;
    let first_line = layout.first_line;
    let body = lines(text).filter(|line| line.number >= first_line && line.comment().is_none());
    if let Some(line) = body.clone().nth(Trace::MAX_ROWS) {
        return Err(line.error(Cause::TooManyRows));
    }
    let (unit, frames) = (layout.unit(unit)?, (i64::MAX, i64::MIN));
    let (cells, ids, marks) = Default::default();
    let mut reader = Reader { layout, unit, cells, ids, marks, frames };
    let mut rows = Vec::new();
    for line in body {
        if !reader.layout.is_header(line) {
            rows.push(reader.row(line).map_err(|cause| line.error(cause))?);
        }
    }
    reader.marks.finish()?;
    Ok(rows)
}

impl<'a> Reader<'a> {
    fn row(&mut self, line: Line<'a>) -> Result<Row, Cause> {
        let [id, frame, coordinates @ ..] = self.layout.read(line.text, &mut self.cells)?;
        if SUMMARIES.iter().any(|word| word.eq_ignore_ascii_case(id.trim_end_matches(':'))) {
            return Err(Cause::Summary(excerpt(id)));
        }
        let frame = self.frame(frame)?;
        let mut position = [0.0; 3];
        for (axis, cell) in coordinates.into_iter().enumerate().filter(|(_, of)| !of.is_empty()) {
            let name = COLUMNS[2 + axis];
            let value = number::parse(cell).ok_or_else(|| number::complaint(name, cell))?;
            self.marks.note(cell, line.number, name == "z")?;
            position[axis] = value / self.unit.per_metre();
            if position[axis].abs() > Trace::MAX_METRES {
                return Err(Cause::TooFar(name, excerpt(cell)));
            }
        }
        let next_id = self.ids.len() as u32;
        let id = *self.ids.entry(id).or_insert(next_id);
        Ok(Row { id, line: line.number as u32, frame, position })
    }

    fn frame(&mut self, cell: &str) -> Result<i64, Cause> {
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
