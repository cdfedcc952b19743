//! The chunk that says what became of levels in the ticks of the chunk after it.

use super::{Cursor, Put};
use crate::authority::LevelChange;
use crate::replay::flaw::Flaw;
use crate::{Level, LevelId};
use repnet_netcore::ActorId;

/// When the changes happen that make the levels of a keyframe. A chunk's ticks count from 1.
pub(crate) const AT_KEYFRAME: u64 = 0;

pub(crate) fn write_level_change(out: &mut Vec<u8>, when: u64, change: &LevelChange) {
    let mut head = |kind: u64, level: LevelId| {
        out.put_varint(when);
        out.put_varint(level.get() << 2 | kind);
    };
    match *change {
        LevelChange::Loaded(ref level) => {
            head(0, level.id);
            out.put_bytes(level.name.as_bytes());
        }
        LevelChange::Unloaded(level) => head(1, level),
        LevelChange::Gone(level, actor) => {
            head(2, level);
            out.put_varint(actor.to_bits());
        }
        LevelChange::TornOff(level, actor) => {
            head(3, level);
            out.put_varint(actor.to_bits());
        }
    }
}

/// A chunk's contents, and how far they have been read.
#[derive(Debug, Default)]
pub(crate) struct LevelReader {
    /// Of the chunk in its file.
    pub(crate) offset: u64,
    contents: Vec<u8>,
    read_bytes: usize,
}

impl LevelReader {
    pub(crate) fn new(offset: u64, contents: Vec<u8>) -> Self {
        Self { offset, contents, read_bytes: 0 }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.read_bytes == self.contents.len()
    }

    /// The next change, if it happens `when`.
    pub(crate) fn next(&mut self, when: u64) -> Result<Option<LevelChange>, Flaw> {
        let mut input = Cursor(&self.contents[self.read_bytes..]);
        if self.is_empty() || input.varint()? != when {
            return Ok(None);
        }
        let head = input.varint()?;
        let id = LevelId::new(head >> 2);
        let change = match head & 3 {
            0 => LevelChange::Loaded(Level { id, name: input.text()?.into() }),
            1 => LevelChange::Unloaded(id),
            2 => LevelChange::Gone(id, ActorId::from_bits(input.varint()?)),
            _ => LevelChange::TornOff(id, ActorId::from_bits(input.varint()?)),
        };
        self.read_bytes = self.contents.len() - input.0.len();
        Ok(Some(change))
    }
}
