//! Turns received state into the world and its events, for packets and for replays.

use super::borrowings::Borrowings;
use super::changes::Changes;
use super::copies::{Channel, Copies, Received};
use super::gate::Gate;
use super::tap::{News, Tap};
use crate::context::Context;
use crate::queue::Queued;
use crate::store::{Columns, ComponentType, Events, Home, Links, LoanKey, Store};
use crate::time::{Frame, ReplicaTime, is_moving};
use crate::{Changed, ComponentEvent, Event, LoanChange, Spawned, UnknownKind};
use repnet_netcore::{ActorId, ActorIndex, DecodeError, Tick};
use repnet_reppropagate::{Batch, Change, ComponentId, Removal, Update};

/// What the game is told of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    /// The first state of a new copy, whose components are no event.
    Spawn,
    /// The whole state of a copy that the game has already.
    Refresh,
    Update,
    /// Nothing at all.
    #[cfg(feature = "replay")]
    Silent,
}

pub(crate) struct Applier<'a> {
    pub(super) cx: &'a mut Context,
    pub(super) copies: &'a mut Copies,
    pub(super) gate: &'a mut Gate,
    pub(super) changes: &'a mut Changes,
    pub(super) time: &'a mut ReplicaTime,
    pub(super) borrowings: &'a mut Borrowings,
    pub(super) tap: &'a mut Tap,
    /// Of the last spawn, until its first update.
    pub(super) first_manner: Manner,
    /// Whether what is being applied may be a tied change.
    pub(super) is_tied: bool,
    /// The last copy that an update took out of prediction, as a pawn's last state does.
    pub(super) was_ahead: Option<ActorIndex>,
}

