use crate::store::Actors;
use repnet_netcore::{ActorId, Location};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ViewTarget {
    Pawn,
    Actor(ActorId),
    None,
}

/// One point of view of a player. What is relevant to any of its viewers is relevant to the player.
///
/// A viewer is at its view target, unless it is given a location of its own.
#[doc(alias = "FNetViewer")]
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Viewer {
    pub(crate) target: ViewTarget,
    pub(crate) location: Option<Location>,
    pub(crate) direction: Option<Location>,
    pub(crate) is_spectator: bool,
}

impl Viewer {
    /// Views whichever pawn the player has. While it has none, the viewer stays where the last one
    /// was. Every player starts with this one.
    pub fn pawn() -> Self {
        Self { target: ViewTarget::Pawn, location: None, direction: None, is_spectator: false }
    }

    /// Views this actor, which reveals all that the actor owns.
    #[doc(alias = "SetViewTarget")]
    pub fn of(target: ActorId) -> Self {
        Self { target: ViewTarget::Actor(target), ..Self::pawn() }
    }

    /// Views from a point, with no view target.
    pub fn at(location: impl Into<Location>) -> Self {
        Self { target: ViewTarget::None, ..Self::pawn() }.location(location)
    }

    /// Gives it a location of its own, such as a camera's.
    pub fn location(self, location: impl Into<Location>) -> Self {
        Self { location: Some(location.into()), ..self }
    }

    /// Gives it a direction, which makes the actors ahead more urgent than those behind.
    pub fn direction(self, direction: impl Into<Location>) -> Self {
        Self { direction: Some(direction.into()), ..self }
    }

    /// Marks it as a spectator, to whom its view target does not reveal owner-only actors.
    pub fn spectator(self) -> Self {
        Self { is_spectator: true, ..self }
    }

    /// The actor that the game has named as its view target.
    pub(super) fn named_target(&self) -> Option<ActorId> {
        if let ViewTarget::Actor(actor) = self.target { Some(actor) } else { None }
    }

    /// What it means now, for a player that has `pawn`, or whose last pawn was at `resting`.
    pub(super) fn resolve(
        &self,
        actors: &Actors,
        pawn: Option<ActorId>,
        resting: Option<Location>,
    ) -> repnet_relevancy::Viewer {
        let (target, resting) = match self.target {
            ViewTarget::Pawn => (pawn, resting.filter(|_| pawn.is_none())),
            ViewTarget::Actor(actor) => (Some(actor), None),
            ViewTarget::None => (None, None),
        };
        let target = target.and_then(|target| actors.find_live(target));
        let mut resolved = repnet_relevancy::Viewer::new().spectator(self.is_spectator);
        resolved = target.map_or(resolved, |target| resolved.target(target));
        resolved = self.location.or(resting).map_or(resolved, |at| resolved.location(at));
        self.direction.map_or(resolved, |ahead| resolved.direction(ahead))
    }
}
