//! A client's copies of the server's actors.

#[cfg(feature = "replay")]
mod replayed;
mod sessions;

#[cfg(feature = "replay")]
pub(crate) use replayed::Manner;

use super::queue::Queued;
use super::store::ColumnId;
use super::{Flags, World};
use crate::{Changed, ComponentEvent, Event};
use foldhash::HashMap;
use repnet_netcore::__private::ActorOrigin;
use repnet_netcore::{ActorId, ActorIndex, DecodeError, Tick};
use repnet_reppropagate::Batch;
use repnet_reppropagate::{ComponentId, Facts, Removal, Update};
use std::collections::BTreeMap;

/// A map has no more placed actors than this, so a server cannot name more as destroyed.
const MAX_DESTROYED: usize = 1 << 22;

/// What came with an actor's last update.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Received {
    pub(super) tick: Tick,
    pub(super) rested_until: Tick,
    pub(super) facts: Facts,
    /// In place of an `Option`, which would make it a third larger.
    is_some: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Replica {
    /// Whether a local player has joined, and the link is up.
    pub(crate) is_playing: bool,
    pub(crate) has_ended: bool,
    /// It has said that it loaded a map, and has yet to join on it.
    pub(crate) awaits_join: bool,
    /// An actor may have overtaken that join, or a further player's, so events wait for it.
    is_holding: bool,
    /// Reliable calls that the server has yet to take, as of the last receive or send.
    pub(crate) queued_bytes: usize,
    /// By row.
    received: Vec<Received>,
    /// The events of state that overtook the join.
    early: Vec<Queued>,
    /// How many removals of each actor the game has yet to poll.
    removals: HashMap<ActorId, u32>,
    /// The actors held when the link was lost, and not sent again since.
    orphans: BTreeMap<ActorId, ActorIndex>,
    /// The actor whose first update comes next, if the game had a copy of it already.
    adopted: Option<ActorIndex>,
    last_local_id: u64,
}

impl Replica {
    /// Whether events go straight to the game.
    fn is_showing(&self) -> bool {
        self.is_playing && !self.is_holding
    }

    pub(super) fn received(&self, index: ActorIndex) -> Option<Received> {
        self.received.get(index.row()).copied().filter(|got| got.is_some)
    }

    pub(super) fn forget(&mut self, index: ActorIndex) {
        self.received.get_mut(index.row()).map(std::mem::take);
    }

    pub(super) fn owns(&self, index: ActorIndex) -> bool {
        self.received(index).is_some_and(|got| got.facts.is_owner())
    }

    fn count_off_removal(&mut self, actor: ActorId) {
        if let Some(waiting @ 2..) = self.removals.remove(&actor) {
            self.removals.insert(actor, waiting - 1);
        }
    }

    pub(super) fn next_local_id(&mut self) -> ActorId {
        self.last_local_id += 1;
        ActorId::local(self.last_local_id)
    }

    pub(crate) fn early_events(&self) -> usize {
        self.early.len()
    }

    pub(super) fn table_entries(&self) -> usize {
        self.early.len() + self.removals.len() + self.orphans.len()
    }
}

/// Lets a [`Receiver`](repnet_reppropagate::Receiver) write into a client's world.
pub(crate) struct Applier<'a>(pub(crate) &'a mut World);

impl repnet_reppropagate::Replica for Applier<'_> {
    fn spawn(&mut self, actor: ActorId, kind: ComponentId) -> ActorIndex {
        self.0.receive_spawn(actor, kind)
    }

    #[inline]
    fn update(&mut self, index: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError> {
        let is_timed = self.0.timeline.is_on;
        if is_timed {
            self.0.before_timed_update(index);
        }
        self.0.receive_update(index, update)?;
        if is_timed {
            self.0.after_timed_update(index, update);
        }
        Ok(())
    }

    #[inline]
    fn update_batch(&mut self, batch: &Batch<'_>) -> Result<bool, DecodeError> {
        let world = &mut *self.0;
        let of = &world.protocol.0.components[batch.component().row()];
        if world.timeline.is_on || of.notifies || of.has_references {
            return Ok(false);
        }
        let (received, tick) = (&mut world.side.replica_mut().received, batch.tick());
        for (index, rested_until, facts) in batch.actors() {
            if let Some(received) = received.get_mut(index.row()) {
                *received = Received { tick, rested_until, facts, is_some: true };
            }
        }
        of.apply_batch(&mut world.columns, batch).map(|()| true)
    }

    fn remove(&mut self, index: ActorIndex, actor: ActorId, why: Removal) {
        if self.0.timeline.is_on {
            self.0.before_timed_removal(index);
        }
        let was_destroyed = why == Removal::OutOfRelevancy && self.0.map.destroyed.contains(&actor);
        self.0.queue_removal(index, if was_destroyed { Removal::Destroyed } else { why });
    }
}

impl World {
    fn receive_spawn(&mut self, id: ActorId, kind: ComponentId) -> ActorIndex {
        let replica = self.side.replica_mut();
        if let Some(index) = replica.orphans.remove(&id) {
            replica.adopted = Some(index);
            return index;
        }
        replica.is_holding |= replica.awaits_join || self.seats.has_newcomer();
        replica.adopted = self.actors.find(id, Flags::LIVE | Flags::PLACED);
        let index = replica.adopted.unwrap_or_else(|| {
            let flags = Flags::REPLICATED | Flags::IN_EVENTS;
            let index = self.actors.add(Some(id), kind.into(), flags);
            // A return waits until the game has polled the removal before it.
            if replica.is_showing() && !replica.removals.contains_key(&id) {
                self.actors.reveal(index);
            }
            index
        });
        self.actors[index].flags |= Flags::SHARED;
        self.queue_received(Queued::Spawned(index));
        index
    }

