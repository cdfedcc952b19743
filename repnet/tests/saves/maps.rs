//! Start-up code in a restored world, and clients that have gone on past the save.

use crate::game::*;

#[test]
fn start_up_code_makes_no_twins_and_the_destroyed_stay_gone() -> Outcome {
    let (mut game, _) = castle()?;
    let world = game.world();
    let cellar = world.level("cellar").ok_or("it is loaded")?;
    let (gate, trap) = (world.placed_id("gate"), world.placed_id_in(cellar, "hatch"));
    world.actor_mut(gate)?.set_scope(Scope::OwnerOnly)?.remove::<Lock>()?;
    let first_gem = world.actor(gate)?.sub_objects::<Gem>().next().ok_or("it has one")?.0;
    world.remove_sub_object::<Gem>(first_gem)?;
    let second_gem = world.actor_mut(gate)?.add_sub_object(Gem { carats: 9, purity: 0.9 })?;
    world.get_mut::<Lock>(trap)?.0 = 1;
    assert!(!world.is_map_restored() && !world.is_level_restored(cellar));
    let save = game.save();

    game.crash_to(server(), &save);
    game.run(1);
    let world = game.world();
    assert!(world.is_map_restored() && world.is_level_restored(cellar));
    let mut doors =
        Vec::from_iter(world.iter::<Door>().map(|(id, door)| (door.mesh, id, door.is_open)));
    doors.sort_unstable();
    assert_eq!(doors, [(1, gate, true), (2, trap, false)]);
    let (gate, trap) = (world.actor(gate)?, world.actor(trap)?);
    assert_eq!((gate.get::<Lock>(), gate.scope()), (None, Some(Scope::OwnerOnly)));
    assert_eq!(Vec::from_iter(gate.sub_objects()), [(second_gem, &Gem { carats: 9, purity: 0.9 })]);
    assert_eq!(
        (trap.get(), trap.get(), trap.level()),
        (Some(&Lock(1)), Some(&Collider(2)), Some(cellar))
    );
    for name in ["gate", "hatch"] {
        assert!(matches!(world.place(name, Door::default()), Err(Error::AlreadyPlaced { .. })));
    }

    let late = game.join(client("late"));
    let late = game.net.client(late);
    assert!(late.contains(late.placed_id("gate")) && !late.contains(late.placed_id("hatch")));
    Ok(())
}

#[test]
fn with_no_map_the_set_up_ends_before_the_first_tick() -> Outcome {
    let mut game = Game::new(server());
    let door = game.world().place("gate", Door { is_open: true, mesh: 0 })?.id();
    let save = game.save();
    game.crash_to(server(), &save);
    assert_eq!(game.world().place("gate", Door { is_open: false, mesh: 4 })?.id(), door);
    game.net.server_end().receive(Duration::from_secs(1))?;
    assert_eq!(game.world().get::<Door>(door)?, &Door { is_open: true, mesh: 4 });
    Ok(())
}

#[test]
fn what_was_destroyed_or_torn_off_after_the_save_returns_once() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let ann = game.join(client("ann"));
    let world = game.world();
    let (gate, hatch) = (world.placed_id("gate"), world.placed_id("hatch"));
    let corpse = world.spawn_everywhere(Lock(1))?.id();
    game.run(3);
    let (save, seen) = (game.save(), held(game.net.client(ann)));
    game.world().destroy(gate)?;
    [hatch, corpse].into_iter().try_for_each(|actor| game.world().tear_off(actor))?;
    game.run(5);

    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(held(game.net.client(ann)), seen);
    assert_eq!(game.net.client(ann).actor_count(), seen.len());
    let of_corpse = game.events(ann).into_iter().filter_map(|event| match event {
        Event::Removed(it) if it.actor() == corpse => Some(Some(it.reason())),
        Event::Spawned(it) if it.actor() == corpse => Some(None),
        _ => None,
    });
    assert_eq!(Vec::from_iter(of_corpse), [Some(Removal::Destroyed), None]);

    game.world().actor_mut(gate)?.set_scope(Scope::Nobody)?;
    game.run(5);
    let left = |event: &Event| matches!(event, Event::Removed(it) if it.reason() == Removal::OutOfRelevancy);
    assert!(game.events(ann).iter().any(left));
    Ok(())
}

