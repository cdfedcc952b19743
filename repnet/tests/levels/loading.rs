//! Loading and unloading, at either end.

use crate::site::*;
use crate::support::*;
use repnet::__private::TableEntries;
use repnet::testing::Harness;

#[test]
fn a_placed_actors_name_need_only_be_unique_in_its_map_or_level() -> Outcome {
    inside(|game, ann, bunker| {
        let roof = open(game, ROOF)?;
        enter(game, ann, ROOF)?;
        let doors = [game.server().placed_id("door"), bunker.door, roof.door];
        for (door, mark) in doors.into_iter().zip(1..) {
            game.server().get_mut::<Body>(door)?.mark = mark;
        }
        game.settle();
        let world = game.world(ann);
        assert_eq!(doors.map(|door| look(world, door)), [1, 2, 3].map(|mark| Some((false, mark))));
        let levels = doors.map(|door| world.actor(door).unwrap().level());
        assert_eq!(levels, [None, Some(bunker.id), Some(roof.id)]);
        for at in [SERVER, ann.into()] {
            let again = game.world(at).place_in(roof.id, "door", NEAR).map(drop);
            assert!(matches!(again, Err(Error::AlreadyPlaced { .. })), "{again:?}");
        }
        Ok(())
    })
}

#[test]
fn a_client_that_wants_a_level_places_its_actors_on_an_event_that_names_the_load() -> Outcome {
    outside(|game, ann, site| {
        game.server().get_mut::<Body>(site.door)?.mark = 7;
        game.world(ann).load_level(BUNKER)?;
        assert_eq!(game.world(ann).level(BUNKER), None);
        assert!(game.world(ann).wanted_levels().eq([BUNKER]));
        game.expect(ann, &[loads(BUNKER), Spawned(site.door)]);
        assert_eq!(Site::of(game.world(ann), BUNKER)?, site);
        assert_eq!(look(game.world(ann), site.door), Some((false, 7)));
        assert_eq!(look(game.world(ann), site.vault), Some((true, 0)));
        Ok(())
    })
}

#[test]
fn a_wish_waits_until_the_server_has_finished_loading() -> Outcome {
    outside(|game, ann, _| {
        game.world(ann).load_level(ROOF)?;
        game.expect(ann, &[]);
        game.habits(SERVER).loads = false;
        let roof = open(game, ROOF)?;
        game.expect(ann, &[]);
        game.load_level(SERVER, ROOF);
        game.expect(ann, &[loads(ROOF), Spawned(roof.door)]);
        Ok(())
    })
}

#[test]
fn a_client_gets_the_event_again_when_the_server_loads_the_level_anew() -> Outcome {
    inside(|game, ann, old| {
        game.server().unload_level(BUNKER);
        let new = open(game, BUNKER)?;
        let gone = [Removed(old.door, Destroyed), Removed(old.vault, Destroyed)];
        game.expect(
            ann,
            &[&gone[..], &[unloads(BUNKER), loads(BUNKER), Spawned(new.door)]].concat(),
        );
        assert_eq!(Site::of(game.world(ann), BUNKER)?, new);
        Ok(())
    })
}

#[test]
fn the_server_learns_which_levels_each_client_has() -> Outcome {
    outside(|game, ann, _| {
        let bob = game.join("bob")?;
        game.habits(ann).loads = false;
        game.world(ann).load_level(BUNKER)?;
        game.expect(ann, &[loads(BUNKER)]);
        game.expect(SERVER, &[]);
        game.load_level(ann, BUNKER);
        game.expect(SERVER, &[gains(ann, BUNKER)]);
        assert!(has(game, ann, BUNKER) && !has(game, bob, BUNKER));
        let server = game.net.server_end();
        let counts = [ann, bob].map(|guest| server.connection_stats(guest.player).unwrap().levels);
        assert_eq!((counts, server.stats().levels), ([1, 0], 1));
        assert_eq!(game.net.client_end(ann.client).connection_stats().unwrap().levels, 1);

        game.world(ann).unload_level(BUNKER);
        game.expect(SERVER, &[loses(ann, BUNKER)]);
        assert_eq!(game.server().player(ann.player)?.levels().count(), 0);
        Ok(())
    })
}

#[test]
fn asks_that_are_repeated_in_every_tick_do_not_pile_up_for_a_client_that_has_stalled() -> Outcome {
    outside(|game, ann, _| {
        let name = "x".repeat(256);
        game.net.freeze(ann.client, true);
        for _ in 0..20 {
            game.server().ask_to_load_level(ann.player, &name)?;
            game.server().ask_to_unload_level(ann.player, ROOF)?;
            game.run(1);
        }
        let stats = game.net.server_end().connection_stats(ann.player).ok_or("it was cut off")?;
        assert!(stats.reliable_queue_bytes < 600, "{stats:?}");
        game.net.freeze(ann.client, false);
        game.expect(SERVER, &[]);
        assert!(game.world(ann).wanted_levels().eq([&*name]));
        Ok(())
    })
}

