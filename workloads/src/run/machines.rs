//! A server and its clients in one process and in virtual time.

use super::wires::{Courier, Wires};
use super::{Network, Settings};
use crate::{Bot, Fault, Game};
use repnet::__private::TestSettings;
use repnet::profile::Profile;
use repnet::transport::{BadNetwork, Direction, NetworkConditions, NetworkControl};
use repnet::{Client, Error, Event, LeaveReason, Limits, Server};
use std::io;
use std::time::{Duration, Instant};

pub(super) struct Remote {
    pub(super) client: Client,
    pub(super) bot: Bot,
    network: NetworkControl,
}

pub(super) struct Machines {
    pub(super) server: Server,
    pub(super) remotes: Vec<Remote>,
    pub(super) period: Duration,
    pub(super) now: Duration,
    has_delay: bool,
    courier: Option<Courier>,
}

/// The time that one tick took.
pub(super) struct Cost {
    pub(super) server: Duration,
    pub(super) all_clients: Duration,
}

impl Machines {
    pub(super) fn new(game: &dyn Game, settings: &Settings) -> Result<Self, Error> {
        let Network { wire, loss, latency, jitter, seed } = settings.network;
        let protocol = game.rules().protocol(settings.encoding)?;
        let Wires { transport, dial, courier } = Wires::open(wire)?;
        let mut limits = Limits::default();
        limits.connections = limits.connections.max(game.clients());

        // Both ends draw the moments of their keep-alives, which would make the bytes differ by run.
        // The server listens only on loopback, and has no secret to keep.
        let server = Server::builder(&protocol).insecure_seed(!seed);
        let mut server = game.configure(server).listen(transport);
        if let Some(budget) = settings.budget_bytes_per_second {
            server = server.budget(budget);
        }
        #[cfg(not(target_arch = "wasm32"))]
        let server = server.threads(settings.threads.unwrap_or(1));
        let conditions = NetworkConditions::default().loss(loss).latency(latency).jitter(jitter);
        let remote = |index: usize| {
            let seed = seed.rotate_left(32) ^ index as u64;
            let transport = BadNetwork::new(dial()?, conditions.clone(), seed);
            let transport = transport.map_err(io::Error::other)?;
            let network = transport.control();
            let client = Client::builder(&protocol).insecure_seed(seed);
            let client = client.limits(limits.clone()).connect(transport)?;
            Ok(Remote { client, bot: Bot::new(index, game.rules()), network })
        };
        Ok(Self {
            remotes: (0..game.clients()).map(remote).collect::<Result<_, Error>>()?,
            server: server.ticks_per_second(game.ticks_per_second()).limits(limits).build()?,
            // Rounded up, so that a latency of whole ticks takes just that many.
            period: Duration::from_nanos(1_000_000_000u64.div_ceil(game.ticks_per_second().into())),
            now: Duration::ZERO,
            has_delay: !settings.network.delay().is_zero(),
            courier,
        })
    }

    /// Runs a tick on every machine. Unless the game `is_playing`, nobody writes or calls.
    pub(super) fn tick(&mut self, game: &mut dyn Game, is_playing: bool) -> Result<Cost, Fault> {
        let (now, start) = (self.now, Instant::now());
        // A delayed datagram leaves only in a call on its client. Without this one, those that are
        // due would miss the server's `receive` and take a tick longer than the latency.
        if self.has_delay {
            self.remotes.iter_mut().try_for_each(|remote| remote.client.receive(now))?;
        }
        let mut waited = self.await_datagrams(Direction::Outgoing)?;
        let server_start = Instant::now();
        self.serve(game, is_playing)?;
        let server = server_start.elapsed();
        waited += self.await_datagrams(Direction::Incoming)?;
        for (index, remote) in self.remotes.iter_mut().enumerate() {
            remote.tick(index, now, is_playing)?;
        }
        self.now += self.period;
        Ok(Cost { server, all_clients: start.elapsed().saturating_sub(server + waited) })
    }

    /// Lets what other threads carry arrive, since virtual time would not wait for it. Returns how long it slept.
    fn await_datagrams(&mut self, direction: Direction) -> Result<Duration, Error> {
        let Some(courier) = &mut self.courier else { return Ok(Duration::ZERO) };
        courier.wait(direction, || {
            let counts = self.remotes.iter_mut().map(|remote| match direction {
                Direction::Outgoing => Ok(remote.network.traffic(direction).delivered_datagrams()),
                Direction::Incoming => {
                    remote.client.receive(self.now)?;
                    Ok(remote.network.traffic(direction).offered_datagrams())
                }
            });
            counts.sum()
        })
    }

    fn serve(&mut self, game: &mut dyn Game, is_playing: bool) -> Result<(), Error> {
        self.server.receive(self.now)?;
        let world = self.server.world_mut();
        while let Some(event) = world.poll_event() {
            if let Event::Call(call) = event {
                game.on_call(world, &call)?;
            }
        }
        if is_playing {
            game.write(world)?;
        }
        game.send(&mut self.server, self.now)
    }

    pub(super) fn set_profiling(&mut self, is_on: bool) {
        self.server.set_profiling(is_on);
        self.remotes.iter_mut().for_each(|remote| remote.client.set_profiling(is_on));
    }

    /// What was sent from the server and to it, while they were profiled.
    pub(super) fn profiles(&self) -> Option<[Profile; 2]> {
        let mut up = Profile::default();
        self.remotes.iter().filter_map(|of| of.client.profile()).for_each(|of| up.merge(&of));
        Some([self.server.profile()?, up])
    }

    /// All the bytes so far, from the server and to it.
    pub(super) fn bytes(&self) -> [u64; 2] {
        let carried = |direction| {
            self.remotes.iter().map(|of| of.network.traffic(direction).offered_bytes()).sum()
        };
        [Direction::Incoming, Direction::Outgoing].map(carried)
    }
}

impl Remote {
    fn tick(&mut self, index: usize, now: Duration, is_playing: bool) -> Result<(), Fault> {
        self.client.receive(now)?;
        let world = self.client.world_mut();
        while let Some(event) = world.poll_event() {
            match event {
                Event::Left(left) => return Err(Fault::Dropped(index, left.reason().clone())),
                Event::Suspended(_) => return Err(Fault::Dropped(index, LeaveReason::TimedOut)),
                _ => {}
            }
        }
        if is_playing {
            self.bot.play(world)?;
        } else {
            self.bot.rest(world)?;
        }
        Ok(self.client.send(now)?)
    }
}
