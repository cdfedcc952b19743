//! Telling the holder of a reference when it begins or ceases to resolve.
//!
//! References are counted as state is written, a collection's from its changes alone. Holders are
//! told later, as the events around them are polled.

use super::actors::Actors;
use super::catalog::Catalog;
use super::columns::Columns;
use super::life::Life;
use super::named_type::NamedType;
use repnet_netcore::value::Reference;
use repnet_netcore::{ActorId, ActorIndex, sorted};
use repnet_reppropagate::{Change, ComponentId};
use std::collections::{BTreeMap, BTreeSet};

/// A reference that has begun or ceased to resolve.
#[derive(Clone, Debug)]
pub(crate) struct Resolution {
    pub(crate) holder: ActorId,
    pub(crate) component: NamedType,
    pub(crate) field: &'static str,
    pub(crate) target: Reference,
    pub(crate) resolves: bool,
}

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
pub(crate) struct References {
    held: BTreeMap<Key, Held>,
    by_target: BTreeSet<(ActorId, Key)>,
    /// Those that have appeared or lost their last copy since their holder was last told.
    unsettled: BTreeSet<Key>,
    found: Vec<Reference>,
}

impl References {
    /// Counts what a change did to a collection.
    pub(crate) fn count(
        &mut self,
        holder: ActorIndex,
        catalog: &Catalog,
        id: ComponentId,
        change: &Change,
    ) {
        let fields = catalog.registry.fields(id);
        let Some(field) = fields.iter().position(|field| field.name() == change.field()) else {
            return;
        };
        fields[field].changed_references(change, |target, is_added| {
            let key = Key { holder, component: id.row(), field, target };
            let copies = self.held.get(&key).map_or(0, |held| held.copies);
            // A client may have written items of its own, which were never counted.
            self.set(key, if is_added { copies + 1 } else { copies.saturating_sub(1) });
        });
    }

    /// Reads a component's references again, and those in its collections too if it `is_new` or gone.
    pub(super) fn recount(
        &mut self,
        holder: ActorIndex,
        catalog: &Catalog,
        id: ComponentId,
        columns: &Columns,
        is_new: bool,
    ) {
        let mut found = std::mem::take(&mut self.found);
        for (field, about) in catalog.registry.fields(id).iter().enumerate() {
            if about.has_references() && (is_new || !about.is_collection()) {
                found.clear();
                catalog.components[id.row()]
                    .references(columns, holder, field, &mut |target| found.push(target));
                sorted::sort_in_place(&mut found, Ord::cmp);
                self.replace(Key { component: id.row(), field, ..Key::first_of(holder) }, &found);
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

    /// Whether the holder may have something to be told.
    pub(super) fn is_unsettled(&self, holder: ActorIndex) -> bool {
        self.first_unsettled(holder).is_some()
    }

    /// Forgets the references that a holder has given up, and tells of those that it has gained.
    pub(super) fn settle(
        &mut self,
        holder: ActorIndex,
        actors: &Actors,
        catalog: &Catalog,
        resolves: impl Fn(Reference) -> bool,
    ) -> Vec<Resolution> {
        let mut news = Vec::new();
        while let Some(key) = self.first_unsettled(holder) {
            self.unsettled.remove(&key);
            if self.held.get(&key).is_some_and(|held| held.copies > 0) {
                news.extend(self.tell(key, resolves(key.target), actors, catalog));
            } else {
                self.remove(key);
            }
        }
        news
    }

    /// Tells of the references to `target` and its sub-objects. One that is unsettled waits for its
    /// turn, which is after the event that brought it.
    pub(super) fn review(
        &mut self,
        target: ActorId,
        actors: &Actors,
        catalog: &Catalog,
        resolves: impl Fn(Reference) -> bool,
    ) -> Vec<Resolution> {
        let all = self.by_target.range((target, Key::first_of(ActorIndex::new(0)))..);
        let keys = all.map_while(|&(actor, key)| (actor == target).then_some(key));
        let keys = Vec::from_iter(keys.filter(|key| !self.unsettled.contains(key)));
        let news =
            keys.into_iter().map(|key| self.tell(key, resolves(key.target), actors, catalog));
        news.flatten().collect()
    }

    /// `None` unless it is news.
    fn tell(
        &mut self,
        key: Key,
        resolves: bool,
        actors: &Actors,
        catalog: &Catalog,
    ) -> Option<Resolution> {
        // One that is out of sight may be back, if it was a step that hid it.
        let row = &actors[key.holder];
        let is_hidden = row.life() == Life::Parting && key.target.actor() != row.id;
        let holder = (row.life().is_live() || is_hidden).then_some(row.id)?;
        let was_told = std::mem::replace(&mut self.held.get_mut(&key)?.resolves, resolves);
        let component = &catalog.components[key.component];
        let field = catalog.registry.fields(component.id)[key.field].name();
        let (component, target) = (component.rust_type, key.target);
        (was_told != resolves).then_some(Resolution { holder, component, field, target, resolves })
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
