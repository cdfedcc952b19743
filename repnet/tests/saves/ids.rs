//! Ticks and ids, which no restore gives out twice.

use crate::game::*;
use std::collections::HashSet;

#[test]
fn restoring_one_file_again_and_again_repeats_no_id_and_takes_no_tick_back() -> Outcome {
    for starts in [[1, 2, 3], [8191, 8192, 8193], [NOW, NOW + 1, NOW + 2]] {
        let mut game = Game::new(server().map("castle"));
        let chest = game.world().spawn_everywhere(Bag::default())?.id();
        let (save, mut ids) = (game.save(), HashSet::new());
        for start in starts {
            let joined = game.join(client("new"));
            let player = game.net.player(joined);
            let world = game.world();
            world.load_level("cellar")?;
            let mut new = vec![player.to_string(), format!("{:?}", world.level("cellar"))];
            for _ in 0..20 {
                new.push(world.spawn(Body::at(0.0))?.id().to_string());
                new.push(format!("{:?}", world.actor_mut(chest)?.add_sub_object(Gem::default())?));
            }
            world.travel("moor", &[])?;
            new.push(world.placed_id("gate").to_string());
            new.into_iter().for_each(|id| assert!(ids.insert(id.clone()), "{id} came twice"));

            game.net.freeze(joined, true);
            game.net.run(500);
            let last = game.world().tick();
            game.net.restart(server().restore(save.clone(), start));
            assert!(game.world().tick() > last, "{start}");
        }
    }
    Ok(())
}

#[test]
fn a_count_leaves_a_year_of_ticks_for_each_start() -> Outcome {
    let save = server().build()?.save()?;
    let tick = |start| server().restore(save.clone(), start).build().unwrap().world().tick();
    assert!(tick(2).since(tick(1)) > 365 * 24 * 3600 * 30);
    assert!(tick(NOW + 1).since(tick(NOW)) > 1000);
    Ok(())
}

#[test]
fn a_start_that_has_not_grown_or_is_in_milliseconds_is_refused() -> Outcome {
    let mut second = server().restore(server().build()?.save()?, 5).build()?;
    second.world_mut().spawn(Body::at(0.0))?;
    let save = second.save()?;
    assert_eq!(save.start(), 5);
    for (start, cause) in
        [(5, "more than 5"), (0, "more than 5"), (NOW * 1000, "seconds"), (4 + (1 << 28), "add 1")]
    {
        let error = server().restore(save.clone(), start).build().unwrap_err();
        assert!(matches!(error, Error::Save(SaveError::BadStart { .. })));
        assert!(error.to_string().contains(cause), "{error}");
    }
    Ok(())
}

#[test]
fn the_survivors_of_a_burst_are_found_and_can_end_and_their_rows_serve_again() -> Outcome {
    let mut game = Game::new(server());
    let all =
        Vec::from_iter((0..3000).map(|_| game.world().spawn_everywhere(Lock(0)).unwrap().id()));
    let kept = [all[1], all[1500], all[2999]];
    all.iter().filter(|id| !kept.contains(id)).try_for_each(|&id| game.world().destroy(id))?;
    let save = game.save();
    game.crash_to(server(), &save);
    let new =
        Vec::from_iter((0..3000).map(|_| game.world().spawn_everywhere(Lock(1)).unwrap().id()));
    assert!(kept.iter().all(|&id| game.world().get::<Lock>(id).ok() == Some(&Lock(0))));
    kept.iter().try_for_each(|&id| game.world().destroy(id))?;
    game.run(1);
    assert!(all.iter().all(|&id| !game.world().contains(id)));
    assert!(new.iter().all(|&id| game.world().get::<Lock>(id).ok() == Some(&Lock(1))));
    Ok(())
}

#[test]
fn a_row_that_has_had_its_last_generation_gives_no_id_twice() -> Outcome {
    let mut server = server().restore(server().build()?.save()?, NOW).own_events(false).build()?;
    let mut ids = HashSet::new();
    for _ in 0..2100 {
        let id = server.world_mut().spawn_everywhere(Lock(0))?.id();
        assert!(id != ActorId::default() && ids.insert(id));
        server.world_mut().destroy(id)?;
        server.send(Duration::ZERO)?;
    }
    Ok(())
}
