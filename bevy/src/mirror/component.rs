use super::written::Written;
use super::{AnyComponent, Form, Received, TimedComponent};
use crate::batch::{self, Batch};
use crate::capture::Capture;
use crate::ids::{Pair, ToActors, ToEntities};
use crate::link::{Cx, report};
use bevy_ecs::component::{Immutable, Mutable};
use bevy_ecs::prelude::*;
use repnet::{ActorId, ComponentEvent, Replicate, Seen};
use std::any::{Any, TypeId, type_name};
use std::cell::{Cell, RefCell};
use tracing::error;

/// The mutability of a component `C`. A mutable one is written in place, and an immutable one is
/// inserted again. It holds for every component.
pub trait Writable<C> {
    #[doc(hidden)]
    fn get_mut(ecs: &mut World, entity: Entity) -> Option<Mut<'_, C>>;
}

impl<C: Component<Mutability = Mutable>> Writable<C> for Mutable {
    #[inline]
    fn get_mut(ecs: &mut World, entity: Entity) -> Option<Mut<'_, C>> {
        ecs.get_mut(entity)
    }
}

impl<C: Component<Mutability = Immutable>> Writable<C> for Immutable {
    fn get_mut(_: &mut World, _: Entity) -> Option<Mut<'_, C>> {
        None
    }
}

/// What the authority drew in the place of a true value.
struct Overdrawn<W> {
    entity: Entity,
    drawn: W,
    truth: W,
}

pub(crate) struct ComponentMirror<F: Form> {
    form: F,
    written: RefCell<Written<F::Local>>,
    /// Until one of its values has been seen to name an entity.
    may_lack_mapping: Cell<bool>,
    overdrawn: RefCell<Vec<Overdrawn<F::Wire>>>,
    /// Scratch.
    words: RefCell<Vec<u32>>,
}

impl<F: Form<Local: Component<Mutability: Writable<F::Local>>>> ComponentMirror<F> {
    const IS_TIMED: bool = !F::Wire::INTERPOLATED.is_empty() || !F::Wire::PREDICTED.is_empty();

    pub(crate) fn boxed(ecs: &mut World) -> Box<dyn AnyComponent> {
        let fields = F::Wire::fields();
        // Those are the names of `Mapped`.
        let is_mapped =
            |schema: String| ["entity", "entities"].iter().any(|it| schema.contains(it));
        let mut referring = fields.iter().filter(|field| field.has_references());
        Box::new(Self {
            form: F::new(),
            written: RefCell::new(Written::new(ecs)),
            may_lack_mapping: Cell::new(referring.any(|it| is_mapped(it.schema().to_string()))),
            overdrawn: RefCell::default(),
            words: RefCell::new(vec![0; F::Wire::WORDS]),
        })
    }

    /// The value as repnet holds it, which names actors.
    #[inline(always)]
    fn to_wire(&self, ecs: &World, capture: &mut Capture, pair: Pair, local: &F::Local) -> F::Wire {
        let (mut wire, mut mapper) = (F::to_wire(local), ToActors::new(ecs));
        self.form.map(&mut wire, &mut mapper);
        if mapper.has_missed {
            capture.await_spawn(pair.entity);
        } else if self.may_lack_mapping.get() {
            self.check_mapping(&wire, mapper.was_asked);
        }
        wire
    }

    fn add(net: &mut repnet::World, capture: &mut Capture, pair: Pair, wire: F::Wire) {
        let added = net.actor_mut(pair.actor).and_then(|mut actor| actor.insert(wire).map(drop));
        report("replicate a component", added);
        if F::Wire::HAS_LOCATION {
            capture.review_scope(pair);
        }
    }

    #[cold]
    fn check_mapping(&self, wire: &F::Wire, was_mapped: bool) {
        let mut names_any = false;
        (0..F::Wire::fields().len()).for_each(|at| wire.references(at, &mut |_| names_any = true));
        self.may_lack_mapping.set(!names_any);
        if names_any && !was_mapped {
            let name = type_name::<F::Local>();
            error!("the entities in `{name}` are not mapped: mark those fields `#[entities]`");
        }
    }

    /// Gives the game a value that names its own entities.
    #[inline]
    fn set(ecs: &mut World, entity: Entity, wire: F::Wire, batch: &mut Batch<'_>) -> bool {
        if let Some(mut held) = <F::Local as Component>::Mutability::get_mut(ecs, entity) {
            let differs = F::to_wire(&held) != wire;
            if differs {
                F::update(wire, &mut held);
            }
            return differs;
        }
        let differs = ecs.get(entity).is_none_or(|held| F::to_wire(held) != wire);
        if differs && let Some(local) = F::to_local(wire) {
            batch.push(ecs, local);
        }
        differs
    }

    #[inline]
    fn set_alone(ecs: &mut World, entity: Entity, wire: F::Wire) -> bool {
        Batch::insert(ecs, entity, |ecs, batch| Self::set(ecs, entity, wire, batch))
    }

    #[inline]
    fn localized(&self, mut wire: F::Wire, from: Received<'_>) -> F::Wire {
        self.form.map(&mut wire, &mut ToEntities(from.ids));
        wire
    }

    fn copy_predicted(&self, from: &F::Wire, to: &mut F::Wire) {
        let words = &mut *self.words.borrow_mut();
        from.pack(words, &mut |_| {});
        let is_predicted = |field| F::Wire::PREDICTED.contains(&field);
        let copied = to.apply_words(None, words, &is_predicted, &mut |_| {});
        debug_assert!(copied.is_ok(), "a value's own words can be read");
    }
}