#[test]
fn an_ask_that_is_repeated_while_the_first_is_on_its_way_still_overrules_the_client() -> Outcome {
    outside(|game, ann, site| {
        game.server().ask_to_load_level(ann.player, BUNKER)?;
        game.until(|game| game.world(ann).wanted_levels().eq([BUNKER]));
        game.world(ann).unload_level(BUNKER);
        game.server().ask_to_load_level(ann.player, BUNKER)?;
        game.settle();
        game.settle();
        assert_eq!(look(game.world(ann), site.door), Some((false, 0)));
        Ok(())
    })
}

#[test]
fn the_server_can_ask_a_client_to_load_or_unload_a_level() -> Outcome {
    outside(|game, ann, site| {
        game.server().ask_to_load_level(ann.player, BUNKER)?;
        game.expect(ann, &[loads(BUNKER), Spawned(site.door)]);
        game.server().ask_to_unload_level(ann.player, BUNKER)?;
        assert_eq!(of_levels(game, ann), [unloads(BUNKER)]);
        game.expect(SERVER, &[gains(ann, BUNKER), loses(ann, BUNKER)]);
        let refused = game.world(ann).ask_to_load_level(ann.player, BUNKER);
        assert!(matches!(refused, Err(Error::NotAuthority { .. })));
        Ok(())
    })
}

#[test]
fn nothing_of_a_level_is_sent_to_a_client_that_lacks_it() -> Outcome {
    outside(|game, ann, site| {
        let held = game.net.server_end().held_actors(ann.player).count();
        let world = game.server();
        let everywhere = world.spawn_everywhere(Note(1))?.set_level(site.id)?.id();
        world.spawn_for_owner(ann.controller, Note(2))?.set_level(site.id)?;
        world.set_override(ann.player, site.vault, true)?;
        world.call(everywhere, Shout(1))?;
        world.destroy(site.door)?;
        game.expect(ann, &[]);
        assert_eq!(game.net.server_end().held_actors(ann.player).count(), held);
        Ok(())
    })
}

#[test]
fn a_level_that_a_client_lacks_costs_it_no_byte() -> Outcome {
    let bytes_sent = |has_level: bool| -> Outcome<u64> {
        let mut game = Game::new(server().map("dock"));
        furnish(&mut game);
        let ann = game.join("ann")?;
        if has_level {
            let site = open(&mut game, BUNKER)?;
            let ragdoll = spawn_in(&mut game, site.id, NEAR)?;
            game.run(5);
            game.server().destroy(site.door)?;
            game.server().tear_off(ragdoll)?;
            game.run(5);
            game.server().unload_level(BUNKER);
        }
        game.run(if has_level { 20 } else { 30 });
        Ok(game.net.server_end().link_stats(ann.player).ok_or("no link")?.bytes_sent)
    };
    assert_eq!(bytes_sent(true)?, bytes_sent(false)?);
    Ok(())
}

#[test]
fn having_a_level_grants_nothing() -> Outcome {
    inside(|game, ann, site| {
        let world = game.server();
        world.get_mut::<Body>(site.vault)?.mark = 1;
        world.spawn(NEAR)?.set_level(site.id)?.set_groups(&[Group::new(1)])?;
        world.spawn(NEAR)?.set_level(site.id)?.set_scope(Scope::OwnerOnly)?;
        game.expect(ann, &[]);
        assert_eq!(look(game.world(ann), site.vault), Some((true, 0)));
        Ok(())
    })
}

#[test]
fn a_client_that_unloads_a_level_loses_its_actors() -> Outcome {
    inside(|game, ann, site| {
        let guard = spawn_in(game, site.id, NEAR)?;
        game.expect(ann, &[Spawned(guard)]);
        game.world(ann).unload_level(BUNKER);
        let withdrawn = [Removed(site.door, OutOfRelevancy), Removed(guard, OutOfRelevancy)];
        let placed = [Removed(site.door, Destroyed), Removed(site.vault, Destroyed)];
        game.expect_groups(ann, &[&withdrawn, &placed, &[unloads(BUNKER)]]);
        assert!([site.door, site.vault, guard].iter().all(|&it| !game.world(ann).contains(it)));
        assert!([site.door, site.vault, guard].iter().all(|&it| game.server().contains(it)));
        assert_eq!(game.world(ann).levels().count() + game.world(ann).wanted_levels().count(), 0);
        Ok(())
    })
}

