//! A small game, and a harness that plays its routine parts and writes down what each machine saw.

mod game;
mod seen;

pub(crate) use game::{Game, Guest, SERVER};
pub(crate) use repnet::prelude::*;
pub(crate) use repnet::testing::ClientHandle;
pub(crate) use repnet::{ClientBuilder, Limits, ServerBuilder};
pub(crate) use seen::Seen::{self, *};
pub(crate) use {LeaveReason::*, Removal::*};

use repnet::transport::NetworkConditions;
use std::time::Duration;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub(crate) const NEAR: Body = Body::at(10.0);
pub(crate) const FAR: Body = Body::at(1000.0);

#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub(crate) struct Body {
    #[net(location)]
    pub(crate) position: [f32; 3],
    pub(crate) mark: u32,
}

impl Body {
    pub(crate) const fn at(x: f32) -> Self {
        Self { position: [x, 0.0, 0.0], mark: 0 }
    }
}

/// A component with no location.
#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub(crate) struct Note(pub(crate) u32);

#[derive(Debug, Default, Replicate)]
pub(crate) struct Inventory(NetList<u32>);

impl Inventory {
    /// It takes a few ticks to send.
    pub(crate) fn large() -> Self {
        Self::of(2500)
    }

    pub(crate) fn of(items: u32) -> Self {
        Self(Vec::from_iter((0..items).map(|item| u32::MAX - item)).into())
    }
}

#[derive(Rpc)]
#[rpc(server, reliable)]
pub(crate) struct Ask(pub(crate) u32);

#[derive(Rpc)]
#[rpc(client, reliable)]
pub(crate) struct Tell(pub(crate) u32);

#[derive(Rpc)]
#[rpc(multicast, reliable)]
pub(crate) struct Shout(pub(crate) u32);

/// A call that can take seconds, and holds up no other.
#[derive(Rpc)]
#[rpc(client, reliable, lane = "bulk")]
pub(crate) struct Haul(pub(crate) Vec<u8>);

pub(crate) fn protocol() -> Protocol {
    let components = Protocol::builder("players").component::<Body>().component::<Note>();
    let calls = components.component::<Inventory>().rpc::<Ask>().rpc::<Tell>().rpc::<Shout>();
    calls.rpc::<Haul>().build().expect("the names differ")
}

/// A server on which nothing lingers.
pub(crate) fn server() -> ServerBuilder {
    Server::builder(&protocol()).linger(Duration::ZERO)
}

pub(crate) fn client(name: &str) -> ClientBuilder {
    Client::builder(&protocol()).login(name)
}

pub(crate) fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

pub(crate) fn events(world: &mut World) -> Vec<Seen> {
    std::iter::from_fn(|| Some(Seen::of(&world.poll_event()?, world))).flatten().collect()
}

/// Plays `test` on a perfect network, and on some that lose, delay, repeat and reorder.
pub(crate) fn on_every_network(
    server: impl Fn() -> ServerBuilder,
    test: impl Fn(&mut Game) -> Outcome,
) -> Outcome {
    test(&mut Game::new(server()))?;
    let delay = Duration::from_millis(40);
    let slow = NetworkConditions::default().latency(delay).jitter(delay);
    let bad = slow.loss(0.15).duplicates(0.05).reordering(0.1);
    (1..=3).try_for_each(|seed| {
        println!("on the bad network of seed {seed}");
        test(&mut Game::on(server(), bad.clone(), seed))
    })
}
