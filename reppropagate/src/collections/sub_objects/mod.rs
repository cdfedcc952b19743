mod flat;
mod prefixed;

use super::items::kind_of;
use super::{ItemMut, NetMap};
use crate::entry::{decode, with_writer};
use crate::receiver::{CopyOf, EditedTable};
use crate::reconcile::replace_entries;
use crate::saved_form::{FormVisitor, SavedForm};
use crate::{Change, EntryEdit, EntrySink, Field, Replicate};
use flat::FlatFields;
use prefixed::{Prefixed, ReportedKeys, key_of, strip};
use repnet_netcore::value::schema::Collection;
use repnet_netcore::value::{Fit, Reference};
use repnet_netcore::{DecodeError, SubObjectId};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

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
    reported: BTreeMap<SubObjectId, Vec<ReportedKeys>>,
    flat: Option<FlatFields>,
    /// As to which sub-objects there are. Each collection in one answers for itself.
    copy_of: CopyOf,
}

impl<T> SubObjects<T> {
    /// None yet.
    pub const fn new() -> Self {
        Self {
            objects: NetMap::new(),
            reported: BTreeMap::new(),
            flat: None,
            copy_of: CopyOf::NONE,
        }
    }

    /// Adds a sub-object, and returns the one that had this id.
    pub fn insert(&mut self, id: SubObjectId, object: T) -> Option<T> {
        self.copy_of = CopyOf::NONE;
        self.objects.insert(id, object)
    }

    /// Takes out a sub-object.
    pub fn remove(&mut self, id: SubObjectId) -> Option<T> {
        self.copy_of = CopyOf::NONE;
        self.objects.remove(&id)
    }

    /// Drops the sub-objects that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(SubObjectId, &T) -> bool) {
        self.copy_of = CopyOf::NONE;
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

    fn map<U>(mut self, convert: fn(T) -> U) -> SubObjects<U> {
        let ids = Vec::from_iter(self.objects.keys().copied());
        let objects = ids.into_iter().filter_map(|id| Some((id, convert(self.remove(id)?))));
        SubObjects { objects: objects.collect(), ..SubObjects::new() }
    }
}

impl<T: Replicate> SubObjects<T> {
    fn send(&mut self, whole: bool, sink: &mut dyn EntrySink) {
        let flat = self.flat.get_or_insert_with(FlatFields::new::<T>);
        let report = self.objects.report(whole, sink.mark(EXISTENCE));
        if report.is_everything() {
            self.reported.clear();
            (0..=flat.fields.len()).for_each(|field| sink.replace(field));
        }
        report.drain(|&id, object| match object {
            Some(object) => {
                let mut is_new = false;
                let tables = self.reported.entry(id).or_insert_with(|| {
                    is_new = true;
                    let len = if T::HAS_ENTRIES { flat.fields.len() } else { 0 };
                    (0..len).map(|_| ReportedKeys::default()).collect()
                });
                if is_new {
                    with_writer(sink, EXISTENCE, |writer| writer.put(key_of(id), |_| Fit::Exact));
                }
                flat.put_words(id, object, sink);
                let mut prefixed = Prefixed { id, tables, sink, scratch: &mut flat.scratch };
                object.write_entries(is_new, &mut prefixed);
                prefixed.remove_stale();
            }
            None => {
                let Some(mut tables) = self.reported.remove(&id) else { return };
                for field in 0..=flat.fields.len() {
                    with_writer(sink, field, |writer| writer.remove(key_of(id)));
                }
                let len = tables.len();
                let mut prefixed =
                    Prefixed { id, tables: &mut tables, sink, scratch: &mut flat.scratch };
                (0..len).for_each(|field| prefixed.replace(field));
                prefixed.remove_stale();
            }
        });
    }

    fn receive_existence(
        &mut self,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let table = edits.iter().find_map(|edit| edit.table);
        let [before, after] = table.map_or([CopyOf::NONE; 2], |table| table.identities());
        if let Some(table) = table.filter(|table| before != self.copy_of && !table.is_replaced) {
            self.undo_own_edits(table, edits)?;
        }
        self.copy_of = after;
        for edit in edits {
            let (id, _) = strip(edit)?;
            let old = self.objects.remove(&id);
            if edit.new.is_some() {
                self.add_blank(id)?;
            }
            changes(Change::new::<T>("", kind_of(edit)).in_sub_object(id).with_values(old, None));
        }
        Ok(())
    }

