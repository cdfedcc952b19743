//! Quantizing a component and finding what changed.

use super::Source;
use super::journal::Sink;
use super::rows::Row;
use crate::shape::WordSpec;
use crate::{Change, ComponentId, Condition, Replicate};
use repnet_netcore::__private::prefetch;
use repnet_netcore::{ActorIndex, DecodeError};
use smallvec::SmallVec;
use std::any::TypeId;

const STACK_WORDS: usize = 64;

impl Source {
    /// Takes a component's current value, and adds the component to the actor if it is absent.
    ///
    /// Only a difference in the quantized value counts as a change. `value` is mutable because
    /// a collection forgets its record of edits here.
    #[inline]
    pub fn capture<T: Replicate>(&mut self, index: ActorIndex, id: ComponentId, value: &mut T) {
        self.capture_any(index, id, value, false);
    }

    /// Like [`capture`](Self::capture), and also applies the differences to `shadow`, as a client
    /// that may see every field would. That gives the authority its own notifications.
    ///
    /// A component must always be captured with the same shadow, which starts as its default.
    pub fn capture_observed<T: Replicate>(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        value: &mut T,
        shadow: &mut T,
        changes: &mut dyn FnMut(Change),
    ) {
        let old = self.words_of(index, id).map(SmallVec::<[u32; 16]>::from_slice);
        let edits_from = self.journal.len();
        if self.capture_any(index, id, value, true)
            && self.show(index, id, old.as_deref(), edits_from, shadow, changes).is_err()
        {
            self.warnings.ignored(index, "a component cannot decode what it encoded");
        }
    }

    /// Asks the processor for what the next few of these actors' captures will read. Call it before
    /// each capture in a long list. It is only a hint. `coming(n)` is the actor that will be
    /// captured `n` turns from now, if the list is that long.
    #[inline]
    pub fn prefetch_captures(&self, coming: impl Fn(usize) -> Option<ActorIndex>) {
        coming(16).into_iter().for_each(|actor| self.prefetch_row(actor.get()));
        if let Some(row) = coming(8).and_then(|actor| self.rows.get(actor.row())) {
            prefetch::item(&self.words.all, row.words as usize);
        }
    }

    /// Returns whether the call was in order.
    #[inline]
    fn capture_any<T: Replicate>(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        value: &mut T,
        is_observed: bool,
    ) -> bool {
        let is_added = !self.capture_words(index, id, value);
        if is_added
            && !(self.add_component(index, id, TypeId::of::<T>())
                && self.capture_words(index, id, value))
        {
            return false;
        }
        if T::HAS_ENTRIES {
            self.capture_entries(index, id, is_observed, &mut |sink| {
                value.write_entries(is_added, sink);
            });
        }
        true
    }

    /// Returns false, having done nothing, unless the tick is open and the actor has a `T`.
    #[inline]
    fn capture_words<T: Replicate>(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        value: &T,
    ) -> bool {
        let is_open = self.is_open();
        let Some(row) = self.rows.get_mut(index.row()).filter(|_| is_open) else { return false };
        let shape = &self.shapes[row.shape];
        let Some(part) = shape.part(id).filter(|part| part.type_id == TypeId::of::<T>()) else {
            return false;
        };

        let mut on_stack = [0; STACK_WORDS];
        let new = on_stack.get_mut(..T::WORDS).unwrap_or_else(|| {
            self.packed.clear();
            self.packed.resize(T::WORDS, 0);
            &mut self.packed[..T::WORDS]
        });
        value.pack(new, &mut |field| {
            self.warnings.clamped(self.names[index.row()].id, id, field);
        });

        let words = &mut self.words.all[row.words as usize..][..shape.words.len()];
        let old = &words[part.words.start..][..T::WORDS];
        if old.iter().zip(&*new).fold(0, |differs, (old, new)| differs | old ^ new) == 0 {
            return true;
        }
        let changed =
            part.uniform.unwrap_or_else(|| differing(&shape.words[part.words.clone()], old, new));
        if changed != Condition::Never {
            // Where the component has all the words, the length of this copy is a constant.
            if words.len() == T::WORDS {
                self.history.record(row, self.now, old, changed);
            } else {
                self.history.record(row, self.now, words, changed);
            }
            self.released.note(index.get(), row, changed, &mut self.review);
        }
        words[part.words.start..][..T::WORDS].copy_from_slice(new);
        true
    }

    fn capture_entries(
        &mut self,
        index: ActorIndex,
        id: ComponentId,
        is_observed: bool,
        write: &mut dyn FnMut(&mut Sink<'_>),
    ) {
        let row = &mut self.rows[index.row()];
        let shape = &self.shapes[row.shape];
        let Some(part) = shape.part(id) else { return };
        let is_new_actor = row.is_new(self.now);
        let extra = self.extras.ensure(&mut row.extra);
        let is_new = is_new_actor || extra.added.contains(&(id, self.now));
        let mut sink = Sink {
            now: self.now,
            actor: (index.get(), self.names[index.row()].id),
            component: id,
            specs: &shape.tables[part.tables.clone()],
            tables: &mut extra.tables[part.tables.clone()],
            journal: (is_observed || !is_new).then_some(&mut self.journal),
            is_new,
            warnings: &mut self.warnings,
            scratch: &mut self.scratch,
            max_nesting: self.max_nesting,
            changed: None,
        };
        write(&mut sink);
        if let Some(changed) = sink.finish() {
            let words = self.words.get(row.words, shape.words.len());
            self.history.record(row, self.now, words, changed);
            row.unreleased = row.unreleased | changed;
            row.enqueue(index.get(), &mut self.review);
        }
    }

    fn words_of(&self, index: ActorIndex, id: ComponentId) -> Option<&[u32]> {
        let row: &Row = self.rows.get(index.row())?;
        let words = &self.shapes[row.shape].part(id)?.words;
        Some(&self.words.get(row.words, words.end)[words.start..])
    }

    /// Applies the last capture to its shadow.
    fn show<T: Replicate>(
        &self,
        index: ActorIndex,
        id: ComponentId,
        old: Option<&[u32]>,
        edits_from: usize,
        shadow: &mut T,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let fields = self.registry.fields(id);
        let granted = |field: usize| fields[field].condition != Condition::Never;
        let new = self.words_of(index, id).unwrap_or_default();
        if old != Some(new) {
            shadow.apply_words(old, new, &granted, changes)?;
        }
        let row = &self.rows[index.row()];
        let shape = &self.shapes[row.shape];
        let (Some(part), Some(extra)) = (shape.part(id), self.extras.get(row.extra)) else {
            return Ok(());
        };
        for table in part.tables.clone().filter(|&table| granted(shape.tables[table].field)) {
            let field = shape.tables[table].field;
            let edits = self.journal.edits(edits_from, field, &extra.tables[table]);
            if old.is_none() {
                crate::reconcile::replace_entries(shadow, field, &edits, changes)?;
            } else if !edits.is_empty() {
                shadow.apply_entries(field, &edits, changes)?;
            }
        }
        Ok(())
    }
}

/// The conditions of the words that differ, joined.
#[inline]
fn differing(specs: &[WordSpec], old: &[u32], new: &[u32]) -> Condition {
    let words = specs.iter().zip(old.iter().zip(new));
    Condition(
        words.fold(0, |all, (spec, (old, new))| all | (spec.condition.0 * u32::from(old != new))),
    )
}
