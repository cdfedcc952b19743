//! Components that are inserted as one bundle, so that an observer of one finds the others.

#![expect(
    unsafe_code,
    reason = "Bevy has no safe way to insert a bundle that is chosen at run time"
)]

use bevy_ecs::bundle::{BundleScratch, BundleWriter};
use bevy_ecs::prelude::*;
use bevy_ecs::world::WorldId;

pub(crate) struct Batch<'a> {
    writer: BundleWriter<'a>,
    world: WorldId,
}

impl Batch<'_> {
    /// Inserts what `fill` pushes, unless the entity has gone.
    #[inline]
    pub(crate) fn insert<R>(
        ecs: &mut World,
        entity: Entity,
        fill: impl FnOnce(&mut World, &mut Batch<'_>) -> R,
    ) -> R {
        let mut scratch = BundleScratch::default();
        let mut batch = Batch { writer: scratch.writer(), world: ecs.id() };
        let result = fill(ecs, &mut batch);
        if !batch.writer.is_empty() {
            assert_eq!(batch.world, ecs.id());
            match ecs.get_entity_mut(entity) {
                // SAFETY: every push was for this world, as `push` and the line above check.
                Ok(mut entity) => unsafe { batch.writer.write(&mut entity) },
                // SAFETY: the same.
                Err(_) => unsafe { scratch.manual_drop(ecs.components()) },
            }
        }
        result
    }

    pub(crate) fn push(&mut self, ecs: &mut World, component: impl Component) {
        assert_eq!(self.world, ecs.id());
        // SAFETY: it is the world that the batch began with.
        unsafe { self.writer.push_component(&mut ecs.components_registrator(), component) }
    }
}

/// Removes components from an entity that an observer may have despawned.
pub(crate) fn remove<B: Bundle>(ecs: &mut World, entity: Entity) {
    if let Ok(mut entity) = ecs.get_entity_mut(entity) {
        entity.remove::<B>();
    }
}

/// Inserts components on an entity that an observer may have despawned.
pub(crate) fn insert(ecs: &mut World, entity: Entity, bundle: impl Bundle) {
    if let Ok(mut entity) = ecs.get_entity_mut(entity) {
        entity.insert(bundle);
    }
}
