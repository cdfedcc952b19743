use crate::store::{Actors, Columns};
use repnet_netcore::{ActorId, Location, PlayerId};
use std::fmt;

/// What the game's own test of relevancy is asked: an actor that is in range of a viewer.
pub struct Sight<'a> {
    pub(super) sight: &'a repnet_relevancy::Sight,
    pub(super) actors: &'a Actors,
    pub(super) columns: &'a Columns,
}

impl<'a> Sight<'a> {
    /// The viewer's player.
    pub fn player(&self) -> PlayerId {
        self.sight.player()
    }

    /// Where the viewer is.
    pub fn viewer_location(&self) -> Option<Location> {
        self.sight.viewer_location()
    }

    /// The viewer's view target.
    pub fn view_target(&self) -> Option<ActorId> {
        self.sight.view_target().map(|target| self.actors[target].id)
    }

    /// The actor.
    pub fn actor(&self) -> ActorId {
        self.actors[self.sight.actor()].id
    }

    /// Where the actor is.
    pub fn actor_location(&self) -> Location {
        self.sight.actor_location()
    }

    /// A component of any actor.
    pub fn get<T: 'static>(&self, actor: ActorId) -> Option<&'a T> {
        self.columns.get(self.actors.find(actor)?)
    }
}

impl fmt::Debug for Sight<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sight = f.debug_struct("Sight");
        sight.field("player", &self.player()).field("viewer_location", &self.viewer_location());
        sight.field("actor", &self.actor()).field("actor_location", &self.actor_location());
        sight.finish_non_exhaustive()
    }
}
