//! Turning a server's ticks, or what a client has received, into chunks.
//!
//! ```text
//!  a server's tick ──────────────► Ticks ─────────┐             ┌─► Recorder: a file
//!                                                 ├─WrittenTick─┤
//!  a client's notes ──► Sorter ──► ReceivedTicks ─┘             └─► Recent: clips
//! ```

mod actors;
mod received;
mod recent;
mod sorter;
mod ticks;

pub(super) use received::ReceivedTicks;
pub(super) use recent::Recent;
pub(super) use sorter::Close;
pub(super) use ticks::Ticks;

use super::ReplayError;
use super::format::{
    AT_KEYFRAME, ChunkKind, ChunkWriter, Description, Put, Sink, TickWriter, write_level_change,
};
use super::state::State;
use crate::authority::LevelChange;
use crate::reflect::{WireInput, copy_parts};
use miniz_oxide::deflate::CompressionLevel;
use repnet_netcore::{ActorId, Tick};
use std::any::Any;
use std::fmt;

/// A chunk ends after a second, or once it has this much, which spreads the work of compressing.
const CHUNK_BYTES: usize = 64 << 10;
/// A keyframe is due when the ticks since the last one are this many times its size. That bounds
/// both the share of keyframes in the file and the work of a seek, by the size of the world.
const TICKS_PER_KEYFRAME_BYTE: usize = 3;
const MIN_KEYFRAME_GAP_BYTES: usize = 32 << 10;
/// A large keyframe is compressed in this many ticks, so that no one of them has all of that work.
const KEYFRAME_SLICES: usize = 12;
/// What a tick counts for in that gap besides its bytes, so that idle ones add up.
const TICK_BYTES: usize = 32;

/// A recording that has ended well.
pub struct Recording {
    ticks: u64,
    bytes: u64,
    writer: Option<Box<dyn Sink>>,
}

impl Recording {
    /// How many ticks it holds.
    pub fn ticks(&self) -> u64 {
        self.ticks
    }

    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The writer that it was given, if that is a `W`.
    pub fn into_writer<W: 'static>(self) -> Option<W> {
        (self.writer? as Box<dyn Any>).downcast().ok().map(|writer| *writer)
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut recording = f.debug_struct("Recording");
        recording.field("ticks", &self.ticks).field("bytes", &self.bytes).finish_non_exhaustive()
    }
}

/// One tick as a file has it, and the state that it leaves.
pub(super) struct WrittenTick<'a> {
    bytes: &'a [u8],
    levels: &'a [LevelChange],
    state: &'a State,
}

/// Where ticks go.
pub(super) trait Output {
    fn add(&mut self, tick: WrittenTick<'_>) -> Result<(), ReplayError>;

    /// Keeps what it can after an error. It is given nothing more.
    fn abort(&mut self) {}
}

/// Appends a call, from its number, its actor and its arguments as the wire has them.
fn write_call(
    description: &Description,
    (number, actor, arguments): (usize, Option<ActorId>, &[u8]),
    scratch: &mut Vec<u8>,
    out: &mut Vec<u8>,
) -> Result<(), ReplayError> {
    let ((name, shape), mut input) = (&description.calls[number], WireInput::new(arguments, false));
    scratch.clear();
    let copied = copy_parts(std::slice::from_ref(shape), &mut input, scratch);
    copied.map_err(|_| ReplayError::Mismatch { name: name.to_string() })?;
    out.put_count(number);
    out.put_varint(actor.map_or(0, ActorId::to_bits));
    out.put_bytes(scratch);
    Ok(())
}

pub(super) struct Recorder {
    file: ChunkWriter,
    ticks_per_second: u32,
    first_tick: u64,
    /// The first tick and the count of the ticks in `contents`.
    pending: (u64, u32),
    contents: Vec<u8>,
    /// What became of levels in those ticks.
    levels: Vec<u8>,
    /// How many more bytes of ticks come before the next keyframe.
    keyframe_in_bytes: usize,
    /// One that comes before the pending ticks, and how much of it has been compressed.
    keyframe: Vec<u8>,
    keyframe_fed_bytes: usize,
}

impl Recorder {
    pub(super) fn new(
        description: &Description,
        first_tick: Tick,
        sink: Box<dyn Sink>,
    ) -> Result<Self, ReplayError> {
        description.check()?;
        let first_tick = first_tick.get();
        let mut file = ChunkWriter::new(sink, CompressionLevel::BestSpeed)?;
        file.write(ChunkKind::DESCRIPTION, (first_tick, 0), &description.write())?;
        Ok(Self {
            file,
            ticks_per_second: description.ticks_per_second,
            first_tick,
            pending: (first_tick, 0),
            contents: Vec::with_capacity(CHUNK_BYTES),
            levels: Vec::new(),
            keyframe_in_bytes: MIN_KEYFRAME_GAP_BYTES,
            keyframe: Vec::new(),
            keyframe_fed_bytes: 0,
        })
    }

