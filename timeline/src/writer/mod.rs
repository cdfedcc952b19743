//! Values that a client writes, drawn by that client's timing and not by when they reached the server.
//!
//! ```text
//! written    a   b   c   d          evenly, by the writer's clock
//! arrived       a     bc    d       the server takes each at once
//! drawn           a   b   c   d     as far apart as they were written
//! ```

mod clock;
mod handover;
mod stamp;

pub use clock::WriterClock;
pub use handover::Handover;
pub use stamp::WriteStamp;

/// When nobody times a value any more, its lead over the server's ticks shrinks by this much in each.
pub(crate) const LEAD_FADE: f64 = 0.25;
