//! What the page is told about the world.

use crate::support::*;
use repnet::prelude::*;
use repnet_inspector::Inspector;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

fn about(game: &mut Game, actor: ActorId, player: PlayerId) -> Value {
    game.json(&format!("/api/actor?id={}&player={}", actor.to_bits(), player.get()))
}

fn names(game: &mut Game) -> Value {
    let players = game.json("/api/players");
    players["listed"].as_array().unwrap().iter().map(|player| player["name"].clone()).collect()
}

#[test]
fn the_map_and_the_verdicts_give_each_standing() -> Outcome {
    let mut game =
        Game::with(Inspector::at(0), |of| of.budget(2000).linger(Duration::from_secs(3600)));
    let ann = game.join("ann")?;
    let (near, far) = (game.spawn(10.0, 0.0)?, game.spawn(0.0, 200.0)?);
    let (left, starved) = (game.spawn(1.0, 1.0)?, game.spawn(2.0, 2.0)?);
    game.net.run(60);
    let world = game.net.server();
    world.get_mut::<Unit>(left)?.position[0] = 400.0;
    world.actor_mut(starved)?.insert(Noise::default())?.set_priority(1e-5)?;
    world.spawn_everywhere(Noise::default())?;
    (0..30).for_each(|_| game.tick());

    let (header, dots) = game.get(&format!("/api/map?player={}", ann.player.get())).map();
    assert_eq!(header["viewers"], json!([{ "player": ann.player.get(), "at": [0.0, 0.0, 0.0] }]));
    for (actor, at, number, standing, words) in [
        (far, [0.0, 200.0, 0.0], 0, "not_relevant", "200.00 from the viewer, not within"),
        (near, [10.0, 0.0, 0.0], 1, "held", "its priority is 1 times a view factor of 1"),
        (left, [400.0, 1.0, 0.0], 2, "lingering", "only lingers on player"),
        (starved, [2.0, 2.0, 0.0], 3, "waiting", "its update has waited"),
    ] {
        assert!(dots.contains(&(actor, at, number)), "{standing}: {dots:?}");
        let verdict = &about(&mut game, actor, ann.player)["verdict"];
        assert_eq!(verdict["standing"], standing);
        assert!(verdict["sentence"].as_str().unwrap().contains(words), "{verdict}");
    }
    Ok(())
}

#[test]
fn a_map_that_takes_several_ticks_has_each_actor_once_to_the_centimetre() -> Outcome {
    let mut game = Game::new();
    let place = |row: usize| [500_000.0 + row as f64 / 100.0, 5_600_000.25];
    let spawn = |row| game.spawn(place(row)[0], place(row)[1]);
    let actors = (0..40_000).map(spawn).collect::<Outcome<Vec<_>>>()?;
    game.net.server().destroy(actors[0])?;
    game.tick();
    let (_, dots) = game.get("/api/map").map();
    assert_eq!(dots.len(), actors.len() - 1);
    assert_eq!(HashSet::<_>::from_iter(dots.iter().map(|dot| dot.0)).len(), dots.len());
    for (row, (actor, at, _)) in (1..).zip(dots) {
        assert!(actor == actors[row] && (at[0] - place(row)[0]).abs() < 1e-3, "{row}: {at:?}");
        assert_eq!(at[1], place(row)[1]);
    }
    Ok(())
}

#[test]
fn an_actor_has_its_fields_owners_and_roles_until_it_is_gone() -> Outcome {
    let mut game = Game::new();
    let ann = game.join("ann")?;
    let sword = Unit { motto: "é".repeat(5000), enemy: Some(ann.pawn), ..unit(3.0, 4.0) };
    let sword = game.net.server().spawn(sword)?.set_owner(ann.pawn)?.id();
    let card = about(&mut game, sword, ann.player);
    let owners = card["owners"].as_array().unwrap().iter().map(|owner| &owner["kind"]);
    assert_eq!(Vec::from_iter(owners), ["Unit", "repnet::PlayerController"]);
    let roles = json!([["local role", "Authority"], ["remote role", "SimulatedProxy"]]);
    assert_eq!((&card["facts"], &card["player"]), (&roles, &json!(ann.player.get())));
    let fields = &card["components"][0]["fields"];
    assert_eq!(fields[0], json!(["position", "[3.0, 4.0, 0.0]", null]));
    assert_eq!(fields[1][1], format!("\"{}…", "é".repeat(1999)));
    assert_eq!(fields[2][2]["id"], ann.pawn.to_bits().to_string());

    game.net.server().destroy(sword)?;
    assert_eq!(about(&mut game, sword, ann.player), Value::Null);
    Ok(())
}

#[test]
fn a_search_matches_every_word_in_kinds_and_ids() -> Outcome {
    let mut game = Game::new();
    let ann = game.join("ann")?;
    (0..150).try_for_each(|_| game.spawn(0.0, 0.0).map(drop))?;
    let units = game.json("/api/find?text=UNIT");
    assert_eq!((&units["count"], units["first"].as_array().unwrap().len()), (&json!(151), 100));
    let found =
        game.json(&format!("/api/find?text=unit+{}", ann.pawn.to_string().replace(' ', "+")));
    assert_eq!(found["first"][0]["id"], ann.pawn.to_bits().to_string());
    assert_eq!(game.json("/api/find?text=controller")["count"], 1);
    Ok(())
}