    #[inline]
    fn receive_update(
        &mut self,
        index: ActorIndex,
        update: &Update<'_>,
    ) -> Result<(), DecodeError> {
        let replica = self.side.replica_mut();
        if replica.received.len() <= index.row() {
            replica.received.resize(index.row() + 1, Received::default());
        }
        let (tick, rested_until, facts) = (update.tick(), update.rested_until(), update.facts());
        replica.received[index.row()] = Received { tick, rested_until, facts, is_some: true };
        let (is_initial, is_adopted) = (update.is_initial(), replica.adopted.take().is_some());
        if is_adopted {
            self.remove_components_not_in(index, update);
        }
        update.removed().iter().for_each(|&component| self.remove_component(index, component));

        let actor = self.actors[index].id;
        for component in update.components() {
            let replica = self.side.replica_mut();
            let mut queue = |event| match replica.is_showing() {
                true => self.queue.push_event(event),
                false => replica.early.push(Queued::Event(event)),
            };
            let of = &self.protocol.0.components[component.id().row()];
            let is_news = component.is_added() && (!is_initial || is_adopted) && !of.is_internal;
            if is_news && !self.columns[of.id.into()].contains(index) {
                queue(Event::ComponentAdded(ComponentEvent { actor, component: of.rust_type }));
            }
            of.apply(&mut self.columns, index, &component, &mut |change| {
                if of.has_references {
                    self.references.count(
                        index,
                        of,
                        self.protocol.0.registry.fields(of.id),
                        &change,
                    );
                }
                queue(Event::Changed(Changed { actor, is_initial, change }));
            })?;
            if of.has_references {
                self.recount_references(index, of.id.row(), is_initial || component.is_added());
            }
        }
        Ok(())
    }

    fn remove_components_not_in(&mut self, index: ActorIndex, update: &Update<'_>) {
        for component in self.protocol.clone().0.registry.ids() {
            if update.components().all(|present| present.id() != component) {
                self.remove_component(index, component);
            }
        }
    }

    fn remove_component(&mut self, index: ActorIndex, component: ComponentId) {
        if !self.columns[ColumnId::from(component)].discard(index) {
            return;
        }
        let of = &self.protocol.0.components[component.row()];
        let removed = ComponentEvent { actor: self.actors[index].id, component: of.rust_type };
        let has_references = of.has_references;
        if !of.is_internal {
            self.queue_received(Queued::Event(Event::ComponentRemoved(removed)));
        }
        if has_references {
            self.recount_references(index, component.row(), true);
        }
    }

    #[inline(always)]
    pub(super) fn queue_received(&mut self, item: Queued) {
        let replica = self.side.replica_mut();
        if replica.is_showing() { self.queue.push(item) } else { replica.early.push(item) }
    }

    pub(super) fn queue_removal(&mut self, index: ActorIndex, reason: Removal) {
        let row = &mut self.actors[index];
        row.flags -= Flags::SHARED;
        if reason == Removal::OutOfRelevancy && row.flags.contains(Flags::PLACED) {
            return self.queue_received(Queued::WentStale(index));
        }
        row.flags -= Flags::PLACED;
        *self.side.replica_mut().removals.entry(row.id).or_default() += 1;
        self.queue_received(Queued::Removed(index, reason));
    }

    /// Carries out a removal, as its event is polled.
    pub(super) fn take_removal(&mut self, index: ActorIndex, reason: Removal) {
        let (row, replica) = (&mut self.actors[index], self.side.replica_mut());
        replica.count_off_removal(row.id);
        if reason == Removal::TornOff {
            row.flags -= Flags::REPLICATED | Flags::STALE;
        } else {
            self.actors.conceal(index);
            self.queue.push_front(Queued::Free(index));
        }
    }

    /// A reliable call can bring a placed actor while its map is still loading. The game is about
    /// to place it, and must get that copy and not a twin.
    pub(super) fn reveal_early_as_stale(&mut self, id: ActorId) {
        let early = self.side.replica().early.iter().find_map(|item| match *item {
            Queued::Spawned(index) if self.actors[index].id == id => {
                self.at(index).has(Flags::SHARED).then_some(index)
            }
            _ => None,
        });
        if let Some(index) = early.filter(|_| self.actors.find_any(id).is_none()) {
            self.actors.reveal(index);
            self.actors[index].flags |= Flags::STALE;
        }
    }

    /// Removes an actor that the server is not updating, and so will never remove.
    pub(super) fn remove_if_unattended(&mut self, index: ActorIndex) {
        if !self.at(index).has(Flags::SHARED) {
            self.queue_removal(index, Removal::Destroyed);
        }
    }

    /// Takes the server's word that an actor from the map, or from a lost link, no longer exists.
    pub(crate) fn receive_destroyed(&mut self, id: ActorId) -> Result<(), DecodeError> {
        if id.origin() == ActorOrigin::Placed {
            if self.map.destroyed.len() >= MAX_DESTROYED {
                return Err(DecodeError::Invalid("count of destroyed placed actors"));
            }
            self.map.destroyed.insert(id);
        }
        if let Some(orphan) = self.side.replica_mut().orphans.remove(&id) {
            self.queue_removal(orphan, Removal::Destroyed);
        } else if let Some(placed) = self.actors.find(id, Flags::LIVE | Flags::PLACED) {
            self.remove_if_unattended(placed);
        }
        Ok(())
    }
}
