//! What goes into each tick of a server's recording.

use super::actors::Differ;
use super::{WrittenTick, write_call};
use crate::Protocol;
use crate::authority::{LevelChange, TickView};
use crate::replay::ReplayError;
use crate::replay::format::{Description, TickWriter};
use crate::replay::levels::remake;
use crate::replay::state::{Actor, Conditions, Map, State};
use repnet_netcore::ActorIndex;
use repnet_reppropagate::{Removal, Source};
use repnet_rpc::Outgoing;

pub(in crate::replay) struct Ticks {
    description: Description,
    /// What a reader has after the last tick. An actor's slot is its row.
    state: State,
    has_begun: bool,
    differ: Differ,
    /// The actors to look at in this tick.
    due: Vec<ActorIndex>,
    removals: Vec<(u32, bool)>,
    arguments: Vec<u8>,
    bytes: Vec<u8>,
    levels: Vec<LevelChange>,
}

impl Ticks {
    pub(in crate::replay) fn new(description: Description, protocol: &Protocol) -> Self {
        Self {
            differ: Differ::new(&description, protocol),
            description,
            state: State::default(),
            has_begun: false,
            due: Vec::new(),
            removals: Vec::new(),
            arguments: Vec::new(),
            bytes: Vec::new(),
            levels: Vec::new(),
        }
    }

    /// Comes before the capture, which forgets them.
    pub(in crate::replay) fn note_spawns(&mut self, view: &TickView<'_>) {
        self.due.clear();
        self.due.extend(view.journal.spawned());
    }

    pub(in crate::replay) fn write(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
    ) -> Result<WrittenTick<'_>, ReplayError> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.clear();
        self.write_sections(view, source, is_first, TickWriter::new(&mut bytes))?;
        self.bytes = bytes;
        self.follow_levels(view, is_first);
        Ok(WrittenTick { bytes: &self.bytes, levels: &self.levels, state: &self.state })
    }

    fn write_sections(
        &mut self,
        view: &TickView<'_>,
        source: &Source,
        is_first: bool,
        mut out: TickWriter<'_>,
    ) -> Result<(), ReplayError> {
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

    fn follow_levels(&mut self, view: &TickView<'_>, is_first: bool) {
        self.levels.clear();
        if is_first {
            for level in view.roster.levels().all() {
                self.levels.extend(remake(level, view.levels.gone(level.id).iter().copied()));
            }
        } else {
            self.levels.extend_from_slice(view.levels.changes());
        }
        for change in &self.levels {
            self.state.levels.apply(change).expect("the authority's changes follow one another");
        }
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
                ..Conditions::default()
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
            written.map_err(|component| self.description.mismatch(component))?;
        }
        out.end_actors();
        Ok(())
    }

    fn write_calls(
        &mut self,
        calls: &[Outgoing],
        out: &mut TickWriter<'_>,
    ) -> Result<(), ReplayError> {
        let out = out.calls(calls.len());
        for call in calls {
            let number = repnet_rpc::call_number(call.as_bytes()).expect("this end encoded it");
            let call = (number, call.actor(), call.arguments());
            write_call(&self.description, call, &mut self.arguments, out)?;
        }
        Ok(())
    }
}
