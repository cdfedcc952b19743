//! The start and the end of a session.

use crate::ids::Pair;
use crate::link::{self, Bridge, End, Link, Live, Slot, Tables};
use crate::registry::Registry;
use crate::roles::{self, Player};
use crate::settings::{ControlledBy, NO_CULLING, OutlivesPlayer};
use crate::state::{self, NetState, SessionMode, Stage};
use crate::{NetTiming, arrivals, calls, capture, drawing};
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_time::{Fixed, Time};
use repnet::transport::Transport;
use repnet::{Client, ClientBuilder, Server, ServerBuilder};

/// Why a session did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SessionError {
    /// An app has one at a time.
    #[error("a session is running: call `end_session`, and wait for `NetState::Idle`")]
    Running,
    /// The registered types make no protocol, or a setting is wrong.
    #[error(transparent)]
    Repnet(#[from] repnet::Error),
}

/// Starts a session, which begins with the next frame. [`end_session`](crate::NetCommands::end_session) ends it.
///
/// Each way to start fails with a [`SessionError`].
#[derive(SystemParam)]
pub struct Session<'w> {
    link: NonSendMut<'w, Link>,
    registry: ResMut<'w, Registry>,
    mode: ResMut<'w, SessionMode>,
    time: Res<'w, Time<Fixed>>,
}

impl Session<'_> {
    /// Starts a game for one player, with no network.
    pub fn play_offline(&mut self) -> Result<(), SessionError> {
        let server = self.server()?.build()?;
        self.start_server(server)
    }

    /// Starts a server at which a player sits.
    pub fn host(&mut self, transport: impl Transport) -> Result<(), SessionError> {
        let server = self.server()?.listen(transport).local_player("").build()?;
        self.start_server(server)
    }

    /// Starts a dedicated server.
    pub fn serve(&mut self, transport: impl Transport) -> Result<(), SessionError> {
        let server = self.server()?.listen(transport).build()?;
        self.start_server(server)
    }

    /// Joins a server. It dials until it gets through, and resumes by itself after a lost link.
    pub fn connect(&mut self, transport: impl Transport) -> Result<(), SessionError> {
        let client = self.client()?.retry().connect(transport)?;
        self.start_client(client)
    }

    /// The builder of a server, for more settings. It ticks with `Time<Fixed>`, and culls nothing. Leave
    /// its `ticks_per_second` and `own_events` as they are.
    pub fn server(&mut self) -> Result<ServerBuilder, SessionError> {
        let ticks_per_second = self.time.timestep().as_secs_f64().recip().round() as u32;
        let builder = Server::builder(self.registry.protocol()?).own_events(true);
        Ok(builder.ticks_per_second(ticks_per_second).cull_distance(NO_CULLING))
    }

    /// The builder of a client, for more settings.
    pub fn client(&mut self) -> Result<ClientBuilder, SessionError> {
        Ok(Client::builder(self.registry.protocol()?))
    }

    /// Starts what was built from [`server`](Self::server).
    pub fn start_server(&mut self, server: Server) -> Result<(), SessionError> {
        self.start(End::Server(Box::new(server)))
    }

    /// Starts what was built from [`client`](Self::client).
    pub fn start_client(&mut self, client: Client) -> Result<(), SessionError> {
        self.start(End::Client(Box::new(client)))
    }

    /// The running server, for its key, its statistics, a recording or the inspector.
    pub fn server_mut(&mut self) -> Option<&mut Server> {
        if let End::Server(server) = self.end()? { Some(server) } else { None }
    }

    /// The running client, for its statistics, a recording or its resume secret.
    pub fn client_mut(&mut self) -> Option<&mut Client> {
        if let End::Client(client) = self.end()? { Some(client) } else { None }
    }

    fn end(&mut self) -> Option<&mut End> {
        match &mut self.link.slot {
            Slot::Starting(end) | Slot::Live(Live { end, .. }) => Some(end),
            Slot::Idle | Slot::Taken => None,
        }
    }

    fn start(&mut self, end: End) -> Result<(), SessionError> {
        if !matches!(self.link.slot, Slot::Idle) {
            return Err(SessionError::Running);
        }
        self.mode.0 = Some(end.world().net_mode());
        self.link.slot = Slot::Starting(end);
        Ok(())
    }
}

/// Begins the session that the game has started, if there is one.
pub(crate) fn begin(ecs: &mut World) {
    let slot = &mut ecs.non_send_mut::<Link>().into_inner().slot;
    let end = match std::mem::replace(slot, Slot::Taken) {
        Slot::Starting(end) => end,
        other => return *slot = other,
    };
    let (net, mut tables) = (end.world(), Tables::default());
    tables.progress.stage = match (net.is_authority(), net.map()) {
        (false, _) => Stage::Connecting,
        (true, Some(_)) => Stage::Loading,
        (true, None) => Stage::Playing,
    };
    capture::begin(ecs, net.is_authority());
    state::enter(ecs, tables.progress.state());
    ecs.resource_mut::<NetTiming>().set_changed();
    let bridge = Box::new(Bridge { types: Registry::types(ecs), tables });
    link::put(ecs, Slot::Live(Live { end, bridge }));
}

/// The authority keeps its entities for its next session, but for the players and their pawns. A client keeps none.
pub(crate) fn end(ecs: &mut World) {
    let Some(Live { mut end, mut bridge }) = link::take(ecs) else { return };
    let cx = &mut bridge.cx(ecs, end.world_mut());
    cx.ecs.resource_mut::<SessionMode>().0 = None;
    drawing::undraw(cx);
    let stays = |pair: &Pair| {
        let found = cx.ecs.get_entity(pair.entity).ok();
        let is_players = |it: EntityRef<'_>| {
            it.contains::<Player>()
                || it.contains::<ControlledBy>() && !it.contains::<OutlivesPlayer>()
        };
        cx.net.is_authority() && cx.net.contains(pair.actor) && !found.is_some_and(is_players)
    };
    let all = cx.tables.ids.0.iter().map(|(&actor, &entity)| Pair { entity, actor });
    let (staying, going): (Vec<_>, Vec<_>) = all.partition(stays);
    staying.into_iter().for_each(|pair| roles::strip(cx.ecs, pair.entity));
    going.into_iter().for_each(|pair| arrivals::despawn(cx, pair));
    let outcomes = calls::conclude_all(cx);
    state::enter(ecs, NetState::Idle);
    link::put(ecs, Slot::Idle);
    outcomes.into_iter().for_each(|outcome| outcome(ecs));
}
