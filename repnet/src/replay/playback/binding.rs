//! Matching a file's components, fields and calls with the game's, by name.

use super::convert;
use crate::Protocol;
use crate::reflect::{
    ComponentShape, EntryPart, FieldShape, Form, Input, NumberLayout, Unfit, WireOutput,
    copy_parts, read_parts,
};
use crate::replay::format::{Description, UNKNOWN_KIND};
use repnet_netcore::BitWriter;
use repnet_netcore::value::Word;
use repnet_reppropagate::component::Field;
use repnet_reppropagate::{ComponentId, Condition};

/// Each list is by row in the file, and has `None` for what the game cannot take.
pub(super) struct Binding {
    pub(super) components: Vec<Option<BoundComponent>>,
    /// With their rows in the protocol.
    pub(super) calls: Vec<Option<(usize, Translation)>>,
    /// Whether the file is of a later revision than the game.
    is_newer: bool,
    /// The kind of the actors whose own the client that recorded it lacked.
    unknown_kind: Option<usize>,
}

pub(crate) struct BoundComponent {
    pub(super) id: ComponentId,
    pub(super) word_count: usize,
    pub(super) field_count: usize,
    pub(super) fields: Vec<Option<BoundField>>,
}

#[cfg(feature = "save")]
impl BoundComponent {
    /// Has every field written, whatever its condition.
    pub(crate) fn unconditional(mut self) -> Self {
        self.fields.iter_mut().flatten().for_each(|field| field.shown_while = None);
        self
    }

    /// The places, among the game's fields, of those that the file has.
    pub(crate) fn known_fields(&self) -> impl Iterator<Item = usize> {
        self.fields.iter().flatten().map(|field| field.index)
    }
}

pub(super) struct BoundField {
    /// Its place among the game's fields.
    pub(super) index: usize,
    pub(super) is_collection: bool,
    /// Its condition, if it is marked `reset`.
    pub(super) shown_while: Option<Condition>,
    pub(super) key: Translation,
    pub(super) value: Translation,
    pub(super) first_word: usize,
    pub(super) words: Vec<Word>,
    /// Not empty where its numbers can become its words as they are.
    pub(super) layouts: Vec<NumberLayout>,
}

/// From a value in the file to one on the wire.
pub(super) struct Translation {
    /// The types that were recorded, if they are not the game's.
    from: Option<Vec<EntryPart>>,
    to: Vec<EntryPart>,
    is_flat: bool,
}

impl Translation {
    fn new(from: &[EntryPart], to: &[EntryPart], is_flat: bool) -> Self {
        Self { from: (from != to).then(|| from.to_vec()), to: to.to_vec(), is_flat }
    }

    /// Whether it is of the key of a field that has one entry.
    pub(super) fn is_empty(&self) -> bool {
        self.to.is_empty()
    }

    /// Replaces what `bits` holds.
    pub(super) fn write(&self, mut input: impl Input, bits: &mut BitWriter) -> Result<(), Unfit> {
        bits.clear();
        let out = &mut WireOutput { bits, is_flat: self.is_flat };
        let Some(from) = &self.from else { return copy_parts(&self.to, &mut input, out) };
        let values = read_parts(from, input);
        values
            .iter()
            .zip(&self.to)
            .try_for_each(|(value, part)| convert::write_part(value, part, out))
    }
}