impl Applier<'_> {
    /// Returns the copy's row, and how its first state is to be written.
    pub(crate) fn open(&mut self, id: ActorId, kind: ComponentId) -> (ActorIndex, Manner) {
        // The game has not been told that this one was away.
        if let Some(orphan) = self.copies.take_orphan(id) {
            self.copies.open(orphan);
            return (orphan, Manner::Refresh);
        }
        if let Some(row) = self.time.predicted().unconfirmed(id) {
            if kind != ComponentId::UNKNOWN && self.cx.store.actors[row].kind == kind.into() {
                self.time.predicted_mut().confirm_spawn(&mut self.cx.store.actors, id);
                self.copies.open(row);
                self.push(Queued::Event(Event::SpawnConfirmed(Spawned { actor: id })));
                return (row, Manner::Refresh);
            }
            self.end_unmatched(row, false);
        }
        let Store { actors, columns, .. } = &mut self.cx.store;
        let may_return =
            |&row: &_| matches!(self.copies.channel(row), Channel::Idle | Channel::Awaited);
        let placed = self.copies.placed_row(id).filter(may_return);
        let row = placed.unwrap_or_else(|| {
            let home = self.copies.placement(id).map_or(Home::Spawned, |_| Home::Placed);
            let row = if kind == ComponentId::UNKNOWN {
                let (column, markers) = columns.ensure();
                let row = actors.add(Some(id), column, home);
                markers.insert(row, UnknownKind);
                row
            } else {
                actors.add(Some(id), kind.into(), home)
            };
            actors[row].events = Events::All;
            self.copies.add(id, row);
            row
        });
        self.copies.open(row);
        self.push(Queued::Spawned(row));
        (row, if placed.is_some() { Manner::Refresh } else { Manner::Spawn })
    }

    /// Takes away the components that a copy's whole state does not have.
    pub(crate) fn keep_only(&mut self, actor: ActorIndex, is_kept: impl Fn(ComponentId) -> bool) {
        for row in 0..self.cx.store.catalog.components.len() {
            let component = self.cx.store.catalog.components[row].id;
            if !is_kept(component) {
                self.remove_component(actor, component);
            }
        }
    }

    /// Has `apply` write into the game's copy of a component, which is added if it is missing.
    /// Unless it `is_whole`, the caller knows that it is there.
    #[inline]
    fn write(
        &mut self,
        (actor, id): (ActorIndex, ComponentId),
        manner: Manner,
        is_whole: bool,
        apply: impl FnOnce(
            &ComponentType,
            &mut Columns,
            &mut dyn FnMut(Change),
        ) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        let Context { store: Store { catalog, actors, columns, references }, queue, .. } = self.cx;
        let (component, actor_id) = (&catalog.components[id.row()], actors[actor].id);
        let is_news = is_whole && matches!(manner, Manner::Refresh | Manner::Update);
        if is_news && !component.is_internal && !columns[id.into()].contains(actor) {
            let added = ComponentEvent { actor: actor_id, component: component.rust_type };
            self.gate.push_event(queue, Event::ComponentAdded(added));
        }
        let is_initial = matches!(manner, Manner::Spawn | Manner::Refresh);
        apply(component, columns, &mut |change| {
            if component.has_references {
                references.count(actor, catalog, id, &change);
            }
            if is_initial || manner == Manner::Update {
                let changed = Changed { actor: actor_id, is_initial, change };
                self.gate.push_event(queue, Event::Changed(changed));
            }
        })?;
        self.changes.list(id, self.copies.row_count()).push(actor);
        if component.has_references {
            self.recount(actor, id, is_initial || is_whole);
        }
        Ok(())
    }

    pub(crate) fn remove_component(&mut self, actor: ActorIndex, id: ComponentId) {
        let store = &mut self.cx.store;
        if !store.columns[id.into()].discard(actor) {
            return;
        }
        self.time.forget(store, &self.cx.marks, actor, self.cx.marks.keys_of(id));
        self.changes.list(id, self.copies.row_count()).push(actor);
        let component = &store.catalog.components[id.row()];
        if !component.is_internal {
            let removed =
                ComponentEvent { actor: store.actors[actor].id, component: component.rust_type };
            self.gate.push_event(&mut self.cx.queue, Event::ComponentRemoved(removed));
        }
        if component.has_references {
            self.recount(actor, id, true);
        }
    }

    fn recount(&mut self, actor: ActorIndex, component: ComponentId, is_whole: bool) {
        if self.cx.store.recount(actor, component, is_whole) {
            self.push(Queued::Settle(actor));
        }
    }

    /// Whether an update of an actor may start or end an epoch here.
    #[inline]
    fn concerns_loans(&self, actor: ActorIndex, is_owner: bool) -> bool {
        self.cx.store.catalog.loan_keys(actor).any(|key| is_owner || self.borrowings.holds(key))
    }

    /// Starts and ends epochs, as the state that was just applied has them.
    fn follow_loans(
        &mut self,
        actor: ActorIndex,
        is_owner: bool,
        manner: Manner,
    ) -> Result<(), DecodeError> {
        for key in self.cx.store.catalog.loan_keys(actor) {
            match self.borrowings.news(&self.cx.store, key, is_owner) {
                None => {}
                Some(LoanChange::Ended) => self.end_loan(key),
                Some(change) => {
                    let (catalog, since) =
                        (self.cx.store.catalog.clone(), self.borrowings.captured_at());
                    let lendable = &catalog.lendables[key.lendable];
                    let fields = lendable.fields_at(&catalog.registry, self.borrowings.revision());
                    let fields = fields.ok_or(DecodeError::Invalid("loan of a later revision"))?;
                    let mut borrower = std::mem::take(self.borrowings.borrower_mut());
                    let written = self.write(
                        (actor, lendable.component()),
                        manner,
                        true,
                        |_, columns, changes| {
                            lendable.code.borrow(
                                columns,
                                (&mut borrower, key),
                                &fields,
                                since,
                                changes,
                            )
                        },
                    );
                    *self.borrowings.borrower_mut() = borrower;
                    written?;
                    let event = self.borrowings.follow(self.cx, key, change);
                    self.gate.push_event(&mut self.cx.queue, event);
                }
            }
        }
        Ok(())
    }

    fn end_loan(&mut self, key: LoanKey) {
        let event = self.borrowings.follow(self.cx, key, LoanChange::Ended);
        self.gate.push_event(&mut self.cx.queue, event);
        // The changes that put the server's value back were from the game's own.
        self.recount(key.actor, self.cx.store.catalog.lendables[key.lendable].component(), true);
    }

    /// `None` for an actor that has not been on screen.
    fn frame(&self, manner: Manner) -> Option<Frame> {
        (manner == Manner::Update).then(|| self.time.frame(self.cx.tick))
    }

    /// Ends the loans and the prediction of a copy that is going out of sight.
    fn let_go(&mut self, actor: ActorIndex) {
        for key in self.cx.store.catalog.loan_keys(actor) {
            if self.borrowings.holds(key) {
                self.end_loan(key);
                self.borrowings.after_update(self.cx, actor, None);
            }
        }
        let Context { store, marks, .. } = self.cx;
        if marks.keeps_time {
            self.time.predicted_mut().before_removal(store, marks, actor);
        }
    }

    /// Queues a copy's removal. It takes effect as it is polled.
    pub(crate) fn close(&mut self, actor: ActorIndex, reason: Removal) {
        self.let_go(actor);
        let reason = self.copies.close(self.cx.store.actors[actor].id, actor, reason);
        self.note_end(actor, |id| News::Removal(id, reason));
        self.push_end(actor, Queued::Removed(actor, reason));
    }

    /// When a copy ended, whose end has come now. That may be a second try, so one that was moving ends
    /// where its path does. But a tie's spawns are as of this packet, and its removals go with them.
    fn end_tick(&self, actor: ActorIndex) -> Tick {
        let is_drawn_to_end =
            self.cx.marks.keeps_time && !self.is_tied && is_moving(&self.cx.store.columns, actor);
        let (last, tick) = (self.copies.received(actor), self.gate.packet_tick());
        last.filter(|_| is_drawn_to_end).map_or(tick, |last| last.tick.min(tick))
    }

    fn note_end(&mut self, actor: ActorIndex, news: impl FnOnce(ActorId) -> News) {
        if self.tap.is_on() {
            self.tap.note(self.end_tick(actor), || news(self.cx.store.actors[actor].id));
        }
    }

    fn push_end(&mut self, actor: ActorIndex, item: Queued) {
        // What was drawn ahead is past its end already.
        let tick =
            if self.was_ahead == Some(actor) { Tick::default() } else { self.end_tick(actor) };
        self.gate.push_at(self.cx, self.copies, item, tick);
    }

    /// Removes an actor that a step here has spawned, and that the server will not send.
    pub(super) fn end_unmatched(&mut self, actor: ActorIndex, has_lived: bool) {
        let outcome = if has_lived { Event::SpawnConfirmed } else { Event::SpawnRejected };
        self.push(Queued::Event(outcome(Spawned { actor: self.cx.store.actors[actor].id })));
        self.close(actor, Removal::Destroyed);
    }

    /// Takes the server's word that an actor from the map, or from a lost link, no longer exists.
    pub(crate) fn destroyed(&mut self, id: ActorId) -> Result<(), DecodeError> {
        self.copies.note_destroyed(id).map(|()| self.close_destroyed(id))
    }

    /// Ends the game's copy of such an actor, if it has one.
    pub(super) fn close_destroyed(&mut self, id: ActorId) {
        let is_idle = |&row: &_| self.copies.channel(row) == Channel::Idle;
        let placed = self.copies.placement(id).and(self.copies.placed_row(id)).filter(is_idle);
        if let Some(row) = self.copies.take_orphan(id).or(placed) {
            self.close(row, Removal::Destroyed);
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: Queued) {
        self.gate.push(self.cx, self.copies, item);
    }
}

