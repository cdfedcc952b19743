//! Saving a server, and restoring it in a new process.
//!
//! [`Server::save`](crate::Server::save) makes a [`Save`], and
//! [`ServerBuilder::restore`](crate::ServerBuilder::restore) starts from one. Actors keep their ids,
//! and clients that [retry](crate::ClientBuilder::retry) resume as the same players. Every later release
//! opens the files that this one writes.
//!
//! ```
//! use repnet::prelude::*;
//! use repnet::save::Save;
//!
//! #[derive(Replicate, Default)]
//! struct Score(u32);
//!
//! let protocol = Protocol::builder("pong").component::<Score>().build()?;
//! let mut server = Server::builder(&protocol).build()?;
//! let score = server.world_mut().spawn_everywhere(Score(7))?.id();
//! let file = server.save()?.into_bytes();
//!
//! let unix_seconds = 1_800_000_000;
//! let server = Server::builder(&protocol).restore(Save::from_bytes(file)?, unix_seconds).build()?;
//! assert_eq!(server.world().get::<Score>(score)?.0, 7);
//! # Ok::<(), Error>(())
//! ```

mod capture;
mod file;
mod format;
mod restore;
mod saver;
mod start;
mod types;

pub use crate::save_error::SaveError;
pub use file::Save;

pub(crate) use saver::Saver;
