//! What calls need of state: to find their actor there, and no older than they are.

use crate::rig::Event::{Removed, Spawned};
use crate::rig::*;
use repnet_reppropagate::Facts;
use repnet_reppropagate::Removal::{Destroyed, OutOfRelevancy};
use repnet_reppropagate::Vouch;

#[test]
fn a_required_actor_is_sent_unchanged_until_that_is_acknowledged() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.source.set_update_rate(row(id), Some(0.0));
    rig.steps(100);
    let call = rig.now;
    rig.require(0, id);
    rig.peers[0].faults = Faults::DEAD;
    rig.steps(10);
    assert!(!rig.peers[0].receiver.covers(id, call));
    rig.peers[0].faults = Faults::NONE;
    assert_eq!(rig.bytes_to_settle(), 1);
    assert!(rig.peers[0].receiver.covers(id, call));
    assert_eq!(rig.peers[0].client.applied.last().unwrap().components, [0usize; 0]);
}

#[test]
fn a_held_actor_that_lived_for_one_tick_stays_until_it_is_released() {
    let mut rig = Rig::new(1);
    rig.peers[0].faults = Faults::BAD;
    let (id, call) = (rig.spawn_for_all(Actor::at(5)), rig.now);
    rig.end(id, Destroyed, true);
    rig.steps(100);
    assert!(rig.peers[0].receiver.covers(id, call) && !rig.peers[0].sender.is_settled());
    assert_eq!(rig.seen(id).x(), 5);
    rig.assert_drains();
    assert_eq!(rig.peers[0].client.events, [Spawned(id), Removed(id, Destroyed)]);
}

#[test]
fn a_hidden_actor_whose_spawn_was_lost_arrives_without_its_later_values() {
    let mut rig = Rig::new(1);
    rig.peers[0].faults = Faults::DEAD;
    let (id, call) = (rig.spawn_for_all(Actor::at(1)), rig.now);
    rig.require(0, id);
    rig.step();
    rig.hide(0, id, true);
    rig.write(id).body().x = 2;
    rig.steps(5);
    rig.peers[0].faults = Faults::NONE;
    rig.steps(5);
    assert!(rig.peers[0].receiver.covers(id, call));
    assert_eq!((rig.seen(id).x(), rig.peers[0].receiver.state_tick(id)), (1, Some(call)));
}

#[test]
fn each_incarnation_waits_for_the_removal_of_the_one_before() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    let mut calls = vec![];
    for x in 1..=2 {
        rig.hide(0, id, true);
        rig.step();
        rig.write(id).body().x = x;
        rig.show(0, id, Facts::new());
        calls.push(rig.now);
        rig.steps(3);
    }
    for (x, call) in (1..).zip(calls) {
        assert!(!rig.peers[0].receiver.covers(id, call));
        let held = rig.holds.remove(0);
        rig.peers[0].sender.release(held.hold);
        rig.peers[0].sender.release(held.hold);
        rig.steps(5);
        assert!(rig.peers[0].receiver.covers(id, call) && rig.seen(id).x() == x);
    }
    let gone = Removed(id, OutOfRelevancy);
    assert_eq!(rig.peers[0].client.events, [Spawned(id), gone, Spawned(id), gone, Spawned(id)]);
    rig.assert_drains();
}

fn vouch(rig: &mut Rig, id: repnet_netcore::ActorId) -> Vouch {
    rig.vouch(0, id);
    rig.step();
    rig.vouched[0].2
}

#[test]
fn an_acknowledged_actor_needs_no_vouching() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    assert_eq!(vouch(&mut rig, id), Vouch::Current);
    rig.write(id).gear = Some(Gear::default());
    rig.settle();
    rig.write(id).gear().ammo = 1;
    assert_eq!(vouch(&mut rig, id), Vouch::Current);
}

#[test]
fn vouching_sends_an_actor_that_the_budget_put_off() {
    let mut rig = Rig::new(1);
    rig.peers[0].allowance_bytes = Some(0);
    let id = rig.spawn_for_all(Actor::at(3));
    assert_eq!(vouch(&mut rig, id), Vouch::Extra(0));
    assert_eq!(rig.seen(id).x(), 3);
}

#[test]
fn a_chunk_that_holds_the_actor_vouches_for_it() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    let Rig { source, encoder, peers, ids, .. } = &mut rig;
    source.capture(row(id), ids[BODY], &mut Body { x: 1, ..Body::default() });
    source.commit();
    let (room, sender) = (peers[0].room(), &mut peers[0].sender);
    sender.stage(source, encoder, room, |_| 1.0);
    assert_eq!(sender.vouch(source, encoder, row(id), Some(0)), Vouch::Current);
    assert_eq!(sender.vouch(source, encoder, row(id), None), Vouch::Extra(1));
    assert_eq!(sender.vouch(source, encoder, row(id), Some(1)), Vouch::Current);
}

#[test]
fn an_actor_that_is_blocked_or_too_large_for_a_chunk_cannot_be_vouched_for() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.write(id).gear().name = "x".repeat(5000);
    assert_eq!(vouch(&mut rig, id), Vouch::Unavailable);
    rig.write(id).gear().name.clear();
    rig.hide(0, id, true);
    rig.show(0, id, Facts::new());
    assert_eq!(vouch(&mut rig, id), Vouch::Unavailable);
}
