//! What a header row calls its columns.

use super::cells::Cells;
use super::error::Cause;
use super::text::is_in_word;

/// The columns that are read, in the order that they have without a header row.
pub(super) const COLUMNS: [&str; 5] = ["id", "frame", "x", "y", "z"];
/// How many of them a trace must have.
pub(super) const REQUIRED: usize = 4;

const UNITS: [&str; 6] = ["m", "cm", "mm", "km", "ft", "px"];

/// One of the [`COLUMNS`], as a header row names it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Named {
    pub(super) cell: usize,
    pub(super) unit: Option<&'static str>,
    is_exact: bool,
}

#[derive(Debug)]
pub(super) struct Header {
    pub(super) columns: [Option<Named>; 5],
    pub(super) width: usize,
    repeated: Option<&'static str>,
}

impl Header {
    pub(super) fn of(cells: &Cells) -> Self {
        // Where spaces separate the cells, they also cut the unit off `x (cm)`.
        let mut names: Vec<String> = Vec::new();
        for cell in cells.iter().map(String::from_utf8_lossy) {
            match names.last_mut() {
                Some(name) if cell.starts_with(['(', '[']) => name.push_str(&cell),
                _ => names.push(cell.into()),
            }
        }
        let all =
            Vec::from_iter(names.iter().enumerate().filter_map(|(at, name)| identify(at, name)));
        let mut repeated = None;
        let columns = std::array::from_fn(|column| {
            let candidates = all.iter().filter(|(of, _)| *of == column).map(|&(_, named)| named);
            let has_exact = candidates.clone().any(|named| named.is_exact);
            let mut best = candidates.filter(|named| named.is_exact == has_exact);
            let first = best.next();
            repeated = repeated.or(best.next().map(|_| COLUMNS[column]));
            first
        });
        Self { columns, width: names.len(), repeated }
    }

    /// How many of the required columns it names.
    pub(super) fn known(&self) -> usize {
        self.columns[..REQUIRED].iter().flatten().count()
    }

    /// Whether a column that is not read comes before one that is, or `z` before a required one.
    pub(super) fn has_extra_between(&self) -> bool {
        let is_late = |named: &Option<Named>, limit| named.is_some_and(|of| of.cell >= limit);
        self.columns[..REQUIRED].iter().any(|named| is_late(named, REQUIRED))
            || is_late(&self.columns[REQUIRED], COLUMNS.len())
    }

    /// Whether it has the required names side by side, in another order than [`COLUMNS`].
    pub(super) fn lists_another_order(&self) -> bool {
        let cells = self.columns[..REQUIRED].iter().flatten().map(|named| named.cell);
        let ends = cells.clone().min().zip(cells.clone().max());
        !cells.is_sorted() && ends.is_some_and(|(first, last)| last - first < REQUIRED)
    }

    pub(super) fn check(&self) -> Result<(), Cause> {
        match self.columns[..REQUIRED].iter().position(Option::is_none) {
            Some(column) => Err(Cause::UnnamedColumn(COLUMNS[column])),
            None => self.repeated.map_or(Ok(()), |name| Err(Cause::RepeatedColumn(name))),
        }
    }
}

/// Which of the [`COLUMNS`] a name such as `X`, `pos_x`, `x/cm` or `Person ID` means.
fn identify(cell: usize, name: &str) -> Option<(usize, Named)> {
    let name = name.to_lowercase();
    let words = name.split(|c| !is_in_word(c)).filter(|word| !word.is_empty());
    let mut words = Vec::from_iter(words);
    let unit = UNITS.into_iter().find(|unit| words.len() > 1 && words.last() == Some(unit));
    words.truncate(words.len() - usize::from(unit.is_some()));
    let name = words.concat();

    let is_subject = |word: &str| {
        ["person", "pers", "ped", "pedestrian", "agent", "track", "object", "player"]
            .contains(&word)
    };
    let is_axis = |axis: &str| {
        let rest = name.strip_prefix(axis).or(name.strip_suffix(axis));
        rest.is_some_and(|rest| ["", "pos", "position", "coord", "coordinate"].contains(&rest))
    };
    let column = match name.as_str() {
        "id" => 0,
        _ if is_subject(name.strip_suffix("id").unwrap_or(&name)) => 0,
        "frame" | "fr" | "frameid" | "frameno" | "framenr" | "framenumber" | "frameindex" => 1,
        _ => (2..5).find(|&column| is_axis(COLUMNS[column]))?,
    };
    Some((column, Named { cell, unit, is_exact: name == COLUMNS[column] }))
}
