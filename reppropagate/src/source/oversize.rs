//! Actors past the size limit. Their live state goes on following the game, while senders read a
//! snapshot of the last legal one.

use super::actors::Actors;
use super::extras::{Before, Snapshot};
use super::history::History;
use super::journal::Journal;
use super::older::Bridge;
use super::release::Released;
use super::row::{Record, Row};
use super::table::Table;
use super::warning::{Warning, Warnings};
use crate::Condition;
use crate::loan::EPOCH_FIELD;
use crate::wire::Stamp;

/// Keeps what a change of shape is about to make unrecoverable, in case the actor ends the tick
/// too large.
pub(super) fn remember_layout(actors: &mut Actors, history: &History, actor: usize, now: Stamp) {
    let row = &actors.rows[actor];
    if (row.changed, row.record) != (now, Record::RESHAPED) {
        let before = Box::new(before(actors, history, actor, now));
        let earlier = actors.extras.ensure(&mut actors.rows[actor].extra).before.replace(before);
        debug_assert!(earlier.is_none(), "each commit takes what its tick remembered");
    }
}

/// For an actor whose shape has not changed in this tick.
fn before(actors: &mut Actors, history: &History, actor: usize, now: Stamp) -> Before {
    let row = &actors.rows[actor];
    if row.is_new(now) {
        return Before::default();
    }
    let len = actors.shapes[row.shape].words.len();
    let undo = history.undo(now, row.changed, row.record);
    let (changed, record, words) = match undo.filter(|_| row.changed == now) {
        Some(undo) => (undo.previous_change, undo.previous_record, &undo.words[..len]),
        None => (row.changed, row.record, actors.words.get(row.words, len)),
    };
    let added = actors.extras.get(row.extra).map(|extra| extra.added.clone()).unwrap_or_default();
    actors.shapes.acquire_again(row.shape);
    Before { shape: row.shape, words: words.to_vec(), added, changed, record, removed: vec![] }
}

/// Holds the actors that changed in a tick against the limit, at its commit.
pub(super) struct SizeCheck<'a> {
    pub(super) limit_bytes: usize,
    pub(super) now: Stamp,
    pub(super) committed: Stamp,
    pub(super) actors: &'a mut Actors,
    pub(super) history: &'a History,
    pub(super) journal: &'a Journal,
    pub(super) released: &'a mut Released,
    pub(super) warnings: &'a mut Warnings,
}

impl SizeCheck<'_> {
    pub(super) fn check(&mut self, actor: u32) {
        let row = self.actors.rows[actor as usize];
        let mut bytes = self.actors.shapes[row.shape].words.len() * size_of::<u32>();
        let mut remembered = None;
        if let Some(extra) = self.actors.extras.get_mut(row.extra) {
            bytes += extra.tables.iter().map(Table::bytes).sum::<usize>();
            remembered = extra.before.take().map(|before| *before);
        }
        let limit_bytes = self.limit_bytes;
        if bytes > limit_bytes && !row.has(Row::OVERSIZE) {
            let before = remembered
                .unwrap_or_else(|| before(self.actors, self.history, actor as usize, self.now));
            self.freeze(actor, before);
            let actor = self.actors.names[actor as usize].id;
            return self.warnings.push(Warning::ActorTooLarge { actor, bytes, limit_bytes });
        }
        if let Some(before) = remembered {
            let shape = before.shape;
            let bridge = Bridge::new(self.actors, &row, before, self.now);
            if let Some(extra) = self.actors.extras.get_mut(row.extra) {
                extra.bridge = bridge.filter(|_| !row.has(Row::OVERSIZE)).map(Box::new);
            }
            self.actors.shapes.release(shape);
            self.actors.drop_empty_extra(actor as usize);
        }
        if bytes <= limit_bytes && row.has(Row::OVERSIZE) {
            self.thaw(actor);
        }
    }

    fn freeze(&mut self, actor: u32, before: Before) {
        let Before { shape, mut words, added, changed, mut removed, .. } = before;
        let row = &mut self.actors.rows[actor as usize];
        let (old, new) = (&self.actors.shapes[shape], &self.actors.shapes[row.shape]);
        let extra = self.actors.extras.ensure(&mut row.extra);
        let mut tables = vec![];
        for part in &old.parts {
            // An epoch is one connection's, and this state may yet go to another owner or link.
            if self.actors.registry.get(part.id).is_some_and(|it| it.lent_type.is_some()) {
                let epoch = &self.actors.registry.fields(part.id)[EPOCH_FIELD];
                words[part.words.clone()][..epoch.words.len()].fill(0);
            }
            if let Some((_, kept)) = removed.iter_mut().find(|(id, _)| *id == part.id) {
                tables.append(kept);
            } else if let Some(part) = new.part(part.id) {
                tables.extend_from_slice(&extra.tables[part.tables.clone()]);
            }
        }
        for (table, spec) in tables.iter_mut().zip(&old.tables) {
            self.journal.undo((actor, old.parts[spec.part].id, spec.field), table, self.now);
            table.finish(self.now, &mut |_, _| {});
        }
        let tick = self.committed;
        extra.last_legal = Some(Box::new(Snapshot { shape, words, tables, added, changed, tick }));
        row.set(Row::OVERSIZE, true);
        // Changes that waited for their turn are part of the last legal state.
        if row.has(Row::RATED) {
            self.released.set_moving(actor);
        }
    }

    /// Connections have acknowledged ticks whose live state they never saw, so all goes anew.
    fn thaw(&mut self, actor: u32) {
        let row = &mut self.actors.rows[actor as usize];
        let extra = self.actors.extras.ensure(&mut row.extra);
        let Some(legal) = extra.last_legal.take() else { return };
        self.actors.shapes.release(legal.shape);
        extra.tables.iter_mut().for_each(|table| table.forget_past(self.now));
        for (_, added) in extra.added.iter_mut().filter(|(_, added)| *added > legal.tick) {
            *added = self.now;
        }
        row.cut_history(self.now);
        row.unreleased = Condition::Always;
        row.set(Row::OVERSIZE, false);
        row.set(Row::FORCED, true);
    }
}
