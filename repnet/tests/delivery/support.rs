//! A server with two clients, the types that most tests share, and events in a form that compares.

pub(crate) use Seen::*;
pub(crate) use repnet::prelude::*;
pub(crate) use repnet::testing::ClientHandle;
pub(crate) use repnet::transport::Direction::Incoming;
pub(crate) use repnet::{CallError, DropReason, Limits};
pub(crate) use std::time::Duration;

use repnet::testing::Harness;
use repnet::transport::NetworkConditions;
use repnet::{ProtocolBuilder, ServerBuilder, Warning};
use std::ops::{Deref, DerefMut};

pub(crate) type Outcome<T = ()> = Result<T, Error>;

pub(crate) const NEAR: [f32; 3] = [0.0; 3];
pub(crate) const FAR: [f32; 3] = [1000.0, 0.0, 0.0];

#[derive(Replicate, Default)]
pub(crate) struct Unit {
    #[net(location, step = 0.01)]
    pub(crate) position: [f32; 3],
    pub(crate) health: u32,
    pub(crate) cargo: Vec<u8>,
}

/// 32 B of state that no delta makes smaller.
#[derive(Replicate, Default)]
pub(crate) struct Noise([u32; 8]);

impl Noise {
    pub(crate) fn stir(world: &mut World) {
        for (actor, mut noise) in world.iter_mut::<Noise>() {
            let mut state = u64::from(noise.0[0]) << 32 ^ actor.to_bits();
            noise.0.fill_with(|| {
                state = (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
                (state >> 32) as u32
            });
        }
    }
}

/// The arguments of every shared call. Its number tells one call from another.
#[derive(Value, Clone, Default)]
pub(crate) struct Args {
    pub(crate) number: u32,
    pub(crate) padding: Vec<u8>,
    pub(crate) about: ActorId,
}

pub(crate) fn n(number: u32) -> Args {
    Args { number, ..Args::default() }
}

impl Args {
    pub(crate) fn padded(self, bytes: usize) -> Self {
        Self { padding: vec![7; bytes], ..self }
    }

