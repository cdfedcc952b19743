//! The examples of the wire manual are what the code sends.

use super::support::*;
use repnet_netcore::secure::token::{Claims, TokenKey};
use std::io;
use std::sync::{Arc, Mutex};

const MANUAL: &str = include_str!("../../../../docs/wire/link.md");

fn example(name: &str) -> Vec<u8> {
    let lines = MANUAL.lines().skip_while(|line| line.strip_prefix("# ") != Some(name)).skip(1);
    let words = lines.take_while(|&line| line != "```").filter_map(|line| line.split(' ').next());
    let hex: String = words.collect();
    assert!(!hex.is_empty(), "the manual has no example named {name}");
    from_hex(&hex)
}

/// Holds the one datagram that is under way.
#[derive(Clone, Default)]
struct Wire(Arc<Mutex<Option<Vec<u8>>>>);

impl Wire {
    #[track_caller]
    fn assert_holds(&self, name: &str) {
        assert_eq!(*self.0.lock().unwrap(), Some(example(name)), "{name}");
    }
}

impl Transport for Wire {
    fn send(&mut self, _: Duration, batch: &Datagrams) -> io::Result<usize> {
        for (_, datagram) in batch.iter() {
            assert_eq!(self.0.lock().unwrap().replace(datagram.to_vec()), None);
        }
        Ok(batch.len())
    }

    fn receive(&mut self, _: Duration, batch: &mut Datagrams) -> io::Result<()> {
        if let Some(datagram) = self.0.lock().unwrap().take() {
            batch.push(7.into(), &datagram);
        }
        Ok(())
    }

    fn server(&self) -> Option<Address> {
        Some(7.into())
    }
}

#[test]
fn the_example_connection_token_and_keys_are_exact() {
    let mut secrets = [0; 5 * 32];
    Entropy::seeded(1).fill(&mut secrets).unwrap();
    assert_eq!(example("secrets"), secrets);

    let (entropy, wire) = (Entropy::seeded(1), Wire::default());
    let key = ServerKey::generate_with(&entropy).unwrap();
    let mut server =
        Listener::with_entropy(ListenerConfig::default(), key.clone(), entropy.clone()).unwrap();
    server.add_transport(wire.clone());
    let (config, pin) = (LinkConfig::default(), Some(key.public()));
    let mut client =
        Dialer::with_entropy(Box::new(wire.clone()), config, pin, entropy.clone()).unwrap();

    for (hello, answer) in [("hello", "cookie"), ("hello with cookie", "welcome")] {
        client.flush(ms(0)).unwrap();
        wire.assert_holds(hello);
        server.receive(ms(0), |_, _| Disposition::Accept).unwrap();
        wire.assert_holds(answer);
        client.receive(ms(0), |_| Disposition::Accept).unwrap();
    }
    client.connection_mut().unwrap().link_mut().push(LANE, b"hi").unwrap();
    client.send_due(ms(0)).unwrap();
    wire.assert_holds("client packet");

    server.receive(ms(0), |_, _| Disposition::Accept).unwrap();
    let ([slot], outbox) = server.parts() else { panic!("no connection") };
    let connection = slot.connection_mut().unwrap();
    connection.link_mut().take(LANE);
    connection.send_packet(ms(20), Packet::new(b"state"), outbox);
    server.flush(ms(20)).unwrap();
    wire.assert_holds("server packet");

    client.receive(ms(20), |_| Disposition::Accept).unwrap();
    client.connection_mut().unwrap().link_mut().close(ms(20), b"bye");
    client.send_due(ms(20)).unwrap();
    wire.assert_holds("close");

    let token_key = TokenKey::generate_with(&entropy).unwrap();
    let claims = Claims::new(42, 1_800_000_000).with_data(b"blue");
    let token = token_key.issue_with(&claims, "game.example:7777", key.public(), &entropy).unwrap();
    assert_eq!(token.to_bytes(), example("token"));
    assert_eq!(key.to_bytes(), example("saved server key"));
    assert_eq!(token_key.to_bytes(), example("saved token key"));
}

#[test]
fn the_example_bodies_are_exact() {
    let new_link = || Link::new(&LinkConfig::default(), ms(0)).unwrap();
    let pass = |from: &mut Link, to: &mut Link, now, packet, name| {
        let mut body = Vec::new();
        let number = from.write_body(now, packet, &mut body).unwrap().number();
        assert_eq!(body, example(name), "{name}");
        to.read_body(now, number, &body, |_| Disposition::Accept);
    };
    let (mut client, mut server) = (new_link(), new_link());
    client.push(LANE, b"hi").unwrap();
    pass(&mut client, &mut server, ms(0), Packet::new(&[]).lane_bytes(3), "client packet, body");
    server.take(LANE);
    pass(&mut server, &mut client, ms(20), Packet::new(b"state"), "server packet, body");
    client.close(ms(20), b"bye");
    pass(&mut client, &mut server, ms(20), Packet::new(&[]), "close, body");

    let mut receiver = new_link();
    receiver.write_body(ms(0), Packet::new(&[]), &mut Vec::new()).unwrap();
    for number in [0, 1, 2, 5, 7].map(PacketNumber::new) {
        receiver.read_body(ms(0), number, &[0xc1], |_| Disposition::Accept);
    }
    pass(&mut receiver, &mut client, ms(0), Packet::new(&[]), "ack with gaps, body");
}
