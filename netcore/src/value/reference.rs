//! What a value can refer to.

use crate::{ActorId, SubObjectId};

/// A sub-object's name on every machine. The default names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SubObjectRef {
    actor: ActorId,
    id: SubObjectId,
}

impl SubObjectRef {
    /// Sub-object `id` of `actor`.
    pub const fn new(actor: ActorId, id: SubObjectId) -> Self {
        Self { actor, id }
    }

    /// The actor that holds it.
    pub const fn actor(self) -> ActorId {
        self.actor
    }

    /// Its id among that actor's sub-objects.
    pub const fn id(self) -> SubObjectId {
        self.id
    }
}

/// What a value refers to: an actor, or one of its sub-objects. It is made from an [`ActorId`] or a
/// [`SubObjectRef`], with `into`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    actor: ActorId,
    sub_object: Option<SubObjectId>,
}

impl Reference {
    /// The actor, or the one that holds the sub-object.
    pub const fn actor(self) -> ActorId {
        self.actor
    }

    /// The sub-object, if it names one.
    pub const fn sub_object(self) -> Option<SubObjectId> {
        self.sub_object
    }
}

impl From<ActorId> for Reference {
    fn from(actor: ActorId) -> Self {
        Self { actor, sub_object: None }
    }
}

impl From<SubObjectRef> for Reference {
    fn from(named: SubObjectRef) -> Self {
        Self { actor: named.actor, sub_object: Some(named.id) }
    }
}
