use crate::support::*;
use allocation_counter::measure;
use repnet_netcore::transport::{Datagrams, Transport};
use repnet_transport_udp::UdpTransport;

#[test]
fn a_further_client_holds_no_buffer_and_a_steady_tick_allocates_nothing() {
    let (mut server, mut first) = pair();
    let peer = introduce(&mut server, &mut first);
    let (mut outgoing, mut incoming) = (Datagrams::new(), Datagrams::new());
    (0..8).for_each(|_| outgoing.push(peer, &[1; 500]));
    (0..80).for_each(|_| incoming.push(peer, &[1; 500]));

    let mut clients = Vec::with_capacity(1);
    let opening = measure(|| {
        clients.push(UdpTransport::connect(server.local_addr()).unwrap());
        clients[0].receive(NOW, &mut incoming).unwrap();
    });
    assert_eq!(opening.bytes_current, 0);

    let ticks = measure(|| {
        for _ in 0..10 {
            incoming.clear();
            assert_eq!(server.send(NOW, &outgoing).unwrap(), 8);
            first.receive(NOW, &mut incoming).unwrap();
        }
    });
    assert_eq!(ticks.count_total, 0);
}
