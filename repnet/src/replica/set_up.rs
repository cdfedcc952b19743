use crate::store::{ColumnId, Patch, Store};
use crate::time::Writing;
use foldhash::HashMap;
use repnet_netcore::{ActorId, ActorIndex};
use repnet_reppropagate::component::Field;
use repnet_reppropagate::{ComponentId, Condition, Facts};

/// Placed actors whose state came before the game set them up.
///
/// Had the game been first, that state would have been written over its work. So the state is put
/// aside, the game's code runs as it always does, and the state is written again.
#[derive(Debug, Default)]
pub(super) struct SetUps {
    /// With a patch for each component that the server has sent, by component.
    saved: HashMap<ActorIndex, (ActorId, Vec<Option<Patch>>)>,
}

impl SetUps {
    pub(super) fn save(
        &mut self,
        store: &mut Store,
        actor: ActorIndex,
        granted: Facts,
        revision: Option<u32>,
    ) {
        let Store { catalog, actors, columns, .. } = store;
        let was_sent = |field: &Field| {
            let condition = field.condition();
            let is_initial = condition | Condition::InitialOnly == condition;
            revision.is_none_or(|spoken| field.since() <= spoken)
                && (granted.admits(condition) || field.resets() || is_initial)
        };
        self.saved.entry(actor).or_insert_with(|| {
            let patches = catalog.components.iter().map(|component| {
                let fields = catalog.registry.fields(component.id);
                let is_there = columns[component.id.into()].contains(actor);
                is_there.then(|| {
                    Patch::snapshot(fields, was_sent, |sink| {
                        component.quantize(columns, actor, sink)
                    })
                })
            });
            (actors[actor].id, patches.collect())
        });
    }

    /// Writes the server's state over a component that the game has just given.
    pub(super) fn restore_component(&self, store: &mut Store, actor: ActorIndex, column: ColumnId) {
        let saved = self.saved.get(&actor).filter(|(id, _)| store.actors[actor].id == *id);
        if let Some(Some(patch)) = saved.and_then(|(_, patches)| patches.get(column.row())) {
            write(store, actor, column.row(), patch);
        }
    }

    /// Tells `changed` of each component that it writes or removes.
    #[inline]
    pub(super) fn restore_all(
        &mut self,
        store: &mut Store,
        mut changed: impl FnMut(ActorIndex, ComponentId),
    ) {
        if self.saved.is_empty() {
            return;
        }
        for (actor, (id, patches)) in std::mem::take(&mut self.saved) {
            // It may have been removed meanwhile.
            if store.actors[actor].id != id {
                continue;
            }
            for (row, patch) in patches.iter().enumerate() {
                let component = store.catalog.components[row].id;
                let is_there = store.columns[component.into()].contains(actor);
                match patch {
                    // What a borrower has written since is not set-up, and may have been sent.
                    Some(_) if is_there && Writing::has(&store.columns, actor, component) => {
                        continue;
                    }
                    Some(patch) => write(store, actor, row, patch),
                    None if store.columns[component.into()].discard(actor) => {}
                    None => continue,
                }
                changed(actor, component);
            }
        }
    }
}

/// The game has had, or will have, the events of this state.
fn write(store: &mut Store, actor: ActorIndex, component_row: usize, patch: &Patch) {
    let component = &store.catalog.components[component_row];
    // Only a game's own codec can fail to read what it wrote. The field then stays as it was set up.
    let _ = component.patch(&mut store.columns, actor, patch, &mut |_| {});
}
