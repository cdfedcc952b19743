//! Turning the server's ticks into chunks.

mod actors;
mod ticks;

use super::ReplayError;
use super::format::{ChunkKind, ChunkWriter, Description, Sink, TickWriter};
use crate::Protocol;
use crate::authority::{Authority, TickView};
use crate::context::Context;
use repnet_reppropagate::Source;
use std::any::Any;
use std::fmt;
use ticks::Ticks;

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

pub(super) struct Recorder {
    file: ChunkWriter,
    ticks: Ticks,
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
        protocol: &Protocol,
        cx: &Context,
        sink: Box<dyn Sink>,
    ) -> Result<Self, ReplayError> {
        let description = Description::of(protocol, cx.ticks_per_second);
        let (first_tick, described) = (cx.tick.get(), description.write());
        // Better to refuse now than to write a file that cannot be opened.
        Description::read(&described).map_err(|flaw| flaw.at(0))?;
        let mut file = ChunkWriter::new(sink)?;
        file.write(ChunkKind::DESCRIPTION, (first_tick, 0), &described)?;
        Ok(Self {
            file,
            ticks: Ticks::new(description, protocol),
            first_tick,
            pending: (first_tick, 0),
            contents: Vec::with_capacity(CHUNK_BYTES),
            levels: Vec::new(),
            keyframe_in_bytes: MIN_KEYFRAME_GAP_BYTES,
            keyframe: Vec::new(),
            keyframe_fed_bytes: 0,
        })
    }

    /// Captures the world's tick, and records it. After an error it writes nothing more.
    pub(super) fn capture(
        &mut self,
        authority: &mut Authority,
        cx: &mut Context,
        source: &mut Source,
    ) -> Result<(), ReplayError> {
        self.ticks.note_spawns(&authority.view(cx));
        authority.capture(cx, source);
        self.record(&authority.view(cx), source, cx.ticks_per_second)
            .inspect_err(|_| self.file.sink = None)
    }

    fn record(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        ticks_per_second: u32,
    ) -> Result<(), ReplayError> {
        let start = self.contents.len();
        if let Err(error) = self.ticks.write(view, source, TickWriter::new(&mut self.contents)) {
            self.contents.truncate(start);
            return self.write_ticks().and(Err(error));
        }
        let is_first = self.pending == (self.first_tick, 0);
        self.pending.1 += 1;
        self.ticks.write_levels(view, is_first, self.pending.1.into(), &mut self.levels);
        let bytes = self.contents.len() - start + TICK_BYTES;
        self.keyframe_in_bytes = self.keyframe_in_bytes.saturating_sub(bytes);
        let slice_bytes = self.keyframe.len().div_ceil(KEYFRAME_SLICES).max(CHUNK_BYTES);
        let slice = self.keyframe[self.keyframe_fed_bytes..].get(..slice_bytes);
        if self.keyframe_in_bytes == 0 {
            self.write_ticks()?;
            TickWriter::new(&mut self.keyframe).keyframe(&self.ticks.state);
            self.ticks.write_levels_of_keyframe(&mut self.levels);
            let gap =
                (self.keyframe.len() + self.levels.len()).saturating_mul(TICKS_PER_KEYFRAME_BYTE);
            self.keyframe_in_bytes = gap.max(MIN_KEYFRAME_GAP_BYTES);
        } else if self.pending.1 >= ticks_per_second {
            self.write_ticks()?;
        } else if let Some(slice) = slice {
            self.file.feed(slice);
            self.keyframe_fed_bytes += slice_bytes;
        } else if self.contents.len() >= CHUNK_BYTES {
            self.write_ticks()?;
        }
        Ok(())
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
