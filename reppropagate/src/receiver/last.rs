//! What a receiver holds of one component, for a game that has written to its own copy.

use super::entries::ReceivedTable;
use super::fields::{ReceivedField, word_ranges};
use super::update::OTHER_TYPE;
use crate::reconcile::{additions, replace_entries};
use crate::shape::{Part, Shape};
use crate::{EntryEdit, Facts, Field, Replicate};
use foldhash::fast::FixedState;
use repnet_netcore::sorted;
use repnet_netcore::{ActorIndex, DecodeError};
use std::any::TypeId;
use std::fmt;
use std::hash::BuildHasher;

/// One component as it was last received, from
/// [`Receiver::last_received`](crate::Receiver::last_received).
pub struct LastReceived<'a> {
    pub(super) fields: &'a [Field],
    pub(super) shape: &'a Shape,
    pub(super) part: &'a Part,
    /// Those of the whole actor.
    pub(super) words: &'a [u32],
    pub(super) tables: &'a [ReceivedTable],
    pub(super) facts: Facts,
    /// Admits each field that has ever come.
    pub(super) seen: Facts,
    pub(super) max_nesting: u32,
}

impl LastReceived<'_> {
    /// Undoes this end's own writes to its copy. A field that was never received keeps its value.
    ///
    /// # Errors
    /// If `T` is not the component's type.
    #[doc(alias = "revert")]
    pub fn write_to<T: Replicate>(&self, component: &mut T) -> Result<(), DecodeError> {
        if self.part.type_id != TypeId::of::<T>() {
            return Err(OTHER_TYPE);
        }
        for field in (0..self.fields.len()).filter(|&field| self.is_reset(field)) {
            component.reset_field(field, &mut drop)?;
        }
        let has_come = |field| self.has_come(field);
        component.apply_words(None, &self.words[self.part.words.clone()], &has_come, &mut drop)?;
        for table in self.part.tables.clone() {
            let field = self.shape.tables[table].field;
            if has_come(field) {
                replace_entries(component, field, &self.additions(table), &mut drop)?;
            }
        }
        Ok(())
    }

    /// Gives each field that has been received, with its place among the component's.
    pub fn visit(&self, mut visit: impl FnMut(usize, ReceivedField<'_>)) {
        let words = &self.words[self.part.words.clone()];
        for (field, range) in word_ranges(self.fields).filter(|(field, _)| self.has_come(*field)) {
            visit(field, ReceivedField::Words(&words[range]));
        }
        for table in self.part.tables.clone() {
            let field = self.shape.tables[table].field;
            if self.has_come(field) {
                visit(field, ReceivedField::Emptied);
                let entries = self.tables[table].starting_with(&[]);
                entries
                    .for_each(|(key, value)| visit(field, ReceivedField::Entry(key, Some(value))));
            }
        }
    }

    /// Apart from its generic caller, so that it is not compiled for each component.
    fn additions(&self, table: usize) -> Vec<EntryEdit<'_>> {
        additions(&mut self.tables[table].starting_with(&[]), self.max_nesting)
    }

    fn is_reset(&self, field: usize) -> bool {
        self.fields[field].resets && !self.facts.admits(self.fields[field].condition)
    }

    fn has_come(&self, field: usize) -> bool {
        self.seen.admits(self.fields[field].condition) && !self.is_reset(field)
    }
}

impl fmt::Debug for LastReceived<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LastReceived").field("id", &self.part.id).finish_non_exhaustive()
    }
}

/// The received table that an edit has been merged into.
///
/// Edits say only what the server changed, so a collection that this end has edited too must first
/// go back to what they start from. It finds that here.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EditedTable<'a> {
    /// Those of the component.
    pub(super) tables: &'a [ReceivedTable],
    pub(super) table: usize,
    /// The actor's row and the component's number.
    pub(super) holder: (ActorIndex, usize),
    /// The edits start from whatever this end holds, as those of a field's first update do.
    pub(crate) is_replaced: bool,
    /// What the keys of one sub-object start with, and its edits have lost.
    pub(crate) prefix: &'a [u8],
    /// It holds for old entries too: those of a sub-object that is not there have never been read.
    pub(super) max_nesting: u32,
}

/// Which received table a collection is a copy of. Any edit of its own makes it a copy of none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CopyOf(u64);

impl CopyOf {
    pub(crate) const NONE: Self = Self(0);
}

impl<'a> EditedTable<'a> {
    /// The table before its edits, and after them. So a collection counts as edited if it was moved
    /// from another field, or was set aside while an update came.
    pub(crate) fn identities(&self) -> [CopyOf; 2] {
        let after = self.tables[self.table].updates();
        [after.wrapping_sub(1), after].map(|updates| {
            // Sub-objects share a table, and an edit to one must not have the others made anew.
            let updates = if self.prefix.is_empty() { updates } else { 0 };
            let name = (self.holder, self.table, self.prefix, updates);
            CopyOf(FixedState::default().hash_one(name) | 1)
        })
    }

    /// The entries as they were before `edits`, in order and as additions.
    pub(crate) fn before(&self, edits: &[EntryEdit<'a>]) -> Vec<EntryEdit<'a>> {
        let now = self.tables[self.table].starting_with(self.prefix);
        let untouched = now
            .map(|(key, value)| (&key[self.prefix.len()..], value))
            .filter(|(key, _)| edits.binary_search_by(|edit| edit.key.cmp(key)).is_err());
        let undone = edits.iter().filter_map(|edit| Some((edit.key, edit.old?)));
        let mut all = additions(&mut untouched.chain(undone), self.max_nesting);
        sorted::sort_by_key(&mut all, |entry| entry.key);
        all
    }

    /// What another table of the component holds under `prefix`, as additions with whole keys.
    pub(crate) fn beside(&self, table: usize, prefix: &[u8]) -> Vec<EntryEdit<'a>> {
        additions(&mut self.tables[table].starting_with(prefix), self.max_nesting)
    }
}
