//! How each kind of Bevy type is copied to repnet's world, and back.

mod component;
mod forms;
mod relationship;
mod resource;
mod transform;
mod written;

pub(crate) use component::ComponentMirror;
pub use component::Writable;
pub(crate) use forms::{Foreign, Form, Own, Serde};
pub(crate) use relationship::{MOST_LEVELS, Related, RelationshipMirror};
pub(crate) use resource::{AnyResource, ResourceMirror};
pub use transform::NetTransform;

use crate::batch::Batch;
use crate::ids::{Ids, Pair};
use crate::link::Cx;
use bevy_ecs::prelude::*;
use repnet::{ActorId, ComponentEvent, Seen};
use std::any::{Any, TypeId};

/// What a client reads from.
#[derive(Clone, Copy)]
pub(crate) struct Received<'a> {
    pub(crate) net: &'a repnet::World,
    pub(crate) ids: &'a Ids,
}

/// One registered type of component.
pub(crate) trait AnyComponent {
    /// The type in Bevy's world.
    fn local_type(&self) -> TypeId;

    /// Gives repnet every value that the game has written since the last call.
    fn capture_changed(&self, cx: &mut Cx<'_>);

    /// Gives repnet one entity's value, or takes it away. Returns whether it has one.
    fn capture(&self, cx: &mut Cx<'_>, pair: Pair) -> bool;

    /// Gives the game what the last receive has changed.
    fn apply_changed(&self, ecs: &mut World, from: Received<'_>);

    /// Gives the game one actor's newest value.
    fn apply(&self, ecs: &mut World, from: Received<'_>, pair: Pair, batch: &mut Batch<'_>);

    /// Takes the component from the entity, if this event is its removal.
    fn remove(&self, cx: &mut Cx<'_>, pair: Pair, event: &ComponentEvent);

    /// On a client, saves what should outlive an entity that is about to be despawned.
    fn release(&self, _: &mut World, _: Entity) {}

    /// On a client, once the frame's events are handled.
    fn settle(&self, _: &mut World, _: Received<'_>) {}

    fn has_location(&self, _: &repnet::World, _: ActorId) -> bool {
        false
    }

    /// `None` unless it has a field marked `interpolate` or `predict`.
    fn timed(&self) -> Option<&dyn TimedComponent> {
        None
    }
}

/// A type of component whose value depends on when it is asked for.
pub(crate) trait TimedComponent {
    /// On a client, gives the game this frame's value. Returns whether that differed. An input that is
    /// read after this counts as aimed at this frame.
    fn draw(&self, ecs: &mut World, from: Received<'_>, pair: Pair) -> bool;

    /// Gives the game the value that a step starts from.
    fn load(&self, ecs: &mut World, from: Received<'_>, pair: Pair);

    /// On a client, gives repnet the predicted fields that a step has left.
    fn store(&self, cx: &mut Cx<'_>, pair: Pair);

    /// On the authority, rounds the predicted fields as the wire does.
    fn round(&self, ecs: &mut World, entity: Entity);

    /// On the authority, puts the drawn value in the true one's place until `undraw`.
    fn draw_over(&self, ecs: &mut World, from: Received<'_>, pair: Pair);

    fn undraw(&self, ecs: &mut World);

    /// Fills `out`, which is an `Option` of the local type.
    fn rewind(&self, from: Received<'_>, actor: ActorId, seen: Seen, out: &mut dyn Any);
}
