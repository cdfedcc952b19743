use crate::support::*;
use repnet_netcore::transport::conformance::check;
use repnet_transport_mem::{BadNetwork, MemTransport};

#[test]
fn the_in_memory_transport_conforms() {
    let cramped = MemTransport::builder().queue_depth(1).max_datagram_bytes(500).report_gone(true);
    let roomy = MemTransport::builder().max_datagram_bytes(65_535);
    for settings in [MemTransport::builder(), cramped, roomy] {
        check(|clients| {
            let server = settings.clone().listen().unwrap();
            let clients = (0..clients).map(|_| server.connector().connect()).collect();
            Ok((server, clients))
        })
        .unwrap();
    }
}

#[test]
fn a_bad_network_conforms_around_both_ends() {
    let awful = (perfect().loss(0.1).burst_loss(0.02, 3).duplicates(0.1).reordering(0.1))
        .latency(ms(10))
        .jitter(ms(10))
        .bandwidth(200_000, 8000)
        .full(0.3)
        .max_datagram_bytes(500);
    for conditions in [perfect(), awful] {
        check(|clients| {
            let wrap = |inner, seed| BadNetwork::new(inner, conditions.clone(), seed).unwrap();
            let server = MemTransport::builder().report_gone(true).listen().unwrap();
            let connect = |seed| wrap(server.connector().connect(), seed);
            let clients = (1..=clients as u64).map(connect).collect();
            Ok((wrap(server, 0), clients))
        })
        .unwrap();
    }
}
