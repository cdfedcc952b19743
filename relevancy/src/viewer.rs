use crate::actor::{Actor, is_finite};
use crate::scene::Scene;
use crate::{ActorIndex, Location, PlayerId};

/// One of a player's points of view: its own, or a security camera.
///
/// ```
/// use repnet_relevancy::{ActorIndex, Viewer};
///
/// let pawn = ActorIndex::new(7);
/// let viewer = Viewer::new().target(pawn).direction([1.0, 0.0, 0.0]);
/// assert_eq!(viewer.view_target(), Some(pawn));
/// ```
#[doc(alias = "FNetViewer")]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Viewer {
    pub(crate) target: Option<ActorIndex>,
    pub(crate) location: Option<Location>,
    pub(crate) direction: Option<Location>,
    pub(crate) spectator: bool,
}

impl Viewer {
    /// A viewer that is just the player's controller. It sees nothing by distance.
    pub const fn new() -> Self {
        Self { target: None, location: None, direction: None, spectator: false }
    }

    /// Sets the view target, normally the pawn. A viewer with no location of its own follows it.
    #[doc(alias = "ViewTarget")]
    #[must_use]
    pub const fn target(mut self, target: ActorIndex) -> Self {
        self.target = Some(target);
        self
    }

    /// Sets where distances are measured from. One that is not finite counts as none.
    #[doc(alias = "ViewLocation")]
    #[must_use]
    pub fn location(mut self, location: impl Into<Location>) -> Self {
        self.location = Some(location.into()).filter(is_finite);
        self
    }

    /// Sets where it looks, which bears on weights alone. Any length will do, but a direction that
    /// is zero or not finite counts as none.
    #[doc(alias = "ViewDir")]
    #[must_use]
    pub fn direction(mut self, direction: impl Into<Location>) -> Self {
        let has_length = |direction: &Location| *direction != Location::default();
        self.direction = Some(direction.into()).filter(is_finite).filter(has_length);
        self
    }

    /// A spectator's view target does not reveal actors that are relevant only to their owner, nor
    /// those that defer to one.
    #[must_use]
    pub const fn spectator(mut self, spectator: bool) -> Self {
        self.spectator = spectator;
        self
    }

    /// The view target.
    pub const fn view_target(&self) -> Option<ActorIndex> {
        self.target
    }

    /// The viewer's own location.
    pub const fn view_location(&self) -> Option<Location> {
        self.location
    }

    /// Where it looks.
    pub const fn view_direction(&self) -> Option<Location> {
        self.direction
    }

    /// Whether it is a spectator.
    pub const fn is_spectator(&self) -> bool {
        self.spectator
    }
}

/// A viewer as it is now, for work on many actors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Eye {
    pub(crate) player: PlayerId,
    pub(crate) target: Option<ActorIndex>,
    pub(crate) location: Option<Location>,
    /// Of length 1.
    pub(crate) direction: Option<[f64; 3]>,
}

impl Eye {
    #[inline]
    pub(crate) fn new(scene: &Scene, player: PlayerId, viewer: &Viewer) -> Self {
        let length = |direction: Location| direction.distance_squared(Location::default()).sqrt();
        let direction = viewer.direction.map(|it| it.to_array().map(|axis| axis / length(it)));
        Self { player, target: viewer.target, location: scene.eye(viewer), direction }
    }

    #[inline]
    pub(crate) fn sight(&self, actor: ActorIndex, row: &Actor) -> Sight {
        let Self { player, target: view_target, location: viewer_location, .. } = *self;
        Sight { player, viewer_location, view_target, actor, actor_location: row.point }
    }
}

/// A viewer and an actor in range of it, for the game's own test to pass or fail.
#[derive(Clone, Debug)]
pub struct Sight {
    pub(crate) player: PlayerId,
    pub(crate) viewer_location: Option<Location>,
    pub(crate) view_target: Option<ActorIndex>,
    pub(crate) actor: ActorIndex,
    pub(crate) actor_location: Location,
}

impl Sight {
    /// The player whose viewer it is.
    pub fn player(&self) -> PlayerId {
        self.player
    }

    /// Where the viewer is. There is always a location unless distance relevancy is off.
    pub fn viewer_location(&self) -> Option<Location> {
        self.viewer_location
    }

    /// The viewer's target.
    pub fn view_target(&self) -> Option<ActorIndex> {
        self.view_target
    }

    /// The actor in range. Those that defer to it share its result.
    pub fn actor(&self) -> ActorIndex {
        self.actor
    }

    /// Where the actor is.
    pub fn actor_location(&self) -> Location {
        self.actor_location
    }
}

/// The game's own test.
pub(crate) type Test<'a> = dyn FnMut(&Sight) -> bool + 'a;
