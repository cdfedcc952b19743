use crate::support::*;
use repnet_netcore::transport::{Datagrams, Transport};
use repnet_transport_mem::{BadNetwork, MemTransport};

#[test]
fn a_client_that_stops_reading_loses_only_its_own_datagrams() {
    let mut server = MemTransport::builder().queue_depth(4).listen().unwrap();
    let (mut stalled, mut reading) = (server.connector().connect(), server.connector().connect());
    for number in 0..20 {
        let mut batch = numbered(stalled.address(), [number], 4);
        batch.push(reading.address(), &number.to_le_bytes());
        assert_eq!(server.send(NOW, &batch).unwrap(), 2);
        assert_eq!(drain(&mut reading), [(server.address(), number)]);
    }
    assert_eq!(drain(&mut stalled).len(), 4);
}

#[test]
fn a_full_client_is_told_exactly_what_was_taken() {
    let mut server = MemTransport::builder().queue_depth(2).listen().unwrap();
    let mut client = server.connector().connect();
    assert_eq!(client.send(NOW, &numbered(server.address(), 0..200, 4)).unwrap(), 128);
    assert_eq!(send(&mut client, server.address(), 999), 0);
    assert!(drain(&mut server).into_iter().map(|(_, number)| number).eq(0..128));
}

#[test]
fn floods_do_not_crowd_out_a_quiet_client() {
    let mut server = MemTransport::listen();
    let mut flooders: Vec<_> = (0..7).map(|_| server.connector().connect()).collect();
    let mut quiet = server.connector().connect();
    let flood = numbered(server.address(), 0..1000, 4);
    for number in 0..10 {
        flooders.iter_mut().for_each(|flooder| drop(flooder.send(NOW, &flood)));
        assert_eq!(send(&mut quiet, server.address(), number), 1);
        // The server reads far less than is offered.
        let heard = (0..2).any(|_| {
            let mut batch = Datagrams::new();
            server.receive(NOW, &mut batch).unwrap();
            batch.iter().any(|(peer, _)| peer == quiet.address())
        });
        assert!(heard);
    }
}

#[test]
fn delayed_datagrams_wait_in_order_for_a_full_transport() {
    let mut server = MemTransport::builder().queue_depth(1).listen().unwrap();
    let conditions = perfect().latency(ms(10));
    let mut client = BadNetwork::new(server.connector().connect(), conditions, 1).unwrap();
    client.send(NOW, &numbered(server.address(), 0..300, 4)).unwrap();
    let mut arrived = Vec::new();
    for _ in 0..5 {
        drain_at(&mut client, ms(10));
        arrived.extend(drain(&mut server).into_iter().map(|(_, number)| number));
    }
    assert!(arrived.into_iter().eq(0..300));
}