#[test]
fn loading_it_again_brings_current_state_and_the_destroyed_stay_gone() -> Outcome {
    inside(|game, ann, site| {
        game.server().destroy(site.vault)?;
        game.expect(ann, &[Removed(site.vault, Destroyed)]);
        game.world(ann).unload_level(BUNKER);
        game.until_seen(ann, &unloads(BUNKER));
        game.server().get_mut::<Body>(site.door)?.mark = 5;
        let guard = spawn_in(game, site.id, NEAR)?;
        enter(game, ann, BUNKER)?;
        let copies = [site.door, site.vault, guard].map(|actor| look(game.world(ann), actor));
        assert_eq!(copies, [Some((false, 5)), None, Some((false, 0))]);
        Ok(())
    })
}

#[test]
fn when_the_server_unloads_a_level_its_actors_are_destroyed() -> Outcome {
    inside(|game, ann, site| {
        let guard = spawn_in(game, site.id, NEAR)?;
        let rules = game.server().spawn_server_only(())?.set_level(site.id)?.id();
        game.forget();
        game.server().unload_level(BUNKER);
        assert!(
            [site.door, site.vault, guard, rules].iter().all(|&it| !game.server().contains(it))
        );
        let removed = [site.door, site.vault, guard].map(|actor| Removed(actor, Destroyed));
        game.expect_groups(ann, &[&removed, &[unloads(BUNKER)]]);
        game.expect(SERVER, &[loses(ann, BUNKER), unloads(BUNKER)]);
        let late = game.server().place_in(site.id, "hatch", NEAR).map(drop).unwrap_err();
        assert!(matches!(late, Error::NoSuchLevel(_)) && late.is_race());
        Ok(())
    })
}

#[test]
fn a_level_that_is_loaded_again_starts_afresh_and_no_old_id_names_a_new_actor() -> Outcome {
    inside(|game, ann, old| {
        game.server().get_mut::<Body>(old.door)?.mark = 1;
        game.server().destroy(old.vault)?;
        game.settle();
        game.server().unload_level(BUNKER);
        let new = open(game, BUNKER)?;
        game.until_seen(ann, &Spawned(new.door));
        assert!(old.id != new.id && old.door != new.door && old.vault != new.vault);
        let copies = [old.door, old.vault, new.door, new.vault].map(|it| look(game.world(ann), it));
        assert_eq!(copies, [None, None, Some((false, 0)), Some((true, 0))]);
        Ok(())
    })
}

#[test]
fn a_client_that_joins_while_the_server_loads_a_level_gets_current_state() -> Outcome {
    outside(|game, _, _| {
        game.habits(SERVER).loads = false;
        let roof = open(game, ROOF)?;
        game.server().place_in(roof.id, "door", Body { mark: 3, ..NEAR })?;
        let bob = game.connect(client("bob"));
        game.world(bob).load_level(ROOF)?;
        let player = game.player(bob);
        game.server().set_viewers(player, &[Viewer::at([0.0, 0.0])])?;
        game.server().place_in(roof.id, "vault", NEAR)?;
        game.settle();
        assert!(!game.world(bob).contains(roof.door));
        game.server().destroy(roof.vault)?;
        game.server().finish_loading_level(roof.id);
        game.until_seen(bob, &Removed(roof.vault, Destroyed));
        game.settle();
        let copies = [roof.door, roof.vault].map(|actor| look(game.world(bob), actor));
        assert_eq!(copies, [Some((false, 3)), None]);
        Ok(())
    })
}

#[test]
fn a_level_whose_doors_were_destroyed_long_ago_leaves_no_ghost() -> Outcome {
    outside(|game, ann, site| {
        game.server().destroy(site.door)?;
        game.server().tear_off(site.vault)?;
        game.run(400);
        game.world(ann).load_level(BUNKER)?;
        let gone = [Removed(site.door, Destroyed), Removed(site.vault, Destroyed)];
        game.expect_groups(ann, &[&[loads(BUNKER)], &gone]);
        let again = game.server().place_in(site.id, "door", NEAR).map(drop);
        assert!(matches!(again, Err(Error::AlreadyPlaced { .. })));
        Ok(())
    })
}

