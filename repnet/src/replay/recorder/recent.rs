//! The last seconds of a recording, in memory.
//!
//! It has no keyframes. A tick that grows too old is applied to one state, which a clip starts from.

use super::{Output, WrittenTick};
use crate::authority::LevelChange;
use crate::replay::format::{
    ChunkKind, ChunkWriter, Cursor, Description, Loaded, TickWriter, write_level_change,
};
use crate::replay::{Clip, ReplayError};
use miniz_oxide::deflate::CompressionLevel;
use repnet_netcore::Tick;
use repnet_timeline::TickRate;
use std::any::Any;
use std::collections::VecDeque;
use std::time::Duration;

/// A server chooses its own rate, and so how many ticks a second is. Older ones go past this.
const MAX_BYTES: usize = 256 << 20;
/// A buffer that a much larger tick has left is not used again.
const SLACK_BYTES: usize = 1024;

#[derive(Default)]
struct KeptTick {
    bytes: Vec<u8>,
    levels: Vec<LevelChange>,
}

impl KeptTick {
    fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity() + size_of_val(&self.levels[..])
    }
}

pub(in crate::replay) struct Recent {
    description: Description,
    /// The world before the kept ticks, once one has been let go.
    start: Option<Loaded>,
    first_kept_tick: u64,
    kept: VecDeque<KeptTick>,
    kept_bytes: usize,
    length_ticks: usize,
    spare: KeptTick,
}

impl Recent {
    pub(in crate::replay) fn new(description: Description, first: Tick, length: Duration) -> Self {
        let (start, kept, kept_bytes, length_ticks, spare) = Default::default();
        let first_kept_tick = first.get();
        let mut recent =
            Self { description, start, first_kept_tick, kept, kept_bytes, length_ticks, spare };
        recent.set_length(length);
        recent
    }

    pub(in crate::replay) fn set_length(&mut self, length: Duration) {
        let rate = TickRate::new(self.description.ticks_per_second);
        self.length_ticks = rate.ticks_in(length).ceil() as usize;
    }

    fn let_go_of_old(&mut self) -> Result<(), ReplayError> {
        while (self.kept.len() > self.length_ticks || self.kept_bytes > MAX_BYTES)
            && let Some(old) = self.kept.pop_front()
        {
            let start = self.start.get_or_insert_default();
            let applied = start.apply(&mut Cursor(&old.bytes), &self.description, usize::MAX);
            applied
                .and_then(|()| old.levels.iter().try_for_each(|it| start.state.levels.apply(it)))
                .map_err(|flaw| flaw.at(0))?;
            self.first_kept_tick += 1;
            self.kept_bytes -= old.heap_bytes();
            self.spare = old;
        }
        Ok(())
    }

    pub(in crate::replay) fn clip(&mut self) -> Result<Clip, ReplayError> {
        self.let_go_of_old()?;
        let (mut ticks, mut levels, mut count) = (Vec::new(), Vec::new(), 0u32);
        // A keyframe is a tick that makes a world from nothing, as a file's first has to.
        if let Some(Loaded { state, .. }) = &self.start {
            count = 1;
            TickWriter::new(&mut ticks).keyframe(state);
            state.levels.remake().for_each(|change| write_level_change(&mut levels, 1, &change));
        }
        let first = self.first_kept_tick - u64::from(count);
        for tick in &self.kept {
            count += 1;
            ticks.extend_from_slice(&tick.bytes);
            tick.levels.iter().for_each(|it| write_level_change(&mut levels, count.into(), it));
        }
        if count == 0 {
            return Err(ReplayError::Empty);
        }
        // Compressing would take most of the time, and a clip is taken in a frame.
        let mut file =
            ChunkWriter::new(Box::new(Vec::<u8>::new()), CompressionLevel::NoCompression)?;
        file.write(ChunkKind::DESCRIPTION, (first, 0), &self.description.write())?;
        if !levels.is_empty() {
            file.write(ChunkKind::LEVELS, (first, 0), &levels)?;
        }
        file.write(ChunkKind::TICKS, (first, count), &ticks)?;
        file.write(ChunkKind::END, (first + u64::from(count), 0), &[])?;
        let bytes = file.sink.and_then(|sink| (sink as Box<dyn Any>).downcast::<Vec<u8>>().ok());
        Ok(Clip::new(*bytes.expect("it was given a Vec")))
    }
}

impl Output for Recent {
    fn add(&mut self, tick: WrittenTick<'_>) -> Result<(), ReplayError> {
        let mut kept = std::mem::take(&mut self.spare);
        kept.bytes.clear();
        kept.bytes.extend_from_slice(tick.bytes);
        kept.bytes.shrink_to(4 * tick.bytes.len() + SLACK_BYTES);
        kept.levels = tick.levels.to_vec();
        self.kept_bytes += kept.heap_bytes();
        self.kept.push_back(kept);
        self.let_go_of_old()
    }
}
