//! What the source keeps for each actor. The part that every change touches is one cache line.

use super::Stamp;
use super::history::{Record, Streak};
use super::oversize::{Before, Snapshot};
use super::table::Table;
use crate::shape::ShapeId;
use crate::{ComponentId, Condition};
use repnet_netcore::ActorId;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Row {
    pub(super) changed: Stamp,
    /// The undo record of the change at `changed`.
    pub(super) record: Record,
    pub(super) streak: Streak,
    pub(super) shape: ShapeId,
    /// Where its words start in [`Words`].
    pub(super) words: u32,
    pub(super) extra: ExtraId,
    /// The conditions of the fields whose changes wait for release.
    pub(super) unreleased: Condition,
    flags: u8,
}

const _: () = assert!(size_of::<Row>() == 64);

impl Row {
    pub(super) const LIVE: u8 = 1;
    /// It is in the source's review list.
    pub(super) const QUEUED: u8 = 2;
    pub(super) const RATED: u8 = 4;
    pub(super) const FORCED: u8 = 8;
    pub(super) const OVERSIZE: u8 = 16;

    pub(super) const FREE: Self = Self {
        changed: 0,
        record: Record::SPAWNED,
        streak: Streak::NONE,
        shape: ShapeId::EMPTY,
        words: 0,
        extra: ExtraId::NONE,
        unreleased: Condition::Never,
        flags: 0,
    };

    pub(super) fn spawned(now: Stamp) -> Self {
        Self { changed: now, flags: Self::LIVE, ..Self::FREE }
    }

    /// Becomes `row`, but remembers that it is in the review list.
    pub(super) fn reset(&mut self, row: Self) {
        *self = Self { flags: row.flags | self.flags & Self::QUEUED, ..row };
    }

    #[inline]
    pub(super) fn has(&self, any: u8) -> bool {
        self.flags & any != 0
    }

    pub(super) fn set(&mut self, flags: u8, yes: bool) {
        self.flags = if yes { self.flags | flags } else { self.flags & !flags };
    }

    /// Makes every earlier state useless as a baseline.
    pub(super) fn cut_history(&mut self, now: Stamp) {
        (self.changed, self.record, self.streak) = (now, Record::RESHAPED, Streak::NONE);
    }

    pub(super) fn is_new(&self, now: Stamp) -> bool {
        self.changed == now && self.record == Record::SPAWNED
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Name {
    pub(super) id: ActorId,
    pub(super) kind: ComponentId,
}

/// The words of all actors, in one array.
#[derive(Debug, Default)]
pub(super) struct Words {
    pub(super) all: Vec<u32>,
    /// For each shape, the runs that its former actors left.
    free: Vec<Vec<u32>>,
    runs: usize,
}

impl Words {
    /// The start of a run of `len` words, which may hold anything.
    pub(super) fn allocate(&mut self, shape: ShapeId, len: usize) -> u32 {
        if shape == ShapeId::EMPTY {
            return 0;
        }
        self.runs += 1;
        self.free.get_mut(shape.0 as usize).and_then(Vec::pop).unwrap_or_else(|| {
            let start = self.all.len();
            self.all.resize(start + len, 0);
            u32::try_from(start).expect("all actors together have under 16 GiB of words")
        })
    }

    pub(super) fn free(&mut self, shape: ShapeId, start: u32) {
        if shape != ShapeId::EMPTY {
            let shape = shape.0 as usize;
            self.free.resize_with(self.free.len().max(shape + 1), Vec::new);
            self.free[shape].push(start);
            self.runs -= 1;
        }
    }

    #[inline]
    pub(super) fn get(&self, start: u32, len: usize) -> &[u32] {
        &self.all[start as usize..][..len]
    }

    pub(super) fn in_use(&self) -> usize {
        self.runs
    }
}

/// What only some actors have.
#[derive(Debug, Default)]
pub(super) struct Extra {
    /// One for each of the shape's tables.
    pub(super) tables: Vec<Table>,
    /// The components that came after the spawn, and when.
    pub(super) added: Vec<(ComponentId, Stamp)>,
    /// Turns per tick, in units of 2^-32.
    pub(super) rate: u32,
    pub(super) before: Option<Box<Before>>,
    pub(super) last_legal: Option<Box<Snapshot>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ExtraId(u32);

impl ExtraId {
    pub(super) const NONE: Self = Self(u32::MAX);
}

#[derive(Debug, Default)]
pub(super) struct Extras {
    all: Vec<Extra>,
    free: Vec<ExtraId>,
}

impl Extras {
    #[inline]
    pub(super) fn get(&self, id: ExtraId) -> Option<&Extra> {
        self.all.get(id.0 as usize)
    }

    pub(super) fn get_mut(&mut self, id: ExtraId) -> Option<&mut Extra> {
        self.all.get_mut(id.0 as usize)
    }

    pub(super) fn ensure(&mut self, id: &mut ExtraId) -> &mut Extra {
        if *id == ExtraId::NONE {
            *id = self.free.pop().unwrap_or_else(|| {
                self.all.push(Extra::default());
                ExtraId(self.all.len() as u32 - 1)
            });
        }
        &mut self.all[id.0 as usize]
    }

    pub(super) fn free(&mut self, id: ExtraId) {
        if let Some(extra) = self.get_mut(id) {
            *extra = Extra::default();
            self.free.push(id);
        }
    }

    pub(super) fn in_use(&self) -> usize {
        self.all.len() - self.free.len()
    }
}
