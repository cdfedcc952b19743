//! A setting at its least or its most is refused by its own name, or the game runs with it.

use repnet::Limits;
use repnet::prelude::*;
use repnet::testing::Harness;
use repnet::transport::MemTransport;
use std::time::Duration;

#[derive(Replicate, Clone, Default)]
struct Walker(#[net(location, interpolate, predict)] [f32; 2]);

#[derive(Rpc)]
#[rpc(server, reliable, reply = u8, wait)]
struct Ask(ActorId);

#[derive(Rpc)]
#[rpc(client)]
struct Tell;

fn protocol() -> Protocol {
    let types = Protocol::builder("extremes").component::<Walker>().input::<u8>();
    types.rpc::<Ask>().rpc::<Tell>().build().unwrap()
}

/// For each field of `Limits`, the default with that field at each extreme.
fn extremes() -> Vec<(&'static str, Limits)> {
    let mut all = Vec::new();
    macro_rules! vary {
        ($values:expr => $($field:ident)*) => {$(
            for value in $values {
                let mut limits = Limits::default();
                limits.$field = value;
                all.push((stringify!($field), limits));
            }
        )*};
    }
    let times = [Duration::ZERO, Duration::MAX];
    vary!([0, 1, usize::MAX] => datagram_bytes connections connections_per_network players
        players_per_connection levels actor_bytes server_call_bytes client_call_bytes login_bytes
        queued_bytes requests events);
    vary!([0, 1, u32::MAX] => calls_per_second chain nesting);
    vary!(times => timeout unreliable_wait reference_wait request_wait farewell rewind extrapolation
        smoothing_half_life);
    vary!(times.map(Some) => loading token_life);
    all
}

/// Uses a little of everything. A limit may refuse any of it.
fn play(world: &mut World) -> Result<(), Error> {
    while let Some(event) = world.poll_event() {
        match event {
            Event::PlayerJoined(joined) => {
                let pawn = world.spawn(Walker::default())?.id();
                world.possess(joined.player(), pawn)?;
            }
            Event::Call(call) if call.is::<Ask>() => {
                _ = world.rewind::<Walker>(call.actor(), call.seen());
                _ = call.into_request::<Ask>().map(|(_, responder)| world.reply(responder, 1));
            }
            _ => {}
        }
    }
    world.give_input(|_, _| 1_u8)?;
    for walker in Vec::from_iter(world.iter::<Walker>().map(|(id, _)| id)) {
        world.interpolated::<Walker>(walker)?;
        if world.is_authority() {
            world.get_mut::<Walker>(walker)?.0[0] += 1.0;
            _ = world.call(walker, Tell);
        } else {
            _ = world.request(walker, Ask(walker));
        }
    }
    world.simulate::<u8>(|_, _| Ok(())).map(drop)
}

#[test]
fn each_limit_at_an_extreme_is_refused_by_name_or_lets_a_player_in() {
    let protocol = protocol();
    for (name, limits) in extremes() {
        let server = || Server::builder(&protocol).limits(limits.clone());
        let client = || Client::builder(&protocol).limits(limits.clone());
        let transport = MemTransport::listen();
        let refusals =
            [server().build().err(), client().connect(transport.connector().connect()).err()];
        for refusal in refusals.iter().flatten() {
            assert!(refusal.to_string().contains(&format!("`Limits::{name}` is ")), "{refusal}");
        }
        if refusals.iter().any(Option::is_some) {
            continue;
        }
        let mut net = Harness::with_server(server());
        let ann = net.connect(client());
        for _ in 0..20 {
            net.play(|world| play(world).or_else(Error::unless_race)).unwrap();
        }
        let has_room = limits.connections > 0 && limits.players > 0;
        assert_eq!(net.client(ann).local_player().is_some(), has_room, "{name}: {limits:?}");
        net.server_end().shut_down();
        net.run(5);
    }
}

#[test]
fn a_budget_of_nothing_is_refused_by_its_name() {
    let transport = MemTransport::listen();
    let client = Client::builder(&protocol()).budget(0).connect(transport.connector().connect());
    for error in [Server::builder(&protocol()).budget(0).build().unwrap_err(), client.unwrap_err()]
    {
        assert!(error.to_string().contains("`budget` must be"), "{error}");
    }
}

#[test]
fn the_longest_grace_and_linger_overflow_nothing() {
    let server = Server::builder(&protocol()).resume_grace(Duration::MAX).linger(Duration::MAX);
    let mut net = Harness::with_server(server);
    let ann = net.join();
    net.play(play).unwrap();
    net.freeze(ann, true);
    net.run(400);
    assert!(net.server().players().all(|player| player.is_suspended()));
    assert_eq!(net.server().players().count(), 1);
}
