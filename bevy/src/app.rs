//! What a game registers.

use crate::calls::{Incoming, Outgoing};
use crate::capture::{review_component, reviewing};
use crate::mirror::{
    AnyComponent, ComponentMirror, Foreign, Form, Own, Related, RelationshipMirror, ResourceMirror,
    Serde, Writable,
};
use crate::registry::{ComponentEntry, Registry};
use crate::steps::{self, ReadInput, Relay, Rollbacks};
use bevy_app::App;
use bevy_ecs::entity::MapEntities;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::Relationship;
use repnet::{ProtocolBuilder, Replicate, Request, Rpc, Surrogate, Validate, Value};
use serde::{Serialize, de::DeserializeOwned};
use std::any::TypeId;

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_app::App {}
}

/// Methods of `App`. Every machine must register the same types, in any order, before its first session.
pub trait NetApp: sealed::Sealed {
    /// Replicates a component that derives `Replicate`, field by field.
    fn replicate<T>(&mut self) -> &mut Self
    where
        T: Component<Mutability: Writable<T>> + Replicate + Clone + PartialEq;

    /// Replicates a component through serde. Each change sends it whole.
    fn replicate_serde<T>(&mut self) -> &mut Self
    where
        T: Component<Mutability: Writable<T>> + Serialize + DeserializeOwned + Clone;

    /// Replicates a component of another crate by its surrogate `S`, in place of any earlier way.
    fn replicate_as<S>(&mut self) -> &mut Self
    where
        S: Surrogate<Foreign: Component<Mutability: Writable<S::Foreign>>> + Clone + PartialEq;

    /// Replicates a relationship between replicated entities, and the order in its target. Other
    /// fields of `R` are not sent. `ChildOf` is registered already.
    fn replicate_relationship<R: Relationship>(&mut self) -> &mut Self;

    /// Replicates a resource that derives `Replicate` to everyone.
    ///
    /// A client that had none of its own loses it when the server removes it, or the session ends.
    fn replicate_resource<R: Resource + Replicate + Clone + PartialEq>(&mut self) -> &mut Self;

    /// Like [`replicate_resource`](Self::replicate_resource), through serde.
    fn replicate_serde_resource<R>(&mut self) -> &mut Self
    where
        R: Resource + Serialize + DeserializeOwned + Clone;

    /// Adds a type that derives `Rpc`. It is made with [`call`](crate::NetCommands::call) or as an
    /// [`Outgoing`] message, and comes as [`Incoming`].
    fn add_call<T: Rpc + Validate<repnet::World> + Sync>(&mut self) -> &mut Self;

    /// Adds a call that names a `reply`, and can also be made as a [request](crate::NetCommands::request).
    fn add_request<T: Request + Validate<repnet::World> + Sync>(&mut self) -> &mut Self;

    /// Checks each `T` against Bevy's world before the game gets it. A failure counts as one of the
    /// call's own `validate`: it kicks the sender, unless the call says `on_invalid = reject`.
    fn validate_call<T: Rpc + Clone>(
        &mut self,
        check: impl Fn(&Incoming<T>, &World) -> bool + Send + Sync + 'static,
    ) -> &mut Self;

    /// Maps the entities in a call, a reply or an input.
    fn map_entities_in<T: MapEntities + 'static>(&mut self) -> &mut Self;

