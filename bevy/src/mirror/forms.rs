//! The replicated type that stands for a Bevy type.

use crate::ids::undisguise;
use bevy_ecs::entity::EntityMapper;
use bevy_ecs::prelude::*;
use repnet::{ActorId, Replicate, Surrogate};
use serde::{Serialize, de::DeserializeOwned};
use std::marker::PhantomData;

pub(crate) trait Form: 'static {
    type Local: Component;
    type Wire: Replicate + Clone + PartialEq;

    fn new() -> Self;

    fn to_wire(local: &Self::Local) -> Self::Wire;

    /// `None` if it has no value to give.
    fn to_local(wire: Self::Wire) -> Option<Self::Local>;

    fn update(wire: Self::Wire, local: &mut Self::Local) {
        if let Some(new) = Self::to_local(wire) {
            *local = new;
        }
    }

    fn map(&self, wire: &mut Self::Wire, mapper: &mut impl EntityMapper);
}

/// A type that is replicated as it is.
pub(crate) struct Own<T>(PhantomData<T>);

impl<T: Component + Replicate + Clone + PartialEq> Form for Own<T> {
    type Local = T;
    type Wire = T;

    fn new() -> Self {
        Self(PhantomData)
    }

    fn to_wire(local: &T) -> T {
        local.clone()
    }

    fn to_local(wire: T) -> Option<T> {
        Some(wire)
    }

    fn map(&self, wire: &mut T, mapper: &mut impl EntityMapper) {
        T::map_entities(wire, mapper);
    }
}

/// A type that is replicated by its surrogate `S`.
pub(crate) struct Foreign<S> {
    has_references: bool,
    surrogate: PhantomData<S>,
}

impl<S: Surrogate<Foreign: Component> + Clone + PartialEq> Form for Foreign<S> {
    type Local = S::Foreign;
    type Wire = S;

    fn new() -> Self {
        let has_references = S::fields().iter().any(|field| field.has_references());
        Self { has_references, surrogate: PhantomData }
    }

    fn to_wire(local: &S::Foreign) -> S {
        S::from_foreign(local)
    }

    fn to_local(wire: S) -> Option<S::Foreign> {
        let mut local = S::Foreign::default();
        wire.write_to(&mut local);
        Some(local)
    }

    fn update(wire: S, local: &mut S::Foreign) {
        wire.write_to(local);
    }

    fn map(&self, wire: &mut S, mapper: &mut impl EntityMapper) {
        // Only the foreign type knows where its entities are.
        if self.has_references {
            let mut local = S::Foreign::default();
            wire.write_to(&mut local);
            S::Foreign::map_entities(&mut local, mapper);
            *wire = S::from_foreign(&local);
        }
    }
}

/// A type that is sent whole, through serde.
#[derive(Replicate, Clone)]
#[net(name = "bevy::Serde")]
pub(crate) struct Serde<T> {
    #[net(serde)]
    value: Option<T>,
    /// What the value names, for repnet to say when those come and go.
    actors: Vec<ActorId>,
}

impl<T> Default for Serde<T> {
    fn default() -> Self {
        Self { value: None, actors: Vec::new() }
    }
}

impl<T: Serialize> PartialEq for Serde<T> {
    fn eq(&self, other: &Self) -> bool {
        postcard::to_allocvec(&self.value) == postcard::to_allocvec(&other.value)
    }
}

impl<T: Component + Clone + Serialize + DeserializeOwned> Form for Serde<T> {
    type Local = T;
    type Wire = Self;

    fn new() -> Self {
        Self::default()
    }

    fn to_wire(local: &T) -> Self {
        Self { value: Some(local.clone()), actors: Vec::new() }
    }

    fn to_local(wire: Self) -> Option<T> {
        wire.value
    }

    fn map(&self, wire: &mut Self, mapper: &mut impl EntityMapper) {
        wire.actors.clear();
        if let Some(value) = &mut wire.value {
            T::map_entities(value, &mut Noting { mapper, actors: &mut wire.actors });
        }
    }
}

struct Noting<'a, M> {
    mapper: &'a mut M,
    actors: &'a mut Vec<ActorId>,
}

impl<M: EntityMapper> EntityMapper for Noting<'_, M> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        let mapped = self.mapper.get_mapped(source);
        self.actors.push(undisguise(mapped));
        mapped
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}
