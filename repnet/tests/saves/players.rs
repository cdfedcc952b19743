//! Players across a crash and a planned restart.

use crate::game::*;
use repnet::Limits;
use repnet::security::{Claims, TokenKey};
use repnet::transport::NetworkConditions;

fn logins(events: &[Event]) -> Vec<(String, Option<PlayerId>)> {
    let requests = events
        .iter()
        .filter_map(|it| if let Event::LoginRequest(it) = it { Some(it) } else { None });
    let mut logins =
        Vec::from_iter(requests.map(|it| (it.login().text().unwrap().into(), it.resumes())));
    logins.sort();
    logins
}

/// The events that are about the session, by name.
fn news(events: &[Event]) -> Vec<String> {
    let name = |event: &Event| match event {
        Event::Suspended(it) | Event::PlayerSuspended(it) if it.is_restart() => {
            Some("restart".into())
        }
        Event::Suspended(_) | Event::PlayerSuspended(_) => Some("suspended".into()),
        Event::Resumed(_) | Event::PlayerResumed(_) => Some("resumed".into()),
        Event::Joined(_) | Event::PlayerJoined(_) => Some("joined".into()),
        Event::LoadMap(map) => Some(format!("load {}", map.name())),
        Event::Left(left) => Some(format!("{:?}", left.reason())),
        Event::PlayerLeft(left) => Some(format!("{:?}", left.reason())),
        Event::Message(call) => call.args::<Notice>().map(|notice| format!("notice {}", notice.0)),
        _ => None,
    };
    events.iter().filter_map(name).collect()
}

#[test]
fn after_a_crash_clients_resume_by_themselves_and_hold_the_restored_state() -> Outcome {
    let (mut game, clients) = castle()?;
    game.run(20);
    let (save, seen) = (game.save(), clients.map(|client| held(game.net.client(client))));
    let (players, world) = (clients.map(|client| game.net.player(client)), game.world());
    let (horse, chest) = (only::<Motion>(world).0, only::<Bag>(world).0);
    world.get_mut::<Bag>(chest)?.items.push(99);
    world.destroy(horse)?;
    world.spawn_everywhere(Lock(3))?;
    game.run(10);
    let lossy = NetworkConditions::default().loss(0.2).latency(Duration::from_millis(40));
    clients.iter().try_for_each(|&client| game.net.link(client).set(lossy.clone()))?;

    game.crash_to(server(), &save);
    assert!(game.world().players().all(|player| player.is_suspended()));
    game.await_resumes();
    game.run(90);
    assert_eq!(clients.map(|client| game.net.player(client)), players);
    assert_eq!(clients.map(|client| held(game.net.client(client))), seen);
    assert_eq!(
        news(&game.events(Machine::Server)),
        ["load castle", "restart", "restart", "resumed", "resumed"]
    );
    let events = game.events(clients[0]);
    assert_eq!(news(&events), ["suspended", "resumed"]);
    let spawned = events
        .iter()
        .filter_map(|it| if let Event::Spawned(it) = it { Some(it.actor()) } else { None });
    assert_eq!(Vec::from_iter(spawned), [horse]);
    assert!(
        !events.iter().any(|event| matches!(event, Event::LoadLevel(_) | Event::UnloadLevel(_)))
    );
    Ok(())
}

#[test]
fn each_seat_sends_its_login_data_again_and_the_save_has_none_of_it() -> Outcome {
    let backend = || TokenKey::from_secret([7; 32]);
    let server = || server().check_logins().require_tokens(backend());
    let mut game = Game::new(server());
    game.net.server_end().set_unix_time(NOW);
    let key = game.net.server_end().public_key();
    let token =
        |user| backend().issue(&Claims::new(user, NOW + 30).with_data(b"token data"), "here", key);
    let sofa = game.join(client("first password").token(&token(41)?));
    game.net.client_end(sofa).add_local_player_with_token("second password", &token(42)?)?;
    game.run_until(|net| net.client(sofa).local_players().count() == 2);
    let players = Vec::from_iter(game.net.client(sofa).local_players());

    let save = game.save();
    let secret = game.net.client_end(sofa).resume_secret().ok_or("it has joined")?.to_saved();
    let hex = String::from_iter(save.as_bytes().iter().map(|byte| format!("{byte:02x}")));
    assert!(!hex.contains(&secret[secret.len() - 16..]));
    let text = String::from_utf8_lossy(save.as_bytes());
    assert!(!text.contains("password") && !text.contains("token data"));

    game.crash_to(server(), &save);
    game.await_resumes();
    let expected =
        [("first password".into(), Some(players[0])), ("second password".into(), Some(players[1]))];
    assert_eq!(logins(&game.events(Machine::Server)), expected);
    let login = game.world().player(players[1])?.login().ok_or("this is the server")?;
    assert_eq!((login.text(), login.user_id()), (Some("second password"), Some(42)));
    Ok(())
}

