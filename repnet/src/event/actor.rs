use crate::store::{NamedType, Resolution};
use repnet_netcore::{ActorId, SubObjectId};
use repnet_reppropagate::{Change, Removal, SubObjects};
use std::any::TypeId;
use std::ops::Deref;

/// See [`Event::Spawned`](crate::Event::Spawned).
#[derive(Clone, Debug)]
pub struct Spawned {
    pub(crate) actor: ActorId,
}

impl Spawned {
    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actor
    }
}

/// See [`Event::Removed`](crate::Event::Removed).
#[derive(Clone, Debug)]
pub struct Removed {
    pub(crate) actor: ActorId,
    pub(crate) reason: Removal,
}

impl Removed {
    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actor
    }

    /// Why. A torn-off actor stays as a local one, and a placed one that is only out of relevancy
    /// stays as a stale one.
    pub fn reason(&self) -> Removal {
        self.reason
    }
}

/// See [`Event::ComponentAdded`](crate::Event::ComponentAdded) and
/// [`Event::ComponentRemoved`](crate::Event::ComponentRemoved).
#[derive(Clone, Debug)]
pub struct ComponentEvent {
    pub(crate) actor: ActorId,
    pub(crate) component: NamedType,
}

impl ComponentEvent {
    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actor
    }

    /// Whether the component is a `T`.
    pub fn is<T: 'static>(&self) -> bool {
        self.component.id == TypeId::of::<T>()
    }
}

/// See [`Event::Changed`](crate::Event::Changed). It derefs to the [`Change`] itself.
#[derive(Debug)]
pub struct Changed {
    pub(crate) actor: ActorId,
    pub(crate) is_initial: bool,
    pub(crate) change: Change,
}

impl Changed {
    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actor
    }

    /// Whether this is part of the actor's first state here, for which effects are best skipped.
    pub fn is_initial(&self) -> bool {
        self.is_initial
    }
}

impl Deref for Changed {
    type Target = Change;

    fn deref(&self) -> &Change {
        &self.change
    }
}

/// See [`Event::Reference`](crate::Event::Reference).
#[derive(Clone, Debug)]
pub struct ReferenceEvent {
    pub(crate) resolution: Resolution,
}

impl ReferenceEvent {
    /// The actor that holds the reference.
    pub fn holder(&self) -> ActorId {
        self.resolution.holder
    }

    /// Whether the reference is in a component, or a sub-object, of type `T`.
    pub fn is<T: 'static>(&self) -> bool {
        [TypeId::of::<T>(), TypeId::of::<SubObjects<T>>()].contains(&self.resolution.component.id)
    }

    /// The field that it is in. `owner`, `instigator`, `parent`, `controller` and `pawn` are those
    /// that every actor can have.
    pub fn field(&self) -> &'static str {
        self.resolution.field
    }

    /// The actor that it names.
    pub fn target(&self) -> ActorId {
        self.resolution.target.actor()
    }

    /// The sub-object of that actor that it names, if it is a [`SubObjectRef`](crate::SubObjectRef).
    pub fn sub_object(&self) -> Option<SubObjectId> {
        self.resolution.target.sub_object()
    }

    /// Whether the target is now here.
    pub fn resolves(&self) -> bool {
        self.resolution.resolves
    }
}
