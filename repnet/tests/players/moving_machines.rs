//! Players that go on in another process: after a restart, or from another machine.

use crate::support::*;
use repnet::ResumeSecret;

/// Kills a guest's process, and returns the secret that it had saved.
fn kill(game: &mut Game, guest: Guest) -> Outcome<ResumeSecret> {
    let saved = game.net.client_end(guest.client).resume_secret().ok_or("no secret")?.to_saved();
    game.net.freeze(guest.client, true);
    Ok(saved.parse()?)
}

/// Logs in afresh from a new machine, and is accepted as `player`.
fn take_over(game: &mut Game, player: PlayerId) -> Outcome<ClientHandle> {
    game.habits(SERVER).accepts = false;
    let laptop = game.connect(client("laptop"));
    let login = game.login();
    game.forget();
    game.server().accept_as(login.id(), player)?;
    Ok(laptop)
}

#[test]
fn a_restarted_client_resumes_while_the_server_thinks_that_it_is_connected() -> Outcome {
    on_every_network(
        || server().check_logins().map("dock"),
        |game| {
            let mut ann = game.join("ann")?;
            let player = ann.player;
            for _ in 0..2 {
                let secret = kill(game, ann)?;
                game.server().call(ann.pawn, Tell(1))?;
                ann.client = game.connect(client("").resume(secret));
                game.expect(ann, &[Load("dock".into()), Resumed(player), Spawned(ann.pawn)]);
                game.run(80 * 30);
                let events =
                    [LoginAgain(player), PlayerSuspended(player, 1), PlayerResumed(player)];
                game.expect(SERVER, &events);
                assert_eq!(game.world(ann).local_pawn(), Some(ann.pawn));
                assert_eq!(game.net.server_end().connection_count(), 1);
            }
            Ok(())
        },
    )
}

#[test]
fn a_restarted_client_that_retries_waits_for_its_old_connection_to_make_room() -> Outcome {
    on_every_network(
        || server().limits(limits(|of| of.connections = 1)),
        |game| {
            let ann = game.join("ann")?;
            let secret = kill(game, ann)?;
            let again = game.connect(client("").resume(secret).retry());
            game.expect(again, &[Resumed(ann.player), Spawned(ann.pawn)]);
            Ok(())
        },
    )
}

#[test]
fn a_restarted_client_resumes_on_the_map_that_the_server_has_travelled_to() -> Outcome {
    on_every_network(
        || server().map("dock"),
        |game| {
            let ann = game.join("ann")?;
            let secret = kill(game, ann)?;
            game.server().travel("mine", &[])?;
            game.expect(SERVER, &[Load("mine".into()), PlayerSuspended(ann.player, 0)]);
            let again = game.connect(client("").resume(secret));
            game.expect(again, &[Load("mine".into()), Resumed(ann.player), Travelled(ann.player)]);
            game.expect(SERVER, &[PlayerResumed(ann.player), PlayerTravelled(ann.player)]);
            Ok(())
        },
    )
}

#[test]
fn a_secret_is_worth_nothing_once_its_player_has_left() -> Outcome {
    on_every_network(server, |game| {
        let ann = game.join("ann")?;
        let secret = kill(game, ann)?;
        game.server().kick(ann.player, "")?;
        game.forget();
        let again = game.connect(client("").resume(secret).retry());
        game.expect(again, &[TurnedAway(CannotResume)]);
        game.expect(SERVER, &[]);
        Ok(())
    })
}

#[test]
fn a_damaged_secret_does_not_parse() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let saved = kill(&mut game, ann)?.to_saved();
    assert_eq!(format!("{saved}\r\n").parse::<ResumeSecret>()?.to_saved(), saved);
    let cut = &saved[..saved.len() - 2];
    for damaged in ["", cut, &format!("{cut}é"), &format!("{cut}+1"), &format!("{saved}0")] {
        assert!(damaged.parse::<ResumeSecret>().is_err(), "{damaged}");
    }
    Ok(())
}

#[test]
fn a_fresh_login_can_be_handed_to_a_player_which_moves_there_alone() -> Outcome {
    on_every_network(
        || server().check_logins(),
        |game| {
            let ann = game.join("ann")?;
            let bob = game.join_beside(ann, "bob")?;
            let laptop = take_over(game, bob.player)?;
            game.expect(SERVER, &[PlayerSuspended(bob.player, 0), PlayerResumed(bob.player)]);
            game.expect_groups(
                laptop,
                &[&[Resumed(bob.player)], &[ann.pawn, bob.pawn].map(Spawned)],
            );
            game.expect(ann, &[Left(bob.player, Moved)]);

            assert_eq!(game.world(laptop).local_pawn(), Some(bob.pawn));
            assert!(!game.world(ann).contains(bob.controller));
            assert_eq!(game.world(ann).actor(bob.pawn)?.local_role(), Role::SimulatedProxy);
            game.server().call(bob.pawn, Tell(1))?;
            game.expect(laptop, &[Ran(1)]);
            game.expect(ann, &[]);
            Ok(())
        },
    )
}

#[test]
fn the_machine_that_a_player_has_moved_from_cannot_take_it_back() -> Outcome {
    on_every_network(
        || server().check_logins(),
        |game| {
            let ann = game.join("ann")?;
            game.suspend(ann);
            let laptop = take_over(game, ann.player)?;
            game.expect(laptop, &[Resumed(ann.player), Spawned(ann.pawn)]);
            game.resume(ann)?;
            assert_eq!(game.seen(ann, 2)[0], Left(ann.player, CannotResume));
            game.run(70 * 30);
            game.expect(SERVER, &[PlayerResumed(ann.player)]);
            Ok(())
        },
    )
}

#[test]
fn a_resume_that_waits_for_an_answer_cannot_take_back_a_player_that_has_moved() -> Outcome {
    let mut game = Game::new(server().check_logins());
    let ann = game.join("ann")?;
    game.suspend(ann);
    game.habits(SERVER).accepts = false;
    game.resume(ann)?;
    let stale = game.login();
    let laptop = take_over(&mut game, ann.player)?;
    game.expect(laptop, &[Resumed(ann.player), Spawned(ann.pawn)]);
    assert!(matches!(game.server().refuse(stale.id(), "no"), Err(Error::NoSuchLogin(_))));
    assert_eq!(game.seen(ann, 2)[0], Left(ann.player, Moved));
    game.expect(SERVER, &[PlayerResumed(ann.player)]);
    Ok(())
}

#[test]
fn a_hosts_player_can_move_to_a_client() -> Outcome {
    let mut game = Game::new(server().check_logins().local_player("host"));
    game.forget();
    let host = game.server().local_player().ok_or("no host")?;
    let laptop = take_over(&mut game, host)?;
    game.expect(laptop, &[Resumed(host)]);
    game.expect(SERVER, &[PlayerSuspended(host, 0), Left(host, Moved), PlayerResumed(host)]);
    assert_eq!(game.server().local_player(), None);
    Ok(())
}
