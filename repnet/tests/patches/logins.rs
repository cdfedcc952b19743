//! Which revisions play together, and how each end learns of it.

use crate::game::*;
use crate::support::*;
use repnet::testing::Harness;
use repnet::{ProtocolBuilder, Warning};

#[test]
fn two_ends_speak_the_lower_of_their_revisions_and_the_game_can_ask_for_each_players() -> Outcome {
    with_each_server(|mut game| {
        assert_eq!(game.net.server().revision(), Some(game.build.revision));
        for Player { client, id, spoken, .. } in game.players.clone() {
            assert_eq!(game.net.server().player(id)?.revision(), Some(spoken));
            let world = game.net.client(client);
            assert_eq!(world.revision(), Some(spoken));
            let known = world.players().filter_map(|it| Some((it.id(), it.revision()?)));
            assert_eq!(Vec::from_iter(known), [(id, spoken)]);
        }
        Ok(())
    })
}

#[test]
fn the_game_can_judge_a_login_by_its_revision() {
    let mut net = Harness::with_server(second::BUILD.server().check_logins());
    let clients = BUILDS.map(|build| net.connect(build.client()));
    net.run(10);
    let revision = |event| match event {
        Event::LoginRequest(request) => request.login().revision(),
        _ => None,
    };
    assert_eq!(Vec::from_iter(net.server_events().into_iter().filter_map(revision)), [1, 2, 2]);
    assert_eq!(net.client(clients[2]).revision(), None);
}

#[test]
fn a_local_player_has_the_authoritys_revision_and_all_its_calls() -> Outcome {
    let build = third::BUILD;
    let listen = Match::on(Harness::with_server(build.server().local_player("")), build).net;
    for mut net in [listen, Harness::standalone(build.server())] {
        net.tick();
        net.server_events();
        let world = net.server();
        let player = world.local_player().unwrap();
        assert_eq!(world.player(player)?.revision(), Some(3));
        world.message(To::Player(player), Brief)?;
        world.message(To::Server, Aim)?;
        assert_eq!(drain(world), [Message(0), Message(0)]);
    }
    Ok(())
}

#[test]
fn a_protocol_with_no_revision_has_none_anywhere() -> Outcome {
    let (mut stage, ada, _) = perfect().start()?;
    assert_eq!([stage.server().revision(), stage.at(ada).revision()], [None; 2]);
    assert_eq!(stage.server().player(ada.player)?.revision(), None);
    Ok(())
}

/// What both ends are told, which a check against the saved text must say too.
fn refusal(client: ProtocolBuilder, server: ProtocolBuilder) -> Outcome<String> {
    let (client, server) = (client.build()?, server.build()?);
    let Err(Error::ProtocolMismatch { differences, .. }) = client.check_against(&server.to_text())
    else {
        panic!("they play together");
    };
    let expected = differences.replace("in this protocol", "on the client");
    let expected = expected.replace("in the saved one", "on the server");
    on_every_network(|setup| {
        let mut net = setup.network_for(Server::builder(&server).check_logins());
        let stranger = net.connect(Client::builder(&client));
        net.run(240);
        assert_eq!(
            drain(net.client(stranger)),
            [Left(LeaveReason::ProtocolMismatch(expected.clone()))]
        );
        let warned = drain(net.server());
        assert!(
            matches!(&warned[..], [Warned(Warning::ProtocolMismatch { differences, .. })] if *differences == expected)
        );
        assert_eq!(net.server_end().connection_count(), 0);
        Ok(())
    })?;
    Ok(expected)
}

fn shop(revision: u32) -> ProtocolBuilder {
    Protocol::builder("shop").revision(revision)
}