    fn write_ticks(&mut self) -> Result<(), ReplayError> {
        let (first, count) = self.pending;
        if !self.keyframe.is_empty() {
            let rest = &self.keyframe[std::mem::take(&mut self.keyframe_fed_bytes)..];
            self.file.write(ChunkKind::KEYFRAME, (first, 0), rest)?;
            self.keyframe.clear();
        }
        if count > 0 && !self.levels.is_empty() {
            self.file.write(ChunkKind::LEVELS, (first, 0), &std::mem::take(&mut self.levels))?;
        }
        if count > 0 {
            self.pending = (first + u64::from(count), 0);
            self.file.write(ChunkKind::TICKS, (first, count), &self.contents)?;
            self.contents.clear();
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<Recording, ReplayError> {
        let ended =
            self.write_ticks().and_then(|()| self.file.write(ChunkKind::END, self.pending, &[]));
        let (ticks, writer) = (self.pending.0 - self.first_tick, self.file.sink.take());
        ended.map(|()| Recording { ticks, bytes: self.file.written_bytes, writer })
    }
}

impl Output for Recorder {
    fn add(&mut self, tick: WrittenTick<'_>) -> Result<(), ReplayError> {
        self.contents.extend_from_slice(tick.bytes);
        self.pending.1 += 1;
        for change in tick.levels {
            write_level_change(&mut self.levels, self.pending.1.into(), change);
        }
        let bytes = tick.bytes.len() + TICK_BYTES;
        self.keyframe_in_bytes = self.keyframe_in_bytes.saturating_sub(bytes);
        let slice_bytes = self.keyframe.len().div_ceil(KEYFRAME_SLICES).max(CHUNK_BYTES);
        let slice = self.keyframe[self.keyframe_fed_bytes..].get(..slice_bytes);
        if self.keyframe_in_bytes == 0 {
            self.write_ticks()?;
            TickWriter::new(&mut self.keyframe).keyframe(tick.state);
            for change in tick.state.levels.remake() {
                write_level_change(&mut self.levels, AT_KEYFRAME, &change);
            }
            let gap =
                (self.keyframe.len() + self.levels.len()).saturating_mul(TICKS_PER_KEYFRAME_BYTE);
            self.keyframe_in_bytes = gap.max(MIN_KEYFRAME_GAP_BYTES);
        } else if self.pending.1 >= self.ticks_per_second {
            self.write_ticks()?;
        } else if let Some(slice) = slice {
            self.file.feed(slice);
            self.keyframe_fed_bytes += slice_bytes;
        } else if self.contents.len() >= CHUNK_BYTES {
            self.write_ticks()?;
        }
        Ok(())
    }

    fn abort(&mut self) {
        // The game is told of the first error.
        let _ = self.write_ticks();
        self.file.sink = None;
    }
}

/// A panic keeps its last ticks, and leaves the file marked as cut short.
impl Drop for Recorder {
    fn drop(&mut self) {
        if self.file.sink.is_some() {
            let ended =
                if std::thread::panicking() { self.write_ticks() } else { self.finish().map(drop) };
            ended.unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }
}
