//! Saves, stops and restores that fall in the middle of something else.

use crate::game::*;
use repnet::__private::TableEntries;
use repnet::transport::{Direction, NetworkConditions};

/// The loads, joins and leaves among a machine's events.
fn steps(game: &mut Game, of: impl Into<Machine>) -> Vec<String> {
    let name = |event| match event {
        Event::LoadMap(map) => Some(format!("load {}", map.name())),
        Event::Joined(it) => Some(format!("{} joined", it.player())),
        Event::PlayerJoined(it) => Some(format!("{} joined", it.player())),
        Event::Left(it) => Some(format!("{} {:?}", it.player()?, it.reason())),
        _ => None,
    };
    game.events(of).into_iter().filter_map(name).collect()
}

#[test]
fn a_join_that_was_not_polled_before_the_save_is_owed_to_the_server_alone() {
    let mut game = Game::new(server());
    let ann = game.net.connect(client("ann"));
    game.net.run_until(|net| net.server().players().count() == 1);
    let save = game.save();
    game.run(10);
    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(steps(&mut game, Machine::Server), ["player 1 joined"]);
    assert_eq!(steps(&mut game, ann), [""; 0]);
}

#[test]
fn a_client_that_joined_a_map_after_the_save_does_not_join_it_again() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let ann = game.join(client("ann"));
    game.world().travel("moor", &[])?;
    let save = game.save();
    game.run(20);
    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(steps(&mut game, Machine::Server), ["load moor", "player 1 joined"]);
    assert_eq!(steps(&mut game, ann), [""; 0]);
    Ok(())
}

#[test]
fn a_client_that_never_joined_the_next_map_joins_the_one_that_it_loads_again() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let (ann, save) = (game.join(client("ann")), game.save());
    game.world().travel("moor", &[])?;
    game.net.run(5);
    poll(game.net.client(ann));
    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(steps(&mut game, ann), ["load castle", "player 1 joined"]);
    Ok(())
}

#[test]
fn a_player_whose_seat_was_anothers_at_the_save_cannot_resume() -> Outcome {
    let mut game = Game::new(server());
    let old = game.join(client("ann"));
    let seat = game.net.client(old).add_local_player("bo")?;
    game.run(10);
    let save = game.save();
    game.net.client(old).remove_local_player(seat)?;
    game.run(10);
    let secret = game.net.client_end(old).resume_secret().ok_or("it has joined")?;
    game.net.freeze(old, true);
    let new = game.join(client("ann").resume(secret));
    assert_eq!(game.net.client(new).add_local_player("cy")?, seat);
    game.run(10);

    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(steps(&mut game, new), ["player 3 CannotResume"]);
    let players = Vec::from_iter(game.world().players().map(|player| player.id()));
    assert_eq!(Vec::from_iter(game.net.client(new).local_players()), players);
    Ok(())
}

