use crate::support::*;
use allocation_counter::measure;
use repnet_netcore::transport::{Datagrams, Transport};
use repnet_transport_mem::{BadNetwork, Direction, MemTransport};
use std::time::Duration;

#[test]
fn an_idle_client_takes_a_few_kilobytes_and_a_dropped_one_none() {
    let mut server = MemTransport::listen();
    let mut come_and_go = || {
        let clients: Vec<_> = (0..1024).map(|_| server.connector().connect()).collect();
        drain(&mut server);
        drop(clients);
        drain(&mut server);
    };
    let first = measure(&mut come_and_go);
    assert!(first.bytes_max < 1024 * 5000, "{first:?}");
    // What stays is the server's tables, at the size that they grew to.
    let later = measure(|| (0..4).for_each(|_| come_and_go()));
    assert!(first.bytes_current + later.bytes_current < 1024 * 400, "{first:?} {later:?}");
}

#[test]
fn a_steady_tick_allocates_nothing() {
    for conditions in [perfect(), perfect().latency(ms(50)).bandwidth(1_000_000, 64_000)] {
        let mut server = MemTransport::listen();
        let wrap = |seed| BadNetwork::new(server.connector().connect(), conditions.clone(), seed);
        let mut clients: Vec<_> = (0..50).map(|seed| wrap(seed).unwrap()).collect();
        let (mut down, up) = (Datagrams::new(), numbered(server.address(), [0], 40));
        for client in &clients {
            (0..3).for_each(|_| down.push(client.inner().address(), &[0; 1000]));
        }
        let (mut arrived, mut count) = (Datagrams::new(), 0);
        let mut tick = |tick: u64| {
            let now = ms(33 * tick);
            server.send(now, &down).unwrap();
            for client in &mut clients {
                arrived.clear();
                client.receive(now, &mut arrived).unwrap();
                client.send(now, &up).unwrap();
            }
            server.receive(now, &mut arrived).unwrap();
            count = arrived.len();
        };
        (0..10).for_each(&mut tick);
        assert_eq!(measure(|| (10..400).for_each(&mut tick)).count_total, 0);
        assert_eq!(count, 3 + 50);
    }
}

#[test]
fn a_burst_leaves_little_behind_and_what_is_under_way_meanwhile_arrives_in_order() {
    let conditions = perfect().latency(ms(200)).bandwidth(10_000_000, 10_000_000);
    let mut server = MemTransport::listen();
    let mut client = BadNetwork::new(server.connector().connect(), conditions, 1).unwrap();
    let (mut sent, mut received) = (0u32, 0u32);
    let mut tick = |tick: u64, count: u32| {
        let (now, mut batch) = (ms(33 * tick), Datagrams::new());
        for _ in 0..count {
            batch.push(server.address(), &sent.to_le_bytes().repeat(250));
            sent += 1;
        }
        assert_eq!(client.send(now, &batch).unwrap(), batch.len());
        while {
            batch.clear();
            server.receive(now, &mut batch).unwrap();
            !batch.is_empty()
        } {
            for (_, datagram) in batch.iter() {
                assert_eq!(datagram, received.to_le_bytes().repeat(250));
                received += 1;
            }
        }
    };
    let burst = measure(|| tick(0, 3000)).bytes_current;
    let left = burst + measure(|| (1..400).for_each(|now| tick(now, 2))).bytes_current;
    assert!(left < burst / 50, "{left} B are left of {burst}");
    (400..410).for_each(|now| tick(now, 0));
    assert_eq!(received, sent);
}

#[test]
fn what_never_arrives_cannot_pile_up_without_bound() {
    for (conditions, held) in [(perfect().latency(Duration::MAX), 0), (perfect(), usize::MAX)] {
        let mut link = Link::new(Direction::Outgoing, conditions, 1);
        link.control.hold_next(Direction::Outgoing, held);
        let batch = numbered(link.server.address(), 0..100, 60_000);
        (0..12).for_each(|_| assert_eq!(link.client.send(ms(1), &batch).unwrap(), 100));
        let traffic = link.control.traffic(Direction::Outgoing);
        assert!(traffic.offered_bytes() > 64 << 20);
        assert!(traffic.offered_bytes() - traffic.dropped_bytes() <= 64 << 20);
    }
}
