use super::support::*;
use std::collections::{BTreeMap, BTreeSet};

fn arrived(net: &Net) -> Vec<PacketNumber> {
    let number = |payload: &Vec<u8>| u64::from_be_bytes(payload[..8].try_into().unwrap());
    net.clients[0].payloads.iter().map(number).map(PacketNumber::new).collect()
}

/// Sends a payload that names its own packet.
fn send_numbered(net: &mut Net, bytes: usize) -> PacketNumber {
    let mut payload = net.server_link(0).next_packet_number().get().to_be_bytes().to_vec();
    payload.resize(bytes, 0);
    net.send_down(Packet::new(&payload)).number()
}

#[test]
fn each_payload_gets_one_verdict_and_delivered_is_true() {
    for seed in 0..10 {
        let mut net = Net::pair(unbudgeted(), awful().burst_loss(0.01, 10), seed);
        let (mut sent, mut verdicts) = (BTreeSet::new(), BTreeMap::new());
        for tick in 0..450 {
            if tick < 200 {
                sent.extend((0..3).map(|_| send_numbered(&mut net, 100)));
            } else {
                net.network().set(awful()).unwrap();
            }
            net.step();
            for (number, verdict) in net.verdicts() {
                assert_eq!(verdicts.insert(number, verdict), None);
            }
        }
        assert!(verdicts.keys().eq(&sent), "seed {seed}");
        let arrived_once: BTreeSet<_> = arrived(&net).into_iter().collect();
        assert_eq!(arrived_once.len(), arrived(&net).len());
        verdicts.retain(|_, verdict| *verdict == Verdict::Delivered);
        assert!(verdicts.keys().all(|number| arrived_once.contains(number)));
        assert!(verdicts.len() * 10 > arrived_once.len() * 8, "seed {seed}");
    }
}

#[test]
fn an_ack_that_reports_a_packet_reports_every_newer_one_that_arrived() {
    // Full packets leave an ack the least room, and acks go down a perfect path so that each one
    // is known to reflect all that had arrived by then.
    let mut net = Net::pair(unbudgeted(), perfect(), 1);
    net.network().set_direction(Down, perfect().loss(0.4).jitter(ms(300))).unwrap();
    let full = vec![0; net.client_link(0).max_payload_bytes()];
    let mut judged = BTreeSet::new();
    for _ in 0..100 {
        (0..20).for_each(|_| _ = send_numbered(&mut net, 8));
        net.server.flush(net.now).unwrap();
        let client = &mut net.clients[0];
        let keep = |payload: &[u8]| {
            client.payloads.push(payload.to_vec());
            Disposition::Accept
        };
        client.dialer.receive(net.now, keep).unwrap();
        net.send_up(Packet::new(&full));
        net.clients[0].dialer.flush(net.now).unwrap();
        net.now += TICK;
        net.server.receive(net.now, |_, _| Disposition::Accept).unwrap();

        let verdicts = net.verdicts();
        judged.extend(verdicts.iter().map(|verdict| verdict.0));
        if let Some(oldest) =
            verdicts.iter().filter(|v| v.1 == Verdict::Delivered).map(|v| v.0).min()
        {
            assert!(arrived(&net).iter().all(|number| *number < oldest || judged.contains(number)));
        }
    }
    assert!(net.server_link(0).stats().packets_delivered > 20);
}

#[test]
fn a_refused_payload_is_lost_and_its_lane_data_arrives_once() {
    let mut net = Net::plain();
    net.server_link(0).push(LANE, b"beside it").unwrap();
    let refused = net.send_down(Packet::new(&[REFUSE]).lane_bytes(100));
    assert_eq!(refused.lane_bytes(), 10);
    let accepted = net.send_down(Packet::new(b"fine")).number();
    net.run(ms(500));
    assert_eq!(net.verdicts(), [(accepted, Verdict::Delivered), (refused.number(), Verdict::Lost)]);
    assert_eq!(take_all(net.client_link(0), LANE), [b"beside it"]);
    assert_eq!(net.client_link(0).stats().packets_refused, 1);
}

