//! State that is larger than a chunk, or than the limit.

use crate::rig::*;
use repnet_netcore::{ActorId, Tick};
use repnet_reppropagate::{Facts, Removal, SourceConfig, Warning};

fn name(actor: &Actor) -> &str {
    &actor.gear.as_ref().unwrap().name
}

#[test]
fn values_of_every_size_around_a_chunk_arrive_whole() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.peers[0].faults = Faults::BAD;
    rig.peers[0].chunk_bytes = 470;
    for len in (440..500).chain([100_000]) {
        rig.write(id).gear().name = "x".repeat(len);
        rig.settle();
        assert_eq!(name(rig.seen(id)).len(), len);
    }
}

#[test]
fn transfers_finish_while_the_state_and_the_chunk_size_keep_changing() {
    let mut rig = Rig::new(1);
    rig.peers[0].faults = Faults { timeout: 0, ..Faults::BAD };
    let ids = [(); 3].map(|()| rig.spawn_for_all(Actor::geared()));
    for tick in 0..300 {
        for id in ids {
            rig.write(id).gear().name = format!("{tick:04}").repeat(1000);
            rig.write(id).body().x = tick;
        }
        rig.peers[0].chunk_bytes = [1170, 470, 800][tick as usize % 3];
        rig.step();
    }
    for id in ids {
        assert!(rig.peers[0].client.applied.iter().filter(|update| update.id == id).count() >= 3);
    }
    for Applied { tick, after, .. } in &rig.peers[0].client.applied {
        assert_eq!(u64::from(after.x()), tick.get());
        assert_eq!(name(after), format!("{:04}", tick.get()).repeat(1000));
    }
    rig.assert_drains();
}

#[test]
fn only_a_few_megabytes_of_transfers_are_under_way_at_once() {
    let mut rig = Rig::new(1);
    rig.peers[0].chunk_bytes = 60_000;
    for _ in 0..7 {
        let id = rig.spawn_for_all(Actor::geared());
        rig.write(id).gear().name = "x".repeat(1_000_000);
    }
    rig.peers[0].faults = Faults::delay(2);
    rig.steps(2);
    assert!((4_000_000..5_300_000).contains(&rig.peers[0].sender.frozen_bytes()));
    rig.settle();
    assert_eq!(rig.peers[0].client.actors.len(), 7);
}

#[test]
fn one_edit_or_removal_in_a_large_collection_costs_a_few_bytes() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.write(id).gear().items.extend((0..10_000).map(|key| (key, "item".to_string())));
    rig.settle();
    rig.write(id).gear().items.insert(5000, "edited".into());
    assert!(rig.bytes_to_settle() < 20);
    rig.write(id).gear().items.remove(&4000);
    assert!(rig.bytes_to_settle() < 12);
    assert_eq!(rig.seen(id), &rig.actors[&id]);
}

#[test]
fn a_client_that_missed_more_removals_than_are_remembered_gets_the_whole_collection() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.write(id).gear().items.extend([(0, "stays".into()), (1, "goes".into())]);
    rig.settle();
    rig.peers[0].allowance_bytes = Some(0);
    for key in 1..2000 {
        rig.write(id).gear().items.remove(&key);
        rig.write(id).gear().items.insert(key + 1, "passing".into());
        rig.step();
    }
    rig.peers[0].allowance_bytes = None;
    assert!(rig.bytes_to_settle() < 60);
    assert_eq!(rig.seen(id), &rig.actors[&id]);
}

fn limited() -> (Rig, ActorId) {
    let mut rig = Rig::with(
        2,
        config(|limits: &mut SourceConfig| limits.max_actor_bytes = 1000),
        Tick::new(0),
        1,
    );
    let id = rig.spawn(Actor::geared());
    rig.show(0, id, Facts::new());
    (rig, id)
}

#[test]
fn an_actor_of_exactly_the_limit_is_legal_and_one_byte_more_is_not() {
    let (mut rig, id) = limited();
    for len in 900.. {
        rig.write(id).gear().name = "x".repeat(len);
        rig.settle();
        if let Some(warning) = rig.source.poll_warning() {
            let Warning::ActorTooLarge { actor, bytes, limit_bytes, .. } = warning else {
                panic!("{warning}")
            };
            assert_eq!((actor, bytes, limit_bytes), (id, 1001, 1000));
            return assert_eq!(name(rig.seen(id)).len(), len - 1);
        }
    }
}

#[test]
fn an_actor_over_the_limit_keeps_its_last_legal_state_until_it_shrinks() {
    let (mut rig, id) = limited();
    rig.write(id).gear().items.extend([(1, "kept".into()), (2, "dropped".into())]);
    rig.steps(3);
    let (legal, legal_tick) = (rig.actors[&id].clone(), rig.now - 1);
    for x in 1..5 {
        let actor = rig.write(id);
        actor.body().x = x;
        actor.gear().items.remove(&2);
        actor.gear().name = "x".repeat(2000 + x as usize);
        rig.step();
    }
    let call = rig.now;
    rig.show(1, id, Facts::new());
    rig.require(0, id);
    rig.settle();
    assert_eq!(std::iter::from_fn(|| rig.source.poll_warning()).count(), 1);
    for peer in &rig.peers {
        assert_eq!(
            (&peer.client.actors[&id], peer.receiver.state_tick(id)),
            (&legal, Some(legal_tick))
        );
        assert!(peer.receiver.covers(id, call));
    }
    rig.write(id).gear().name.clear();
    rig.settle();
    assert!(rig.peers.iter().all(|peer| peer.client.actors == rig.actors));
}

#[test]
fn an_actor_that_was_never_legal_is_not_spawned_until_it_is() {
    let (mut rig, id) = limited();
    rig.write(id).gear().name = "x".repeat(2000);
    assert_eq!(rig.bytes_to_settle(), 0);
    rig.write(id).gear().name.clear();
    rig.settle();
    assert_eq!(rig.seen(id), &rig.actors[&id]);
}

#[test]
fn an_actor_that_leaves_during_a_transfer_leaves_no_pieces_behind() {
    for why in [Removal::OutOfRelevancy, Removal::Destroyed] {
        let (mut rig, id) = Rig::holding(Actor::geared());
        rig.peers[0].faults = Faults::BAD;
        rig.write(id).gear().name = "x".repeat(50_000);
        rig.steps(5);
        assert!(rig.peers[0].receiver.table_entries() > 2);
        rig.end(id, why, false);
        rig.assert_drains();
    }
}
