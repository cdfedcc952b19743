//! One small game, and short ways to play it.

pub(crate) use repnet::prelude::*;
pub(crate) use repnet::testing::{ClientHandle, Harness};
pub(crate) use repnet::transport::Direction::{Incoming as Down, Outgoing as Up};
pub(crate) use repnet::transport::{MemConnector, MemTransport, NetworkConditions};
pub(crate) use repnet::{CallError, DropReason, Limits, ServerBuilder, Warning};
pub(crate) use std::time::Duration;

/// Ticks in a second.
pub(crate) const SECOND: usize = 30;
pub(crate) const TICK: Duration = Duration::from_nanos(33_333_333);

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pair {
    pub(crate) p: u32,
    pub(crate) q: u32,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Blob(pub(crate) String);

#[derive(Replicate, Default)]
pub(crate) struct Friends {
    pub(crate) best: Option<ActorId>,
    pub(crate) all: NetList<ActorId>,
}

#[derive(Replicate, Default)]
pub(crate) struct Private {
    #[net(when = OwnerOnly)]
    pub(crate) code: u32,
    #[net(when = OwnerOnly)]
    pub(crate) text: String,
    #[net(when = OwnerOnly)]
    pub(crate) notes: NetList<String>,
    pub(crate) public: u32,
}

/// Each link is one level of nesting.
#[derive(Value, Clone, Debug, Default, PartialEq)]
pub(crate) struct Chain(pub(crate) Option<Box<Chain>>);

#[derive(Replicate, Default)]
pub(crate) struct Nest {
    pub(crate) whole: Chain,
    pub(crate) list: NetList<Chain>,
    pub(crate) map: NetMap<u8, Chain>,
}

/// Declares calls that have a number, and a text to give them any size.
macro_rules! calls {
    ($($name:ident($($how:tt)*),)*) => {
        $(#[derive(Rpc)] #[rpc($($how)*)] pub(crate) struct $name(pub(crate) u8, pub(crate) String);)*

        fn number_and_text(call: &Call) -> Option<(u8, &str)> {
            None$(.or(call.args().map(|$name(number, text)| (*number, text.as_str()))))*
        }
    };
}

calls! {
    Ask(server, reliable),
    Nudge(server),
    Tell(client, reliable),
    Hint(client),
    Shout(multicast, reliable),
}

#[derive(Rpc)]
#[rpc(client, reliable, wait)]
pub(crate) struct Introduce(pub(crate) ActorId);

#[derive(Rpc)]
#[rpc(server, reliable, lane = "bulk")]
pub(crate) struct DeepAsk(pub(crate) Chain);

#[derive(Rpc)]
#[rpc(multicast)]
pub(crate) struct DeepShout(pub(crate) Chain);

#[derive(Rpc)]
#[rpc(server, reliable, reply = u8)]
pub(crate) struct Vote;

#[derive(Rpc)]
#[rpc(client, reliable, reply = u8)]
pub(crate) struct Vouch;

pub(crate) fn protocol() -> Protocol {
    let builder = Protocol::builder("hardening").component::<Pair>().component::<Blob>();
    let builder = builder.component::<Friends>().component::<Private>().component::<Nest>();
    let builder = builder.sub_object::<Private>().sub_object::<Nest>();
    let builder = builder.rpc::<Ask>().rpc::<Nudge>().rpc::<Tell>().rpc::<Hint>().rpc::<Shout>();
    let builder = builder.rpc::<Vote>().rpc::<Vouch>();
    builder.rpc::<Introduce>().rpc::<DeepAsk>().rpc::<DeepShout>().build().unwrap()
}

pub(crate) fn server() -> ServerBuilder {
    Server::builder(&protocol())
}

pub(crate) fn client() -> repnet::ClientBuilder {
    Client::builder(&protocol())
}

pub(crate) fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

pub(crate) fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub(crate) fn perfect() -> NetworkConditions {
    NetworkConditions::default()
}

pub(crate) fn rough() -> NetworkConditions {
    perfect().loss(0.2).latency(ms(40)).jitter(ms(60)).reordering(0.2).duplicates(0.05)
}

/// Text in which a piece that is out of place shows.
pub(crate) fn text(bytes: usize) -> String {
    (0..bytes).map(|at| char::from(b'a' + (at % 23) as u8)).collect()
}

/// A server and one client that has joined, with the same limits.
pub(crate) fn pair_with(server: ServerBuilder, limits: &Limits) -> (Harness, ClientHandle) {
    let mut net = Harness::with_server(server.limits(limits.clone()));
    let client = net.admit(client().limits(limits.clone()));
    (net, client)
}

/// A server and one client that has joined and then met these conditions.
pub(crate) fn pair(conditions: NetworkConditions, seed: u64) -> (Harness, ClientHandle) {
    let mut net = Harness::new(&protocol()).network(perfect(), seed);
    let client = net.admit(client());
    net.link(client).set(conditions).unwrap();
    (net, client)
}

/// A server that also listens where the test can put peers of its own making.
pub(crate) fn with_side_door(server: ServerBuilder) -> (Harness, MemConnector) {
    let door = MemTransport::listen();
    let connector = door.connector();
    (Harness::with_server(server.listen(door)), connector)
}

/// An event, and what the game could read while it handled it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Seen {
    Spawned(ActorId),
    Removed(ActorId),
    /// Its number, the length of its text, and its actor's `Pair::p`.
    Call(u8, usize, Option<u32>),
    /// Whether the actor that it names is there.
    Introduced(bool),
    Joined,
    Suspended,
    Resumed,
    Left(LeaveReason),
    Warning(Warning),
    Other,
}

pub(crate) fn drain(world: &mut World) -> Vec<Seen> {
    let mut seen = Vec::new();
    while let Some(event) = world.poll_event() {
        seen.push(match event {
            Event::Spawned(of) => Seen::Spawned(of.actor()),
            Event::Removed(of) => Seen::Removed(of.actor()),
            Event::Call(call) | Event::Message(call) => see_call(world, &call),
            Event::Joined(_) | Event::PlayerJoined(_) => Seen::Joined,
            Event::Suspended(_) | Event::PlayerSuspended(_) => Seen::Suspended,
            Event::Resumed(_) | Event::PlayerResumed(_) => Seen::Resumed,
            Event::Left(left) => Seen::Left(left.reason().clone()),
            Event::PlayerLeft(left) => Seen::Left(left.reason().clone()),
            Event::Warning(warning) => Seen::Warning(warning),
            _ => continue,
        });
    }
    seen
}

fn see_call(world: &World, call: &Call) -> Seen {
    if let Some(&Introduce(actor)) = call.args() {
        return Seen::Introduced(world.contains(actor));
    }
    let Some((number, words)) = number_and_text(call) else { return Seen::Other };
    assert!(words == text(words.len()), "call {number} is not whole");
    Seen::Call(number, words.len(), world.get::<Pair>(call.actor()).ok().map(|pair| pair.p))
}

/// The numbers of the calls.
pub(crate) fn numbers(seen: &[Seen]) -> Vec<u8> {
    seen.iter().filter_map(|of| if let Seen::Call(n, ..) = of { Some(*n) } else { None }).collect()
}

pub(crate) trait Play {
    /// Adds a client, and ticks until it has joined and all is quiet. Its events so far are dropped.
    fn admit(&mut self, client: repnet::ClientBuilder) -> ClientHandle;
    /// Runs ticks, and returns what a client saw in them.
    fn watch(&mut self, client: ClientHandle, ticks: usize) -> Vec<Seen>;
    /// Runs ticks, and returns what the server saw in them.
    fn watch_server(&mut self, ticks: usize) -> Vec<Seen>;
    /// Spawns an actor that every client receives.
    fn spawn(&mut self, kind: impl Replicate) -> ActorId;
    fn give(&mut self, actor: ActorId, to: ClientHandle);
    fn show(&mut self, actor: ActorId, to: ClientHandle, is_shown: bool);
    fn write(&mut self, actor: ActorId, p: u32, q: u32);
    fn tell(&mut self, client: ClientHandle, call: impl Rpc) -> Result<Route, Error>;
    fn ask(&mut self, client: ClientHandle, call: impl Rpc) -> Result<Route, Error>;
    /// Ends the server, and returns the memory that it had.
    fn server_bytes(self) -> usize;
}

impl Play for Harness {
    fn admit(&mut self, client: repnet::ClientBuilder) -> ClientHandle {
        let client = self.connect(client);
        self.run_until(|net| drain(net.client(client)).contains(&Seen::Joined));
        self.watch(client, 5);
        drain(self.server());
        client
    }

    fn watch(&mut self, client: ClientHandle, ticks: usize) -> Vec<Seen> {
        let tick = |_| {
            self.tick();
            drain(self.client(client))
        };
        (0..ticks).flat_map(tick).collect()
    }

    fn watch_server(&mut self, ticks: usize) -> Vec<Seen> {
        let tick = |_| {
            self.tick();
            drain(self.server())
        };
        (0..ticks).flat_map(tick).collect()
    }

    fn spawn(&mut self, kind: impl Replicate) -> ActorId {
        self.server().spawn_everywhere(kind).unwrap().id()
    }

    fn give(&mut self, actor: ActorId, to: ClientHandle) {
        let player = self.player(to);
        let controller = self.server().player(player).unwrap().controller();
        self.server().actor_mut(actor).unwrap().set_owner(controller).unwrap();
    }

    fn show(&mut self, actor: ActorId, to: ClientHandle, is_shown: bool) {
        let player = self.player(to);
        self.server().set_override(player, actor, is_shown).unwrap();
    }

    fn write(&mut self, actor: ActorId, p: u32, q: u32) {
        *self.server().get_mut::<Pair>(actor).unwrap() = Pair { p, q };
    }

    fn tell(&mut self, client: ClientHandle, call: impl Rpc) -> Result<Route, Error> {
        let player = self.player(client);
        self.server().message(To::Player(player), call)
    }

    fn ask(&mut self, client: ClientHandle, call: impl Rpc) -> Result<Route, Error> {
        self.client(client).message(To::Server, call)
    }

    fn server_bytes(mut self) -> usize {
        let server = std::mem::replace(self.server_end(), server().build().unwrap());
        allocation_counter::measure(|| drop(server)).bytes_current.unsigned_abs() as usize
    }
}
