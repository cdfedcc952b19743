//! When not everything fits.

use crate::rig::*;
use repnet_netcore::ActorId;
use repnet_reppropagate::Removal;

fn crowd(actors: u32) -> (Rig, Vec<ActorId>) {
    let mut rig = Rig::new(1);
    let ids = (0..actors).map(|x| rig.spawn_for_all(Actor::at(x))).collect();
    rig.settle();
    rig.peers[0].client.applied.clear();
    (rig, ids)
}

/// By steps that no forecast can guess, so that every update takes a few bytes.
fn move_all(rig: &mut Rig, ids: &[ActorId]) {
    let mut dice = oorandom::Rand32::new(rig.now.get());
    for &id in ids {
        let (body, [x, y, yaw]) = (rig.write(id).body(), [(); 3].map(|()| dice.rand_range(1..64)));
        (body.x, body.y, body.yaw) = (body.x + x, body.y + y, (body.yaw + yaw as u16) % 4096);
    }
    rig.step();
}

#[test]
fn update_counts_follow_the_weights_and_nobody_starves() {
    const ALLOWANCE: usize = 270;
    let (mut rig, ids) = crowd(1000);
    let class = |id: ActorId| row(id).row() % 3;
    rig.weights = ids.iter().map(|&id| (row(id), [1.0, 2.0, 4.0][class(id)])).collect();
    (rig.peers[0].allowance_bytes, rig.peers[0].overhead_bytes) = (Some(ALLOWANCE), 2);
    let (mut last, mut waits) = (vec![rig.now; ids.len()], [vec![], vec![], vec![]]);
    for tick in 0..400 {
        move_all(&mut rig, &ids);
        let staged = rig.peers[0].staged;
        assert!(staged.is_backlogged() && (ALLOWANCE..ALLOWANCE + 16).contains(&staged.bytes()));
        for update in rig.peers[0].client.applied.drain(..) {
            let since = std::mem::replace(&mut last[row(update.id).row()], update.tick);
            waits[class(update.id)].extend((tick >= 100).then(|| update.tick.since(since) as f64));
        }
    }
    let counts = waits.each_ref().map(|waits| waits.len() as f64);
    assert!((40.0..70.0).contains(&(counts.iter().sum::<f64>() / 300.0)), "{counts:?}");
    assert!((counts[1] / counts[0] - 2.0).abs() < 0.2, "{counts:?}");
    assert!((counts[2] / counts[0] - 4.0).abs() < 0.4, "{counts:?}");
    for (class, waits) in waits.iter().enumerate() {
        let limit = 3.0 * waits.iter().sum::<f64>() / waits.len() as f64;
        let mut open = last.iter().skip(class).step_by(3).map(|&last| rig.now.since(last) as f64);
        assert!(waits.iter().all(|&wait| wait <= limit) && open.all(|wait| wait <= limit));
    }
}

#[test]
fn when_all_fits_all_goes_and_no_weight_is_asked_for() {
    let (mut rig, ids) = crowd(100);
    for &id in &ids {
        rig.source.capture(row(id), rig.ids[BODY], &mut Body { y: 1, ..Body::default() });
    }
    rig.source.commit();
    let room = rig.peers[0].room().allowance_bytes(Some(1000));
    let sender = &mut rig.peers[0].sender;
    let staged = sender.stage(&rig.source, &mut rig.encoder, room, &mut |_| unreachable!());
    assert!(!staged.is_backlogged() && sender.waiting() == 0);
}

#[test]
fn with_no_allowance_changes_are_kept_for_later() {
    let (mut rig, ids) = crowd(10);
    rig.peers[0].allowance_bytes = Some(0);
    move_all(&mut rig, &ids);
    rig.steps(100);
    assert_eq!((rig.peers[0].staged.bytes(), rig.peers[0].sender.waiting()), (0, 10));
    assert!(rig.peers[0].staged.is_backlogged());
    rig.peers[0].allowance_bytes = Some(1);
    rig.steps(10);
    assert!(rig.peers[0].client.actors == rig.actors);
}

#[test]
fn removals_and_required_actors_go_first() {
    let (mut rig, mut ids) = crowd(200);
    rig.peers[0].allowance_bytes = Some(40);
    let (destroyed, required) = (ids.pop().unwrap(), ids[150]);
    rig.weights.insert(row(required), 1e-3);
    (0..5).for_each(|_| move_all(&mut rig, &ids));
    let call = rig.now;
    rig.require(0, required);
    rig.end(destroyed, Removal::Destroyed, false);
    move_all(&mut rig, &ids);
    assert!(rig.peers[0].receiver.covers(required, call));
    assert!(!rig.peers[0].client.actors.contains_key(&destroyed));
}