    fn add_blank(&mut self, id: SubObjectId) -> Result<(), DecodeError> {
        let mut object = T::default();
        // The server's items come as additions, so those of the default must go.
        for &field in &self.flat.get_or_insert_with(FlatFields::new::<T>).tables {
            replace_entries(&mut object, field, &[], &mut drop)?;
        }
        self.objects.insert(id, object);
        Ok(())
    }

    /// Leaves just the sub-objects that had been received before these edits to their existence.
    fn undo_own_edits<'a>(
        &mut self,
        table: EditedTable<'a>,
        edits: &[EntryEdit<'a>],
    ) -> Result<(), DecodeError> {
        let mut received = BTreeSet::new();
        for entry in table.before(edits) {
            let (id, _) = strip(&entry)?;
            received.insert(id);
            if self.objects.contains_key(&id) {
                continue;
            }
            self.add_blank(id)?;
            for field in 0..self.flat.as_ref().map_or(0, |flat| flat.fields.len()) {
                self.receive_field(field, &table.beside(field + 1, entry.key), &mut drop)?;
            }
        }
        self.objects.retain(|id, _| received.contains(id));
        Ok(())
    }

    fn receive_field(
        &mut self,
        field: usize,
        edits: &[EntryEdit<'_>],
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let FlatFields { words, fields, packed, .. } =
            self.flat.get_or_insert_with(FlatFields::new::<T>);
        let range = fields.get(field).ok_or(DecodeError::Invalid("field"))?;
        let mut rest = edits;
        while let Some(first) = rest.first() {
            // Keys are sorted and no id is the start of another, so a sub-object's edits are together.
            let (id, stripped) = strip(first)?;
            let prefix = &first.key[..first.key.len() - stripped.key.len()];
            let (own, later) =
                rest.split_at(rest.iter().take_while(|edit| edit.key.starts_with(prefix)).count());
            rest = later;
            // One that this end removed by itself comes back. From a receiver it comes back whole,
            // when the server next adds or removes one.
            let stays_away = first.table.is_some() || own.iter().all(|edit| edit.new.is_none());
            if stays_away && !self.objects.contains_key(&id) {
                continue;
            }
            let object = self.objects.entry(id).or_default();
            let changes = &mut |change: Change| changes(change.in_sub_object(id));
            if !range.is_empty() {
                let Some(bytes) = first.new else { continue };
                decode(first, bytes, |input| {
                    range.clone().try_for_each(|word| {
                        words[word].read(input).map(|read| packed[word] = read)
                    })
                })?;
                object.apply_words(None, packed, &|granted| granted == field, changes)?;
            } else if own.len() == 1 {
                object.apply_entries(field, &[stripped], changes)?;
            } else {
                let own = own.iter().map(|edit| EntryEdit {
                    key: &edit.key[prefix.len()..],
                    table: stripped.table,
                    ..*edit
                });
                object.apply_entries(field, &Vec::from_iter(own), changes)?;
            }
        }
        Ok(())
    }
}

impl<T: Replicate> Replicate for SubObjects<T> {
    const WORDS: usize = 0;
    const HAS_ENTRIES: bool = true;
    const SINCE_REVISION: u32 = T::SINCE_REVISION;

    fn wire_name() -> Cow<'static, str> {
        format!("SubObjects<{}>", T::wire_name()).into()
    }

    fn saved_form<V: FormVisitor<Self>>(visitor: V) -> Option<V::Output> {
        T::saved_form(OfEach(visitor))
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

    fn reset_field(
        &mut self,
        field: usize,
        changes: &mut dyn FnMut(Change),
    ) -> Result<(), DecodeError> {
        let Some(own) = field.checked_sub(1) else { return Ok(()) };
        self.iter_mut().try_for_each(|(id, mut object)| {
            object.reset_field(own, &mut |change| changes(change.in_sub_object(id)))
        })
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

impl<S: SavedForm> SavedForm for SubObjects<S> {
    type Of = SubObjects<S::Of>;

    fn wrap(objects: Self::Of) -> Self {
        objects.map(S::wrap)
    }

    fn unwrap(self) -> Self::Of {
        self.map(S::unwrap)
    }
}

struct OfEach<V>(V);

impl<T, V: FormVisitor<SubObjects<T>>> FormVisitor<T> for OfEach<V> {
    type Output = V::Output;

    fn visit<S: SavedForm<Of = T>>(self) -> V::Output {
        self.0.visit::<SubObjects<S>>()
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
