//! How urgently a connection needs an actor.

use std::iter::successors;

use crate::actor::Flags;
use crate::scene::Scene;
use crate::view::ViewFacts;
use crate::{ActorIndex, ConnectionSlot, Location, PlayerId, Relevancy, RelevancyError, Viewer};

impl Relevancy {
    /// Sets the actor's priority. Only ratios between priorities matter.
    ///
    /// # Errors
    /// If there is no such actor, or the priority is not finite and more than 0.
    #[doc(alias = "NetPriority")]
    pub fn set_priority(&mut self, actor: ActorIndex, priority: f32) -> Result<(), RelevancyError> {
        if !(priority.is_finite() && priority > 0.0) {
            return Err(RelevancyError::InvalidPriority);
        }
        self.scene.actor_mut(actor)?.priority = priority;
        Ok(())
    }

    /// The priority that counts for the actor: its owner's if it uses its owner's relevancy.
    #[inline]
    pub fn priority(&self, actor: ActorIndex) -> Option<f32> {
        self.scene.actor(actor).ok()?;
        let source = successors(Some(actor), |&below| self.scene.relevancy_owner(below)).last()?;
        Some(self.scene.actors[source.row()].priority)
    }

    /// The actor's priority times its view factor, for the connection's viewer that gives the most.
    /// It is 0 if there is no such actor or the connection has no player.
    ///
    /// When not all changes fit, send in order of this times the ticks that each has waited.
    #[doc(alias = "GetNetPriority")]
    pub fn weight(&self, connection: ConnectionSlot, actor: ActorIndex) -> f32 {
        self.weight_with(connection, actor, |facts| facts.factor(&self.config().view_factors))
    }

    /// [`weight`](Self::weight), with a view factor of the game's own. A factor that is NaN or
    /// negative counts as 0.
    #[inline]
    pub fn weight_with(
        &self,
        connection: ConnectionSlot,
        actor: ActorIndex,
        factor: impl FnMut(&ViewFacts) -> f32,
    ) -> f32 {
        self.priority(actor)
            .map_or(0.0, |priority| priority * self.best_factor(connection, actor, factor))
    }

    /// The part of the [`weight`](Self::weight) that is not the actor's priority.
    pub fn view_factor(&self, connection: ConnectionSlot, actor: ActorIndex) -> f32 {
        self.view_factor_with(connection, actor, |facts| facts.factor(&self.config().view_factors))
    }

    /// [`view_factor`](Self::view_factor), with one of the game's own.
    pub fn view_factor_with(
        &self,
        connection: ConnectionSlot,
        actor: ActorIndex,
        factor: impl FnMut(&ViewFacts) -> f32,
    ) -> f32 {
        if self.contains(actor) { self.best_factor(connection, actor, factor) } else { 0.0 }
    }

    #[inline]
    fn best_factor(
        &self,
        connection: ConnectionSlot,
        actor: ActorIndex,
        mut factor: impl FnMut(&ViewFacts) -> f32,
    ) -> f32 {
        let mut best = 0.0f32;
        for player in self.connections.players(connection) {
            for viewer in self.viewers(player) {
                best = best.max(factor(&self.scene.view_facts(player, viewer, actor)));
            }
        }
        best
    }
}

impl Scene {
    #[inline]
    fn view_facts(&self, player: PlayerId, viewer: &Viewer, actor: ActorIndex) -> ViewFacts {
        let row = &self.actors[actor.row()];
        let ends = self.eye(viewer).zip(row.location());
        let distance = ends.map(|(eye, at)| at.distance_squared(eye).sqrt());
        let facing =
            viewer.direction.zip(ends).zip(distance).map(|((view, (eye, at)), distance)| {
                let length = view.distance_squared(Location::default()).sqrt();
                let [view, eye, at] = [view, eye, at].map(Location::to_array);
                let along: f64 = (0..3).map(|axis| view[axis] * (at[axis] - eye[axis])).sum();
                if distance > 0.0 { along / (length * distance) } else { 1.0 }
            });
        ViewFacts {
            player,
            actor,
            is_view_target: viewer.target == Some(actor),
            is_instigated_by_view_target: viewer.target.is_some()
                && self.instigators.parent(actor) == viewer.target,
            is_hidden: row.is(Flags::HIDDEN),
            distance,
            facing: facing.filter(|cosine| cosine.is_finite()),
        }
    }
}
