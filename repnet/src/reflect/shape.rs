//! How the fields of a component are cut into entries, which follows from their schemas.

use super::numbers::number_count;
use crate::store::ComponentType;
use repnet_netcore::value::schema::{Collection, Member, Node, Variant};
use repnet_netcore::value::{Format, Schema, Value};
use repnet_reppropagate::Registry;
use repnet_reppropagate::component::Field;
use std::sync::Arc;

/// How a field is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// A fixed count of numbers. Every other form is a table of entries.
    Numbers,
    /// One entry.
    Whole,
    List,
    Map,
    Set,
}

/// A piece of an entry's key or value.
#[derive(Clone, Debug)]
pub(crate) enum EntryPart {
    /// The id of an item or of a sub-object, or the fraction of a list position.
    Count,
    /// The whole part of a list position.
    Floor,
    Value(Schema),
}

impl EntryPart {
    pub(crate) fn schema(&self) -> Option<&Schema> {
        if let Self::Value(schema) = self { Some(schema) } else { None }
    }
}

/// Parts are equal if a value of one is a value of the other, number for number.
impl PartialEq for EntryPart {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Value(ours), Self::Value(theirs)) => are_alike(ours, theirs),
            (Self::Count, Self::Count) | (Self::Floor, Self::Floor) => true,
            _ => false,
        }
    }
}

/// Equality, but for what a replay does not record: the names of types, whether a list is a set,
/// and whether a custom encoding refers to actors.
fn are_alike(a: &Schema, b: &Schema) -> bool {
    fn all<T>(a: &[T], b: &[T], alike: impl Fn(&T, &T) -> bool) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
    }
    let member = |a: &Member, b: &Member| a.name() == b.name() && are_alike(a.schema(), b.schema());
    let variant =
        |a: &Variant, b: &Variant| a.name() == b.name() && all(a.members(), b.members(), member);
    match (a.node(), b.node()) {
        (Node::Array { item: a, len }, Node::Array { item: b, len: other }) => {
            len == other && are_alike(a, b)
        }
        (Node::Tuple(a), Node::Tuple(b)) => all(a, b, are_alike),
        (Node::Option(a), Node::Option(b)) | (Node::Boxed(a), Node::Boxed(b)) => are_alike(a, b),
        (
            Node::List { item: a, max_len } | Node::Set { item: a, max_len },
            Node::List { item: b, max_len: other } | Node::Set { item: b, max_len: other },
        ) => max_len == other && are_alike(a, b),
        (
            Node::Map { key, value, max_len },
            Node::Map { key: other_key, value: other_value, max_len: other },
        ) => max_len == other && are_alike(key, other_key) && are_alike(value, other_value),
        (Node::Struct { members: a, .. }, Node::Struct { members: b, .. }) => all(a, b, member),
        (Node::Enum { variants: a, .. }, Node::Enum { variants: b, .. }) => all(a, b, variant),
        (Node::Recursive { levels: a, .. }, Node::Recursive { levels: b, .. }) => a == b,
        (Node::Custom(a), Node::Custom(b)) => a.name() == b.name() && a.is_serde() == b.is_serde(),
        (a, b) => a == b,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldShape {
    pub(crate) name: Arc<str>,
    pub(crate) form: Form,
    /// The parts of an entry's key: a sub-object's id, and then an item's id or key.
    pub(crate) key: Vec<EntryPart>,
    /// The parts of an entry's value: an item's position, and then the value itself.
    pub(crate) value: Vec<EntryPart>,
    /// How many numbers it has, in [`Form::Numbers`].
    pub(crate) numbers: usize,
}

impl FieldShape {
    /// `schemas` is a map's key and value, or the one type of any other form.
    pub(crate) fn new(
        name: Arc<str>,
        form: Form,
        schemas: Vec<Schema>,
        in_sub_object: bool,
    ) -> Self {
        debug_assert_eq!(schemas.len(), 1 + usize::from(form == Form::Map));
        let numbers = schemas.first().filter(|_| form == Form::Numbers).and_then(number_count);
        let (mut key, mut value) =
            (Vec::from_iter(in_sub_object.then_some(EntryPart::Count)), vec![]);
        let mut parts = schemas.into_iter().map(EntryPart::Value);
        match form {
            Form::Numbers | Form::Whole => {}
            Form::Map | Form::Set => key.extend(parts.next()),
            Form::List => {
                key.push(EntryPart::Count);
                value.extend([EntryPart::Floor, EntryPart::Count]);
            }
        }
        value.extend(parts);
        Self { name, form, key, value, numbers: numbers.unwrap_or(0) }
    }

    /// The schemas that [`new`](Self::new) was given.
    pub(crate) fn schemas(&self) -> impl Iterator<Item = &Schema> {
        self.key.iter().chain(&self.value).filter_map(EntryPart::schema)
    }

    fn of(field: &Field) -> Self {
        let unit = <()>::schema(&Format::EXACT);
        let (schema, in_sub_object) = match field.schema().node() {
            Node::Collection(Collection::SubObjectField(schema)) => (schema, true),
            Node::Collection(Collection::SubObjects) => (&unit, true),
            _ => (field.schema(), false),
        };
        let (form, schemas) = match schema.node() {
            Node::Collection(Collection::List(item)) => (Form::List, vec![item]),
            Node::Collection(Collection::Map(key, value)) => (Form::Map, vec![key, value]),
            Node::Collection(Collection::Set(item)) => (Form::Set, vec![item]),
            _ if field.words().is_empty() => (Form::Whole, vec![schema]),
            _ => (Form::Numbers, vec![schema]),
        };
        Self::new(field.name().into(), form, schemas.into_iter().cloned().collect(), in_sub_object)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ComponentShape {
    pub(crate) name: Arc<str>,
    /// Its first field then says which sub-objects exist.
    pub(crate) is_sub_objects: bool,
    /// The field that is marked `location`.
    pub(crate) location: Option<usize>,
    pub(crate) fields: Vec<FieldShape>,
}

impl ComponentShape {
    pub(crate) fn of(component: &ComponentType, registry: &Registry) -> Self {
        let (name, fields) = (registry.name(component.id), registry.fields(component.id));
        Self::new(name, fields, component.location_field)
    }

    pub(crate) fn new(name: &str, fields: &[Field], location: Option<&str>) -> Self {
        let lists_sub_objects = |field: &Field| {
            matches!(field.schema().node(), Node::Collection(Collection::SubObjects))
        };
        Self {
            name: name.into(),
            is_sub_objects: fields.first().is_some_and(lists_sub_objects),
            location: fields.iter().position(|field| Some(field.name()) == location),
            fields: fields.iter().map(FieldShape::of).collect(),
        }
    }
}
