//! Recording a match, and playing it back.
//!
//! [`Server::start_recording`](crate::Server::start_recording) writes a replay. [`Playback`] plays
//! one into a [`World`](crate::World) for the game's own code to show, and [`Replay`] reads one
//! without the game's types. Every later release opens the files that this one writes.
//!
//! A client [records](crate::Client::start_recording) what it receives. Either end can
//! [keep its last seconds](crate::Client::keep_recent) in memory, and play a [`Clip`] of them.
//!
//! ```
//! use repnet::prelude::*;
//! use repnet::replay::{Playback, Replay};
//! use std::io::Cursor;
//! use std::time::Duration;
//!
//! #[derive(Replicate, Default)]
//! struct Score(u32);
//!
//! let protocol = Protocol::builder("pong").component::<Score>().build()?;
//! let mut server = Server::builder(&protocol).build()?;
//! server.start_recording(Vec::new())?;
//! let score = server.world_mut().spawn_everywhere(Score(0))?.id();
//! for tick in 1..=100 {
//!     server.world_mut().get_mut::<Score>(score)?.0 = tick;
//!     server.send(Duration::from_secs(tick.into()) / 30)?;
//! }
//! let file: Vec<u8> = server.stop_recording()?.into_writer().expect("it was a Vec");
//!
//! let mut playback = Playback::new(&protocol, Replay::open(Cursor::new(file))?)?;
//! playback.seek(Tick::new(42))?;
//! assert_eq!(playback.world().get::<Score>(score)?.0, 42);
//! # Ok::<(), Error>(())
//! ```

mod actor;
mod client_tape;
mod clip;
mod component;
mod edits;
mod flaw;
mod format;
mod levels;
mod playback;
mod reader;
mod recorder;
mod run;
mod slots;
mod state;
mod tape;
mod totals;

pub use crate::replay_error::ReplayError;
pub use actor::RecordedActor;
pub use clip::Clip;
pub use component::RecordedComponent;
pub use playback::Playback;
pub use reader::Replay;
pub use recorder::Recording;
pub use totals::Totals;

pub(crate) use client_tape::ClientTape;
pub(crate) use tape::Tape;

/// A save describes its types, and holds their values, as a replay does.
#[cfg(feature = "save")]
pub(crate) mod stored {
    pub(crate) use super::flaw::Flaw;
    pub(crate) use super::format::{Cursor, Put, checked, read_components, write_components};
    pub(crate) use super::playback::binding::{BoundComponent, bind, field_name};
    pub(crate) use super::playback::patch::Patcher;
    pub(crate) use super::state::Content;
}
