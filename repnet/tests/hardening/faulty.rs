//! Peers that hold a connection's keys, and so can read and write what lies behind the encryption.

use crate::support::*;
use repnet::__private::TestSettings;
use repnet::Value;
use repnet::codec::{BitWriter, Format};
use repnet_netcore::link::{Disposition, LaneId, Link, LinkConfig, Packet};
use repnet_netcore::secure::{
    Connection, Dialer, Entropy, Listener, ListenerConfig, Outbox, ServerKey,
};
use std::sync::LazyLock;

pub(crate) const CONTROL: u8 = 0;
/// The lane of the reliable calls that name none.
pub(crate) const SHARED: u8 = 2;

/// A payload or a lane's message, in the clear.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Said {
    pub(crate) lane: Option<u8>,
    pub(crate) bytes: Vec<u8>,
}

impl Said {
    /// For ids that are written as 64 bits.
    fn rename(&mut self, ids: [ActorId; 2]) {
        let ([from, to], bytes) = (ids.map(ActorId::to_bits), &mut self.bytes);
        let bit = |at: usize| u64::from(bytes[at / 8] >> (at % 8) & 1);
        let mut starts = 0..(8 * bytes.len()).saturating_sub(63);
        if let Some(start) = starts.find(|at| (0..64).all(|it| bit(at + it) == from >> it & 1)) {
            let differing = (0..64).filter(|it| (from ^ to) >> it & 1 == 1).map(|it| start + it);
            differing.for_each(|at| bytes[at / 8] ^= 1 << (at % 8));
        }
    }

    fn repeat(&self, now: Duration, connection: &mut Connection, out: &mut Outbox) {
        match self.lane {
            Some(lane) => _ = connection.link_mut().push(LaneId::new(lane), &self.bytes).unwrap(),
            None => _ = connection.send_packet(now, Packet::new(&self.bytes), out),
        }
    }
}

fn link_config() -> LinkConfig {
    LinkConfig::default().budget_bytes_per_second(None)
}

fn keep_payload(heard: &mut Vec<Said>, payload: &[u8]) -> Disposition {
    heard.push(Said { lane: None, bytes: payload.into() });
    Disposition::Accept
}

fn keep_messages(heard: &mut Vec<Said>, link: &mut Link) {
    while let Some(lane) = link.ready_lanes().next() {
        heard.push(Said { lane: Some(lane.get()), bytes: link.peek(lane).unwrap().into() });
        link.take(lane);
    }
}

/// What a client says in the control lane, after its hello.
#[derive(Value)]
pub(crate) enum Control {
    _Hello,
    _Mismatch,
    Login { seat: u32, data: Vec<u8>, token: Option<Vec<u8>> },
    Loaded { map: u64 },
    Logout { seat: u32 },
    Level { map: u64, report: LevelReport },
}

#[derive(Value)]
pub(crate) enum LevelReport {
    Want { name: String, holding: Option<u64> },
    Have { name: String },
    Drop { name: String },
}

impl Control {
    pub(crate) fn login(seat: u32) -> Self {
        Self::Login { seat, data: Vec::new(), token: None }
    }
}

/// The hello of a real client, and the envelopes of two of its messages.
pub(crate) struct Phrases {
    pub(crate) hello: Vec<u8>,
    pub(crate) reliable: Vec<u8>,
    /// As a section of a payload.
    pub(crate) unreliable: Vec<u8>,
}

pub(crate) static PHRASES: LazyLock<Phrases> = LazyLock::new(|| {
    let (mut net, door) = with_side_door(server());
    let mut relay = Relay::new(client(), &door);
    relay.run(&mut net, 10);
    relay.client.world_mut().message(To::Server, Ask(1, text(0))).unwrap();
    relay.client.world_mut().message(To::Server, Nudge(2, text(0))).unwrap();
    relay.run(&mut net, 1);
    let first = |lane| relay.up.iter().find(|said| said.lane == lane).unwrap().bytes.clone();
    Phrases { hello: first(Some(CONTROL)), reliable: first(Some(SHARED)), unreliable: first(None) }
});

/// A client that does only what the test tells it to.
pub(crate) struct Faulty(pub(crate) Dialer);

impl Faulty {
    pub(crate) fn dial(door: &MemConnector) -> Self {
        let transport = door.connect();
        let entropy = Entropy::seeded(1000 + transport.address().to_number().unwrap());
        Self(Dialer::with_entropy(Box::new(transport), link_config(), None, entropy).unwrap())
    }

    /// Makes the handshake, and says nothing.
    pub(crate) fn connect(net: &mut Harness, door: &MemConnector) -> Self {
        let mut faulty = Self::dial(door);
        faulty.run(net, 4);
        faulty
    }

    /// Joins as a correct client would.
    pub(crate) fn join(net: &mut Harness, door: &MemConnector) -> Self {
        let mut faulty = Self::connect(net, door);
        faulty.log_in(net);
        faulty
    }