#[test]
fn the_last_packet_is_found_lost_by_a_probe() {
    let mut net = Net::pair(ListenerConfig::default(), perfect().latency(ms(30)), 1);
    net.run(ms(5100));
    net.network().drop_next(Down, 1);
    let number = send_numbered(&mut net, 8);
    net.run_until(ms(400), |net| net.verdicts() == [(number, Verdict::Lost)]);
}

#[test]
fn a_lost_ack_is_made_up_for_by_the_next() {
    let mut net = Net::plain();
    net.network().drop_next(Up, 1);
    let first = send_numbered(&mut net, 8);
    net.step();
    let second = send_numbered(&mut net, 8);
    net.run(ms(500));
    assert_eq!(net.verdicts(), [(first, Verdict::Delivered), (second, Verdict::Delivered)]);
}

#[test]
fn jitter_is_not_taken_for_loss_for_long() {
    let mut net = Net::pair(unbudgeted(), perfect().latency(ms(50)).jitter(ms(100)), 1);
    let mut lost_in = |ticks| {
        for _ in 0..ticks {
            (0..10).for_each(|_| _ = send_numbered(&mut net, 8));
            net.step();
        }
        net.verdicts().iter().filter(|verdict| verdict.1 == Verdict::Lost).count()
    };
    lost_in(45);
    let lost = lost_in(600);
    assert!(lost < 10, "{lost} of 6,000");
}

#[test]
fn a_payload_without_a_verdict_asks_for_no_ack_and_is_not_charged() {
    let mut net = Net::plain();
    let before = net.client_link(0).stats().packets_sent;
    net.send_down(Packet::new(b"tick").wants_verdict(false));
    net.run(ms(300));
    assert_eq!(net.clients[0].payloads, [b"tick"]);
    assert_eq!(net.client_link(0).stats().packets_sent, before);
    assert_eq!((net.verdicts(), net.server_link(0).stats().bytes_charged), (vec![], 0));
}

#[test]
fn a_payload_that_cannot_fit_is_lost_once_it_has_a_number() {
    let mut net = Net::plain();
    let room = net.server_link(0).max_payload_bytes();
    let sent = net.send_down(Packet::new(&vec![0; room + 1]));
    assert_eq!(sent.wire_bytes(), 0);
    let fits = send_numbered(&mut net, room);
    net.step();
    assert_eq!(net.verdicts(), [(sent.number(), Verdict::Lost), (fits, Verdict::Delivered)]);
}

#[test]
fn a_refused_payload_is_an_error_and_gets_no_verdict() {
    let mut net = Net::plain();
    let (now, room) = (net.now, net.server_link(0).max_payload_bytes());
    let refused = net.server.send_packet(now, SLOT, Packet::new(&vec![1; room + 1]));
    assert!(matches!(refused, Err(SendError::TooLarge { limit_bytes, .. }) if limit_bytes == room));
    let nobody = net.server.send_packet(now, ConnectionSlot::new(1), Packet::new(b"x"));
    assert_eq!(nobody.unwrap_err(), SendError::Closed);

    let down = net.server.send_packet(now, SLOT, Packet::new(&vec![1; room])).unwrap();
    net.clients[0].dialer.send_packet(now, Packet::new(b"up")).unwrap();
    net.step();
    assert_eq!(net.clients[0].payloads, [vec![1; room]]);
    assert_eq!(net.payloads, [b"up"]);
    assert_eq!(net.verdicts(), [(down.number(), Verdict::Delivered)]);

    net.server_link(0).close(now, b"");
    let closing = net.server.send_packet(now, SLOT, Packet::new(b"x"));
    assert_eq!(closing.unwrap_err(), SendError::Closed);
    net.run(ms(2000));
    assert_eq!(net.verdicts(), []);
}