/// A replay's way in.
#[cfg(feature = "replay")]
impl Applier<'_> {
    #[inline]
    pub(crate) fn patch(
        &mut self,
        actor: ActorIndex,
        id: ComponentId,
        patch: &crate::store::Patch,
        manner: Manner,
    ) -> Result<(), DecodeError> {
        let is_whole = patch.starts_over || !self.cx.store.columns[id.into()].contains(actor);
        self.write((actor, id), manner, is_whole, |component, columns, changes| {
            component.patch(columns, actor, patch, changes)
        })
    }

    /// Notes that an actor has been given the state of the world's tick.
    #[inline]
    pub(crate) fn end_patches(
        &mut self,
        actor: ActorIndex,
        facts: repnet_reppropagate::Facts,
        manner: Manner,
    ) {
        let (tick, is_initial) = (self.cx.tick, manner != Manner::Update);
        if is_initial {
            self.copies.grant(self.cx.store.actors[actor].id, facts);
        }
        // A client's recording has that client's facts, and nobody owns or predicts anything here.
        let simulated = facts.owner(false).autonomous(false).shared(false);
        let rested_until = tick - u64::from(!is_initial);
        self.copies.receive(actor, Received { tick, rested_until, facts: simulated });
        if self.cx.marks.keeps_time {
            self.time.after_replayed_update(self.cx.for_time(), actor, facts, is_initial);
        }
    }
}

