//! What the game has registered, until a session needs it.

use crate::calls::Calls;
use crate::capture::Kind;
use crate::link::Types;
use crate::mirror::{AnyComponent, AnyResource};
use bevy_ecs::prelude::*;
use repnet::{Error, Protocol, ProtocolBuilder, Value};
use std::any::{TypeId, type_name};
use tracing::error;

pub(crate) type Declare = fn(ProtocolBuilder) -> ProtocolBuilder;

pub(crate) struct ComponentEntry {
    pub(crate) local_type: TypeId,
    pub(crate) declare: Declare,
    pub(crate) mirror: fn(&mut World) -> Box<dyn AnyComponent>,
}

#[derive(Resource, Default)]
pub(crate) struct Registry {
    pub(crate) game: String,
    pub(crate) components: Vec<ComponentEntry>,
    pub(crate) resources: Vec<fn() -> Box<dyn AnyResource>>,
    pub(crate) calls: Calls,
    pub(crate) declarations: Vec<Declare>,
    pub(crate) step: Option<fn(&mut World)>,
    /// The calls, replies and inputs that name actors.
    referring: Vec<(TypeId, &'static str)>,
    protocol: Option<Protocol>,
}

impl Registry {
    /// `None` once it is too late to register `T`.
    pub(crate) fn open_for<T>(ecs: &mut World) -> Option<Mut<'_, Self>> {
        let registry = ecs.get_resource_or_init::<Self>();
        if registry.protocol.is_some() {
            let name = type_name::<T>();
            error!("`{name}` is registered too late: do so before the first session is built");
            return None;
        }
        Some(registry)
    }

    pub(crate) fn note_references<T: Value + 'static>(&mut self) {
        self.referring.extend(T::HAS_REFERENCES.then(|| (TypeId::of::<T>(), type_name::<T>())));
    }

    pub(crate) fn protocol(&mut self) -> Result<&Protocol, Error> {
        if self.protocol.is_none() {
            for (_, name) in self.referring.iter().filter(|(id, _)| !self.calls.maps(*id)) {
                error!(
                    "the entities in `{name}` are not mapped: call `App::map_entities_in` for it"
                );
            }
        }
        match &mut self.protocol {
            Some(protocol) => Ok(protocol),
            empty => {
                let components = self.components.iter().map(|entry| &entry.declare);
                let start = Protocol::builder(&self.game).component::<Kind>();
                let declared = components.chain(&self.declarations).fold(start, |it, add| add(it));
                Ok(empty.insert(declared.build()?))
            }
        }
    }

    pub(crate) fn types(ecs: &mut World) -> Types {
        let registry = ecs.resource::<Self>();
        let mirrors = Vec::from_iter(registry.components.iter().map(|entry| entry.mirror));
        Types {
            resources: registry.resources.iter().map(|mirror| mirror()).collect(),
            calls: registry.calls.clone(),
            components: mirrors.into_iter().map(|mirror| mirror(ecs)).collect(),
        }
    }
}
