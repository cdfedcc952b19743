use super::flaw::Flaw;
use super::format::{
    AT_KEYFRAME, Chunk, ChunkKind, ChunkReader, Cursor, Description, LevelReader, Loaded,
    changes_map,
};
use super::state::State;
use super::{RecordedActor, RecordedComponent, ReplayError};
use crate::Level;
use repnet_netcore::{ActorId, Tick};
use std::fmt;
use std::io::{Read, Seek};

const DEFAULT_LIMIT_BYTES: usize = 1 << 30;

/// A replay file, read without the game's types. It holds the world at one tick.
///
/// Its memory follows the size of that world, and not the length of the file. Give it to a
/// [`Playback`](super::Playback) to drive a [`World`](crate::World).
#[doc(alias = "demo")]
pub struct Replay<R> {
    file: ChunkReader<R>,
    pub(super) description: Description,
    /// Where the chunks after the description start.
    start_offset: u64,
    pub(super) loaded: Loaded,
    position: Position,
    /// A tick was left half applied.
    pub(super) is_lost: bool,
}

/// What is to be read next.
#[derive(Default)]
struct Position {
    tick: u64,
    /// The chunk that holds that tick, if it is loaded, and its contents from `read_bytes` on.
    chunk: Option<Chunk>,
    contents: Vec<u8>,
    read_bytes: usize,
    next_offset: u64,
    /// What becomes of levels in that chunk's ticks.
    levels: LevelReader,
    /// Whether the state is a keyframe's, which has yet to get its levels.
    lacks_levels: bool,
}

impl Position {
    /// Applies what becomes of levels in the tick that is being read from `chunk`.
    fn step_levels(
        &mut self,
        loaded: &mut Loaded,
        chunk: &Chunk,
        limit_bytes: usize,
    ) -> Result<(), Flaw> {
        if std::mem::take(&mut self.lacks_levels) {
            loaded.apply_levels(&mut self.levels, AT_KEYFRAME, limit_bytes)?;
            loaded.edits.levels.clear();
        }
        let when = self.tick - chunk.ticks().start + 1;
        while when == 1 && self.levels.next(AT_KEYFRAME)?.is_some() {}
        loaded.apply_levels(&mut self.levels, when, limit_bytes)?;
        let is_whole = self.levels.is_empty() || self.tick + 1 < chunk.ticks().end;
        is_whole.then_some(()).ok_or(Flaw::Damage("a level changes in no tick of its chunk"))
    }
}

impl<R: Read + Seek> Replay<R> {
    /// Opens a replay at its first tick. A `File` needs no buffer around it.
    ///
    /// It checks the header of every chunk. Damage inside one is found when that chunk is reached.
    ///
    /// # Errors
    ///
    /// [`ReplayError::Foreign`], [`ReplayError::Newer`], [`ReplayError::Empty`],
    /// [`ReplayError::Damaged`], [`ReplayError::TooLarge`] or [`ReplayError::Read`].
    pub fn open(source: R) -> Result<Self, ReplayError> {
        Self::open_within(source, DEFAULT_LIMIT_BYTES)
    }

