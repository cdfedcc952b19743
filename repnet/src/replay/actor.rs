use super::format::{Cursor, Description, Numbers};
use super::state::{Actor, Content, Part};
use crate::reflect::{
    ActorData, Allowance, Assembly, ComponentData, ComponentShape, Dynamic, FieldShape, read_parts,
};
use repnet_netcore::{ActorId, Location, PlayerId};
use std::fmt;

/// An actor of a [`Replay`](super::Replay), at the tick that it stands at.
#[derive(Clone, Copy)]
pub struct RecordedActor<'a> {
    pub(super) description: &'a Description,
    pub(super) actor: &'a Actor,
}

impl<'a> RecordedActor<'a> {
    /// Its id, as on the server.
    pub fn id(self) -> ActorId {
        self.actor.id
    }

    /// The name of the component that it was spawned with.
    pub fn kind(self) -> &'a str {
        &self.shape(self.actor.kind).name
    }

    /// Its field marked `location`, if that was recorded and is two or three numbers.
    pub fn location(self) -> Option<Location> {
        let value = self.parts().find_map(|(shape, part)| {
            shape.location.and_then(|field| whole_value(&shape.fields[field], &part.fields[field]))
        });
        let axes: Option<Vec<_>> = match value? {
            Dynamic::List(axes) => axes.iter().map(Dynamic::as_f64).collect(),
            Dynamic::Struct(axes) => axes.iter().map(|(_, axis)| axis.as_f64()).collect(),
            _ => None,
        };
        match *axes? {
            [x, y] => Some([x, y].into()),
            [x, y, z] => Some([x, y, z].into()),
            _ => None,
        }
    }

    /// The actor that owns it.
    pub fn owner(self) -> Option<ActorId> {
        self.link("owner")
    }

    /// The actor that is responsible for what it does.
    pub fn instigator(self) -> Option<ActorId> {
        self.link("instigator")
    }

    /// The actor that it is attached to.
    pub fn parent(self) -> Option<ActorId> {
        self.link("parent")
    }

    /// The player whose controller, state or pawn it is.
    pub fn player(self) -> Option<PlayerId> {
        let holders = ["repnet::PlayerController", "repnet::PlayerState", "repnet::Possession"];
        holders.into_iter().find_map(|component| match self.builtin(component, "player")? {
            Dynamic::Player(player) => Some(player),
            _ => None,
        })
    }

    /// A copy of its components. A field that has not been recorded is left out.
    pub fn reflect(self) -> ActorData {
        let allowance = &mut Allowance::for_actor();
        let components =
            self.parts().map(|(shape, part)| component_data(shape, part, allowance)).collect();
        ActorData { id: self.id(), kind: self.shape(self.actor.kind).name.clone(), components }
    }

    fn link(self, field: &str) -> Option<ActorId> {
        match self.builtin("repnet::Links", field)? {
            Dynamic::Actor(actor) => Some(actor),
            _ => None,
        }
    }

    /// The value of a field, from inside its option if it has one.
    fn builtin(self, component: &str, field: &str) -> Option<Dynamic> {
        let (shape, part) = self.parts().find(|(shape, _)| *shape.name == *component)?;
        let at = shape.fields.iter().position(|known| *known.name == *field)?;
        match whole_value(&shape.fields[at], &part.fields[at])? {
            Dynamic::Option(value) => value.map(|value| *value),
            value => Some(value),
        }
    }

    fn shape(self, component: u16) -> &'a ComponentShape {
        &self.description.components[usize::from(component)]
    }

    fn parts(self) -> impl Iterator<Item = (&'a ComponentShape, &'a Part)> {
        self.actor.parts.iter().map(move |part| (self.shape(part.component), part))
    }
}

fn whole_value(shape: &FieldShape, content: &Content) -> Option<Dynamic> {
    match content {
        Content::Unknown => None,
        Content::Numbers(numbers) => read_parts(&shape.value, Numbers(numbers)).pop(),
        Content::Entries(entries) => read_parts(&shape.value, Cursor(entries.get(&[][..])?)).pop(),
    }
}

fn component_data(shape: &ComponentShape, part: &Part, allowance: &mut Allowance) -> ComponentData {
    let mut assembly = Assembly::new(shape, allowance);
    for (field, content) in part.fields.iter().enumerate() {
        match content {
            Content::Unknown => {}
            Content::Numbers(all) => assembly.add(field, Cursor(&[]), Numbers(all)),
            Content::Entries(entries) => {
                assembly.include(field);
                for (key, value) in entries {
                    assembly.add(field, Cursor(key), Cursor(value));
                }
            }
        }
    }
    assembly.finish()
}

impl fmt::Debug for RecordedActor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id(), self.kind())
    }
}
