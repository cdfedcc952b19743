use crate::support::*;

fn strict() -> ServerBuilder {
    server().check_logins()
}

fn remove(world: &mut World, player: PlayerId) -> Outcome {
    let seat = world.player(player)?.seat().ok_or("no seat")?;
    Ok(world.remove_local_player(seat)?)
}

#[test]
fn each_local_player_has_its_own_login_join_and_controller_on_one_link() -> Outcome {
    on_every_network(strict, |game| {
        let ann = game.join("ann")?;
        game.world(ann).add_local_player("bob")?;
        let seen = game.seen(ann, 1);
        let players = Vec::from_iter(game.world(ann).local_players());
        let [first, bob] = players[..] else { panic!("{players:?}") };
        assert_eq!((seen, first), (vec![Joined(bob)], ann.player));
        game.expect(SERVER, &[Login("bob".into()), PlayerJoined(bob)]);

        let world = game.world(ann);
        let controller = world.player(bob)?.controller().ok_or("no controller")?;
        assert!(controller != ann.controller && world.actor(controller)?.is_locally_controlled());
        assert_eq!((world.local_player(), world.local_pawn()), (Some(first), Some(ann.pawn)));
        assert_eq!(game.net.server_end().connection_count(), 1);
        Ok(())
    })
}

#[test]
fn a_second_player_joins_before_its_controller_spawns_or_gets_a_call() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        for count in 2..=4 {
            game.world(ann).add_local_player("guest")?;
            game.net.run_until(|net| net.server().players().count() == count);
            let newest = game.server().players().max_by_key(|player| player.id());
            let controller = newest.and_then(|of| of.controller()).ok_or("no controller")?;
            game.server().call(controller, Tell(1))?;
            let mut order = Vec::new();
            game.net.run_until(|net| {
                let events = net.client_events(ann.client);
                order.extend(events.iter().filter_map(|event| match event {
                    Event::Joined(_) => Some("joined"),
                    Event::Spawned(of) if of.actor() == controller => Some("spawned"),
                    Event::Call(_) => Some("called"),
                    _ => None,
                }));
                order.len() >= 3
            });
            assert_eq!(order, ["joined", "spawned", "called"]);
        }
        Ok(())
    })
}

#[test]
fn a_login_that_waits_for_its_answer_holds_up_no_event_of_the_other_player() -> Outcome {
    on_every_network(strict, |game| {
        let (ann, eve) = (game.join("ann")?, game.join("eve")?);
        game.habits(SERVER).accepts = false;
        game.world(ann).add_local_player("bob")?;
        game.login();
        game.server().set_override(ann.player, eve.controller, true)?;
        let cart = game.spawn(NEAR);
        game.expect(ann, &[Spawned(cart)]);
        assert!(game.world(ann).contains(eve.controller));
        Ok(())
    })
}

#[test]
fn a_refusal_of_one_leaves_the_other_playing() -> Outcome {
    on_every_network(strict, |game| {
        let ann = game.join("ann")?;
        game.habits(SERVER).accepts = false;
        game.world(ann).add_local_player("bob")?;
        let login = game.login();
        game.server().refuse(login.id(), "no guests")?;
        game.expect(ann, &[TurnedAway(Refused("no guests".into()))]);
        game.world(ann).call(ann.pawn, Ask(1))?;
        game.expect(SERVER, &[Login("bob".into()), Ran(1)]);
        Ok(())
    })
}

#[test]
fn each_leaves_alone_and_the_link_ends_with_the_last() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        let bob = game.join_beside(ann, "bob")?;
        game.world(ann).call(ann.pawn, Ask(1))?;
        remove(game.world(ann), ann.player)?;
        game.expect(SERVER, &[Ran(1), PlayerLeft(ann.player, Quit)]);
        game.expect(ann, &[Left(ann.player, Quit), Removed(ann.pawn, Destroyed)]);
        assert_eq!(game.world(bob).local_pawn(), Some(bob.pawn));

        game.server().kick(bob.player, "")?;
        game.expect(bob, &[Left(bob.player, Kicked("".into())), Removed(bob.pawn, Destroyed)]);
        game.until(|game| game.net.client_end(bob.client).is_closed());
        Ok(())
    })
}

#[test]
fn a_connection_receives_whatever_any_of_its_players_may() -> Outcome {
    const RED: Group = Group::new(1);
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        let bob = game.join_beside(ann, "bob")?;
        let world = game.server();
        world.get_mut::<Body>(bob.pawn)?.position = FAR.position;
        world.join_group(bob.player, RED)?;
        let near_bob = world.spawn(FAR)?.id();
        let of_bobs_team = world.spawn_everywhere(Note(0))?.set_groups(&[RED])?.id();
        let hidden_from_ann = world.spawn_everywhere(Note(0))?.id();
        world.set_override(ann.player, hidden_from_ann, false)?;
        let bobs = [near_bob, of_bobs_team, hidden_from_ann];
        game.expect_groups(ann, &[&bobs.map(Spawned)]);

        remove(game.world(bob), bob.player)?;
        let gone =
            [&bobs.map(|of| Removed(of, OutOfRelevancy))[..], &[Removed(bob.pawn, Destroyed)]];
        game.expect_groups(ann, &[&[Left(bob.player, Quit)], &gone.concat()]);
        Ok(())
    })
}

