//! Peers that do not hold a connection's keys.

use super::support::*;
use allocation_counter::measure;
use oorandom::Rand32;
use std::io;
use std::net::IpAddr;

fn junk(random: &mut Rand32) -> Vec<u8> {
    (0..random.rand_range(0..40)).map(|_| random.rand_u32() as u8).collect()
}

fn cookie_in(answer: &[u8]) -> &[u8] {
    assert_eq!(answer[0], 0x81);
    &answer[9..]
}

#[test]
fn a_stranger_gets_fewer_bytes_than_it_sent_and_costs_no_memory() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    for round in 0..5 {
        let mut stranger = Stranger::new(&net);
        stranger.send(
            (0..1000).map(|serial| hello(WIRE_VERSION, round << 32 | serial, &[round as u8; 20])),
        );
        stranger.send([&hello(WIRE_VERSION, 0, &[])[..127]]);
        let kept = measure(|| {
            net.step();
            let answers = stranger.receive();
            assert!(answers.len() == 1000 && answers.iter().all(|answer| answer.len() == 29));
            drop(stranger);
            net.step();
        });
        assert!(round == 0 || kept.bytes_current <= 0, "{kept:?}");
    }
    assert_eq!(net.server.stats().handshakes, 0);
}

#[test]
fn a_cookie_serves_one_address_and_one_key_for_a_short_time() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    let (mut owner, mut other) = (Stranger::new(&net), Stranger::new(&net));
    let mut ask = |stranger: &mut Stranger, hello: Vec<u8>, wait| {
        net.run(wait);
        stranger.send([hello]);
        net.step();
        stranger.receive().remove(0)
    };
    let answer = ask(&mut owner, hello(WIRE_VERSION, 7, &[]), ms(0));
    let cookie = cookie_in(&answer);
    assert_eq!(ask(&mut other, hello(WIRE_VERSION, 7, cookie), ms(0))[0], 0x81);
    assert_eq!(ask(&mut owner, hello(WIRE_VERSION, 8, cookie), ms(0))[0], 0x81);
    let welcome = ask(&mut owner, hello(WIRE_VERSION, 7, cookie), ms(0));
    assert_eq!((welcome[0], welcome.len()), (0x82, 121));
    assert_eq!(ask(&mut owner, hello(WIRE_VERSION, 7, cookie), ms(0)), welcome);
    assert_eq!(ask(&mut owner, hello(WIRE_VERSION, 7, cookie), ms(10_000))[0], 0x81);
    assert_eq!((net.server.stats().handshakes, net.server.connection_count()), (1, 0));
}

#[test]
fn players_stay_and_a_newcomer_joins_under_100_000_datagrams_a_second() {
    let mut net = Net::pair(with_link(|link| link.timeout(ms(500))), perfect(), 1);
    let mut random = Rand32::new(1);
    let mut flooders = [(); 4].map(|()| (Stranger::new(&net), Vec::new()));
    let before = net.server.stats();
    for tick in 0..30 {
        // Junk, fresh hellos, and hellos that return every cookie that was earned.
        for (flooder, answers) in &mut flooders {
            flooder.send((0..280).map(|_| junk(&mut random)));
            flooder.send((0..280).map(|_| hello(WIRE_VERSION, random.rand_u32().into(), &[])));
            answers.extend(flooder.receive().into_iter().filter(|answer| answer[0] == 0x81));
            let serial = |answer: &[u8]| u64::from_be_bytes(answer[1..9].try_into().unwrap());
            flooder.send(answers.drain(..).map(|a| hello(WIRE_VERSION, serial(&a), cookie_in(&a))));
            flooder.send((0..20).map(|_| junk(&mut random)));
        }
        if tick == 10 {
            net.dial(perfect());
        }
        net.step();
    }
    assert!(net.server.stats().datagrams_received - before.datagrams_received > 100_000);
    assert!(net.server.stats().handshakes <= 2 + 30 * 4);
    assert_eq!(net.events, [AtServer::Connected(ConnectionSlot::new(1))]);
    assert_eq!(net.clients[0].events, []);
}

