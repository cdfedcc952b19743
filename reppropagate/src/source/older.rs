//! An actor's past as a connection of an older revision sees it.
//!
//! The history says which conditions changed in a tick, and not which fields. So this compares the
//! words and asks the tables, which only such connections pay for.

use super::actors::Actors;
use super::extras::Before;
use super::history::{History, Undo};
use super::row::{Record, Row};
use super::{Baseline, Step};
use crate::Facts;
use crate::shape::Shape;
use crate::wire::{MAX_BASELINE_AGE, Span, Stamp};

/// The undo record of a change of shape, for the revisions that lack all that came or went.
///
/// Components are in order of revision, so the words that those know are at the start of both
/// layouts, and the records from before the change still serve them.
#[derive(Debug)]
pub(super) struct Bridge {
    tick: Stamp,
    /// The first revision that sees the change.
    since: u32,
    before: Before,
}

impl Bridge {
    /// Over the change of shape that an actor has had in this tick, if any revision can take one.
    pub(super) fn new(actors: &Actors, row: &Row, before: Before, now: Stamp) -> Option<Self> {
        if !actors.registry.lacks_any_at(0) {
            return None;
        }
        let (old, new) = (&actors.shapes[before.shape], &actors.shapes[row.shape]);
        let removed = old.parts.iter().map(|part| part.id).filter(|&id| new.part(id).is_none());
        let added = actors.extras.get(row.extra)?.added.iter().filter(|&&(_, tick)| tick == now);
        let since = removed.chain(added.map(|&(id, _)| id)).map(|id| actors.registry.since(id));
        let since = since.min().unwrap_or(u32::MAX);
        (since > 0).then(|| Self { tick: now, since, before: Before { removed: vec![], ..before } })
    }

    fn undo(&self, now: Stamp, change: Stamp, revision: u32) -> Option<Undo<'_>> {
        let Before { changed, record, ref words, .. } = self.before;
        (change == self.tick && revision < self.since && now - change < MAX_BASELINE_AGE.into())
            .then_some(Undo {
                previous_change: changed,
                previous_record: record,
                leap: Record::SPAWNED,
                words,
            })
    }
}

/// What a connection has of an actor, and what it may have.
#[derive(Clone, Copy)]
pub(super) struct OlderAudience {
    pub(super) revision: u32,
    pub(super) facts: Facts,
    pub(super) acked: Stamp,
}

/// [`Source::baseline`](super::Source::baseline), counting only the fields of a revision.
pub(super) fn baseline<'a>(
    (actors, history, now): (&'a Actors, &'a History, Stamp),
    row: &Row,
    OlderAudience { revision, facts, acked }: OlderAudience,
) -> Baseline<'a> {
    let shape = actors.shapes[row.shape].at_revision(&actors.registry, revision);
    let (extra, new) =
        (actors.extras.get(row.extra), actors.words.get(row.words, shape.words.len()));

    let was_edited_at = |tick| {
        let tables = extra.into_iter().flat_map(|extra| &extra.tables).zip(&shape.tables);
        let mut granted = tables.filter(|(_, spec)| facts.admits(spec.condition));
        granted.try_fold(false, |any, (table, _)| Some(any | table.has_changed_at(tick)?))
    };

    let (mut first, mut last) = (None, None);
    let (mut change, mut record, mut old) = (row.changed, row.record, new);
    while change > acked {
        let undo = match record {
            Record::RESHAPED => {
                extra.and_then(|extra| extra.bridge.as_ref()?.undo(now, change, revision))
            }
            _ => history.undo(now, change, record),
        };
        let Some((undo, was_edited)) = undo.zip(was_edited_at(change)) else {
            return Baseline::Gone;
        };
        let after = std::mem::replace(&mut old, &undo.words[..new.len()]);
        if was_edited || differ(shape, facts, old, after) {
            (first, last) = (Some(change), last.or(Some(change)));
        }
        (change, record) = (undo.previous_change, undo.previous_record);
    }
    let Some((first, last)) = first.zip(last) else { return Baseline::Unchanged };
    let span = Span { age: (now - first) as u32 + 1, rest: (now - last) as u32 };
    Baseline::Delta(Step { span, shape_id: row.shape, shape, old, new })
}

/// The oldest revision that has any of an actor's changes of this tick, or one before that.
pub(super) fn first_seen(source @ (actors, _, now): (&Actors, &History, Stamp), row: &Row) -> u32 {
    if row.changed != now || row.has(Row::OVERSIZE) {
        return 0;
    }
    let shape = &actors.shapes[row.shape];
    let sees = |&revision: &u32| {
        let audience = OlderAudience { revision, facts: Facts(u32::MAX), acked: now - 1 };
        !matches!(baseline(source, row, audience), Baseline::Unchanged)
    };
    // What has just been taken off the actor is no longer among its shape's revisions.
    let bridge = actors.extras.get(row.extra).and_then(|extra| extra.bridge.as_ref());
    let removed =
        bridge.filter(|bridge| bridge.tick == now).map_or(u32::MAX, |bridge| bridge.since);
    shape.revisions().find(sees).unwrap_or(u32::MAX).min(removed)
}

fn differ(shape: &Shape, facts: Facts, old: &[u32], new: &[u32]) -> bool {
    let mut words = shape.words.iter().zip(old.iter().zip(new));
    words.any(|(spec, (old, new))| old != new && facts.admits(spec.condition))
}
