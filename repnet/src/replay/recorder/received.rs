//! What goes into each tick of a client's recording.

use super::actors::Differ;
use super::sorter::{Close, Sorter};
use super::{Output, WrittenTick, write_call};
use crate::Protocol;
use crate::authority::LevelChange;
use crate::replay::ReplayError;
use crate::replay::format::{Description, TickWriter};
use crate::replay::state::{Actor, Conditions, Map, Standing, State};
use crate::replica::{ActorNews, Edit, EditKind, News, Note};
use foldhash::{HashMap, HashSet};
use repnet_netcore::{ActorId, Tick};
use repnet_reppropagate::Removal;
use std::collections::BTreeMap;

pub(in crate::replay) struct ReceivedTicks {
    description: Description,
    sorter: Sorter,
    /// What a reader has after the last tick.
    state: State,
    slots: HashMap<ActorId, u32>,
    free_slots: Vec<u32>,
    /// The state's gone actors, of the map and of each level. A resume names them again.
    gone: HashSet<ActorId>,
    differ: Differ,
    bytes: Vec<u8>,
    levels: Vec<LevelChange>,
}

/// All that one tick does to one actor.
#[derive(Default)]
struct Changes {
    is_new: bool,
    conditions: Option<Conditions>,
    edits: Vec<Edit>,
    removal: Option<Removal>,
}

impl ReceivedTicks {
    pub(in crate::replay) fn new(
        description: Description,
        protocol: &Protocol,
        first: Tick,
    ) -> Self {
        let (state, slots, free_slots, gone, bytes, levels) = Default::default();
        let sorter = Sorter::new(first, description.ticks_per_second);
        let differ = Differ::new(&description, protocol);
        Self { description, sorter, state, slots, free_slots, gone, differ, bytes, levels }
    }

    pub(in crate::replay) fn add(
        &mut self,
        heard: Tick,
        notes: impl IntoIterator<Item = Note>,
    ) -> &mut Self {
        self.sorter.add(heard, notes);
        self
    }

    pub(in crate::replay) fn close(
        &mut self,
        close: Close,
        output: &mut impl Output,
    ) -> Result<(), ReplayError> {
        let end = self.sorter.end_of(close);
        while let Some(notes) = self.sorter.close_next(end) {
            self.write(notes)?;
            output.add(WrittenTick {
                bytes: &self.bytes,
                levels: &self.levels,
                state: &self.state,
            })?;
        }
        Ok(())
    }

    fn write(&mut self, notes: Vec<Note>) -> Result<(), ReplayError> {
        let (mut actors, mut calls) = (BTreeMap::<u32, Changes>::new(), Vec::new());
        let (mut is_new_map, mut known_gone) = (false, self.state.gone.len());
        self.levels.clear();
        for Note { news, .. } in notes {
            match news {
                News::Map(map) => {
                    self.state.map = Map { serial: map.serial.0, name: map.name };
                    self.state.gone.drain(..).for_each(|actor| _ = self.gone.remove(&actor));
                    (is_new_map, known_gone) = (true, 0);
                }
                News::LevelLoaded(level) if !self.state.levels.contains(level.id) => {
                    self.change_level(LevelChange::Loaded(level))
                }
                News::LevelUnloaded(level) => {
                    let unloaded = self.state.levels.iter().filter(|(it, _)| it.id == level);
                    unloaded.flat_map(|(_, gone)| gone).for_each(|it| _ = self.gone.remove(it));
                    self.change_level(LevelChange::Unloaded(level))
                }
                News::TornOffIn(level, actor) => {
                    self.change_level(LevelChange::TornOff(level, actor))
                }
                News::Gone(level, actor) if self.gone.insert(actor) => {
                    match level.filter(|&level| self.state.levels.contains(level)) {
                        Some(level) => self.change_level(LevelChange::Gone(level, actor)),
                        None => self.state.gone.push(actor),
                    }
                }
                News::Update(update) => self.gather(update, &mut actors),
                News::Multicast { number, actor, arguments, .. } => {
                    calls.push((number, actor, arguments))
                }
                News::Removal(actor, reason) => {
                    let slot = self.slots.remove(&actor).into_iter();
                    slot.for_each(|slot| actors.entry(slot).or_default().removal = Some(reason));
                }
                News::LevelLoaded(_) | News::Gone(..) | News::Ending(_) => {}
            }
        }

        self.bytes.clear();
        let (mut out, mut removals) = (TickWriter::new(&mut self.bytes), Vec::new());
        if is_new_map {
            out.map(&self.state.map);
        }
        for (slot, Changes { is_new, conditions, mut edits, removal }) in actors {
            let actor = self.state.actors.get_mut(slot).expect("each slot in use has an actor");
            let before = (!is_new).then_some(actor.conditions);
            actor.conditions = conditions.unwrap_or(actor.conditions);
            let is_withdrawn = removal == Some(Removal::OutOfRelevancy);
            actor.conditions.standing.set(Standing::WITHDRAWN, is_withdrawn);
            let written =
                out.actor(slot, (actor.id, actor.kind, actor.conditions), before, |out| {
                    self.differ.write_received(actor, &mut edits, out)
                });
            written.map_err(|component| self.description.mismatch(component))?;
            if let Some(reason) = removal {
                removals.push((slot, reason == Removal::TornOff));
                self.state.actors.remove(slot);
                self.free_slots.push(slot);
            }
        }
        out.end_actors();
        let list = out.calls(calls.len());
        for (number, actor, arguments) in &calls {
            write_call(&self.description, (*number, *actor, arguments), &mut Vec::new(), list)?;
        }
        out.removals(&removals);
        out.gone(&self.state.gone[known_gone..]);
        Ok(())
    }

    fn gather(&mut self, update: ActorNews, actors: &mut BTreeMap<u32, Changes>) {
        let ActorNews { actor, kind, facts, mut edits } = update;
        let changes = match (self.slots.get(&actor), kind) {
            (None, None) => return,
            (None, Some(kind)) => {
                let slot = self.free_slots.pop().unwrap_or(self.state.actors.len() as u32);
                self.slots.insert(actor, slot);
                self.state.actors.insert(slot, Actor::new(actor, kind));
                actors.entry(slot).or_insert(Changes { is_new: true, ..Changes::default() })
            }
            (Some(&slot), None) => actors.entry(slot).or_default(),
            // A resume has brought it whole again, and it has lost what that leaves out.
            (Some(&slot), Some(_)) => {
                let is_lost =
                    |&row: &usize| edits.iter().all(|it| usize::from(it.component) != row);
                let lost = Vec::from_iter((0..self.description.components.len()).filter(is_lost));
                edits
                    .extend(lost.into_iter().map(|row| Edit::of_component(row, EditKind::Removed)));
                actors.entry(slot).or_default()
            }
        };
        changes.conditions = Some(Conditions::of_client(facts));
        match changes.edits.is_empty() {
            true => changes.edits = edits,
            false => changes.edits.append(&mut edits),
        }
    }

    /// News of a level that is not there is passed over.
    fn change_level(&mut self, change: LevelChange) {
        if self.state.levels.apply(&change).is_ok() {
            self.levels.push(change);
        }
    }
}
