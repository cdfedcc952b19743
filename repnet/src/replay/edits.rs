//! What a tick or a seek did to a [`State`]. The new values are in that state.

use super::state::{Actor, Bytes, Content, Entries, Part, State};
use crate::authority::LevelChange;
use repnet_netcore::ActorId;
use repnet_reppropagate::Removal;
use std::collections::BTreeMap;
use std::ops::Range;

/// Each range is of the next list down.
#[derive(Debug, Default)]
pub(super) struct Edits {
    pub(super) actors: Vec<ActorEdit>,
    pub(super) parts: Vec<PartEdit>,
    pub(super) fields: Vec<FieldEdit>,
    /// Keys, and the values that they had.
    pub(super) entries: Vec<(Bytes, Option<Bytes>)>,
    pub(super) calls: Vec<RecordedCall>,
    /// By slot, with their last state.
    pub(super) removed: BTreeMap<u32, (Actor, Removal)>,
    /// How many of the state's gone actors are no news.
    pub(super) gone_before: usize,
    pub(super) levels: Vec<LevelChange>,
}

#[derive(Debug)]
pub(super) struct ActorEdit {
    pub(super) slot: u32,
    pub(super) is_new: bool,
    pub(super) parts: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Op {
    Change = 0,
    /// In place of any that was there.
    Add = 1,
    Remove = 2,
}

/// Of an added component, every field that is known is news, and none need be listed.
#[derive(Debug)]
pub(super) struct PartEdit {
    pub(super) component: u16,
    pub(super) op: Op,
    pub(super) fields: Range<usize>,
}

/// Of a field that was not known, every entry is news, and none need be listed.
#[derive(Debug)]
pub(super) struct FieldEdit {
    pub(super) field: usize,
    pub(super) was_known: bool,
    pub(super) entries: Range<usize>,
}

#[derive(Debug)]
pub(super) struct RecordedCall {
    /// Its row in the description.
    pub(super) call: usize,
    pub(super) actor: Option<ActorId>,
    pub(super) arguments: Bytes,
}

impl Edits {
    pub(super) fn clear(&mut self) {
        self.actors.clear();
        self.parts.clear();
        self.fields.clear();
        self.entries.clear();
        self.calls.clear();
        self.removed.clear();
        self.levels.clear();
    }

    /// About the memory that its lists take.
    #[inline]
    pub(super) fn heap_bytes(&self) -> usize {
        let changes = self.actors.len() + self.parts.len() + self.fields.len();
        64 * (changes + self.entries.len() + self.calls.len() + self.levels.len())
    }

    /// Lists every actor of `new`, with how it differs from `old`. Removals are left to the caller.
    pub(super) fn between(old: &State, new: &State) -> Self {
        let mut edits = Self::default();
        for (slot, actor) in new.actors.iter() {
            let before = old.actors.get(slot).filter(|before| before.id == actor.id);
            let first = edits.parts.len();
            for Part { component, .. } in before.iter().flat_map(|before| &before.parts) {
                if actor.part(*component).is_none() {
                    edits.parts.push(PartEdit {
                        component: *component,
                        op: Op::Remove,
                        fields: 0..0,
                    });
                }
            }
            for part in &actor.parts {
                edits.compare(before.and_then(|before| before.part(part.component)), part);
            }
            let parts = first..edits.parts.len();
            edits.actors.push(ActorEdit { slot, is_new: before.is_none(), parts });
        }
        edits
    }

    fn compare(&mut self, old: Option<&Part>, new: &Part) {
        let (component, first) = (new.component, self.fields.len());
        let Some(old) = old else {
            return self.parts.push(PartEdit { component, op: Op::Add, fields: 0..0 });
        };
        let fields = old.fields.iter().zip(&new.fields).enumerate();
        for (field, (old, new)) in fields.filter(|(_, (old, new))| old != new) {
            let first = self.entries.len();
            if let (Content::Entries(old), Content::Entries(new)) = (old, new) {
                self.compare_entries(old, new);
            }
            let entries = first..self.entries.len();
            self.fields.push(FieldEdit { field, was_known: old.is_known(), entries });
        }
        if first < self.fields.len() {
            self.parts.push(PartEdit {
                component,
                op: Op::Change,
                fields: first..self.fields.len(),
            });
        }
    }

    fn compare_entries(&mut self, old: &Entries, new: &Entries) {
        let changed = old.iter().filter(|&(key, value)| new.get(key) != Some(value));
        self.entries.extend(changed.map(|(key, value)| (key.clone(), Some(value.clone()))));
        let added = new.keys().filter(|&key| !old.contains_key(key));
        self.entries.extend(added.map(|key| (key.clone(), None)));
    }
}