    pub(crate) fn about(self, about: ActorId) -> Self {
        Self { about, ..self }
    }
}

macro_rules! calls {
    ($($name:ident($($setting:tt)*),)*) => {
        $(#[derive(Rpc)] #[rpc($($setting)*)] pub(crate) struct $name(pub(crate) Args);)*

        $(impl AsRef<Args> for $name {
            fn as_ref(&self) -> &Args {
                &self.0
            }
        })*

        fn with_calls(protocol: ProtocolBuilder) -> ProtocolBuilder {
            protocol$(.rpc::<$name>())*
        }

        pub(crate) fn args_of(call: &Call) -> Option<&Args> {
            None$(.or(call.args::<$name>().map(|call| &call.0)))*
        }
    };
}

calls! {
    Here(name = "here"),
    Up(server, reliable),
    UpOnce(server),
    UpBulk(server, reliable, lane = "bulk"),
    Down(client, reliable),
    DownOnce(client),
    DownBulk(client, reliable, lane = "bulk"),
    DownWaiting(client, reliable, wait),
    Out(multicast, reliable),
    OutOnce(multicast),
    OutUnlessLingering(multicast, reliable, skip_lingering),
    UpIfEven(server, reliable, validate = is_even),
    UpOrNot(server, reliable, validate = is_even, on_invalid = reject),
    DownIfEven(client, reliable, validate = is_even),
}

fn is_even(call: &impl AsRef<Args>) -> bool {
    call.as_ref().number.is_multiple_of(2)
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Seen {
    Spawned(ActorId),
    Removed(ActorId, Removal),
    ComponentAdded(ActorId),
    ComponentRemoved(ActorId),
    Changed(ActorId, &'static str, ChangeKind),
    /// Holder, target, and whether it resolves.
    Reference(ActorId, ActorId, bool),
    Called(ActorId, u32),
    Message(u32),
    Warned(Warning),
    Left(LeaveReason),
    Other(String),
}

impl Seen {
    /// `None` for the references that every actor has, which are not the subject here.
    pub(crate) fn of(event: &Event) -> Option<Self> {
        let number = |call| args_of(call).map_or(0, |args| args.number);
        Some(match event {
            Event::Spawned(of) => Spawned(of.actor()),
            Event::Removed(of) => Removed(of.actor(), of.reason()),
            Event::ComponentAdded(of) => ComponentAdded(of.actor()),
            Event::ComponentRemoved(of) => ComponentRemoved(of.actor()),
            Event::Changed(of) => Changed(of.actor(), of.field(), of.kind()),
            Event::Reference(of) => match of.field() {
                "owner" | "instigator" | "parent" | "controller" | "pawn" => return None,
                _ => Reference(of.holder(), of.target(), of.resolves()),
            },
            Event::Call(call) => Called(call.actor(), number(call)),
            Event::Message(call) => Message(number(call)),
            Event::Warning(warning) => Warned(warning.clone()),
            Event::PlayerLeft(left) => Left(left.reason().clone()),
            Event::Left(left) => Left(left.reason().clone()),
            other => Other(format!("{other:?}")),
        })
    }
}

/// Polls all that waits.
pub(crate) fn drain(world: &mut World) -> Vec<Seen> {
    std::iter::from_fn(|| world.poll_event()).filter_map(|event| Seen::of(&event)).collect()
}

/// Runs a test on a perfect network, and on some that lose, delay, reorder and duplicate.
pub(crate) fn on_every_network(test: impl Fn(Setup) -> Outcome) -> Outcome {
    test(perfect())?;
    let ms = Duration::from_millis;
    let bad = NetworkConditions::default().latency(ms(60)).jitter(ms(60));
    for seed in 1..=3 {
        println!("on the bad network of seed {seed}");
        let conditions = bad.clone().loss(0.2).reordering(0.2).duplicates(0.05);
        test(Setup { conditions, seed, ..perfect() })?;
    }
    Ok(())
}

pub(crate) fn perfect() -> Setup {
    let protocol = Protocol::builder("delivery").component::<Unit>().component::<Noise>();
    let (conditions, limits) = Default::default();
    Setup { protocol: with_calls(protocol), limits, conditions, seed: 0 }
}

pub(crate) struct Setup {
    protocol: ProtocolBuilder,
    limits: Limits,
    conditions: NetworkConditions,
    seed: u64,
}

impl Setup {
    pub(crate) fn types(self, add: impl FnOnce(ProtocolBuilder) -> ProtocolBuilder) -> Self {
        Self { protocol: add(self.protocol), ..self }
    }

    pub(crate) fn component<T: Replicate>(self) -> Self {
        self.types(ProtocolBuilder::component::<T>)
    }

    pub(crate) fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    pub(crate) fn is_perfect(&self) -> bool {
        self.seed == 0
    }

    pub(crate) fn protocol(self) -> Outcome<Protocol> {
        self.protocol.build()
    }

    /// Only its network, for a server of another protocol.
    #[allow(dead_code, reason = "not every test binary has one")]
    pub(crate) fn network_for(self, server: ServerBuilder) -> Harness {
        Harness::with_server(server).network(self.conditions, self.seed)
    }

    pub(crate) fn start(self) -> Outcome<(Stage, Guest, Guest)> {
        self.start_with(|server| server)
    }

    /// Two clients have joined and view from the origin, and no event waits anywhere.
    pub(crate) fn start_with(
        self,
        server: impl FnOnce(ServerBuilder) -> ServerBuilder,
    ) -> Outcome<(Stage, Guest, Guest)> {
        let Self { protocol, limits, conditions, seed } = self;
        let protocol = protocol.build()?;
        let net = Harness::with_server(server(Server::builder(&protocol).limits(limits.clone())));
        let (net, patience_ticks) =
            (net.network(conditions, seed), if seed == 0 { 90 } else { 240 });
        let mut stage = Stage { net, protocol, limits, guests: Vec::new(), patience_ticks };
        let (a, b) = (stage.admit()?, stage.admit()?);
        stage.settle();
        Ok((stage, a, b))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Guest {
    pub(crate) client: ClientHandle,
    pub(crate) player: PlayerId,
    pub(crate) controller: ActorId,
}

/// A machine.
#[derive(Clone, Copy)]
pub(crate) enum At {
    Server,
    Client(ClientHandle),
}

impl From<Guest> for At {
    fn from(guest: Guest) -> Self {
        Self::Client(guest.client)
    }
}

pub(crate) struct Stage {
    net: Harness,
    protocol: Protocol,
    limits: Limits,
    guests: Vec<Guest>,
    /// Long enough for all that is on its way to arrive.
    pub(crate) patience_ticks: usize,
}

impl Stage {
    /// Lets one more client join. Its events are left to poll.
    pub(crate) fn admit(&mut self) -> Outcome<Guest> {
        let client = self.net.connect(Client::builder(&self.protocol).limits(self.limits.clone()));
        self.run_until(|net| net.client(client).local_player().is_some());
        let player = self.player(client);
        let controller = self.server().player(player)?.controller().expect("it has joined");
        self.server().set_viewers(player, &[Viewer::pawn().location(NEAR)])?;
        self.guests.push(Guest { client, player, controller });
        Ok(Guest { client, player, controller })
    }

    pub(crate) fn at(&mut self, at: impl Into<At>) -> &mut World {
        match at.into() {
            At::Server => self.server(),
            At::Client(client) => self.client(client),
        }
    }

    pub(crate) fn spawn(&mut self, owner: impl Into<Option<Guest>>) -> Outcome<ActorId> {
        let owner = owner.into().map(|guest| guest.controller);
        Ok(self.server().spawn(Unit::default())?.set_owner(owner)?.id())
    }

    /// Spawns a unit, and lets it arrive.
    pub(crate) fn unit(&mut self, owner: impl Into<Option<Guest>>) -> Outcome<ActorId> {
        let unit = self.spawn(owner)?;
        self.settle();
        Ok(unit)
    }

    pub(crate) fn edit(&mut self, unit: ActorId) -> Outcome<repnet::Mut<'_, Unit>> {
        self.server().get_mut(unit)
    }

    /// Lets everything arrive, and discards the events.
    pub(crate) fn settle(&mut self) {
        for _ in 0..self.patience_ticks {
            self.tick();
            self.server_events();
            self.guests.iter().for_each(|guest| _ = self.net.client_events(guest.client));
        }
    }

    /// Asserts that these events come on one machine, and then nothing.
    #[track_caller]
    pub(crate) fn expect(&mut self, at: impl Into<At>, expected: &[Seen]) {
        self.expect_with(at, expected, |_, _| {});
    }

    /// Like [`expect`](Self::expect), with a look at the world as each event is handled.
    #[track_caller]
    pub(crate) fn expect_with(
        &mut self,
        at: impl Into<At>,
        expected: &[Seen],
        look: impl FnMut(&World, &Event),
    ) {
        assert_eq!(self.gather(at, expected.len(), look), expected);
    }

    /// The events until there are `count` and it has been quiet for a while, or two minutes are up.
    pub(crate) fn gather(
        &mut self,
        at: impl Into<At>,
        count: usize,
        mut look: impl FnMut(&World, &Event),
    ) -> Vec<Seen> {
        let (at, mut seen, mut quiet) = (at.into(), Vec::new(), 0);
        while quiet < if seen.len() < count { 3600 } else { self.patience_ticks } {
            let world = self.at(at);
            while let Some(event) = world.poll_event() {
                look(world, &event);
                seen.extend(Seen::of(&event).inspect(|_| quiet = 0));
            }
            self.tick();
            quiet += 1;
        }
        seen
    }

    /// The reasons for which a machine has dropped calls, with their counts.
    pub(crate) fn drops(&mut self, at: impl Into<At>) -> Vec<(DropReason, u64)> {
        self.at(at).dropped_calls().iter().filter(|&(_, count)| count > 0).collect()
    }

    pub(crate) fn sent(&mut self, to: Guest) -> repnet::LinkStats {
        self.server_end().link_stats(to.player).expect("it is connected")
    }

    /// Loses all that the server sends to a client, or stops doing so.
    pub(crate) fn deafen(&mut self, guest: Guest, on: bool) {
        self.link(guest.client).drop_next(Incoming, if on { usize::MAX } else { 0 });
    }

    /// Stirs all noise for so many ticks. Returns the ticks at which each of `actors` was updated.
    pub(crate) fn updates(
        &mut self,
        at: Guest,
        actors: &[ActorId],
        ticks: usize,
    ) -> Vec<Vec<usize>> {
        let state_tick = |world: &World, actor| world.actor(actor).ok()?.state_tick();
        let mut last: Vec<_> = actors.iter().map(|&of| state_tick(self.at(at), of)).collect();
        let mut updates = vec![Vec::new(); actors.len()];
        for tick in 0..ticks {
            Noise::stir(self.server());
            self.tick();
            for ((&actor, last), updates) in actors.iter().zip(&mut last).zip(&mut updates) {
                let now = state_tick(self.at(at), actor);
                updates.extend((std::mem::replace(last, now) != now).then_some(tick));
            }
        }
        updates
    }
}

impl Deref for Stage {
    type Target = Harness;

    fn deref(&self) -> &Harness {
        &self.net
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Harness {
        &mut self.net
    }
}

/// Asserts that whatever call is handled finds its unit with this health.
pub(crate) fn calls_find_health(health: u32) -> impl FnMut(&World, &Event) {
    move |world, event| {
        if let Event::Call(call) = event {
            assert_eq!(world.get::<Unit>(call.actor()).ok().map(|unit| unit.health), Some(health));
        }
    }
}

#[track_caller]
pub(crate) fn assert_near(actual: f64, expected: f64, tolerance: f64, what: &str) {
    assert!((actual / expected - 1.0).abs() <= tolerance, "{what}: {actual:.3}, not {expected}");
}
