//! A type of component as data.

use super::{Scalar, Type};
use crate::world::ComponentType;
use repnet_netcore::value::__private::Node;
use repnet_netcore::value::Schema;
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

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldShape {
    pub(crate) name: Arc<str>,
    pub(crate) form: Form,
    /// The parts of an entry's key: a sub-object's id, and then an item's id or key.
    pub(crate) key: Vec<Type>,
    /// The parts of an entry's value: an item's position, and then the value itself.
    pub(crate) value: Vec<Type>,
    /// How many numbers it has, in [`Form::Numbers`].
    pub(crate) numbers: usize,
}

impl FieldShape {
    /// `types` is a map's key and value, or the one type of any other form.
    pub(crate) fn new(name: Arc<str>, form: Form, types: Vec<Type>, in_sub_object: bool) -> Self {
        let (count, floor) = (Type::Scalar(Scalar::Count), Type::Scalar(Scalar::Floor));
        let numbers = types.first().filter(|_| form == Form::Numbers).and_then(Type::number_count);
        let (mut key, mut value) = (Vec::from_iter(in_sub_object.then(|| count.clone())), vec![]);
        let mut types = types.into_iter();
        match form {
            Form::Numbers | Form::Whole => {}
            Form::Map | Form::Set => key.extend(types.next()),
            Form::List => {
                key.push(count.clone());
                value.extend([floor, count]);
            }
        }
        value.extend(types);
        Self { name, form, key, value, numbers: numbers.unwrap_or(0) }
    }

    /// The types that [`new`](Self::new) was given.
    pub(crate) fn types(&self) -> impl Iterator<Item = &Type> {
        let key = self.key.last().filter(|_| matches!(self.form, Form::Map | Form::Set));
        key.into_iter().chain(self.value.last())
    }

    fn of(field: &Field) -> Self {
        let (schema, in_sub_object) = match contents(field.schema()) {
            ("sub_objects", [schema]) => (schema, true),
            ("sub_objects", _) => {
                return Self::new(field.name().into(), Form::Whole, vec![Type::UNIT], true);
            }
            _ => (field.schema(), false),
        };
        let (form, schemas) = match contents(schema) {
            ("net_list", of) => (Form::List, of),
            ("net_map", of) => (Form::Map, of),
            ("net_set", of) => (Form::Set, of),
            _ if field.words().is_empty() => (Form::Whole, std::slice::from_ref(schema)),
            _ => (Form::Numbers, std::slice::from_ref(schema)),
        };
        Self::new(field.name().into(), form, schemas.iter().map(Type::of).collect(), in_sub_object)
    }
}

fn contents(schema: &Schema) -> (&str, &[Schema]) {
    match schema.node() {
        Node::Container { name, of, .. } => (name, of),
        _ => ("", &[]),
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
        let fields = registry.fields(component.id);
        Self {
            name: registry.name(component.id).into(),
            is_sub_objects: fields.iter().any(|field| contents(field.schema()).0 == "sub_objects"),
            location: fields
                .iter()
                .position(|field| Some(field.name()) == component.location_field),
            fields: fields.iter().map(FieldShape::of).collect(),
        }
    }
}
