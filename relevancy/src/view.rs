//! How an actor stands to a viewer, and how much more urgent that makes it.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::actor::Flags;
use crate::scene::Scene;
use crate::{ActorIndex, Location, PlayerId, Viewer};

/// How an actor stands to one viewer: what a view factor is made from.
#[derive(Clone, Debug)]
pub struct ViewFacts {
    player: PlayerId,
    actor: ActorIndex,
    is_view_target: bool,
    is_instigated_by_view_target: bool,
    is_hidden: bool,
    distance: Option<f64>,
    facing: Option<f64>,
}

impl ViewFacts {
    #[inline]
    pub(crate) fn new(scene: &Scene, player: PlayerId, viewer: &Viewer, actor: ActorIndex) -> Self {
        let row = &scene.actors[actor.row()];
        let ends = scene.eye(viewer).zip(row.location());
        let distance = ends.map(|(eye, at)| at.distance_squared(eye).sqrt());
        let facing =
            viewer.direction.zip(ends).zip(distance).map(|((view, (eye, at)), distance)| {
                let length = view.distance_squared(Location::default()).sqrt();
                let [view, eye, at] = [view, eye, at].map(Location::to_array);
                let along: f64 = (0..3).map(|axis| view[axis] * (at[axis] - eye[axis])).sum();
                if distance > 0.0 { along / (length * distance) } else { 1.0 }
            });
        Self {
            player,
            actor,
            is_view_target: viewer.target == Some(actor),
            is_instigated_by_view_target: viewer.target.is_some()
                && scene.instigators.parent(actor) == viewer.target,
            is_hidden: row.is(Flags::HIDDEN),
            distance,
            facing: facing.filter(|cosine| cosine.is_finite()),
        }
    }

    /// The player whose viewer it is.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// The actor.
    pub fn actor(&self) -> ActorIndex {
        self.actor
    }

    /// Whether the actor is the view target.
    pub fn is_view_target(&self) -> bool {
        self.is_view_target
    }

    /// Whether the view target is the actor's instigator.
    pub fn is_instigated_by_view_target(&self) -> bool {
        self.is_instigated_by_view_target
    }

    /// Whether the actor is hidden.
    pub fn is_hidden(&self) -> bool {
        self.is_hidden
    }

    /// From the viewer to the actor, if both have a location.
    pub fn distance(&self) -> Option<f64> {
        self.distance
    }

    /// The cosine of the angle between the view direction and the way to the actor, if there are
    /// both: 1 dead ahead, and negative behind.
    pub fn facing(&self) -> Option<f64> {
        self.facing
    }

    /// The view factor that a table gives for these facts.
    #[inline]
    pub fn factor(&self, table: &ViewFactors) -> f32 {
        table.factor(self)
    }
}

/// The figures of the built-in view factor. The first row that matches gives the factor.
///
/// | The actor is | Field | Default |
/// |---|---|---|
/// | the view target, or instigated by it | `view_target` | 4 |
/// | hidden, or without a location | | 1 |
/// | behind the viewer, beyond 20 | `far_behind` | 0.2 |
/// | behind the viewer, beyond 5 | `behind` | 0.4 |
/// | within 45° of the view direction and nearer than 80 | `in_focus` | 2 |
/// | in front, beyond 31.6 | `far_ahead` | 0.4 |
/// | anywhere else, or the viewer has no direction | | 1 |
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewFactors {
    /// The factor for the view target and what it instigated.
    pub view_target: f32,
    /// The factor behind the viewer, beyond `far_behind_distance`.
    pub far_behind: f32,
    /// Where `far_behind` begins.
    pub far_behind_distance: f64,
    /// The factor behind the viewer, beyond `behind_distance`.
    pub behind: f32,
    /// Where `behind` begins.
    pub behind_distance: f64,
    /// The factor inside the cone of `focus_cosine`, nearer than `focus_distance`.
    pub in_focus: f32,
    /// The cosine of the widest angle from the view direction that is in focus.
    pub focus_cosine: f64,
    /// Where `in_focus` ends.
    pub focus_distance: f64,
    /// The factor in front of the viewer, beyond `far_ahead_distance`.
    pub far_ahead: f32,
    /// Where `far_ahead` begins.
    pub far_ahead_distance: f64,
}

impl Default for ViewFactors {
    fn default() -> Self {
        Self {
            view_target: 4.0,
            far_behind: 0.2,
            far_behind_distance: 20.0,
            behind: 0.4,
            behind_distance: 5.0,
            in_focus: 2.0,
            focus_cosine: FRAC_1_SQRT_2,
            focus_distance: 80.0,
            far_ahead: 0.4,
            far_ahead_distance: 31.6,
        }
    }
}

/// Keeps rounding from pushing an actor that is on the edge of the cone out of it.
const COSINE_TOLERANCE: f64 = 1e-12;

impl ViewFactors {
    #[inline]
    fn factor(&self, facts: &ViewFacts) -> f32 {
        if facts.is_view_target || facts.is_instigated_by_view_target {
            return self.view_target;
        }
        let (false, Some(distance), Some(facing)) = (facts.is_hidden, facts.distance, facts.facing)
        else {
            return 1.0;
        };
        let is_behind = facing < 0.0;
        if is_behind && distance > self.far_behind_distance {
            self.far_behind
        } else if is_behind && distance > self.behind_distance {
            self.behind
        } else if facing >= self.focus_cosine - COSINE_TOLERANCE && distance < self.focus_distance {
            self.in_focus
        } else if !is_behind && distance > self.far_ahead_distance {
            self.far_ahead
        } else {
            1.0
        }
    }
}