#[test]
fn a_client_that_was_restarted_too_resumes_with_its_secret_and_can_be_refused() -> Outcome {
    let mut game = Game::new(server().check_logins());
    let old = ["ann", "bo"].map(|name| game.join(client(name)));
    let (players, save) = (old.map(|it| game.net.player(it)), game.save());
    let [ann, bo] = old.map(|it| game.net.client_end(it).resume_secret().unwrap());
    old.into_iter().for_each(|client| game.net.freeze(client, true));
    game.crash_to(server().check_logins(), &save);

    let ann = game.join(client("ann again").resume(ann));
    let bo = game.net.connect(client("banned").resume(bo));
    game.run_until(|net| net.client_end(bo).is_closed());
    assert_eq!(game.net.player(ann), players[0]);
    let expected = [("ann again".into(), Some(players[0])), ("banned".into(), Some(players[1]))];
    assert_eq!(logins(&game.events(Machine::Server)), expected);
    assert_eq!(news(&game.events(bo)), [r#"Refused("banned")"#]);
    assert_eq!(game.world().players().count(), 1);
    Ok(())
}

#[test]
fn one_who_joined_after_the_save_cannot_resume_and_one_who_left_times_out() -> Outcome {
    let mut game = Game::new(server());
    let (early, save) = (game.join(client("early")), game.save());
    let late = game.join(client("late"));
    game.net.client_end(early).disconnect();
    game.run(10);
    game.crash_to(server(), &save);
    game.run_until(|net| net.server().players().count() == 0);
    assert_eq!(news(&game.events(late)), ["suspended", "CannotResume"]);
    assert_eq!(news(&game.events(Machine::Server)), ["restart", "TimedOut"]);
    assert_eq!(game.world().actor_count(), 0);
    Ok(())
}

#[test]
fn the_grace_begins_when_the_map_has_loaded() -> Outcome {
    let server = || server().map("castle").resume_grace(Duration::from_secs(2));
    let mut game = Game::new(server());
    let (ann, save) = (game.join(client("ann")), game.save());
    game.net.freeze(ann, true);
    game.crash_to(server(), &save);
    game.net.run(150);
    game.run(55);
    assert_eq!(game.world().players().count(), 1);
    game.run(10);
    assert_eq!(game.world().players().count(), 0);
    Ok(())
}

#[test]
fn a_player_whose_leave_was_not_polled_before_the_save_leaves_after_it() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join(client("ann"));
    let player = game.net.player(ann);
    game.world().kick(player, "out")?;
    let save = game.save();
    game.crash_to(server(), &save);
    game.run_until(|net| net.client_end(ann).is_closed());
    assert_eq!(news(&game.events(Machine::Server)), ["Shutdown"]);
    assert_eq!(game.world().actor_count(), 0);
    Ok(())
}

#[test]
fn a_stop_for_a_restart_delivers_the_last_calls_and_needs_no_timeout() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join(client("ann"));
    let player = game.net.player(ann);
    game.net
        .link(ann)
        .set(NetworkConditions::default().loss(0.3).latency(Duration::from_millis(50)))?;
    let began = game.net.now();
    game.events(ann);
    game.events(Machine::Server);
    game.world().message(To::Player(player), Notice(1))?;
    game.net.server_end().stop_for_restart();
    game.run_until(|net| net.server().player(player).is_ok_and(|it| it.is_suspended()));
    assert_eq!(news(&game.events(ann)), ["notice 1", "restart"]);
    assert_eq!(news(&game.events(Machine::Server)), ["restart"]);

    let newcomer = game.net.connect(Client::builder(&protocol()));
    game.run_until(|net| net.client_end(newcomer).is_closed());
    assert_eq!(news(&game.events(newcomer)), ["Restarting"]);
    game.net.link(ann).set(NetworkConditions::default())?;
    game.run_until(|net| net.server_end().connection_count() == 0);
    let save = game.save();
    game.crash_to(server(), &save);
    game.await_resumes();
    assert_eq!(news(&game.events(ann)), ["resumed"]);
    assert!(game.net.now() - began < Limits::default().timeout);
    Ok(())
}

#[test]
fn no_grace_runs_out_on_a_server_that_has_stopped_for_a_restart() {
    let mut game = Game::new(server().resume_grace(Duration::from_secs(1)));
    game.join(client("ann"));
    game.net.server_end().stop_for_restart();
    game.run(90);
    assert_eq!(game.world().players().filter(|player| player.is_suspended()).count(), 1);
}

