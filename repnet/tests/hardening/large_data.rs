//! More than fits a packet, or a tick's budget.

use crate::support::*;
use allocation_counter::measure;

#[test]
fn joining_10_000_actors_on_a_capped_lossy_link_converges_within_the_budget() {
    let path = perfect().latency(ms(50)).loss(0.1).bandwidth(60_000, 32 << 10);
    let mut net = Harness::with_server(server().budget(50_000)).network(path, 1);
    let actors = Vec::from_iter((0..10_000).map(|p| net.spawn(Pair { p, q: 0 })));
    let (client, mut seen) = (net.connect(client()), Vec::new());
    let mut round = 0;
    while net.client(client).iter::<Pair>().count() < actors.len() {
        round += 1;
        assert!(round < 15 * SECOND as u32, "the join has stalled");
        (0..10_000).step_by(100).for_each(|p| net.write(actors[p as usize], p, round));
        seen.extend(net.watch(client, 1));
    }
    let player = net.player(client);
    let charged = net.server_end().link_stats(player).unwrap().bytes_charged;
    assert!(charged as f64 <= 50_000.0 * net.now().as_secs_f64());

    seen.extend(net.watch(client, 2 * SECOND));
    assert!(seen.iter().all(|seen| matches!(seen, Seen::Joined | Seen::Spawned(_))));
    for actor in actors {
        let copy = *net.client(client).get::<Pair>(actor).unwrap();
        assert_eq!(net.server().get::<Pair>(actor).unwrap(), &copy);
    }
}

#[test]
fn values_and_calls_of_every_size_around_a_packet_arrive_and_so_does_a_small_call_after_each() {
    let (mut net, client) = pair_with(server().budget(None), &Limits::default());
    let actor = net.spawn(Blob::default());
    net.watch(client, 2);
    for bytes in (1120..=1210).chain([100_000]) {
        net.server().get_mut::<Blob>(actor).unwrap().0 = text(bytes);
        net.tell(client, Tell(1, text(bytes))).unwrap();
        net.tell(client, Tell(2, text(0))).unwrap();
        let up_bytes = bytes.min(60_000);
        net.ask(client, Ask(1, text(up_bytes))).unwrap();
        net.ask(client, Ask(2, text(0))).unwrap();
        let ticks = if bytes > 2000 { SECOND } else { 2 };
        let calls = |bytes| [Seen::Call(1, bytes, None), Seen::Call(2, 0, None)];
        assert_eq!(net.watch(client, ticks), calls(bytes));
        assert_eq!(drain(net.server()), calls(up_bytes));
        assert!(net.client(client).get::<Blob>(actor).unwrap().0 == text(bytes));

        net.tell(client, Hint(3, text(bytes))).unwrap();
        net.ask(client, Nudge(3, text(up_bytes))).unwrap();
        assert_eq!(net.watch(client, ticks), [Seen::Call(3, bytes, None)]);
        assert_eq!(drain(net.server()), [Seen::Call(3, up_bytes, None)]);
    }
}

#[test]
fn the_game_is_told_of_a_value_or_a_call_over_the_limit_and_a_small_call_still_arrives() {
    let (mut net, client) = pair(perfect(), 0);
    let actor = net.spawn(Blob(text(5)));
    net.watch(client, 2);
    net.server().get_mut::<Blob>(actor).unwrap().0 = text(1 << 20);
    let refusal = net.tell(client, Tell(1, text(1 << 20)));
    assert!(matches!(refusal, Err(Error::Call(CallError::TooLarge { .. }))));
    net.server().call(actor, Shout(2, text(0))).unwrap();
    assert_eq!(net.watch(client, 5), [Seen::Call(2, 0, None)]);
    let seen = drain(net.server());
    assert!(matches!(seen[..], [Seen::Call(..), Seen::Warning(Warning::ActorTooLarge { .. })]));
    assert_eq!(net.client(client).get::<Blob>(actor).unwrap().0, text(5));
}

#[test]
fn large_calls_on_a_slow_rough_link_are_whole_or_absent_and_memory_stays_bounded() {
    let path = perfect().latency(ms(500)).jitter(ms(150)).loss(0.1).duplicates(0.1);
    let (mut net, client) = pair(path, 0);
    let mut seen = Vec::new();
    let memory = measure(|| {
        for number in 0..100 {
            net.tell(client, Tell(number, text(20_000))).unwrap();
            net.tell(client, Hint(number, text(10_000))).unwrap();
            seen.extend(net.watch(client, SECOND));
        }
        seen.extend(net.watch(client, 20 * SECOND));
    });
    // `watch` has checked that each is whole.
    let (reliable, unreliable): (Vec<_>, Vec<_>) =
        seen.into_iter().partition(|seen| matches!(seen, Seen::Call(_, 20_000, _)));
    assert_eq!(numbers(&reliable), Vec::from_iter(0..100));
    assert!(numbers(&unreliable).is_sorted_by(|a, b| a < b) && !unreliable.is_empty());
    assert_eq!(unreliable.len() as u64 + net.server().dropped_calls().total(), 100);
    println!("3 MB of calls took at most {} B at both ends together", memory.bytes_max);
    assert!(memory.bytes_max < 1_500_000);
}

#[test]
fn a_transport_with_500_byte_datagrams_gets_none_larger_and_everything_arrives() {
    let door = MemTransport::builder().max_datagram_bytes(500).listen().unwrap();
    let link = repnet::transport::BadNetwork::new(door.connector().connect(), perfect(), 0);
    let (control, link) = link.map(|link| (link.control(), link)).unwrap();
    let mut net = Harness::with_server(server().listen(door));
    let mut client = client().login(text(4000)).connect(link).unwrap();
    let actor = net.spawn(Blob(text(10_000)));
    let mut seen = Vec::new();
    for tick in 0..2 * SECOND {
        if tick == 20 {
            net.server().call(actor, Shout(1, text(5000))).unwrap();
            client.world_mut().message(To::Server, Ask(2, text(5000))).unwrap();
        }
        client.send(net.now()).unwrap();
        net.tick();
        client.receive(net.now()).unwrap();
        seen.extend(drain(client.world_mut()));
    }
    assert_eq!((numbers(&seen), numbers(&drain(net.server()))), (vec![1], vec![1, 2]));
    assert!(client.world().get::<Blob>(actor).unwrap().0 == text(10_000));
    // The transport loses a larger datagram, and nothing else.
    let ours = net.server_end().link_stats(client.world().local_player().unwrap()).unwrap();
    assert_eq!((ours.packets_lost, client.link_stats().unwrap().packets_lost), (0, 0));
    assert_eq!(ours.packets_sent, client.link_stats().unwrap().packets_received);
    assert!(control.traffic(Down).delivered_datagrams() > 30);
}
