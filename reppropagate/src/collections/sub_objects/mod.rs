mod receive;
mod send;

use super::{ItemMut, NetMap};
use crate::{Change, EntryEdit, EntrySink, Field, Replicate};
use repnet_netcore::value::__private::Word;
use repnet_netcore::value::Reference;
use repnet_netcore::value::schema::Collection;
use repnet_netcore::{BitWriter, DecodeError, SubObjectId};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

/// The table that says which sub-objects there are. Those of `T`'s fields follow it.
const EXISTENCE: usize = 0;

/// A component that holds any number of `T`, each under an id, and sends them field by field.
///
/// Each field keeps its own condition and notification. Every sub-object that comes or goes is
/// reported as a [`Change`], and a removal carries the whole `T` as its old value.
///
/// Conditions are those of the actor, so `InitialOnly` means the actor's first update, and a
/// sub-object that is added later never sends such a field to a connection that has the actor.
#[doc(alias = "ReplicateSubobjects")]
pub struct SubObjects<T> {
    objects: NetMap<SubObjectId, T>,
    /// What the tables hold of each sub-object, which outlives it until its removal is reported.
    reported: BTreeMap<SubObjectId, Vec<send::Table>>,
    shape: Option<Shape>,
}

/// The words of a `T`, and room to encode one.
struct Shape {
    words: Vec<Word>,
    /// Each field's part of `words`.
    fields: Vec<Range<usize>>,
    /// The fields that may be collections.
    tables: Vec<usize>,
    packed: Vec<u32>,
    scratch: BitWriter,
}

impl Shape {
    fn of<T: Replicate>() -> Self {
        let (mut words, mut fields, mut tables) = (Vec::new(), Vec::new(), Vec::new());
        for field in T::fields() {
            if field.notifies && field.words.is_empty() {
                tables.push(fields.len());
            }
            fields.push(words.len()..words.len() + field.words.len());
            words.extend(field.words);
        }
        Self { words, fields, tables, packed: vec![0; T::WORDS], scratch: BitWriter::new() }
    }
}

impl<T> SubObjects<T> {
    /// None yet.
    pub const fn new() -> Self {
        Self { objects: NetMap::new(), reported: BTreeMap::new(), shape: None }
    }

    /// Adds a sub-object, and returns the one that had this id.
    pub fn insert(&mut self, id: SubObjectId, object: T) -> Option<T> {
        self.objects.insert(id, object)
    }

    /// Takes out a sub-object.
    pub fn remove(&mut self, id: SubObjectId) -> Option<T> {
        self.objects.remove(&id)
    }

    /// Drops the sub-objects that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(SubObjectId, &T) -> bool) {
        self.objects.retain(|&id, object| keep(id, object));
    }

    /// The sub-object with this id.
    pub fn get(&self, id: SubObjectId) -> Option<&T> {
        self.objects.get(&id)
    }

    /// The sub-object with this id, which is marked as changed.
    pub fn get_mut(&mut self, id: SubObjectId) -> Option<&mut T> {
        self.objects.get_mut(&id)
    }

    /// Every sub-object, in the order of their ids.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (SubObjectId, &T)> + ExactSizeIterator {
        self.objects.iter().map(|(&id, object)| (id, object))
    }

    /// Every sub-object. Only those that are written through are marked as changed.
    pub fn iter_mut(
        &mut self,
    ) -> impl DoubleEndedIterator<Item = (SubObjectId, ItemMut<'_, T>)> + ExactSizeIterator {
        self.objects.iter_mut().map(|(&id, object)| (id, object))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }
}

impl<T: Replicate> Replicate for SubObjects<T> {
    const WORDS: usize = 0;
    const HAS_ENTRIES: bool = true;

    fn wire_name() -> Cow<'static, str> {
        format!("SubObjects<{}>", T::wire_name()).into()
    }

    fn fields() -> Vec<Field> {
        let schema = Collection::SubObjects.into();
        let existence = Field { notifies: true, ..Field::new("(exists)", schema, Vec::new()) };
        let table = |field: Field| Field {
            schema: Collection::SubObjectField(field.schema).into(),
            item_references: None,
            words: Vec::new(),
            ..field
        };
        [existence].into_iter().chain(T::fields().into_iter().map(table)).collect()
    }

    fn pack(&self, _: &mut [u32], _: &mut impl FnMut(usize)) {}

    fn write_entries(&mut self, whole: bool, sink: &mut dyn EntrySink) {
        self.send(whole, sink);
    }

    fn apply_words(
        &mut self,
        _: Option<&[u32]>,
        _: &[u32],
        _: &impl Fn(usize) -> bool,
        _: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        Ok(())
    }

    fn apply_entries(
        &mut self,
        field: usize,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        match field {
            EXISTENCE => self.receive_existence(edits, changes),
            _ => self.receive_field(field - 1, edits, changes),
        }
    }

    fn references(&self, field: usize, visit: &mut dyn FnMut(Reference)) {
        if let Some(own) = field.checked_sub(1) {
            self.objects.values().for_each(|object| object.references(own, visit));
        }
    }

    fn has_sub_object(&self, id: SubObjectId) -> bool {
        self.objects.contains_key(&id)
    }
}

impl<T: Clone> Clone for SubObjects<T> {
    fn clone(&self) -> Self {
        Self { objects: self.objects.clone(), ..Self::new() }
    }
}

impl<T> Default for SubObjects<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for SubObjects<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.objects.fmt(f)
    }
}

impl<T: PartialEq> PartialEq for SubObjects<T> {
    fn eq(&self, other: &Self) -> bool {
        self.objects == other.objects
    }
}