#[test]
fn a_weight_that_is_not_a_positive_number_only_goes_last() {
    let (mut rig, ids) = crowd(5);
    rig.weights =
        ids.iter().map(|&id| row(id)).zip([f32::NAN, -1.0, 0.0, 1.0, f32::INFINITY]).collect();
    rig.peers[0].allowance_bytes = Some(1);
    move_all(&mut rig, &ids);
    rig.settle();
    let order = rig.peers[0].client.applied.iter().map(|update| row(update.id).get());
    assert_eq!(order.collect::<Vec<_>>(), [4, 3, 0, 1, 2]);
}

#[test]
fn a_transfer_and_ordinary_updates_both_advance_on_any_allowance() {
    for allowance in [10, 400] {
        let (mut rig, ids) = crowd(200);
        rig.peers[0].allowance_bytes = Some(allowance);
        let large = rig.spawn_for_all(Actor::geared());
        rig.write(large).gear().name = "x".repeat(5000);
        let mut ticks = 0;
        while !rig.peers[0].client.actors.contains_key(&large) {
            move_all(&mut rig, &ids);
            ticks += 1;
            assert!(ticks < 400);
        }
        assert!(rig.peers[0].client.applied.len() >= ticks / 2);
    }
}

/// How many updates a crowd of moving actors gets in 200 ticks, while `disturb` runs in each.
fn live_updates(allowance: usize, mut disturb: impl FnMut(&mut Rig)) -> f64 {
    let (mut rig, ids) = crowd(200);
    rig.peers[0].allowance_bytes = Some(allowance);
    for _ in 0..200 {
        disturb(&mut rig);
        move_all(&mut rig, &ids);
    }
    rig.peers[0].client.applied.iter().filter(|update| ids.contains(&update.id)).count() as f64
}

fn tear_off(rig: &mut Rig, count: usize, name_bytes: usize) {
    for _ in 0..count {
        let id = rig.spawn_for_all(Actor::geared());
        rig.write(id).gear().name = "x".repeat(name_bytes);
        rig.end(id, Removal::TornOff, false);
    }
}

#[test]
fn last_states_of_any_size_leave_live_actors_half_of_any_allowance() {
    for (allowance, name_bytes) in [(200, 0), (60, 200), (200, 3000)] {
        let alone = live_updates(allowance / 2, |_| {});
        let share = live_updates(allowance, |rig| tear_off(rig, 10, name_bytes)) / alone;
        assert!(share > 0.9, "{share} of half of {allowance} B, beside {name_bytes} B");
    }
}

#[test]
fn required_state_and_last_states_together_leave_live_actors_half() {
    for ending in [0, 10] {
        let mut resting = vec![];
        let disturbed = live_updates(200, |rig| {
            resting.resize_with(1000, || rig.spawn_for_all(Actor::at(0)));
            resting.iter().for_each(|&id| rig.require(0, id));
            tear_off(rig, ending, 0);
        });
        let share = disturbed / live_updates(100, |_| {});
        assert!((0.9..1.5).contains(&share), "{share} of half, with {ending} ending in each tick");
    }
}

#[test]
fn last_states_hold_up_neither_required_state_nor_a_large_live_actor() {
    let (mut rig, ids) = crowd(200);
    rig.peers[0].allowance_bytes = Some(400);
    tear_off(&mut rig, 100, 50_000);
    move_all(&mut rig, &ids[1..]);
    let (large, call) = (rig.spawn_for_all(Actor::geared()), rig.now);
    rig.write(large).gear().name = "x".repeat(2000);
    rig.require(0, ids[0]);
    (0..2).for_each(|_| move_all(&mut rig, &ids[1..]));
    assert!(rig.peers[0].receiver.covers(ids[0], call));
    (0..40).for_each(|_| move_all(&mut rig, &ids[1..]));
    assert!(rig.peers[0].client.actors.contains_key(&large));
}

#[test]
fn last_states_get_all_of_an_allowance_that_live_actors_leave() {
    let mut rig = Rig::new(1);
    rig.peers[0].allowance_bytes = Some(200);
    tear_off(&mut rig, 200, 0);
    for _ in 0..10 {
        rig.step();
        assert!((200..240).contains(&rig.peers[0].staged.bytes()));
    }
}

#[test]
fn live_actors_leave_last_states_their_half() {
    let arrived = |allowance, movers| {
        let (mut rig, ids) = crowd(movers);
        rig.peers[0].allowance_bytes = Some(allowance);
        tear_off(&mut rig, 3000, 0);
        (0..100).for_each(|_| move_all(&mut rig, &ids));
        let events = rig.peers[0].client.events.iter();
        events.filter(|event| matches!(event, Event::Removed(..))).count() as f64
    };
    let share = arrived(400, 500) / arrived(400, 0);
    assert!((0.45..0.6).contains(&share), "{share}");
}
