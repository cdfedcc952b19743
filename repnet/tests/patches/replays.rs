//! Replays and reflection between revisions.

use crate::game::*;
use crate::support::*;
use repnet::UnknownKind;
use repnet::replay::{Playback, Replay};
use std::io::Cursor;

#[test]
fn a_replay_of_each_revision_plays_in_each_as_on_a_client() -> Outcome {
    for recorded in BUILDS {
        let mut game = Match::new(recorded);
        game.net.server_end().start_recording(Vec::new())?;
        let soldier = game.soldier(0)?;
        let drone = game.net.server().spawn_everywhere(Drone(0)).map(|drone| drone.id());
        let first_tick = game.net.server().tick();
        for number in 0..40 {
            game.write(soldier, number)?;
            game.tick();
        }
        let file: Vec<u8> = game.net.server_end().stop_recording()?.into_writer().unwrap();
        for build in BUILDS {
            let replay = Replay::open(Cursor::new(&file))?;
            assert_eq!(replay.revision(), Some(recorded.revision));
            let mut playback = Playback::new(&build.protocol(), replay)?;
            let spoken = build.revision.min(recorded.revision);
            for number in [0, 30, 12] {
                playback.seek(first_tick + u64::from(number))?;
                for number in number..number + 8 {
                    drain(playback.world_mut());
                    assert_eq!(
                        (build.read)(playback.world(), soldier)?,
                        Sheet::number(number).at(spoken)
                    );
                    playback.step()?;
                }
            }
            assert_eq!(playback.world().revision(), Some(spoken));
            if let Ok(drone) = drone {
                assert_eq!(playback.world().actor(drone)?.is::<UnknownKind>(), spoken == 1);
            }
            let is_early = playback.differences().any(|note| note.ends_with("not in the game yet"));
            assert_eq!(is_early, build.revision < recorded.revision);
        }
    }
    Ok(())
}

#[test]
fn reflection_shows_an_unknown_kind_with_the_components_that_the_client_has() -> Outcome {
    let mut game = Match::new(third::BUILD);
    let drone = game.net.server().spawn_everywhere(Drone(0))?.insert(Unit::default())?.id();
    game.settle();
    let data = game.net.client(game.players[0].client).reflect(drone)?;
    let names = data.components().iter().map(|component| component.name());
    assert_eq!((data.kind(), Vec::from_iter(names)), ("repnet::UnknownKind", vec!["Unit"]));
    Ok(())
}
