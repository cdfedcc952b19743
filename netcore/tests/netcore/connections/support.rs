pub(super) use Direction::{Incoming as Down, Outgoing as Up};
pub(super) use repnet_netcore::link::*;
pub(super) use repnet_netcore::secure::*;
pub(super) use repnet_netcore::transport::{Address, Datagrams, Transport};
pub(super) use repnet_netcore::{ConnectionSlot, PacketNumber, Verdict};
pub(super) use repnet_transport_mem::*;
pub(super) use std::time::Duration;

pub(super) const TICK: Duration = Duration::from_nanos(33_333_334);
pub(super) const LANE: LaneId = LaneId::new(0);
pub(super) const OTHER_LANE: LaneId = LaneId::new(1);
pub(super) const SLOT: ConnectionSlot = ConnectionSlot::new(0);

pub(super) fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub(super) fn perfect() -> NetworkConditions {
    NetworkConditions::default()
}

pub(super) fn awful() -> NetworkConditions {
    perfect().loss(0.2).latency(ms(100)).jitter(ms(30)).duplicates(0.05).reordering(0.05)
}

/// The settings of a server, and of the links at both ends.
#[derive(Default)]
pub(super) struct Settings {
    server: ListenerConfig,
    link: LinkConfig,
}

impl From<ListenerConfig> for Settings {
    fn from(server: ListenerConfig) -> Self {
        Self { server, ..Self::default() }
    }
}

pub(super) fn with_link(edit: impl FnOnce(LinkConfig) -> LinkConfig) -> Settings {
    Settings { link: edit(LinkConfig::default()), ..Settings::default() }
}

pub(super) fn unbudgeted() -> Settings {
    with_link(|link| link.budget_bytes_per_second(None))
}

/// A [`ListenerEvent`], in a form that a test can spell out.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum AtServer {
    Connected(ConnectionSlot),
    Closed(ConnectionSlot, CloseReason),
}

pub(super) fn poll_server(server: &mut Listener) -> Option<AtServer> {
    Some(match server.poll_event()? {
        ListenerEvent::Connected { slot, .. } => AtServer::Connected(slot),
        ListenerEvent::Closed { slot, reason, .. } => AtServer::Closed(slot, reason),
        other => panic!("{other:?}"),
    })
}

/// A [`DialerEvent`], in a form that a test can spell out.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum AtClient {
    Connected,
    Closed(CloseReason),
}

pub(super) fn poll_client(dialer: &mut Dialer) -> Option<AtClient> {
    Some(match dialer.poll_event()? {
        DialerEvent::Connected { .. } => AtClient::Connected,
        DialerEvent::Closed { reason, .. } => AtClient::Closed(reason),
        other => panic!("{other:?}"),
    })
}

/// A message that differs from its neighbours, and from itself shifted.
pub(super) fn message(serial: usize, len: usize) -> Vec<u8> {
    (0..len).map(|index| (index + index / 251 + 7 * serial) as u8).collect()
}

pub(super) fn take_all(link: &mut Link, lane: LaneId) -> Vec<Vec<u8>> {
    std::iter::from_fn(|| link.peek(lane).map(<[u8]>::to_vec).inspect(|_| link.take(lane)))
        .collect()
}

/// Payloads that start with these bytes get these answers.
pub(super) const REFUSE: u8 = 0xfe;
pub(super) const VIOLATE: u8 = 0xff;

fn judge(payload: &[u8], accepted: &mut Vec<Vec<u8>>) -> Disposition {
    match payload[0] {
        REFUSE => return Disposition::Refuse,
        VIOLATE => return Disposition::Violation,
        _ => accepted.push(payload.to_vec()),
    }
    Disposition::Accept
}

pub(super) struct Client {
    pub(super) dialer: Dialer,
    pub(super) network: NetworkControl,
    pub(super) address: Address,
    pub(super) rebinder: Rebinder,
    pub(super) events: Vec<AtClient>,
    pub(super) payloads: Vec<Vec<u8>>,
    pub(super) is_frozen: bool,
}

/// A server and its clients, each behind a network of its own.
pub(super) struct Net {
    pub(super) now: Duration,
    pub(super) tick: Duration,
    pub(super) server: Listener,
    pub(super) clients: Vec<Client>,
    pub(super) events: Vec<AtServer>,
    pub(super) payloads: Vec<Vec<u8>>,
    pub(super) is_server_frozen: bool,
    pub(super) connector: MemConnector,
    pub(super) client_config: LinkConfig,
    pub(super) entropy: Entropy,
    seed: u64,
}

