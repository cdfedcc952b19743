//! How an actor stands to a viewer, and how much more urgent that makes it.

use std::f64::consts::FRAC_1_SQRT_2;

use crate::actor::Flags;
use crate::scene::Scene;
use crate::viewer::Eye;
use crate::{ActorIndex, Location, PlayerId};

/// How an actor stands to one viewer: what a view factor is made from.
#[derive(Clone, Debug)]
pub struct ViewFacts {
    player: PlayerId,
    actor: ActorIndex,
    is_view_target: bool,
    is_instigated_by_view_target: bool,
    is_hidden: bool,
    /// The table needs no more than these, which spares it a root and a division.
    distance_squared: Option<f64>,
    distance_ahead: Option<f64>,
}

impl ViewFacts {
    #[inline(always)]
    pub(crate) fn new(scene: &Scene, eye: &Eye, actor: ActorIndex) -> Self {
        let row = &scene.actors[actor.row()];
        let ends = eye.location.zip(row.location());
        let along = eye.direction.zip(ends).map(|(view, ends)| {
            let [from, at] = [ends.0, ends.1].map(Location::to_array);
            let along = |axis: usize| view[axis] * (at[axis] - from[axis]);
            along(0) + along(1) + along(2)
        });
        Self {
            player: eye.player,
            actor,
            is_view_target: eye.target == Some(actor),
            is_instigated_by_view_target: eye.target.is_some()
                && scene.instigators.parent(actor) == eye.target,
            is_hidden: row.is(Flags::HIDDEN),
            distance_squared: ends.map(|(from, at)| at.distance_squared(from)),
            distance_ahead: along,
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
        self.distance_squared.map(f64::sqrt)
    }

    /// The cosine of the angle between the view direction and the way to the actor, if there are
    /// both: 1 dead ahead, and negative behind.
    pub fn facing(&self) -> Option<f64> {
        let (ahead, distance) = self.distance_ahead.zip(self.distance())?;
        Some(if distance > 0.0 { ahead / distance } else { 1.0 }).filter(|it| it.is_finite())
    }

    /// The view factor that a table gives for these facts.
    #[inline(always)]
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
    #[inline(always)]
    fn factor(&self, facts: &ViewFacts) -> f32 {
        if facts.is_view_target || facts.is_instigated_by_view_target {
            return self.view_target;
        }
        let (false, Some(squared), Some(ahead)) =
            (facts.is_hidden, facts.distance_squared, facts.distance_ahead)
        else {
            return 1.0;
        };
        // Which row matches cannot be predicted, so none is a branch.
        let square = |length: f64| length * length.abs();
        let is_in_cone = square(ahead) >= square(self.focus_cosine - COSINE_TOLERANCE) * squared;
        let matches = u32::from((ahead < 0.0) & (squared > square(self.far_behind_distance)))
            | u32::from((ahead < 0.0) & (squared > square(self.behind_distance))) << 1
            | u32::from(is_in_cone & (squared < square(self.focus_distance))) << 2
            | u32::from((ahead >= 0.0) & (squared > square(self.far_ahead_distance))) << 3;
        let factors = [self.far_behind, self.behind, self.in_focus, self.far_ahead, 1.0];
        factors[(matches | 1 << 4).trailing_zeros() as usize]
    }
}
