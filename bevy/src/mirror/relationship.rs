//! A relationship travels on its source, with a rank that gives the order in its target.

use super::written::Written;
use super::{AnyComponent, Received};
use crate::batch::{self, Batch};
use crate::ids::Pair;
use crate::link::{Cx, report};
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::{Relationship, RelationshipSourceCollection};
use foldhash::HashSet;
use repnet::{ActorId, ComponentEvent, Error, Replicate};
use std::any::TypeId;
use std::cell::RefCell;
use std::marker::PhantomData;

/// Bevy walks a hierarchy by recursion, so a server must not make a client's any deeper.
pub(crate) const MOST_LEVELS: usize = 256;

#[derive(Replicate)]
#[net(name = "bevy::Related")]
pub(crate) struct Related<R> {
    target: ActorId,
    rank: u32,
    #[net(skip)]
    relationship: PhantomData<fn(R)>,
}

impl<R> Default for Related<R> {
    fn default() -> Self {
        Self { target: ActorId::default(), rank: 0, relationship: PhantomData }
    }
}

pub(crate) struct RelationshipMirror<R: Relationship> {
    written: RefCell<(Written<R>, Written<R::RelationshipTarget>)>,
    /// On a client: the targets whose order may be wrong.
    unsorted: RefCell<EntityHashSet>,
    /// On a client: sources that would close a loop, as they can while updates arrive apart.
    held_back: RefCell<HashSet<ActorId>>,
}

impl<R: Relationship> RelationshipMirror<R> {
    pub(crate) fn boxed(ecs: &mut World) -> Box<dyn AnyComponent> {
        let written = RefCell::new((Written::new(ecs), Written::new(ecs)));
        Box::new(Self { written, unsorted: RefCell::default(), held_back: RefCell::default() })
    }

    fn sources(ecs: &World, target: Entity) -> impl Iterator<Item = Entity> {
        ecs.get::<R::RelationshipTarget>(target).into_iter().flat_map(RelationshipTarget::iter)
    }

    fn set_target(net: &mut repnet::World, of: ActorId, to: Option<ActorId>) -> Result<(), Error> {
        let mut actor = net.actor_mut(of)?;
        match to {
            Some(target) => _ = actor.insert(Related::<R> { target, ..Related::default() })?,
            None => _ = actor.remove::<Related<R>>()?,
        }
        // It is attached again with its scope, once no link is left that could close a loop.
        if TypeId::of::<R>() == TypeId::of::<ChildOf>() {
            actor.detach()?;
        }
        Ok(())
    }

    /// Keeps every rank that is still in order, so that a removal sends nothing for the others.
    fn rank_sources(cx: &mut Cx<'_>, target: Entity) {
        let mut last = 0_u32;
        for source in Self::sources(cx.ecs, target).filter_map(|it| Pair::of(cx.ecs, it)) {
            if let Ok(mut related) = cx.net.get_mut::<Related<R>>(source.actor) {
                if related.rank <= last {
                    related.rank = last.saturating_add(1);
                }
                last = related.rank;
            }
        }
    }

    /// Whether the hierarchy stays a tree of bounded depth.
    fn fits(ecs: &World, source: Entity, target: Entity) -> bool {
        if !R::RelationshipTarget::LINKED_SPAWN {
            return source != target || R::ALLOW_SELF_REFERENTIAL;
        }
        let above = std::iter::successors(Some(target), |&it| ecs.get::<R>(it).map(R::get));
        let above = Vec::from_iter(above.take(MOST_LEVELS));
        let below = std::iter::successors(Some(vec![source]), |level: &Vec<Entity>| {
            let next = Vec::from_iter(level[..].iter().flat_map(|&it| Self::sources(ecs, it)));
            Some(next).filter(|next| !next.is_empty())
        });
        !above.contains(&source) && above.len() + below.take(MOST_LEVELS).count() <= MOST_LEVELS
    }

    fn apply_alone(&self, ecs: &mut World, from: Received<'_>, actor: ActorId) {
        if let Some(pair) = from.ids.pair(actor) {
            Batch::insert(ecs, pair.entity, |ecs, batch| self.apply(ecs, from, pair, batch));
        }
    }