    /// Like [`open`](Self::open), with a limit other than 1 GiB on the memory of the world at one
    /// tick, and on that of one chunk.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_within(source: R, limit_bytes: usize) -> Result<Self, ReplayError> {
        let (mut file, chunk) = ChunkReader::open(source, limit_bytes)?;
        let description = Description::read(&file.load(&chunk)?);
        let mut replay = Self {
            description: description.map_err(|flaw| flaw.at(chunk.offset))?,
            start_offset: chunk.end(),
            loaded: Loaded::default(),
            position: Position {
                tick: file.ticks.start,
                next_offset: chunk.end(),
                ..Position::default()
            },
            is_lost: false,
            file,
        };
        replay.step().map(|_| replay)
    }

    /// Goes to the next tick. Returns false, and stays, at the last.
    ///
    /// # Errors
    ///
    /// [`ReplayError::Damaged`], [`ReplayError::TooLarge`] or [`ReplayError::Read`]. After damage
    /// in the middle of a tick it gives [`ReplayError::Lost`] until the next seek.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        let Some(chunk) = self.load_next()? else { return Ok(false) };
        let position = &mut self.position;
        let mut input = Cursor(&position.contents[position.read_bytes..]);
        let is_last = position.tick + 1 == chunk.ticks().end;
        let applied = self.loaded.apply(&mut input, &self.description, self.file.limit_bytes);
        let applied = applied.and_then(|()| if is_last { expect_end(input) } else { Ok(()) });
        position.read_bytes = position.contents.len() - input.0.len();
        let applied = applied.map_err(|flaw| flaw.at(chunk.offset)).and_then(|()| {
            let stepped = position.step_levels(&mut self.loaded, &chunk, self.file.limit_bytes);
            stepped.map_err(|flaw| flaw.at(position.levels.offset))
        });
        if let Err(error) = applied {
            (self.is_lost, self.loaded) = (true, Loaded::default());
            return Err(error);
        }
        position.tick += 1;
        position.chunk = Some(chunk).filter(|_| !is_last);
        Ok(true)
    }

    /// Goes to any tick, by way of the keyframe before it. After an error it may stand at another.
    ///
    /// # Errors
    ///
    /// [`ReplayError::NoSuchTick`], [`ReplayError::Damaged`], [`ReplayError::TooLarge`] or
    /// [`ReplayError::Read`].
    pub fn seek(&mut self, tick: Tick) -> Result<(), ReplayError> {
        self.seek_from(tick, None)
    }

    /// Puts the state that it leaves into `left`, if that is given and the tick exists.
    pub(super) fn seek_from(
        &mut self,
        tick: Tick,
        left: Option<&mut Option<State>>,
    ) -> Result<(), ReplayError> {
        if !self.file.ticks.contains(&tick.get()) {
            let (first, last) = (self.first_tick(), self.last_tick());
            return Err(ReplayError::NoSuchTick { tick, first, last });
        }
        let keyframe = self.file.keyframe_before(tick.get())?;
        let from = keyframe.map_or(self.file.ticks.start, |keyframe| keyframe.ticks().start);
        if self.is_lost || !(from..=tick.get() + 1).contains(&self.position.tick) {
            let loaded =
                keyframe.map_or(Ok(Loaded::default()), |chunk| self.load_keyframe(&chunk))?;
            let old = std::mem::replace(&mut self.loaded, loaded);
            let next_offset = keyframe.map_or(self.start_offset, |keyframe| keyframe.end());
            self.position = Position {
                tick: from,
                next_offset,
                lacks_levels: keyframe.is_some(),
                ..Position::default()
            };
            self.is_lost = false;
            if let Some(left) = left {
                *left = Some(old.state);
            }
        } else if let Some(left) = left {
            *left = Some(self.loaded.state.clone());
        }
        while self.position.tick <= tick.get() && self.step()? {}
        Ok(())
    }

    /// Checks the chunks that come before the next tick, and that playing passes over.
    pub(super) fn check_passed_chunks(&mut self) -> Result<(), ReplayError> {
        let mut offset = self.position.next_offset;
        while self.position.chunk.is_none()
            && let Some(chunk) = self.file.other_than_ticks(offset)?
        {
            match chunk.is_keyframe() {
                true => drop(self.load_keyframe(&chunk)?),
                false => drop(self.file.load(&chunk)?),
            }
            offset = chunk.end();
        }
        Ok(())
    }

    pub(super) fn next_changes_map(&mut self) -> Result<bool, ReplayError> {
        let has_next = self.load_next()?.is_some();
        Ok(has_next && changes_map(&self.position.contents[self.position.read_bytes..]))
    }

    /// The chunk that holds the next tick, if there is one.
    fn load_next(&mut self) -> Result<Option<Chunk>, ReplayError> {
        if self.is_lost {
            return Err(ReplayError::Lost);
        }
        let Position { tick, chunk, next_offset, .. } = self.position;
        if chunk.is_none() && tick < self.file.ticks.end {
            let chunk = self.file.ticks_from(next_offset, tick)?;
            let levels = match self.file.before(ChunkKind::LEVELS, next_offset, &chunk)? {
                Some(levels) => LevelReader::new(levels.offset, self.file.load(&levels)?),
                None => LevelReader::default(),
            };
            let (contents, next_offset) = (self.file.load(&chunk)?, chunk.end());
            self.position = Position {
                chunk: Some(chunk),
                contents,
                read_bytes: 0,
                next_offset,
                levels,
                ..self.position
            };
        }
        Ok(self.position.chunk)
    }

    fn load_keyframe(&mut self, chunk: &Chunk) -> Result<Loaded, ReplayError> {
        let (contents, mut loaded) = (self.file.load(chunk)?, Loaded::default());
        let mut input = Cursor(&contents);
        let applied = loaded.apply(&mut input, &self.description, self.file.limit_bytes);
        applied.and_then(|()| expect_end(input)).map_err(|flaw| flaw.at(chunk.offset))?;
        Ok(loaded)
    }
}

