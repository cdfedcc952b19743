//! Live actors keep half of state's share, whatever ends or is called around them.

use crate::game::{Body, walk};
use oorandom::Rand32;
use repnet::prelude::*;
use repnet::testing::Harness;
use repnet::transport::NetworkConditions;
use std::collections::VecDeque;
use std::time::Duration;

#[derive(Rpc)]
#[rpc(multicast, reliable)]
struct Shout(u32);

/// Plays half a minute on a slow link while the player's pawn walks. Returns the most ticks by
/// which its client's copy was behind.
fn worst_age(mut play: impl FnMut(&mut World, ActorId)) -> u64 {
    let protocol = Protocol::builder("rockets").component::<Body>().rpc::<Shout>().build().unwrap();
    let network = NetworkConditions::default().latency(Duration::from_millis(25));
    let mut net =
        Harness::with_server(Server::builder(&protocol).budget(16_000)).network(network, 1);
    let guest = net.join();
    let (player, pawn) = (net.player(guest), net.server().spawn(Body::default()).unwrap().id());
    net.server().possess(player, pawn).unwrap();
    // A pawn that has rested has an old state, until its first step has crossed the network.
    for _ in 0..30 {
        walk(net.server(), &[pawn]);
        net.tick();
    }
    let ages = (0..900).map(|_| {
        let world = net.server();
        play(world, pawn);
        walk(world, &[pawn]);
        let now = world.tick().get();
        net.tick();
        drop((net.server_events(), net.client_events(guest)));
        let held = net.client(guest).actor(pawn).expect("the client is still there").state_tick();
        now - held.unwrap().get()
    });
    ages.max().unwrap()
}

fn spawn_nearby(world: &mut World, dice: &mut Rand32) -> ActorId {
    let at = [dice.rand_float() * 100.0, dice.rand_float() * 100.0, 0.0];
    world.spawn(Body { at, yaw: 0.0 }).unwrap().id()
}

/// Twenty rockets a tick, of which each flies for half a second and ends in a reliable multicast.
fn rockets() -> impl FnMut(&mut World) {
    let (mut dice, mut rockets) = (Rand32::new(1), VecDeque::new());
    move |world| {
        rockets.extend((0..20).map(|_| spawn_nearby(world, &mut dice)));
        for rocket in rockets.drain(..rockets.len().saturating_sub(300)) {
            world.call(rocket, Shout(1)).unwrap();
            world.destroy(rocket).unwrap();
        }
        walk(world, rockets.make_contiguous());
    }
}

#[test]
fn rockets_that_end_in_reliable_multicasts_do_not_freeze_the_players_own_pawn() {
    let mut fire = rockets();
    let age = worst_age(|world, _| fire(world));
    assert!(age <= 10, "the pawn was {age} ticks old");
}

#[test]
fn nor_do_they_when_calls_wait_for_the_pawn_too() {
    let mut fire = rockets();
    let age = worst_age(|world, pawn| {
        fire(world);
        world.call(pawn, Shout(2)).unwrap();
    });
    assert!(age <= 10, "the pawn was {age} ticks old");
}

#[test]
fn state_that_reliable_calls_wait_for_does_not_freeze_the_pawn() {
    let (mut dice, mut crowd, mut turns) = (Rand32::new(1), Vec::new(), (0..300).cycle());
    let age = worst_age(|world, _| {
        crowd.resize_with(300, || spawn_nearby(world, &mut dice));
        walk(world, &crowd);
        turns.by_ref().take(60).for_each(|turn| _ = world.call(crowd[turn], Shout(1)).unwrap());
    });
    assert!(age <= 10, "the pawn was {age} ticks old");
}
