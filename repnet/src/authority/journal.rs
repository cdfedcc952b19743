//! What has happened to actors in this tick, until the source and the connections have been told.

use super::loans::Loans;
use super::ties::TieSteps;
use crate::context::Context;
use crate::queue::Queued;
use crate::store::{Actors, Capture, ComponentType, Events, Observed};
use crate::{Changed, Event, Warning};
use repnet_netcore::ActorIndex;
use repnet_netcore::memory::{Peak, shrink_if_sparse};
use repnet_reppropagate::{ComponentId, Removal, Source};

/// No entry of a list is larger.
const ENTRY_BYTES: usize = size_of::<(ActorIndex, Option<f32>)>();

#[derive(Debug, Default)]
pub(crate) struct Journal {
    spawned: Vec<ActorIndex>,
    /// By row, whether it is among `spawned`.
    is_new: Vec<bool>,
    removed_components: Vec<(ActorIndex, ComponentId)>,
    /// In updates per tick.
    rates: Vec<(ActorIndex, Option<f32>)>,
    forced: Vec<ActorIndex>,
    ties: TieSteps,
    closing: Vec<(ActorIndex, Removal)>,
    /// How many of those belong to earlier maps.
    closed_before_travel: usize,
    /// Destroyed, and of no concern to any connection.
    discarded: Vec<ActorIndex>,
    /// Scratch: the components whose references need counting, and whether each is new.
    referring: Vec<(ActorIndex, ComponentId, bool)>,
    peak: Peak,
}

impl Journal {
    pub(super) fn spawn(&mut self, actor: ActorIndex) {
        self.is_new.resize(self.is_new.len().max(actor.row() + 1), false);
        self.is_new[actor.row()] = true;
        self.spawned.push(actor);
    }

    /// Whether clients may have the actor as it was before this tick.
    #[inline]
    pub(super) fn is_captured(&self, actors: &Actors, actor: ActorIndex) -> bool {
        actors[actor].life().is_replicated() && self.is_new.get(actor.row()) != Some(&true)
    }

    #[cfg(feature = "replay")]
    pub(crate) fn spawned(&self) -> &[ActorIndex] {
        &self.spawned
    }

    pub(super) fn remove_component(&mut self, actor: ActorIndex, component: ComponentId) {
        self.removed_components.push((actor, component));
    }

    pub(crate) fn set_rate(&mut self, actor: ActorIndex, per_tick: Option<f32>) {
        self.rates.push((actor, per_tick));
    }

    pub(super) fn rates(&self) -> &[(ActorIndex, Option<f32>)] {
        &self.rates
    }

    pub(crate) fn force(&mut self, actor: ActorIndex) {
        self.forced.push(actor);
    }

    #[cfg(feature = "save")]
    pub(super) fn ties(&self) -> &TieSteps {
        &self.ties
    }

    pub(crate) fn ties_mut(&mut self) -> &mut TieSteps {
        &mut self.ties
    }

    pub(super) fn close(&mut self, actor: ActorIndex, reason: Removal) {
        self.closing.push((actor, reason));
    }

    pub(super) fn discard(&mut self, actor: ActorIndex) {
        self.discarded.push(actor);
    }

    /// The actors that stop replicating with this tick.
    #[inline]
    pub(crate) fn closing(&self) -> &[(ActorIndex, Removal)] {
        &self.closing
    }

    pub(super) fn travel(&mut self) {
        self.closed_before_travel = self.closing.len();
    }

    /// Those of [`closing`](Self::closing) that ended on the current map.
    pub(crate) fn closing_on_this_map(&self) -> &[(ActorIndex, Removal)] {
        &self.closing[self.closed_before_travel..]
    }

    /// Visits each actor that has ended in this tick, with its reason if it was replicated.
    pub(super) fn drain_ended(&mut self, mut visit: impl FnMut(ActorIndex, Option<Removal>)) {
        self.closing.drain(..).for_each(|(actor, reason)| visit(actor, Some(reason)));
        self.discarded.drain(..).for_each(|actor| visit(actor, None));
        self.closed_before_travel = 0;
    }

