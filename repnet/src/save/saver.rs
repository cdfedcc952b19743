//! What a server keeps for its saves.

use super::format::Head;
use super::types::{LocalType, Types};
use super::{Save, SaveError, capture, restore};
use crate::store::{Own, SavedType};
use crate::{Protocol, Replicate, World};
use repnet_reppropagate::Source;
use std::any::TypeId;

#[derive(Default)]
pub(crate) struct Saver {
    locals: Vec<LocalType>,
    /// Made at the first need, which most servers never have.
    types: Option<Types>,
    /// The number that the server was restored with.
    start: u64,
    differences: Vec<String>,
    /// The size of the last save, so that the next need not grow.
    last_bytes: usize,
}

impl Saver {
    pub(crate) fn add_local<T: Replicate>(&mut self) {
        self.locals.push((TypeId::of::<T>(), SavedType::of::<Own<T>>));
    }

    /// A server learns of a fault in its local types as it is built, and not when it first saves.
    pub(crate) fn check(&mut self, protocol: &Protocol) -> Result<(), SaveError> {
        if self.locals.is_empty() { Ok(()) } else { self.types(protocol).map(drop) }
    }

    fn types(&mut self, protocol: &Protocol) -> Result<&Types, SaveError> {
        let types = self.types.take().map_or_else(|| Types::new(protocol, &self.locals), Ok)?;
        Ok(self.types.insert(types))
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
        let (game, revision) = (protocol.0.game.clone(), protocol.revision());
        let head = Head { game, revision, start: self.start, tick: world.tick() };
        let (room, types) = (self.last_bytes + self.last_bytes / 8, self.types(protocol)?);
        let save = Save::new(head, room, |out| {
            out.extend(&types.description);
            capture::write(&types.kept, world, source, out);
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
        self.differences = restore::fill(&self.types(protocol)?.kept, world, save, start)?;
        self.start = start;
        self.differences.iter().for_each(|difference| tracing::warn!("in the save, {difference}"));
        Ok(())
    }
}
