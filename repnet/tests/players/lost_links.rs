//! What a client had yet to read when it lost its link, because its queue of events was full.

use repnet::Limits;
use repnet::prelude::*;
use repnet::testing::{ClientHandle, Harness};
use repnet::transport::NetworkConditions;

#[derive(Replicate, Default)]
struct Door(u32);

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Shout;

fn protocol() -> Protocol {
    Protocol::builder("inn").component::<Door>().rpc::<Shout>().build().unwrap()
}

fn load(world: &mut World) -> Result<(), Error> {
    while let Some(event) = world.poll_event() {
        if let Event::LoadMap(_) = event {
            world.place("door", Door(0))?.set_scope(Scope::Always)?;
            world.finish_loading();
        }
    }
    Ok(())
}

fn play(net: &mut Harness, ticks: usize) {
    (0..ticks).try_for_each(|_| net.play(load)).unwrap();
}

fn on_map(limits: Limits) -> (Harness, ClientHandle) {
    let mut net = Harness::with_server(Server::builder(&protocol()).map("inn"));
    let client = net.connect(Client::builder(&protocol()).limits(limits));
    play(&mut net, 20);
    (net, client)
}

/// The client's queue is full, so what the server says next stays in the control lane.
fn fill_queue(net: &mut Harness, client: ClientHandle) {
    let world = net.client(client);
    let own = world.spawn_local(()).unwrap().id();
    while world.call(own, Shout).is_ok() {}
}

fn small_queue() -> Limits {
    let mut limits = Limits::default();
    limits.events = 64;
    limits
}

fn lose_link(net: &mut Harness, client: ClientHandle) {
    net.link(client).set(NetworkConditions::default().loss(1.0)).unwrap();
    net.run(12 * 30);
    net.link(client).set(NetworkConditions::default()).unwrap();
}

#[test]
fn a_join_left_in_a_lost_link_does_not_end_the_suspension() {
    let (mut net, client) = on_map(small_queue());
    let player = net.player(client);
    net.server().travel("keep", &[]).unwrap();
    load(net.server()).unwrap();
    net.tick();
    load(net.client(client)).unwrap();
    fill_queue(&mut net, client);
    net.run(5);
    lose_link(&mut net, client);
    assert!(net.client_events(client).iter().any(|event| matches!(event, Event::Suspended(_))));
    net.tick();

    net.client_end(client).reconnect().unwrap();
    net.run(90 * 30);
    let seen = net.client_events(client);
    let is_settled = seen.iter().any(|event| matches!(event, Event::Resumed(_) | Event::Left(_)));
    assert!(is_settled, "90 s later it has neither resumed nor left: {seen:?}");
    assert!(!net.server().player(player).unwrap().is_suspended());
}

#[test]
fn a_map_left_in_a_lost_link_is_no_fence_of_the_next() {
    travel_twice_around_a_resume(true);
}

#[test]
fn a_map_taken_from_a_link_before_its_loss_is_no_fence_of_the_next() {
    travel_twice_around_a_resume(false);
}

fn travel_twice_around_a_resume(is_queue_full: bool) {
    let (mut net, client) = on_map(small_queue());
    if is_queue_full {
        fill_queue(&mut net, client);
    }
    net.server().travel("keep", &[]).unwrap();
    load(net.server()).unwrap();
    net.run(5);
    lose_link(&mut net, client);
    play(&mut net, 3);
    net.client_end(client).reconnect().unwrap();
    play(&mut net, 30);

    // The packet with the next map is lost, and a call of that map overtakes it.
    net.server().travel("tower", &[]).unwrap();
    load(net.server()).unwrap();
    net.link(client).drop_next(repnet::transport::Direction::Incoming, 1);
    net.tick();
    net.server().message(To::All, Shout).unwrap();
    let mut order = Vec::new();
    for _ in 0..30 {
        net.tick();
        while let Some(event) = net.client(client).poll_event() {
            match event {
                Event::LoadMap(_) => (order.push("load"), net.client(client).finish_loading()).0,
                Event::Joined(_) => order.push("join"),
                Event::Message(_) => order.push("call"),
                _ => {}
            }
        }
    }
    assert_eq!(order, ["load", "join", "call"]);
}