    /// Gives back what a burst has left. No actor has a row from `rows` on.
    pub(super) fn trim(&mut self, rows: usize) {
        self.is_new.truncate(rows);
        shrink_if_sparse(&mut self.is_new);
        let Some(trim) = self.peak.end_period(0) else { return };
        [&mut self.spawned, &mut self.forced, &mut self.discarded]
            .into_iter()
            .for_each(|list| trim.vec(list));
        trim.vec(&mut self.removed_components);
        trim.vec(&mut self.rates);
        self.ties.trim(trim);
        trim.vec(&mut self.closing);
        trim.vec(&mut self.referring);
    }

    /// Quantizes what was written in this tick. With `own_events` the game is told of it too.
    pub(super) fn capture(
        &mut self,
        cx: &mut Context,
        source: &mut Source,
        loans: &mut Loans,
        own_events: bool,
    ) {
        let (store, queue) = (&mut cx.store, &mut cx.queue);
        let (catalog, actors) = (&*store.catalog, &store.actors);
        let counts = [
            self.spawned.len(),
            self.removed_components.len(),
            self.rates.len(),
            self.forced.len(),
            self.ties.len(),
            self.closing.len(),
            self.discarded.len(),
        ];
        self.peak.note(counts.iter().sum::<usize>() * ENTRY_BYTES);
        for &actor in &self.spawned {
            source.spawn(actor, actors[actor].id, catalog.components[actors[actor].kind.row()].id);
        }
        for (actor, component) in self.removed_components.drain(..) {
            source.remove_component(actor, component);
        }

        let observe = &mut |actor: ActorIndex, component: &ComponentType, observed| match observed {
            _ if actors[actor].events != Events::All => {}
            Observed::References { is_new } => self.referring.push((actor, component.id, is_new)),
            Observed::Change(change) => {
                if component.has_references {
                    store.references.count(actor, catalog, component.id, &change);
                }
                let (is_initial, actor) = (self.is_new[actor.row()], actors[actor].id);
                queue.notify(Event::Changed(Changed { actor, is_initial, change }));
            }
        };
        let capture = &mut Capture { actors, source, observer: own_events.then_some(observe as _) };
        catalog
            .components
            .iter()
            .for_each(|component| component.capture(&mut store.columns, capture));
        self.spawned.drain(..).for_each(|actor| self.is_new[actor.row()] = false);

        let replicates = |actor| actors[actor].life().is_replicated();
        for (actor, per_tick) in self.rates.drain(..).filter(|&(actor, _)| replicates(actor)) {
            source.set_update_rate(actor, per_tick);
        }
        self.forced
            .drain(..)
            .filter(|&actor| replicates(actor))
            .for_each(|actor| source.force_update(actor));
        self.ties.drain_into(source, actors);
        source.commit();

        self.peak.note(self.referring.len() * ENTRY_BYTES);
        for (actor, component, is_new) in self.referring.drain(..) {
            recount(cx, actor, component, is_new);
        }
        while let Some(warning) = source.poll_warning() {
            if let repnet_reppropagate::Warning::ActorTooLarge { actor, .. } = warning
                && let Some(actor) = cx.store.actors.find(actor)
            {
                cx.store.catalog.loan_keys(actor).for_each(|key| loans.interrupt(key));
            }
            pass_on(cx, warning);
        }
    }
}

/// Counts the references of a component that the authority's game has written or removed.
pub(super) fn recount(cx: &mut Context, holder: ActorIndex, component: ComponentId, is_new: bool) {
    if !cx.store.recount(holder, component, is_new) {
        return;
    }
    if cx.queue.is_full() {
        // The game is not polling, so it goes without these events.
        cx.store.settle(holder);
    } else {
        cx.queue.push(Queued::Settle(holder));
    }
}

fn pass_on(cx: &mut Context, warning: repnet_reppropagate::Warning) {
    use repnet_reppropagate::Warning::*;
    let registry = &cx.store.catalog.registry;
    let warning = match warning {
        Clamped { actor, component, field, .. } => {
            return cx.queue.warn_of_clamp(registry, actor, component, field);
        }
        Unencodable { actor, component, field, cause, .. } => {
            Warning::Unencodable { actor, component: registry.name(component).into(), field, cause }
        }
        ActorTooLarge { actor, bytes, limit_bytes, .. } => {
            Warning::ActorTooLarge { actor, bytes, limit_bytes }
        }
        other => return debug_assert!(false, "the source was misused: {other:?}"),
    };
    cx.queue.warn(warning);
}
