//! Machines that each have their own clock and frame rate, and a network that runs between frames.

use repnet::__private::TestSettings;
use repnet::prelude::*;
use repnet::transport::{
    Address, BadNetwork, Datagrams, MemConnector, MemTransport, NetworkConditions, NetworkControl,
    Transport,
};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) const RATE: u32 = 30;

pub(crate) fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// A round trip of 100 ms, up to 20 ms more in each direction, and 5% loss in each.
pub(crate) fn rough() -> NetworkConditions {
    lossless().loss(0.05)
}

pub(crate) fn lossless() -> NetworkConditions {
    NetworkConditions::default().latency(ms(50)).jitter(ms(20))
}

/// A bad network that goes by the true time, and not by when its client looks.
#[derive(Clone)]
struct Wire(Arc<Mutex<(BadNetwork<MemTransport>, Datagrams, Duration)>>);

impl Wire {
    fn run_until(&self, now: Duration) {
        let (network, arrived, time) = &mut *self.0.lock().unwrap();
        *time = now;
        network.receive(now, arrived).unwrap();
    }
}

impl Transport for Wire {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        let (network, _, time) = &mut *self.0.lock().unwrap();
        network.send(*time, batch)
    }

    fn receive(&mut self, _: Duration, batch: &mut Datagrams) -> io::Result<()> {
        let (_, arrived, _) = &mut *self.0.lock().unwrap();
        arrived.iter().for_each(|(peer, datagram)| batch.push(peer, datagram));
        arrived.clear();
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        self.0.lock().unwrap().0.server()
    }
}

/// How a client's loop runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub(crate) frames_per_second: u32,
    /// It receives, plays and sends in every so many frames, and only draws in the others.
    pub(crate) plays_every: u64,
    /// How much faster than the server's its clock runs.
    pub(crate) drift: f64,
}

pub(crate) const FAST: Pace = Pace { frames_per_second: 144, plays_every: 1, drift: 0.0 };
pub(crate) const TICKED: Pace = Pace { frames_per_second: RATE, ..FAST };

pub(crate) struct Remote {
    pub(crate) client: Client,
    pub(crate) network: NetworkControl,
    wire: Wire,
    pace: Pace,
    frames: u64,
    pub(crate) next_frame: Duration,
}

/// One pass of one machine's loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    /// Which client it is. `None` for the server.
    pub(crate) client: Option<usize>,
    /// Whether the machine has received, and will send.
    pub(crate) plays: bool,
    /// The true time, in the server's ticks.
    pub(crate) ticks: f64,
}

pub(crate) struct Rig {
    pub(crate) server: Server,
    pub(crate) remotes: Vec<Remote>,
    pub(crate) now: Duration,
    pub(crate) next_tick: Duration,
    /// The true time from one of the server's ticks to the next.
    pub(crate) tick_period: Duration,
    connector: MemConnector,
}

impl Rig {
    pub(crate) fn new(server: ServerBuilder) -> Self {
        let transport = MemTransport::listen();
        let connector = transport.connector();
        let server = server.listen(transport).insecure_seed(0).build().unwrap();
        let tick_period = Duration::from_secs(1) / server.world().ticks_per_second();
        Self { server, remotes: Vec::new(), now: ms(0), next_tick: ms(0), tick_period, connector }
    }

    pub(crate) fn connect(
        &mut self,
        client: ClientBuilder,
        pace: Pace,
        conditions: NetworkConditions,
        seed: u64,
    ) {
        let network = BadNetwork::new(self.connector.connect(), conditions, seed).unwrap();
        let control = network.control();
        let wire = Wire(Arc::new(Mutex::new((network, Datagrams::new(), self.now))));
        let client = client.insecure_seed(seed).connect(wire.clone()).unwrap();
        let next_frame = self.now + Duration::from_micros(seed * 7919 % 33_000);
        self.remotes.push(Remote { client, network: control, wire, pace, frames: 0, next_frame });
    }

    pub(crate) fn world(&mut self) -> &mut World {
        self.server.world_mut()
    }

    pub(crate) fn client(&mut self, client: usize) -> &mut World {
        self.remotes[client].client.world_mut()
    }

    /// Runs every machine's frames in order, until the server has run this many ticks.
    pub(crate) fn run(&mut self, ticks: u64, mut play: impl FnMut(&mut World, Frame)) {
        let end = self.server.world().tick() + ticks;
        while self.server.world().tick() < end {
            let first = (0..self.remotes.len()).min_by_key(|&at| self.remotes[at].next_frame);
            let client = first.filter(|&at| self.remotes[at].next_frame < self.next_tick);
            self.now = client.map_or(self.next_tick, |at| self.remotes[at].next_frame);
            self.remotes.iter().for_each(|remote| remote.wire.run_until(self.now));
            let ticks_left = (self.next_tick - self.now).div_duration_f64(self.tick_period);
            let ticks = self.server.world().tick().get() as f64 - ticks_left;
            let frame = Frame { client, plays: true, ticks };
            match client {
                Some(at) => self.remotes[at].run_frame(self.now, frame, &mut play),
                None => {
                    self.server.receive(self.now).unwrap();
                    play(self.server.world_mut(), frame);
                    self.server.send(self.now).unwrap();
                    self.remotes.iter().for_each(|remote| remote.wire.run_until(self.now));
                    self.next_tick += self.tick_period;
                }
            }
        }
    }
}

impl Remote {
    fn run_frame(&mut self, now: Duration, frame: Frame, play: &mut impl FnMut(&mut World, Frame)) {
        let speed = 1.0 + self.pace.drift;
        let own_time = Duration::from_secs(5000) + now.mul_f64(speed);
        let plays = self.frames.is_multiple_of(self.pace.plays_every);
        match plays {
            true => self.client.receive(own_time).unwrap(),
            false => self.client.world_mut().set_frame_time(own_time),
        }
        play(self.client.world_mut(), Frame { plays, ..frame });
        if plays {
            self.client.send(own_time).unwrap();
        }
        self.frames += 1;
        self.next_frame =
            now + (Duration::from_secs(1) / self.pace.frames_per_second).div_f64(speed);
    }
}
