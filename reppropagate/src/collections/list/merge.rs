//! Applying one update to a list, in time proportional to its length at worst.

use super::position::{Item, Place, Position, search};
use crate::collections::items::kind_of;
use crate::entry::decode;
use crate::property::Spec;
use crate::{Change, ChangeKind, EntryEdit, ItemId};
use repnet_netcore::value::Value;
use repnet_netcore::{BitReader, DecodeError};
use std::collections::HashMap;
use std::mem;

/// Up to this many new items, shifting the tail for each is quicker than merging.
const FEW_ITEMS: usize = 4;

/// One entry, decoded.
struct Edit<T> {
    id: u64,
    kind: ChangeKind,
    /// Where this end had the item before the update, and then what it had.
    index: Option<usize>,
    old: Option<T>,
    position: Option<Position>,
    /// The item for the list, and the same again for the change.
    new: [Option<T>; 2],
    /// Whether only its position changed, which is no concern of the game's.
    is_silent: bool,
}

/// An entry's position, and the bytes of its item.
fn split(entry: &[u8]) -> Result<(Position, &[u8]), DecodeError> {
    let mut input = BitReader::new(entry);
    Ok((Position::read(&mut input)?, input.rest()))
}

/// The parts of a list that an update changes.
pub(super) struct Merge<'a, T> {
    pub(super) items: &'a mut Vec<Item>,
    pub(super) values: &'a mut Vec<T>,
    pub(super) next_id: &'a mut u64,
    /// This end has placed items itself, so the server's positions may not find them.
    pub(super) has_placed: bool,
}

impl<T> Merge<'_, T> {
    /// Removes the items at ascending `indices`, in one pass and without logging them.
    pub(super) fn take_out(&mut self, indices: &[usize]) -> Vec<T> {
        fn extract<T>(from: &mut Vec<T>, indices: &[usize]) -> Vec<T> {
            let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else {
                return Vec::new();
            };
            let (mut here, mut wanted) = (first.., indices.iter().copied().peekable());
            from.extract_if(first..=last, |_| {
                wanted.next_if_eq(&here.next().unwrap_or(0)).is_some()
            })
            .collect()
        }
        extract(self.items, indices);
        extract(self.values, indices)
    }
}

