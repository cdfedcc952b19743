use crate::ids::Actor;
use crate::link::{Link, Live};
use crate::mirror::Received;
use crate::roles::Player;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use repnet::{Moment, Seen, Tick};
use std::any::{TypeId, type_name};
use std::time::Duration;
use tracing::error;

/// How a client trades delay for smoothness. It can be changed at any time.
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NetTiming {
    /// Shows each input so many ticks late, which makes reruns shorter and corrections smaller.
    pub input_delay_ticks: u32,
    /// The most ticks to run again. What the link needs beyond that becomes input delay.
    pub rerun_limit_ticks: Option<u32>,
    /// Holds spawns, despawns and multicasts until their entity is drawn at their tick.
    pub events_at_render_time: bool,
}

/// The session's time, and its past.
///
/// Every method gives `None` without a session, and in a hook or an observer that a replicated change
/// has set off.
#[derive(SystemParam)]
pub struct Timeline<'w, 's> {
    link: NonSend<'w, Link>,
    actors: Query<'w, 's, (&'static Actor, Option<&'static Player>)>,
}

impl Timeline<'_, '_> {
    fn net(&self) -> Option<&repnet::World> {
        self.link.live().map(|live| live.end.world())
    }

    /// The authority's tick, or on a client the newest that it has heard from.
    pub fn tick(&self) -> Option<Tick> {
        self.net().map(repnet::World::tick)
    }

    /// The server's time, which a client estimates.
    pub fn server_time(&self) -> Option<Moment> {
        self.net()?.server_time()
    }

    /// The moment at which this frame shows what it does not predict.
    pub fn render_time(&self) -> Option<Moment> {
        self.net()?.render_time()
    }

    /// The round trip to a player's machine.
    pub fn round_trip(&self, player: Entity) -> Option<Duration> {
        let (_, player) = self.actors.get(player).ok()?;
        self.net()?.player(player?.id()).ok()?.round_trip()
    }

    /// An entity's component as a player saw it, to test a shot against. Take `seen` from an
    /// [`Input`](crate::Input) or an [`Incoming`](crate::Incoming) call.
    pub fn rewind<T: Component>(&self, entity: Entity, seen: Seen) -> Option<T> {
        let (Live { end, bridge }, (actor, _)) = (self.link.live()?, self.actors.get(entity).ok()?);
        let mirror = bridge.types.components.iter().find(|it| it.local_type() == TypeId::of::<T>());
        let (mut past, from) = (None, Received { net: end.world(), ids: &bridge.tables.ids });
        match mirror.and_then(|mirror| mirror.timed()) {
            Some(mirror) => mirror.rewind(from, actor.id(), seen, &mut past),
            None => error!(
                "cannot rewind `{}`: register it, and mark its fields `interpolate`",
                type_name::<T>()
            ),
        }
        past
    }
}