impl Net {
    pub(super) fn new(settings: impl Into<Settings>, seed: u64) -> Self {
        Self::over(MemTransport::listen(), settings, seed)
    }

    pub(super) fn over(transport: MemTransport, settings: impl Into<Settings>, seed: u64) -> Self {
        let entropy = Entropy::seeded(seed);
        let Settings { server: config, link: client_config } = settings.into();
        let (connector, config) = (transport.connector(), config.link(client_config.clone()));
        let key = ServerKey::generate_with(&entropy).unwrap();
        let mut server = Listener::with_entropy(config, key, entropy.clone()).unwrap();
        server.add_transport(transport);
        Self {
            now: Duration::from_secs(100),
            tick: TICK,
            server,
            clients: Vec::new(),
            events: Vec::new(),
            payloads: Vec::new(),
            is_server_frozen: false,
            connector,
            client_config,
            entropy,
            seed,
        }
    }

    /// One connected client.
    pub(super) fn pair(
        settings: impl Into<Settings>,
        conditions: NetworkConditions,
        seed: u64,
    ) -> Self {
        let mut net = Self::new(settings, seed);
        net.join(conditions);
        net
    }

    pub(super) fn plain() -> Self {
        Self::pair(ListenerConfig::default(), perfect(), 1)
    }

    pub(super) fn dial(&mut self, conditions: NetworkConditions) -> usize {
        self.dial_over(self.connector.connect(), conditions)
    }

    pub(super) fn dial_over(&mut self, over: MemTransport, conditions: NetworkConditions) -> usize {
        let (address, rebinder) = (over.address(), over.rebinder().unwrap());
        let seed = self.seed * 1000 + self.clients.len() as u64;
        let transport = BadNetwork::new(over, conditions, seed).unwrap();
        let (network, pin) = (transport.control(), Some(self.server.public_key()));
        let (config, entropy) = (self.client_config.clone(), self.entropy.clone());
        let dialer = Dialer::with_entropy(Box::new(transport), config, pin, entropy).unwrap();
        let (events, payloads, is_frozen) = Default::default();
        self.clients.push(Client {
            dialer,
            network,
            address,
            rebinder,
            events,
            payloads,
            is_frozen,
        });
        self.clients.len() - 1
    }

    /// Connects a client, and takes away the events that say so.
    pub(super) fn join(&mut self, conditions: NetworkConditions) -> usize {
        let client = self.dial(conditions);
        self.run_until(ms(9000), |net| !net.events.is_empty());
        assert!(matches!(self.events[..], [AtServer::Connected(_)]), "{:?}", self.events);
        assert_eq!(self.clients[client].events, [AtClient::Connected]);
        self.events.clear();
        self.clients[client].events.clear();
        self.run(self.tick * 3);
        client
    }

    /// The server sends, the clients receive and send, time moves, and the server receives.
    pub(super) fn step(&mut self) {
        if !self.is_server_frozen {
            self.server.send_due(self.now).unwrap();
        }
        for client in self.clients.iter_mut().filter(|client| !client.is_frozen) {
            client
                .dialer
                .receive(self.now, |payload| judge(payload, &mut client.payloads))
                .unwrap();
            client.events.extend(std::iter::from_fn(|| poll_client(&mut client.dialer)));
            client.dialer.send_due(self.now).unwrap();
        }
        self.now += self.tick;
        if !self.is_server_frozen {
            self.server.receive(self.now, |_, payload| judge(payload, &mut self.payloads)).unwrap();
            self.events.extend(std::iter::from_fn(|| poll_server(&mut self.server)));
        }
    }

    pub(super) fn run(&mut self, span: Duration) {
        let end = self.now + span;
        while self.now < end {
            self.step();
        }
    }

    /// Returns how long it took.
    #[track_caller]
    pub(super) fn run_until(
        &mut self,
        limit: Duration,
        mut is_done: impl FnMut(&mut Self) -> bool,
    ) -> Duration {
        let start = self.now;
        while !is_done(self) {
            assert!(self.now - start < limit, "not done in {limit:?}; seed {}", self.seed);
            self.step();
        }
        self.now - start
    }

