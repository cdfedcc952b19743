//! Where the running session is kept.
//!
//! Changing Bevy's world runs the game's hooks and observers, which may ask for more of the session.
//! So it is taken out while it is worked on, and what they ask waits until it is back.

use crate::calls::{Asked, Calls};
use crate::capture::Capture;
use crate::drawing::Drawing;
use crate::ids::Ids;
use crate::mirror::{AnyComponent, AnyResource, TimedComponent};
use crate::state::Progress;
use crate::steps::Steps;
use crate::{capture, polling};
use bevy_ecs::prelude::*;
use repnet::{Client, Error, Server};
use std::collections::VecDeque;
use std::time::Duration;
use tracing::error;

pub(crate) enum End {
    Server(Box<Server>),
    Client(Box<Client>),
    /// During a step: a spare server, which holds the true end's world.
    Lent(Box<Server>),
}

impl End {
    pub(crate) fn world(&self) -> &repnet::World {
        match self {
            Self::Server(server) | Self::Lent(server) => server.world(),
            Self::Client(client) => client.world(),
        }
    }

    pub(crate) fn world_mut(&mut self) -> &mut repnet::World {
        match self {
            Self::Server(server) | Self::Lent(server) => server.world_mut(),
            Self::Client(client) => client.world_mut(),
        }
    }
}

/// The registered types, as one session uses them.
pub(crate) struct Types {
    pub(crate) components: Vec<Box<dyn AnyComponent>>,
    pub(crate) resources: Vec<Box<dyn AnyResource>>,
    pub(crate) calls: Calls,
}

impl Types {
    pub(crate) fn timed(&self) -> impl Iterator<Item = &dyn TimedComponent> {
        self.components.iter().filter_map(|mirror| mirror.timed())
    }
}

/// What the plugin keeps for one session.
#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) now: Duration,
    pub(crate) ids: Ids,
    pub(crate) progress: Progress,
    pub(crate) capture: Capture,
    pub(crate) drawing: Drawing,
    pub(crate) steps: Steps,
    pub(crate) asked: Asked,
}

pub(crate) struct Bridge {
    pub(crate) types: Types,
    pub(crate) tables: Tables,
}

impl Bridge {
    pub(crate) fn cx<'a>(&'a mut self, ecs: &'a mut World, net: &'a mut repnet::World) -> Cx<'a> {
        Cx { ecs, net, types: &self.types, tables: &mut self.tables }
    }
}

pub(crate) struct Live {
    pub(crate) end: End,
    pub(crate) bridge: Box<Bridge>,
}

/// Both worlds, and what joins them.
pub(crate) struct Cx<'a> {
    pub(crate) ecs: &'a mut World,
    pub(crate) net: &'a mut repnet::World,
    pub(crate) types: &'a Types,
    pub(crate) tables: &'a mut Tables,
}

#[derive(Default)]
pub(crate) enum Slot {
    #[default]
    Idle,
    /// It begins with the next frame.
    Starting(End),
    Live(Live),
    Taken,
}

type Errand = Box<dyn FnOnce(&mut World)>;

#[derive(Default)]
pub(crate) struct Link {
    pub(crate) slot: Slot,
    waiting: VecDeque<Errand>,
}

impl Link {
    pub(crate) fn live(&self) -> Option<&Live> {
        if let Slot::Live(live) = &self.slot { Some(live) } else { None }
    }
}

pub(crate) fn take(ecs: &mut World) -> Option<Live> {
    let slot = &mut ecs.get_non_send_mut::<Link>()?.into_inner().slot;
    match std::mem::replace(slot, Slot::Taken) {
        Slot::Live(live) => return Some(live),
        other => *slot = other,
    }
    None
}

pub(crate) fn put(ecs: &mut World, slot: Slot) {
    let link = ecs.non_send_mut::<Link>().into_inner();
    link.slot = slot;
    for errand in std::mem::take(&mut link.waiting) {
        errand(ecs);
    }
}

pub(crate) fn with_live<R>(
    ecs: &mut World,
    work: impl FnOnce(&mut World, &mut Live) -> R,
) -> Option<R> {
    let mut live = take(ecs)?;
    let result = work(ecs, &mut live);
    put(ecs, Slot::Live(live));
    Some(result)
}

pub(crate) fn with<R>(ecs: &mut World, work: impl FnOnce(&mut Cx<'_>) -> R) -> Option<R> {
    with_live(ecs, |ecs, live| work(&mut live.bridge.cx(ecs, live.end.world_mut())))
}

/// Runs `errand` once the session is at hand, or it is clear that there is none.
pub(crate) fn when_free(ecs: &mut World, errand: impl FnOnce(&mut World) + 'static) {
    match ecs.get_non_send_mut::<Link>() {
        Some(mut link) if matches!(link.slot, Slot::Taken | Slot::Starting(_)) => {
            link.waiting.push_back(Box::new(errand));
        }
        _ => errand(ecs),
    }
}

/// Carries out a command of the game's, after all that it did before, and hands it what follows.
pub(crate) fn command(
    ecs: &mut World,
    action: &'static str,
    work: impl FnOnce(&mut Cx<'_>) -> Result<(), Failure> + 'static,
) {
    when_free(ecs, move |ecs| {
        let done = with(ecs, |cx| {
            capture::catch_up(cx);
            work(cx)
        });
        report(action, done.unwrap_or(Err(Failure::NoSession)));
        polling::poll(ecs);
    });
}

/// Why something that the game asked for was not done.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("no session is running: add `RepnetPlugin`, and start one with `Session`")]
    NoSession,
    #[error("{0} is not replicated: give it `Replicated` on the server")]
    NotReplicated(Entity),
    #[error("{0} is no player: name an entity that has `Player`")]
    NoPlayer(Entity),
    #[error("`{0}` is not registered: call `add_call` or `add_request` for it on every machine")]
    UnknownCall(&'static str),
    #[error("the entity has been despawned")]
    Despawned,
    #[error(transparent)]
    Repnet(#[from] Error),
}

/// Logs a mistake of the game's. A player can vanish at any moment, which is none.
pub(crate) fn report(action: &str, result: Result<(), impl Into<Failure>>) {
    match result.map_err(Into::into) {
        Ok(()) | Err(Failure::Despawned) => {}
        // The plugin knows which components an entity has, so a missing one is the game's mistake.
        Err(Failure::Repnet(error))
            if error.is_race() && !matches!(error, repnet::Error::NoSuchComponent { .. }) => {}
        Err(failure) => error!("cannot {action}: {failure}"),
    }
}

pub(crate) fn actor_of(ecs: &World, entity: Entity) -> Result<repnet::ActorId, Failure> {
    let Ok(found) = ecs.get_entity(entity) else {
        return ecs
            .resource::<capture::Noted>()
            .actor_of_despawned(entity)
            .ok_or(Failure::Despawned);
    };
    found.get().map(crate::Actor::id).ok_or(Failure::NotReplicated(entity))
}

pub(crate) fn player_of(ecs: &World, entity: Entity) -> Result<repnet::PlayerId, Failure> {
    let found = ecs.get_entity(entity).map_err(|_| Failure::Despawned)?;
    found.get().map(crate::roles::Player::id).ok_or(Failure::NoPlayer(entity))
}