fn expect_end(input: Cursor<'_>) -> Result<(), Flaw> {
    input.0.is_empty().then_some(()).ok_or(Flaw::Damage("a chunk holds more than its ticks"))
}

impl<R> Replay<R> {
    /// The name of the protocol that was recorded.
    pub fn game(&self) -> &str {
        &self.description.game
    }

    /// The version that the game gave its protocol, or nothing.
    pub fn game_version(&self) -> &str {
        &self.description.version
    }

    /// The [revision](crate::ProtocolBuilder::revision) of the protocol that it was recorded with.
    pub fn revision(&self) -> Option<u32> {
        self.description.revision
    }

    /// The server's rate.
    pub fn ticks_per_second(&self) -> u32 {
        self.description.ticks_per_second
    }

    /// The server's tick when the recording began.
    pub fn first_tick(&self) -> Tick {
        Tick::new(self.file.ticks.start)
    }

    /// The last tick that is whole in the file.
    pub fn last_tick(&self) -> Tick {
        Tick::new(self.file.ticks.end) - 1
    }

    /// Whether the file lacks its end, as after a crash or while it is still being recorded.
    pub fn is_cut_short(&self) -> bool {
        self.file.is_cut_short
    }

    /// The types of component that it describes.
    pub fn components(&self) -> impl Iterator<Item = RecordedComponent<'_>> {
        self.description.components.iter().map(RecordedComponent)
    }

    /// The tick that it stands at.
    pub fn tick(&self) -> Tick {
        (Tick::new(self.position.tick) - 1).max(self.first_tick())
    }

    /// The map at this tick, if the server named one.
    pub fn map(&self) -> Option<&str> {
        self.loaded.state.map.name.as_deref()
    }

    /// The levels that the server had at this tick.
    pub fn levels(&self) -> impl Iterator<Item = &Level> {
        self.loaded.state.levels.iter().map(|(level, _)| level)
    }

    /// How many actors there are at this tick.
    pub fn actor_count(&self) -> usize {
        self.loaded.state.actors.len()
    }

    /// The actors at this tick.
    pub fn actors(&self) -> impl Iterator<Item = RecordedActor<'_>> {
        let description = &self.description;
        self.loaded.state.actors.iter().map(|(_, actor)| RecordedActor { description, actor })
    }

    /// One actor, if it is there at this tick.
    pub fn actor(&self, id: ActorId) -> Option<RecordedActor<'_>> {
        let actor = self.loaded.state.actors.get(*self.loaded.slots.get(&id)?)?;
        Some(RecordedActor { description: &self.description, actor })
    }
}

impl<R> fmt::Debug for Replay<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut replay = f.debug_struct("Replay");
        replay.field("game", &self.game()).field("tick", &self.tick()).finish_non_exhaustive()
    }
}