#[test]
fn a_client_that_had_followed_a_travel_goes_back_and_on_to_a_map_of_the_same_name() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let ann = game.join(client("ann"));
    let (save, seen) = (game.save(), held(game.net.client(ann)));
    for travels_at_once in [false, true] {
        game.world().travel("moor", &[])?;
        game.run(20);
        let lost_gate = game.world().placed_id("gate");
        game.crash_to(server(), &save);
        if travels_at_once {
            game.world().travel("moor", &[])?;
        }
        game.await_resumes();
        let (gate, is_restored) = (game.world().placed_id("gate"), game.world().is_map_restored());
        let client = game.net.client(ann);
        assert_eq!((client.placed_id("gate"), is_restored), (gate, !travels_at_once));
        assert!(!client.actor(gate)?.is_stale() && !client.contains(lost_gate));
        assert_eq!(held(client) == seen, !travels_at_once);
        let events = game.events(ann);
        assert_eq!(events.iter().filter(|event| matches!(event, Event::LoadMap(_))).count(), 1);
        assert!(events.iter().any(|event| matches!(event, Event::Joined(it) if it.after_travel())));
    }
    Ok(())
}

#[test]
fn a_save_in_the_middle_of_a_travel_still_owes_the_join() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let ann = game.join(client("ann"));
    game.world().travel("moor", &[])?;
    let save = game.save();
    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(game.net.client(ann).map(), Some("moor"));
    let joins = game
        .events(Machine::Server)
        .into_iter()
        .filter(|event| matches!(event, Event::PlayerJoined(it) if it.after_travel()));
    assert_eq!((joins.count(), game.world().iter::<Door>().count()), (1, 2));
    Ok(())
}

#[test]
fn a_level_that_is_loaded_again_after_a_crash_is_another_load_and_new_asks_are_heard() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let ann = game.join(client("ann"));
    let (player, save) = (game.net.player(ann), game.save());
    game.world().load_level("cellar")?;
    game.world().ask_to_load_level(player, "cellar")?;
    game.run(20);
    let lost = game.net.client(ann).level("cellar").ok_or("it was asked to")?;

    game.crash_to(server(), &save);
    for name in ["cellar", "attic"] {
        game.world().load_level(name)?;
    }
    game.world().ask_to_load_level(player, "attic")?;
    game.await_resumes();
    game.run(20);
    let loads = ["cellar", "attic"].map(|name| game.world().level(name));
    assert_eq!(["cellar", "attic"].map(|name| game.net.client(ann).level(name)), loads);
    assert!(!loads.contains(&Some(lost)));
    let client = game.net.client(ann);
    assert_eq!(client.actors().filter(|it| it.is::<Door>() && !it.is_stale()).count(), 6);
    Ok(())
}

#[test]
fn a_placed_actor_that_came_back_and_was_torn_off_goes_with_its_level() -> Outcome {
    let (mut game, [ann, _]) = castle()?;
    game.run(20);
    let cellar = game.net.client(ann).level("cellar").ok_or("it was asked to")?;
    let (trap, save) = (game.world().placed_id_in(cellar, "hatch"), game.save());
    game.world().destroy(trap)?;
    game.run(5);
    game.crash_to(server(), &save);
    game.await_resumes();
    game.world().tear_off(trap)?;
    game.run(5);
    assert!(game.net.client(ann).contains(trap));
    game.world().unload_level("cellar");
    game.run(10);
    assert!(!game.net.client(ann).contains(trap));
    Ok(())
}

#[test]
fn a_load_that_no_run_has_finished_is_not_restored_so_its_start_up_code_spawns() -> Outcome {
    let flags = |server: &Server| {
        let world = server.world();
        let level = |name| world.level(name).is_some_and(|it| world.is_level_restored(it));
        (world.is_map_restored(), level("cellar"), level("attic"))
    };
    let mut run = server().map("castle").build()?;
    run.world_mut().load_level("cellar")?;
    for start in [1, 2] {
        run = server().restore(run.save()?, start).build()?;
        assert_eq!(flags(&run), (false, false, false));
    }
    poll(run.world_mut());
    run.world_mut().load_level("attic")?;
    // The second of these saves comes before the restored server has loaded anything.
    for start in [3, 4] {
        run = server().restore(run.save()?, start).build()?;
        assert_eq!(flags(&run), (true, true, false));
    }
    Ok(())
}