    /// Takes messages at the first client until it has `count`.
    #[track_caller]
    pub(super) fn collect(&mut self, lane: LaneId, count: usize, limit: Duration) -> Vec<Vec<u8>> {
        let mut taken = Vec::new();
        self.run_until(limit, |net| {
            taken.extend(take_all(net.client_link(0), lane));
            taken.len() >= count
        });
        taken
    }

    pub(super) fn server_link(&mut self, slot: usize) -> &mut Link {
        self.server.connection_mut(ConnectionSlot::new(slot as u32)).unwrap().link_mut()
    }

    pub(super) fn client_link(&mut self, client: usize) -> &mut Link {
        self.clients[client].dialer.connection_mut().unwrap().link_mut()
    }

    pub(super) fn network(&self) -> &NetworkControl {
        &self.clients[0].network
    }

    /// From the server to the first client.
    pub(super) fn send_down(&mut self, packet: Packet<'_>) -> Sent {
        let (connections, outbox) = self.server.parts();
        connections[0].connection_mut().unwrap().send_packet(self.now, packet, outbox)
    }

    pub(super) fn send_up(&mut self, packet: Packet<'_>) -> Sent {
        let (connection, outbox) = self.clients[0].dialer.parts().unwrap();
        connection.send_packet(self.now, packet, outbox)
    }

    /// Sends the first client all that the budget allows, and returns the bytes.
    pub(super) fn saturate(&mut self) -> usize {
        let (now, mut bytes) = (self.now, 0);
        let payload = vec![0; self.server_link(0).max_payload_bytes()];
        while self.server_link(0).allowance_bytes(now).unwrap() > 0 {
            bytes += self.send_down(Packet::new(&payload)).wire_bytes();
        }
        self.clients[0].payloads.clear();
        self.verdicts();
        bytes
    }

    pub(super) fn verdicts(&mut self) -> Vec<(PacketNumber, Verdict)> {
        std::iter::from_fn(|| self.server_link(0).poll_verdict()).collect()
    }

    /// Runs `action`, and returns the datagrams that it sent one way, which are not delivered.
    pub(super) fn intercept(
        &mut self,
        way: Direction,
        action: impl FnOnce(&mut Self),
    ) -> Vec<Vec<u8>> {
        self.network().hold_next(way, usize::MAX);
        action(self);
        self.network().hold_next(way, 0);
        self.network().take_held(way).iter().map(|(_, datagram)| datagram.to_vec()).collect()
    }

    pub(super) fn inject(&self, way: Direction, datagram: &[u8]) {
        self.network().inject(way, self.connector.connect().server().unwrap(), datagram);
    }

    #[track_caller]
    pub(super) fn assert_no_events(&self) {
        assert_eq!(self.events, []);
        self.clients.iter().for_each(|client| assert_eq!(client.events, []));
    }
}

/// An address that speaks no protocol of its own.
pub(super) struct Stranger(MemTransport);

impl Stranger {
    pub(super) fn new(net: &Net) -> Self {
        Self(net.connector.connect())
    }

    pub(super) fn send(&mut self, datagrams: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let (mut batch, server) = (Datagrams::new(), self.0.server().unwrap());
        datagrams.into_iter().for_each(|datagram| batch.push(server, datagram.as_ref()));
        assert_eq!(self.0.send(Duration::ZERO, &batch).unwrap(), batch.len());
    }

    pub(super) fn receive(&mut self) -> Vec<Vec<u8>> {
        let (mut batch, mut all) = (Datagrams::new(), Vec::new());
        loop {
            batch.clear();
            self.0.receive(Duration::ZERO, &mut batch).unwrap();
            all.extend(batch.iter().map(|(_, datagram)| datagram.to_vec()));
            if !batch.is_full() {
                return all;
            }
        }
    }
}

/// A hello built from the wire manual, with a key made from `serial`.
pub(super) fn hello(version: u16, serial: u64, cookie: &[u8]) -> Vec<u8> {
    let key = [serial.to_be_bytes(); 4];
    let mut hello = [b"\x80RPNT", &version.to_be_bytes()[..], key.as_flattened(), cookie].concat();
    hello.resize(128, 0);
    hello
}

pub(super) fn from_hex(digits: &str) -> Vec<u8> {
    base16ct::lower::decode(digits, &mut vec![0; digits.len()]).unwrap().to_vec()
}
