use crate::support::*;
use repnet::security::{Claims, ConnectToken, PublicKey, ServerKey, TokenError, TokenKey};
use repnet_netcore::secure::Entropy;

const NOW: u64 = 1_800_000_000;

fn backend() -> TokenKey {
    TokenKey::from_secret([7; 32])
}

fn issue(key: &TokenKey, user: u64, server: PublicKey) -> Outcome<ConnectToken> {
    let claims = Claims::new(user, NOW + 30).with_data(b"blue team");
    let token = key.issue_with(&claims, "in memory", server, &Entropy::seeded(user))?;
    Ok(ConnectToken::from_bytes(&token.to_bytes())?)
}

fn token(game: &mut Game, user: u64) -> Outcome<ConnectToken> {
    issue(&backend(), user, game.net.server_end().public_key())
}

fn behind_tokens(test: impl Fn(&mut Game) -> Outcome) -> Outcome {
    on_every_network(
        || server().require_tokens(backend()).check_logins(),
        |game| {
            game.net.server_end().set_unix_time(NOW);
            test(game)
        },
    )
}

#[track_caller]
fn expect_bad_token(game: &mut Game, client: ClientHandle) {
    let seen = game.seen(client, 1);
    assert!(matches!(&seen[..], [TurnedAway(BadToken(_))]), "{seen:?}");
    game.expect(SERVER, &[]);
}

#[test]
fn pre_login_sees_the_verified_id_and_data() -> Outcome {
    behind_tokens(|game| {
        game.habits(SERVER).accepts = false;
        let token = token(game, 42)?;
        let ann = game.connect(client("ann").token(&token));
        let request = game.login();
        assert_eq!(request.login().user_id(), Some(42));
        assert_eq!(request.login().token_data(), Some(&b"blue team"[..]));
        game.server().accept(request.id())?;
        let player = game.player(ann);
        game.expect(ann, &[Joined(player)]);
        Ok(())
    })
}

#[test]
fn nobody_gets_as_far_as_pre_login_without_a_token_from_the_backend() -> Outcome {
    behind_tokens(|game| {
        let forged = issue(&TokenKey::from_secret([8; 32]), 1, game.net.server_end().public_key())?;
        for stranger in [client("ann"), client("ann").token(&forged)] {
            let stranger = game.connect(stranger);
            expect_bad_token(game, stranger);
        }
        game.until(|game| game.net.server_end().connection_count() == 0);
        Ok(())
    })
}

#[test]
fn a_token_works_once_and_until_it_expires() -> Outcome {
    behind_tokens(|game| {
        let (used, late) = (token(game, 1)?, token(game, 2)?);
        game.net.server_end().set_unix_time(NOW + 29);
        game.join_as(client("ann").token(&used))?;
        let second = game.connect(client("ann").token(&used));
        game.expect(second, &[TurnedAway(BadToken(TokenError::AlreadyUsed.to_string()))]);

        game.net.server_end().set_unix_time(NOW + 30);
        let bob = game.connect(client("bob").token(&late));
        let seen = game.seen(bob, 1);
        assert!(matches!(&seen[..], [TurnedAway(BadToken(why))] if why.contains("expired")));
        game.expect(SERVER, &[]);
        Ok(())
    })
}

/// A server whose tokens live 30 s at most, and that has the same key at each start.
fn started_at(unix_seconds: u64) -> Outcome<Game> {
    let limits = limits(|of| of.token_life = Some(std::time::Duration::from_secs(30)));
    let key = ServerKey::generate_with(&Entropy::seeded(9))?;
    let mut game = Game::new(server().require_tokens(backend()).key(key).limits(limits));
    game.net.server_end().set_unix_time(unix_seconds);
    Ok(game)
}

#[test]
fn with_a_longest_life_a_token_does_not_work_again_after_a_restart() -> Outcome {
    let mut game = started_at(NOW - 1)?;
    let used = token(&mut game, 1)?;
    // It would outlive what a restart now could refuse.
    let early = game.connect(client("ann").token(&used));
    expect_bad_token(&mut game, early);
    game.net.server_end().set_unix_time(NOW);
    let ann = game.join_as(client("ann").token(&used))?;
    game.net.server_end().set_unix_time(NOW + 3600);
    game.suspend(ann);
    game.resume(ann)?;
    game.expect(ann, &[Resumed(ann.player)]);

    let mut game = started_at(NOW)?;
    game.net.server_end().set_unix_time(NOW + 1);
    let again = game.connect(client("ann").token(&used));
    expect_bad_token(&mut game, again);
    let (claims, key) = (Claims::new(1, NOW + 31), game.net.server_end().public_key());
    game.join_as(client("ann").token(&backend().issue_with(
        &claims,
        "",
        key,
        &Entropy::seeded(2),
    )?))?;
    Ok(())
}

#[test]
fn a_token_for_another_server_does_not_work() -> Outcome {
    behind_tokens(|game| {
        let token = issue(&backend(), 1, ServerKey::generate_with(&Entropy::seeded(9))?.public())?;
        let misdialled = game.connect(client("ann").token(&token));
        game.expect(misdialled, &[TurnedAway(WrongServerKey)]);
        let key = game.net.server_end().public_key();
        let repinned = game.connect(client("ann").token(&token).pin(key));
        expect_bad_token(game, repinned);
        Ok(())
    })
}

#[test]
fn a_server_that_was_not_told_the_time_lets_nobody_in() -> Outcome {
    let mut game = Game::new(server().require_tokens(backend()));
    let token = token(&mut game, 1)?;
    let ann = game.connect(client("ann").token(&token));
    expect_bad_token(&mut game, ann);
    Ok(())
}

#[test]
fn each_player_on_a_split_screen_needs_its_own() -> Outcome {
    behind_tokens(|game| {
        let (anns, bobs) = (token(game, 1)?, token(game, 2)?);
        let ann = game.join_as(client("ann").token(&anns))?;
        game.world(ann).add_local_player("bob")?;
        expect_bad_token(game, ann.client);
        game.net.client_end(ann.client).add_local_player_with_token("bob", &anns)?;
        expect_bad_token(game, ann.client);

        game.net.client_end(ann.client).add_local_player_with_token("bob", &bobs)?;
        let seen = game.seen(ann, 1);
        let [Joined(bob)] = seen[..] else { panic!("{seen:?}") };
        assert_eq!(game.server().player(bob)?.login().and_then(|of| of.user_id()), Some(2));
        Ok(())
    })
}

#[test]
fn resuming_needs_no_new_token_and_keeps_the_verified_id() -> Outcome {
    behind_tokens(|game| {
        let token = token(game, 42)?;
        let ann = game.join_as(client("ann").token(&token))?;
        game.net.server_end().set_unix_time(NOW + 3600);
        game.suspend(ann);
        game.resume(ann)?;
        game.expect(ann, &[Resumed(ann.player)]);

        let secret = game.net.client_end(ann.client).resume_secret().ok_or("no secret")?;
        game.habits(SERVER).accepts = false;
        let again = game.connect(client("").resume(secret));
        let request = game.login();
        assert_eq!(request.login().user_id(), Some(42));
        game.server().accept(request.id())?;
        game.expect(again, &[Resumed(ann.player), Spawned(ann.pawn)]);
        Ok(())
    })
}
