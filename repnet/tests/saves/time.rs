//! Drawing, prediction, loans and recordings, across a tick that has jumped.

use crate::game::*;
use repnet::replay::{Playback, Replay};
use repnet::transport::NetworkConditions;
use std::io::Cursor;

#[derive(Replicate, Clone, Default)]
struct Runner {
    #[net(interpolate, predict, step = 0.001)]
    x: f64,
}

fn race() -> Protocol {
    Protocol::builder("race").component::<Runner>().input::<i8>().build().unwrap()
}

/// Returns how many corrections the clients made.
fn run(game: &mut Game, ticks: usize) -> Outcome<usize> {
    let mut corrections = 0;
    for _ in 0..ticks {
        game.net.play(|world| {
            poll(world);
            world.give_input(|_, _| 1i8)?;
            let made = world.simulate::<i8>(|world, step| {
                let (Some(pawn), Some(&input)) = (step.pawn(), step.input()) else { return Ok(()) };
                world.get_mut::<Runner>(pawn).map(|mut runner| runner.x += f64::from(input))
            });
            made.map(|made| corrections += made.len())
        })?;
    }
    Ok(corrections)
}

#[test]
fn prediction_settles_and_drawing_is_as_smooth_as_before() -> Outcome {
    let mut game = Game::new(Server::builder(&race()));
    let [ann, bo] = [(); 2].map(|()| game.join(Client::builder(&race()).retry()));
    game.net.link(ann).set(NetworkConditions::default().latency(Duration::from_millis(50)))?;
    let (player, pawn) =
        (game.net.player(ann), game.world().spawn_everywhere(Runner::default())?.id());
    game.world().possess(player, pawn)?;
    run(&mut game, 60)?;
    let save = game.save();
    run(&mut game, 60)?;
    game.crash_to(Server::builder(&race()), &save);
    game.await_resumes();
    run(&mut game, 120)?;
    assert_eq!(run(&mut game, 60)?, 0);
    let (ahead, x) =
        (game.net.client(ann).get::<Runner>(pawn)?.x, game.world().get::<Runner>(pawn)?.x);
    assert!((1.0..10.0).contains(&(ahead - x)) && x > 200.0, "{ahead} {x}");

    let (now, watcher) = (game.net.now(), game.net.client(bo));
    let drawn = Vec::from_iter((0..8).map(|frame| {
        watcher.set_frame_time(now - Duration::from_millis(32) + Duration::from_millis(4) * frame);
        watcher.interpolated::<Runner>(pawn).unwrap().x
    }));
    assert!(drawn.windows(2).all(|pair| (pair[1] - pair[0] - 0.12).abs() < 0.01), "{drawn:?}");
    Ok(())
}

#[test]
fn a_borrower_goes_back_to_the_saved_value_and_writes_again() -> Outcome {
    let (mut game, [ann, _]) = castle()?;
    let (knight, save) = (only::<Aim>(game.world()).0, game.save());
    game.net.client(ann).get_mut::<Aim>(knight)?.0 = 6;
    game.run(5);
    assert_eq!(game.world().get::<Aim>(knight)?, &Aim(6));
    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(game.net.client(ann).get::<Aim>(knight)?, &Aim(5));
    game.net.client(ann).get_mut::<Aim>(knight)?.0 = 7;
    game.run(5);
    assert_eq!(game.world().get::<Aim>(knight)?, &Aim(7));
    Ok(())
}

fn play_to_end(file: Vec<u8>) -> Outcome<Playback<Cursor<Vec<u8>>>> {
    let mut playback = Playback::new(&protocol(), Replay::open(Cursor::new(file))?)?;
    poll(playback.world_mut());
    while playback.step()? {
        poll(playback.world_mut());
    }
    Ok(playback)
}

#[test]
fn a_clients_recording_runs_through_the_restart_and_the_new_server_can_record() -> Outcome {
    let (mut game, [ann, _]) = castle()?;
    game.net.client_end(ann).start_recording(Vec::new())?;
    let (gate, save) = (game.world().placed_id("gate"), game.save());
    game.world().destroy(gate)?;
    game.run(30);
    game.crash_to(server(), &save);
    game.net.server_end().start_recording(Vec::new())?;
    game.await_resumes();
    game.world().load_level("attic")?;
    game.run(30);
    let attic = game.world().level("attic").ok_or("it is loaded")?;

    let file = game.net.client_end(ann).stop_recording()?.into_writer().ok_or("it was a Vec")?;
    assert!(play_to_end(file)?.world().get::<Door>(gate)?.is_open);
    let file = game.net.server_end().stop_recording()?.into_writer().ok_or("it was a Vec")?;
    let playback = play_to_end(file)?;
    let world = playback.world();
    assert!(world.get::<Door>(gate)?.is_open && !world.contains(world.placed_id("hatch")));
    assert!(!world.actor(world.placed_id_in(attic, "gate"))?.is_stale());
    Ok(())
}
