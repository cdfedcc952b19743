//! Finds the replicated components that the game has written.

use crate::ids::{Actor, Pair};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;

/// How many change stamps are tested at once, to pass over them all.
const BLOCK: usize = 64;

/// `Allow` cannot go through whole tables.
type EnabledOrNot = Or<(With<Disabled>, Without<Disabled>)>;
type All<T> = Query<'static, 'static, (Entity, &'static Actor, Ref<'static, T>), EnabledOrNot>;

pub(super) struct Written<T: Component>(SystemState<All<T>>);

impl<T: Component> Written<T> {
    pub(super) fn new(ecs: &mut World) -> Self {
        Self(SystemState::new(ecs))
    }

    /// Visits what was written since the last call.
    #[inline]
    pub(super) fn for_each(&mut self, ecs: &World, mut visit: impl FnMut(Pair, &T)) {
        let Ok(all) = self.0.get(ecs) else { return };
        let Ok(tables) = all.contiguous_iter() else {
            let written = all.iter().filter(|(.., value)| value.is_changed());
            return written
                .for_each(|(entity, &Actor(actor), value)| visit(Pair { entity, actor }, &value));
        };
        for (entities, actors, values) in tables {
            let age = |stamp: &Tick| values.this_run_tick().get().wrapping_sub(stamp.get());
            let span = age(&values.last_run_tick());
            for (first, stamps) in
                (0..).step_by(BLOCK).zip(values.changed_ticks_slice().chunks(BLOCK))
            {
                if stamps.iter().fold(false, |any, stamp| any | (age(stamp) < span)) {
                    for (row, _) in (first..).zip(stamps).filter(|(_, stamp)| age(stamp) < span) {
                        visit(Pair { entity: entities[row], actor: actors[row].0 }, &values[row]);
                    }
                }
            }
        }
    }
}
