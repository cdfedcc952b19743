use repnet_netcore::SubObjectId;
use std::any::{Any, TypeId, type_name};
use std::fmt;

/// What happened to a field, an item or a sub-object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// A field marked `notify` has a new value.
    Set,
    /// An item or a sub-object is new.
    Added,
    /// An item has a new value.
    Changed,
    /// An item or a sub-object is gone.
    Removed,
}

/// An item's name within one list, on every machine, whatever is added or removed around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub(crate) u64);

type Boxed = Option<Box<dyn Any + Send>>;

/// A notification that received state changed something.
#[doc(alias = "RepNotify", alias = "OnRep")]
pub struct Change {
    component: (TypeId, &'static str),
    field: &'static str,
    kind: ChangeKind,
    old: Boxed,
    new: Boxed,
    key: Boxed,
    item: Option<(ItemId, Option<usize>)>,
    sub_object: Option<SubObjectId>,
}

impl Change {
    /// The field's wire name. Empty when a whole sub-object was added or removed.
    pub fn field(&self) -> &'static str {
        self.field
    }

    /// Whether the field belongs to a component, or a sub-object, of type `C`.
    pub fn is<C: 'static>(&self) -> bool {
        self.component.0 == TypeId::of::<C>()
    }

    /// What happened.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }

    /// What this end held before, if there was something and it is a `T`.
    pub fn old_value<T: 'static>(&self) -> Option<&T> {
        self.old.as_ref()?.downcast_ref()
    }

    /// What was received, if it is a `T`. A new sub-object is read from its actor instead.
    pub fn new_value<T: 'static>(&self) -> Option<&T> {
        self.new.as_ref()?.downcast_ref()
    }

    /// The key of a map's item, or a set's item, if it is a `K`.
    pub fn key<K: 'static>(&self) -> Option<&K> {
        self.key.as_ref()?.downcast_ref()
    }

    /// Where a list's item is after the update, or where a removed one was before it.
    ///
    /// Removals come first, from the back, and then the rest from the front, so a mirror of the list
    /// can follow the changes one by one.
    pub fn index(&self) -> Option<usize> {
        self.item?.1
    }

    /// The id of a list's item.
    pub fn item_id(&self) -> Option<ItemId> {
        self.item.map(|(id, _)| id)
    }

    /// The sub-object that it happened to.
    pub fn sub_object(&self) -> Option<SubObjectId> {
        self.sub_object
    }

    pub(crate) fn new<C: 'static>(field: &'static str, kind: ChangeKind) -> Self {
        let component = (TypeId::of::<C>(), type_name::<C>());
        let (old, new, key) = (None, None, None);
        Self { component, field, kind, old, new, key, item: None, sub_object: None }
    }

    pub(crate) fn with_values<T: Send + 'static>(self, old: Option<T>, new: Option<T>) -> Self {
        let boxed = |value: T| Box::new(value) as Box<dyn Any + Send>;
        Self { old: old.map(boxed), new: new.map(boxed), ..self }
    }

    pub(crate) fn with_key<K: Send + 'static>(self, key: K) -> Self {
        Self { key: Some(Box::new(key)), ..self }
    }

    pub(crate) fn with_item(self, id: ItemId, index: Option<usize>) -> Self {
        Self { item: Some((id, index)), ..self }
    }

    pub(crate) fn in_sub_object(self, id: SubObjectId) -> Self {
        Self { sub_object: Some(id), ..self }
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Change")
            .field("component", &self.component.1)
            .field("field", &self.field)
            .field("kind", &self.kind)
            .field("index", &self.index())
            .field("sub_object", &self.sub_object)
            .finish_non_exhaustive()
    }
}