/// A packet's way in.
impl repnet_reppropagate::Replica for Applier<'_> {
    fn spawn(&mut self, actor: ActorId, kind: ComponentId) -> ActorIndex {
        let row;
        (row, self.first_manner) = self.open(actor, kind);
        row
    }

    #[inline]
    fn update(&mut self, actor: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError> {
        let Context { store, marks, .. } = self.cx;
        if self.tap.is_on() {
            self.tap.note_update(store, actor, update);
        }
        if marks.keeps_time {
            self.time.predicted().before_update(store, marks, actor);
        }
        let (tick, rested_until, facts) = (update.tick(), update.rested_until(), update.facts());
        let before = self.copies.received(actor).map(|before| before.facts);
        if before != Some(facts) {
            self.copies.grant(store.actors[actor].id, facts);
            // Its role follows from the facts, and is listed as one of its links.
            if before.is_some_and(|before| before.is_autonomous() != facts.is_autonomous())
                && let Some(links) = store.catalog.registry.id_of::<Links>()
            {
                self.changes.list(links, self.copies.row_count()).push(actor);
            }
            self.was_ahead = before.filter(|before| before.is_predicted()).and(Some(actor));
        }
        self.copies.receive(actor, Received { tick, rested_until, facts });
        let manner = if update.is_initial() { self.first_manner } else { Manner::Update };
        let concerns_loans = self.concerns_loans(actor, facts.is_owner());
        if concerns_loans {
            self.borrowings.before_update(self.cx, actor, self.frame(manner));
        }
        if let Some(old) = before.filter(|&old| old != facts) {
            let Context { store, marks, .. } = self.cx;
            self.time.forget(store, marks, actor, marks.keys_switched(old, facts));
        }
        if manner == Manner::Refresh {
            self.keep_only(actor, |id| update.components().any(|present| present.id() == id));
        }
        update.removed().iter().for_each(|&component| self.remove_component(actor, component));
        for part in update.components() {
            self.write(
                (actor, part.id()),
                manner,
                part.is_added(),
                |component, columns, changes| component.apply(columns, actor, &part, changes),
            )?;
        }
        if concerns_loans {
            self.follow_loans(actor, facts.is_owner(), manner)?;
        }
        if let Some(after_update) = self.cx.marks.after_update {
            after_update(self.time, self.cx.for_time(), actor, update, self.borrowings.revision());
        }
        if concerns_loans {
            self.borrowings.after_update(self.cx, actor, self.frame(manner));
        }
        Ok(())
    }

    /// The same as an update of each, for a component whose writes make no event.
    #[inline]
    fn update_batch(&mut self, batch: &Batch<'_>) -> Result<bool, DecodeError> {
        let Context { store, marks, .. } = self.cx;
        let component = &store.catalog.components[batch.component().row()];
        if marks.keeps_time
            || self.tap.is_on()
            || component.is_foreign
            || component.is_internal && !store.catalog.lendables.is_empty()
            || component.notifies
            || component.has_references
        {
            return Ok(false);
        }
        let (tick, changed) =
            (batch.tick(), self.changes.list(component.id, self.copies.row_count()));
        changed.extend(batch.actors().map(|(actor, rested_until, facts)| {
            self.copies.receive(actor, Received { tick, rested_until, facts });
            actor
        }));
        component.apply_batch(&mut store.columns, batch).map(|()| true)
    }

    fn part(&mut self, actor: ActorIndex, reason: Removal) {
        self.note_end(actor, News::Ending);
        let is_placed = self.cx.store.actors[actor].home == Home::Placed;
        // These stay in the world after their removal too.
        let stays = reason == Removal::TornOff || (reason == Removal::OutOfRelevancy && is_placed);
        if stays {
            self.time.predicted_mut().before_removal(&mut self.cx.store, &self.cx.marks, actor);
        } else if self.copies.part(actor, reason) {
            self.let_go(actor);
            self.push_end(actor, Queued::Parting(actor));
        }
    }

    fn begin_tie(&mut self) {
        self.is_tied = true;
    }

    /// It would be drawn on through the wall until its removal came.
    fn expect_destruction(&mut self, actor: ActorIndex) {
        self.note_end(actor, News::Ending);
        if self.gate.delayed().is_taking() {
            self.part(actor, Removal::Destroyed);
        }
    }

    fn remove_inherited(&mut self, id: ActorId, reason: Removal) {
        if let Some(orphan) = self.copies.take_orphan(id) {
            self.close(orphan, reason);
        }
    }

    fn remove(&mut self, actor: ActorIndex, _: ActorId, reason: Removal) {
        self.close(actor, reason);
    }
}
