//! Any packet bodies, to a link that has traffic of its own in flight. With no key exchange to pay
//! for, this target runs far more inputs through frames, acks and lanes than the others can.
//!
//! A message step is a body whose packet number skips ahead, or falls back, by its lane.

use crate::script::{self, Step};
use repnet_netcore::PacketNumber;
use repnet_netcore::link::{Disposition, LaneId, Link, LinkConfig, Packet};
use std::time::Duration;

const LANES: u8 = 3;
/// A setting: the link fills its datagrams, and its seeds lose those over `NARROW_BYTES`.
const IS_NARROW: u8 = 4;
const NARROW_BYTES: usize = 500;

fn config(settings: u8) -> LinkConfig {
    let config = LinkConfig::default().lanes(LANES).start_near_wrap(settings & 1 != 0);
    let config = config.max_datagram_bytes(datagram_bytes(settings));
    if settings & 8 == 0 { config } else { config.budget_bytes_per_second(None) }
}

fn datagram_bytes(settings: u8) -> usize {
    if settings & 2 == 0 { 1200 } else { 320 }
}

/// Runs one end's tick, and returns the packets that it sends.
fn tick(link: &mut Link, now: Duration, round: u8, settings: u8) -> Vec<(u64, Vec<u8>)> {
    link.run_timers(now);
    while link.poll_verdict().is_some() {}
    for lane in (0..LANES).map(LaneId::new) {
        while link.peek(lane).is_some() {
            link.take(lane);
        }
    }
    _ = link.push(LaneId::new(round % LANES), &vec![round; usize::from(round % 5).pow(4)]);
    _ = link.allowance_bytes(now);
    let state = vec![b's'; if settings & IS_NARROW == 0 { 5 } else { link.max_payload_bytes() }];
    // The last two are room for a size probe and the packet that follows it.
    let (lanes, empty) = (Packet::new(&[]).lane_bytes(200), Packet::new(&[]));
    let write = |(place, packet)| {
        if place >= 2 && !link.wants_to_send(now) {
            return None;
        }
        let mut body = Vec::new();
        let number = link.write_body(now, packet, &mut body).ok()?.number().get();
        assert!(body.len() <= datagram_bytes(settings), "a packet is over the limit");
        Some((number, body))
    };
    [Packet::new(&state), lanes, empty, empty].into_iter().enumerate().filter_map(write).collect()
}

fn read(link: &mut Link, now: Duration, number: u64, body: &[u8]) {
    link.read_body(now, PacketNumber::new(number), body, |payload| match payload[0] {
        0 => Disposition::Refuse,
        1 => Disposition::Violation,
        _ => Disposition::Accept,
    });
}

pub fn run(input: &[u8]) {
    let (settings, steps) = script::parse(input);
    let config = config(settings);
    let (mut now, mut round) = (Duration::ZERO, 0u8);
    let mut link = Link::new(&config, now).unwrap();
    let mut number = link.next_packet_number().get();
    for step in steps.chain([Step::Tick(1)]) {
        match step {
            Step::Tick(ticks) => {
                tick(&mut link, now, round, settings);
                (now, round) = (now + script::elapsed(ticks), round.wrapping_add(1));
            }
            Step::Message(skip, body) => {
                number = number.saturating_add_signed(i64::from(skip as i8));
                read(&mut link, now, number, &body);
            }
            Step::Payload(body) | Step::Raw(body) => {
                number += 1 << 10;
                read(&mut link, now, number, &body);
            }
            Step::Redial | Step::Restart => link.close(now, b"bye"),
        }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    [0, 1, 2, 3, IS_NARROW, IS_NARROW | 8].into_iter().flat_map(record).collect()
}

/// Two links, which lose every seventh packet.
fn record(settings: u8) -> Vec<Vec<u8>> {
    let config = config(settings);
    let [mut ours, mut theirs] = [(); 2].map(|()| Link::new(&config, Duration::ZERO).unwrap());
    let (mut steps, mut last) = (Vec::new(), ours.next_packet_number().get());
    let survives = |(number, _): &(u64, Vec<u8>)| number % 7 != 3;
    let passes =
        |(_, body): &(u64, Vec<u8>)| settings & IS_NARROW == 0 || body.len() <= NARROW_BYTES;
    let rounds = if settings & IS_NARROW == 0 { 24 } else { 80 };
    for round in 0..rounds {
        let now = script::elapsed(round);
        if round == rounds - 2 {
            theirs.close(now, b"bye");
        }
        for (number, body) in
            tick(&mut theirs, now, round, settings & !IS_NARROW).into_iter().filter(survives)
        {
            read(&mut ours, now, number, &body);
            steps.push(Step::Message((number - std::mem::replace(&mut last, number)) as u8, body));
        }
        for (number, body) in
            tick(&mut ours, now, round, settings).into_iter().filter(survives).filter(passes)
        {
            read(&mut theirs, now, number, &body);
        }
        steps.push(Step::Tick(1));
    }
    script::prefixes(settings, &steps).collect()
}
