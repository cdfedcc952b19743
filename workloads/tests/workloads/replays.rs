//! A replay holds what the game itself says it had, quantized apart from the library.

use repnet::replay::{self, Replay};
use repnet::{Server, Tick, World};
use repnet_workloads::*;
use std::collections::BTreeMap;
use std::io::Cursor;
use std::time::Duration;

type Rows = BTreeMap<usize, State>;

fn rows_in(game: &dyn Game, world: &mut World) -> Rows {
    while world.poll_event().is_some() {}
    let mut held = Vec::new();
    game.read(world, &mut held);
    held.iter().map(|held| (game.row(0, held.actor).unwrap(), held.state)).collect()
}

fn check(mut game: Box<dyn Game>, ticks: usize) {
    let protocol = game.rules().protocol(Default::default()).unwrap();
    let mut server = game.configure(Server::builder(&protocol)).build().unwrap();
    server.start_recording(Vec::new()).unwrap();
    game.spawn(server.world_mut()).unwrap();
    let (mut rows, mut truth) = (Rows::new(), Vec::new());
    for _ in 0..ticks {
        game.step();
        game.write(server.world_mut()).unwrap();
        server.send(Duration::ZERO).unwrap();
        game.report(&mut |row, state| match state {
            Some(state) => _ = rows.insert(row, state),
            None => _ = rows.remove(&row),
        });
        truth.push(rows.clone());
    }
    assert!(truth.iter().any(|rows| rows.len() >= 20));

    let file: Vec<u8> = server.stop_recording().unwrap().into_writer().unwrap();
    let mut playback =
        replay::Playback::new(&protocol, Replay::open(Cursor::new(file)).unwrap()).unwrap();
    for (index, rows) in truth.iter().enumerate() {
        assert_eq!(&rows_in(&*game, playback.world_mut()), rows, "tick {}", index + 1);
        assert_eq!(playback.step().unwrap(), index + 1 < ticks);
    }
    for index in (0..100).map(|round| round * 7919 % ticks) {
        playback.seek(Tick::new(index as u64 + 1)).unwrap();
        assert_eq!(rows_in(&*game, playback.world_mut()), truth[index], "tick {}", index + 1);
    }
}

/// Set `REPNET_TRACE` to check a trace of your own instead.
#[test]
fn a_trace_plays_and_seeks_to_what_was_recorded() {
    let walker = |id: u32| {
        let row = move |step: u32| {
            let (x, y) = (f64::from(step) * 0.0537, f64::from(id + step).sin());
            format!("{id} {} {x} {y}\n", id * 3 + step)
        };
        (0..60 + id % 40).map(row)
    };
    let text = match std::env::var_os("REPNET_TRACE") {
        Some(path) => std::fs::read(path).unwrap(),
        None => String::from_iter((0..150).flat_map(walker)).into(),
    };
    let trace = Trace::read(&text[..], None).unwrap();
    let ticks = trace.frames() + 1;
    check(Box::new(Playback::new(trace, 1, 25)), ticks);
}

#[test]
fn so_does_royale() {
    check(Workload::Royale.game(Sizes { clients: 1, actors: 300, movers: 60 }, 1), 200);
}
