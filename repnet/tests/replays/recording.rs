//! The writer's side: starting, stopping, a full disk, and what it costs.

use crate::support::*;
use crate::zoo::{self, Flat};
use repnet::Warning;
use repnet::prelude::*;
use repnet::replay::ReplayError;
use repnet::testing::Harness;
use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A file that can be read while it is written, on a disk with so much room.
#[derive(Clone)]
struct Disk(Arc<Mutex<Vec<u8>>>, usize);

impl Disk {
    fn new(room_bytes: usize) -> Self {
        Self(Arc::default(), room_bytes)
    }

    fn file(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = self.0.lock().unwrap();
        match bytes.len().min(self.1 - file.len()) {
            0 => Err(ErrorKind::StorageFull.into()),
            len => file.write(&bytes[..len]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_full_disk_stops_the_recording_and_the_game_goes_on() {
    let (mut net, disk) = (Harness::new(&zoo::protocol()), Disk::new(2000));
    let client = net.join();
    net.server_end().start_recording(disk.clone()).unwrap();
    let actor = net.server().spawn_everywhere(Flat::default()).unwrap().id();
    let mut causes = Vec::new();
    for _ in 0..900 {
        let tick = net.server().tick();
        net.server().get_mut::<Flat>(actor).unwrap().names.1 = tick;
        net.tick();
        assert_eq!(net.client(client).get::<Flat>(actor).unwrap().names.1, tick);
        causes.extend(net.server_events().into_iter().filter_map(|event| match event {
            Event::Warning(Warning::RecordingStopped { cause, .. }) => Some(cause),
            _ => None,
        }));
    }
    assert_eq!(causes, ["cannot write the replay: no storage space"]);
    assert!(!net.server_end().is_recording());
    let stopped = net.server_end().stop_recording();
    assert!(
        matches!(stopped, Err(ReplayError::Write(cause)) if cause.kind() == ErrorKind::StorageFull)
    );

    let mut playback = play(&zoo::protocol(), &disk.file());
    while playback.step().unwrap() {}
    let last = playback.replay().last_tick();
    assert!(playback.replay().is_cut_short() && last > Tick::new(60));
    assert_eq!(playback.world().get::<Flat>(actor).unwrap().names.1, last);
}

#[test]
fn a_crash_loses_less_than_a_second_and_a_dropped_server_loses_nothing() {
    let (mut net, disk) = (Harness::new(&zoo::protocol()), Disk::new(usize::MAX));
    net.server_end().start_recording(disk.clone()).unwrap();
    net.run(89);
    let ending = || (open(&disk.file()).last_tick().get(), open(&disk.file()).is_cut_short());
    assert_eq!(ending(), (60, true));
    drop(net);
    assert_eq!(ending(), (89, false));
}

#[test]
fn starting_and_stopping_out_of_turn_are_errors() {
    let mut net = Harness::new(&zoo::protocol());
    let server = net.server_end();
    assert!(matches!(server.stop_recording(), Err(ReplayError::NotRecording)));
    assert!(matches!(server.start_recording(Disk::new(20)), Err(ReplayError::Write(_))));
    server.start_recording(Vec::new()).unwrap();
    assert!(matches!(server.start_recording(Vec::new()), Err(ReplayError::AlreadyRecording)));
    net.run(5);
    let recording = net.server_end().stop_recording().unwrap();
    let (ticks, bytes) = (recording.ticks(), recording.bytes());
    assert_eq!((ticks, bytes), (5, recording.into_writer::<Vec<u8>>().unwrap().len() as u64));
}

fn change_all(server: &mut Server, ticks: u32) {
    for _ in 0..ticks {
        server.world_mut().iter_mut::<Flat>().for_each(|(_, mut flat)| flat.exact.0 += 0.1);
        server.send(Duration::ZERO).unwrap();
    }
}

fn crowd(writer: impl Write + Send + 'static) -> Server {
    let mut server = Server::builder(&zoo::protocol()).own_events(false).build().unwrap();
    server.start_recording(writer).unwrap();
    (0..20).for_each(|_| _ = server.world_mut().spawn_everywhere(Flat::default()).unwrap());
    server
        .world_mut()
        .iter_mut::<Flat>()
        .for_each(|(_, mut flat)| (flat.aim[0], flat.turn[0]) = (1.0, 1.0));
    server
}

#[test]
#[cfg_attr(target_arch = "wasm32", ignore = "there the compressor allocates for each chunk")]
fn a_steady_tick_allocates_nothing_while_recording() {
    let mut server = crowd(io::sink());
    change_all(&mut server, 500);
    assert_eq!(allocation_counter::measure(|| change_all(&mut server, 500)).count_total, 0);
}

#[test]
fn the_memory_of_playing_does_not_grow_with_the_length() {
    let peak_bytes = |ticks| {
        let mut server = crowd(Vec::new());
        change_all(&mut server, ticks);
        let file: Vec<u8> = server.stop_recording().unwrap().into_writer().unwrap();
        let played = allocation_counter::measure(|| {
            let replay = repnet::replay::Replay::open(io::Cursor::new(&file)).unwrap();
            let mut playback = repnet::replay::Playback::new(&zoo::protocol(), replay).unwrap();
            while playback.step().unwrap() {}
        });
        played.bytes_max
    };
    let (short, long) = (peak_bytes(300), peak_bytes(3000));
    assert!(long < short + short / 50, "{short} B, then {long} B");
}
