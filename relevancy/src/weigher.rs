use std::fmt;

use smallvec::SmallVec;

use crate::scene::Scene;
use crate::viewer::Eye;
use crate::{ActorIndex, PlayerId, ViewFacts};

/// Weighs actors for one connection, whose viewers it has looked up once. It comes from
/// [`Relevancy::weigher`](crate::Relevancy::weigher).
pub struct Weigher<'a> {
    scene: &'a Scene,
    eyes: SmallVec<[Eye; 2]>,
}

impl<'a> Weigher<'a> {
    #[inline]
    pub(crate) fn new(scene: &'a Scene, players: impl Iterator<Item = PlayerId>) -> Self {
        let mut eyes = SmallVec::new();
        for player in players.filter_map(|player| scene.players.get(&player)) {
            eyes.extend(player.viewers.iter().map(|viewer| Eye::new(scene, player.id, viewer)));
        }
        Self { scene, eyes }
    }

    /// As [`Relevancy::weight`](crate::Relevancy::weight).
    #[inline(always)]
    pub fn weight(&self, actor: ActorIndex) -> f32 {
        self.weight_with(actor, |facts| facts.factor(&self.scene.config.view_factors))
    }

    /// As [`Relevancy::weight_with`](crate::Relevancy::weight_with).
    #[inline(always)]
    pub fn weight_with(&self, actor: ActorIndex, factor: impl FnMut(&ViewFacts) -> f32) -> f32 {
        match self.scene.actor(actor) {
            Ok(_) => self.scene.priority(actor) * self.best_factor(actor, factor),
            Err(_) => 0.0,
        }
    }

    #[inline(always)]
    pub(crate) fn best_factor(
        &self,
        actor: ActorIndex,
        mut factor: impl FnMut(&ViewFacts) -> f32,
    ) -> f32 {
        let mut best = 0.0;
        for eye in &self.eyes {
            let factor = factor(&ViewFacts::new(self.scene, eye, actor));
            best = if factor > best { factor } else { best };
        }
        best
    }
}

impl fmt::Debug for Weigher<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Weigher").field("viewers", &self.eyes.len()).finish_non_exhaustive()
    }
}
