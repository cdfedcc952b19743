//! Any bytes as a replay, and as what is inside a replay's chunks.
//!
//! No mutation forges a checksum, so an input that does not start as a file does is a list of
//! chunks, which are sealed here: a kind, a count of ticks, a `u16` length and the contents.

use crate::game::{server, settings, tick_server};
use crate::loans::Hands;
use crate::values::{Bag, Body, Boom, Flash, Item, Mixed, PROTOCOL};
use repnet::replay::{Playback, Replay};
use repnet::transport::MemTransport;
use repnet::{Event, Tick, World};
use std::io::Cursor;
use std::time::Duration;

const LIMIT_BYTES: usize = 4 << 20;
const MAX_STEPS: usize = 64;

pub fn run(input: &[u8]) {
    let file = if input.starts_with(b"\x89") { input.to_vec() } else { seal(input) };
    let Ok(mut replay) = Replay::open_within(Cursor::new(&file), LIMIT_BYTES) else { return };
    let (first, last) = (replay.first_tick(), replay.last_tick());
    let middle = first + last.since(first) / 2;
    if replay.verify().is_ok() {
        assert_eq!(replay.tick(), last);
    }
    for tick in [middle, last] {
        _ = replay.seek(tick);
        for actor in replay.actors() {
            _ = (actor.location(), actor.owner(), actor.player());
            actor.reflect().components().iter().for_each(|component| _ = component.to_string());
        }
    }

    let Ok(mut playback) = Playback::new(&PROTOCOL, replay) else { return };
    play(&mut playback, MAX_STEPS);
    for tick in [middle, last, first, Tick::new(u64::MAX)] {
        _ = playback.seek(tick);
        play(&mut playback, 2);
    }
}

fn play(playback: &mut Playback<Cursor<&Vec<u8>>>, steps: usize) {
    for _ in 0..steps {
        show(playback.world_mut());
        if playback.step().is_err() || playback.is_finished() {
            return;
        }
    }
}

fn show(world: &mut World) {
    while let Some(event) = world.poll_event() {
        _ = crate::levels::handle(world, &event);
        if let Event::LoadMap(_) = event {
            _ = world.place("door", Body::default());
            world.finish_loading();
        }
    }
    world.actors().for_each(|actor| _ = (actor.owning_player(), actor.location()));
    crate::loans::draw(world);
}

pub(crate) fn checksummed(bytes: Vec<u8>) -> Vec<u8> {
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

fn seal(mut input: &[u8]) -> Vec<u8> {
    let (mut file, mut tick) = (checksummed(b"\x89RPN\r\n\x1a\n\x01\0\0\0".into()), 1u64);
    while let Some(&[kind, ticks, low, high]) = input.split_off(..4) {
        let contents;
        (contents, input) = input.split_at(input.len().min(u16::from_le_bytes([low, high]).into()));
        // One final DEFLATE block that is not compressed.
        let len = contents.len() as u16;
        let stored = [&[1][..], &len.to_le_bytes(), &(!len).to_le_bytes(), contents].concat();
        let words = [ticks.into(), stored.len() as u32, len.into(), crc32fast::hash(&stored)];
        let words = words.map(u32::to_le_bytes);
        file.extend(checksummed([&[kind][..], &tick.to_le_bytes(), words.as_flattened()].concat()));
        file.extend(stored);
        tick += u64::from(ticks);
    }
    file
}

/// The inverse of [`seal`]. The first tick comes again as a keyframe, which is due only much later.
fn unseal(file: &[u8]) -> Vec<u8> {
    let (mut input, mut rest) = (Vec::new(), &file[16..]);
    while let Some(header) = rest.split_off(..29) {
        let stored = rest.split_off(..usize::from(u16::from_le_bytes([header[13], header[14]])));
        let contents = miniz_oxide::inflate::decompress_to_vec(stored.unwrap()).unwrap();
        let len = (contents.len() as u16).to_le_bytes();
        input.extend([&[header[0], header[9]][..], &len, &contents].concat());
        if header[0] == b'T' && header[9] == 1 {
            input.extend([&[b'K', 0][..], &len, &contents].concat());
        }
    }
    input
}

/// Of a match of so many ticks.
fn record(settings: u8, ticks: u8) -> Vec<u8> {
    let mut server = server(settings, MemTransport::listen());
    server.start_recording(Vec::new()).unwrap();
    let mut last = None;
    for n in 0..ticks {
        tick_server(&mut server, Duration::ZERO);
        let world = server.world_mut();
        let mut actor = world.spawn(Body { health: n, target: last, ..Body::default() }).unwrap();
        let id = actor.id();
        let list = [(n, last), (9, None)].into_iter().collect();
        let bag =
            Bag { list, set: [n.into()].into(), mixed: Mixed::sample(n, id), ..Bag::default() };
        actor.insert(bag).unwrap().add_sub_object(Item { maker: last, ..Item::default() }).unwrap();
        actor.insert(Hands::default()).unwrap().lend::<Hands>().unwrap();
        world.call(id, Flash(n)).unwrap();
        world.call(id, Boom(vec![id])).unwrap();
        world.iter_mut::<Body>().for_each(|(_, mut body)| body.position[0] += 1.0);
        for (_, mut bag) in world.iter_mut::<Bag>() {
            let second = bag.list.len().min(1);
            bag.list.insert(second, (n, Some(id)));
        }
        match (last.replace(id), n) {
            (Some(last), 2) => world.destroy(last).unwrap(),
            (Some(last), 3) => world.tear_off(last).unwrap(),
            (Some(last), 4) => _ = world.actor_mut(last).unwrap().remove::<Bag>(),
            (_, 1) => {
                let level = world.level("cellar").expect("the server has loaded it");
                world.actor_mut(id).unwrap().set_level(level).unwrap();
                world.destroy(world.placed_id_in(level, "door")).unwrap();
            }
            (_, 5) => world.travel("next", &[id]).unwrap(),
            _ => {}
        }
    }
    server.send(Duration::ZERO).unwrap();
    server.stop_recording().unwrap().into_writer().unwrap()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let files = [record(0, 0), record(0, 2), record(settings::HAS_MAP, 8)];
    let unsealed = files.each_ref().map(|file| unseal(file));
    for input in &unsealed {
        Replay::open(Cursor::new(seal(input))).unwrap().verify().unwrap();
    }
    [files, unsealed].concat()
}
