//! What goes into each tick.

use super::actors::Differ;
use crate::Protocol;
use crate::authority::{LevelChange, TickView};
use crate::reflect::{WireInput, copy_parts};
use crate::replay::ReplayError;
use crate::replay::format::{AT_KEYFRAME, Description, Put, TickWriter, write_level_change};
use crate::replay::levels::remake;
use crate::replay::state::{Actor, Conditions, Map, State};
use repnet_netcore::{ActorId, ActorIndex};
use repnet_reppropagate::{Removal, Source};
use repnet_rpc::Outgoing;

pub(super) struct Ticks {
    description: Description,
    /// What a reader has after the last tick. An actor's slot is its row.
    pub(super) state: State,
    has_begun: bool,
    differ: Differ,
    /// The actors to look at in this tick.
    due: Vec<ActorIndex>,
    removals: Vec<(u32, bool)>,
    arguments: Vec<u8>,
}

impl Ticks {
    pub(super) fn new(description: Description, protocol: &Protocol) -> Self {
        Self {
            differ: Differ::new(&description, protocol),
            description,
            state: State::default(),
            has_begun: false,
            due: Vec::new(),
            removals: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Comes before the capture, which forgets them.
    pub(super) fn note_spawns(&mut self, view: &TickView<'_>) {
        self.due.clear();
        self.due.extend(view.journal.spawned());
    }

    pub(super) fn write(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        mut out: TickWriter<'_>,
    ) -> Result<(), ReplayError> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let map = view.roster.map();
        if is_first || self.state.map.serial != map.serial.0 {
            self.state.map = Map { serial: map.serial.0, name: map.name.clone() };
            self.state.gone.clear();
            out.map(&self.state.map);
        }
        if is_first {
            let replicated = view.actors.rows_from(0).filter(|(_, row)| row.life().is_replicated());
            self.due.extend(replicated.map(|(index, _)| index));
        }
        self.write_actors(view, source, &mut out)?;
        self.write_calls(view.post.recorded(), &mut out)?;

        self.removals.clear();
        for &(index, reason) in view.journal.closing() {
            if self.state.actors.remove(index.get()).is_some() {
                self.removals.push((index.get(), reason == Removal::TornOff));
            }
        }
        out.removals(&self.removals);
        let known = self.state.gone.len();
        self.state.gone.extend(&view.placed_gone[known..]);
        out.gone(&self.state.gone[known..]);
        Ok(())
    }

    /// Follows [`write`](Self::write). `when` counts the ticks of its chunk from 1.
    pub(super) fn write_levels(
        &mut self,
        view: &TickView<'_>,
        is_first: bool,
        when: u64,
        out: &mut Vec<u8>,
    ) {
        let mut write = |change: &LevelChange| {
            self.state.levels.apply(change).expect("the authority's changes follow one another");
            write_level_change(out, when, change);
        };
        if !is_first {
            return view.levels.changes().iter().for_each(write);
        }
        for level in view.roster.levels().all() {
            remake(level, view.levels.gone(level.id).iter().copied()).for_each(|it| write(&it));
        }
    }

    pub(super) fn write_levels_of_keyframe(&self, out: &mut Vec<u8>) {
        let all =
            self.state.levels.iter().flat_map(|(level, gone)| remake(level, gone.iter().copied()));
        all.for_each(|change| write_level_change(out, AT_KEYFRAME, &change));
    }

    fn write_actors(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        out: &mut TickWriter<'_>,
    ) -> Result<(), ReplayError> {
        self.due.extend(source.changed());
        self.due.extend(view.scene.facts_changed());
        self.due.sort_unstable();
        self.due.dedup();
        for &index in &self.due {
            let Some(components) = source.components(index) else { continue };
            let (slot, audience) = (index.get(), view.scene.audience(view.actors, index));
            let conditions = audience.map_or_else(Conditions::default, |set| Conditions {
                switches: set.switches,
                physics: set.physics,
            });
            let before = self.state.actors.get(slot).map(|actor| actor.conditions);
            let actor = match self.state.actors.get_mut(slot) {
                Some(actor) => actor,
                None => {
                    let row = &view.actors[index];
                    self.state.actors.insert(slot, Actor::new(row.id, row.kind.row() as u16))
                }
            };
            actor.conditions = conditions;
            let written = out.actor(slot, (actor.id, actor.kind, conditions), before, |out| {
                self.differ.write(actor, before, components, out)
            });
            written.map_err(|component| ReplayError::Mismatch {
                name: self.description.components[component].name.to_string(),
            })?;
        }
        out.end_actors();
        Ok(())
    }

    fn write_calls(
        &mut self,
        calls: &[Outgoing],
        out: &mut TickWriter<'_>,
    ) -> Result<(), ReplayError> {
        let (out, described) = (out.calls(calls.len()), &self.description.calls);
        for call in calls {
            let name = call.declaration().name;
            let row = repnet_rpc::call_number(call.as_bytes()).expect("this end encoded it");
            let (of, mut input) = (&described[row].1, WireInput::new(call.arguments(), false));
            self.arguments.clear();
            let copied = copy_parts(std::slice::from_ref(of), &mut input, &mut self.arguments);
            copied.map_err(|_| ReplayError::Mismatch { name: name.into() })?;
            out.put_count(row);
            out.put_varint(call.actor().map_or(0, ActorId::to_bits));
            out.put_bytes(&self.arguments);
        }
        Ok(())
    }
}