impl<T: Value + Send + 'static> Merge<'_, T> {
    pub(super) fn apply<C: 'static>(
        &mut self,
        spec: &Spec,
        entries: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let mut edits = self.decode_all(spec, entries)?;
        self.split_moves(&mut edits);
        let mut arriving = Vec::new();
        let mut leaving = Vec::new();
        for (serial, edit) in edits.iter_mut().enumerate() {
            *self.next_id = edit.id.saturating_add(1).max(*self.next_id);
            match (edit.index, edit.position.zip(edit.new[0].take())) {
                (Some(index), Some((position, new))) if self.items[index].position == position => {
                    edit.old = Some(mem::replace(&mut self.values[index], new));
                }
                (index, new) => {
                    leaving.extend(index.map(|index| (index, serial)));
                    arriving.extend(new.map(|(position, new)| ((position, edit.id), new)));
                }
            }
        }
        leaving.sort_unstable();
        leaving.dedup_by_key(|(index, _)| *index);
        let (indices, serials): (Vec<_>, Vec<_>) = leaving.into_iter().unzip();
        for (old, serial) in self.take_out(&indices).into_iter().zip(serials) {
            edits[serial].old = Some(old);
        }
        self.put_in(arriving);
        self.report::<C>(spec, edits, changes);
        Ok(())
    }

    /// Changes nothing, so that a bad entry leaves the list as it was.
    fn decode_all(
        &self,
        spec: &Spec,
        entries: &[EntryEdit<'_>],
    ) -> Result<Vec<Edit<T>>, DecodeError> {
        let by_id: Option<HashMap<u64, usize>> =
            self.has_placed.then(|| self.items.iter().map(|item| item.id).zip(0..).collect());
        let decode_one = |entry: &EntryEdit<'_>| {
            let id = decode(entry, entry.key, |input| input.read_varint())?;
            let (old, new) = (entry.old.map(split).transpose()?, entry.new.map(split).transpose()?);
            let value = || {
                new.map(|(_, bytes)| decode(entry, bytes, |input| T::read(&spec.format, input)))
                    .transpose()
            };
            Ok(Edit {
                id,
                kind: kind_of(entry),
                index: match &by_id {
                    Some(by_id) => by_id.get(&id).copied(),
                    None => old.and_then(|(position, _)| search(self.items, (position, id)).ok()),
                },
                old: None,
                position: new.map(|(position, _)| position),
                new: [value()?, value()?],
                is_silent: old.map(|(_, bytes)| bytes) == new.map(|(_, bytes)| bytes),
            })
        };
        entries.iter().map(decode_one).collect()
    }

    /// Positions change when items are spread out, which keeps their order, and when the server
    /// assigns another list, which may not. Each item that moved is then removed and added.
    fn split_moves(&self, edits: &mut Vec<Edit<T>>) {
        let moves = |edit: &Edit<T>| {
            edit.index
                .zip(edit.position)
                .is_some_and(|(index, new)| self.items[index].position != new)
        };
        if !edits.iter().any(moves) {
            return;
        }
        let mut places = Vec::from_iter(self.items.iter().map(|item| Some(item.place())));
        for edit in edits.iter() {
            if let Some(index) = edit.index {
                places[index] = edit.position.map(|position| (position, edit.id));
            }
        }
        if places.iter().flatten().is_sorted() {
            return;
        }
        let removal = |edit: &mut Edit<T>| {
            (edit.kind, edit.is_silent) = (ChangeKind::Added, false);
            let (kind, index) = (ChangeKind::Removed, edit.index.take());
            Edit { kind, index, old: None, position: None, new: [None, None], ..*edit }
        };
        let removals = Vec::from_iter(edits.iter_mut().filter(|edit| moves(edit)).map(removal));
        edits.extend(removals);
    }

    fn put_in(&mut self, mut arriving: Vec<(Place, T)>) {
        let index_for = |items: &[Item], place| search(items, place).unwrap_or_else(|index| index);
        if arriving.len() <= FEW_ITEMS {
            for (place, value) in arriving {
                let index = index_for(self.items, place);
                self.items.insert(index, Item::new(place));
                self.values.insert(index, value);
            }
            return;
        }
        let first =
            arriving.iter().map(|(place, _)| index_for(self.items, *place)).min().unwrap_or(0);
        arriving.extend(
            self.items.drain(first..).map(|item| item.place()).zip(self.values.drain(first..)),
        );
        // The stable sort finds the tail already in order, and only merges it.
        arriving.sort_by_key(|(place, _)| *place);
        for (place, value) in arriving {
            self.items.push(Item::new(place));
            self.values.push(value);
        }
    }

    /// Reports removals from the last to the first and then the rest from the first to the last, so
    /// that a mirror of the list can follow the indices one by one.
    fn report<C: 'static>(
        &self,
        spec: &Spec,
        mut edits: Vec<Edit<T>>,
        changes: &mut dyn FnMut(Change),
    ) {
        edits.retain(|edit| !edit.is_silent);
        for edit in &mut edits {
            if let Some(position) = edit.position {
                edit.index = search(self.items, (position, edit.id)).ok();
            }
        }
        edits.sort_unstable_by_key(|edit| match (edit.kind, edit.index.unwrap_or(0) as isize) {
            (ChangeKind::Removed, index) => -1 - index,
            (_, index) => index,
        });
        for Edit { id, kind, index, old, new: [_, new], .. } in edits {
            changes(
                Change::new::<C>(spec.name, kind)
                    .with_item(ItemId(id), index)
                    .with_values(old, new),
            );
        }
    }
}
