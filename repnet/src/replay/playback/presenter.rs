//! Making a world match a replay's state.

use super::binding::{Binding, field_name};
use super::levels::ShownLevels;
use super::patch::Patcher;
use crate::limits::MAX_NESTING;
use crate::replay::ReplayError;
use crate::replay::edits::{ActorEdit, Edits, Op, PartEdit};
use crate::replay::format::{Cursor, Description};
use crate::replay::slots::Slots;
use crate::replay::state::{Actor, Map, Part, State};
use crate::replica::{Applier, Manner, Replica};
use crate::session::{self, MapNotice, MapSerial, Session};
use crate::world::Side;
use crate::{Limits, Protocol, World};
use foldhash::HashSet;
use repnet_netcore::{ActorIndex, BitWriter, Tick};
use repnet_reppropagate::{Facts, Removal};

/// A client's recording is drawn this much further in the past, to bridge a lost packet.
const CLIENT_LAG_TICKS: f64 = 1.0;

pub(super) struct Presenter {
    protocol: Protocol,
    pub(super) world: World,
    /// A sentence for each way in which the game differs from the one that was recorded.
    pub(super) notes: Vec<String>,
    /// The components and fields, and the calls, whose unfit values have been noted.
    noted: HashSet<(Option<u16>, usize)>,
    binding: Binding,
    /// The row of each actor that the world has, and the facts that it was last shown with.
    rows: Slots<(ActorIndex, Facts)>,
    lag_ticks: f64,
    levels: ShownLevels,
    patcher: Patcher,
}

/// The state to show, and the edits that lead to it from what the world has.
#[derive(Clone, Copy)]
pub(super) struct TickToShow<'a> {
    pub(super) description: &'a Description,
    pub(super) state: &'a State,
    pub(super) edits: &'a Edits,
    pub(super) is_seek: bool,
}

impl Presenter {
    pub(super) fn new(protocol: &Protocol, recorded: &Description) -> Self {
        let mut notes = Vec::new();
        // A tick is shown whole, however many events that takes. See `is_backed_up`.
        let mut cx = protocol.context(Limits { events: usize::MAX, ..Limits::default() }, false);
        cx.ticks_per_second = recorded.ticks_per_second;
        let session = Session::for_replay(recorded.revision.min(protocol.revision()));
        let side = Side::Client(Replica::new(&cx, session).into());
        Self {
            protocol: protocol.clone(),
            world: World::new(cx, side, protocol.0.calls.clone()),
            binding: Binding::new(recorded, protocol, &mut notes),
            notes,
            noted: HashSet::default(),
            rows: Slots::default(),
            lag_ticks: if recorded.is_of_client { CLIENT_LAG_TICKS } else { 0.0 },
            levels: ShownLevels::default(),
            patcher: Patcher::default(),
        }
    }

    /// Starts what counts as one receive.
    pub(super) fn begin_frame(&mut self) {
        let (replica, cx) = self.world.as_replica_mut();
        replica.begin_receive(cx);
    }

    pub(super) fn begin_map(&mut self, map: &Map) {
        self.levels = ShownLevels::default();
        let (replica, cx) = self.world.as_replica_mut();
        let map = session::Map { serial: MapSerial(map.serial), name: map.name.clone() };
        let (ticks_per_second, first_tick) = (cx.ticks_per_second, cx.tick);
        let notice = MapNotice {
            map,
            ticks_per_second,
            grace_ms: 0,
            first_tick,
            ending: Vec::new(),
            revision: replica.session().revision(),
        };
        replica.edit_session(cx, |session| session.name_map(notice));
    }

    pub(super) fn is_loaded(&self) -> bool {
        self.world.as_replica().0.session().is_loaded()
    }

    pub(super) fn is_loading_level(&mut self) -> bool {
        self.levels.is_loading(&self.world)
    }

    /// Whether the next tick has to wait for the game to poll. It is warned when that begins.
    pub(super) fn is_backed_up(&mut self) -> bool {
        let queue = &mut self.world.as_replica_mut().1.queue;
        let is_backed_up = queue.len() >= Limits::default().events;
        if is_backed_up {
            queue.warn_of_backlog();
        }
        is_backed_up
    }