    /// The client's own sources come last.
    fn sort(ecs: &mut World, net: &repnet::World, target: Entity) {
        let rank = |&source: &Entity| {
            let related = Pair::of(ecs, source).and_then(|it| net.get::<Related<R>>(it.actor).ok());
            related.map_or(u32::MAX, |related| related.rank)
        };
        let mut sources = Vec::from_iter(Self::sources(ecs, target));
        if !sources.is_sorted_by_key(rank) {
            sources.sort_by_cached_key(rank);
            if let Some(mut held) = ecs.get_mut::<R::RelationshipTarget>(target) {
                let collection = held.collection_mut_risky();
                collection.clear();
                collection.extend_from_iter(sources);
            }
        }
    }
}

impl<R: Relationship> AnyComponent for RelationshipMirror<R> {
    fn local_type(&self) -> TypeId {
        TypeId::of::<R>()
    }

    fn capture_changed(&self, cx: &mut Cx<'_>) {
        let (mut sources, mut targets) = (Vec::new(), EntityHashSet::new());
        let (of_sources, of_targets) = &mut *self.written.borrow_mut();
        of_sources.for_each(cx.ecs, |source, _| sources.push(source));
        of_targets.for_each(cx.ecs, |target, _| _ = targets.insert(target.entity));
        sources.into_iter().for_each(|source| _ = self.capture(cx, source));
        targets.extend(self.unsorted.borrow_mut().drain());
        targets.into_iter().for_each(|target| Self::rank_sources(cx, target));
    }

    fn capture(&self, cx: &mut Cx<'_>, pair: Pair) -> bool {
        let named = cx.ecs.get::<R>(pair.entity).map(R::get);
        let target = named.and_then(|target| Pair::of(cx.ecs, target));
        if named.is_some() && target.is_none() {
            cx.tables.capture.await_spawn(pair.entity);
        }
        let held = cx.net.get::<Related<R>>(pair.actor).ok().map(|related| related.target);
        let is_attached = cx.net.actor(pair.actor).is_ok_and(|actor| actor.parent().is_some());
        if cx.net.is_authority() && held != target.map(|target| target.actor) {
            let set = Self::set_target(cx.net, pair.actor, target.map(|target| target.actor));
            report("replicate a relationship", set);
            self.unsorted.borrow_mut().extend(target.map(|target| target.entity));
            cx.tables.capture.review_scope(pair);
        } else if target.is_none() && (named.is_some() || is_attached) {
            // It can follow an ancestor that is no parent on any client.
            cx.tables.capture.review_scope(pair);
        }
        named.is_some()
    }

    fn apply_changed(&self, ecs: &mut World, from: Received<'_>) {
        from.net.changed::<Related<R>>().for_each(|(actor, _)| self.apply_alone(ecs, from, actor));
    }

    fn apply(&self, ecs: &mut World, from: Received<'_>, pair: Pair, batch: &mut Batch<'_>) {
        let Ok(related) = from.net.get::<Related<R>>(pair.actor) else { return };
        let target = from.ids.entity(related.target).filter(|&it| ecs.get_entity(it).is_ok());
        self.unsorted.borrow_mut().extend(target);
        if ecs.get::<R>(pair.entity).map(R::get) == target {
            return;
        }
        match target {
            Some(target) if Self::fits(ecs, pair.entity, target) => {
                batch.push(ecs, <R as Relationship>::from(target));
            }
            _ => {
                self.held_back.borrow_mut().extend(target.map(|_| pair.actor));
                batch::remove::<R>(ecs, pair.entity);
            }
        }
    }

    fn remove(&self, cx: &mut Cx<'_>, pair: Pair, event: &ComponentEvent) {
        if event.is::<Related<R>>() && cx.net.get::<Related<R>>(pair.actor).is_err() {
            batch::remove::<R>(cx.ecs, pair.entity);
        }
    }

    /// Bevy would despawn them with it, though the server may still be sending them.
    fn release(&self, ecs: &mut World, entity: Entity) {
        let replicated = Self::sources(ecs, entity).filter(|&it| Pair::of(ecs, it).is_some());
        Vec::from_iter(replicated).into_iter().for_each(|source| batch::remove::<R>(ecs, source));
    }

    fn settle(&self, ecs: &mut World, from: Received<'_>) {
        self.held_back.take().into_iter().for_each(|actor| self.apply_alone(ecs, from, actor));
        self.unsorted.take().into_iter().for_each(|target| Self::sort(ecs, from.net, target));
    }
}
