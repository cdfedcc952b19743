pub(crate) use repnet::prelude::*;
pub(crate) use repnet::transport::{Address, Datagrams, Transport};
pub(crate) use repnet_transport_web::*;
pub(crate) use std::time::{Duration, Instant};

pub(crate) const CARRIERS: [Carrier; 2] = [Carrier::WebTransport, Carrier::WebSocket];
pub(crate) const ANY_PORT: &str = "127.0.0.1:0";
/// Only ends a test that would otherwise hang.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(20);

#[track_caller]
pub(crate) fn until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub(crate) fn receive(end: &mut impl Transport) -> Datagrams {
    let mut batch = Datagrams::new();
    end.receive(Duration::ZERO, &mut batch).unwrap();
    batch
}

pub(crate) fn send(end: &mut impl Transport, to: Option<Address>, datagram: &[u8]) {
    let mut batch = Datagrams::new();
    batch.push(to.or(end.server()).unwrap(), datagram);
    end.send(Duration::ZERO, &batch).unwrap();
}

/// Its status, once it has a session or has given up.
pub(crate) fn settled(client: &mut WebClient) -> Status {
    until(|| {
        receive(client);
        !client.handle().status().is_opening()
    });
    client.handle().status()
}

pub(crate) fn dial(url: &str, carrier: Carrier) -> WebClient {
    WebClient::builder().only(carrier).connect(url).unwrap()
}

/// Where the server sees the client, which has reached it.
pub(crate) fn greet(server: &mut WebServer, client: &mut WebClient) -> Address {
    let (status, mut found) = (settled(client), None);
    assert!(status.carrier().is_some(), "{status}");
    let greeting = format!("{:p}", &*client).into_bytes();
    until(|| {
        send(client, None, &greeting);
        found = receive(server).iter().find(|it| it.1 == greeting).map(|it| it.0);
        found.is_some()
    });
    found.unwrap()
}

#[track_caller]
pub(crate) fn assert_fails(client: &mut WebClient, carrier: Carrier, words: &str) {
    let status = settled(client);
    assert!(status.failure(carrier).is_some_and(|why| why.contains(words)), "{status}");
}

#[derive(Replicate, Default)]
pub(crate) struct Counter(pub(crate) u64);

/// A server that counts its ticks in an actor, and its clients. The game's time is virtual.
pub(crate) struct Match {
    pub(crate) server: Server,
    pub(crate) clients: Vec<Client>,
    pub(crate) counter: ActorId,
    pub(crate) now: Duration,
    pub(crate) resumes: usize,
}

pub(crate) fn protocol() -> Protocol {
    Protocol::builder("web").component::<Counter>().build().unwrap()
}

impl Match {
    pub(crate) fn new(server: ServerBuilder) -> Self {
        let mut server = server.ticks_per_second(50).build().unwrap();
        let counter = server.world_mut().spawn_everywhere(Counter(0)).unwrap().id();
        Self { server, clients: Vec::new(), counter, now: Duration::ZERO, resumes: 0 }
    }

    pub(crate) fn join(&mut self, transport: impl Transport) -> PlayerId {
        let client = Client::builder(&protocol()).pin(self.server.public_key()).retry();
        self.clients.push(client.connect(transport).unwrap());
        self.play_until(|game| game.seen_by(game.clients.len() - 1).is_some());
        self.play_until(|game| game.clients.last().unwrap().world().local_player().is_some());
        self.clients.last().unwrap().world().local_player().unwrap()
    }

    pub(crate) fn count(&self) -> u64 {
        self.server.world().get::<Counter>(self.counter).unwrap().0
    }

    pub(crate) fn seen_by(&self, client: usize) -> Option<u64> {
        self.clients[client].world().get::<Counter>(self.counter).ok().map(|it| it.0)
    }

    /// It runs no faster than real time, which the sessions keep.
    pub(crate) fn tick(&mut self) {
        std::thread::sleep(TICK);
        self.now += TICK;
        self.server.receive(self.now).unwrap();
        let world = self.server.world_mut();
        while let Some(event) = world.poll_event() {
            self.resumes += usize::from(matches!(event, Event::PlayerResumed(_)));
        }
        world.get_mut::<Counter>(self.counter).unwrap().0 += 1;
        self.server.send(self.now).unwrap();
        for client in &mut self.clients {
            client.receive(self.now).unwrap();
            while client.world_mut().poll_event().is_some() {}
            client.send(self.now).unwrap();
        }
    }

    #[track_caller]
    pub(crate) fn play_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        until(|| {
            self.tick();
            is_done(self)
        });
    }

    /// Plays until every client has seen a tick that is yet to come.
    #[track_caller]
    pub(crate) fn catch_up(&mut self) {
        let count = self.count();
        self.play_until(|game| (0..game.clients.len()).all(|it| game.seen_by(it) > Some(count)));
    }
}
