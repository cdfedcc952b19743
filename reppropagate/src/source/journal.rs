//! Taking a component's entries, and remembering until the commit what they replaced.

use super::table::{OnChange, Table};
use super::warning::Warnings;
use crate::entry::ANY_NESTING;
use crate::shape::TableSpec;
use crate::wire::Stamp;
use crate::{ComponentId, Condition, EntryEdit, EntrySink, Mark};
use repnet_netcore::memory::Peak;
use repnet_netcore::sorted;
use repnet_netcore::{ActorId, BitWriter};
use smallvec::SmallVec;
use std::ops::Range;

#[derive(Debug)]
struct Line {
    actor: u32,
    component: ComponentId,
    field: usize,
    /// The component came in this tick.
    is_new: bool,
    key: Range<usize>,
    old: Option<Range<usize>>,
}

/// The entries that changed in the open tick, with their old values.
#[derive(Debug, Default)]
pub(super) struct Journal {
    lines: Vec<Line>,
    bytes: Vec<u8>,
    peak: Peak,
}

impl Journal {
    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn clear(&mut self) {
        self.peak.note(size_of_val(&*self.lines).max(self.bytes.len()));
        self.lines.clear();
        self.bytes.clear();
    }

    pub(super) fn end_period(&mut self) {
        if let Some(trim) = self.peak.end_period(0) {
            trim.vec(&mut self.lines);
            trim.vec(&mut self.bytes);
        }
    }

    fn read(&self, line: &Line) -> (&[u8], Option<&[u8]>) {
        (&self.bytes[line.key.clone()], line.old.clone().map(|old| &self.bytes[old]))
    }

    /// What the lines from `first` on, which are of one capture, did to `field`.
    pub(super) fn edits<'a>(
        &'a self,
        first: usize,
        field: usize,
        table: &'a Table,
    ) -> SmallVec<[EntryEdit<'a>; 8]> {
        let lines = self.lines[first..].iter().filter(|line| line.field == field);
        let edit =
            |(key, old)| EntryEdit::new(key, old, table.get(key)).with_max_nesting(ANY_NESTING);
        let mut edits: SmallVec<[_; 8]> = lines.map(|line| edit(self.read(line))).collect();
        sorted::sort_by_key(&mut edits, |edit| edit.key);
        edits.dedup_by_key(|edit| edit.key);
        edits.retain(|edit| edit.old != edit.new);
        edits
    }

    /// Gives a table the values that it had when the tick began.
    pub(super) fn undo(&self, field: (u32, ComponentId, usize), table: &mut Table, now: Stamp) {
        let is_of_table = |line: &&Line| (line.actor, line.component, line.field) == field;
        for line in self.lines.iter().rev().filter(is_of_table).filter(|line| !line.is_new) {
            let (key, old) = self.read(line);
            table.set(key, old, now, &mut |_, _| {});
        }
    }
}

/// Where components encode their entries.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    entry: BitWriter,
    peak: Peak,
}

impl Scratch {
    pub(super) fn end_period(&mut self) {
        if self.peak.end_period(0).is_some() {
            self.entry = BitWriter::new();
        }
    }
}

/// Takes the entries of one capture.
pub(super) struct Sink<'a> {
    pub(super) now: Stamp,
    pub(super) actor: (u32, ActorId),
    pub(super) component: ComponentId,
    pub(super) specs: &'a [TableSpec],
    pub(super) tables: &'a mut [Table],
    pub(super) journal: Option<&'a mut Journal>,
    pub(super) is_new: bool,
    pub(super) warnings: &'a mut Warnings,
    pub(super) scratch: &'a mut Scratch,
    pub(super) max_nesting: u32,
    pub(super) changed: Option<Condition>,
}

impl Sink<'_> {
    /// The conditions of the fields that changed, if any did.
    pub(super) fn finish(mut self) -> Option<Condition> {
        let now = self.now;
        for spec in self.specs {
            self.edit(spec.field, |table, tell| table.finish(now, tell));
        }
        self.changed
    }

    fn position(&self, field: usize) -> Option<usize> {
        self.specs.iter().position(|spec| spec.field == field)
    }

    fn edit(&mut self, field: usize, edit: impl FnOnce(&mut Table, OnChange<'_>)) {
        let Some(at) = self.position(field) else { return };
        edit(&mut self.tables[at], &mut |key, old| {
            self.changed =
                Some(self.changed.unwrap_or(Condition::Never) | self.specs[at].condition);
            if let Some(Journal { lines, bytes, .. }) = self.journal {
                let mut keep = |more: &[u8]| {
                    bytes.extend_from_slice(more);
                    bytes.len() - more.len()..bytes.len()
                };
                let (actor, component, is_new) = (self.actor.0, self.component, self.is_new);
                let (key, old) = (keep(key), old.map(keep));
                lines.push(Line { actor, component, field, is_new, key, old });
            }
        });
    }
}

impl EntrySink for Sink<'_> {
    fn replace(&mut self, field: usize) {
        self.edit(field, |table, _| table.begin_replacing());
    }

    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        self.scratch.peak.note(key.len() + value.len());
        let now = self.now;
        self.edit(field, |table, tell| table.set(key, Some(value), now, tell));
    }

    fn remove(&mut self, field: usize, key: &[u8]) {
        let now = self.now;
        self.edit(field, |table, tell| table.set(key, None, now, tell));
    }

    fn clamped(&mut self, field: usize) {
        self.warnings.clamped(self.actor.1, self.component, field);
    }

    fn failed(&mut self, field: usize) {
        self.failed_because(field, "it has no encoding");
    }

    fn failed_because(&mut self, field: usize, cause: &'static str) {
        self.warnings.unencodable(self.actor.1, self.component, field, cause);
    }

    fn max_nesting(&self) -> u32 {
        self.max_nesting
    }

    fn scratch(&mut self) -> Option<&mut BitWriter> {
        Some(&mut self.scratch.entry)
    }

    fn mark(&mut self, field: usize) -> Option<&mut Mark> {
        self.position(field).map(|at| &mut self.tables[at].mark.0)
    }
}
