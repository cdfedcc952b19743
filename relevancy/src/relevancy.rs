use std::collections::VecDeque;
use std::fmt;

use crate::actor::Flags;
use crate::connection::{Connection, Connections};
use crate::scene::Scene;
use crate::seat::{Agenda, Scratch};
use crate::{ActorIndex, ConnectionSlot, Location, RelevancyConfig, Status, Warning};

/// Actors, players and connections, and which connection holds which actor.
///
/// Tell it what changes, call [`update`](Self::update) once a tick, then read what
/// [`entered`](Self::entered) and [`left`](Self::left) each connection. A setter refuses an unknown
/// actor or player with a [`RelevancyError`](crate::RelevancyError); a getter gives nothing for it.
#[doc(alias = "ReplicationGraph")]
pub struct Relevancy {
    pub(crate) scene: Scene,
    pub(crate) connections: Connections,
    pub(crate) agenda: Agenda,
    /// One for each part of an update.
    pub(crate) scratches: Vec<Scratch>,
    pub(crate) warnings: VecDeque<ActorIndex>,
}

impl Relevancy {
    /// An empty world.
    pub fn new(config: RelevancyConfig) -> Self {
        Self {
            scene: Scene::new(config),
            connections: Connections::default(),
            agenda: Agenda::default(),
            scratches: Vec::new(),
            warnings: VecDeque::new(),
        }
    }

    /// The settings that it was made with.
    pub fn config(&self) -> &RelevancyConfig {
        &self.scene.config
    }

    /// The actors that the last update added to the connection, in ascending order.
    #[inline]
    pub fn entered(&self, connection: ConnectionSlot) -> &[ActorIndex] {
        self.connections.get(connection).map_or(&[], |connection| &connection.entered)
    }

    /// The actors that the last update withdrew from the connection, in ascending order. None of
    /// them is also in [`entered`](Self::entered).
    #[inline]
    pub fn left(&self, connection: ConnectionSlot) -> &[ActorIndex] {
        self.connections.get(connection).map_or(&[], |connection| &connection.left)
    }

    /// How the last update left the actor on the connection.
    #[inline]
    pub fn status(&self, connection: ConnectionSlot, actor: ActorIndex) -> Status {
        self.connections.get(connection).map_or(Status::NotRelevant, |held| held.status(actor))
    }

    /// The actors that are relevant to the connection or linger on it, in no particular order.
    pub fn held(&self, connection: ConnectionSlot) -> impl Iterator<Item = ActorIndex> {
        self.connections.get(connection).into_iter().flat_map(Connection::held)
    }

    /// Whether the actor is, or is owned by, a view target of the connection, a spectator's included.
    pub fn is_viewed(&self, connection: ConnectionSlot, actor: ActorIndex) -> bool {
        let viewers = self.connections.players(connection).flat_map(|player| self.viewers(player));
        let mut targets = viewers.filter_map(|viewer| viewer.target);
        targets.any(|target| self.scene.owners.is_at_or_under(actor, target))
    }

    /// Takes the next warning that an update has raised.
    pub fn poll_warning(&mut self) -> Option<Warning> {
        loop {
            let actor = self.warnings.pop_front()?;
            let row = &mut self.scene.actors[actor.row()];
            row.flags.remove(Flags::IN_WARNINGS);
            if row.is(Flags::WARNED) {
                return Some(Warning::NoLocation { actor });
            }
        }
    }

    /// The actors strictly within `radius` of `center`, whatever their scope, in no particular
    /// order. It needs no update.
    #[doc(alias = "radius", alias = "nearby")]
    pub fn within<C: Into<Location>>(
        &self,
        center: C,
        radius: f64,
    ) -> impl Iterator<Item = ActorIndex> + use<C> {
        let mut found = Vec::new();
        self.for_each_within(center, radius, |actor| found.push(actor));
        found.into_iter()
    }

    /// [`within`](Self::within), without allocating.
    pub fn for_each_within(
        &self,
        center: impl Into<Location>,
        radius: f64,
        visit: impl FnMut(ActorIndex),
    ) {
        let center = center.into();
        let is_within = |actor: ActorIndex| {
            self.scene.actors[actor.row()].point.distance_squared(center) < radius * radius
        };
        if radius > 0.0 {
            self.scene.grid.for_each_within(center, radius, is_within, visit);
        }
    }

    /// How many rows its tables have in use, for a test that looks for leaks. It is 0 after an update
    /// of a world that has been emptied. Other values may differ between releases.
    pub fn table_entries(&self) -> usize {
        self.scene.entries() + self.connections.entries()
    }
}

impl Default for Relevancy {
    fn default() -> Self {
        Self::new(RelevancyConfig::default())
    }
}

impl fmt::Debug for Relevancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relevancy")
            .field("config", self.config())
            .field("players", &self.scene.players.len())
            .finish_non_exhaustive()
    }
}
