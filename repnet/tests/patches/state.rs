//! What crosses between revisions, and what does not.

use crate::game::*;
use crate::support::*;
use repnet::UnknownKind;
use repnet::profile::Item;
use repnet::testing::Harness;

const NEWEST: Build = third::BUILD;

#[test]
fn one_server_serves_three_revisions_at_once_and_each_client_holds_only_states_that_it_held()
-> Outcome {
    with_each_server(|mut game| {
        let soldier = game.soldier(0)?;
        game.settle();
        let (first_tick, mut fresh) = (game.net.server().tick(), 0);
        for number in 0..120 {
            game.write(soldier, number)?;
            game.tick();
            for player in game.players.clone() {
                let tick = game.net.client(player.client).actor(soldier)?.state_tick().unwrap();
                let then = tick.get().saturating_sub(first_tick.get()) as u8;
                assert_eq!(game.read(player, soldier)?, Sheet::number(then).at(player.spoken));
                fresh += usize::from(number - then < 10);
            }
        }
        assert!(fresh > 240, "only {fresh} looks found a recent state");
        game.settle();
        game.assert_all_have(soldier, 119);
        Ok(())
    })
}

#[test]
fn each_client_plays_alone_with_each_server() -> Outcome {
    for (build, client) in BUILDS.into_iter().flat_map(|server| BUILDS.map(|it| (server, it))) {
        on_every_network(|setup| {
            let mut game = Match { net: setup.network_for(build.server()), build, players: vec![] };
            let soldier = game.soldier(20)?;
            game.admit(client, client.client());
            for number in [20, 28, 33] {
                game.write(soldier, number)?;
                game.settle();
                game.assert_all_have(soldier, number);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The bytes that the oldest client is sent while a soldier keeps changing.
fn bytes_for_the_oldest(
    server: Protocol,
    build: Build,
    change: impl Fn(u8) -> Sheet,
) -> Outcome<u64> {
    let mut game = Match { net: Harness::new(&server), build, players: Vec::new() };
    let player = game.admit(first::BUILD, first::BUILD.client());
    let soldier = game.soldier(0)?;
    for number in 0..100 {
        (build.write)(game.net.server(), soldier, &change(number))?;
        game.tick();
    }
    Ok(game.net.server_end().link_stats(player.id).unwrap().bytes_sent)
}

#[test]
fn what_the_other_end_lacks_puts_no_bit_on_the_wire() -> Outcome {
    let only_new = |number| {
        let Sheet { health, items, gem_colour, .. } = Sheet::number(0);
        Sheet { health, items, gem_colour, ..Sheet::number(number) }
    };
    for change in [only_new, Sheet::number] {
        let [oldest, others @ ..] =
            BUILDS.map(|it| bytes_for_the_oldest(it.protocol(), it, change));
        let oldest = oldest?;
        others.into_iter().for_each(|bytes| assert_eq!(bytes.unwrap(), oldest));
    }
    Ok(())
}

#[test]
fn what_an_older_server_does_not_send_has_its_default_and_counts_as_withheld() -> Outcome {
    let mut game = Match::new(second::BUILD);
    let (soldier, client) = (game.soldier(9)?, game.players[2].client);
    game.settle();
    let copy = game.net.client(client).actor(soldier)?;
    assert_eq!(copy.get::<third::Soldier>().map(|it| (it.stamina, &*it.title)), Some((3, "")));
    assert!(copy.is_field_withheld(|soldier: &third::Soldier| &soldier.title)?);
    assert!(!copy.is_field_withheld(|soldier: &third::Soldier| &soldier.stamina)?);
    Ok(())
}

#[test]
fn a_client_hears_only_of_the_changes_that_it_speaks() -> Outcome {
    let mut game = Match::new(NEWEST);
    let soldier = game.soldier(10)?;
    game.settle();
    let sheet = Sheet { stamina: 50, shield: None, ..Sheet::number(10) };
    (NEWEST.write)(game.net.server(), soldier, &sheet)?;
    game.net.run(10);
    let news = [ComponentRemoved(soldier), Changed(soldier, "stamina", ChangeKind::Set)];
    assert_eq!(drain(game.net.client(game.players[0].client)), []);
    assert_eq!(drain(game.net.client(game.players[1].client)), news);
    Ok(())
}

#[test]
fn an_actor_of_a_kind_that_the_client_lacks_arrives_with_the_components_that_it_has() -> Outcome {
    on_every_network(|setup| {
        let mut game = Match::on(setup.network_for(NEWEST.server()), NEWEST);
        let unit = Unit { health: 7, ..Unit::default() };
        let drone = game.net.server().spawn_everywhere(Drone(1))?.insert(unit)?.id();
        let bare = game.net.server().spawn_everywhere(Drone(2))?.id();
        game.settle();
        let world = game.net.client(game.players[0].client);
        assert_eq!(world.get::<Unit>(drone)?.health, 7);
        assert_eq!(world.iter::<UnknownKind>().count(), 2);
        for copy in [world.actor(drone)?, world.actor(bare)?] {
            assert!(copy.is::<UnknownKind>() && copy.is_replicated());
            assert_eq!(copy.kind(), "repnet::UnknownKind");
        }
        assert!(game.net.client(game.players[1].client).actor(drone)?.is::<Drone>());

        game.net.server().destroy(drone)?;
        game.net.server().tear_off(bare)?;
        game.settle();
        let world = game.net.client(game.players[0].client);
        assert!(!world.contains(drone) && world.actor(bare)?.has_authority());
        Ok(())
    })
}

#[test]
fn an_old_client_that_has_played_for_an_hour_stays_when_the_first_new_component_comes_near()
-> Outcome {
    let net = Harness::with_server(NEWEST.server().ticks_per_second(2));
    let mut game = Match { net, build: NEWEST, players: Vec::new() };
    let old = game.admit(first::BUILD, first::BUILD.client());
    game.net.server().set_viewers(old.id, &[Viewer::pawn().location(NEAR)])?;
    let (far, near) = (game.soldier(5)?, game.net.server().spawn(Unit::default())?.id());
    game.net.server().actor_mut(far)?.set_scope(Scope::Distance)?.set_location(FAR)?;
    while game.net.now() < Duration::from_hours(1) {
        game.net.server().get_mut::<Unit>(near)?.health += 1;
        game.tick();
    }
    assert!(!game.net.client(old.client).contains(far));
    game.net.server().actor_mut(far)?.set_location(NEAR)?;
    game.settle();
    game.assert_all_have(far, 5);
    assert_eq!(game.net.client(old.client).local_player(), Some(old.id));
    Ok(())
}

#[test]
fn tied_actors_change_together_at_every_revision() -> Outcome {
    with_each_server(|mut game| {
        let pair = [game.soldier(0)?, game.soldier(0)?];
        game.net.server().keep_tied(pair)?;
        game.settle();
        for number in 1..90 {
            pair.into_iter().try_for_each(|soldier| game.write(soldier, number))?;
            game.tick();
            for player in game.players.clone() {
                assert_eq!(game.read(player, pair[0])?, game.read(player, pair[1])?);
            }
        }
        game.settle();
        pair.into_iter().for_each(|soldier| game.assert_all_have(soldier, 89));
        Ok(())
    })
}

#[test]
fn a_tie_holds_when_one_of_its_actors_changes_only_in_what_the_client_lacks() -> Outcome {
    with_each_server(|mut game| {
        let (a, b) = (game.soldier(0)?, game.soldier(0)?);
        for stamina in 1..60 {
            (game.build.write)(game.net.server(), a, &Sheet { stamina, ..Sheet::number(0) })?;
            game.write(b, stamina * 3)?;
            game.net.server().tie([a, b])?;
            game.tick();
            for player in game.players.clone().into_iter().filter(|player| player.spoken > 1) {
                let [a, b] = [a, b].map(|it| game.read(player, it).ok().map(|it| it.stamina));
                assert_eq!(a, b);
            }
        }
        game.settle();
        game.assert_all_have(b, 177);
        Ok(())
    })
}

#[test]
fn the_profiler_the_statistics_and_explain_know_each_connections_revision() -> Outcome {
    let mut game = Match::new(NEWEST);
    game.net.server_end().set_profiling(true);
    let soldier = game.soldier(0)?;
    for number in 1..20 {
        game.write(soldier, number)?;
        game.tick();
    }
    let lacks = [
        "revision 1, which lacks `Soldier.badges`, `Soldier.stamina`, `Soldier.title`, `SubObjects<Gem>.carats`, `Shield`",
        "revision 2, which lacks `Soldier.badges`, `Soldier.title`, `Shield.hue`",
    ];
    for (Player { id, client, spoken, .. }, nth) in game.players.clone().into_iter().zip(0..) {
        let server = game.net.server_end();
        let profile = server.player_profile(id).unwrap();
        let was_sent = |name| {
            let is_it = |item: &Item| item.to_string() == name;
            profile.rows().iter().any(|row| is_it(row.item()) && row.bits() > 0)
        };
        let sent = ["Soldier.health", "Soldier.stamina", "Soldier.title"].map(was_sent);
        assert_eq!(sent, [true, spoken >= 2, spoken >= 3]);
        let sentence = server.explain(id, soldier)?.to_string();
        assert_eq!(sentence.split("; the client speaks ").nth(1), lacks.get(nth).copied());
        assert_eq!(server.connection_stats(id).unwrap().revision, Some(spoken));
        assert_eq!(game.net.client_end(client).connection_stats().unwrap().revision, Some(spoken));
    }
    Ok(())
}
