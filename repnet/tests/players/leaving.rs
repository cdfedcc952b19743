use crate::support::*;
use repnet::__private::TableEntries;
use std::time::Duration;

fn no_grace() -> ServerBuilder {
    server().resume_grace(Duration::ZERO)
}

/// Polls up to a leave event, and stops there as a game that handles it would.
fn handle_leave(game: &mut Game, client: Option<ClientHandle>) {
    game.net.run_until(|net| {
        let world = match client {
            Some(client) => net.client(client),
            None => net.server(),
        };
        let mut events = std::iter::from_fn(|| world.poll_event());
        events.any(|event| matches!(event, Event::PlayerLeft(_) | Event::Left(_)))
    });
}

#[test]
fn each_end_gets_exactly_one_leave_event_with_the_reason() -> Outcome {
    let kicked = Kicked("bye".into());
    let table = [
        ("kick", kicked),
        ("disconnect", Quit),
        ("remove", Quit),
        ("stop", Shutdown),
        ("cut", TimedOut),
    ];
    for (way, reason) in table {
        on_every_network(no_grace, |game| {
            let ann = game.join("ann")?;
            let seat = game.world(ann).player(ann.player)?.seat().ok_or("no seat")?;
            match way {
                "kick" => game.server().kick(ann.player, "bye")?,
                "disconnect" => game.net.client_end(ann.client).disconnect(),
                "remove" => game.world(ann).remove_local_player(seat)?,
                "stop" => game.net.server_end().shut_down(),
                _ => game.cut(ann.client),
            }
            game.until(|game| game.net.server_end().connection_count() == 0);
            game.until(|game| game.net.client_end(ann.client).is_closed());
            game.expect(SERVER, &[PlayerLeft(ann.player, reason.clone())]);
            game.expect(ann, &[Left(ann.player, reason.clone()), Removed(ann.pawn, Destroyed)]);
            assert_eq!(game.net.server_end().table_entries(), 0);
            assert_eq!(game.net.client_end(ann.client).table_entries(), 0);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn two_kicks_that_cross_a_quit_make_one_leave_event_at_each_end() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        game.server().kick(ann.player, "first")?;
        game.server().kick(ann.player, "second")?;
        game.net.client_end(ann.client).disconnect();
        game.net.client_end(ann.client).disconnect();
        game.expect(SERVER, &[PlayerLeft(ann.player, Kicked("first".into()))]);
        game.expect(ann, &[Left(ann.player, Quit), Removed(ann.pawn, Destroyed)]);
        assert!(matches!(game.server().kick(ann.player, ""), Err(Error::NoSuchPlayer(_))));
        Ok(())
    })
}

#[test]
fn what_a_player_owned_is_readable_during_its_leave_event_and_then_destroyed() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        let rifle = game.server().spawn(NEAR)?.set_owner(ann.pawn)?.id();
        game.forget();
        game.server().kick(ann.player, "")?;
        let own = [ann.controller, ann.state, ann.pawn];
        for (client, at) in [(None, SERVER), (Some(ann.client), ann.into())] {
            handle_leave(game, client);
            let world = game.world(at);
            assert_eq!(world.player(ann.player)?.pawn(), Some(ann.pawn));
            assert!(own.iter().all(|&actor| world.contains(actor)) && world.contains(rifle));
            events(world);
            assert!(own.iter().all(|&actor| !world.contains(actor)));
        }
        game.expect(bob, &[Removed(ann.pawn, Destroyed)]);
        assert_eq!(game.world(bob).actor(rifle)?.owner(), None);
        assert_eq!(game.world(bob).players().count(), 1);
        Ok(())
    })
}

#[test]
fn what_the_game_takes_away_from_a_leaving_player_stays() -> Outcome {
    type TakeAway = fn(&mut World, Guest) -> Result<(), Error>;
    let ways: [TakeAway; 2] = [
        |world, ann| {
            world.unpossess(ann.player)?;
            world.actor_mut(ann.state)?.set_owner(None).map(drop)
        },
        |world, ann| {
            let own = [ann.controller, ann.state, ann.pawn];
            own.into_iter()
                .try_for_each(|actor| world.actor_mut(actor)?.set_outlives_player(true).map(drop))
        },
    ];
    for take_away in ways {
        let mut game = Game::new(server());
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        game.net.client_end(ann.client).disconnect();
        handle_leave(&mut game, None);
        take_away(game.server(), ann)?;
        game.expect(bob, &[]);
        for at in [SERVER, bob.into()] {
            let world = game.world(at);
            assert!(world.contains(ann.state) && world.players().count() == 1);
            assert_eq!(world.actor(ann.pawn).map(|of| (of.owner(), of.player()))?, (None, None));
        }
        game.server().destroy(ann.state)?;
    }
    Ok(())
}

#[test]
fn the_game_can_destroy_the_pawn_and_travel_while_it_handles_the_leave() -> Outcome {
    let mut game = Game::new(server());
    let (ann, bob) = (game.join("ann")?, game.join("bob")?);
    game.net.client_end(ann.client).disconnect();
    handle_leave(&mut game, None);
    game.server().destroy(ann.pawn)?;
    game.server().travel("lobby", &[bob.pawn])?;
    game.expect(SERVER, &[Load("lobby".into()), PlayerTravelled(bob.player)]);
    assert_eq!(game.server().actor_count(), 3);
    Ok(())
}

