use crate::limits::MAX_NESTING;
use repnet_netcore::DecodeError;
use repnet_netcore::sorted;
use repnet_reppropagate::component::{EntryEdit, EntrySink, Field, replace_entries};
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
    tables: Vec<FieldEntries>,
    /// The fields that go back to their defaults.
    pub(crate) resets: Vec<usize>,
    /// Whether the fields that it leaves out get their defaults.
    pub(crate) starts_over: bool,
}

#[derive(Debug)]
pub(crate) struct PatchEntry {
    pub(crate) key: Bytes,
    pub(crate) old: Option<Bytes>,
    pub(crate) new: Option<Bytes>,
}

/// One field's run of [`Patch::entries`].
#[derive(Debug)]
struct FieldEntries {
    field: usize,
    /// Whether the field loses its other entries.
    is_all: bool,
    /// Where its entries end.
    end: usize,
}

impl Patch {
    #[inline]
    #[cfg(feature = "replay")]
    pub(crate) fn reset(&mut self, words: usize, fields: usize) {
        self.words.resize(words, 0);
        self.granted.clear();
        self.granted.resize(fields, false);
        self.entries.clear();
        self.tables.clear();
        self.resets.clear();
        self.starts_over = false;
    }

    /// Gives a field the entries that were pushed since the last call. If they `are_all`, it loses
    /// any others.
    pub(crate) fn end_table(&mut self, field: usize, are_all: bool) {
        let start = self.tables.last().map_or(0, |table| table.end);
        sorted::sort_by(&mut self.entries[start..], |a, b| a.key.cmp(&b.key));
        self.tables.push(FieldEntries { field, is_all: are_all, end: self.entries.len() });
    }

    /// All of a component's `fields` that are `granted`. `quantize` gives its words and entries.
    pub(crate) fn snapshot(
        fields: &[Field],
        granted: impl Fn(&Field) -> bool,
        quantize: impl FnOnce(&mut dyn EntrySink) -> Vec<u32>,
    ) -> Self {
        let mut listed = Listed(fields.iter().map(|_| Vec::new()).collect());
        let words = quantize(&mut listed);
        let mut patch =
            Self { words, granted: fields.iter().map(granted).collect(), ..Self::default() };
        for (field, entries) in listed.0.into_iter().enumerate() {
            if patch.granted[field] && fields[field].words().is_empty() {
                patch.entries.extend(entries);
                patch.end_table(field, true);
            }
        }
        patch
    }

    pub(super) fn apply<T: Replicate>(
        &self,
        component: &mut T,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        component.apply_words(None, &self.words, &|field| self.granted[field], changes)?;
        let mut start = 0;
        for &FieldEntries { field, is_all, end } in &self.tables {
            let edits = edits_of(&self.entries[std::mem::replace(&mut start, end)..end]);
            if is_all {
                replace_entries(component, field, &edits, changes)?;
            } else if !edits.is_empty() {
                component.apply_entries(field, &edits, changes)?;
            }
        }
        self.resets.iter().try_for_each(|&field| component.reset_field(field, changes))
    }
}

/// Apart from its generic caller, so that it is not compiled for each component.
fn edits_of(entries: &[PatchEntry]) -> SmallVec<[EntryEdit<'_>; 4]> {
    SmallVec::from_iter(entries.iter().map(|entry| {
        // The server that recorded it had a limit of its own, of this at most.
        EntryEdit::new(&entry.key, entry.old.as_deref(), entry.new.as_deref())
            .with_max_nesting(MAX_NESTING)
    }))
}

/// By field, the entries of a component that is listed whole.
struct Listed(Vec<Vec<PatchEntry>>);

impl EntrySink for Listed {
    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        self.0[field].push(PatchEntry { key: key.into(), old: None, new: Some(value.into()) });
    }

    fn replace(&mut self, _: usize) {}

    fn remove(&mut self, _: usize, _: &[u8]) {}

    fn clamped(&mut self, _: usize) {}

    fn max_nesting(&self) -> u32 {
        MAX_NESTING
    }
}
