//! A client that sends writes which no correct borrower would.

use crate::faulty::{Relay, Said};
use crate::support::*;
use repnet::codec::BitWriter;

#[derive(Replicate, Clone, Debug, Default)]
struct Dial {
    #[net(range = 0..=100)]
    setting: u8,
    label: String,
}

/// A client whose forged payloads are passed on with its own, and which may have been lent a dial.
struct Bench {
    net: Harness,
    relay: Relay,
    dial: ActorId,
}

impl Bench {
    fn new(is_lent: bool) -> Self {
        let protocol = Protocol::builder("dials").lendable::<Dial>().build().unwrap();
        let (mut net, door) = with_side_door(Server::builder(&protocol));
        let mut relay = Relay::new(Client::builder(&protocol), &door);
        relay.run(&mut net, 12);
        let owner = net.server().players().next().unwrap().controller();
        let mut dial = net.server().spawn_everywhere(Dial::default()).unwrap();
        dial.set_owner(owner).unwrap();
        if is_lent {
            dial.lend::<Dial>().unwrap();
        }
        let dial = dial.id();
        relay.run(&mut net, 4);
        Self { net, relay, dial }
    }

    /// Returns why the client was made to leave, if it was.
    fn send(&mut self, writes: &[u8]) -> Option<LeaveReason> {
        let bytes = [&((writes.len() as u16) << 2).to_le_bytes()[..], writes].concat();
        self.relay.up.push(Said { lane: None, bytes });
        self.relay.run(&mut self.net, 2);
        self.net.server_events().into_iter().find_map(|event| match event {
            Event::PlayerLeft(left) => Some(left.reason().clone()),
            _ => None,
        })
    }

    fn setting(&mut self) -> u8 {
        self.net.server().get::<Dial>(self.dial).unwrap().setting
    }
}

/// A write against the epoch's first value, with the label's entries if it changes that.
fn write(epoch: u64, number: u16, setting: u8, label: Option<&[u8]>) -> Vec<u8> {
    let mut body = BitWriter::new();
    body.write_bits(number.into(), 16);
    body.write_bits(0, 5);
    body.write_varint(33);
    body.write_gamma(0);
    body.write_bool(true);
    body.write_bits(setting.into(), 7);
    body.write_bool(label.is_some());
    if let Some(entries) = label {
        body.write_gamma(entries.len() as u32);
        body.write_bytes(entries);
    }
    let mut out = BitWriter::new();
    out.write_varint(epoch);
    out.write_varint(body.as_bytes().len() as u64);
    out.write_bytes(body.as_bytes());
    out.as_bytes().into()
}

/// The one entry of a string field.
fn label(text: &[u8]) -> Vec<u8> {
    let counted = |bytes: &[u8]| {
        let mut out = BitWriter::new();
        out.write_varint(bytes.len() as u64);
        out.write_bytes(bytes);
        out.as_bytes().to_vec()
    };
    [counted(&[]), counted(&counted(text))].concat()
}

fn is_violation(reason: Option<LeaveReason>) -> bool {
    matches!(reason, Some(LeaveReason::Violation(_)))
}

#[test]
fn a_forged_write_that_is_sound_is_taken() {
    let mut bench = Bench::new(true);
    assert_eq!(bench.send(&write(1, 1, 100, Some(&label(&[b'x'; 1000])))), None);
    assert_eq!(
        (bench.setting(), bench.net.server().get::<Dial>(bench.dial).unwrap().label.len()),
        (100, 1000)
    );
}

#[test]
fn a_write_for_what_was_never_lent_is_a_violation() {
    for (is_lent, epoch) in [(false, 1), (true, 0), (true, 2), (true, u64::MAX)] {
        let mut bench = Bench::new(is_lent);
        assert!(is_violation(bench.send(&write(epoch, 1, 7, None))), "{is_lent} {epoch}");
        assert_eq!(bench.setting(), 0);
    }
}

#[test]
fn a_write_that_is_too_large_out_of_range_or_malformed_is_a_violation() {
    let sound = write(1, 1, 7, None);
    let with_unknown_baseline = [&[1, sound[1], 9, 0, sound[4] | 1], &sound[5..]].concat();
    for forged in [
        write(1, 1, 7, Some(&label(&[b'x'; 1025]))),
        write(1, 1, 101, None),
        write(1, 1, 7, Some(&label(&[0xff]))),
        write(1, 1, 7, Some(&[label(b"a"), label(b"b")].concat())),
        with_unknown_baseline,
        sound[..sound.len() - 1].into(),
    ] {
        let mut bench = Bench::new(true);
        assert!(is_violation(bench.send(&forged)), "{forged:?}");
        assert_eq!(bench.setting(), 0);
    }
}

#[test]
fn a_write_for_a_loan_that_is_over_is_only_dropped() {
    let mut bench = Bench::new(true);
    bench.net.server().actor_mut(bench.dial).unwrap().take_back::<Dial>().unwrap();
    assert_eq!((bench.send(&write(1, 1, 7, None)), bench.setting()), (None, 0));
    assert_eq!(bench.net.server_end().stats().writes.stale, 1);
}

#[test]
fn a_flood_of_writes_is_one_write_in_a_tick_and_no_growing_memory() {
    let (mut bench, mut number) = (Bench::new(true), 0);
    let mut flood = |ticks| {
        for _ in 0..ticks {
            let writes = (0..120).flat_map(|_| {
                number += 1;
                write(1, number, (number % 101) as u8, None)
            });
            assert_eq!(bench.send(&Vec::from_iter(writes)), None);
            bench.relay.down.clear();
            bench.relay.up.iter_mut().for_each(|said| said.bytes = Vec::new());
        }
    };
    flood(100);
    let grown = allocation_counter::measure(|| flood(100)).bytes_current;
    assert!(grown < 32 << 10, "{grown} B");
    assert!((190..=200).contains(&bench.net.server_end().stats().writes.accepted));
}
