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

pub(super) struct Written<T: Component> {
    all: SystemState<All<T>>,
    /// Scratch: one table's written rows. Listed first, their cache misses are waited for together.
    rows: Vec<usize>,
}

impl<T: Component> Written<T> {
    pub(super) fn new(ecs: &mut World) -> Self {
        Self { all: SystemState::new(ecs), rows: Vec::new() }
    }

    /// Visits what was written since the last call.
    #[inline]
    pub(super) fn for_each(&mut self, ecs: &World, mut visit: impl FnMut(Pair, &T)) {
        let Ok(all) = self.all.get(ecs) else { return };
        let Ok(tables) = all.contiguous_iter() else {
            let written = all.iter().filter(|(.., value)| value.is_changed());
            return written
                .for_each(|(entity, &Actor(actor), value)| visit(Pair { entity, actor }, &value));
        };
        for (entities, actors, values) in tables {
            let ticks = (values.last_run_tick(), values.this_run_tick());
            list_newer(values.changed_ticks_slice(), ticks, &mut self.rows);
            for row in self.rows.drain(..) {
                visit(Pair { entity: entities[row], actor: actors[row].0 }, &values[row]);
            }
        }
    }
}

/// Adds the rows whose stamps are after `last`.
fn list_newer(stamps: &[Tick], (last, now): (Tick, Tick), rows: &mut Vec<usize>) {
    let age = |stamp: &Tick| now.get().wrapping_sub(stamp.get());
    let is_newer = |stamp: &Tick| age(stamp) < age(&last);
    for (first, block) in (0..).step_by(BLOCK).zip(stamps.chunks(BLOCK)) {
        match block.iter().map(|stamp| u32::from(is_newer(stamp))).sum() {
            0 => {}
            count if count == block.len() as u32 => rows.extend(first..first + block.len()),
            _ => rows.extend((first..).zip(block).filter(|it| is_newer(it.1)).map(|it| it.0)),
        }
    }
}
