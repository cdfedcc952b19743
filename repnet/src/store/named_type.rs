use std::any::{TypeId, type_name};
use std::fmt;

/// A `TypeId` that prints as its type's name.
#[derive(Clone, Copy)]
pub(crate) struct NamedType {
    pub(crate) id: TypeId,
    name: fn() -> &'static str,
}

impl NamedType {
    pub(super) fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T> }
    }
}

impl fmt::Debug for NamedType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str((self.name)())
    }
}
