//! The types that a server's saves hold.

use super::SaveError;
use crate::Protocol;
use crate::reflect::ComponentShape;
use crate::replay::stored::{Cursor, read_components, write_components};
use crate::store::SavedType;
use crate::time::SpawnLog;
use repnet_reppropagate::ComponentId;
use std::any::TypeId;
use std::sync::Arc;

/// A type that is saved and not replicated.
pub(super) type LocalType = (TypeId, fn() -> SavedType);

pub(super) struct Kept {
    pub(super) code: Arc<SavedType>,
    pub(super) shape: ComponentShape,
    /// `None` for a local one.
    pub(super) id: Option<ComponentId>,
    /// Most of the library's own types are made again from what else is saved. They are here as kinds.
    pub(super) has_state: bool,
    rust_type: TypeId,
}

impl Kept {
    fn new(code: SavedType, rust_type: TypeId) -> Self {
        let shape = ComponentShape::new(&code.name, &code.fields, None);
        Self { code: code.into(), shape, id: None, has_state: true, rust_type }
    }
}

pub(super) struct Types {
    /// The protocol's come first, in the order of their ids.
    pub(super) kept: Vec<Kept>,
    /// All of them, as a save starts.
    pub(super) description: Vec<u8>,
}

impl Types {
    pub(super) fn new(protocol: &Protocol, locals: &[LocalType]) -> Result<Self, SaveError> {
        let mut all = Vec::from_iter(protocol.0.catalog.components.iter().map(|component| {
            let mut kept = Kept::new((component.saved_type)(), component.rust_type.id);
            let is_spawn_log = kept.rust_type == TypeId::of::<SpawnLog>();
            kept.id = Some(component.id);
            kept.has_state = !component.is_internal || kept.shape.is_sub_objects || is_spawn_log;
            if !kept.has_state {
                kept.shape.fields.clear();
            }
            kept
        }));
        for &(rust_type, code) in locals {
            if all.iter().any(|kept| kept.rust_type == rust_type) {
                continue;
            }
            let local = Kept::new(code(), rust_type);
            let name = &local.shape.name;
            if all.iter().any(|kept| kept.shape.name == *name) {
                let cause = format!(
                    "two are named `{name}`: give one another, with `#[net(name = \"…\")]`"
                );
                return Err(SaveError::Indescribable { cause });
            }
            all.push(local);
        }
        let mut description = Vec::new();
        write_components(&Vec::from_iter(all.iter().map(|it| it.shape.clone())), &mut description);
        // Better to refuse now than to write a file that cannot be opened.
        read_components(&mut Cursor(&description))
            .map_err(|flaw| SaveError::Indescribable { cause: flaw.cause().into() })?;
        Ok(Self { kept: all, description })
    }
}