/// Puts the last client to dial on one network, and all the others on another.
struct TwoNetworks {
    inner: MemTransport,
    loner: Address,
}

impl Transport for TwoNetworks {
    fn send(&mut self, now: Duration, batch: &Datagrams) -> io::Result<usize> {
        self.inner.send(now, batch)
    }

    fn receive(&mut self, now: Duration, batch: &mut Datagrams) -> io::Result<()> {
        self.inner.receive(now, batch)
    }

    fn server(&self) -> Option<Address> {
        None
    }

    fn ip(&self, peer: Address) -> Option<IpAddr> {
        let (network, host) = (u16::from(peer == self.loner), peer.to_number()? as u16);
        Some([0x2001, 0xdb8, 0, network, 0, 0, 0, host].into())
    }
}

#[test]
fn one_network_with_many_addresses_does_not_keep_another_waiting() {
    let mut net = Net::new(ListenerConfig::default().handshakes_per_receive(2), 1);
    let inner = MemTransport::listen();
    (0..100).for_each(|_| _ = net.dial_over(inner.connector().connect(), perfect()));
    let loner = net.dial_over(inner.connector().connect(), perfect());
    net.server.add_transport(TwoNetworks { inner, loner: net.clients[loner].address });
    net.run(TICK * 3);
    assert_eq!(net.clients[loner].events, [AtClient::Connected]);
    assert_eq!(net.events.len(), 2);
}

#[test]
fn one_receive_reads_a_bounded_number_of_datagrams() {
    let mut net = Net::new(ListenerConfig::default().datagrams_per_receive(500), 1);
    let mut stranger = Stranger::new(&net);
    stranger.send([[0; 30]; 3000]);
    net.step();
    assert!((500..=768).contains(&net.server.stats().datagrams_received));
    net.run(TICK * 5);
    assert_eq!(net.server.stats().datagrams_ignored, 3000);
}

#[test]
fn cut_flipped_and_renumbered_packets_change_nothing() {
    for way in [Up, Down] {
        let mut net = Net::plain();
        let send = if way == Up { Net::send_up } else { Net::send_down };
        let receiver = if way == Up { Net::server_link } else { Net::client_link };
        send(&mut net, Packet::new(b"genuine"));
        let genuine = net.intercept(way, Net::step).remove(0);
        let before = receiver(&mut net, 0).stats();

        for bit in 0..genuine.len() * 8 {
            let mut flipped = genuine.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            net.inject(way, &flipped);
            net.inject(way, &genuine[..bit / 8]);
        }
        net.inject(way, &[b"\x3f\xff\xff", &genuine[3..]].concat());
        net.inject(way, &[&genuine[..], &[0; 70_000]].concat());
        net.run(TICK * 2);
        assert_eq!(receiver(&mut net, 0).stats(), before);

        net.inject(way, &genuine);
        net.inject(way, &genuine);
        net.run(TICK * 2);
        assert_eq!([&net.payloads[..], &net.clients[0].payloads].concat(), [b"genuine"]);
        net.assert_no_events();
    }
}

#[test]
fn an_eavesdropper_sees_no_message_and_no_server_key() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect());
    let mut seen = Vec::new();
    for tick in 0..20 {
        if tick == 15 {
            net.server_link(0).push(LANE, b"the secret plan").unwrap();
        }
        for datagram in net.intercept(Down, Net::step) {
            net.inject(Down, &datagram);
            seen.extend(datagram);
        }
    }
    assert_eq!(take_all(net.client_link(0), LANE), [b"the secret plan"]);
    for secret in [&b"secret"[..], &net.server.public_key().to_bytes()] {
        assert!(!seen.windows(secret.len()).any(|window| window == secret));
    }
}
