//! A resource is the kind of an actor that every machine has.

use super::Form;
use crate::ids::{ToActors, ToEntities};
use crate::link::{Cx, report};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use repnet::ActorId;
use std::cell::Cell;

/// One registered type of resource.
pub(crate) trait AnyResource {
    fn capture(&self, cx: &mut Cx<'_>);

    /// On the authority, its actor.
    fn actor(&self) -> Option<ActorId>;

    /// Gives the game the value of `actor`, if that is this resource.
    fn apply(&self, cx: &mut Cx<'_>, actor: ActorId);

    fn apply_changed(&self, cx: &mut Cx<'_>);

    /// On a client, hears that an actor has gone.
    fn remove(&self, ecs: &mut World, actor: ActorId);
}

pub(crate) struct ResourceMirror<F> {
    form: F,
    actor: Cell<Option<ActorId>>,
    captured: Cell<Option<Tick>>,
    /// If a client's game had one of its own, its systems count on that.
    is_removable: Cell<bool>,
}

impl<F: Form<Local: Resource>> ResourceMirror<F> {
    pub(crate) fn boxed() -> Box<dyn AnyResource> {
        let (actor, captured, is_removable) = Default::default();
        Box::new(Self { form: F::new(), actor, captured, is_removable })
    }
}

impl<F: Form<Local: Resource>> AnyResource for ResourceMirror<F> {
    fn capture(&self, cx: &mut Cx<'_>) {
        let Some(local) = cx.ecs.get_resource_ref::<F::Local>() else {
            self.captured.set(None);
            let destroyed = self.actor.take().map_or(Ok(()), |actor| cx.net.destroy(actor));
            return report("remove a resource", destroyed);
        };
        if self.captured.get() == Some(local.last_changed()) {
            return;
        }
        let (mut wire, mut mapper) = (F::to_wire(&local), ToActors::new(cx.ecs));
        self.form.map(&mut wire, &mut mapper);
        self.captured.set((!mapper.has_missed).then_some(local.last_changed()));
        let written = match self.actor.get() {
            Some(actor) => cx.net.get_mut(actor).map(|mut held| *held = wire),
            None => cx.net.spawn_everywhere(wire).map(|actor| self.actor.set(Some(actor.id()))),
        };
        report("replicate a resource", written);
        // A later write must not have the same stamp.
        cx.ecs.increment_change_tick();
    }

    fn actor(&self) -> Option<ActorId> {
        self.actor.get()
    }

    fn apply(&self, cx: &mut Cx<'_>, actor: ActorId) {
        let Ok(mut wire) = cx.net.get::<F::Wire>(actor).cloned() else { return };
        self.form.map(&mut wire, &mut ToEntities(&cx.tables.ids));
        let held = cx.ecs.get_resource::<F::Local>().map(F::to_wire);
        if self.actor.replace(Some(actor)).is_none() {
            self.is_removable.set(held.is_none());
        }
        if held.as_ref() != Some(&wire)
            && let Some(local) = F::to_local(wire)
        {
            cx.ecs.insert_resource(local);
        }
    }

    fn apply_changed(&self, cx: &mut Cx<'_>) {
        if let Some(own) = self.actor.get()
            && cx.net.changed::<F::Wire>().any(|(actor, _)| actor == own)
        {
            self.apply(cx, own);
        }
    }

    fn remove(&self, ecs: &mut World, actor: ActorId) {
        if self.actor.get() == Some(actor) {
            self.actor.set(None);
            if self.is_removable.get() {
                ecs.remove_resource::<F::Local>();
            }
        }
    }
}