#[test]
fn the_same_code_loads_a_level_on_a_listen_server_and_standalone() -> Outcome {
    for net in [Harness::with_server, Harness::standalone] {
        let mut net = net(server().local_player("host"));
        let world = net.server();
        let host = world.local_player().ok_or("no host")?;
        events(world);
        world.load_level(BUNKER)?;
        world.load_level(BUNKER)?;
        assert_eq!(events(world), [loads(BUNKER)]);
        let site = Site::of(world, BUNKER)?;
        world.place_in(site.id, "door", NEAR)?;
        world.finish_loading_level(site.id);
        world.ask_to_unload_level(host, BUNKER)?;
        assert_eq!(events(world), [Spawned(site.door), PlayerLoadedLevel(host, BUNKER.into())]);

        world.add_local_player("friend")?;
        let friend = world.local_players().last().ok_or("no friend")?;
        assert_eq!(events(world).last(), Some(&PlayerLoadedLevel(friend, BUNKER.into())));
        net.tick();
        net.server().unload_level(BUNKER);
        net.tick();
        let [first, second] = [host, friend].map(|it| PlayerUnloadedLevel(it, BUNKER.into()));
        let last = [first, second, unloads(BUNKER), Removed(site.door, Destroyed)];
        assert_eq!(events(net.server()), last);
    }
    Ok(())
}

#[test]
fn names_and_counts_of_levels_are_limited() -> Outcome {
    let few = || limits(|limits| limits.levels = 2);
    let mut game = Game::new(server().limits(few()));
    let ann = game.join_as(client("ann").limits(few()))?;
    for at in [SERVER, ann.into()] {
        let refusal = game.world(at).load_level(&"x".repeat(257)).unwrap_err().to_string();
        assert_eq!(
            refusal,
            "the length of the level's name in bytes is 257, over the limit of 256"
        );
    }
    ["a", "b", "c"].into_iter().try_for_each(|name| game.server().load_level(name))?;
    enter(&mut game, ann, "a")?;
    enter(&mut game, ann, "b")?;
    let refusal = game.world(ann).load_level("c").unwrap_err().to_string();
    assert_eq!(
        refusal,
        "the count of a client's levels (`Limits::levels`) is 3, over the limit of 2"
    );

    // A swap at the limit waits for the room, whichever name comes first.
    for (old, new) in [("a", "c"), ("c", "a")] {
        game.world(ann).unload_level(old);
        game.world(ann).load_level(new)?;
        game.expect(ann, &[unloads(old), loads(new)]);
    }
    Ok(())
}

#[test]
fn a_level_that_a_client_has_unloaded_by_itself_leaves_room_for_another_ask() -> Outcome {
    let one = || limits(|limits| limits.levels = 1);
    let mut game = Game::new(server().limits(one()));
    let ann = game.join_as(client("ann").limits(one()))?;
    for name in ["a", "b", "c", "d"] {
        game.server().load_level(name)?;
        game.server().ask_to_load_level(ann.player, name)?;
        let refusal = game.server().ask_to_load_level(ann.player, "e");
        assert!(matches!(refusal, Err(Error::OverLimit { limit: 1, .. })));
        game.expect(ann, &[loads(name)]);
        game.world(ann).unload_level(name);
        game.expect(ann, &[unloads(name)]);
    }
    Ok(())
}

#[test]
fn levels_that_come_and_go_leave_nothing_behind() -> Outcome {
    outside(|game, ann, _| {
        let entries = |game: &mut Game| {
            game.forget();
            let server = game.net.server_end().table_entries();
            (server, game.net.client_end(ann.client).table_entries())
        };
        let visit = |game: &mut Game, name: &'static str| -> Outcome {
            game.maps.insert(name, vec![("door", NEAR), ("vault", FAR)]);
            let site = open(game, name)?;
            game.server().destroy(site.vault)?;
            enter(game, ann, name)?;
            game.world(ann).unload_level(name);
            game.server().unload_level(name);
            Ok(())
        };
        visit(game, "first")?;
        let before = entries(game);
        ["a", "b", "c"].into_iter().try_for_each(|name| visit(game, name))?;
        assert_eq!(entries(game), before);
        Ok(())
    })
}

#[test]
fn explain_names_the_level_and_says_why_the_client_lacks_it() -> Outcome {
    outside(|game, ann, site| {
        let lamp = game.server().spawn(NEAR)?.attach_to_socket(site.door, 0)?.id();
        let why =
            |game: &mut Game, actor| game.net.server_end().explain(ann.player, actor).unwrap();
        let lacks = "is in a level that the player lacks: \"bunker\", which its client has not";
        assert_eq!(why(game, lamp).rule(), Rule::LacksLevel);
        assert_eq!(why(game, lamp).chain(), [lamp, site.door]);
        assert!(why(game, lamp).to_string().ends_with(&format!("{lacks} asked for")));
        game.habits(ann).loads = false;
        game.world(ann).load_level(BUNKER)?;
        game.until_seen(ann, &loads(BUNKER));
        assert!(why(game, site.door).to_string().ends_with(&format!("{lacks} finished loading")));
        game.load_level(ann, BUNKER);
        game.settle();
        assert_eq!(why(game, site.door).rule(), Rule::InRange);
        Ok(())
    })
}