    pub(super) fn set_tick(&mut self, tick: Tick) {
        self.world.as_replica_mut().1.tick = tick;
        self.set_share(0.0);
        self.end_frame();
        let (replica, cx) = self.world.as_replica_mut();
        // It fails only while a join is awaited.
        let _ = replica.begin_packet(cx, tick, 0);
    }

    /// Queues the events that have waited for what is drawn now.
    pub(super) fn end_frame(&mut self) {
        let (replica, cx) = self.world.as_replica_mut();
        replica.release_drawn(cx);
    }

    /// Sets how far interpolation has come to the world's tick from the one before.
    pub(super) fn set_share(&mut self, share: f64) {
        self.draw_at(share - self.lag_ticks);
    }

    /// Has the world's tick drawn as it is, for as long as the clock stands.
    pub(super) fn draw_newest(&mut self) {
        self.draw_at(1.0);
    }

    fn draw_at(&mut self, share: f64) {
        let (replica, cx) = self.world.as_replica_mut();
        if cx.marks.keeps_time {
            replica.time_mut().set_replayed_share(share);
        }
    }

    /// Removes the actors that a seek from `old` to `new` does not keep.
    pub(super) fn clear_for_seek(&mut self, old: &State, new: &State) {
        let (replica, cx) = self.world.as_replica_mut();
        replica.begin_seek(cx, &new.gone);
        ShownLevels::begin_seek(&mut self.world, &new.levels);
        let id_in = |state: &State, slot| state.actors.get(slot).map(|actor| actor.id);
        let is_kept = |slot| id_in(old, slot).is_some_and(|id| Some(id) == id_in(new, slot));
        let slots = self.rows.iter().map(|(slot, _)| slot);
        for slot in Vec::from_iter(slots.filter(|&slot| !is_kept(slot))) {
            self.remove(slot, Removal::OutOfRelevancy);
        }
        self.levels.end_seek(&mut self.world, &new.levels);
    }

    /// State first, then calls, then removals, as on a client.
    pub(super) fn show(&mut self, tick: TickToShow<'_>) -> Result<(), ReplayError> {
        let TickToShow { state, edits, .. } = tick;
        self.levels.begin_tick(&mut self.world, &state.levels, &edits.levels);
        for edit in &edits.actors {
            let last_state = || edits.removed.get(&edit.slot).map(|(actor, _)| actor);
            if let Some(actor) = state.actors.get(edit.slot).or_else(last_state) {
                self.show_actor(tick, edit, actor)?;
            }
        }
        self.show_calls(tick);
        edits.removed.iter().for_each(|(&slot, &(_, reason))| self.remove(slot, reason));
        for &actor in &state.gone[edits.gone_before..] {
            // It fails only for more of them than any map has.
            let _ = applier(&mut self.world).destroyed(actor);
        }
        self.levels.end_tick(&mut self.world, &state.levels, &edits.levels);
        Ok(())
    }

    fn remove(&mut self, slot: u32, reason: Removal) {
        if let Some((index, _)) = self.rows.remove(slot) {
            applier(&mut self.world).close(index, reason);
        }
    }

    #[inline]
    fn show_actor(
        &mut self,
        tick: TickToShow<'_>,
        edit: &ActorEdit,
        actor: &Actor,
    ) -> Result<(), ReplayError> {
        let mut manner = if edit.is_new || tick.is_seek { Manner::Refresh } else { Manner::Update };
        if edit.is_new
            && let Some(kind) = self.binding.kind(actor.kind)
        {
            let present = actor.parts.iter().filter_map(|part| {
                self.binding.components[usize::from(part.component)].as_ref().map(|bound| bound.id)
            });
            let mut applier = applier(&mut self.world);
            let index;
            (index, manner) = applier.open(actor.id, kind);
            if manner == Manner::Refresh {
                applier.keep_only(index, |id| present.clone().any(|present| present == id));
            }
            self.rows.insert(edit.slot, (index, actor.conditions.facts()));
        }
        let Some((index, shown)) = self.rows.get_mut(edit.slot) else { return Ok(()) };
        let (index, facts) = (*index, actor.conditions.facts());
        self.patcher.facts = [std::mem::replace(shown, facts), facts];
        for part_edit in &tick.edits.parts[edit.parts.clone()] {
            let Some(bound) = &self.binding.components[usize::from(part_edit.component)] else {
                continue;
            };
            if part_edit.op != Op::Change && !edit.is_new {
                applier(&mut self.world).remove_component(index, bound.id);
            }
            if let Some(part) = actor.part(part_edit.component) {
                self.show_part(tick, index, part_edit, part, manner)?;
            }
        }
        if edit.is_new || self.patcher.facts[0] != facts {
            actor
                .parts
                .iter()
                .try_for_each(|part| self.show_switched(tick, index, part, manner))?;
        }
        applier(&mut self.world).end_patches(index, facts, manner);
        Ok(())
    }

