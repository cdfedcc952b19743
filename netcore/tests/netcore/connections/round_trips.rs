//! What a peer's word on its ack delay can do to the round trip (RFC 9002 §5.3).

use super::support::*;

/// The estimate after some exchanges, each of which has a time on the path and a time for which the
/// peer says that it held the ack. A liar says so of time that was spent on the path.
fn estimate(exchanges: impl IntoIterator<Item = (u64, u64)>) -> Duration {
    let config = LinkConfig::default();
    let [mut sender, mut peer] = [(); 2].map(|()| Link::new(&config, ms(0)).unwrap());
    let (mut body, mut now, mut peers_now) = (Vec::new(), ms(0), ms(0));
    for (elapsed, held) in exchanges {
        let sent = sender.write_body(now, Packet::new(b"x"), &mut body).unwrap();
        peer.read_body(peers_now, sent.number(), &body, |_| Disposition::Accept);
        (now, peers_now) = (now + ms(elapsed), peers_now + ms(held));
        let ack = peer.write_body(peers_now, Packet::new(&[]), &mut body).unwrap();
        sender.read_body(now, ack.number(), &body, |_| Disposition::Accept);
    }
    sender.round_trip()
}

#[test]
fn the_round_trip_leaves_out_the_time_that_an_ack_was_held() {
    assert_eq!(estimate([(80, 0), (280, 200), (90, 10)]), ms(80));
}

#[test]
fn a_peer_cannot_talk_its_round_trip_below_the_least_that_was_timed() {
    for claimed in [1, 199, 200, 201, 5000] {
        assert_eq!(estimate([(200, claimed)]), ms(200));
        assert_eq!(estimate([(200, claimed); 50]), ms(200));
    }
}

#[test]
fn no_more_than_a_second_is_put_down_to_the_peer() {
    assert_eq!(estimate([(80, 0), (1880, 1800)]), ms(180));
}
