//! Actors that are put in levels, linked across them, torn off or stale.

use crate::site::*;
use crate::support::*;

#[test]
fn an_actor_that_was_spawned_at_run_time_can_be_put_in_a_level() -> Outcome {
    inside(|game, ann, site| {
        let bob = game.join("bob")?;
        let guard = game.spawn(NEAR);
        game.forget();
        game.server().actor_mut(guard)?.set_level(site.id)?;
        assert_eq!(game.server().actor(guard)?.level(), Some(site.id));
        game.expect(bob, &[Removed(guard, OutOfRelevancy)]);
        game.server().actor_mut(guard)?.set_level(None)?;
        game.server().unload_level(BUNKER);
        game.expect(bob, &[Spawned(guard)]);
        assert!(
            !game.seen(ann, 1).iter().any(|seen| matches!(seen, Removed(it, _) if *it == guard))
        );
        Ok(())
    })
}

#[test]
fn one_that_is_put_in_a_level_as_that_is_unloaded_leaves_every_client() -> Outcome {
    outside(|game, ann, site| {
        let guard = game.spawn(NEAR);
        game.forget();
        game.server().actor_mut(guard)?.set_level(site.id)?;
        game.server().unload_level(BUNKER);
        game.expect(ann, &[Removed(guard, Destroyed)]);
        Ok(())
    })
}

#[test]
fn placed_actors_and_players_own_actors_cannot_be_moved() -> Outcome {
    inside(|game, ann, site| {
        let mut put = |at, actor| game.world(at).actor_mut(actor)?.set_level(site.id).map(drop);
        assert!(matches!(put(SERVER, site.door), Err(Error::PlacedActor(_))));
        assert!(matches!(put(SERVER, ann.controller), Err(Error::BelongsToPlayer(_))));
        assert!(matches!(put(SERVER, ann.state), Err(Error::BelongsToPlayer(_))));
        assert!(matches!(put(ann.into(), ann.pawn), Err(Error::NotAuthority { .. })));
        Ok(())
    })
}

#[test]
fn a_pawn_in_a_level_reaches_its_player_only_with_that_level() -> Outcome {
    outside(|game, ann, site| {
        game.server().actor_mut(ann.pawn)?.set_level(site.id)?;
        game.expect(ann, &[Removed(ann.pawn, OutOfRelevancy)]);
        enter(game, ann, BUNKER)?;
        assert_eq!(game.world(ann).local_pawn(), Some(ann.pawn));
        game.server().unload_level(BUNKER);
        game.until_seen(ann, &unloads(BUNKER));
        assert_eq!(game.world(ann).local_pawn(), None);
        assert_eq!(game.server().player(ann.player)?.pawn(), None);
        Ok(())
    })
}

#[test]
fn what_defers_to_an_actor_in_a_level_comes_and_goes_with_it() -> Outcome {
    outside(|game, ann, site| {
        let lamp = game.server().spawn(NEAR)?.attach_to_socket(site.door, 1)?.id();
        let key = game.server().spawn(NEAR)?.set_owner(site.door)?.id();
        game.expect(ann, &[Spawned(key)]);
        assert_eq!(game.world(ann).actor(key)?.owner(), Some(site.door));
        enter(game, ann, BUNKER)?;
        assert!(game.world(ann).contains(lamp));
        game.world(ann).unload_level(BUNKER);
        game.until_seen(ann, &unloads(BUNKER));
        assert!(!game.world(ann).contains(lamp) && game.world(ann).contains(key));
        Ok(())
    })
}

#[test]
fn what_a_level_owned_or_carried_outside_it_stays_unowned_and_detached() -> Outcome {
    inside(|game, ann, site| {
        let roof = open(game, ROOF)?;
        enter(game, ann, ROOF)?;
        game.server().actor_mut(roof.door)?.set_owner(site.door)?;
        game.server().actor_mut(ann.pawn)?.attach_to_socket(site.door, 0)?;
        game.settle();
        game.server().unload_level(BUNKER);
        game.settle();
        for at in [SERVER, ann.into()] {
            assert_eq!(game.world(at).actor(roof.door)?.owner(), None);
            assert_eq!(game.world(at).actor(ann.pawn)?.parent(), None);
        }
        Ok(())
    })
}

#[test]
fn a_stale_placed_actor_stays_while_its_level_does() -> Outcome {
    inside(|game, ann, site| {
        game.server().get_mut::<Body>(ann.pawn)?.position = FAR.position;
        game.forget();
        let copies = [site.door, site.vault].map(|actor| look(game.world(ann), actor));
        assert_eq!(copies, [Some((true, 0)), Some((false, 0))]);
        game.server().destroy(site.door)?;
        game.expect(ann, &[Removed(site.door, Destroyed)]);
        Ok(())
    })
}

#[test]
fn torn_off_actors_go_with_their_level_whichever_end_unloads_it() -> Outcome {
    for is_on_server in [false, true] {
        inside(|game, ann, site| {
            let (guard, stray) = (spawn_in(game, site.id, NEAR)?, game.spawn(NEAR));
            game.forget();
            let all = [site.door, guard, stray];
            all.into_iter().try_for_each(|actor| game.server().tear_off(actor))?;
            game.expect_groups(ann, &[&all.map(|actor| Removed(actor, TornOff))]);
            assert_eq!(game.world(ann).actor(guard)?.level(), Some(site.id));
            game.world(if is_on_server { SERVER } else { ann.into() }).unload_level(BUNKER);
            game.expect(ann, &[Removed(site.vault, Destroyed), unloads(BUNKER)]);
            assert_eq!(all.map(|actor| game.world(ann).contains(actor)), [false, false, true]);
            assert_eq!(game.server().contains(guard), !is_on_server);

            open(game, BUNKER)?;
            enter(game, ann, BUNKER)?;
            assert!(!game.world(ann).contains(site.door) && !game.world(ann).contains(guard));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn one_that_is_torn_off_as_its_level_is_unloaded_goes_too() -> Outcome {
    inside(|game, ann, site| {
        let guard = spawn_in(game, site.id, NEAR)?;
        game.server().tear_off(guard)?;
        game.server().tear_off(site.door)?;
        game.server().unload_level(BUNKER);
        game.until_seen(ann, &unloads(BUNKER));
        assert!(!game.world(ann).contains(guard) && !game.world(ann).contains(site.door));
        Ok(())
    })
}

#[test]
fn a_clients_own_actor_can_go_with_a_level() -> Outcome {
    inside(|game, ann, site| {
        let dust = game.world(ann).spawn_local(())?.set_level(site.id)?.id();
        let menu = game.world(ann).spawn_local(())?.set_level(site.id)?.set_level(None)?.id();
        game.server().travel("dock", &[])?;
        game.until_seen(ann, &unloads(BUNKER));
        assert_eq!([dust, menu].map(|actor| game.world(ann).contains(actor)), [false, true]);
        Ok(())
    })
}