#[test]
fn a_host_and_a_standalone_game_add_and_remove_players() -> Outcome {
    let (mut listen, mut standalone) =
        (Game::new(server().local_player("host")), server().build()?);
    for world in [listen.server(), standalone.world_mut()] {
        events(world);
        let seat = world.add_local_player("bob")?;
        let bob = world.local_players().nth(1).ok_or("no second player")?;
        assert_eq!(events(world), [PlayerJoined(bob), Joined(bob)]);
        world.remove_local_player(seat)?;
        assert_eq!(events(world), [PlayerLeft(bob, Quit), Left(bob, Quit)]);
        assert_eq!((world.players().count(), world.actor_count()), (1, 2));
        assert!(matches!(world.remove_local_player(seat), Err(Error::NoSuchSeat(_))));
    }
    let refused = Game::new(server()).server().add_local_player("bob");
    assert!(matches!(refused, Err(Error::DedicatedServer)));
    Ok(())
}

#[test]
fn players_on_one_link_suspend_and_resume_together() -> Outcome {
    on_every_network(strict, |game| {
        let ann = game.join("ann")?;
        let both = [ann.player, game.join_beside(ann, "bob")?.player];
        game.cut(ann.client);
        game.expect(ann, &both.map(|player| Suspended(player, 0)));
        game.expect(SERVER, &both.map(|player| PlayerSuspended(player, 0)));

        game.habits(SERVER).accepts = false;
        game.resume(ann)?;
        let (first, second) = (game.login(), game.login());
        game.server().accept(first.id())?;
        game.expect(SERVER, &both.map(LoginAgain));
        game.server().accept(second.id())?;
        game.expect(SERVER, &both.map(PlayerResumed));
        game.expect(ann, &both.map(Resumed));
        Ok(())
    })
}

#[test]
fn one_that_was_kicked_meanwhile_leaves_as_the_other_resumes() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        let bob = game.join_beside(ann, "bob")?;
        game.suspend(ann);
        game.server().kick(bob.player, "")?;
        game.resume(ann)?;
        let news = [Left(bob.player, CannotResume), Resumed(ann.player)];
        game.expect_groups(ann, &[&news, &[Removed(bob.pawn, Destroyed)]]);
        Ok(())
    })
}

#[test]
fn one_whose_join_was_lost_with_the_link_joins_as_the_other_resumes() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        game.world(ann).add_local_player("bob")?;
        game.until(|game| game.server().players().count() == 2);
        game.suspend(ann);
        let bob = game.server().players().map(|of| of.id()).max().ok_or("no player")?;
        game.resume(ann)?;
        game.expect(ann, &[Resumed(ann.player), Joined(bob)]);
        game.expect(SERVER, &[PlayerResumed(ann.player), PlayerResumed(bob)]);
        Ok(())
    })
}

#[test]
fn one_that_is_added_while_the_link_is_down_joins_after_the_resume() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        game.suspend(ann);
        game.world(ann).add_local_player("bob")?;
        game.resume(ann)?;
        let seen = game.seen(ann, 2);
        let bob = game.world(ann).local_players().nth(1).ok_or("no second player")?;
        assert_eq!(seen, [Resumed(ann.player), Joined(bob)]);
        Ok(())
    })
}

#[test]
fn a_restarted_client_hears_of_each_player_also_of_one_that_is_refused() -> Outcome {
    on_every_network(strict, |game| {
        let ann = game.join("ann")?;
        let bob = game.join_beside(ann, "bob")?;
        let secret = game.net.client_end(ann.client).resume_secret().ok_or("no secret")?;
        game.net.freeze(ann.client, true);
        game.habits(SERVER).accepts = false;
        let again = game.connect(client("").resume(secret));
        let (first, second) = (game.login(), game.login());
        game.server().refuse(first.id(), "no")?;
        game.expect(again, &[TurnedAway(Refused("no".into()))]);
        game.server().accept(second.id())?;
        game.expect(again, &[Resumed(bob.player), Spawned(bob.pawn)]);
        Ok(())
    })
}

#[test]
fn a_restarted_client_adds_no_player_until_it_knows_its_seats() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let secret = game.net.client_end(ann.client).resume_secret().ok_or("no secret")?;
    let again = game.connect(client("").resume(secret));
    assert!(matches!(game.world(again).add_local_player("bob"), Err(Error::NotJoined)));
    game.expect(again, &[Resumed(ann.player), Spawned(ann.pawn)]);
    game.join_beside(Guest { client: again, ..ann }, "bob")?;
    assert_eq!(game.server().players().count(), 2);
    Ok(())
}
