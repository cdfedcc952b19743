//! Revisions through resumes, travel, split screen and levels.

use crate::game::*;
use crate::support::*;
use repnet::UnknownKind;

fn lose_links(game: &mut Match, of: &[Player]) {
    of.iter().for_each(|player| game.net.link(player.client).drop_next(Incoming, usize::MAX));
    while !of.iter().all(|player| game.net.server().player(player.id).unwrap().is_suspended()) {
        game.tick();
    }
}

#[test]
fn a_client_resumes_at_its_revision() -> Outcome {
    with_each_server(|mut game| {
        let (soldier, players) = (game.soldier(3)?, game.players.clone());
        let drone = game.net.server().spawn_everywhere(Drone(0)).map(|drone| drone.id());
        game.settle();
        lose_links(&mut game, &players);
        game.write(soldier, 40)?;
        for player in &players {
            assert_eq!(game.net.server().player(player.id)?.revision(), Some(player.spoken));
            game.net.link(player.client).drop_next(Incoming, 0);
        }
        (0..5).for_each(|_| game.settle());
        game.assert_all_have(soldier, 40);
        let unknown = game.net.client(players[0].client).iter::<UnknownKind>();
        assert_eq!(Vec::from_iter(unknown.map(|(actor, _)| actor)), Vec::from_iter(drone));
        Ok(())
    })
}

#[test]
fn a_player_that_restarts_with_another_build_resumes_at_that_ones_revision() -> Outcome {
    for (before, after) in [(0, third::BUILD), (2, first::BUILD)] {
        let mut game = Match::new(third::BUILD);
        let (soldier, before) = (game.soldier(21)?, game.players.remove(before));
        game.settle();
        let secret = game.net.client_end(before.client).resume_secret().unwrap();
        game.net.freeze(before.client, true);
        assert_eq!(game.admit(after, after.client().resume(secret)).id, before.id);
        game.settle();
        game.assert_all_have(soldier, 21);
        let world = game.net.server();
        assert_eq!(world.player(before.id)?.revision(), Some(after.revision));
        assert_eq!(world.message(To::Player(before.id), Brief).is_ok(), after.revision == 3);
    }
    Ok(())
}

#[test]
fn the_players_of_a_split_screen_share_their_machines_revision() -> Outcome {
    let mut game = Match::new(third::BUILD);
    for Player { client, spoken, .. } in game.players.clone() {
        game.net.client(client).add_local_player("")?;
        game.settle();
        let both = Vec::from_iter(game.net.client(client).local_players());
        let revisions = both.iter().map(|&id| game.net.server().player(id).unwrap().revision());
        assert_eq!(Vec::from_iter(revisions), [Some(spoken); 2]);
    }
    Ok(())
}

/// Has every machine load what it is asked to, and place a soldier in each map.
fn load(game: &mut Match) -> Outcome {
    for _ in 0..240 {
        let clients = game.players.iter().map(|player| (Some(player.client), player.build));
        for (client, build) in Vec::from_iter(clients.chain([(None, game.build)])) {
            let world = match client {
                Some(client) => game.net.client(client),
                None => game.net.server(),
            };
            while let Some(event) = world.poll_event() {
                match event {
                    Event::LoadMap(_) => {
                        (build.place)(world, "guard").map(|_| world.finish_loading())?
                    }
                    Event::LoadLevel(level) => world.finish_loading_level(level.id()),
                    _ => {}
                }
            }
        }
        game.net.tick();
    }
    Ok(())
}

#[test]
fn kept_placed_and_torn_off_actors_cross_revisions_through_travel() -> Outcome {
    with_each_server(|mut game| {
        let kept = game.soldier(4)?;
        for (map, number) in [("hall", 17), ("yard", 50)] {
            game.net.server().travel(map, &[kept])?;
            game.write(kept, number)?;
            load(&mut game)?;
            let guard = game.net.server().placed_id("guard");
            game.write(guard, number + 1)?;
            game.settle();
            game.write(guard, number + 6)?;
            game.net.server().tear_off(guard)?;
            game.settle();
            game.assert_all_have(kept, number);
            game.assert_all_have(guard, number + 6);
        }
        Ok(())
    })
}

#[test]
fn a_level_brings_its_actors_at_each_clients_revision() -> Outcome {
    with_each_server(|mut game| {
        game.net.server().load_level("cellar")?;
        load(&mut game)?;
        let (level, soldier) = (game.net.server().level("cellar"), game.soldier(35)?);
        game.net.server().actor_mut(soldier)?.set_level(level)?;
        game.settle();
        for player in game.players.clone() {
            assert!(!game.net.client(player.client).contains(soldier));
            game.net.server().ask_to_load_level(player.id, "cellar")?;
        }
        load(&mut game)?;
        game.assert_all_have(soldier, 35);
        Ok(())
    })
}

#[test]
fn a_placed_actor_keeps_what_the_client_gave_to_a_field_that_the_server_lacks() -> Outcome {
    // Its state comes after the client has placed it, or before.
    for is_late in [false, true] {
        let mut game = Match::new(first::BUILD);
        let client = game.players[2].client;
        let guard = (game.build.place)(game.net.server(), "guard")?;
        game.write(guard, 10)?;
        if is_late {
            game.settle();
        }
        let own = third::Soldier { stamina: 42, health: 1, ..Default::default() };
        game.net.client(client).place("guard", own)?;
        game.settle();
        let copy = game.net.client(client).get::<third::Soldier>(guard)?;
        assert_eq!((copy.stamina, copy.health), (42, 6));
    }
    Ok(())
}
