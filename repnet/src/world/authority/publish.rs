//! The world's part in ending a tick.

use super::Sight;
use crate::crew::Crew;
use crate::world::Flags;
use crate::world::queue::Queued;
use crate::world::store::{Capture, ComponentType, Observed};
use crate::{Changed, Event, Warning, World};
use repnet_netcore::ActorIndex;
use repnet_relevancy::__private::UpdatePart;
use repnet_relevancy::Scope;
use repnet_reppropagate::{Removal, Source};

impl World {
    /// Takes in the new locations, and works out who enters and leaves each connection.
    pub(crate) fn decide_relevancy(
        &mut self,
        test: Option<&mut dyn FnMut(&Sight<'_>) -> bool>,
        crew: &Crew,
    ) {
        let authority = self.side.authority_mut();
        let relevancy = &mut authority.relevancy;
        self.protocol.0.components.iter().for_each(|of| of.collect(&mut self.columns, relevancy));
        let (actors, columns) = (&self.actors, &self.columns);
        match test {
            None => relevancy.update_in_parts(self.tick, crew.threads(), |parts| {
                crew.share(parts, UpdatePart::run)
            }),
            Some(test) => {
                relevancy.update_with(self.tick, |sight| test(&Sight { sight, actors, columns }));
            }
        }
        while let Some(warning) = relevancy.poll_warning() {
            if let repnet_relevancy::Warning::NoLocation { actor, .. } = warning {
                self.queue.warn(Warning::NoLocation { actor: actors[actor].id });
            }
        }
        let facts_changed = &mut authority.journal.facts_changed;
        facts_changed.extend(relevancy.drain_rewired());
        // An actor that is new in this tick gets its facts as it enters.
        facts_changed.retain(|&actor| actors[actor].flags.contains(Flags::SHARED));
        facts_changed.sort_unstable();
        facts_changed.dedup();
    }

    /// Quantizes what was written in this tick.
    pub(crate) fn capture(&mut self, source: &mut Source) {
        let Self { protocol, actors, columns, queue, side, references, .. } = self;
        let authority = side.authority_mut();
        let (journal, types) = (&mut authority.journal, &protocol.0.components);
        for &index in &journal.spawned {
            source.spawn(index, actors[index].id, types[actors[index].kind.row()].id);
        }
        for (index, component) in journal.removed_components.drain(..) {
            source.remove_component(index, component);
        }

        let mut referring = std::mem::take(&mut references.written);
        let observe = &mut |index: ActorIndex, of: &ComponentType, observed: Observed| {
            let (actor, flags) = (actors[index].id, actors[index].flags);
            match observed {
                _ if !flags.contains(Flags::IN_EVENTS) => {}
                Observed::References { is_new } => referring.push((index, of.id.row(), is_new)),
                Observed::Change(change) => {
                    if of.has_references {
                        references.count(index, of, protocol.0.registry.fields(of.id), &change);
                    }
                    let changed =
                        Changed { actor, is_initial: !flags.contains(Flags::SHARED), change };
                    queue.notify(Queued::Event(Event::Changed(changed)));
                }
            }
        };
        let observer = authority.rules.own_events.then_some(observe as _);
        let capture = &mut Capture { actors, source, observer };
        types.iter().for_each(|of| of.capture(columns, capture));

        journal.spawned.drain(..).for_each(|index| actors[index].flags |= Flags::SHARED);
        let is_shared = |index| actors[index].flags.contains(Flags::SHARED);
        for (index, per_tick) in journal.rates.drain(..).filter(|&(index, _)| is_shared(index)) {
            source.set_update_rate(index, per_tick);
        }
        for index in journal.forced.drain(..).filter(|&index| is_shared(index)) {
            source.force_update(index);
        }
        source.commit();
        for (index, component, is_new) in referring.drain(..) {
            self.recount_references(index, component, is_new);
        }
        self.references.written = referring;
        while let Some(warning) = source.poll_warning() {
            self.pass_on(warning);
        }
    }

    fn pass_on(&mut self, warning: repnet_reppropagate::Warning) {
        use repnet_reppropagate::Warning::*;
        let registry = &self.protocol.0.registry;
        let warning = match warning {
            Clamped { actor, component, field, .. } => {
                let place = registry.fields(component).iter().position(|of| of.name() == field);
                let place = place.expect("the source names a field of the same registry");
                let registry = &self.protocol.0.registry;
                return self.queue.warn_of_clamp(registry, actor, component, place);
            }
            Unencodable { actor, component, field, .. } => {
                Warning::Unencodable { actor, component: registry.name(component).into(), field }
            }
            ActorTooLarge { actor, bytes, limit_bytes, .. } => {
                Warning::ActorTooLarge { actor, bytes, limit_bytes }
            }
            other => return debug_assert!(false, "the source was misused: {other:?}"),
        };
        self.queue.warn(warning);
    }

    /// Forgets the players and actors that every connection has now been told about.
    pub(crate) fn end_tick(&mut self, source: &mut Source) {
        let authority = self.side.authority_mut();
        authority.journal.facts_changed.clear();
        while let Some(id) = authority.journal.departed.pop() {
            let _ = authority.relevancy.remove_player(id);
            if let Some(player) = authority.players.remove(&id) {
                authority.part(id, player.party);
            }
        }
        let mut closing = std::mem::take(&mut authority.journal.closing);
        closing.drain(..).for_each(|(index, reason)| self.finish_closing(index, reason, source));
        self.side.authority_mut().journal.closing = closing;
        self.tick = self.tick + 1;
    }

    fn finish_closing(&mut self, index: ActorIndex, reason: Removal, source: &mut Source) {
        let (flags, authority) = (self.actors[index].flags, self.side.authority_mut());
        self.actors[index].flags -=
            Flags::REPLICATED | Flags::SHARED | Flags::CLOSING | Flags::PLACED;
        if flags.contains(Flags::SHARED) {
            source.despawn(index);
        }
        if flags.contains(Flags::SHARED | Flags::IN_EVENTS) {
            self.queue.push(Queued::Removed(index, reason));
        }
        if flags.contains(Flags::LIVE) {
            let _ = authority.relevancy.set_scope(index, Scope::Nobody);
            return;
        }
        if flags.contains(Flags::HAS_AUDIENCE) {
            authority.audiences.remove(&index);
        }
        let _ = authority.relevancy.remove(index);
        self.free_after_events(index);
    }
}
