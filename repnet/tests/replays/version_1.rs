//! A file of the first format, which every release must open. Never record it again.

use crate::support::*;
use crate::zoo::{self, Deep, Flat, Roar};
use repnet::prelude::*;

const FILE: &[u8] = include_bytes!("version_1.replay");
/// What the server held at two of its ticks, less the fields that a recorder is not entitled to.
const STATES: &str = include_str!("version_1.txt");

#[test]
fn it_reads_as_it_did_when_it_was_recorded() {
    let mut replay = open(FILE);
    assert_eq!(
        (replay.game(), replay.game_version(), replay.ticks_per_second()),
        ("zoo", "1.0", 30)
    );
    assert_eq!((replay.first_tick().get(), replay.last_tick().get()), (1, 150));
    assert!(!replay.is_cut_short() && chunks(FILE).iter().any(|chunk| chunk.0 == b'K'));
    let mut text = String::new();
    for tick in [150, 20] {
        replay.seek(Tick::new(tick)).unwrap();
        text += &format!("# tick {tick} on {:?}\n", replay.map());
        text.extend(
            typeless_snapshot(&replay).iter().map(|(id, actor)| format!("{id}: {actor}\n")),
        );
    }
    assert_eq!(text, STATES.replace("\r\n", "\n"));
}

#[test]
fn it_plays_into_todays_types() {
    let mut playback = play(&zoo::protocol(), FILE);
    let mut roars = 0;
    while !playback.is_finished() {
        for event in events(playback.world_mut()) {
            match event {
                Event::LoadMap(_) => playback.world_mut().finish_loading(),
                Event::Call(call) => roars += usize::from(call.args::<Roar>().is_some()),
                _ => {}
            }
        }
        playback.step().unwrap();
    }
    assert_eq!(roars, 102);
    let statue = playback.world().actor(playback.world().placed_id("statue")).unwrap();
    let (flat, deep) = (statue.get::<Flat>().unwrap(), statue.get::<Deep>().unwrap());
    assert_eq!((flat.position, flat.wide), ([1.23, -5.0, 0.0], zoo::flat(statue.id()).wide));
    assert_eq!((&deep.marks, &deep.foreign), (&zoo::deep().marks, &zoo::deep().foreign));
}

#[test]
fn its_types_are_known_for_todays_and_need_no_conversion() {
    let playback = play(&zoo::protocol(), FILE);
    // A later release may have built-in components and fields that the file lacks.
    let changed = playback.differences().filter(|note| !note.contains("\"repnet::"));
    assert_eq!(Vec::from_iter(changed), [""; 0]);
}
