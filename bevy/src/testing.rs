//! A server's app and its clients' apps in one process, in virtual time.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_repnet::{prelude::*, testing::Harness};
//!
//! let mut net = Harness::new(|app| _ = app.add_plugins(RepnetPlugin::new("game")));
//! let ada = net.join();
//! let rock = net.server().spawn((Replicated, Transform::from_xyz(1.0, 2.0, 3.0))).id();
//! net.run_seconds(0.5);
//!
//! let copy = net.copy_of(rock, ada).expect("it has arrived");
//! assert_eq!(net.client(ada).get::<Transform>(copy).unwrap().translation.y, 2.0);
//! ```

use crate::roles::{LocalPlayer, Player};
use crate::{Actor, NetState, Session};
use bevy_app::{App, TaskPoolPlugin};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;
use bevy_state::state::State;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use repnet::transport::{
    BadNetwork, MemConnector, MemTransport, NetworkConditions, NetworkControl,
};
use repnet::{ClientBuilder, ServerBuilder};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(120);

/// One of a [`Harness`]'s clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientHandle(usize);

/// Apps that are built alike, and a network between them. Its methods panic where a test should fail.
pub struct Harness {
    build: Box<dyn Fn(&mut App)>,
    server: App,
    connector: MemConnector,
    clients: Vec<(App, NetworkControl)>,
    conditions: NetworkConditions,
    seed: u64,
    frame: Duration,
}

impl Harness {
    /// A dedicated server on a perfect network, at 60 frames a second. `build` is given each app, which
    /// has Bevy's time already, and must add [`RepnetPlugin`](crate::RepnetPlugin).
    pub fn new(build: impl Fn(&mut App) + 'static) -> Self {
        Self::with_server(build, |server| server)
    }

    /// Like [`new`](Self::new), with settings for the server. A `local_player` makes it a host.
    pub fn with_server(
        build: impl Fn(&mut App) + 'static,
        settings: impl FnOnce(ServerBuilder) -> ServerBuilder,
    ) -> Self {
        let (mut server, transport) = (new_app(&build), MemTransport::listen());
        let connector = transport.connector();
        with_session(server.world_mut(), |session| {
            let server = settings(session.server()?.listen(transport)).build()?;
            session.start_server(server)
        });
        let (build, conditions, clients) = (Box::new(build), Default::default(), Vec::new());
        Self {
            build,
            server,
            connector,
            clients,
            conditions,
            seed: 0,
            frame: Duration::from_secs(1) / 60,
        }
    }

    /// Sets the network of the clients that connect from now on.
    pub fn network(self, conditions: NetworkConditions, seed: u64) -> Self {
        Self { conditions, seed, ..self }
    }

    /// Sets every app's frame rate. The tick rate is that of the server's `Time<Fixed>`.
    pub fn frames_per_second(self, frames: u32) -> Self {
        Self { frame: Duration::from_secs(1) / frames, ..self }
    }

    /// Adds a client, which has yet to get in.
    pub fn connect(
        &mut self,
        settings: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> ClientHandle {
        let (mut app, handle) = (new_app(&self.build), ClientHandle(self.clients.len()));
        let seed = self.seed << 16 | handle.0 as u64;
        let transport = BadNetwork::new(self.connector.connect(), self.conditions.clone(), seed);
        let transport = transport.expect("the network's conditions should be valid");
        let control = transport.control();
        with_session(app.world_mut(), |session| {
            let client = settings(session.client()?).connect(transport)?;
            session.start_client(client)
        });
        self.clients.push((app, control));
        handle
    }

    /// Adds a client, and runs until it is playing and has its player.
    pub fn join(&mut self) -> ClientHandle {
        let client = self.connect(ClientBuilder::retry);
        self.run_until(|net| {
            net.state(client) == NetState::Playing && local_player(net.client(client)).is_some()
        });
        client
    }

    /// Runs a frame of the server, and then of each client.
    pub fn update(&mut self) {
        for app in [&mut self.server].into_iter().chain(self.clients.iter_mut().map(|it| &mut it.0))
        {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(self.frame)).update();
        }
    }

    /// Runs frames for so long.
    pub fn run_seconds(&mut self, seconds: f64) {
        (0..(seconds / self.frame.as_secs_f64()).round() as u64).for_each(|_| self.update());
    }

    /// Runs frames until `is_done`, and panics after two minutes of virtual time.
    #[track_caller]
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let mut waited = Duration::ZERO;
        while !is_done(self) {
            assert!(waited < PATIENCE, "it did not happen in {PATIENCE:?}");
            self.update();
            waited += self.frame;
        }
    }

    /// The server's world.
    pub fn server(&mut self) -> &mut World {
        self.server.world_mut()
    }

    /// A client's world.
    pub fn client(&mut self, client: ClientHandle) -> &mut World {
        self.clients[client.0].0.world_mut()
    }

    /// A client's state.
    pub fn state(&mut self, client: ClientHandle) -> NetState {
        *self.client(client).resource::<State<NetState>>().get()
    }

    /// A client's network, to change or cut.
    pub fn link(&self, client: ClientHandle) -> &NetworkControl {
        &self.clients[client.0].1
    }

    /// The server's entity for a client's player.
    pub fn player(&mut self, client: ClientHandle) -> Entity {
        let own = local_player(self.client(client)).expect("the client should have joined");
        let mut players = self.server().query::<(Entity, &Player)>();
        let found = players.iter(self.server()).find(|&(_, &player)| player == own);
        found.expect("the server should have the player").0
    }

    /// A client's copy of one of the server's entities.
    pub fn copy_of(&mut self, entity: Entity, client: ClientHandle) -> Option<Entity> {
        let id = self.server().get::<Actor>(entity)?.id();
        let mut actors = self.client(client).query_filtered::<(Entity, &Actor), Allow<Disabled>>();
        actors.iter(self.client(client)).find(|(_, actor)| actor.id() == id).map(|(copy, _)| copy)
    }
}

fn new_app(build: &impl Fn(&mut App)) -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin));
    build(&mut app);
    app.finish();
    app.cleanup();
    app
}

fn with_session(
    ecs: &mut World,
    start: impl FnOnce(&mut Session<'_>) -> Result<(), crate::SessionError>,
) {
    let mut state = SystemState::<Session<'_>>::new(ecs);
    let mut session = state.get_mut(ecs).expect("the app should have `RepnetPlugin`");
    start(&mut session).expect("the session should start");
}

fn local_player(ecs: &mut World) -> Option<Player> {
    ecs.query_filtered::<&Player, With<LocalPlayer>>().iter(ecs).next().copied()
}