#[test]
fn a_revision_before_the_oldest_is_refused_with_both_revisions_and_what_differs() -> Outcome {
    let newer = || shop(5).oldest_revision(2).component::<Drone>();
    assert_eq!(
        refusal(shop(1), newer())?,
        "the revision is 1 on the client and 5 on the server, and revision 5 plays with none before \
         2; component `Drone` is only on the server; field `Drone.0` is only on the server"
    );
    let text = refusal(newer(), shop(1))?;
    assert!(
        text.starts_with("the revision is 5 on the client and 1 on the server, and revision 5")
    );
    assert!(text.contains("component `Drone` is only on the client"), "{text}");
    Ok(())
}

#[test]
fn what_a_patch_adds_without_saying_so_is_refused_at_login_by_its_name() -> Outcome {
    let careless = || (third::BUILD.types)().component::<Noise>();
    let text = refusal((first::BUILD.types)(), careless())?;
    assert!(
        text.starts_with("the revision is 1 on the client and 3 on the server; component `Noise`")
    );
    let text = refusal(careless(), (second::BUILD.types)())?;
    assert!(
        text.starts_with("the revision is 3 on the client and 2 on the server; component `Noise`")
    );
    assert!(!text.contains("Soldier"), "{text}");
    Ok(())
}

#[test]
fn the_games_own_version_must_still_match() -> Outcome {
    let text = refusal(shop(2).version("a"), shop(3).version("b"))?;
    assert!(text.ends_with(r#"the game's version is "a" on the client and "b" on the server"#));
    Ok(())
}

#[test]
fn a_protocol_with_no_revision_plays_only_with_another_that_has_none() -> Outcome {
    let none = || Protocol::builder("shop");
    assert_eq!(
        refusal(none(), shop(1))?,
        "the revision is not set on the client and 1 on the server"
    );
    assert_eq!(
        refusal(shop(1), none())?,
        "the revision is 1 on the client and not set on the server"
    );
    assert_eq!(refusal(none().clock(), none())?, "the clock is only on the client");
    Ok(())
}

#[test]
fn revisions_that_change_nothing_on_the_wire_play_together_however_far_apart() -> Outcome {
    for (client, server) in [(7, u32::MAX), (u32::MAX, 7), (u32::MAX, u32::MAX)] {
        let [client, server] = [client, server].map(|own| shop(own).component::<Drone>().build());
        let (client, server) = (client?, server?);
        let mut net = Harness::new(&server);
        let joined = net.connect(Client::builder(&client));
        net.run(10);
        assert_eq!(net.client(joined).revision(), client.revision().min(server.revision()));
    }
    Ok(())
}

#[test]
fn a_protocol_that_is_held_back_is_that_revisions_build_to_the_other_end() -> Outcome {
    let newest = third::BUILD;
    for older in BUILDS {
        let held = newest.protocol().at_revision(older.revision)?;
        assert_eq!(held.to_text(), older.protocol().to_text());
        let mut game = Match::on(Harness::new(&held), Build { revision: older.revision, ..newest });
        let soldier = game.soldier(8)?;
        game.settle();
        game.assert_all_have(soldier, 8);
    }
    assert!(matches!(newest.protocol().at_revision(4), Err(Error::InvalidProtocol { .. })));
    Ok(())
}

#[test]
fn revisions_that_make_no_sense_are_errors_that_say_what_to_change() {
    let none = || Protocol::builder("shop");
    for (protocol, cause) in [
        (shop(0), "revisions count from 1"),
        (shop(2).oldest_revision(3), "must be from 1 to its `revision`"),
        (shop(2).oldest_revision(0), "must be from 1 to its `revision`"),
        (none().oldest_revision(1), "so give it a `revision`"),
        (none().component::<Drone>(), "`Drone` exists since revision 2"),
        (shop(2).component::<third::Soldier>(), "`Soldier.badges` exists since revision 3"),
        (shop(1).rpc::<Jump>(), "`Jump` exists since revision 2"),
    ] {
        let error = protocol.build().unwrap_err();
        assert!(
            matches!(error, Error::InvalidProtocol { .. }) && error.to_string().contains(cause),
            "{error}"
        );
    }
}
