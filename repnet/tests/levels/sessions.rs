//! Levels through travel, resume and split screen.

use crate::site::*;
use crate::support::*;

#[test]
fn travel_unloads_every_level_before_the_next_map_and_ends_every_wish() -> Outcome {
    inside(|game, ann, site| {
        game.world(ann).load_level(ROOF)?;
        game.server().travel("mill", &[])?;
        assert_eq!(game.server().levels().count(), 0);
        open(game, BUNKER)?;
        open(game, ROOF)?;
        assert_eq!(of_levels(game, ann), [unloads(BUNKER), Load("mill".into())]);
        assert!(!game.world(ann).contains(site.door) && !game.world(ann).contains(site.vault));
        let start = [loses(ann, BUNKER), unloads(BUNKER), Load("mill".into())];
        assert_eq!(game.seen(SERVER, 3)[..3], start);
        enter(game, ann, BUNKER)
    })
}

#[test]
fn a_wish_counts_for_the_map_that_the_game_has_heard_of() -> Outcome {
    outside(|game, ann, _| {
        game.habits(ann).polls = false;
        game.server().travel("mill", &[])?;
        open(game, BUNKER)?;
        let roof = open(game, ROOF)?;
        game.settle();
        game.world(ann).load_level(BUNKER)?;
        (game.habits(ann).polls, game.habits(ann).loads) = (true, false);
        game.until_seen(ann, &Load("mill".into()));
        game.world(ann).load_level(ROOF)?;
        game.forget();
        game.habits(ann).loads = true;
        game.load(ann, "mill");
        game.expect(ann, &[Travelled(ann.player), loads(ROOF), Spawned(roof.door)]);
        Ok(())
    })
}

#[test]
fn an_ask_that_is_made_while_the_client_loads_the_map_waits_for_its_join() -> Outcome {
    outside(|game, ann, _| {
        game.server().ask_to_load_level(ann.player, ROOF)?;
        game.server().travel("mill", &[])?;
        game.server().ask_to_load_level(ann.player, BUNKER)?;
        open(game, BUNKER)?;
        open(game, ROOF)?;
        game.settle();
        assert_eq!(of_levels(game, ann), [Load("mill".into()), loads(BUNKER)]);
        Ok(())
    })
}

#[test]
fn an_actor_that_is_kept_through_travel_leaves_its_level() -> Outcome {
    inside(|game, ann, site| {
        let bob = game.join("bob")?;
        game.server().actor_mut(site.door)?.set_scope(Scope::Always)?;
        game.server().travel("mill", &[site.door])?;
        game.settle();
        for at in [SERVER, ann.into(), bob.into()] {
            assert_eq!(game.world(at).actor(site.door)?.level(), None);
            assert_eq!(look(game.world(at), site.door), Some((false, 0)));
        }
        Ok(())
    })
}

#[test]
fn a_client_that_resumes_keeps_its_levels_with_no_second_event() -> Outcome {
    inside(|game, ann, site| {
        let guard = spawn_in(game, site.id, NEAR)?;
        game.settle();
        game.suspend(ann);
        assert!(has(game, ann, BUNKER));
        game.server().get_mut::<Body>(guard)?.mark = 4;
        game.server().destroy(site.vault)?;
        game.resume(ann)?;
        game.expect(ann, &[Resumed(ann.player), Removed(site.vault, Destroyed)]);
        game.expect(SERVER, &[PlayerResumed(ann.player)]);
        assert_eq!(look(game.world(ann), guard), Some((false, 4)));
        Ok(())
    })
}

#[test]
fn a_level_that_the_server_loaded_anew_meanwhile_is_replaced_after_the_resume() -> Outcome {
    inside(|game, ann, old| {
        let guard = spawn_in(game, old.id, NEAR)?;
        game.settle();
        game.suspend(ann);
        game.server().unload_level(BUNKER);
        let new = open(game, BUNKER)?;
        game.resume(ann)?;
        let gone = [old.door, old.vault, guard].map(|actor| Removed(actor, Destroyed));
        let rest = [unloads(BUNKER), loads(BUNKER), Spawned(new.door)].map(|seen| [seen]);
        game.expect_groups(ann, &[&[Resumed(ann.player)], &gone, &rest[0], &rest[1], &rest[2]]);
        Ok(())
    })
}

#[test]
fn what_either_end_says_while_the_link_is_down_counts_after_the_resume() -> Outcome {
    inside(|game, ann, site| {
        let guard = spawn_in(game, site.id, NEAR)?;
        let roof = open(game, ROOF)?;
        game.settle();
        game.cut(ann.client);
        game.world(ann).unload_level(BUNKER);
        game.server().ask_to_load_level(ann.player, ROOF)?;
        game.suspend(ann);
        game.resume(ann)?;
        game.until_seen(ann, &unloads(BUNKER));
        assert!([site.door, site.vault, guard].iter().all(|&it| !game.world(ann).contains(it)));
        game.expect(SERVER, &[PlayerResumed(ann.player), loses(ann, BUNKER), gains(ann, ROOF)]);
        assert_eq!(look(game.world(ann), roof.door), Some((false, 0)));
        Ok(())
    })
}

