//! Room to grow within one wire version.

use super::support::*;

const OFFER_AT: usize = 59;

fn offering(bits: u64) -> LinkConfig {
    LinkConfig::default().capabilities(Capabilities::from_bits(bits))
}

/// A client that has yet to send its first hello.
fn dialling(server: u64, client: u64) -> Net {
    let mut net = Net::new(with_link(|_| offering(server)), 1);
    net.client_config = offering(client);
    net.dial(perfect());
    net
}

fn agreed(net: &Net) -> [Option<u64>; 2] {
    let ends = [net.server.connection(SLOT), net.clients[0].dialer.connection()];
    ends.map(|end| end.map(|connection| connection.capabilities().to_bits()))
}

#[test]
fn both_ends_have_what_both_offered() {
    for (server, client) in [(0, 0), (0b0110, 0b0011), (u64::MAX, 1 << 63), (0, u64::MAX)] {
        let mut net = dialling(server, client);
        net.run(ms(300));
        assert_eq!(agreed(&net), [Some(server & client); 2]);
    }
}

#[test]
fn a_redial_offers_the_same() {
    let mut net = dialling(0b11, 0b10);
    net.clients[0].dialer.redial().unwrap();
    net.run(ms(300));
    assert_eq!(agreed(&net), [Some(0b10); 2]);
}

#[test]
fn an_offer_that_is_changed_on_the_way_makes_no_connection() {
    // A capability of the application, one of the link, and the last spare byte.
    for changed in [OFFER_AT + 7, OFFER_AT + 11, 127] {
        let mut net = dialling(1, 1);
        for _ in 0..20 {
            for mut hello in net.intercept(Up, Net::step) {
                hello[changed] ^= 1;
                net.inject(Up, &hello);
            }
            net.step();
        }
        assert!(net.server.stats().handshakes > 0, "the server saw nothing wrong");
        assert_eq!(agreed(&net), [None, None]);
    }
}

#[test]
fn a_cookie_serves_only_the_offer_that_earned_it() {
    let mut net = dialling(1, 1);
    net.step();
    let mut hello = net.intercept(Up, Net::step).remove(0);
    assert_ne!(hello[OFFER_AT - 20..OFFER_AT], [0; 20], "it has its cookie");
    hello[OFFER_AT + 7] = 0;
    net.inject(Up, &hello);
    net.run(ms(500));
    assert_eq!((agreed(&net), net.server.stats().handshakes), ([Some(1); 2], 1));
}

#[test]
fn an_optional_frame_is_passed_over_and_any_other_unknown_one_is_a_violation() {
    for kind in (0x84..0xc0).chain(0xc2..=0xff) {
        let (mut link, mut payload) = (Link::new(&LinkConfig::default(), ms(0)).unwrap(), vec![]);
        link.read_body(ms(0), PacketNumber::new(0), &[kind, 0, 2, 0x83, 0x83, 0xc1, 7], |bytes| {
            payload = bytes.to_vec();
            Disposition::Accept
        });
        let expected = match kind {
            0xa0..0xc0 => (None, vec![7]),
            _ => (Some(&CloseReason::Violation(Violation::Malformed)), vec![]),
        };
        assert_eq!((link.close_reason(), payload), expected, "{kind:x}");
    }
}

#[test]
fn an_optional_frame_that_is_cut_short_is_a_violation() {
    let mut link = Link::new(&LinkConfig::default(), ms(0)).unwrap();
    link.read_body(ms(0), PacketNumber::new(0), &[0xa0, 0, 2, 0xc0], |_| Disposition::Accept);
    assert_eq!(link.close_reason(), Some(&CloseReason::Violation(Violation::Malformed)));
}
