//! The recent past of whole actors: what a server sent, or what a client received.

mod deliveries;
mod lead;
mod motion;
mod past;
mod recorder;
mod rewind;
mod screen;
mod ticks;
mod word_log;

pub use motion::Motion;
pub use past::{Trail, TrailUpdate};
pub use recorder::{RecordedActors, Recorder};
pub use rewind::Rewind;
pub use screen::Screen;
pub use word_log::{LatestWords, WordLog};
