//! What a server keeps for its saves.

use super::format::Head;
use super::{Save, SaveError, capture, restore};
use crate::reflect::ComponentShape;
use crate::replay::stored::{Cursor, read_components, write_components};
use crate::store::{Own, SavedType};
use crate::time::SpawnLog;
use crate::{Protocol, Replicate, World};
use repnet_reppropagate::{ComponentId, Source};
use std::any::TypeId;
use std::sync::Arc;

/// A type that saves hold.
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

pub(crate) struct Saver {
    /// The protocol's come first, in the order of their ids.
    types: Vec<Kept>,
    /// The number that the server was restored with.
    start: u64,
    differences: Vec<String>,
    /// The size of the last save, so that the next need not grow.
    last_bytes: usize,
}

impl Saver {
    pub(crate) fn new(protocol: &Protocol) -> Self {
        let types = protocol.0.catalog.components.iter().map(|component| {
            let mut kept = Kept::new((component.saved_type)(), component.rust_type.id);
            let is_spawn_log = kept.rust_type == TypeId::of::<SpawnLog>();
            kept.id = Some(component.id);
            kept.has_state = !component.is_internal || kept.shape.is_sub_objects || is_spawn_log;
            if !kept.has_state {
                kept.shape.fields.clear();
            }
            kept
        });
        Self { types: types.collect(), start: 0, differences: Vec::new(), last_bytes: 0 }
    }

    pub(crate) fn add_local<T: Replicate>(&mut self) {
        if self.types.iter().all(|kept| kept.rust_type != TypeId::of::<T>()) {
            self.types.push(Kept::new(SavedType::of::<Own<T>>(), TypeId::of::<T>()));
        }
    }

    /// A server learns of this as it is built, and not when it first saves.
    pub(crate) fn check(&self) -> Result<(), SaveError> {
        let is_twin = |local: &&Kept| {
            self.types.iter().filter(|it| it.shape.name == local.shape.name).count() > 1
        };
        match self.types.iter().filter(|kept| kept.id.is_none()).find(is_twin) {
            None => Ok(()),
            Some(Kept { shape, .. }) => Err(SaveError::Indescribable {
                cause: format!(
                    "two are named `{}`: give one another, with `#[net(name = \"…\")]`",
                    shape.name
                ),
            }),
        }
    }

    pub(crate) fn differences(&self) -> impl Iterator<Item = &str> {
        self.differences.iter().map(String::as_str)
    }

    pub(crate) fn save(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        source: &Source,
    ) -> Result<Save, SaveError> {
        let mut description = Vec::new();
        write_components(
            &Vec::from_iter(self.types.iter().map(|it| it.shape.clone())),
            &mut description,
        );
        // Better to refuse now than to write a file that cannot be opened.
        read_components(&mut Cursor(&description))
            .map_err(|flaw| SaveError::Indescribable { cause: flaw.cause().into() })?;
        let (game, revision) = (protocol.0.game.clone(), protocol.revision());
        let head = Head { game, revision, start: self.start, tick: world.tick() };
        let save = Save::new(head, self.last_bytes + self.last_bytes / 8, |out| {
            out.append(&mut description);
            capture::write(&self.types, world, source, out);
        });
        self.last_bytes = save.as_bytes().len();
        Ok(save)
    }

    /// Fills a world that is new.
    pub(crate) fn restore(
        &mut self,
        protocol: &Protocol,
        world: &mut World,
        save: &Save,
        start: u64,
    ) -> Result<(), SaveError> {
        if save.game() != protocol.0.game {
            return Err(SaveError::OtherGame {
                saved: save.game().into(),
                ours: protocol.0.game.clone(),
            });
        }
        (self.differences, self.start) = (restore::fill(&self.types, world, save, start)?, start);
        self.differences.iter().for_each(|difference| tracing::warn!("in the save, {difference}"));
        Ok(())
    }
}