    /// Names what a player does in one tick, and turns on [`NetStep`](crate::NetStep).
    ///
    /// The system `read` runs for each local player and each tick that is due, which in one frame can be
    /// none or several. So gather what is `just_pressed` in a resource, and have it take that.
    fn add_input<I, M>(&mut self, read: impl IntoSystem<(), I, M> + 'static) -> &mut Self
    where
        I: Value + Clone + Default + Send + Sync + 'static;

    /// Tells those who [predict](crate::settings::PredictedBy) a pawn what `relay` leaves of its player's
    /// input. Past the last that they know, they take what `guess` makes of that.
    fn relay_input<I: 'static>(&mut self, relay: fn(I) -> I, guess: fn(I) -> I) -> &mut Self;

    /// Lets steps [spawn](crate::NetCommands::spawn_predicted) and despawn ahead of the server.
    fn enable_predicted_spawns(&mut self) -> &mut Self;

    /// Has a client put back a resource before it runs steps again. The server never corrects it.
    fn roll_back_resource<R: Resource + Clone>(&mut self) -> &mut Self;

    /// Sets the protocol's version, revision or encoding.
    fn configure_protocol(&mut self, with: fn(ProtocolBuilder) -> ProtocolBuilder) -> &mut Self;
}

fn register<T>(app: &mut App, with: impl FnOnce(&mut Registry)) -> &mut App {
    if let Some(mut registry) = Registry::open_for::<T>(app.world_mut()) {
        with(&mut registry);
    }
    app
}

fn add_component<C: Component, W: Replicate>(
    app: &mut App,
    mirror: fn(&mut World) -> Box<dyn AnyComponent>,
) -> &mut App {
    app.world_mut().spawn(reviewing::<Remove, C>(review_component::<C>));
    register::<C>(app, |registry| {
        let (local_type, declare) = (TypeId::of::<C>(), ProtocolBuilder::component::<W>);
        registry.components.retain(|entry| entry.local_type != local_type);
        registry.components.push(ComponentEntry { local_type, declare, mirror });
    })
}

fn add_form<F: Form<Local: Component<Mutability: Writable<F::Local>>>>(app: &mut App) -> &mut App {
    add_component::<F::Local, F::Wire>(app, ComponentMirror::<F>::boxed)
}

fn add_resource<F: Form<Local: Resource>>(app: &mut App) -> &mut App {
    register::<F::Local>(app, |registry| {
        registry.declarations.push(ProtocolBuilder::component::<F::Wire>);
        registry.resources.push(ResourceMirror::<F>::boxed);
    })
}

fn add_rpc<T: Rpc + Validate<repnet::World> + Sync>(app: &mut App) -> &mut App {
    app.add_message::<Incoming<T>>().add_message::<Outgoing<T>>();
    register::<T>(app, |registry| {
        registry.declarations.push(ProtocolBuilder::rpc::<T>);
        registry.note_references::<T>();
    })
}

impl NetApp for App {
    fn replicate<T>(&mut self) -> &mut Self
    where
        T: Component<Mutability: Writable<T>> + Replicate + Clone + PartialEq,
    {
        add_form::<Own<T>>(self)
    }

    fn replicate_serde<T>(&mut self) -> &mut Self
    where
        T: Component<Mutability: Writable<T>> + Serialize + DeserializeOwned + Clone,
    {
        add_form::<Serde<T>>(self)
    }

    fn replicate_as<S>(&mut self) -> &mut Self
    where
        S: Surrogate<Foreign: Component<Mutability: Writable<S::Foreign>>> + Clone + PartialEq,
    {
        add_form::<Foreign<S>>(self)
    }

    fn replicate_relationship<R: Relationship>(&mut self) -> &mut Self {
        add_component::<R, Related<R>>(self, RelationshipMirror::<R>::boxed)
    }

    fn replicate_resource<R: Resource + Replicate + Clone + PartialEq>(&mut self) -> &mut Self {
        add_resource::<Own<R>>(self)
    }

    fn replicate_serde_resource<R>(&mut self) -> &mut Self
    where
        R: Resource + Serialize + DeserializeOwned + Clone,
    {
        add_resource::<Serde<R>>(self)
    }

    fn add_call<T: Rpc + Validate<repnet::World> + Sync>(&mut self) -> &mut Self {
        register::<T>(add_rpc::<T>(self), |registry| registry.calls.add_call::<T>())
    }

    fn add_request<T: Request + Validate<repnet::World> + Sync>(&mut self) -> &mut Self {
        register::<T>(add_rpc::<T>(self), |registry| {
            registry.calls.add_request::<T>();
            registry.note_references::<T::Reply>();
        })
    }

    fn validate_call<T: Rpc + Clone>(
        &mut self,
        check: impl Fn(&Incoming<T>, &World) -> bool + Send + Sync + 'static,
    ) -> &mut Self {
        register::<T>(self, |registry| registry.calls.add_check(check))
    }

    fn map_entities_in<T: MapEntities + 'static>(&mut self) -> &mut Self {
        register::<T>(self, |registry| registry.calls.add_map::<T>())
    }

    fn add_input<I, M>(&mut self, read: impl IntoSystem<(), I, M> + 'static) -> &mut Self
    where
        I: Value + Clone + Default + Send + Sync + 'static,
    {
        let read = self.world_mut().register_system(read);
        register::<I>(self.insert_resource(ReadInput(read)), |registry| {
            registry.declarations.push(ProtocolBuilder::input::<I>);
            registry.note_references::<I>();
            registry.step = Some(steps::run::<I>);
        })
    }

    fn relay_input<I: 'static>(&mut self, relay: fn(I) -> I, guess: fn(I) -> I) -> &mut Self {
        self.insert_resource(Relay(relay, guess))
    }

    fn enable_predicted_spawns(&mut self) -> &mut Self {
        self.configure_protocol(ProtocolBuilder::predicted_spawns)
    }

    fn roll_back_resource<R: Resource + Clone>(&mut self) -> &mut Self {
        self.world_mut().get_resource_or_init::<Rollbacks>().add::<R>();
        self
    }

    fn configure_protocol(&mut self, with: fn(ProtocolBuilder) -> ProtocolBuilder) -> &mut Self {
        register::<ProtocolBuilder>(self, |registry| registry.declarations.push(with))
    }
}
