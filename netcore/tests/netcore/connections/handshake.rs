use super::support::*;
#[cfg(not(target_arch = "wasm32"))]
use repnet_transport_udp::UdpTransport;

fn connected(net: &Net) -> usize {
    net.events.iter().filter(|event| matches!(event, AtServer::Connected(_))).count()
}

#[test]
fn clients_connect_once_each_on_an_awful_network() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    (0..40).for_each(|_| _ = net.dial(awful()));
    net.run(ms(6000));
    assert!(
        net.events.iter().cloned().eq((0..40).map(ConnectionSlot::new).map(AtServer::Connected))
    );
    assert!(net.clients.iter().all(|client| client.events == [AtClient::Connected]));
}

#[test]
fn data_that_overtakes_the_end_of_the_handshake_arrives_once() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect());
    net.run(TICK * 2);
    let first = net.intercept(Up, Net::step);
    assert_eq!((&net.clients[0].events[..], connected(&net)), (&[AtClient::Connected][..], 0));
    net.client_link(0).push(LANE, b"login").unwrap();
    net.step();
    assert_eq!(take_all(net.server_link(0), LANE), [b"login"]);
    net.inject(Up, &first[0]);
    net.run(ms(1000));
    assert_eq!((net.events.len(), net.server_link(0).ready_lanes().count()), (1, 0));
}

#[test]
fn a_wrong_pin_stops_the_client_before_it_sends_anything_but_hellos() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect());
    net.clients[0].dialer.set_pin(Some(ServerKey::generate_with(&net.entropy).unwrap().public()));
    net.run(ms(1200));
    assert_eq!(net.clients[0].events, [AtClient::Closed(CloseReason::WrongServerKey)]);
    net.run(ms(11_000));
    assert!(net.clients[0].dialer.connection().is_none());
    let (sent, hello_bytes) =
        (net.network().traffic(Up), net.clients[0].dialer.handshake_bytes_sent());
    assert_eq!((sent.offered_bytes(), sent.offered_datagrams()), (hello_bytes, 12));
    assert_eq!((net.server.stats().handshakes, net.events.len()), (1, 0));
}

#[test]
fn a_client_without_a_pin_learns_the_key() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect());
    net.clients[0].dialer.set_pin(None);
    net.run_until(ms(200), |net| connected(net) == 1);
    assert_eq!(net.clients[0].dialer.server_key(), Some(net.server.public_key()));
}

#[test]
fn a_full_server_says_so_to_latecomers_and_to_those_who_lose_the_race() {
    let mut net = Net::new(ListenerConfig::default().max_connections(2), 1);
    (0..3).for_each(|_| _ = net.dial(perfect()));
    net.run(ms(300));
    let late = net.dial(perfect());
    net.run(ms(1300));
    let full = AtClient::Closed(CloseReason::ServerFull);
    assert_eq!(net.clients[2].events.last(), Some(&full));
    assert_eq!(net.clients[late].events, [full]);
    assert_eq!((net.events.len(), net.server.stats().handshakes), (2, 3));
}

#[test]
fn peers_of_different_wire_versions_refuse_each_other_by_name() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    let mut stranger = Stranger::new(&net);
    stranger.send([hello(9, 5, &[])]);
    net.dial(perfect());
    let ours = net.intercept(Up, Net::step);
    assert_eq!(stranger.receive(), [b"\x84\0\0\0\0\0\0\0\x05\0\x02"]);

    net.network().set_direction(Up, perfect().loss(1.0)).unwrap();
    for _ in 0..2 {
        assert_eq!(net.clients[0].events, []);
        net.inject(Down, &[b"\x84", &ours[0][7..15], b"\0\x09"].concat());
        net.run(ms(1100));
    }
    let [AtClient::Closed(reason)] = &net.clients[0].events[..] else { panic!("not closed") };
    assert!(matches!(reason, CloseReason::WireVersion { ours: WIRE_VERSION, theirs: 9, .. }));
    assert_eq!(reason.to_string(), "the peer speaks wire version 9, and this end version 2");
}

#[test]
fn forged_answers_do_not_spoil_a_handshake() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect());
    net.run(TICK * 2);
    let welcome = net.intercept(Down, |net| net.run(TICK * 2)).remove(0);
    assert_eq!(welcome[0], 0x82);
    net.inject(Down, b"\x83no echo.");
    for index in 1..welcome.len() {
        let mut forged = welcome.clone();
        forged[index] ^= 1;
        net.inject(Down, &forged);
        net.inject(Down, &welcome[..index]);
    }
    net.run_until(ms(300), |net| connected(net) == 1);
    net.step();
    net.inject(Down, &[b"\x83", &welcome[1..9]].concat());
    net.step();
    assert_eq!(net.clients[0].events, [AtClient::Connected]);
    assert_eq!(net.server.stats().handshakes, 1);
}

#[test]
fn a_dial_that_nobody_answers_times_out_and_can_be_repeated() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect().loss(1.0));
    net.run(ms(12_000));
    assert_eq!(net.clients[0].events, [AtClient::Closed(CloseReason::TimedOut)]);
    net.network().set(perfect()).unwrap();
    net.clients[0].dialer.redial().unwrap();
    net.run_until(ms(200), |net| connected(net) == 1);
}

#[test]
fn a_crowd_waits_its_turn_under_the_cap_on_handshakes() {
    let mut net = Net::new(ListenerConfig::default().handshakes_per_receive(8), 1);
    (0..100).for_each(|_| _ = net.dial(perfect()));
    let mut made = 0;
    net.run_until(TICK * 17, |net| {
        let before = std::mem::replace(&mut made, net.server.stats().handshakes);
        assert!(made - before <= 8);
        connected(net) == 100
    });
    assert_eq!(made, 100);
}