#[test]
fn an_ask_that_the_client_has_overruled_is_not_repeated_by_a_resume() -> Outcome {
    outside(|game, ann, _| {
        game.server().ask_to_load_level(ann.player, BUNKER)?;
        game.until_seen(ann, &loads(BUNKER));
        game.world(ann).unload_level(BUNKER);
        game.settle();
        game.suspend(ann);
        game.resume(ann)?;
        game.expect(ann, &[Resumed(ann.player)]);
        Ok(())
    })
}

#[test]
fn travel_while_a_client_is_suspended_unloads_its_levels_before_the_next_map() -> Outcome {
    inside(|game, ann, site| {
        game.suspend(ann);
        game.server().travel("mill", &[])?;
        game.resume(ann)?;
        game.until_seen(ann, &Travelled(ann.player));
        assert_eq!(of_levels(game, ann), [unloads(BUNKER), Load("mill".into())]);
        assert!(!game.world(ann).contains(site.door) && !game.world(ann).contains(site.vault));
        Ok(())
    })
}

#[test]
fn a_restarted_client_has_no_level_until_it_loads_one_and_is_asked_again() -> Outcome {
    inside(|game, ann, site| {
        let roof = open(game, ROOF)?;
        game.server().ask_to_load_level(ann.player, ROOF)?;
        game.server().destroy(roof.vault)?;
        game.forget();
        let secret = game.net.client_end(ann.client).resume_secret().ok_or("no secret")?;
        game.net.freeze(ann.client, true);
        let again = game.connect(client("ann").resume(secret));
        let (suspended, resumed) = (PlayerSuspended(ann.player, 0), PlayerResumed(ann.player));
        let levels = [loses(ann, BUNKER), loses(ann, ROOF), gains(ann, ROOF)];
        game.expect(SERVER, &[&[suspended, resumed], &levels[..]].concat());
        let copies = [site.door, roof.door, roof.vault].map(|it| look(game.world(again), it));
        assert_eq!(copies, [None, Some((false, 0)), None]);
        Ok(())
    })
}

#[test]
fn a_player_that_moves_to_another_machine_is_followed_by_what_was_asked_of_it() -> Outcome {
    on_every_network(
        || server().check_logins(),
        |game| {
            furnish(game);
            let (site, ann) = (open(game, BUNKER)?, game.join("ann")?);
            game.server().ask_to_load_level(ann.player, BUNKER)?;
            game.forget();
            game.habits(SERVER).accepts = false;
            let laptop = game.connect(client("ann"));
            let login = game.login();
            game.server().accept_as(login.id(), ann.player)?;
            game.until_seen(laptop, &Spawned(site.door));
            assert_eq!(of_levels(game, ann), [unloads(BUNKER)]);
            Ok(())
        },
    )
}

#[test]
fn players_on_one_screen_share_their_machines_levels() -> Outcome {
    inside(|game, ann, site| {
        let ben = game.join_beside(ann, "ben")?;
        assert!(has(game, ben, BUNKER));
        game.server().get_mut::<Body>(ben.pawn)?.position = FAR.position;
        game.expect(ann, &[Spawned(site.vault)]);
        game.server().ask_to_unload_level(ben.player, BUNKER)?;
        game.expect(SERVER, &[loses(ann, BUNKER), loses(ben, BUNKER)]);
        assert_eq!(of_levels(game, ann), [unloads(BUNKER)]);
        Ok(())
    })
}

#[test]
fn a_client_that_leaves_unloads_its_levels() -> Outcome {
    inside(|game, ann, site| {
        game.server().kick(ann.player, "bye")?;
        assert_eq!(of_levels(game, ann), [unloads(BUNKER)]);
        assert!(!game.world(ann).contains(site.door) && !game.world(ann).contains(site.vault));
        assert!(matches!(game.world(ann).load_level(BUNKER), Err(Error::NotJoined)));
        game.expect(SERVER, &[PlayerLeft(ann.player, Kicked("bye".into()))]);
        Ok(())
    })
}

#[test]
fn an_actor_that_a_resume_named_as_destroyed_does_not_outlive_a_later_load_that_is_overtaken()
-> Outcome {
    inside(|game, ann, site| {
        game.suspend(ann);
        game.server().destroy(site.door)?;
        game.resume(ann)?;
        game.until_seen(ann, &Removed(site.door, Destroyed));
        game.world(ann).unload_level(BUNKER);
        game.until_seen(ann, &unloads(BUNKER));
        game.forget();

        game.habits(ann).loads = false;
        game.world(ann).load_level(BUNKER)?;
        game.expect(ann, &[loads(BUNKER)]);
        game.habits(ann).polls = false;
        game.server().unload_level(BUNKER);
        game.settle();
        game.world(ann).place_in(site.id, "door", NEAR)?;
        game.habits(ann).polls = true;
        game.expect(ann, &[Removed(site.door, Destroyed), unloads(BUNKER)]);
        Ok(())
    })
}
