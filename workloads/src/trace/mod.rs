//! Recorded movement, read as people save it.

mod cells;
mod error;
mod header;
mod layout;
mod number;
mod rows;
mod text;

pub use error::TraceError;

use error::Cause;
use rows::Row;
use std::io::Read;

/// What a trace's coordinates count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Centimetres.
    Centimetres,
    /// Metres.
    #[default]
    Metres,
}

impl Unit {
    /// Each of them.
    pub const ALL: [Self; 2] = [Self::Centimetres, Self::Metres];

    /// Its symbol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Centimetres => "cm",
            Self::Metres => "m",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.name() == name)
    }

    fn per_metre(self) -> f64 {
        match self {
            Self::Centimetres => 100.0,
            Self::Metres => 1.0,
        }
    }
}

/// Where someone was in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    /// From 0.
    pub(crate) frame: u32,
    /// People are numbered as they appear, whatever the file calls them and however it is sorted.
    pub(crate) person: u32,
    /// In metres.
    pub(crate) position: [f64; 3],
}

/// Who was where in each frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// By frame, and then by person.
    pub(crate) points: Vec<Point>,
    /// By person.
    pub(crate) last_frames: Vec<u32>,
}

impl Trace {
    /// The largest file.
    pub const MAX_BYTES: u64 = 256 << 20;
    /// The longest row.
    pub const MAX_LINE_BYTES: usize = 1 << 20;
    /// The most rows.
    pub const MAX_ROWS: usize = 2_000_000;
    /// The most frames from the first to the last, with those that have no row.
    pub const MAX_FRAMES: usize = 500_000;
    /// The largest coordinate.
    pub const MAX_METRES: f64 = 1e7;

    /// Reads rows of `id frame x y [z]`. Without a `unit`, it takes the header row's, or metres.
    pub fn read(file: impl Read, unit: Option<Unit>) -> Result<Self, TraceError> {
        let text = text::read(file)?;
        // What is wrong with some line of a spreadsheet or an archive is no help.
        let is_binary = || text.iter().any(|&byte| byte < b'\t');
        let rows = rows::read(&text, unit);
        Self::of_rows(rows.map_err(|error| if is_binary() { TraceError::NotText } else { error })?)
    }

    fn of_rows(mut rows: Vec<Row>) -> Result<Self, TraceError> {
        let first_frame = rows.iter().map(|row| row.frame).min().ok_or(TraceError::NoRows)?;
        rows.sort_unstable_by_key(|row| (row.id, row.frame, row.line));
        rows.dedup_by_key(|row| (row.id, row.frame, row.position));
        if let Some([a, b]) = rows.array_windows().find(|[a, b]| (a.id, a.frame) == (b.id, b.frame))
        {
            return Err(TraceError::Line(b.line as usize, Cause::Contradicts(a.line as usize)));
        }
        let mut tracks = Vec::from_iter(rows.chunk_by(|a, b| a.id == b.id));
        let content = |row: &Row| (row.frame, row.position.map(f64::to_bits));
        tracks.sort_unstable_by(|a, b| a.iter().map(content).cmp(b.iter().map(content)));

        let frame = |row: &Row| (row.frame - first_frame) as u32;
        let mut points = Vec::with_capacity(rows.len());
        for (track, person) in tracks.iter().zip(0..) {
            let point = |row: &Row| Point { frame: frame(row), person, position: row.position };
            points.extend(track.iter().map(point));
        }
        points.sort_unstable_by_key(|point| (point.frame, point.person));
        let last_frames = tracks.iter().filter_map(|track| track.last()).map(frame).collect();
        Ok(Self { points, last_frames })
    }

    /// How many ids it has.
    pub fn people(&self) -> usize {
        self.last_frames.len()
    }

    /// How many frames it has from the first to the last.
    pub fn frames(&self) -> usize {
        self.points.last().map_or(0, |point| point.frame as usize + 1)
    }

    /// The most people that are there in one frame.
    pub fn most_at_once(&self) -> usize {
        let mut last_frames = self.last_frames.clone();
        last_frames.sort_unstable();
        let present = |point: &Point| {
            let gone = last_frames.partition_point(|&last| last < point.frame);
            (point.person as usize + 1).saturating_sub(gone)
        };
        self.points.iter().map(present).max().unwrap_or(0)
    }
}