#[test]
fn a_queue_that_outlasts_the_timeout_and_the_cookies_loses_nobody() {
    let mut net = Net::new(ListenerConfig::default().handshakes_per_receive(1), 1);
    net.tick = ms(500);
    (0..50).for_each(|_| _ = net.dial(perfect()));
    net.run_until(ms(27_000), |net| connected(net) == 50);
    assert!(net.clients.iter().all(|client| client.events == [AtClient::Connected]));
}

/// Answers a first hello, which was lost, in every step. Returns how the dial ended, and after how long.
fn answer_with(kind: u8, times: usize) -> (Vec<AtClient>, u64) {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.tick = ms(500);
    net.dial(perfect());
    let (start, hello) = (net.now, net.intercept(Up, Net::step).remove(0));
    net.network().set_direction(Up, perfect().loss(1.0)).unwrap();
    for step in 0..200 {
        if step < times {
            net.inject(Down, &[&[kind], &hello[7..15]].concat());
        }
        let now = net.now;
        net.step();
        if !net.clients[0].events.is_empty() {
            return (net.clients.remove(0).events, (now - start).as_secs());
        }
    }
    panic!("the dial never ended");
}

#[test]
fn a_refusal_that_is_not_repeated_is_reported_at_the_timeout() {
    assert_eq!(answer_with(0x83, 1), (vec![AtClient::Closed(CloseReason::ServerFull)], 10));
}

#[test]
fn being_told_to_wait_puts_the_timeout_off_by_a_minute_at_most() {
    let timed_out = || vec![AtClient::Closed(CloseReason::TimedOut)];
    assert_eq!(answer_with(0x85, 10), (timed_out(), 15));
    assert_eq!(answer_with(0x85, usize::MAX), (timed_out(), 70));
}

#[test]
fn a_forged_full_after_the_welcome_does_not_end_the_connection() {
    let mut net = Net::new(ListenerConfig::default(), 1);
    net.dial(perfect());
    let hello = net.intercept(Up, Net::step).remove(0);
    net.run_until(ms(300), |net| !net.clients[0].events.is_empty());
    net.inject(Down, &[b"\x83", &hello[7..15]].concat());
    net.run(ms(3000));
    assert_eq!((&net.clients[0].events[..], connected(&net)), (&[AtClient::Connected][..], 1));

    net.is_server_frozen = true;
    net.run(ms(11_000));
    assert_eq!(net.clients[0].events[1], AtClient::Closed(CloseReason::TimedOut));
}

#[test]
#[ignore = "16,384 key exchanges take too long for every run"]
fn sixteen_thousand_connections_work() {
    const COUNT: usize = 16_384;
    let config = ListenerConfig::default().max_connections(COUNT).handshakes_per_receive(1024);
    let mut net = Net::new(config, 1);
    (0..COUNT).for_each(|_| _ = net.dial(perfect()));
    net.run_until(ms(2000), |net| connected(net) == COUNT);
    (0..COUNT).for_each(|slot| _ = net.server_link(slot).push(LANE, b"all").unwrap());
    net.step();
    assert!((0..COUNT).all(|client| take_all(net.client_link(client), LANE) == [b"all"]));
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn one_listener_serves_udp_and_memory_at_once() {
    let mut net = Net::plain();
    let socket = UdpTransport::bind("127.0.0.1:0").unwrap();
    let transport = UdpTransport::connect(socket.local_addr()).unwrap();
    net.server.add_transport(socket);
    net.clients[0].dialer.connection_mut().unwrap().link_mut().push(LANE, b"memory").unwrap();
    let mut dialer = Dialer::new(transport, LinkConfig::default(), None).unwrap();
    net.run_until(ms(9000), |net| {
        dialer.wait(ms(2)).unwrap();
        dialer.receive(net.now, |_| Disposition::Accept).unwrap();
        if poll_client(&mut dialer) == Some(AtClient::Connected) {
            dialer.connection_mut().unwrap().link_mut().push(LANE, b"udp").unwrap();
        }
        dialer.send_due(net.now).unwrap();
        net.server.wait(ms(2)).unwrap();
        connected(net) == 1 && net.server_link(1).ready_lanes().count() > 0
    });
    assert_eq!(take_all(net.server_link(0), LANE), [b"memory"]);
    assert_eq!(take_all(net.server_link(1), LANE), [b"udp"]);
    let ip = net.server.connection(ConnectionSlot::new(1)).unwrap().ip();
    assert_eq!(ip, Some([127, 0, 0, 1].into()));
}

#[test]
fn a_dialer_names_a_transport_that_it_cannot_use() {
    let dial = |over| Dialer::new(over, LinkConfig::default(), None).err();
    assert_eq!(dial(MemTransport::listen()), Some(SetupError::NoServer));
    let narrow = MemTransport::builder().max_datagram_bytes(319).listen().unwrap();
    let error = dial(narrow.connector().connect());
    assert!(matches!(error, Some(SetupError::DatagramsTooSmall { bytes: 319, .. })));
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn threads_can_share_out_connections() {
    let mut net = Net::plain();
    net.join(perfect());
    let now = net.now;
    let outboxes = std::thread::scope(|scope| {
        let connections = net.server.parts().0.iter_mut().filter_map(ListenerSlot::connection_mut);
        let threads = connections.map(|connection| {
            scope.spawn(move || {
                let mut outbox = Outbox::new();
                connection.send_packet(now, Packet::new(b"threaded"), &mut outbox);
                outbox
            })
        });
        threads.map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });
    for mut outbox in outboxes {
        net.server.flush_outbox(now, &mut outbox).unwrap();
    }
    let net = std::thread::spawn(move || (net.step(), net).1).join().unwrap();
    assert!(net.clients.iter().all(|client| client.payloads == [b"threaded"]));
}
