//! A recorded match, shown by the game's own code.

use crate::game::*;
use repnet::prelude::*;
use repnet::replay::{Playback, Replay};
use skirmish::*;
use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex};

/// The map, and each field of each replicated actor, quantized.
type State = (Option<String>, BTreeMap<(ActorId, String), String>);

fn state(world: &mut World) -> State {
    let mut fields = BTreeMap::new();
    // A stale actor is one that this machine has placed before the server has.
    let actors = world.actors().filter(|of| of.is_replicated() && !of.is_stale());
    for id in Vec::from_iter(actors.map(|of| of.id())) {
        for component in world.reflect(id).unwrap().components() {
            for (name, value) in component.fields() {
                fields.insert((id, format!("{}.{name}", component.name())), value.to_string());
            }
        }
    }
    (world.map().map(String::from), fields)
}

/// Compares all but the fields that only an owner gets, which the file must not hold.
#[track_caller]
fn assert_shows(playback: &mut Playback<Cursor<Vec<u8>>>, expected: &State) {
    let mut shown = state(playback.world_mut());
    let recorded =
        BTreeMap::from_iter(playback.replay().actors().map(|of| (of.id(), of.reflect())));
    for ((id, name), value) in &mut shown.1 {
        let (component, field) = name.rsplit_once('.').unwrap();
        let is_recorded = recorded[id].field(component, field).is_some();
        assert_eq!(is_recorded, !OWNER_ONLY.contains(&&**name), "{name}");
        if !is_recorded {
            value.clone_from(&expected.1[&(*id, name.clone())]);
        }
    }
    assert_eq!(&shown, expected, "at {}", playback.world().tick());
}

const OWNER_ONLY: [&str; 5] = [
    "Rifle.rounds",
    "Inventory.coins",
    "repnet::Loan<Aim>.epoch",
    "repnet::Loan<Aim>.change",
    "repnet::Loan<Aim>.value",
];

#[test]
fn a_match_plays_and_seeks_to_what_the_server_had() {
    for setup in [Setup::Standalone, Setup::BadDedicated] {
        let mut game = Game::new(setup);
        let (first, news_before) = (game.net.server().tick(), game.news(ADA).len());
        let states = Arc::new(Mutex::new(Vec::new()));
        let (server, kept) = (game.net.server_end(), states.clone());
        server.start_recording(Vec::new()).unwrap();
        server.after_each_send(move |server| kept.lock().unwrap().push(state(server.world_mut())));
        game.has_bots = true;
        let first_map = game.net.server().map().map(String::from);
        game.until(|game| game.net.server().map() != first_map.as_deref());
        game.has_bots = false;
        game.settle();
        game.settle();
        let file: Vec<u8> = game.net.server_end().stop_recording().unwrap().into_writer().unwrap();

        let replay = Replay::open(Cursor::new(file)).unwrap();
        let mut playback = Playback::new(&protocol().unwrap(), replay).unwrap();
        let (states, mut news) = (states.lock().unwrap(), Vec::new());
        for expected in states.iter() {
            // The game has a map to load, now and then.
            while !playback.step().unwrap() {
                news.extend(play(playback.world_mut()).unwrap());
            }
            news.extend(play(playback.world_mut()).unwrap());
            Bot::default().play(playback.world_mut()).unwrap();
            assert!(playback.world_mut().simulate(step).unwrap().is_empty());
            assert_shows(&mut playback, expected);
        }
        let kills = |news: &[News]| {
            Vec::from_iter(
                news.iter().filter(|of| matches!(of, News::Kill(_))).map(News::to_string),
            )
        };
        assert!(playback.is_finished() && !kills(&news).is_empty());
        assert_eq!(kills(&news), kills(&game.news(ADA)[news_before..]));

        for index in
            (0..20).flat_map(|round| [round * 7919 % states.len(), states.len() - 1 - round])
        {
            playback.seek(first + index as u64).unwrap();
            play(playback.world_mut()).unwrap();
            playback.advance(Default::default()).unwrap();
            play(playback.world_mut()).unwrap();
            assert_shows(&mut playback, &states[index]);
        }
    }
}
