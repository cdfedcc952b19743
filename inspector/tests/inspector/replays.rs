//! Showing a replay.

use crate::support::*;
use repnet::prelude::*;
use repnet::replay::Replay;
use repnet_inspector::{Inspector, ShownReplay};
use serde_json::{Value, json};
use std::io::Cursor;

/// Ticks 1 to 999. A local player's pawn is at x = tick, and owns a flag until tick 500.
pub(crate) struct Match {
    pub(crate) file: Vec<u8>,
    pub(crate) pawn: ActorId,
    pub(crate) flag: ActorId,
}

impl Match {
    pub(crate) fn play() -> Outcome<Self> {
        let mut server = Server::builder(&protocol()).local_player("").build()?;
        server.start_recording(Vec::new())?;
        let world = server.world_mut();
        let player = world.local_player().ok_or("no player")?;
        let state = world.player(player)?.state().ok_or("no state")?;
        world.actor_mut(state)?.insert(Card { name: MARKUP.into() })?;
        let pawn = world.spawn(unit(0.0, 0.0))?.id();
        world.possess(player, pawn)?;
        let flag = world.spawn(unit(5.0, 5.0))?.set_owner(pawn)?.id();
        for tick in 1..1000 {
            server.world_mut().get_mut::<Unit>(pawn)?.position[0] = tick.into();
            if tick == 500 {
                server.world_mut().destroy(flag)?;
            }
            server.send(std::time::Duration::from_secs(1) * tick / 30)?;
        }
        let file = server.stop_recording()?.into_writer().ok_or("it was a Vec")?;
        Ok(Self { file, pawn, flag })
    }
}

pub(crate) fn show(file: &[u8]) -> Outcome<ShownReplay> {
    Ok(Inspector::at(0).show_replay(Replay::open(Cursor::new(file.to_vec()))?)?)
}

#[test]
fn any_tick_can_be_asked_for_in_any_order() -> Outcome {
    let Match { file, pawn, flag } = Match::play()?;
    let shown = show(&file)?;
    let ask = |path: &str| get(shown.page(), path);
    let span = json!({ "first_tick": 1, "last_tick": 999, "is_cut_short": false });
    assert_eq!(ask("/api/overview").json()["replay"], span);
    assert_eq!(ask("/api/players").json()["listed"][0]["name"], MARKUP);
    for tick in [999, 1, 500, 499, 499] {
        let (header, dots) = ask(&format!("/api/map?tick={tick}")).map();
        assert_eq!(header["viewers"][0]["at"], json!([f64::from(tick), 0.0, 0.0]));
        assert!(dots.iter().any(|dot| (dot.0, dot.1) == (pawn, [tick.into(), 0.0, 0.0])));
        assert_eq!(dots.iter().any(|dot| dot.0 == flag), tick < 500);
    }
    let card = |tick| ask(&format!("/api/actor?id={}&tick={tick}", flag.to_bits())).json();
    assert_eq!(card(500), Value::Null);
    assert_eq!(card(7)["owners"][0]["id"], pawn.to_bits().to_string());
    assert_eq!(card(7)["components"][0]["fields"][0][1], "[5.0, 5.0, 0.0]");
    Ok(())
}

#[test]
fn no_answer_depends_on_what_was_asked_before() -> Outcome {
    let shown = show(&Match::play()?.file)?;
    let after_a_seek = |path: &str| {
        assert_eq!(get(shown.page(), "/api/map?tick=700").status, 200);
        get(shown.page(), path).json()
    };
    for (query, tick) in [("", 1), ("?tick=20", 20), ("?tick=5000", 1)] {
        assert_eq!(after_a_seek(&format!("/api/overview{query}"))["tick"], tick);
    }
    assert_eq!(after_a_seek("/api/find?text=unit&tick=20")["count"], 2);
    assert_eq!(after_a_seek("/api/find?text=card")["first"][0]["kind"], "repnet::PlayerState");
    Ok(())
}

#[test]
fn a_tick_that_is_missing_or_damaged_says_so_and_the_rest_still_show() -> Outcome {
    let Match { mut file, .. } = Match::play()?;
    let cut = show(&file[..file.len() * 2 / 3])?;
    assert_eq!(get(cut.page(), "/api/overview").json()["replay"]["is_cut_short"], true);
    let missing = get(cut.page(), "/api/map?tick=999");
    assert!(missing.status == 422 && missing.text().contains("999"), "{}", missing.text());

    // Damage to a chunk's header is found as the file is opened, and other damage only later.
    let shown = (file.len() / 2..file.len()).find_map(|at| {
        file[at] ^= 1;
        let shown = show(&file).ok();
        file[at] ^= 1;
        shown
    });
    let shown = shown.ok_or("every byte was in a header")?;
    let map = |tick| get(shown.page(), &format!("/api/map?tick={tick}"));
    let failed = (1..1000).step_by(10).rev().map(map).find(|response| response.status != 200);
    assert!(failed.ok_or("no damage was found")?.text().contains("damaged"));
    assert_eq!(map(3).map().0["tick"], 3);
    Ok(())
}
