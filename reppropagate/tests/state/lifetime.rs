//! Actors entering and leaving a client.

use crate::rig::Event::{Removed, Spawned};
use crate::rig::*;
use repnet_reppropagate::Facts;
use repnet_reppropagate::Removal::{Destroyed, OutOfRelevancy, TornOff};

#[test]
fn hiding_and_showing_many_times_leaves_one_current_copy() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    let mut rng = Rng(3);
    rig.peers[0].faults = Faults::BAD;
    for x in 1..=100 {
        rig.hide(0, id, false);
        rig.write(id).body().x = x;
        rig.steps(rng.pick(&[0, 1, 3, 30]));
        rig.show(0, id, Facts::new());
        rig.steps(rng.pick(&[0, 1, 3, 30]));
    }
    rig.settle();
    let events = &rig.peers[0].client.events;
    let alternating = [Spawned(id), Removed(id, OutOfRelevancy)].into_iter().cycle();
    assert!(events.len() > 20 && events.iter().copied().eq(alternating.take(events.len())));
    assert_eq!(rig.seen(id).x(), 100);
    rig.assert_drains();
}

#[test]
fn showing_one_actor_and_hiding_another_in_one_tick_leaves_the_first_alone() {
    let (mut rig, hidden) = Rig::holding(Actor::at(1));
    let shown = rig.spawn_for_all(Actor::at(2));
    rig.hide(0, hidden, false);
    rig.step();
    assert!(rig.peers[0].client.actors.keys().eq([&shown]));
}

#[test]
fn destroying_sends_nothing_to_a_client_that_never_saw_the_actor_or_has_lost_it() {
    let mut rig = Rig::new(2);
    rig.peers[0].allowance_bytes = Some(0);
    let id = rig.spawn_for_all(Actor::at(0));
    rig.step();
    rig.hide(1, id, false);
    rig.end(id, Destroyed, false);
    rig.peers[0].allowance_bytes = None;
    rig.assert_drains();
    assert_eq!(rig.peers[0].sent_bytes(), 0);
    assert_eq!(rig.peers[1].client.events, [Spawned(id), Removed(id, OutOfRelevancy)]);
}

#[test]
fn late_packets_never_touch_the_next_actor_in_a_row_and_a_channel() {
    let (mut rig, old) = Rig::holding(Actor::at(0));
    rig.peers[0].faults = Faults::DEAD;
    rig.write(old).body().x = 1;
    rig.steps(5);
    rig.write(old).body().x = 2;
    rig.end(old, Destroyed, false);
    rig.steps(5);
    rig.peers[0].faults = Faults::NONE;
    rig.settle();
    let new = rig.spawn_for_all(Actor::at(77));
    rig.settle();
    (0..rig.peers[0].sent.len()).for_each(|packet| rig.peers[0].deliver(packet));
    assert_eq!((row(new), rig.seen(new).x()), (row(old), 77));
    assert_eq!(rig.peers[0].client.events, [Spawned(old), Removed(old, Destroyed), Spawned(new)]);
    assert_eq!(rig.peers[0].receiver.state_tick(old), None);
}

#[test]
fn a_spawn_that_arrives_after_its_removal_does_nothing() {
    let mut rig = Rig::new(1);
    rig.peers[0].faults = Faults::DEAD;
    let id = rig.spawn_for_all(Actor::at(0));
    rig.step();
    assert!(rig.peers[0].sender.known_ids().eq([id]) && !rig.peers[0].sender.is_confirmed(row(id)));
    rig.peers[0].faults = Faults::NONE;
    rig.hide(0, id, false);
    rig.step();
    rig.peers[0].deliver(0);
    assert_eq!(rig.peers[0].client.events, []);
    rig.assert_drains();
}

#[test]
fn a_destroyed_actors_last_write_arrives_with_its_removal() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.write(id).body().x = 9;
    rig.end(id, Destroyed, false);
    rig.step();
    let client = &rig.peers[0].client;
    assert_eq!(client.applied.last().unwrap().after.x(), 9);
    assert_eq!(client.events, [Spawned(id), Removed(id, Destroyed)]);
}

#[test]
fn a_torn_off_actor_is_delivered_even_if_it_was_never_sent() {
    let mut rig = Rig::new(1);
    let id = rig.spawn_for_all(Actor::at(4));
    rig.end(id, TornOff, false);
    rig.assert_drains();
    let client = &rig.peers[0].client;
    assert_eq!(client.applied[0].after.x(), 4);
    assert_eq!(client.events, [Spawned(id), Removed(id, TornOff)]);
}

#[test]
fn a_large_changing_world_is_joined_within_a_budget_on_a_bad_link() {
    let mut rig = Rig::new(1);
    rig.peers[0].faults = Faults { timeout: 0, ..Faults::BAD };
    rig.peers[0].allowance_bytes = Some(3000);
    let ids: Vec<_> = (0..10_000).map(|x| rig.spawn_for_all(Actor::at(x))).collect();
    for _ in 0..160 {
        ids.iter().step_by(100).for_each(|&id| rig.write(id).body().y += 3);
        rig.step();
        assert!(rig.peers[0].staged.bytes() <= 3020);
    }
    assert_eq!(rig.peers[0].client.actors.len(), ids.len());
    rig.settle();
    assert!(rig.peers[0].client.actors == rig.actors);
}

#[test]
fn an_actor_is_leaving_until_its_removal_is_acknowledged() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.peers[0].faults = Faults::delay(3);
    rig.end(id, TornOff, false);
    rig.step();
    let sender = &rig.peers[0].sender;
    assert!(sender.departures().eq([(id, TornOff)]));
    assert!(sender.is_leaving(id) && sender.is_tearing_off());
    rig.settle();
    let sender = &rig.peers[0].sender;
    assert!(sender.departures().eq([]) && !sender.is_leaving(id) && !sender.is_tearing_off());
}
