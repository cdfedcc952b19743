//! Telling the holder of a reference when it begins or ceases to resolve.
//!
//! References are counted as state is written, a collection's from its changes alone. Holders are
//! told later, as the events around them are polled.

use super::World;
use super::queue::Queued;
use super::store::{Columns, ComponentType};
use crate::{Event, ReferenceEvent};
use repnet_netcore::value::Reference;
use repnet_netcore::{ActorId, ActorIndex};
use repnet_reppropagate::Change;
use repnet_reppropagate::component::Field;
use std::collections::{BTreeMap, BTreeSet};

/// One target of one field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    holder: ActorIndex,
    component: usize,
    field: usize,
    target: Reference,
}

impl Key {
    fn first_of(holder: ActorIndex) -> Self {
        Self { holder, component: 0, field: 0, target: ActorId::from_bits(0).into() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Held {
    copies: usize,
    /// What the holder was last told.
    resolves: bool,
}

#[derive(Debug, Default)]
pub(super) struct References {
    held: BTreeMap<Key, Held>,
    by_target: BTreeSet<(ActorId, Key)>,
    /// Those that have appeared or lost their last copy since their holder was last told.
    unsettled: BTreeSet<Key>,
    found: Vec<Reference>,
    /// Room for the arguments of the recounts that the authority owes at the end of a capture.
    pub(super) written: Vec<(ActorIndex, usize, bool)>,
}

impl References {
    /// Counts what a change did to a collection.
    pub(super) fn count(
        &mut self,
        holder: ActorIndex,
        of: &ComponentType,
        fields: &[Field],
        change: &Change,
    ) {
        let Some(field) = fields.iter().position(|field| field.name() == change.field()) else {
            return;
        };
        fields[field].changed_references(change, |target, is_added| {
            let key = Key { holder, component: of.id.row(), field, target };
            let copies = self.held.get(&key).map_or(0, |held| held.copies);
            // A client may have written items of its own, which were never counted.
            self.set(key, if is_added { copies + 1 } else { copies.saturating_sub(1) });
        });
    }

    /// Reads a component's references again, and those in its collections too if it `is_new` or gone.
    pub(super) fn recount(
        &mut self,
        holder: ActorIndex,
        of: &ComponentType,
        fields: &[Field],
        columns: &Columns,
        is_new: bool,
    ) {
        let mut found = std::mem::take(&mut self.found);
        for (field, about) in fields.iter().enumerate() {
            if about.has_references() && (is_new || !about.is_collection()) {
                found.clear();
                of.references(columns, holder, field, &mut |target| found.push(target));
                found.sort_unstable();
                self.replace(
                    Key { component: of.id.row(), field, ..Key::first_of(holder) },
                    &found,
                );
            }
        }
        self.found = found;
    }

    /// Makes the field whose lowest key is `first` hold exactly `found`, which is sorted.
    fn replace(&mut self, first: Key, found: &[Reference]) {
        let known = self.held.range(first..).map(|(&key, _)| key);
        let known = known.take_while(|&key| Key { target: first.target, ..key } == first);
        for gone in Vec::from_iter(known.filter(|key| found.binary_search(&key.target).is_err())) {
            self.set(gone, 0);
        }
        for copies in found.chunk_by(|a, b| a == b) {
            self.set(Key { target: copies[0], ..first }, copies.len());
        }
    }

    fn set(&mut self, key: Key, copies: usize) {
        if key.target.actor() == ActorId::default() {
            return;
        }
        let before = std::mem::replace(&mut self.held.entry(key).or_default().copies, copies);
        if before == 0 || copies == 0 {
            self.by_target.insert((key.target.actor(), key));
            self.unsettled.insert(key);
        }
    }

    fn first_unsettled(&self, holder: ActorIndex) -> Option<Key> {
        self.unsettled
            .range(Key::first_of(holder)..)
            .next()
            .copied()
            .filter(|key| key.holder == holder)
    }

    /// Whether the holder may have something to be told, which takes a [`Queued::Settle`].
    pub(super) fn is_unsettled(&self, holder: ActorIndex) -> bool {
        self.first_unsettled(holder).is_some()
    }

    /// Forgets the references that a holder has given up. Returns those that it has gained.
    fn settle(&mut self, holder: ActorIndex) -> Vec<Key> {
        let mut gained = Vec::new();
        while let Some(key) = self.first_unsettled(holder) {
            self.unsettled.remove(&key);
            if self.held.get(&key).is_some_and(|held| held.copies > 0) {
                gained.push(key);
            } else {
                self.remove(key);
            }
        }
        gained
    }

    pub(super) fn forget(&mut self, holder: ActorIndex) {
        while let Some((&key, _)) = self.held.range(Key::first_of(holder)..).next()
            && key.holder == holder
        {
            self.remove(key);
        }
    }

    fn remove(&mut self, key: Key) {
        self.held.remove(&key);
        self.by_target.remove(&(key.target.actor(), key));
        self.unsettled.remove(&key);
    }

    pub(super) fn table_entries(&self) -> usize {
        self.held.len() + self.by_target.len() + self.unsettled.len()
    }
}

impl World {
    /// Counts the references of a component that was written or removed.
    pub(super) fn recount_references(
        &mut self,
        holder: ActorIndex,
        component: usize,
        is_new: bool,
    ) {
        let of = &self.protocol.0.components[component];
        let fields = self.protocol.0.registry.fields(of.id);
        self.references.recount(holder, of, fields, &self.columns, is_new);
        if !self.references.is_unsettled(holder) {
            return;
        }
        if !self.is_authority() {
            self.queue_received(Queued::Settle(holder));
        } else if self.queue.is_full() {
            self.references.settle(holder);
        } else {
            self.queue.push(Queued::Settle(holder));
        }
    }

    /// Tells a holder which of its new references resolve.
    pub(super) fn settle_references(&mut self, holder: ActorIndex) {
        for key in self.references.settle(holder).into_iter().rev() {
            if self.contains(key.target.actor()) && self.has_sub_object(key.target) {
                self.tell_holder(key, true);
            }
        }
    }

    /// Tells the holders of references to `target`, or to its sub-objects, that it or one of those
    /// has come or gone.
    pub(super) fn presence_changed(&mut self, target: ActorId, is_here: bool) {
        let all = self.references.by_target.range((target, Key::first_of(ActorIndex::new(0)))..);
        let keys = Vec::from_iter(all.map_while(|&(actor, key)| (actor == target).then_some(key)));
        for key in keys.into_iter().rev() {
            self.tell_holder(key, is_here && self.has_sub_object(key.target));
        }
    }

    /// True of a reference that names none.
    fn has_sub_object(&self, of: Reference) -> bool {
        let Some(id) = of.sub_object() else { return true };
        let mut types = self.protocol.0.components.iter();
        let actor = self.actors.find_any(of.actor());
        actor.is_some_and(|actor| types.any(|of| of.has_sub_object(&self.columns, actor, id)))
    }

    /// Does nothing unless it is news. The event comes next, since the change that it reports was
    /// made as the queue was polled.
    fn tell_holder(&mut self, key: Key, resolves: bool) {
        let Some(held) = self.references.held.get_mut(&key) else { return };
        let is_news =
            std::mem::replace(&mut held.resolves, resolves) != resolves && held.copies > 0;
        let Some(holder) = self.actors.live_id(key.holder).filter(|_| is_news) else { return };
        let of = &self.protocol.0.components[key.component];
        let field = self.protocol.0.registry.fields(of.id)[key.field].name();
        let (component, target) = (of.rust_type, key.target);
        let event = ReferenceEvent { holder, component, field, target, resolves };
        self.queue.push_front(Queued::Event(Event::Reference(event)));
    }
}