#[test]
fn a_search_for_a_component_gets_a_pass_of_its_own_in_a_large_world() -> Outcome {
    let mut game = Game::new();
    let actors = (0..40_000).map(|_| game.spawn(0.0, 0.0)).collect::<Outcome<Vec<_>>>()?;
    for actor in [actors[5], actors[39_999]] {
        game.net.server().actor_mut(actor)?.insert(Card::default())?;
    }
    let (page, is_done) = (&game.page.clone(), &AtomicBool::new(false));
    let found = game.during(|| {
        std::thread::scope(|scope| {
            // Another page keeps passes going that know nothing of the component.
            scope.spawn(|| while !is_done.load(Relaxed) && get(page, "/api/map").status == 200 {});
            let found = ["card", "card+5v1", "5", "card&skip=999"]
                .map(|text| get(page, &format!("/api/find?text={text}")));
            is_done.store(true, Relaxed);
            found
        })
    });
    assert_eq!(found.map(|found| found.json()["first"].as_array().unwrap().len()), [2, 1, 1, 2]);
    Ok(())
}

#[test]
fn every_kind_of_id_is_understood_as_it_is_shown() -> Outcome {
    let mut game = Game::new();
    let world = game.net.server();
    let (placed, spawned) =
        (world.place("door", unit(0.0, 0.0))?.id(), world.spawn(unit(0.0, 0.0))?.id());
    let mut ask = |id: &str| game.get(&format!("/api/actor?id={}", id.replace(' ', "+")));
    for (text, actor) in
        [(placed.to_string(), placed), (spawned.to_string(), spawned), (short(spawned), spawned)]
    {
        assert_eq!(ask(&text).json()["label"], actor.to_string());
    }
    let predicted = ActorId::predicted(PlayerId::new(3), Tick::new(9), 1).to_string();
    for absent in [&predicted, "local actor 4", "7v2 of issuer 5"] {
        assert_eq!(ask(absent).json(), Value::Null, "{absent}");
    }
    for bad in ["v", "1v0", "4294967296v1", "predicted actor ffffffffffffffff", "placed actor -1"] {
        assert_eq!(ask(bad).status, 400, "{bad}");
    }
    Ok(())
}

#[test]
fn an_actor_whose_tied_change_is_put_off_waits_for_the_tie() -> Outcome {
    let mut game = Game::with(Inspector::at(0), |server| server.budget(2000));
    let ann = game.join("ann")?;
    let mut spawn = || Ok(game.net.server().spawn_everywhere(Noise::default())?.id());
    let tied = (0..12).map(|_| spawn()).collect::<Outcome<Vec<_>>>()?;
    game.net.server().keep_tied(tied.iter().copied())?;
    game.tick_until(|net| net.client(ann.client).contains(tied[0]));
    game.tick_until(|net| net.server_end().held_actors(ann.player).any(|of| of.waits_for_tie));
    let card = about(&mut game, tied[0], ann.player);
    assert_eq!(card["verdict"]["standing"], "waiting_for_tie");
    assert_eq!(card["tied"]["first"].as_array().unwrap().len(), 11);
    Ok(())
}

#[test]
fn a_name_is_the_game_s_else_a_field() -> Outcome {
    let mut game = Game::new();
    let ann = game.join("password")?;
    let state = game.net.server().player(ann.player)?.state().ok_or("no state")?;
    game.net.server().actor_mut(state)?.insert(Card { name: "Ann".into() })?;
    assert_eq!(names(&mut game), json!(["Ann"]));
    game.net.server().get_mut::<Card>(state)?.name = "n".repeat(100);
    assert_eq!(names(&mut game)[0], "n".repeat(64));

    let mut game = Game::with(naming_by_login(), |server| server);
    let _ = (game.join(MARKUP)?, game.join([0xff])?);
    assert_eq!(names(&mut game), json!([MARKUP, null]));
    Ok(())
}

#[test]
fn login_data_is_not_shown_unasked_even_on_loopback() -> Outcome {
    let mut game = Game::new();
    game.join("password")?;
    assert_eq!(names(&mut game), json!([null]));
    Ok(())
}

#[test]
fn a_local_player_holds_everything_and_a_suspended_one_nothing() -> Outcome {
    let mut game = Game::with(Inspector::at(0), |server| server.local_player("host"));
    let ann = game.join("ann")?;
    game.net.freeze(ann.client, true);
    game.net.run_until(|net| net.server().player(ann.player).is_ok_and(|of| of.is_suspended()));
    let host = game.net.server().local_player().ok_or("no host")?;
    let players = game.json("/api/players");
    assert_eq!([0, 1].map(|at| &players["listed"][at]["note"]), ["local", "suspended"]);
    for (player, number, words) in [(host, 1, "holds every actor"), (ann.player, 0, "suspended")] {
        let (_, dots) = game.get(&format!("/api/map?player={}", player.get())).map();
        assert!(!dots.is_empty() && dots.iter().all(|dot| dot.2 == number));
        assert!(about(&mut game, ann.pawn, player)["verdict"].to_string().contains(words));
    }
    Ok(())
}

#[test]
fn the_history_is_the_last_minute_whether_or_not_anyone_looked() {
    let mut game = Game::new();
    game.net.run(30 * 100);
    let samples = game.json("/api/overview")["samples"].as_array().unwrap().clone();
    let ticks = |at: usize| samples[at]["ticks"].as_u64().unwrap();
    assert_eq!((samples.len(), ticks(127) - ticks(0)), (128, 127 * 15));
    let later = game.json(&format!("/api/overview?from={}", samples[127]["number"]));
    assert_eq!(later["samples"][0], samples[127]);
}
