//! What only some actors have, kept out of their rows.

use super::older::Bridge;
use super::row::{ExtraId, Record};
use super::table::Table;
use crate::ComponentId;
use crate::shape::ShapeId;
use crate::wire::Stamp;
use repnet_netcore::memory::Peak;

/// An actor when the open tick began, its entries aside. It is a user of its shape.
#[derive(Debug, Default)]
pub(super) struct Before {
    pub(super) shape: ShapeId,
    pub(super) words: Vec<u32>,
    pub(super) added: Vec<(ComponentId, Stamp)>,
    pub(super) changed: Stamp,
    /// The undo record of that change.
    pub(super) record: Record,
    /// The tables of those of its components that have been removed since.
    pub(super) removed: Vec<(ComponentId, Vec<Table>)>,
}

/// The last legal state of an actor that is too large. It is a user of its shape.
#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) shape: ShapeId,
    pub(super) words: Vec<u32>,
    pub(super) tables: Vec<Table>,
    pub(super) added: Vec<(ComponentId, Stamp)>,
    /// Zero if the actor never had a legal state.
    pub(super) changed: Stamp,
    pub(super) tick: Stamp,
}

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
    /// Over its last change of shape.
    pub(super) bridge: Option<Box<Bridge>>,
}

impl Extra {
    pub(super) fn has_only_rate(&self) -> bool {
        let Self { tables, added, rate: _, before, last_legal, bridge } = self;
        tables.is_empty()
            && added.is_empty()
            && before.is_none()
            && last_legal.is_none()
            && bridge.is_none()
    }
}

#[derive(Debug, Default)]
pub(super) struct Extras {
    all: Vec<Extra>,
    free: Vec<ExtraId>,
    peak: Peak,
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
            self.peak.note(self.in_use() * size_of::<Extra>());
        }
        &mut self.all[id.0 as usize]
    }

    pub(super) fn take(&mut self, id: ExtraId) -> Option<Extra> {
        let extra = std::mem::take(self.get_mut(id)?);
        self.free.push(id);
        Some(extra)
    }

    /// Numbers them anew if few are left. `ids` are those of all rows.
    pub(super) fn end_period<'a>(&mut self, ids: impl Iterator<Item = &'a mut ExtraId>) {
        if self.peak.end_period(self.in_use() * size_of::<Extra>()).is_some() {
            let mut old = std::mem::take(&mut self.all);
            self.free = vec![];
            for id in ids.filter(|id| **id != ExtraId::NONE) {
                self.all.push(std::mem::take(&mut old[id.0 as usize]));
                *id = ExtraId(self.all.len() as u32 - 1);
            }
        }
    }

    pub(super) fn in_use(&self) -> usize {
        self.all.len() - self.free.len()
    }
}
