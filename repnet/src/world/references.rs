//! Telling the holder of a reference when it begins or ceases to resolve.

use super::World;
use super::queue::Queued;
use crate::{Event, ReferenceEvent};
use foldhash::HashMap;
use repnet_netcore::{ActorId, ActorIndex};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reference {
    target: ActorId,
    component: usize,
    field: usize,
}

#[derive(Debug, Default)]
pub(super) struct References {
    /// By holder, sorted, each with whether the holder was last told that it resolves.
    held: HashMap<ActorIndex, Vec<(Reference, bool)>>,
    /// Target, then holder.
    holders: BTreeSet<(ActorId, ActorIndex)>,
    found: Vec<Reference>,
}

impl References {
    pub(super) fn forget(&mut self, holder: ActorIndex) -> Vec<(Reference, bool)> {
        let held = if self.held.is_empty() { None } else { self.held.remove(&holder) };
        let held = held.unwrap_or_default();
        held.iter().for_each(|(of, _)| _ = self.holders.remove(&(of.target, holder)));
        held
    }

    pub(super) fn table_entries(&self) -> usize {
        self.held.len() + self.holders.len()
    }
}

impl World {
    /// Reads an actor's references again, after it changed.
    pub(super) fn rescan_references(&mut self, holder: ActorIndex) {
        let References { held, found, .. } = &mut self.references;
        found.clear();
        for (component, of) in self.protocol.0.components.iter().enumerate() {
            if of.has_references {
                let visit = &mut |field, target| found.push(Reference { target, component, field });
                of.references(&self.columns, holder, visit);
            }
        }
        found.retain(|reference| reference.target != ActorId::default());
        found.sort_unstable();
        found.dedup();
        if held.get(&holder).into_iter().flatten().map(|(known, _)| known).eq(&*found) {
            return;
        }

        let before = self.references.forget(holder);
        let mut now = Vec::new();
        for reference in self.references.found.clone().into_iter().rev() {
            let known = before.binary_search_by_key(&reference, |&(known, _)| known);
            let resolves =
                known.map_or_else(|_| self.contains(reference.target), |at| before[at].1);
            if resolves && known.is_err() {
                self.tell_holder(holder, reference, true);
            }
            self.references.holders.insert((reference.target, holder));
            now.push((reference, resolves));
        }
        if !now.is_empty() {
            now.reverse();
            self.references.held.insert(holder, now);
        }
    }

    /// Tells the holders of references to `target` that it has come or gone.
    pub(super) fn presence_changed(&mut self, target: ActorId, resolves: bool) {
        let References { held, holders, .. } = &mut self.references;
        let all = (target, ActorIndex::new(0))..=(target, ActorIndex::new(u32::MAX));
        let mut told = Vec::new();
        for &(_, holder) in holders.range(all) {
            for (reference, was) in held.get_mut(&holder).into_iter().flatten() {
                if reference.target == target && std::mem::replace(was, resolves) != resolves {
                    told.push((holder, *reference));
                }
            }
        }
        for (holder, reference) in told.into_iter().rev() {
            self.tell_holder(holder, reference, resolves);
        }
    }

    /// The event comes next, since the change that it reports was made as the queue was polled.
    fn tell_holder(&mut self, holder: ActorIndex, reference: Reference, resolves: bool) {
        let Some(holder) = self.actors.live_id(holder) else { return };
        let of = &self.protocol.0.components[reference.component];
        let field = self.protocol.0.registry.fields(of.id)[reference.field].name;
        let (component, target) = (of.type_id, reference.target);
        let event = ReferenceEvent { holder, component, field, target, resolves };
        self.queue.push_front(Queued::Event(Event::Reference(event)));
    }
}
