//! Changes to an actor that a client holds.

use crate::rig::*;
use repnet_netcore::Tick;
use repnet_reppropagate::{Facts, Intake, Receiver, ReceiverConfig, Sender, SourceConfig};

#[test]
fn an_unchanged_actor_costs_no_bytes() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.write(id).body().x = 0;
    rig.write(id).gear().name = String::new();
    assert_eq!(rig.bytes_to_settle(), 0);
}

#[test]
fn a_lost_change_converges_although_only_another_field_changes_later() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.peers[0].faults = Faults { timeout: 1000, ..Faults::DEAD };
    rig.write(id).body().x = 5;
    rig.step();
    rig.peers[0].faults.loss = 0;
    rig.write(id).body().y = 6;
    rig.step();
    assert_eq!(rig.seen(id), &rig.actors[&id]);
}

#[test]
fn a_change_in_flight_is_sent_again_only_once_it_is_lost() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.peers[0].faults = Faults { timeout: 10, ..Faults::DEAD };
    rig.write(id).body().x = 5;
    rig.steps(11);
    assert_eq!(rig.peers[0].sent.len(), 2);
    rig.peers[0].faults = Faults::NONE;
    rig.settle();
    assert_eq!((rig.peers[0].sent.len(), rig.seen(id).x()), (3, 5));
}

#[test]
fn two_updates_in_any_order_and_repeated_leave_both_fields_current() {
    for order in [[1, 2, 1, 2], [2, 1, 2, 1]] {
        let (mut rig, id) = Rig::holding(Actor::geared());
        rig.peers[0].faults = Faults { timeout: 1000, ..Faults::DEAD };
        rig.write(id).gear().name = "first".into();
        rig.step();
        rig.write(id).body().x = 2;
        rig.step();
        order.into_iter().for_each(|packet| rig.peers[0].deliver(packet));
        assert_eq!(rig.seen(id), &rig.actors[&id]);
        assert!(rig.peers[0].client.applied.is_sorted_by(|a, b| a.tick < b.tick));
    }
}

#[test]
fn a_value_that_returns_to_its_baseline_is_sent() {
    let (mut rig, id) = Rig::holding(Actor::at(1));
    rig.peers[0].faults = Faults::delay(5);
    rig.write(id).body().x = 2;
    rig.step();
    rig.write(id).body().x = 1;
    rig.settle();
    let held: Vec<_> = rig.peers[0].client.applied.iter().map(|update| update.after.x()).collect();
    assert_eq!(held, [1, 2, 1]);
}

#[test]
fn a_value_that_is_only_sent_again_is_not_written() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.peers[0].faults = Faults::delay(5);
    rig.peers[0].client.changes.clear();
    rig.write(id).body().health = 9;
    rig.write(id).gear().items.insert(1, "rope".into());
    rig.step();
    rig.write(id).body().x = 1;
    rig.settle();
    assert_eq!(rig.peers[0].client.changes.len(), 2);
    assert_eq!(rig.peers[0].client.applied.last().unwrap().components, [BODY]);
}

#[test]
fn a_client_can_tell_an_actor_that_rested_from_one_kept_waiting() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.steps(500);
    let woke = rig.now;
    rig.write(id).body().x = 1;
    rig.peers[0].allowance_bytes = Some(0);
    rig.steps(4);
    rig.peers[0].allowance_bytes = None;
    assert!(rig.bytes_to_settle() <= 4);
    let receiver = &rig.peers[0].receiver;
    assert_eq!(
        (receiver.rested_until(id), receiver.state_tick(id)),
        (Some(woke - 1), Some(woke + 4))
    );
}

#[test]
fn a_baseline_older_than_the_history_is_replaced_by_the_whole_state() {
    let mut rig =
        Rig::with(1, config(|limits: &mut SourceConfig| limits.history_ticks = 4), Tick::new(0), 1);
    let id = rig.spawn_for_all(Actor::at(0));
    rig.settle();
    // Longer than a client keeps states for, too.
    rig.peers[0].faults = Faults::delay(150);
    for x in 1..=700 {
        rig.write(id).body().x = x;
        rig.step();
    }
    rig.settle();
    assert_eq!(rig.seen(id).x(), 700);
}

#[test]
fn the_longest_history_still_finds_its_baseline_on_the_client() {
    for delay in [126, 127, 128] {
        let mut rig = Rig::with(
            1,
            config(|limits: &mut SourceConfig| limits.history_ticks = 999),
            Tick::new(0),
            1,
        );
        let id = rig.spawn_for_all(Actor::at(0));
        rig.settle();
        rig.peers[0].faults = Faults::delay(delay);
        for x in 1..=600 {
            rig.write(id).body().x = x;
            rig.step();
        }
        rig.settle();
        assert!(rig.peers[0].client.applied.iter().map(|update| update.after.x()).eq(0..=600));
    }
}

#[test]
fn ticks_cross_the_powers_of_two_under_loss() {
    for bits in [8, 16, 32] {
        let mut rig = Rig::with(1, SourceConfig::default(), Tick::new((1 << bits) - 40), 1);
        rig.peers[0].faults = Faults::BAD;
        let (id, start) = (rig.spawn_for_all(Actor::at(0)), rig.now);
        for x in 0..100 {
            rig.write(id).body().x = x;
            rig.step();
        }
        rig.settle();
        let applied = &rig.peers[0].client.applied;
        assert!(applied.iter().all(|u| u64::from(u.after.x()) == u.tick.since(start).min(99)));
        assert!(applied.len() > 30 && rig.seen(id).x() == 99);
    }
}

