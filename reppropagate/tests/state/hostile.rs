//! Chunks that no sender would write.

use crate::rig::*;
use repnet_netcore::{BitWriter, DecodeError, Tick};
use repnet_reppropagate::{Facts, Intake, Receiver, ReceiverConfig, Removal};

/// A recording with every kind of item.
fn recording() -> Rig {
    let mut rig = Rig::new(1);
    rig.peers[0].chunk_bytes = 128;
    rig.peers[0].faults = Faults::delay(1);
    let ids = [(); 4].map(|()| rig.spawn_for_all(Actor::geared()));
    for tick in 0..16 {
        ids[..3].iter().for_each(|&id| rig.write(id).body().x += tick);
        match tick {
            4 => drop(rig.write(ids[0]).gear().items.insert(1, "rope".into())),
            5 => rig.write(ids[1]).gear().name = "x".repeat(200),
            6 => rig.show(0, ids[2], Facts::new().owner(true).switches(8)),
            7 => rig.write(ids[0]).gear = None,
            8 => rig.end(ids[3], Removal::Destroyed, false),
            9 => rig.source.keep_tied(&[row(ids[0]), row(ids[1])]),
            12 => rig.write(ids[1]).gear().name = "y".repeat(200),
            15 => {
                rig.end(ids[2], Removal::TornOff, false);
                rig.end(ids[0], Removal::Destroyed, true);
            }
            _ => {}
        }
        rig.step();
    }
    rig
}

#[test]
fn damaged_chunks_never_panic() {
    let (rig, mut rng, mut errors) = (recording(), Rng(9), 0);
    for _ in 0..3000 {
        let config = self::config(|limits: &mut ReceiverConfig| limits.max_bytes = 1 << 20);
        let (mut receiver, mut client) = (Receiver::new(&rig.registry, config), Client::default());
        for packet in &rig.peers[0].sent {
            let (mut chunk, mut tick) = (packet.chunk.clone(), packet.tick);
            let at = rng.below(chunk.len() as u64) as usize;
            match rng.below(80) {
                0 => chunk.truncate(at),
                1..=4 => chunk[at] ^= 1 << rng.below(8),
                5 => chunk[at..].fill_with(|| rng.below(256) as u8),
                6 => chunk[at..].fill(rng.pick(&[0, 0xff])),
                7 => tick = Tick::new(rng.pick(&[0, 5, 1000, u64::MAX])),
                _ => {}
            }
            errors += usize::from(receiver.read(tick, &chunk, &mut client).is_err());
        }
    }
    assert!(errors > 1000);
}

fn read(config: ReceiverConfig, write: impl FnOnce(&mut BitWriter)) -> Result<Intake, DecodeError> {
    let mut chunk = BitWriter::new();
    write(&mut chunk);
    let mut receiver = Receiver::new(&registry(), config);
    receiver.read(Tick::new(1), chunk.as_bytes(), &mut Client::default())
}

fn assert_over(limit: &str, result: Result<Intake, DecodeError>) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(&format!("{limit} limit")), "{error}");
}

fn removal(gap: u32, chunk: &mut BitWriter) {
    chunk.write_gamma(gap);
    chunk.write_bits(0b01_100000, 8);
}

#[test]
fn a_channel_past_the_actor_limit_is_an_error() {
    let config = self::config(|limits: &mut ReceiverConfig| limits.max_actors = 100);
    assert_eq!(read(config.clone(), |chunk| removal(99, chunk)), Ok(Intake::Taken));
    assert_over("actor", read(config, |chunk| removal(100, chunk)));
}

#[test]
fn scattered_channels_run_into_the_memory_limit() {
    let config = self::config(|limits: &mut ReceiverConfig| limits.max_bytes = 100_000);
    assert_over("memory", read(config, |chunk| (0..200).for_each(|_| removal(1000, chunk))));
}

#[test]
fn a_transfer_that_claims_too_much_is_an_error() {
    let piece = |len: u32| {
        read(config(|limits: &mut ReceiverConfig| limits.max_update_bytes = 1000), |chunk| {
            chunk.write_gamma(0);
            chunk.write_bits(0b0_10000000, 9);
            [len - 1, 0, 0].into_iter().for_each(|number| chunk.write_gamma(number));
            chunk.write_bytes(&[0; 32]);
        })
    };
    assert_eq!(piece(1000), Ok(Intake::Taken));
    assert_over("size", piece(1001));
}

#[test]
fn a_collection_that_only_grows_runs_into_the_memory_limit() {
    let (mut rig, id) = Rig::holding(Actor::geared());
    for key in 0..300 {
        rig.write(id).gear().items.insert(key, "x".repeat(100));
        rig.step();
    }
    let mut receiver = Receiver::new(
        &rig.registry,
        config(|limits: &mut ReceiverConfig| limits.max_bytes = 30_000),
    );
    let client = &mut Client::default();
    let mut results = rig.peers[0].sent.iter().map(|p| receiver.read(p.tick, &p.chunk, client));
    assert!(results.by_ref().take(50).all(|result| result.is_ok()));
    assert_over("memory", results.find(Result::is_err).unwrap());
}

#[test]
fn a_delta_whose_baseline_never_arrived_is_refused() {
    let (rig, _) = Rig::holding(Actor::at(0));
    let spawn = &rig.peers[0].sent[0];
    let mut receiver = Receiver::new(&rig.registry, ReceiverConfig::default());
    let client = &mut Client::default();
    assert_eq!(receiver.read(Tick::new(9), &spawn.chunk, client), Ok(Intake::Taken));
    // Channel 0, a form of its own, a baseline two ticks back, no rest, entries, forecast or words.
    let mut chunk = BitWriter::new();
    chunk.write_gamma(0);
    chunk.write_bits(0b100, 3);
    chunk.write_gamma(2);
    chunk.write_gamma(0);
    chunk.write_bits(0b100, 3);
    assert_eq!(receiver.read(Tick::new(10), chunk.as_bytes(), client), Ok(Intake::Refused));
    assert_eq!(receiver.read(Tick::new(11), chunk.as_bytes(), client), Ok(Intake::Taken));
}

#[test]
fn an_unknown_extension_is_skipped_if_its_kind_is_odd_and_an_error_if_not() {
    let (rig, id) = Rig::holding(Actor::at(7));
    let spawn = &rig.peers[0].sent[0];
    let read = |kind| {
        let mut chunk = BitWriter::new();
        chunk.write_gamma(5);
        chunk.write_bits(1 << 8, 9);
        [kind, 11].into_iter().for_each(|number| chunk.write_gamma(number));
        chunk.write_bits(0x7ff, 11);
        chunk.write_bytes(&spawn.chunk);
        let (mut receiver, mut client) =
            (Receiver::new(&rig.registry, ReceiverConfig::default()), Client::default());
        receiver.read(spawn.tick, chunk.as_bytes(), &mut client).map(|_| client.actors[&id].x())
    };
    assert_eq!(read(3), Ok(7));
    assert!(read(4).unwrap_err().to_string().contains("extension"));
}
