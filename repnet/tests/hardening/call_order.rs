//! Calls keep their place among spawns, state, removals and kicks.

use crate::faulty::{CONTROL, Control, Faulty, PHRASES, SHARED};
use crate::support::*;

#[test]
fn a_write_a_call_and_a_destroy_in_one_tick_arrive_in_that_order() {
    for (seed, is_spawned_with_them) in (0..8).zip([false, true].into_iter().cycle()) {
        let (mut net, client) = pair(if seed < 2 { perfect() } else { rough() }, seed);
        let actor = net.spawn(Pair::default());
        let mut seen = net.watch(client, if is_spawned_with_them { 0 } else { SECOND });
        net.write(actor, 7, 0);
        net.server().call(actor, Shout(1, text(0))).unwrap();
        net.server().destroy(actor).unwrap();
        seen.extend(net.watch(client, 4 * SECOND));
        assert_eq!(seen, [Seen::Spawned(actor), Seen::Call(1, 0, Some(7)), Seen::Removed(actor)]);
    }
}

#[test]
fn calls_that_overtake_a_lost_spawn_run_once_after_it() {
    for is_named_first in [false, true] {
        let (mut net, client) = pair(perfect().latency(ms(100)), 0);
        net.run(SECOND);
        let actor = net.spawn(Pair { p: 5, q: 0 });
        net.link(client).drop_next(Down, 1);
        net.tick();
        let mut expected = vec![Seen::Spawned(actor)];
        for is_named in [is_named_first, !is_named_first] {
            expected.push(if is_named {
                net.tell(client, Introduce(actor)).unwrap();
                Seen::Introduced(true)
            } else {
                net.server().call(actor, Shout(1, text(0))).unwrap();
                Seen::Call(1, 0, Some(5))
            });
        }
        assert_eq!(net.watch(client, 3 * SECOND), expected);
    }
}

#[test]
fn a_call_on_an_actor_that_is_hidden_after_its_spawn_was_lost_runs_on_the_frozen_state() {
    let (mut net, client) = pair(perfect().latency(ms(100)), 0);
    net.run(SECOND);
    let actor = net.spawn(Pair { p: 1, q: 0 });
    net.server().call(actor, Shout(1, text(0))).unwrap();
    net.link(client).drop_next(Down, 1);
    net.tick();
    net.show(actor, client, false);
    net.write(actor, 666, 0);
    net.tell(client, Tell(2, text(0))).unwrap();

    let mut seen = Vec::new();
    for _ in 0..3 * SECOND {
        seen.extend(net.watch(client, 1));
        assert!(net.client(client).get::<Pair>(actor).ok().is_none_or(|pair| pair.p == 1));
    }
    assert_eq!(numbers(&seen), [1, 2]);
    seen.retain(|seen| *seen != Seen::Call(2, 0, None));
    assert_eq!(seen, [Seen::Spawned(actor), Seen::Call(1, 0, Some(1)), Seen::Removed(actor)]);
}

#[test]
fn a_call_before_a_kick_arrives_before_the_reason_whichever_packet_is_lost() {
    for (direction, lost) in [Down, Up].into_iter().flat_map(|way| (0..5).map(move |n| (way, n))) {
        let (mut net, client) = pair(perfect(), 0);
        let player = net.player(client);
        net.tell(client, Tell(1, text(0))).unwrap();
        net.server().kick(player, "rude").unwrap();
        drain(net.server());
        let mut seen = net.watch(client, lost);
        net.link(client).drop_next(direction, 1);
        seen.extend(net.watch(client, 3 * SECOND));
        let reason = Seen::Left(LeaveReason::Kicked("rude".into()));
        assert_eq!(seen[..2], [Seen::Call(1, 0, None), reason]);
        assert_eq!(net.server_end().connection_count(), 0);
    }
}

#[test]
fn a_kicked_client_that_never_acks_loses_its_slot_by_the_deadline() {
    let (mut net, client) = pair(perfect(), 0);
    let (player, start) = (net.player(client), net.now());
    net.link(client).set_direction(Up, perfect().loss(1.0)).unwrap();
    net.tell(client, Tell(1, text(0))).unwrap();
    net.server().kick(player, "rude").unwrap();
    drain(net.server());
    net.run_until(|net| net.server_end().connection_count() == 0);
    // The link then repeats its close for a second.
    assert!(net.now() - start < Limits::default().farewell + ms(1100));
    let reason = Seen::Left(LeaveReason::Kicked("rude".into()));
    assert_eq!(drain(net.client(client))[..2], [Seen::Call(1, 0, None), reason]);
}

#[test]
fn data_that_overtakes_the_end_of_the_join_arrives_once_and_after_it() {
    for late_tick in 0..10 {
        let mut net = Harness::new(&protocol());
        let (client, mut seen, mut actor) = (net.connect(client()), Vec::new(), None);
        for tick in 0..2 * SECOND {
            if tick == late_tick {
                net.link(client).hold_next(Down, 1);
            } else if tick == late_tick + 4 {
                net.link(client).release_held(Down);
            }
            if drain(net.server()).contains(&Seen::Joined) {
                let spawned = *actor.insert(net.spawn(Pair { p: 3, q: 0 }));
                net.server().call(spawned, Shout(1, text(0))).unwrap();
            } else if let Some(actor) = actor {
                net.write(actor, 3, tick as u32);
            }
            seen.extend(net.watch(client, 1));
        }
        assert_eq!(seen[0], Seen::Joined);
        seen.retain(|seen| !matches!(*seen, Seen::Spawned(other) if Some(other) != actor));
        assert_eq!(seen[1..], [Seen::Spawned(actor.unwrap()), Seen::Call(1, 0, Some(3))]);
    }
}

#[test]
fn a_client_that_is_not_approved_runs_nothing_and_receives_nothing() {
    let (mut net, door) = with_side_door(server().check_logins());
    let actor = net.spawn(Pair::default());
    let mut faulty = Faulty::connect(&mut net, &door);
    faulty.push(CONTROL, &PHRASES.hello);
    faulty.say(Control::login(0));
    faulty.say(Control::Loaded { map: 1 });
    for round in 0..10 {
        faulty.push(SHARED, &PHRASES.reliable);
        faulty.send_payload(&PHRASES.unreliable);
        net.write(actor, round, 0);
        net.server().call(actor, Shout(1, text(0))).unwrap();
        net.server().message(To::All, Tell(2, text(0))).unwrap();
        for said in faulty.run(&mut net, 1) {
            assert!(said.lane.is_none() && said.bytes.len() <= 12, "more than a tick: {said:?}");
        }
    }
    let events = net.server_events();
    assert!(events.iter().any(|event| matches!(event, Event::LoginRequest(_))));
    assert!(!events.iter().any(|event| matches!(event, Event::Message(_))));
    assert_eq!(net.server().dropped_calls().get(DropReason::NotJoined), 20);
}