    pub(crate) fn log_in(&mut self, net: &mut Harness) {
        self.push(CONTROL, &PHRASES.hello);
        self.say(Control::login(0));
        self.say(Control::Loaded { map: 1 });
        self.run(net, 2);
    }

    pub(crate) fn link(&mut self) -> &mut Link {
        self.0.connection_mut().unwrap().link_mut()
    }

    /// Returns false if its own queue is full, or the link is closed.
    pub(crate) fn push(&mut self, lane: u8, message: &[u8]) -> bool {
        self.link().push(LaneId::new(lane), message).is_ok()
    }

    pub(crate) fn say(&mut self, message: Control) -> bool {
        let mut out = BitWriter::new();
        _ = message.write(&Format::EXACT, &mut out);
        self.push(CONTROL, out.as_bytes())
    }

    /// Seals any bytes as a packet's body.
    pub(crate) fn send_body(&mut self, body: &[u8]) {
        let (connection, out) = self.0.parts().unwrap();
        connection.send_raw_body(body, out);
    }

    pub(crate) fn send_payload(&mut self, payload: &[u8]) {
        self.send_body(&[&[0xc0], payload].concat());
    }

    /// Receives, takes every message, and sends.
    pub(crate) fn exchange(&mut self, now: Duration) -> Vec<Said> {
        let mut heard = Vec::new();
        self.0.receive(now, |payload| keep_payload(&mut heard, payload)).unwrap();
        if let Some(connection) = self.0.connection_mut() {
            keep_messages(&mut heard, connection.link_mut());
        }
        self.0.send_due(now).unwrap();
        heard
    }

    pub(crate) fn run(&mut self, net: &mut Harness, ticks: usize) -> Vec<Said> {
        let tick = |_| {
            let heard = self.exchange(net.now());
            net.tick();
            heard
        };
        (0..ticks).flat_map(tick).collect()
    }
}

/// A real client that pins no key, behind a relay that poses as its server and writes all down.
pub(crate) struct Relay {
    pub(crate) client: Client,
    pub(crate) up: Vec<Said>,
    pub(crate) down: Vec<Said>,
    /// Whether payloads from the server go unacknowledged, so that it sends their state again.
    pub(crate) refuses: bool,
    /// Whether what the server says in the control lane is kept from the client.
    pub(crate) drops_control: bool,
    /// An id that is replaced with another in the server's payloads.
    pub(crate) renames: Option<[ActorId; 2]>,
    near: Listener,
    far: Faulty,
    passed_up: usize,
}

impl Relay {
    pub(crate) fn new(client: repnet::ClientBuilder, door: &MemConnector) -> Self {
        let (transport, entropy) = (MemTransport::listen(), Entropy::seeded(77));
        let client = client.insecure_seed(78).connect(transport.connector().connect()).unwrap();
        let config = ListenerConfig::default().link(link_config());
        let key = ServerKey::generate_with(&entropy).unwrap();
        let mut near = Listener::with_entropy(config, key, entropy).unwrap();
        near.add_transport(transport);
        let (up, down, far) = (Vec::new(), Vec::new(), Faulty::dial(door));
        let (refuses, drops_control, renames) = Default::default();
        Self { client, up, down, refuses, drops_control, renames, near, far, passed_up: 0 }
    }

    /// Passes on what the client has to say, and then what the server has said.
    pub(crate) fn exchange(&mut self, now: Duration) {
        self.client.send(now).unwrap();
        self.near.receive(now, |_, payload| keep_payload(&mut self.up, payload)).unwrap();
        let (mut heard, verdict) = (Vec::new(), self.refuses.then_some(Disposition::Refuse));
        let on_payload = |payload: &[u8]| verdict.unwrap_or(keep_payload(&mut heard, payload));
        self.far.0.receive(now, on_payload).unwrap();
        self.renames.into_iter().for_each(|ids| heard.iter_mut().for_each(|it| it.rename(ids)));
        if let (([slot, ..], near_out), Some((far, far_out))) =
            (self.near.parts(), self.far.0.parts())
            && let Some(near) = slot.connection_mut()
        {
            keep_messages(&mut self.up, near.link_mut());
            keep_messages(&mut heard, far.link_mut());
            heard.retain(|said| !self.drops_control || said.lane != Some(CONTROL));
            self.up[self.passed_up..].iter().for_each(|said| said.repeat(now, far, far_out));
            heard.iter().for_each(|said| said.repeat(now, near, near_out));
            self.passed_up = self.up.len();
        }
        self.down.extend(heard);
        self.far.0.send_due(now).unwrap();
        self.near.send_due(now).unwrap();
        self.client.receive(now).unwrap();
    }

    pub(crate) fn run(&mut self, net: &mut Harness, ticks: usize) {
        for _ in 0..ticks {
            self.exchange(net.now());
            net.tick();
        }
    }
}
