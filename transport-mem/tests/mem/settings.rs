use crate::support::*;
use repnet_netcore::transport::Transport;
use repnet_transport_mem::{BadNetwork, Direction, MemTransport};

#[test]
fn nonsense_conditions_are_refused_by_name() {
    let mut link = Link::new(Direction::Outgoing, perfect(), 1);
    for (conditions, setting) in [
        (perfect().loss(f64::NAN), "loss"),
        (perfect().burst_loss(-0.1, 2), "burst_loss"),
        (perfect().burst_loss(0.1, 0.5), "burst_loss"),
        (perfect().burst_loss(0.1, f64::INFINITY), "burst_loss"),
        (perfect().duplicates(2.0), "duplicates"),
        (perfect().reordering(f64::INFINITY), "reordering"),
        (perfect().full(1.5), "full"),
        (perfect().bandwidth(0, 100), "bandwidth"),
        (perfect().max_datagram_bytes(0), "max_datagram_bytes"),
    ] {
        assert_eq!(link.control.set(conditions.clone()).unwrap_err().setting(), setting);
        let error = BadNetwork::new(MemTransport::listen(), conditions, 1).unwrap_err();
        assert_eq!(error.setting(), setting);
    }
    assert_eq!(link.step(0, [1]), [1]);
    let error = perfect().loss(2.0).validate().unwrap_err();
    assert_eq!(error.to_string(), "loss must be a chance from 0 to 1, not 2");
}

#[test]
fn a_transport_setting_out_of_range_is_refused_by_name() {
    let builder = MemTransport::builder;
    assert_eq!(builder().queue_depth(0).listen().unwrap_err().setting(), "queue_depth");
    let error = builder().max_datagram_bytes(65_536).listen().unwrap_err();
    assert_eq!(error.setting(), "max_datagram_bytes");
}

#[test]
fn the_largest_datagram_is_stated_and_a_larger_one_is_lost() {
    fn holds_to_500(mut server: MemTransport, mut client: impl Transport) {
        assert_eq!(client.max_datagram_bytes(server.address()), 500);
        for len in [501, 500] {
            client.send(NOW, &numbered(server.address(), [len as u32], len)).unwrap();
        }
        assert!(matches!(drain(&mut server)[..], [(_, 500)]));
    }
    let small = MemTransport::builder().max_datagram_bytes(500).listen().unwrap();
    let client = small.connector().connect();
    holds_to_500(small, client);
    let link = Link::new(Direction::Outgoing, perfect().max_datagram_bytes(500), 1);
    holds_to_500(link.server, link.client);
}
