//! What a file says of its game and of that game's types.

use super::types::{read_name, read_type, write_type};
use super::{Cursor, Put};
use crate::Protocol;
use crate::reflect::{ComponentShape, EntryPart, FieldShape, Form};
use crate::replay::ReplayError;
use crate::replay::flaw::Flaw;
use std::sync::Arc;

/// Each form's tag is its place here.
const FORMS: [Form; 5] = [Form::Numbers, Form::Whole, Form::List, Form::Map, Form::Set];
const MAX_BYTES: usize = 4 << 20;
/// Comes before the revision, behind the calls.
const REVISION_TAG: u8 = b'p';
/// Comes behind that in a client's recording.
const CLIENT_TAG: u8 = b'c';
/// The kind that a client records for an actor whose own it lacks.
pub(crate) const UNKNOWN_KIND: &str = "repnet::UnknownKind";

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub(crate) game: String,
    pub(crate) version: String,
    pub(crate) revision: Option<u32>,
    pub(crate) ticks_per_second: u32,
    pub(crate) is_of_client: bool,
    /// Those of a protocol are in the order of their ids.
    pub(crate) components: Vec<ComponentShape>,
    /// With their arguments. Those of a protocol are in the order of its table.
    pub(crate) calls: Vec<(Arc<str>, EntryPart)>,
}

impl Description {
    pub(crate) fn of(protocol: &Protocol, ticks_per_second: u32) -> Self {
        let types = &protocol.0;
        let components = types
            .catalog
            .components
            .iter()
            .map(|kind| ComponentShape::of(kind, &types.catalog.registry));
        let calls = types
            .calls
            .declarations()
            .map(|(call, arguments)| (call.name.into(), EntryPart::Value(arguments)));
        Self {
            game: types.game.clone(),
            version: types.version.clone(),
            revision: protocol.revision(),
            ticks_per_second,
            is_of_client: false,
            components: components.collect(),
            calls: calls.collect(),
        }
    }

    pub(crate) fn of_client(protocol: &Protocol, ticks_per_second: u32) -> Self {
        let mut description = Self { is_of_client: true, ..Self::of(protocol, ticks_per_second) };
        let (name, fields) = (UNKNOWN_KIND.into(), Vec::new());
        description.components.push(ComponentShape {
            name,
            is_sub_objects: false,
            location: None,
            fields,
        });
        description
    }

    /// Better to refuse at once than to write a file that cannot be opened.
    pub(crate) fn check(&self) -> Result<(), ReplayError> {
        Self::read(&self.write()).map(drop).map_err(|flaw| flaw.at(0))
    }

    /// The error for a value that is not what a component's type describes.
    pub(crate) fn mismatch(&self, component: usize) -> ReplayError {
        ReplayError::Mismatch { name: self.components[component].name.to_string() }
    }

    pub(crate) fn write(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.put_bytes(self.game.as_bytes());
        out.put_bytes(self.version.as_bytes());
        out.put_varint(self.ticks_per_second.into());
        write_components(&self.components, &mut out);
        out.put_count(self.calls.len());
        for (name, arguments) in &self.calls {
            out.put_bytes(name.as_bytes());
            write_type(arguments.schema().expect("a call's arguments are a value"), &mut out);
        }
        if let Some(revision) = self.revision {
            out.push(REVISION_TAG);
            out.put_varint(revision.into());
        }
        out.extend(self.is_of_client.then_some(CLIENT_TAG));
        out
    }

    /// Ignores what follows the calls and the tags that it knows, which is room for a later release to say more.
    pub(in crate::replay) fn read(bytes: &[u8]) -> Result<Self, Flaw> {
        if bytes.len() > MAX_BYTES {
            return Err(Flaw::TooLarge { limit_bytes: MAX_BYTES });
        }
        let input = &mut Cursor(bytes);
        let (game, version) = (input.text()?.into(), input.text()?.into());
        let rate = u32::try_from(input.varint()?).ok().filter(|&rate| rate > 0);
        let ticks_per_second = rate.ok_or(Flaw::Damage("its tick rate makes no sense"))?;
        let components = read_components(input)?;
        let calls =
            input.list(|input| Ok((read_name(input)?, EntryPart::Value(read_type(input, 0)?))))?;
        let revision = take_tag(input, REVISION_TAG).then(|| {
            u32::try_from(input.varint()?).map_err(|_| Flaw::Damage("its revision makes no sense"))
        });
        Ok(Self {
            game,
            version,
            revision: revision.transpose()?,
            ticks_per_second,
            is_of_client: take_tag(input, CLIENT_TAG),
            components,
            calls,
        })
    }
}

fn take_tag(input: &mut Cursor<'_>, tag: u8) -> bool {
    input.0.strip_prefix(&[tag]).map(|rest| input.0 = rest).is_some()
}

pub(crate) fn write_components(components: &[ComponentShape], out: &mut Vec<u8>) {
    out.put_count(components.len());
    for component in components {
        out.put_bytes(component.name.as_bytes());
        out.push(component.is_sub_objects.into());
        out.put_count(component.fields.len());
        for field in &component.fields {
            out.put_bytes(field.name.as_bytes());
            out.extend(FORMS.iter().position(|&form| form == field.form).map(|tag| tag as u8));
            field.schemas().for_each(|schema| write_type(schema, out));
        }
        out.put_count(component.location.map_or(0, |field| field + 1));
    }
}

pub(crate) fn read_components(input: &mut Cursor<'_>) -> Result<Vec<ComponentShape>, Flaw> {
    let components = input.list(read_component)?;
    if components.len() > u16::MAX.into() {
        return Err(Flaw::Damage("it describes too many components"));
    }
    distinct(components.iter().map(|component| &*component.name))?;
    Ok(components)
}

fn read_component(input: &mut Cursor<'_>) -> Result<ComponentShape, Flaw> {
    let (name, is_sub_objects) = (read_name(input)?, input.flag()?);
    let fields = input.list(|input| read_field(input, is_sub_objects))?;
    distinct(fields.iter().map(|field| &*field.name))?;
    let location = input.below(fields.len() + 1, "a location is no field of its component")?;
    Ok(ComponentShape { name, is_sub_objects, location: location.checked_sub(1), fields })
}

fn read_field(input: &mut Cursor<'_>, in_sub_object: bool) -> Result<FieldShape, Flaw> {
    let name = read_name(input)?;
    let form = FORMS[input.below(FORMS.len(), "a field has an unknown form")?];
    let types = (0..1 + usize::from(form == Form::Map)).map(|_| read_type(input, 0));
    let field = FieldShape::new(name, form, types.collect::<Result<_, _>>()?, in_sub_object);
    if form == Form::Numbers && (field.numbers == 0 || in_sub_object) {
        return Err(Flaw::Damage("a field is not made of numbers, as it claims to be"));
    }
    Ok(field)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Result<(), Flaw> {
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    let is_distinct = names.array_windows().all(|[a, b]| a != b);
    is_distinct.then_some(()).ok_or(Flaw::Damage("it describes one name twice"))
}
