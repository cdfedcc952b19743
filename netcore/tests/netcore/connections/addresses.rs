use super::support::*;
use std::io;
use std::net::IpAddr;

#[test]
fn a_connection_follows_its_client_with_nothing_lost() {
    for seed in 0..5 {
        let mut net = Net::pair(ListenerConfig::default(), awful(), seed);
        net.server_link(0).push(LANE, &message(0, 200_000)).unwrap();
        net.client_link(0).push(LANE, &message(1, 200_000)).unwrap();
        net.run(ms(500));
        let address = net.clients[0].rebinder.rebind().unwrap();
        assert!(net.collect(LANE, 1, ms(20_000)) == [message(0, 200_000)]);
        net.run_until(ms(20_000), |net| net.server_link(0).ready_lanes().count() > 0);
        assert!(take_all(net.server_link(0), LANE) == [message(1, 200_000)]);
        assert_eq!(net.server.connection(SLOT).unwrap().address(), address);
        assert_eq!(net.server.stats().address_changes, 1);
        net.assert_no_events();
    }
}

#[test]
fn a_third_address_gets_nothing_for_a_replay_and_only_a_challenge_for_a_stolen_packet() {
    let mut net = Net::plain();
    let mut thief = Stranger::new(&net);
    net.send_up(Packet::new(b"old"));
    let old = net.intercept(Up, Net::step);
    net.inject(Up, &old[0]);
    net.run(TICK * 2);
    thief.send(&old);
    net.run(TICK * 2);
    assert_eq!(thief.receive().len(), 0);

    net.send_up(Packet::new(b"new"));
    thief.send(net.intercept(Up, Net::step));
    net.server_link(0).push(LANE, &message(0, 50_000)).unwrap();
    assert_eq!(net.collect(LANE, 1, ms(1000)).len(), 1);
    assert_eq!(thief.receive().iter().map(Vec::len).collect::<Vec<_>>(), [29]);
    assert_eq!(net.server.connection(SLOT).unwrap().address(), net.clients[0].address);
    assert_eq!(net.payloads, [b"old", b"new"]);
}

#[test]
fn reconnecting_from_the_same_address_works_and_old_packets_do_nothing() {
    for max_connections in [1, 2] {
        let mut net = Net::new(ListenerConfig::default().max_connections(max_connections), 1);
        net.dial(perfect());
        let mut old_up = Vec::new();
        while net.events.is_empty() {
            for datagram in net.intercept(Up, Net::step) {
                net.inject(Up, &datagram);
                old_up.push(datagram);
            }
        }
        net.send_up(Packet::new(b"old"));
        net.client_link(0).push(LANE, b"old").unwrap();
        old_up.extend(net.intercept(Up, Net::step));
        net.send_down(Packet::new(b"old"));
        let old_down = net.intercept(Down, Net::step);

        net.clients[0].dialer.redial().unwrap();
        net.run_until(ms(300), |net| {
            net.events.contains(&AtServer::Closed(SLOT, CloseReason::Replaced))
        });
        net.server.release(SLOT);
        net.run_until(ms(1000), |net| net.events.len() == 3);
        net.events.clear();
        assert_eq!(std::mem::take(&mut net.clients[0].events), vec![AtClient::Connected; 2]);

        for _ in 0..3 {
            old_up.iter().for_each(|datagram| net.inject(Up, datagram));
            old_down.iter().for_each(|datagram| net.inject(Down, datagram));
            net.run(ms(4000));
        }
        net.assert_no_events();
        assert_eq!((net.payloads.len(), net.clients[0].payloads.len()), (0, 0));
        net.client_link(0).push(LANE, b"new").unwrap();
        net.step();
        assert_eq!(take_all(net.server_link(max_connections - 1), LANE), [b"new"]);
    }
}

#[test]
fn a_restarted_process_gets_in_from_its_old_address() {
    let mut net = Net::plain();
    let address = net.clients.remove(0).address;
    net.dial_over(net.connector.connect_from(address).unwrap(), perfect());
    net.run(ms(300));
    let connected = AtServer::Connected(ConnectionSlot::new(1));
    assert_eq!(net.events, [connected, AtServer::Closed(SLOT, CloseReason::Replaced)]);
}

/// Gives every peer one IP address, or each another.
struct Hosts {
    inner: MemTransport,
    is_one_host: bool,
}

impl Transport for Hosts {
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
        Some([192, 0, 2, if self.is_one_host { 0 } else { peer.to_number()? as u8 }].into())
    }
}

/// A client on a long and slow path, which then moves to a good one. Returns the server's figures
/// of just before it follows.
fn move_from_a_poor_path(is_one_host: bool) -> (Net, LinkStats) {
    let (mut net, inner) = (Net::new(ListenerConfig::default(), 1), MemTransport::listen());
    net.dial_over(inner.connector().connect(), perfect().latency(ms(200)));
    net.server.add_transport(Hosts { inner, is_one_host });
    net.run(ms(2000));
    let poor = perfect().latency(ms(200)).bandwidth(16_000, 32_000);
    net.network().set_direction(Down, poor).unwrap();
    for _ in 0..450 {
        net.saturate();
        net.step();
    }
    net.network().set(perfect()).unwrap();
    net.clients[0].rebinder.rebind().unwrap();
    let mut before = LinkStats::default();
    while net.server.stats().address_changes == 0 {
        before = net.server_link(0).stats();
        net.send_up(Packet::new(b"here"));
        net.saturate();
        net.step();
    }
    assert!(before.rate_bytes_per_second < Some(20_000) && before.round_trip > ms(300));
    (net, before)
}

#[test]
fn a_new_ip_address_starts_afresh_and_owes_nothing_to_packets_on_the_old_path() {
    let (mut net, _) = move_from_a_poor_path(false);
    assert_eq!(net.server_link(0).round_trip(), ms(100));
    for _ in 0..60 {
        let stats = net.server_link(0).stats();
        assert!(stats.rate_bytes_per_second == Some(100_000) && stats.round_trip <= ms(100));
        net.saturate();
        net.step();
    }
    assert!(net.server_link(0).round_trip() < ms(40));
}

#[test]
fn a_new_port_keeps_what_is_known_of_the_path() {
    let (mut net, before) = move_from_a_poor_path(true);
    let after = net.server_link(0).stats();
    assert!(after.rate_bytes_per_second < Some(20_000));
    assert!(after.round_trip > before.round_trip * 3 / 4);
}
