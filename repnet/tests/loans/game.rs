//! The types that are lent here, and short ways to lend them.

pub(crate) use crate::support::*;
pub(crate) use repnet::LoanChange::{self, *};
pub(crate) use repnet::testing::Harness;
pub(crate) use repnet::transport::Direction::Outgoing;
pub(crate) use repnet::transport::NetworkConditions;
pub(crate) use repnet::{Mut, ServerBuilder, Warning, WriteVerdict};

use repnet::ProtocolBuilder;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Cursor {
    #[net(step = 0.5, range = -10_000..=10_000)]
    pub(crate) x: f32,
    #[net(notify)]
    pub(crate) tool: u8,
    pub(crate) label: String,
    pub(crate) picked: NetList<ActorId>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Ball {
    #[net(step = 0.001, interpolate)]
    pub(crate) x: f32,
}

pub(crate) fn with_loans(protocol: ProtocolBuilder) -> ProtocolBuilder {
    protocol.lendable::<Cursor>().lendable::<Ball>()
}

pub(crate) fn protocol() -> Protocol {
    with_loans(Protocol::builder("loans")).build().unwrap()
}

/// An actor that every client has, whose cursor is lent to the first guest.
pub(crate) fn start(setup: Setup) -> Outcome<(Stage, Guest, Guest, ActorId)> {
    let (mut s, a, b) = setup.types(with_loans).start()?;
    let actor = lend::<Cursor>(s.server(), a.controller)?;
    s.settle();
    Ok((s, a, b, actor))
}

pub(crate) fn lend<T: Replicate>(world: &mut World, owner: ActorId) -> Outcome<ActorId> {
    Ok(world.spawn_everywhere(T::default())?.set_owner(owner)?.lend::<T>()?.id())
}

pub(crate) fn cursor(s: &mut Stage, at: impl Into<At>, actor: ActorId) -> Mut<'_, Cursor> {
    s.at(at).get_mut(actor).unwrap()
}

/// The cursor's `x` on the server and on each of two clients.
pub(crate) fn xs(s: &mut Stage, guests: [Guest; 2], actor: ActorId) -> [f32; 3] {
    [At::Server, guests[0].into(), guests[1].into()].map(|at| cursor(s, at, actor).x)
}

pub(crate) fn borrows<T: 'static>(world: &World, actor: ActorId) -> bool {
    world.actor(actor).is_ok_and(|actor| actor.is_borrowed::<T>())
}

/// Polls all that waits, and returns what it said of loans. Nobody may have left.
pub(crate) fn news(world: &mut World) -> Vec<LoanChange> {
    let events = std::iter::from_fn(|| world.poll_event());
    let changes = events.filter_map(|event| match event {
        Event::Loan(loan) => Some(loan.change()),
        Event::Left(left) => panic!("{left:?}"),
        Event::PlayerLeft(left) => panic!("{left:?}"),
        _ => None,
    });
    changes.collect()
}

/// Lets everything arrive, and returns what a client was told of loans.
pub(crate) fn await_news(s: &mut Stage, guest: Guest) -> Vec<LoanChange> {
    let ticks = s.patience_ticks;
    s.run(ticks);
    news(s.server());
    news(s.at(guest))
}

pub(crate) fn latency(ms: u64) -> NetworkConditions {
    NetworkConditions::default().latency(Duration::from_millis(ms))
}
