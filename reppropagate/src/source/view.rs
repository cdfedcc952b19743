//! One actor as senders see it, and writing it without a baseline.

use super::table::Table;
use crate::shape::Shape;
use crate::wire::Stamp;
use crate::{ComponentId, Facts, Registry, wire};
use repnet_netcore::{ActorId, BitWriter};

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) id: ActorId,
    pub(super) kind: ComponentId,
    pub(crate) shape: &'a Shape,
    pub(super) words: &'a [u32],
    pub(super) tables: &'a [Table],
    pub(super) added: &'a [(ComponentId, Stamp)],
    /// The latest tick at which the actor had this state.
    pub(crate) tick: Stamp,
    /// It has been too large ever since it was spawned.
    pub(crate) is_void: bool,
}

/// What a connection has of an actor, and what it may have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Audience {
    pub(crate) facts: Facts,
    /// The facts that have held ever since `acked`.
    pub(crate) stable: Facts,
    pub(crate) acked: Stamp,
    /// It may not have the actor at all.
    pub(crate) is_initial: bool,
}

/// The update passed the limit that it was given, and was left unfinished.
#[derive(Debug)]
pub(crate) struct TooLong;

impl View<'_> {
    /// The actor as a connection of this revision is sent it. A kind that it lacks becomes the number
    /// after its last type, which gives nothing away.
    pub(super) fn at_revision(self, registry: &Registry, revision: u32) -> Self {
        let kind = self.kind.min(ComponentId(registry.len_at(revision) as u16));
        Self { kind, shape: self.shape.at_revision(registry, revision), ..self }
    }

    /// Writes all the words, and the entries that the audience may lack, as an update of `stamp`.
    pub(crate) fn write_whole(
        &self,
        to: Audience,
        stamp: Stamp,
        limit_bits: usize,
        out: &mut BitWriter,
    ) -> Result<(), TooLong> {
        out.write_bool(to.is_initial);
        if to.is_initial {
            wire::write_id(self.id, out);
            out.write_gamma(self.kind.0.into());
        }
        to.facts.told(self.shape.conditions).write(out);
        wire::write_ticks(stamp - self.tick, out);

        out.write_gamma(self.shape.parts.len() as u32);
        let mut next = 0;
        for part in &self.shape.parts {
            out.write_gamma(u32::from(part.id.0) - next);
            next = u32::from(part.id.0) + 1;
            let added = self.added.iter().find(|&&(id, at)| id == part.id && at > to.acked);
            wire::write_ticks(added.map_or(0, |(_, at)| self.tick - at + 1), out);
        }

        let granted = to.facts.initial(to.is_initial);
        for (spec, &word) in self.shape.words.iter().zip(self.words) {
            if spec.is_sent(granted) {
                spec.word.write(word, out);
            }
        }
        self.write_entries(to, limit_bits, out)
    }

    /// The tables that the audience needs, each with the tick after which it needs their changes.
    fn due_tables(&self, to: Audience) -> impl Iterator<Item = (usize, &Table, Option<Stamp>)> {
        let granted = to.facts.initial(to.is_initial);
        let tables = self.tables.iter().zip(&self.shape.tables).enumerate();
        tables.filter_map(move |(at, (table, spec))| {
            let is_known =
                !to.is_initial && spec.is_sent(to.stable) && table.reaches_back_to(to.acked);
            let is_due = !is_known || table.has_changed_after(to.acked);
            let since = is_known.then_some(to.acked);
            (spec.is_sent(granted) && is_due).then_some((at, table, since))
        })
    }

    pub(crate) fn has_entries_for(&self, to: Audience) -> bool {
        self.due_tables(to).next().is_some()
    }

    pub(crate) fn write_entries(
        &self,
        to: Audience,
        limit_bits: usize,
        out: &mut BitWriter,
    ) -> Result<(), TooLong> {
        let mut next = 0;
        for (at, table, since) in self.due_tables(to) {
            let at = self.shape.table_gaps.number(at);
            out.write_bool(true);
            out.write_gamma((at - next) as u32);
            next = at + 1;
            out.write_bool(since.is_none());
            for (key, value) in table.since(since) {
                let bytes = value.unwrap_or_default();
                if out.len_bits() + 8 * (key.len() + bytes.len()) > limit_bits {
                    return Err(TooLong);
                }
                out.write_bool(true);
                out.write_gamma(key.len() as u32);
                out.write_bytes(key);
                out.write_gamma(value.map_or(0, |value| value.len() as u32 + 1));
                out.write_bytes(bytes);
            }
            out.write_bool(false);
        }
        out.write_bool(false);
        if out.len_bits() > limit_bits { Err(TooLong) } else { Ok(()) }
    }
}