impl<F: Form<Local: Component<Mutability: Writable<F::Local>>>> AnyComponent
    for ComponentMirror<F>
{
    fn local_type(&self) -> TypeId {
        TypeId::of::<F::Local>()
    }

    fn capture_changed(&self, cx: &mut Cx<'_>) {
        let (ecs, capture) = (&*cx.ecs, &mut cx.tables.capture);
        let (mut all_held, mut added) = (cx.net.components_mut::<F::Wire>(), Vec::new());
        self.written.borrow_mut().for_each(ecs, |pair, local| {
            let wire = self.to_wire(ecs, capture, pair, local);
            match all_held.get_mut(pair.actor) {
                Ok(mut held) => *held = wire,
                Err(_) => added.push((pair, wire)),
            }
        });
        added.into_iter().for_each(|(pair, wire)| Self::add(cx.net, capture, pair, wire));
    }

    fn capture(&self, cx: &mut Cx<'_>, pair: Pair) -> bool {
        if let Some(local) = cx.ecs.get(pair.entity) {
            let wire = self.to_wire(cx.ecs, &mut cx.tables.capture, pair, local);
            match cx.net.get_mut::<F::Wire>(pair.actor) {
                Ok(mut held) => *held = wire,
                Err(_) => Self::add(cx.net, &mut cx.tables.capture, pair, wire),
            }
            return true;
        }
        if cx.net.get::<F::Wire>(pair.actor).is_ok() {
            let removed = cx.net.actor_mut(pair.actor).and_then(|mut it| it.remove::<F::Wire>());
            report("remove a component", removed.map(drop));
            cx.tables.capture.review_scope(pair);
        }
        false
    }

    fn apply_changed(&self, ecs: &mut World, from: Received<'_>) {
        // Those are given as they are drawn.
        if Self::IS_TIMED {
            return;
        }
        for (actor, wire) in from.net.changed::<F::Wire>() {
            if let Some(entity) = from.ids.entity(actor) {
                Self::set_alone(ecs, entity, self.localized(wire.clone(), from));
            }
        }
    }

    fn apply(&self, ecs: &mut World, from: Received<'_>, pair: Pair, batch: &mut Batch<'_>) {
        if let Ok(wire) = from.net.get::<F::Wire>(pair.actor) {
            Self::set(ecs, pair.entity, self.localized(wire.clone(), from), batch);
        }
    }

    fn remove(&self, cx: &mut Cx<'_>, pair: Pair, event: &ComponentEvent) {
        // Values are ahead of events, so it may be back.
        if event.is::<F::Wire>() && cx.net.get::<F::Wire>(pair.actor).is_err() {
            batch::remove::<F::Local>(cx.ecs, pair.entity);
        }
    }

    fn has_location(&self, net: &repnet::World, actor: ActorId) -> bool {
        F::Wire::HAS_LOCATION && net.get::<F::Wire>(actor).is_ok()
    }

    fn timed(&self) -> Option<&dyn TimedComponent> {
        Self::IS_TIMED.then_some(self)
    }
}

impl<F: Form<Local: Component<Mutability: Writable<F::Local>>>> TimedComponent
    for ComponentMirror<F>
{
    fn draw(&self, ecs: &mut World, from: Received<'_>, pair: Pair) -> bool {
        let drawn = from.net.interpolated(pair.actor);
        drawn.is_ok_and(|wire| Self::set_alone(ecs, pair.entity, self.localized(wire, from)))
    }

    fn load(&self, ecs: &mut World, from: Received<'_>, pair: Pair) {
        Batch::insert(ecs, pair.entity, |ecs, batch| self.apply(ecs, from, pair, batch));
    }

    fn store(&self, cx: &mut Cx<'_>, pair: Pair) {
        if !F::Wire::PREDICTED.is_empty()
            && let Some(local) = cx.ecs.get(pair.entity)
            && let Ok(mut held) = cx.net.get_mut::<F::Wire>(pair.actor)
        {
            self.copy_predicted(&F::to_wire(local), &mut held);
        }
    }

    fn round(&self, ecs: &mut World, entity: Entity) {
        if !F::Wire::PREDICTED.is_empty()
            && let Some(exact) = ecs.get(entity).map(F::to_wire)
        {
            let mut rounded = exact.clone();
            self.copy_predicted(&exact, &mut rounded);
            Self::set_alone(ecs, entity, rounded);
        }
    }

    fn draw_over(&self, ecs: &mut World, from: Received<'_>, Pair { entity, actor }: Pair) {
        let (Ok(sent), Ok(drawn)) = (from.net.get::<F::Wire>(actor), from.net.interpolated(actor))
        else {
            return;
        };
        let (truth, drawn) = (self.localized(sent.clone(), from), self.localized(drawn, from));
        // What the game has written since the tick is shown as it is.
        if drawn != truth && ecs.get(entity).is_some_and(|held| F::to_wire(held) == truth) {
            Self::set_alone(ecs, entity, drawn);
            let drawn = ecs.get(entity).map(F::to_wire);
            let overdrawn = drawn.map(|drawn| Overdrawn { entity, drawn, truth });
            self.overdrawn.borrow_mut().extend(overdrawn);
        }
    }

    fn undraw(&self, ecs: &mut World) {
        for Overdrawn { entity, drawn, truth } in self.overdrawn.borrow_mut().drain(..) {
            if ecs.get(entity).is_some_and(|held| F::to_wire(held) == drawn) {
                Self::set_alone(ecs, entity, truth);
            }
        }
    }

    fn rewind(&self, from: Received<'_>, actor: ActorId, seen: Seen, out: &mut dyn Any) {
        if let Some(out) = out.downcast_mut::<Option<F::Local>>() {
            let wire = from.net.rewind(actor, seen).ok();
            *out = wire.and_then(|wire| F::to_local(self.localized(wire, from)));
        }
    }
}