#[test]
fn an_actor_that_rested_for_more_than_four_billion_ticks_still_updates() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.now = rig.now + (1 << 33);
    rig.source.begin(rig.now);
    rig.write(id).body().x = 1;
    rig.settle();
    assert_eq!(rig.seen(id).x(), 1);
}

#[test]
fn a_component_that_is_removed_and_added_in_one_tick_is_a_new_one() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    rig.peers[0].faults = Faults::delay(3);
    rig.replace(id, GEAR);
    rig.step();
    rig.write(id).body().x = 1;
    rig.settle();
    let updates = rig.peers[0].client.applied[1..].iter();
    let updates: Vec<_> = updates.map(|u| (u.removed.clone(), u.components.clone())).collect();
    assert_eq!(updates, [(vec![GEAR], vec![GEAR]), (vec![], vec![BODY])]);
}

#[test]
fn rated_actors_meet_their_rate_and_spread_over_the_ticks() {
    let mut rig = Rig::new(1);
    let ids: Vec<_> = (0..40).map(|_| rig.spawn_for_all(Actor::at(0))).collect();
    rig.settle();
    ids.iter().for_each(|&id| rig.source.set_update_rate(row(id), Some(0.3)));
    let mut updates = vec![0; ids.len()];
    for x in 1..=100 {
        rig.peers[0].client.applied.clear();
        ids.iter().for_each(|&id| rig.write(id).body().x = x);
        rig.step();
        assert!((9..=15).contains(&rig.peers[0].client.applied.len()));
        for update in &rig.peers[0].client.applied {
            assert_eq!(update.after.x(), x);
            updates[row(update.id).row()] += 1;
        }
    }
    assert!(updates.iter().all(|count| (29..=31).contains(count)), "{updates:?}");
    rig.steps(4);
    assert!(ids.iter().all(|&id| rig.seen(id).x() == 100));
}

#[test]
fn force_does_not_wait_for_an_actors_turn() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.source.set_update_rate(row(id), Some(0.0));
    rig.write(id).body().x = 1;
    rig.steps(50);
    assert_eq!(rig.seen(id).x(), 0);
    rig.source.force_update(row(id));
    rig.step();
    assert_eq!(rig.seen(id).x(), 1);
}

#[test]
fn a_new_receiver_brings_the_copies_of_an_old_one_up_to_date() {
    let mut rig = Rig::new(1);
    let id = rig.spawn(Actor::geared());
    rig.write(id).gear().items.extend([1, 2, 3].map(|key| (key, "old".to_string())));
    rig.write(id).gear().ammo = 7;
    rig.show(0, id, Facts::new().owner(true));
    rig.settle();

    rig.peers[0].sender = Sender::new();
    rig.peers[0].receiver = Receiver::new(&rig.registry, ReceiverConfig::default());
    rig.peers[0].client.changes.clear();
    let gear = rig.write(id).gear();
    gear.items.remove(&1);
    gear.items.insert(2, "new".into());
    gear.ammo = 8;
    rig.show(0, id, Facts::new());
    rig.settle();
    let expected = Gear { ammo: 7, ..rig.actors[&id].gear.clone().unwrap() };
    assert_eq!(rig.seen(id).gear, Some(expected));
    let keys = rig.peers[0].client.changes.iter().map(|change| change.key::<u16>().copied());
    assert_eq!(keys.collect::<Vec<_>>(), [Some(1), Some(2)]);
}

#[test]
fn a_chunk_older_than_one_that_was_not_acknowledged_is_refused() {
    let (mut rig, id) = Rig::holding(Actor::at(0));
    rig.peers[0].faults = Faults { timeout: 1000, ..Faults::DEAD };
    for x in [1, 2] {
        rig.write(id).body().x = x;
        rig.step();
    }
    let Peer { receiver, client, sent, .. } = &mut rig.peers[0];
    assert_eq!(receiver.read(sent[2].tick, &sent[2].chunk, client), Ok(Intake::Taken));
    receiver.unacknowledged(sent[2].tick);
    assert_eq!(receiver.read(sent[1].tick, &sent[1].chunk, client), Ok(Intake::Refused));
}

#[test]
fn a_shadow_hears_of_the_authoritys_own_changes() {
    let mut rig = Rig::new(0);
    let index = row(rig.spawn(Actor::default()));
    rig.step();
    let (mut gear, mut shadow, mut keys) = (Gear::default(), Gear::default(), vec![]);
    let edits: [fn(&mut Gear); 4] = [
        |gear| drop(gear.items.insert(1, "rope".into())),
        |gear| (gear.ammo, gear.name) = (3, "pack".into()),
        |gear| drop(gear.orders.insert(2, "hold".into())),
        |gear| drop(gear.items.remove(&1)),
    ];
    for edit in edits {
        edit(&mut gear);
        rig.source.capture_observed(index, rig.ids[GEAR], &mut gear, &mut shadow, &mut |change| {
            keys.push(*change.key::<u16>().unwrap());
        });
        assert_eq!(shadow, gear);
        rig.step();
    }
    assert_eq!(keys, [1, 2, 1]);
}