    /// Makes a component's fields marked `reset` follow their conditions.
    fn show_switched(
        &mut self,
        tick: TickToShow<'_>,
        index: ActorIndex,
        part: &Part,
        manner: Manner,
    ) -> Result<(), ReplayError> {
        let (Self { world, patcher, binding, .. }, row) = (self, usize::from(part.component));
        let Some(bound) = &binding.components[row] else { return Ok(()) };
        patcher.begin(bound);
        let fields = part.fields.iter().enumerate();
        if fields.filter(|&(field, content)| patcher.add_switched(bound, field, content)).count()
            == 0
        {
            return Ok(());
        }
        let name = &tick.description.components[row].name;
        let patched = applier(world).patch(index, bound.id, &patcher.patch, manner);
        patched.map_err(|_| ReplayError::Mismatch { name: name.to_string() })
    }

    #[inline]
    fn show_part(
        &mut self,
        tick: TickToShow<'_>,
        index: ActorIndex,
        edit: &PartEdit,
        part: &Part,
        manner: Manner,
    ) -> Result<(), ReplayError> {
        let (Self { world, patcher, binding, .. }, row) = (&mut *self, usize::from(part.component));
        let Some(bound) = &binding.components[row] else { return Ok(()) };
        let shape = &tick.description.components[row];
        let mismatch = |_| ReplayError::Mismatch { name: shape.name.to_string() };
        let add_all = |patcher: &mut Patcher| {
            patcher.begin(bound);
            let fields = part.fields.iter().enumerate();
            fields.for_each(|(field, content)| patcher.add(bound, field, content, None));
        };
        if edit.op == Op::Add {
            add_all(patcher);
        } else {
            patcher.begin(bound);
            for changed in &tick.edits.fields[edit.fields.clone()] {
                let edited =
                    changed.was_known.then(|| &tick.edits.entries[changed.entries.clone()]);
                patcher.add(bound, changed.field, &part.fields[changed.field], edited);
            }
        }
        applier(world).patch(index, bound.id, &patcher.patch, manner).map_err(mismatch)?;
        // A field gets its default only from a new value. And a foreign type may have lost the
        // fields that did not change.
        let is_foreign = world.as_replica().1.store.catalog.components[bound.id.row()].is_foreign;
        if (patcher.needs_default || is_foreign) && edit.op == Op::Change {
            let needs_default = patcher.needs_default;
            add_all(patcher);
            patcher.patch.starts_over = needs_default;
            applier(world)
                .patch(index, bound.id, &patcher.patch, Manner::Silent)
                .map_err(mismatch)?;
        }
        for &field in &self.patcher.unfit {
            if self.noted.insert((Some(part.component), field)) {
                let name = field_name(shape, &shape.fields[field]);
                self.notes.push(format!(
                    "{name} has values that the game cannot hold, which are left out"
                ));
            }
        }
        Ok(())
    }

    fn show_calls(&mut self, tick: TickToShow<'_>) {
        let mut bits = BitWriter::new();
        for call in &tick.edits.calls {
            let Some((row, translation)) = &self.binding.calls[call.call] else { continue };
            let ((replica, cx), table) = (self.world.as_replica_mut(), &self.protocol.0.calls);
            let made = translation.write(Cursor(&call.arguments), &mut bits).ok().and_then(|_| {
                table.assemble(*row, call.actor, cx.tick, bits.as_bytes(), MAX_NESTING).ok()
            });
            if let Some(made) = made {
                replica.receive_call(cx, made);
            } else if self.noted.insert((None, call.call)) {
                let name = &tick.description.calls[call.call].0;
                let what = "has arguments that the game cannot hold, and is then left out";
                self.notes.push(format!("call {name:?} {what}"));
            }
        }
    }
}

#[inline]
fn applier(world: &mut World) -> Applier<'_> {
    let (replica, cx) = world.as_replica_mut();
    replica.applier(cx)
}