#[test]
fn a_call_that_is_made_while_a_link_closes_for_a_restart_is_unconfirmed() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join(client("ann"));
    let player = game.net.player(ann);
    game.net
        .link(ann)
        .set_direction(Direction::Outgoing, NetworkConditions::default().loss(1.0))?;
    game.net.server_end().stop_for_restart();
    game.run(1);
    game.world().message(To::Player(player), Notice(1))?;
    game.run_until(|net| net.server_end().connection_count() == 0);
    let counts = game.events(Machine::Server).into_iter().filter_map(|event| match event {
        Event::PlayerSuspended(it) => Some(it.unconfirmed_calls()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(counts), [1]);
    Ok(())
}

#[test]
fn an_actor_that_is_destroyed_before_its_set_up_is_readable_at_its_removal() -> Outcome {
    let server = || server().map("castle").own_events(true);
    let mut game = Game::new(server());
    let (gate, save) = (game.world().placed_id("gate"), game.save());
    game.crash_to(server(), &save);
    while game.world().poll_event().is_some() {}
    game.world().destroy(gate)?;
    game.world().place("gate", Door::default())?;
    game.world().finish_loading();
    game.net.tick();

    let (world, mut removals) = (game.world(), Vec::new());
    while let Some(event) = world.poll_event() {
        if let Event::Removed(it) = event {
            removals.push((it.actor(), world.contains(it.actor())));
        }
    }
    assert_eq!((removals, world.contains(gate)), (vec![(gate, true)], false));
    Ok(())
}

#[test]
fn ties_stay_joined_by_an_actor_that_ended_in_the_tick_of_the_save() -> Outcome {
    let mut game = Game::new(server());
    let [a, b, c, d] = [(); 4].map(|()| game.world().spawn_everywhere(Lock(1)).unwrap().id());
    game.world().keep_tied([a, b])?;
    game.run(1);
    game.world().keep_tied([b, c, d])?;
    game.world().untie([d])?;
    game.world().destroy(b)?;
    let save = game.save();
    for _ in 0..2 {
        game.run(2);
        assert_eq!(Vec::from_iter(game.net.server_end().tied_to(a)), [c]);
        game.crash_to(server(), &save);
    }
    Ok(())
}

#[test]
fn a_restored_host_leaves_nothing_behind() -> Outcome {
    let server = || server().local_player("ann");
    let mut server = server().restore(server().build()?.save()?, 1).build()?;
    server.shut_down();
    for _ in 0..3 {
        poll(server.world_mut());
        server.send(Duration::ZERO)?;
    }
    poll(server.world_mut());
    assert_eq!(server.table_entries(), 0);
    Ok(())
}

#[test]
fn a_predicted_spawn_is_confirmed_if_the_save_was_made_after_it() -> Outcome {
    let protocol = Protocol::builder("range").component::<Lock>().input::<bool>();
    let protocol = protocol.predicted_spawns().build()?;
    let mut game = Game::new(Server::builder(&protocol));
    let ann = game.join(Client::builder(&protocol).retry());
    let mut outcomes = Vec::new();
    let mut run = |game: &mut Game, ticks, fires: bool| {
        (0..ticks).try_for_each(|_| {
            game.net.play(|world| {
                outcomes.extend(poll(world).into_iter().filter_map(|event| match event {
                    Event::SpawnConfirmed(_) => Some(true),
                    Event::SpawnRejected(_) => Some(false),
                    _ => None,
                }));
                world.give_input(|_, _| fires)?;
                let step = |world: &mut World, step: &Step<bool>| match step.input() {
                    Some(true) => world.spawn_predicted(Lock(1)).map(drop),
                    _ => Ok(()),
                };
                world.simulate(step).map(drop)
            })
        })
    };
    run(&mut game, 60, false)?;
    game.net.link(ann).drop_next(Direction::Incoming, usize::MAX);
    run(&mut game, 1, true)?;
    run(&mut game, 10, false)?;
    let (shot, save) = (only::<Lock>(game.world()).0, game.save());
    game.crash_to(Server::builder(&protocol), &save);
    game.world().destroy(shot)?;
    game.net.link(ann).drop_next(Direction::Incoming, 0);
    run(&mut game, 600, false)?;
    assert_eq!(outcomes, [true]);
    Ok(())
}

#[test]
fn a_client_that_quits_as_placed_actors_come_back_keeps_nothing_of_them() -> Outcome {
    let mut game = Game::new(server().map("castle"));
    let (ann, save) = (game.join(client("ann")), game.save());
    for name in ["gate", "hatch"] {
        let door = game.world().placed_id(name);
        game.world().destroy(door)?;
    }
    game.net.run(5);
    game.crash_to(server(), &save);
    poll(game.world());
    // The resume waits for a controller that takes many ticks to send.
    let controller = game.world().players().find_map(|it| it.controller()).ok_or("it has one")?;
    game.world()
        .actor_mut(controller)?
        .insert(Bag { label: "x".repeat(100_000), ..Bag::default() })?;
    game.net.run_until(|net| net.server().players().all(|player| !player.is_suspended()));
    game.net.run(5);
    game.net.client_end(ann).disconnect();
    game.run(30);
    assert_eq!(game.net.client_end(ann).table_entries(), 0);
    Ok(())
}

#[test]
fn a_client_that_has_none_of_its_saved_players_left_is_shown_nothing() -> Outcome {
    let mut game = Game::new(server());
    let sofa = game.join(client("ann"));
    let (ann, lock) = (game.net.player(sofa), game.world().spawn_everywhere(Lock(1))?.id());
    let save = game.save();
    game.net.client(sofa).add_local_player("bo")?;
    game.run(10);
    game.world().kick(ann, "out")?;
    game.world().destroy(lock)?;
    game.run(10);
    game.crash_to(server(), &save);
    game.run_until(|net| net.client_end(sofa).is_closed());
    assert!(!game.events(sofa).iter().any(|event| matches!(event, Event::Spawned(_))));
    assert_eq!(game.world().players().count(), 0);
    Ok(())
}