#[test]
fn links_and_ties_that_play_has_changed_outlast_the_set_up() -> Outcome {
    fn set_up(server: &mut Server) -> Outcome<[ActorId; 2]> {
        let world = server.world_mut();
        let gate = world.place("gate", Door::default())?.id();
        let hatch = world.place("hatch", Door::default())?.set_owner(gate)?.attach(gate)?.id();
        world.keep_tied([gate, hatch])?;
        server.send(Duration::ZERO)?;
        Ok([gate, hatch])
    }
    let mut first = server().build()?;
    let [gate, hatch] = set_up(&mut first)?;
    assert_ne!(first.tied_to(gate).count(), 0);
    let world = first.world_mut();
    world.actor_mut(hatch)?.set_owner(None)?.detach()?;
    world.actor_mut(gate)?.set_owner(hatch)?.attach(hatch)?;
    world.untie([gate, hatch])?;

    let mut second = server().restore(first.save()?, 1).build()?;
    set_up(&mut second)?;
    let links = |id| second.world().actor(id).map(|it| (it.owner(), it.parent()));
    assert_eq!([links(gate)?, links(hatch)?], [(Some(hatch), Some(hatch)), (None, None)]);
    assert_eq!(second.tied_to(gate).count(), 0);
    Ok(())
}

#[test]
fn a_client_waits_for_a_restored_server_that_takes_longer_to_load_than_the_grace() {
    let server = || server().map("castle").resume_grace(Duration::from_secs(15));
    let mut game = Game::new(server());
    let ann = game.join(client("ann"));
    let (player, save) = (game.net.player(ann), game.save());
    game.crash_to(server(), &save);
    for _ in 0..40 * 30 {
        poll(game.net.client(ann));
        game.net.tick();
    }
    game.await_resumes();
    assert_eq!(game.net.client(ann).local_player(), Some(player));
}

/// Lets a client play while the server's game does not poll, and saves before and after it does.
fn saves_around_a_late_poll(game: &mut Game, client: ClientHandle) -> [Save; 2] {
    for _ in 0..20 {
        poll(game.net.client(client));
        game.net.tick();
    }
    let unheard = game.save();
    game.run(1);
    [unheard, game.save()]
}

#[test]
fn the_game_hears_once_that_a_player_has_a_level() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let ann = game.join(client("ann"));
    game.world().load_level("cellar")?;
    game.run(1);
    game.net.client(ann).load_level("cellar")?;
    let [unheard, heard] = saves_around_a_late_poll(&mut game, ann);
    for (save, due) in [(heard, 0), (unheard, 1)] {
        game.crash_to(server(), &save);
        game.await_resumes();
        let events = game.events(Machine::Server);
        let count = |is_it: fn(&&Event) -> bool| events.iter().filter(is_it).count();
        assert_eq!(count(|event| matches!(event, Event::PlayerLoadedLevel(_))), due);
        assert_eq!(count(|event| matches!(event, Event::PlayerUnloadedLevel(_))), 0);
        assert!(game.world().players().all(|player| player.has_level("cellar")));
    }
    Ok(())
}

#[test]
fn the_game_hears_that_a_player_has_dropped_a_level_if_it_had_not_by_the_save() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let ann = game.join(client("ann"));
    game.world().load_level("cellar")?;
    game.net.client(ann).load_level("cellar")?;
    game.run(20);
    game.net.client(ann).unload_level("cellar");
    let [unheard, heard] = saves_around_a_late_poll(&mut game, ann);
    for (save, due) in [(heard, 0), (unheard, 1)] {
        game.crash_to(server(), &save);
        game.await_resumes();
        let events = game.events(Machine::Server);
        let unloads = events.iter().filter(|it| matches!(it, Event::PlayerUnloadedLevel(_)));
        assert_eq!(unloads.count(), due);
        assert!(!game.world().players().any(|player| player.has_level("cellar")));
    }
    Ok(())
}
