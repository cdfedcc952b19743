//! A recorded component's changes, in the words and entries that the game's type takes.

use super::binding::{BoundComponent, BoundField, Translation};
use crate::reflect::{Input, Unfit};
use crate::replay::format::{Cursor, Numbers};
use crate::replay::state::{Bytes, Content};
use crate::store::{Patch, PatchEntry};
use repnet_netcore::{BitReader, BitWriter};
use repnet_reppropagate::{Condition, Facts};

#[derive(Default)]
pub(crate) struct Patcher {
    pub(crate) patch: Patch,
    /// A field that is one value has none now, so it has to go back to its default.
    pub(super) needs_default: bool,
    /// The rows in the file of the fields that had a value which the game's type cannot hold.
    pub(crate) unfit: Vec<usize>,
    /// The actor's facts as it was last shown, and as it is to be.
    pub(super) facts: [Facts; 2],
    bits: BitWriter,
}

impl Patcher {
    #[inline]
    pub(crate) fn begin(&mut self, component: &BoundComponent) {
        self.patch.reset(component.word_count, component.field_count);
        self.needs_default = false;
        self.unfit.clear();
    }

    /// `edited` has the keys that changed and their old values, unless all of the field is news.
    #[inline]
    pub(crate) fn add(
        &mut self,
        component: &BoundComponent,
        row: usize,
        content: &Content,
        edited: Option<&[(Bytes, Option<Bytes>)]>,
    ) {
        let is_shown =
            |condition: Condition| self.facts.iter().all(|facts| facts.admits(condition));
        if let Some(field) = &component.fields[row]
            && field.shown_while.is_none_or(is_shown)
        {
            self.add_field(field, row, content, edited);
        }
    }

    /// Adds what [`add`](Self::add) leaves out: a field marked `reset` that is withheld, or has just
    /// ceased to be. The file keeps its last value meanwhile. Returns whether it is such a field.
    pub(super) fn add_switched(
        &mut self,
        component: &BoundComponent,
        row: usize,
        content: &Content,
    ) -> bool {
        let Some(field) = &component.fields[row] else { return false };
        match field.shown_while.map(|condition| self.facts.map(|facts| facts.admits(condition))) {
            Some([_, false]) => self.patch.resets.push(field.index),
            Some([false, true]) => self.add_field(field, row, content, None),
            Some([true, true]) | None => return false,
        }
        true
    }

    #[inline]
    fn add_field(
        &mut self,
        field: &BoundField,
        row: usize,
        content: &Content,
        edited: Option<&[(Bytes, Option<Bytes>)]>,
    ) {
        let added = match content {
            Content::Unknown => return self.needs_default |= edited.is_some(),
            Content::Numbers(numbers) if !field.layouts.is_empty() => {
                let mut words = self.patch.words[field.first_word..].iter_mut();
                for (layout, number) in field.layouts.iter().zip(numbers) {
                    layout
                        .words(number.value)
                        .zip(&mut words)
                        .for_each(|((_, code), word)| *word = code);
                }
                return self.patch.granted[field.index] = true;
            }
            Content::Numbers(numbers) => self.add_value(field, Numbers(numbers)),
            Content::Entries(entries) if field.key.is_empty() => {
                let value = entries.get(&[][..]).ok_or(Unfit);
                value.and_then(|value| self.add_value(field, Cursor(value)))
            }
            Content::Entries(entries) => match edited {
                None => self.add_entries(
                    field,
                    true,
                    entries.iter().map(|(key, new)| (key, None, Some(new))),
                ),
                Some(edited) => {
                    let edits =
                        edited.iter().map(|(key, old)| (key, old.as_ref(), entries.get(key)));
                    self.add_entries(field, false, edits)
                }
            },
        };
        if added.is_err() {
            self.needs_default |= !field.is_collection;
            self.unfit.push(row);
        }
    }

    fn add_value(&mut self, field: &BoundField, input: impl Input) -> Result<(), Unfit> {
        let new = self.translate(&field.value, input)?;
        if field.words.is_empty() {
            self.patch.entries.push(PatchEntry { key: Bytes::new(), old: None, new: Some(new) });
            self.patch.end_table(field.index, false);
            return Ok(());
        }
        let mut bits = BitReader::new(&new);
        for (word, code) in field.words.iter().zip(&mut self.patch.words[field.first_word..]) {
            *code = word.read(&mut bits)?;
        }
        self.patch.granted[field.index] = true;
        Ok(())
    }

    /// An entry that is unfit counts as absent, both when it comes and when it goes.
    fn add_entries<'a>(
        &mut self,
        field: &BoundField,
        is_all: bool,
        edits: impl Iterator<Item = (&'a Bytes, Option<&'a Bytes>, Option<&'a Bytes>)>,
    ) -> Result<(), Unfit> {
        let mut result = Ok(());
        for (key, old, new) in edits {
            let mut translate = |how: &Translation, bytes: &Bytes| {
                self.translate(how, Cursor(bytes)).inspect_err(|&unfit| result = Err(unfit)).ok()
            };
            let [old, new] = [old, new].map(|value| translate(&field.value, value?));
            if let Some(key) = translate(&field.key, key).filter(|_| old != new) {
                self.patch.entries.push(PatchEntry { key, old, new });
            }
        }
        self.patch.end_table(field.index, is_all);
        result
    }

    fn translate(&mut self, how: &Translation, input: impl Input) -> Result<Bytes, Unfit> {
        how.write(input, &mut self.bits).map(|()| Bytes::from_slice(self.bits.as_bytes()))
    }
}
