use crate::limits::MAX_NESTING;
use repnet_netcore::DecodeError;
use repnet_reppropagate::component::{EntryEdit, replace_entries};
use repnet_reppropagate::{Change, Replicate};
use smallvec::SmallVec;

type Bytes = SmallVec<[u8; 16]>;

/// Changes to one component that did not come in a packet.
#[derive(Debug, Default)]
pub(crate) struct Patch {
    pub(crate) words: Vec<u32>,
    /// By field: whether its words are to be written.
    pub(crate) granted: Vec<bool>,
    pub(crate) entries: Vec<PatchEntry>,
    tables: Vec<Table>,
}

#[derive(Debug)]
pub(crate) struct PatchEntry {
    pub(crate) key: Bytes,
    pub(crate) old: Option<Bytes>,
    pub(crate) new: Option<Bytes>,
}

#[derive(Debug)]
struct Table {
    field: usize,
    is_all: bool,
    /// Where its entries end.
    end: usize,
}

impl Patch {
    #[inline]
    pub(crate) fn reset(&mut self, words: usize, fields: usize) {
        self.words.resize(words, 0);
        self.granted.clear();
        self.granted.resize(fields, false);
        self.entries.clear();
        self.tables.clear();
    }

    /// Gives a field the entries that were pushed since the last call. If they `are_all`, it loses
    /// any others.
    pub(crate) fn end_table(&mut self, field: usize, are_all: bool) {
        let start = self.tables.last().map_or(0, |table| table.end);
        self.entries[start..].sort_unstable_by(|a, b| a.key.cmp(&b.key));
        self.tables.push(Table { field, is_all: are_all, end: self.entries.len() });
    }

    pub(super) fn apply<T: Replicate>(
        &self,
        component: &mut T,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        component.apply_words(None, &self.words, &|field| self.granted[field], changes)?;
        let mut start = 0;
        for &Table { field, is_all, end } in &self.tables {
            let entries = self.entries[std::mem::replace(&mut start, end)..end].iter();
            let edits = SmallVec::<[_; 4]>::from_iter(entries.map(|entry| {
                // The server that recorded it had a limit of its own, of this at most.
                EntryEdit::new(&entry.key, entry.old.as_deref(), entry.new.as_deref())
                    .with_max_nesting(MAX_NESTING)
            }));
            if is_all {
                replace_entries(component, field, &edits, changes)?;
            } else if !edits.is_empty() {
                component.apply_entries(field, &edits, changes)?;
            }
        }
        Ok(())
    }
}