#[test]
fn reliable_calls_made_before_a_kick_arrive_before_it() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        game.server().call(ann.pawn, Tell(1))?;
        game.server().message(To::Player(ann.player), Tell(2))?;
        game.server().call(ann.controller, Tell(3))?;
        game.server().kick(ann.player, "bye")?;
        assert!(matches!(game.server().call(ann.pawn, Tell(4)), Err(Error::NoSuchPlayer(_))));
        let left = Left(ann.player, Kicked("bye".into()));
        game.expect(ann, &[Ran(1), Ran(2), Ran(3), left, Removed(ann.pawn, Destroyed)]);
        Ok(())
    })
}

#[test]
fn they_do_so_if_it_is_loading_and_its_machine_then_gives_up_another_login() -> Outcome {
    let mut game = Game::new(server().check_logins());
    let ann = game.join("ann")?;
    (game.habits(ann).loads, game.habits(SERVER).accepts) = (false, false);
    game.server().travel("mine", &[])?;
    game.world(ann).add_local_player("bob")?;
    game.login();
    game.server().message(To::Player(ann.player), Tell(1))?;
    game.server().kick(ann.player, "bye")?;
    game.forget();
    game.net.client_end(ann.client).disconnect();
    let left = Left(ann.player, Kicked("bye".into()));
    game.expect(ann, &[TurnedAway(Quit), Ran(1), left]);
    Ok(())
}

#[test]
fn a_player_that_is_kicked_as_it_joins_gets_its_calls_and_the_reason() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.connect(client("ann"));
        game.net.run_until(|net| net.server().players().count() == 1);
        let Some(Event::PlayerJoined(joined)) = game.server().poll_event() else { panic!() };
        let player = joined.player();
        game.server().call(joined.controller(), Tell(1))?;
        game.server().kick(player, "bye")?;
        game.expect(ann, &[Joined(player), Ran(1), Left(player, Kicked("bye".into()))]);
        Ok(())
    })
}

#[test]
fn a_kicked_client_that_never_answers_loses_its_connection_by_the_deadline() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    game.net.freeze(ann.client, true);
    game.server().call(ann.pawn, Tell(1))?;
    game.server().kick(ann.player, "")?;
    let kicked_at = game.net.now();
    game.until(|game| game.net.server_end().connection_count() == 0);
    assert!(game.net.now() - kicked_at < Duration::from_secs(5));
    game.expect(SERVER, &[PlayerLeft(ann.player, Kicked(String::new()))]);
    Ok(())
}

#[test]
fn reliable_calls_made_before_a_disconnect_run_before_the_leave() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        game.world(ann).call(ann.pawn, Ask(1))?;
        game.world(ann).message(To::Server, Ask(2))?;
        game.net.client_end(ann.client).disconnect();
        assert!(matches!(game.world(ann).call(ann.pawn, Ask(3)), Err(Error::NotJoined)));
        game.expect(SERVER, &[Ran(1), Ran(2), PlayerLeft(ann.player, Quit)]);
        Ok(())
    })
}

#[test]
fn events_that_wait_a_while_come_in_order_with_their_actors() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    (game.habits(SERVER).polls, game.habits(ann).polls) = (false, false);
    let spark = game.spawn(NEAR);
    game.world(ann).call(ann.pawn, Ask(1))?;
    game.settle();
    game.server().destroy(spark)?;
    game.settle();
    game.net.client_end(ann.client).disconnect();
    game.run(900);
    assert_eq!(events(game.server()), [Ran(1), PlayerLeft(ann.player, Quit)]);
    let (gone, left) = (Removed(spark, Destroyed), Left(ann.player, Quit));
    assert_eq!(events(game.world(ann)), [Spawned(spark), gone, left, Removed(ann.pawn, Destroyed)]);
    Ok(())
}

#[test]
fn a_shutdown_reaches_the_host_the_suspended_the_undecided_and_newcomers() -> Outcome {
    on_every_network(
        || server().check_logins().local_player("host").own_events(false),
        |game| {
            let ann = game.join("ann")?;
            let host = game.server().local_player().ok_or("no host")?;
            game.suspend(ann);
            game.habits(SERVER).accepts = false;
            let undecided = game.connect(client("bob"));
            game.expect(SERVER, &[Login("bob".into())]);
            game.net.server_end().shut_down();
            let newcomer = game.connect(client("cat"));
            let left = [PlayerLeft(host, Shutdown), Left(host, Shutdown)];
            game.expect_groups(SERVER, &[&left, &[PlayerLeft(ann.player, Shutdown)]]);
            game.expect(undecided, &[TurnedAway(Shutdown)]);
            game.expect(newcomer, &[TurnedAway(Shutdown)]);
            game.until(|game| game.net.server_end().connection_count() == 0);
            Ok(())
        },
    )
}
