//! The map's start-up code, in a world that was restored.
//!
//! That code places actors which are here already, or are gone for good. It runs as it always does, and
//! what the save knows is then written over its work. So it still gives them what no save holds: local
//! components, fields that are not saved, and whatever a later revision has added.

use super::World;
use super::actor_mut::LastSubObject;
use super::settings::{ActorSettings, SettingsReader};
use crate::Error;
use crate::authority::Authority;
use crate::context::Context;
use crate::store::{ColumnId, Patch, SavedType, Settings};
use foldhash::HashSet;
use repnet_netcore::{ActorId, ActorIndex};
use repnet_reppropagate::component::Field;
use std::sync::Arc;

/// An actor as it was when the game placed it.
struct Restored {
    settings: ActorSettings,
    /// One for each of [`SetUps::known`], if it had that component.
    components: Vec<Option<Patch>>,
}

enum Begun {
    Restored(Box<Restored>),
    /// For one that is gone. If it went in this run, events may yet name its old row.
    StandIn {
        old_row: Option<ActorIndex>,
    },
}

pub(crate) struct SetUps {
    /// The types that the save has, each with the names of the fields that it has of them.
    known: Vec<(Arc<SavedType>, Vec<&'static str>)>,
    /// The save's placed actors, present or gone, that the game has yet to place.
    unclaimed: HashSet<ActorId>,
    begun: Vec<(ActorId, Begun)>,
    /// How many steps of ties this tick had before the first of those.
    earlier_tie_steps: usize,
}

impl SetUps {
    pub(crate) fn new(
        known: Vec<(Arc<SavedType>, Vec<&'static str>)>,
        placed: impl Iterator<Item = ActorId>,
    ) -> Self {
        Self { known, unclaimed: placed.collect(), begun: Vec::new(), earlier_tie_steps: 0 }
    }

    #[inline]
    pub(super) fn has_begun(&self) -> bool {
        !self.begun.is_empty()
    }

    /// Whether the actor is from the save, and is being placed for the first time since.
    pub(super) fn claim(&mut self, id: ActorId) -> bool {
        self.unclaimed.remove(&id)
    }

    pub(super) fn begin<T: Send + 'static>(
        &mut self,
        authority: &mut Authority,
        cx: &mut Context,
        id: ActorId,
        kind: T,
    ) -> Result<ActorIndex, Error> {
        if self.begun.is_empty() {
            self.earlier_tie_steps = authority.journal_mut().ties_mut().steps().count();
        }
        let Some(actor) = cx.store.actors.find_live(id) else {
            self.begun.push((id, Begun::StandIn { old_row: cx.store.actors.find(id) }));
            return authority.place_stand_in(cx, id, kind);
        };
        let settings = SettingsReader::new(authority, cx).read(actor);
        let components = self.known.iter().map(|(saved, names)| {
            let column = saved.column(&mut cx.store.columns);
            let column = &mut cx.store.columns[column];
            let is_known = |field: &Field| names.contains(&field.name());
            column.contains(actor).then(|| {
                Patch::snapshot(&saved.fields, is_known, |entries| {
                    let mut words = vec![0; saved.word_count];
                    saved.quantize(column, actor, &mut words, entries);
                    words
                })
            })
        });
        self.begun.push((
            id,
            Begun::Restored(Box::new(Restored { settings, components: components.collect() })),
        ));

        // Links that play has made could close a cycle with those of the set-up.
        ActorSettings::default().link(authority, cx, actor)?;
        // Its sub-objects get the ids that they got the first time.
        cx.store.actors[actor].settings -= Settings::RESTORED;
        cx.store.columns.ensure::<LastSubObject>().1.remove(actor);
        let (column, values) = cx.store.columns.ensure();
        if values.insert(actor, kind).is_none() {
            authority.component_added(cx, actor, column);
        }
        if column != cx.store.actors[actor].kind {
            let (saved, placed) = (cx.store.kind(actor), std::any::type_name::<T>());
            tracing::warn!(
                "{id} stays a `{saved}`, as in the save: give the `{placed}` a new name"
            );
        }
        Ok(actor)
    }

    pub(super) fn end(&mut self, world: &mut World) {
        let (authority, cx) = world.as_authority_mut();
        let ids = HashSet::from_iter(self.begun.iter().map(|&(id, _)| id));
        // The save knows how these are tied to each other.
        let ties = authority.journal_mut().ties_mut();
        ties.cancel_from(self.earlier_tie_steps, |members| {
            members.iter().all(|id| ids.contains(id))
        });
        for (id, _) in &self.begun {
            if let Some(actor) = cx.store.actors.find_live(*id) {
                ActorSettings::default().link(authority, cx, actor).expect("unlinking cannot fail");
            }
        }
        // Those that are gone go first, so that nothing stays linked to them.
        self.begun.sort_by_key(|(_, begun)| matches!(begun, Begun::Restored(_)));
        for (id, begun) in std::mem::take(&mut self.begun) {
            let (authority, cx) = world.as_authority_mut();
            let actor = cx.store.actors.find_live(id);
            let Restored { settings, components } = match begun {
                Begun::Restored(restored) => *restored,
                Begun::StandIn { old_row } => {
                    authority.destroy(cx, actor.as_slice());
                    old_row.into_iter().for_each(|row| cx.store.actors.give_back_id(id, row));
                    continue;
                }
            };
            let Some(actor) = actor else { continue };
            for ((saved, _), patch) in self.known.iter().zip(&components) {
                put_back(authority, cx, actor, saved, patch.as_ref());
            }
            if let Err(error) = settings.apply(world, actor) {
                tracing::warn!(%error, "{id} keeps a setting from its set-up, in place of the saved one");
            }
        }
    }
}

fn put_back(
    authority: &mut Authority,
    cx: &mut Context,
    actor: ActorIndex,
    saved: &SavedType,
    patch: Option<&Patch>,
) {
    let column: ColumnId = saved.column(&mut cx.store.columns);
    let is_registered = column.row() < cx.store.catalog.components.len();
    let was_there = cx.store.columns[column].contains(actor);
    match patch {
        // Only a game's own codec can fail to read what it wrote. The field then stays as it was set up.
        Some(patch) => _ = saved.patch(&mut cx.store.columns[column], actor, patch),
        None => _ = cx.store.columns[column].discard(actor),
    }
    match (was_there, patch) {
        (false, Some(_)) if is_registered => authority.component_added(cx, actor, column),
        (true, None) if is_registered => authority.component_removed(cx, actor, column),
        _ => {}
    }
}
