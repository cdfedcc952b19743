use super::Trace;
use std::io;

/// Why a trace could not be read.
#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    /// The file could not be opened or read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is over [`Trace::MAX_BYTES`].
    #[error("it is over the limit of {} MiB", Trace::MAX_BYTES >> 20)]
    TooLarge,
    /// It is a spreadsheet, an archive, or another file with control bytes and no trace.
    #[error("it is not text: save it as CSV or plain text, uncompressed")]
    NotText,
    /// It has nothing but titles, comments and blank lines.
    #[error("it has no rows of `id frame x y [z]`")]
    NoRows,
    /// Something is wrong with the line of this number.
    #[error("line {0}: {1}")]
    Line(usize, Cause),
}

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("`{0}` is missing: a row is `id frame x y [z]`, or as the header row names them")]
    Missing(&'static str),
    #[error("`{0}` is {1:?}, which is not a finite number")]
    NotANumber(&'static str, String),
    #[error("`frame` is {0:?}, which is not a whole number")]
    NotAFrame(String),
    #[error("`{0}` is {1:?}, over the limit of {km} km from the origin", km = Trace::MAX_METRES / 1e3)]
    TooFar(&'static str, String),
    #[error(
        "it has {found} cells where {expected} are expected: name every column in a header row, \
         leave no cell empty between spaces, and quote any cell that holds the separator"
    )]
    CellCount { found: usize, expected: usize },
    #[error("{0:?} looks like a row of totals, not an id: remove the row, or rename the id")]
    Summary(String),
    #[error("a quotation mark is never closed")]
    OpenQuote,
    #[error("it is over the limit of {} MiB for a row", Trace::MAX_LINE_BYTES >> 20)]
    TooLong,
    #[error("{0:?} has a thousands separator: save the numbers without one")]
    Grouped(String),
    #[error(
        "{0:?} and a number on line {1} differ in their decimal mark, so one may be a thousands \
         separator: save the numbers without those, and with one mark"
    )]
    MixedMarks(String, usize),
    #[error(
        "the comma in {0:?} may be a decimal mark or a thousands separator: save the numbers with \
         a decimal point and no thousands separator"
    )]
    AmbiguousComma(String),
    #[error("the header row names no `{0}` column (if the line is a title, start it with #)")]
    UnnamedColumn(&'static str),
    #[error(
        "it lists the columns in another order than `id frame x y`, but does not match the rows: \
         make it a header row with one name for each cell, or remove it"
    )]
    OtherOrder,
    #[error("its id is a word and all the others are numbers")]
    LoneWord,
    #[error("{0} (if the line is a title, start it with #)")]
    MayBeTitle(Box<Cause>),
    #[error("the header row names two `{0}` columns")]
    RepeatedColumn(&'static str),
    #[error("the header row gives `{0}` in {1}, but positions are being read in {2}")]
    OtherUnit(&'static str, String, &'static str),
    #[error("line {0} has the same id and frame, at another position")]
    Contradicts(usize),
    #[error("the trace is over the limit of {} rows", Trace::MAX_ROWS)]
    TooManyRows,
    #[error("frame {0} takes the trace over the limit of {max} frames", max = Trace::MAX_FRAMES)]
    TooManyFrames(i64),
}

/// As much of a cell as a message should show.
pub(super) fn excerpt(cell: &str) -> String {
    cell.chars().take(40).collect()
}
