//! A server and its clients in one process and in virtual time, for a game's tests.
//!
//! ```
//! use repnet::prelude::*;
//! use repnet::testing::Harness;
//!
//! #[derive(Replicate, Default)]
//! struct Score(u32);
//!
//! let protocol = Protocol::builder("pong").component::<Score>().build()?;
//! let mut net = Harness::new(&protocol);
//! let client = net.join();
//!
//! let score = net.server().spawn_everywhere(Score(7))?.id();
//! net.tick();
//! assert_eq!(net.client(client).get::<Score>(score)?.0, 7);
//! # Ok::<(), Error>(())
//! ```
//!
//! As befits a test, its methods panic where something cannot be set up or never happens, and
//! where they are given another harness's handle that names no client here.

use crate::hooks::TestSettings;
use crate::transport::{BadNetwork, MemConnector, MemTransport, NetworkConditions, NetworkControl};
use crate::{
    Client, ClientBuilder, Error, Event, PlayerId, Protocol, Server, ServerBuilder, World,
};
use std::time::Duration;

/// How long [`Harness::run_until`] waits, in virtual time.
const PATIENCE: Duration = Duration::from_secs(120);

const FIRST_SEED: u64 = 0;

/// One of a [`Harness`]'s clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientHandle(usize);

/// One of a [`Harness`]'s machines. Use it as the key to what a game keeps outside its world, such
/// as its physics, of which each machine has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Machine {
    /// The server, or the standalone game.
    Server,
    /// A client.
    Client(ClientHandle),
}

impl From<ClientHandle> for Machine {
    fn from(client: ClientHandle) -> Self {
        Self::Client(client)
    }
}

#[derive(Debug)]
struct ClientMachine {
    client: Client,
    network: NetworkControl,
    is_frozen: bool,
}

/// A server, its clients and a network between them. The same calls give the same run.
///
/// Between ticks every machine has received and has yet to send, so a test acts as the game would.
#[derive(Debug)]
pub struct Harness {
    protocol: Protocol,
    server: Server,
    connector: MemConnector,
    machines: Vec<ClientMachine>,
    conditions: NetworkConditions,
    seed: u64,
    now: Duration,
    #[cfg(feature = "save")]
    restarts: u64,
}

impl Harness {
    /// A dedicated server with every default, on a perfect network.
    pub fn new(protocol: &Protocol) -> Self {
        Self::with_server(Server::builder(protocol))
    }

    /// A server of the caller's making, which also listens to the harness's clients.
    ///
    /// # Panics
    ///
    /// If a setting is invalid.
    pub fn with_server(server: ServerBuilder) -> Self {
        let transport = MemTransport::listen();
        let connector = transport.connector();
        Self::around(server.listen(transport), connector)
    }

    /// A standalone game with the caller's local players. No client can reach it.
    ///
    /// # Panics
    ///
    /// If a setting is invalid.
    pub fn standalone(server: ServerBuilder) -> Self {
        Self::around(server, MemTransport::listen().connector())
    }

    fn around(server: ServerBuilder, connector: MemConnector) -> Self {
        let server = server.insecure_seed(FIRST_SEED).build();
        let server = server.expect("the server's settings should be valid");
        Self {
            protocol: server.protocol().clone(),
            server,
            connector,
            machines: Vec::new(),
            conditions: NetworkConditions::default(),
            seed: 0,
            now: Duration::ZERO,
            #[cfg(feature = "save")]
            restarts: 0,
        }
    }

    /// Drops the server with no word to its clients, as a crash does, and starts this one at the same
    /// address. It has the first one's key, unless either was given another.
    ///
    /// # Panics
    ///
    /// If a setting is invalid, or its [save](ServerBuilder::restore) is refused.
    #[cfg(feature = "save")]
    pub fn restart(&mut self, server: ServerBuilder) {
        const VALID: &str = "the server's settings should be valid";
        self.restarts += 1;
        let stand_in =
            Server::builder(&self.protocol).insecure_seed(FIRST_SEED).build().expect(VALID);
        let server = server.succeed(std::mem::replace(&mut self.server, stand_in), FIRST_SEED);
        // Another seed, so that no resume secret comes twice.
        self.server = server.insecure_seed(!self.restarts).build().expect(VALID);
        self.protocol = self.server.protocol().clone();
    }

    /// Gives the clients that connect from now on these conditions, with faults drawn from `seed`.
    #[must_use]
    pub fn network(self, conditions: NetworkConditions, seed: u64) -> Self {
        Self { conditions, seed, ..self }
    }

    /// Adds a client with every default, and ticks until it has joined. No event is polled, so a
    /// server that names a map or checks logins needs [`connect`](Self::connect).
    ///
    /// # Panics
    ///
    /// If it has not joined after two virtual minutes.
    pub fn join(&mut self) -> ClientHandle {
        let handle = self.connect(Client::builder(&self.protocol));
        self.run_until(|net| net.client(handle).local_player().is_some());
        handle
    }

