//! Giving a field its first entries, or its default, whatever it held before.

use crate::entry::{ANY_NESTING, Bytes};
use crate::{Change, EntryEdit, EntrySink, Replicate};
use repnet_netcore::DecodeError;
use repnet_netcore::sorted;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// The entries that a component reports for one field. Only `of` is compiled for each component.
struct Held {
    field: usize,
    entries: BTreeMap<Bytes, Bytes>,
}

impl Held {
    fn of(component: &mut impl Replicate, field: usize) -> Self {
        let mut held = Self { field, entries: BTreeMap::new() };
        component.write_entries(true, &mut held);
        held
    }

    fn is_like(&self, other: &Self) -> bool {
        self.entries == other.entries
    }

    fn additions(&self) -> Vec<EntryEdit<'_>> {
        additions(&mut self.entries.iter().map(|(key, value)| (&**key, &**value)), ANY_NESTING)
    }

    /// What turns these entries into the new values of `all`.
    fn edits_to<'a>(&'a self, all: &[EntryEdit<'a>]) -> Vec<EntryEdit<'a>> {
        let is_kept = |key: &[u8]| all.binary_search_by(|edit| edit.key.cmp(key)).is_ok();
        let surplus = self.entries.iter().filter(|(key, _)| !is_kept(key));
        let mut edits: Vec<_> = all
            .iter()
            .map(|edit| EntryEdit { old: self.entries.get(edit.key).map(|old| &old[..]), ..*edit })
            // A field that is one value is written in any case, as a field of words would be.
            .filter(|edit| edit.old != edit.new || edit.key.is_empty())
            .chain(surplus.map(|(key, old)| {
                EntryEdit::new(key, Some(old), None).with_max_nesting(ANY_NESTING)
            }))
            .collect();
        sorted::sort_by_key(&mut edits, |edit| edit.key);
        edits
    }
}

impl EntrySink for Held {
    fn replace(&mut self, _: usize) {}

    fn put(&mut self, field: usize, key: &[u8], value: &[u8]) {
        if field == self.field {
            self.entries.insert(key.into(), value.into());
        }
    }

    fn remove(&mut self, _: usize, _: &[u8]) {}

    fn max_nesting(&self) -> u32 {
        ANY_NESTING
    }
}

/// Makes `field` hold exactly the new values of `all`, which is sorted by key.
///
/// The component may hold items already: those of its default, or those of an earlier connection.
/// Only the differences are reported to `changes`.
///
/// # Errors
/// Those of [`Replicate::apply_entries`].
pub fn replace_entries<T: Replicate>(
    component: &mut T,
    field: usize,
    all: &[EntryEdit<'_>],
    changes: &mut dyn FnMut(Change),
) -> Result<(), DecodeError> {
    let held = Held::of(component, field);
    let edits = held.edits_to(all);
    if edits.is_empty() { Ok(()) } else { component.apply_entries(field, &edits, changes) }
}

/// Gives `field` its value in `default`, as if that had been received.
///
/// # Errors
/// If that value cannot be read back from its own encoding.
pub fn reset_field<T: Replicate>(
    component: &mut T,
    default: &mut T,
    field: usize,
    changes: &mut dyn FnMut(Change),
) -> Result<(), DecodeError> {
    let (old, new) = (words_of(component), words_of(default));
    component.apply_words(Some(&old), &new, &|granted| granted == field, changes)?;

    let wanted = Held::of(default, field);
    if Held::of(component, field).is_like(&wanted) {
        return Ok(());
    }
    replace_entries(component, field, &wanted.additions(), changes)
}

fn words_of<T: Replicate>(component: &T) -> SmallVec<[u32; 16]> {
    let mut words = SmallVec::from_elem(0, T::WORDS);
    component.pack(&mut words, &mut |_| {});
    words
}

/// An edit that adds each of these keys and values. The iterator is `dyn` so that it is compiled once.
pub(crate) fn additions<'a>(
    entries: &mut dyn Iterator<Item = (&'a [u8], &'a [u8])>,
    max_nesting: u32,
) -> Vec<EntryEdit<'a>> {
    let add = |(key, value)| EntryEdit::new(key, None, Some(value)).with_max_nesting(max_nesting);
    entries.map(add).collect()
}
