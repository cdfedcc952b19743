//! Freezes, reconnections and changes of address.

use crate::support::*;
use repnet::transport::{BadNetwork, Datagrams, Transport};

#[test]
fn a_client_that_freezes_for_just_under_the_timeout_recovers_without_a_burst() {
    let (mut net, client) = pair(perfect(), 0);
    let sent = |net: &Harness| net.link(client).traffic(Up).offered_bytes();
    (0..4).for_each(|number| _ = net.ask(client, Ask(number, text(60_000))).unwrap());
    net.tick();
    net.freeze(client, true);
    let mut seen = net.watch_server(10 * SECOND - 3);
    net.freeze(client, false);
    for _ in 0..5 * SECOND {
        let before = sent(&net);
        seen.extend(net.watch_server(1));
        assert!(sent(&net) - before < 12_000);
    }
    assert_eq!((numbers(&seen), seen.len()), (vec![0, 1, 2, 3], 4));
    assert_eq!(drain(net.client(client)), []);
}

#[test]
fn a_server_that_freezes_for_just_under_the_timeout_recovers_without_a_burst() {
    let (mut net, client) = pair(perfect(), 0);
    let sent = |net: &Harness| net.link(client).traffic(Down).offered_bytes();
    (0..4).for_each(|number| _ = net.tell(client, Tell(number, text(60_000))).unwrap());
    net.tick();
    for _ in 0..10 * SECOND - 3 {
        let now = net.now();
        net.client_end(client).send(now).unwrap();
        net.client_end(client).receive(now).unwrap();
        net.skip(TICK);
    }
    let mut seen = Vec::new();
    for _ in 0..10 * SECOND {
        let before = sent(&net);
        seen.extend(net.watch(client, 1));
        assert!(sent(&net) - before < 7000);
    }
    assert_eq!((numbers(&seen), seen.len()), (vec![0, 1, 2, 3], 4));
    assert_eq!(drain(net.server()), []);
}

#[test]
fn a_freeze_of_an_hour_is_one_timeout_at_each_end() {
    let (mut net, client) = pair_with(server().resume_grace(Duration::ZERO), &Limits::default());
    net.skip(Duration::from_secs(3600));
    let mut seen = net.watch(client, 20 * SECOND);
    seen.retain(|seen| !matches!(seen, Seen::Removed(_)));
    assert_eq!(seen, [Seen::Left(LeaveReason::TimedOut)]);
    assert_eq!(drain(net.server()), [Seen::Left(LeaveReason::TimedOut)]);
}

#[test]
fn time_that_goes_backwards_does_no_harm() {
    let (mut net, client) = pair(perfect(), 0);
    net.run(3 * SECOND);
    for (number, now) in (0..).zip([ms(1000), Duration::ZERO, ms(2000), ms(1)]) {
        net.tell(client, Tell(number, text(0))).unwrap();
        net.ask(client, Ask(number, text(0))).unwrap();
        net.server_end().send(now).unwrap();
        net.client_end(client).send(now).unwrap();
        net.client_end(client).receive(now).unwrap();
        net.server_end().receive(now).unwrap();
    }
    let calls = [0, 1, 2, 3].map(|number| Seen::Call(number, 0, None));
    assert_eq!(net.watch(client, SECOND), calls);
    assert_eq!(drain(net.server()), calls);
}

#[test]
fn packets_of_an_old_connection_do_nothing_to_a_new_one_from_the_same_address() {
    let mut net = Harness::new(&protocol());
    let returning = net.admit(client().retry());
    let (kept, doomed) = (net.spawn(Pair::default()), net.spawn(Pair::default()));
    net.watch(returning, 2);
    [Up, Down].into_iter().for_each(|way| net.link(returning).hold_next(way, usize::MAX));
    net.write(kept, 1, 1);
    net.spawn(Pair { p: 2, q: 2 });
    net.tell(returning, Tell(1, text(0))).unwrap();
    net.ask(returning, Ask(1, text(0))).unwrap();
    net.run_until(|net| drain(net.client(returning)).contains(&Seen::Suspended));
    [Up, Down].into_iter().for_each(|way| net.link(returning).hold_next(way, 0));
    net.write(kept, 3, 3);
    net.server().destroy(doomed).unwrap();
    assert!(net.watch(returning, 2 * SECOND).contains(&Seen::Resumed));
    assert_eq!(drain(net.server()), [Seen::Suspended, Seen::Resumed]);

    assert!([Up, Down].into_iter().all(|way| net.link(returning).release_held(way) > 0));
    assert_eq!((net.watch(returning, SECOND), drain(net.server())), (vec![], vec![]));
    let fresh = net.admit(client());
    let [ours, theirs] = [returning, fresh].map(|client| {
        let pairs = net.client(client).iter::<Pair>().map(|(actor, pair)| (actor, pair.p));
        std::collections::BTreeMap::from_iter(pairs)
    });
    assert!(ours == theirs && ours.len() == 2 && ours[&kept] == 3);
}

#[test]
fn a_connection_follows_its_client_to_a_new_address_and_ignores_a_replay_from_a_third() {
    let (mut net, door) = with_side_door(server());
    let (transport, mut third) = (door.connect(), door.connect());
    let rebinder = transport.rebinder().unwrap();
    let transport = BadNetwork::new(transport, perfect().latency(ms(50)), 0).unwrap();
    let link = transport.control();
    let mut client = client().connect(transport).unwrap();
    let (mut seen, mut old) = (Vec::new(), Datagrams::new());
    for tick in 0..200 {
        if let Some(number) = u8::checked_sub(tick, 30).filter(|&number| number < 100) {
            client.world_mut().message(To::Server, Ask(number, text(500))).unwrap();
            net.server().message(To::All, Tell(number, text(500))).unwrap();
        }
        match tick {
            // One is a copy of a packet that arrived, and one is a packet that never did.
            40 => link.hold_next(Up, 2),
            45 => {
                old = link.take_held(Up);
                let (server, datagram) = old.get(0).unwrap();
                link.inject(Up, server, datagram);
            }
            60 => _ = rebinder.rebind().unwrap(),
            90 => assert_eq!(third.send(net.now(), &old).unwrap(), 2),
            _ => {}
        }
        client.send(net.now()).unwrap();
        net.tick();
        client.receive(net.now()).unwrap();
        seen.extend(drain(client.world_mut()));
    }
    assert_eq!(numbers(&seen), Vec::from_iter(0..100));
    let heard = drain(net.server());
    assert_eq!((numbers(&heard), heard.len()), (Vec::from_iter(0..100), 101));
    let mut answers = Datagrams::new();
    third.receive(net.now(), &mut answers).unwrap();
    assert!(answers.is_empty());
}