impl Binding {
    /// Adds a sentence to `notes` for each difference.
    pub(super) fn new(
        recorded: &Description,
        protocol: &Protocol,
        notes: &mut Vec<String>,
    ) -> Self {
        let (ours, registry) = (Description::of(protocol, 1), &protocol.0.catalog.registry);
        let is_newer = ours.revision.is_some() && recorded.revision > ours.revision;
        let lacked = if is_newer { "is not in the game yet" } else { "is no longer in the game" };
        let mut components = Vec::new();
        for old in &recorded.components {
            let is_it = |(_, new): &(_, &ComponentShape)| {
                new.name == old.name && new.is_sub_objects == old.is_sub_objects
            };
            let found = registry.ids().zip(&ours.components).find(is_it);
            if found.is_none() && *old.name != *UNKNOWN_KIND {
                notes.push(format!("component {:?} {lacked}", old.name));
            }
            components.push(found.map(|(id, new)| {
                bind(id, old, new, registry.fields(id), (lacked, "replay", notes))
            }));
        }
        for new in &ours.components {
            if recorded.components.iter().all(|old| old.name != new.name) {
                notes.push(format!("component {:?} is not in the replay", new.name));
            }
        }

        let calls = recorded.calls.iter().map(|(name, old)| {
            let Some(row) = ours.calls.iter().position(|(other, _)| other == name) else {
                notes.push(format!("call {name:?} {lacked}"));
                return None;
            };
            let new = &ours.calls[row].1;
            if old != new {
                notes.push(format!("call {name:?} has other arguments, and is converted"));
            }
            Some((
                row,
                Translation::new(std::slice::from_ref(old), std::slice::from_ref(new), false),
            ))
        });
        let unknown_kind = recorded.components.iter().position(|it| *it.name == *UNKNOWN_KIND);
        Self { components, calls: calls.collect(), is_newer, unknown_kind }
    }

    /// What an actor of the file's kind is shown as, if at all.
    pub(super) fn kind(&self, recorded: u16) -> Option<ComponentId> {
        let bound = self.components[usize::from(recorded)].as_ref().map(|bound| bound.id);
        let is_unknown = self.is_newer || self.unknown_kind == Some(recorded.into());
        bound.or(is_unknown.then_some(ComponentId::UNKNOWN))
    }
}

pub(crate) fn field_name(component: &ComponentShape, field: &FieldShape) -> String {
    format!("field {:?}", format!("{}.{}", component.name, field.name))
}

/// The notes say `lacked` of a field that only the file has, which they call `file`.
pub(crate) fn bind(
    id: ComponentId,
    old: &ComponentShape,
    new: &ComponentShape,
    fields: &[Field],
    (lacked, file, notes): (&str, &str, &mut Vec<String>),
) -> BoundComponent {
    let mut note =
        |field: &FieldShape, what: &str| notes.push(format!("{} {what}", field_name(old, field)));
    let words_before = |index: usize| fields[..index].iter().map(|field| field.words().len()).sum();
    let is_collection = |field: &FieldShape| !matches!(field.form, Form::Numbers | Form::Whole);
    let bound = old.fields.iter().map(|from| {
        let Some(index) = new.fields.iter().position(|to| to.name == from.name) else {
            note(from, lacked);
            return None;
        };
        let (to, field) = (&new.fields[index], &fields[index]);
        if from.key != to.key
            || (from.form != to.form && (is_collection(from) || is_collection(to)))
        {
            note(from, "has become another kind of collection, and keeps its default");
            return None;
        } else if from.value != to.value {
            note(from, "has another type, and is converted");
        }
        let is_same = to.form == Form::Numbers && from == to;
        Some(BoundField {
            index,
            is_collection: is_collection(to),
            shown_while: field.resets().then(|| field.condition()),
            key: Translation::new(&from.key, &to.key, false),
            value: Translation::new(&from.value, &to.value, field.is_flat()),
            first_word: words_before(index),
            words: field.words().to_vec(),
            layouts: if is_same { NumberLayout::all_of(&to.value[0]) } else { Vec::new() },
        })
    });
    let bound = bound.collect();
    for added in new.fields.iter().filter(|to| old.fields.iter().all(|from| from.name != to.name)) {
        note(added, &format!("is not in the {file}, and keeps its default"));
    }
    let (word_count, field_count) = (words_before(fields.len()), fields.len());
    BoundComponent { id, word_count, field_count, fields: bound }
}