    /// Adds a client of the caller's making, which starts to connect with the next tick.
    ///
    /// # Panics
    ///
    /// If a setting, or a condition of the network, is invalid.
    pub fn connect(&mut self, client: ClientBuilder) -> ClientHandle {
        let handle = ClientHandle(self.machines.len());
        let seed = self.seed.wrapping_mul(0x1_0001).wrapping_add(handle.0 as u64 + 1);
        let transport = BadNetwork::new(self.connector.connect(), self.conditions.clone(), seed);
        let transport = transport.expect("the network's conditions should be valid");
        let network = transport.control();
        let client = client.insecure_seed(seed).connect(transport);
        let client = client.expect("the client's settings should be valid");
        self.machines.push(ClientMachine { client, network, is_frozen: false });
        handle
    }

    /// Lets the server send, then each client send and receive, then the server receive. On a perfect
    /// network, whatever any of them did has then arrived.
    pub fn tick(&mut self) {
        self.tick_with(Server::send);
    }

    /// Like [`tick`](Self::tick), with the caller's own way to end the server's tick, such as
    /// [`Server::send_with`]. Every other method that ticks uses a plain `send`.
    ///
    /// # Panics
    ///
    /// If `send` fails.
    pub fn tick_with(&mut self, send: impl FnOnce(&mut Server, Duration) -> Result<(), Error>) {
        const NEVER_FAILS: &str = "a transport in memory does not fail";
        send(&mut self.server, self.now).expect(NEVER_FAILS);
        for machine in self.machines.iter_mut().filter(|machine| !machine.is_frozen) {
            machine.client.send(self.now).expect(NEVER_FAILS);
            machine.client.receive(self.now).expect(NEVER_FAILS);
        }
        self.now += Duration::from_secs(1) / self.server.world().ticks_per_second();
        self.server.receive(self.now).expect(NEVER_FAILS);
    }

    /// Runs this many ticks.
    pub fn run(&mut self, ticks: usize) {
        (0..ticks).for_each(|_| self.tick());
    }

    /// Ticks until `is_done`, which is asked first, for two virtual minutes at most.
    ///
    /// # Panics
    ///
    /// If that time is not enough.
    #[track_caller]
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let deadline = self.now + PATIENCE;
        while !is_done(self) {
            assert!(self.now < deadline, "it did not happen within {PATIENCE:?} of virtual time");
            self.tick();
        }
    }

    /// Runs one body of game code on the server and on each client, and then a tick.
    ///
    /// # Errors
    ///
    /// The first that `game` returns. No tick runs then.
    pub fn play<E>(&mut self, mut game: impl FnMut(&mut World) -> Result<(), E>) -> Result<(), E> {
        self.play_each(|_, world| game(world))
    }

    /// Like [`play`](Self::play), and tells `game` which machine it is on.
    ///
    /// # Errors
    ///
    /// The first that `game` returns. No tick runs then.
    pub fn play_each<E>(
        &mut self,
        mut game: impl FnMut(Machine, &mut World) -> Result<(), E>,
    ) -> Result<(), E> {
        game(Machine::Server, self.server.world_mut())?;
        for (number, machine) in
            self.machines.iter_mut().enumerate().filter(|(_, it)| !it.is_frozen)
        {
            game(ClientHandle(number).into(), machine.client.world_mut())?;
        }
        self.tick();
        Ok(())
    }

    /// The world of any machine.
    pub fn world(&mut self, machine: impl Into<Machine>) -> &mut World {
        match machine.into() {
            Machine::Server => self.server(),
            Machine::Client(client) => self.client(client),
        }
    }

    /// The server's world.
    pub fn server(&mut self) -> &mut World {
        self.server.world_mut()
    }

    /// A client's world.
    pub fn client(&mut self, client: ClientHandle) -> &mut World {
        self.machines[client.0].client.world_mut()
    }

    /// The server itself.
    pub fn server_end(&mut self) -> &mut Server {
        &mut self.server
    }

    /// A client itself.
    pub fn client_end(&mut self, client: ClientHandle) -> &mut Client {
        &mut self.machines[client.0].client
    }

    /// A client's first player, which must have joined.
    ///
    /// # Panics
    ///
    /// If it has not.
    #[track_caller]
    pub fn player(&self, client: ClientHandle) -> PlayerId {
        self.machines[client.0]
            .client
            .world()
            .local_player()
            .expect("the client should have joined")
    }

    /// Polls all of the server's events. A removal takes effect as it is polled, so look at an actor
    /// that is going with [`World::poll_event`].
    pub fn server_events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.server().poll_event()).collect()
    }

    /// Polls all of a client's events.
    pub fn client_events(&mut self, client: ClientHandle) -> Vec<Event> {
        std::iter::from_fn(|| self.client(client).poll_event()).collect()
    }

    /// The network between a client and the server. Its directions are as the client sees them.
    pub fn link(&self, client: ClientHandle) -> &NetworkControl {
        &self.machines[client.0].network
    }

    /// Stops or restarts a client's process, which then neither sends nor receives.
    pub fn freeze(&mut self, client: ClientHandle, is_frozen: bool) {
        self.machines[client.0].is_frozen = is_frozen;
    }

    /// Lets time pass with no machine running.
    pub fn skip(&mut self, time: Duration) {
        self.now += time;
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        self.now
    }
}