#[test]
fn a_full_server_keeps_the_places_of_its_restored_players() {
    let mut limits = Limits::default();
    limits.connections = 1;
    let mut game = Game::new(server().limits(limits.clone()));
    let (ann, save) = (game.join(client("ann")), game.save());
    game.crash_to(server().limits(limits), &save);
    let stranger = game.net.connect(Client::builder(&protocol()));
    game.await_resumes();
    assert_eq!(news(&game.events(stranger)), ["ServerFull"]);
    assert_eq!(news(&game.events(ann)), ["suspended", "resumed"]);
}

#[test]
fn local_players_resume_in_order_as_they_are_added_again() -> Outcome {
    let mut first = server().map("castle").local_player("ann").local_player("bo").build()?;
    poll(first.world_mut());
    let players = Vec::from_iter(first.world().local_players());
    let pawn = first.world_mut().spawn(Body::at(0.0))?.id();
    first.world_mut().possess(players[0], pawn)?;

    let mut second = server().restore(first.save()?, 1).build()?;
    let mut third = server().restore(second.save()?, 2).resume_grace(Duration::ZERO).build()?;
    third.receive(Duration::ZERO)?;
    let world = third.world_mut();
    world.add_local_player("bo")?;
    world.add_local_player("cy")?;
    let events = poll(world);
    let resumes = events.iter().filter(|event| matches!(event, Event::Resumed(_)));
    assert_eq!((resumes.count(), world.local_pawn()), (2, Some(pawn)));
    assert_eq!(Vec::from_iter(world.local_players())[..2], players);
    assert_eq!(world.players().filter(|player| player.is_local()).count(), 3);
    assert!(events.iter().any(|event| matches!(event, Event::Spawned(it) if it.actor() == pawn)));
    Ok(())
}

#[test]
fn a_player_whose_tied_controller_was_going_at_the_crash_has_it_as_it_resumes() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join(client("ann"));
    let player = game.net.player(ann);
    let controller = game.world().player(player)?.controller().ok_or("it has one")?;
    let horse = game.world().spawn_everywhere(Body::at(0.0))?.id();
    game.world().keep_tied([controller, horse])?;
    game.run(5);
    let save = game.save();

    // The word of the kick waits for a call that is never confirmed, and the tie does not.
    let cut = NetworkConditions::default().loss(1.0);
    game.net.link(ann).set_direction(repnet::transport::Direction::Outgoing, cut)?;
    game.world().call(controller, Notice(1))?;
    game.world().kick(player, "")?;
    game.run(10);
    let client = game.net.client(ann);
    assert!(!client.contains(controller) && client.local_player().is_some());

    game.crash_to(server(), &save);
    game.net.link(ann).set(NetworkConditions::default())?;
    let mut had_controller = Vec::new();
    for _ in 0..600 {
        game.net.tick();
        poll(game.world());
        let client = game.net.client(ann);
        while let Some(event) = client.poll_event() {
            had_controller
                .extend(matches!(event, Event::Resumed(_)).then(|| client.contains(controller)));
        }
    }
    assert_eq!(had_controller, [true]);
    assert!(game.net.client(ann).contains(controller));
    Ok(())
}

#[test]
fn a_tie_that_a_client_missed_before_the_save_reaches_it_whole() -> Outcome {
    for ticks_until_save in [0, 2] {
        let server = || server().budget(2000);
        let mut game = Game::new(server());
        let ann = game.join(client("ann"));
        let locks =
            Vec::from_iter((0..150).map(|_| game.world().spawn_everywhere(Lock(5)).unwrap().id()));
        let pair = [locks[0], locks[149]];
        game.run_until(|net| net.client(ann).iter::<Lock>().count() == 150);
        game.net.link(ann).set(NetworkConditions::default().loss(1.0))?;
        game.world().tie(pair)?;
        pair.into_iter().for_each(|lock| game.world().get_mut::<Lock>(lock).unwrap().0 = 6);
        game.run(ticks_until_save);
        // Each restored world passes the knowledge on.
        for _ in 0..2 {
            let save = game.save();
            game.crash_to(server(), &save);
            game.run(ticks_until_save);
        }
        game.net.link(ann).set(NetworkConditions::default())?;
        game.run_until(|net| {
            let [one, other] = pair.map(|lock| net.client(ann).get::<Lock>(lock).unwrap().0);
            assert_eq!(one, other);
            one == 6
        });
    }
    Ok(())
}
