use crate::store::Actors;
use repnet_netcore::{ActorId, PlayerId};
use repnet_relevancy::ViewFactors;
use std::fmt;

pub(crate) type OwnViewFactor = Box<dyn Fn(&ViewFacts<'_>) -> f32 + Send + Sync>;

/// How an actor stands to one viewer: what a view factor is made from.
pub struct ViewFacts<'a> {
    pub(super) facts: &'a repnet_relevancy::ViewFacts,
    pub(super) actors: &'a Actors,
}

impl ViewFacts<'_> {
    /// The viewer's player.
    pub fn player(&self) -> PlayerId {
        self.facts.player()
    }

    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actors[self.facts.actor()].id
    }

    /// Whether the actor is the view target.
    pub fn is_view_target(&self) -> bool {
        self.facts.is_view_target()
    }

    /// Whether the view target is the actor's instigator.
    pub fn is_instigated_by_view_target(&self) -> bool {
        self.facts.is_instigated_by_view_target()
    }

    /// Whether the actor is hidden.
    pub fn is_hidden(&self) -> bool {
        self.facts.is_hidden()
    }

    /// From the viewer to the actor, if both have a location.
    pub fn distance(&self) -> Option<f64> {
        self.facts.distance()
    }

    /// The cosine of the angle between the view direction and the way to the actor, if there are
    /// both: 1 dead ahead, and negative behind.
    pub fn facing(&self) -> Option<f64> {
        self.facts.facing()
    }

    /// The view factor that a table gives for these facts.
    pub fn factor(&self, table: &ViewFactors) -> f32 {
        self.facts.factor(table)
    }
}

impl fmt::Debug for ViewFacts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut facts = f.debug_struct("ViewFacts");
        facts.field("player", &self.player()).field("actor", &self.actor());
        facts.field("distance", &self.distance()).field("facing", &self.facing());
        facts.finish_non_exhaustive()
    }
}
