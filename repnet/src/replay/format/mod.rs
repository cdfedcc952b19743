//! Version 1 of the file format, as docs/replay-format.md describes it.
//!
//! Files outlive releases: what these modules read must never change, and none of it may depend on
//! the wire format.

mod bytes;
mod chunk;
mod description;
mod file;
mod levels;
mod read_tick;
mod types;
mod write_tick;

pub(super) use bytes::Numbers;
pub(crate) use bytes::{Cursor, Put};
pub(super) use chunk::{ChunkKind, ChunkWriter, Sink};
pub(super) use description::{Description, UNKNOWN_KIND};
pub(super) use file::{Chunk, ChunkReader};
pub(super) use levels::{AT_KEYFRAME, LevelReader, write_level_change};
pub(super) use read_tick::{Loaded, changes_map};
pub(super) use write_tick::{PartWriter, TickWriter};
#[cfg(feature = "save")]
pub(crate) use {
    chunk::checked,
    description::{read_components, write_components},
};

/// The sections that a tick can have, as bits of its first byte.
mod section {
    pub(super) const MAP: u8 = 1;
    pub(super) const ACTORS: u8 = 2;
    pub(super) const CALLS: u8 = 4;
    pub(super) const REMOVALS: u8 = 8;
    pub(super) const GONE: u8 = 16;
    pub(super) const ALL: u8 = 31;
}

/// The flags in the head of an actor's record.
const IS_NEW: u64 = 1;
const HAS_CONDITIONS: u64 = 2;
/// The bit above an actor's switches.
const PHYSICS: u64 = 1 << 16;
/// Where its standing starts, above that.
const STANDING_SHIFT: u32 = 17;
/// Every slot is below this.
const MAX_SLOTS: u64 = 1 << 26;
