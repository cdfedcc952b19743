use super::dynamic::write_named;
use super::read::read_parts_within;
use super::{Allowance, ComponentShape, Dynamic, Form, Input, Unfit};
use crate::store::is_builtin;
use repnet_netcore::ActorId;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// A copy of an actor's replicated state.
#[derive(Clone, Debug, PartialEq)]
pub struct ActorData {
    pub(crate) id: ActorId,
    pub(crate) kind: Arc<str>,
    pub(crate) components: Vec<ComponentData>,
}

impl ActorData {
    /// Its id.
    pub fn id(&self) -> ActorId {
        self.id
    }

    /// The name of the component that it was spawned with.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Its components, in order of name.
    pub fn components(&self) -> &[ComponentData] {
        &self.components
    }

    /// One field of one component, by their wire names.
    pub fn field(&self, component: &str, field: &str) -> Option<&Dynamic> {
        let component = self.components.iter().find(|data| data.name() == component)?;
        component.fields().find_map(|(name, value)| (name == field).then_some(value))
    }
}

/// A copy of one component, or of all of an actor's sub-objects of one type.
#[derive(Clone, Debug, PartialEq)]
pub struct ComponentData {
    name: Arc<str>,
    fields: Vec<(Arc<str>, Dynamic)>,
}

impl ComponentData {
    /// Its wire name. That of sub-objects is `SubObjects<Name>`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is one of those in which repnet keeps owners, attachments and players.
    pub fn is_builtin(&self) -> bool {
        is_builtin(&self.name)
    }

    /// Its fields by wire name, in declared order. Each sub-object is a field named by its id.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&str, &Dynamic)> {
        self.fields.iter().map(|(name, value)| (&**name, value))
    }
}

impl fmt::Display for ComponentData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_named(f, &self.name, &self.fields)
    }
}

/// An entry's key parts, then its value parts.
type Parts = Vec<Dynamic>;

/// Puts a component together from its fields' entries.
pub(crate) struct Assembly<'a> {
    shape: &'a ComponentShape,
    /// By field: the entries of each sub-object, or of the component under 0.
    fields: Vec<Option<BTreeMap<u128, Vec<Parts>>>>,
    /// What is left for the whole actor.
    allowance: &'a mut Allowance,
}

impl<'a> Assembly<'a> {
    pub(crate) fn new(shape: &'a ComponentShape, allowance: &'a mut Allowance) -> Self {
        Self { shape, fields: vec![None; shape.fields.len()], allowance }
    }

    /// Makes a field present, even if no entry follows.
    pub(crate) fn include(&mut self, field: usize) {
        self.fields[field].get_or_insert_default();
    }

    pub(crate) fn add(&mut self, field: usize, key: impl Input, value: impl Input) {
        if self.allowance.0 == 0 {
            return self.include(field);
        }
        let shape = &self.shape.fields[field];
        let mut key = read_parts_within(&shape.key, key, self.allowance);
        let value = read_parts_within(&shape.value, value, self.allowance);
        let holder = match self.shape.is_sub_objects.then(|| key.remove(0)) {
            Some(Dynamic::Unsigned(id)) => id,
            _ => 0,
        };
        key.extend(value);
        self.fields[field].get_or_insert_default().entry(holder).or_default().push(key);
    }

    /// If the actor has grown too large, every field is [`Dynamic::Unreadable`].
    pub(crate) fn finish(mut self) -> ComponentData {
        let name = self.shape.name.clone();
        if self.pay_for_fields().is_err() {
            let present =
                self.shape.fields.iter().zip(&self.fields).filter(|(_, entries)| entries.is_some());
            let fields = present.map(|(field, _)| (field.name.clone(), Dynamic::Unreadable));
            return ComponentData { name, fields: fields.collect() };
        }
        if !self.shape.is_sub_objects {
            return ComponentData { name, fields: self.take_fields(0) };
        }
        let existing = self.fields.first_mut().and_then(Option::take).unwrap_or_default();
        let object = |id: u128| (id.to_string().into(), Dynamic::Struct(self.take_fields(id)));
        ComponentData { name, fields: existing.into_keys().map(object).collect() }
    }

    /// Each sub-object has every field, with or without an entry.
    fn pay_for_fields(&mut self) -> Result<(), Unfit> {
        let existing = self.fields.first().and_then(Option::as_ref);
        let holders = existing.filter(|_| self.shape.is_sub_objects).map_or(1, BTreeMap::len);
        (0..holders).flat_map(|_| &self.shape.fields).try_for_each(|field| {
            self.allowance.spend().and_then(|()| self.allowance.spend_on_name(&field.name))
        })
    }

    fn take_fields(&mut self, holder: u128) -> Vec<(Arc<str>, Dynamic)> {
        let fields = self.shape.fields.iter().zip(&mut self.fields);
        let values = fields.filter_map(|(field, entries)| {
            let entries = entries.as_mut()?.remove(&holder).unwrap_or_default();
            Some((field.name.clone(), join(field.form, entries)?))
        });
        values.collect()
    }
}

fn join(form: Form, mut entries: Vec<Parts>) -> Option<Dynamic> {
    match form {
        Form::List => entries.sort_by_key(|parts| place_in_list(parts)),
        Form::Map | Form::Set => entries.sort_by_cached_key(|parts| place_by_key(&parts[0])),
        Form::Numbers | Form::Whole => return entries.pop()?.pop(),
    }
    let pair = |mut parts: Parts| parts.pop().zip(parts.pop()).map(|(value, key)| (key, value));
    Some(match form {
        Form::Map => Dynamic::Map(entries.into_iter().filter_map(pair).collect()),
        _ => Dynamic::List(entries.iter_mut().filter_map(Vec::pop).collect()),
    })
}

fn place_in_list(parts: &[Dynamic]) -> Option<(i128, u64, u128)> {
    use Dynamic::{Signed, Unsigned};
    let [Unsigned(id), Signed(floor), Unsigned(fraction), ..] = *parts else { return None };
    Some((floor, (fraction as u64).reverse_bits(), id))
}

/// An order that depends on no encoding: numbers by value, and the rest by their text.
fn place_by_key(key: &Dynamic) -> (i128, u128, String) {
    match key {
        Dynamic::Signed(number) => (*number, 0, String::new()),
        Dynamic::Unsigned(number) => (0, *number, String::new()),
        other => (0, 0, other.to_string()),
    }
}
