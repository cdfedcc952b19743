use crate::support::*;
use repnet::transport::NetworkConditions;

fn log_states(app: &mut App) {
    app.add_systems(
        Last,
        |mut moves: MessageReader<StateTransitionEvent<NetState>>, mut log: ResMut<Log>| {
            log.0.extend(moves.read().map(|it| format!("{:?}", it.entered.unwrap())));
        },
    );
}

#[derive(Resource, Replicate, Clone, Default, PartialEq)]
struct Round(u8);

pub(crate) fn build(app: &mut App) {
    app.replicate_resource::<Round>()
        .add_observer(|_: On<LoadMap>, mut commands: Commands| {
            commands.spawn((Placed::new("door"), Health(1)));
            commands.spawn((Placed::new("vase"), Label(1)));
            commands.finish_loading();
        })
        .add_observer(|load: On<LoadLevel>, mut commands: Commands| {
            commands.spawn((Placed::new("safe"), InLevel(load.0.id()), Label(2)));
            commands.finish_loading_level(load.0.id());
        })
        .add_observer(|joined: On<PlayerJoined>, mut commands: Commands| {
            commands.spawn((Replicated, Transform::default(), ControlledBy(joined.entity)));
        });
}

#[test]
fn a_client_goes_through_its_states_and_resumes_with_its_entities() {
    let build = |app: &mut App| {
        build(app);
        log_states(app);
    };
    each_way_with(
        build,
        |server| server.map("inn"),
        |net| {
            let ada = net.join();
            let player = net.player(ada);
            settle(net);
            let pawns = all::<With<LocallyControlled>>(net.client(ada));
            net.link(ada).set(NetworkConditions::default().loss(1.0)).unwrap();
            net.run_until(|net| net.state(ada) == NetState::Suspended);
            net.run_until(|net| net.server().entity(player).contains::<Suspended>());
            net.link(ada).set(slow()).unwrap();
            net.run_until(|net| net.state(ada) == NetState::Playing);
            settle(net);
            assert!(!net.server().entity(player).contains::<Suspended>());
            assert_eq!((pawns.len(), all::<With<LocallyControlled>>(net.client(ada))), (1, pawns));

            command(net.client(ada), |commands| commands.end_session());
            net.run_until(|net| net.state(ada) == NetState::Idle);
            let states = take_log(net.client(ada));
            assert_eq!(
                states[1..],
                ["Connecting", "Loading", "Playing", "Suspended", "Playing", "Leaving", "Idle"]
            );
            assert_eq!(all::<With<Replicated>>(net.client(ada)), []);
            settle(net);
            assert_eq!(all::<Or<(With<Player>, With<Transform>)>>(net.server()), []);
        },
    );
}

#[test]
fn a_late_joiner_gets_the_map_as_it_is_and_travel_keeps_what_it_should() {
    each_way_with(
        build,
        |server| server.map("inn"),
        |net| {
            settle(net);
            let [door, vase] =
                [all::<With<Health>>(net.server())[0], all::<With<Label>>(net.server())[0]];
            net.server().entity_mut(door).insert(Health(5));
            net.server().despawn(vase);
            net.server().insert_resource(Round(3));
            let trophy = net.server().spawn((Replicated, Label(9), SurvivesTravel)).id();
            let ada = net.join();
            settle(net);
            assert_eq!(all::<With<Placed>>(net.client(ada)), [net.copy_of(door, ada).unwrap()]);
            assert_eq!(
                (seen(net, ada, door), seen::<Stale>(net, ada, door)),
                (Some(Health(5)), None)
            );

            let hidden = HiddenFrom(vec![net.player(ada)]);
            net.server().entity_mut(door).insert(hidden);
            settle(net);
            assert_eq!(seen(net, ada, door), Some(Stale));

            command(net.server(), |commands| commands.travel("keep"));
            net.run_seconds(3.0);
            assert!(net.server().get_entity(door).is_err());
            assert_eq!(
                (net.state(ada), seen(net, ada, trophy)),
                (NetState::Playing, Some(Label(9)))
            );
            assert_eq!(net.client(ada).resource::<Round>().0, 3);
            let counts = |ecs: &mut World| {
                [all::<With<Placed>>(ecs).len(), all::<With<ControlledBy>>(ecs).len()]
            };
            assert_eq!([counts(net.server()), counts(net.client(ada))], [[2, 1]; 2]);
        },
    );
}

#[test]
fn a_level_reaches_only_those_who_have_it() {
    let build = |app: &mut App| {
        build(app);
        app.add_observer(|of: On<PlayerLevelChanged>, mut log: ResMut<Log>| {
            log.0.push(of.is_loaded.to_string())
        });
    };
    each_way(build, |net| {
        let [ada, bob] = [net.join(), net.join()];
        let player = net.player(ada);
        command(net.server(), |commands| {
            commands.load_level("vault");
            commands.set_player_level(player, "vault", true);
        });
        let level = *net.server().query::<&InLevel>().single(net.server()).unwrap();
        net.server().spawn((Replicated, level, Label(3)));
        net.run_seconds(3.0);
        let held =
            |net: &mut Harness| [ada, bob].map(|it| all::<With<Label>>(net.client(it)).len());
        assert_eq!(held(net), [2, 0]);
        command(net.server(), |commands| commands.unload_level("vault"));
        net.run_seconds(3.0);
        assert_eq!((held(net), all::<With<Label>>(net.server()).len()), ([0, 0], 0));
        assert_eq!(take_log(net.server()), ["true", "false"]);
    });
}

#[test]
fn logins_are_judged_and_a_despawned_player_is_kicked() {
    let build = |app: &mut App| {
        app.add_observer(|asks: On<LoginRequested>, mut commands: Commands| {
            match asks.login.text() {
                Some("sesame") => commands.accept_login(asks.id),
                _ => commands.refuse_login(asks.id, "no"),
            }
        });
        app.add_observer(|left: On<Disconnected>, mut log: ResMut<Log>| {
            log.0.push(format!("{:?}", left.reason))
        });
    };
    each_way_with(
        build,
        |server| server.check_logins(),
        |net| {
            let [ada, eve] =
                ["sesame", "barley"].map(|word| net.connect(|client| client.login(word)));
            net.run_seconds(6.0);
            assert_eq!([net.state(ada), net.state(eve)], [NetState::Playing, NetState::Idle]);
            assert_eq!(take_log(net.client(eve)), [r#"Refused("no")"#]);

            let player = net.player(ada);
            assert_eq!(net.server().get::<PlayerLogin>(player).unwrap().0.text(), Some("sesame"));
            net.server().despawn(player);
            net.run_until(|net| net.state(ada) == NetState::Idle);
            assert_eq!(take_log(net.client(ada)), [r#"Kicked("")"#]);
        },
    );
}

#[test]
fn a_pawn_is_saved_while_its_player_leaves() {
    let build = |app: &mut App| {
        build(app);
        app.add_observer(|left: On<PlayerLeft>, pawns: Query<&Pawn>, mut commands: Commands| {
            commands.entity(pawns.get(left.entity).unwrap().get()).insert(OutlivesPlayer);
        });
    };
    each_way(build, |net| {
        let [ada, bob] = [net.join(), net.join()];
        let player = net.player(ada);
        command(net.server(), |commands| commands.kick(player, "bye"));
        net.run_seconds(3.0);
        assert_eq!(all::<(With<Transform>, Without<ControlledBy>)>(net.client(bob)).len(), 1);
        assert_eq!(all::<With<Player>>(net.client(bob)).len(), 1);
    });
}

#[derive(Rpc)]
#[rpc(server, reliable)]
struct Nag;

#[test]
fn a_paused_server_keeps_its_players_and_not_all_their_calls() {
    each_way(
        |app| _ = app.add_call::<Nag>(),
        |net| {
            let ada = net.join();
            net.server().resource_mut::<Time<Virtual>>().pause();
            for _ in 0..120 {
                command(net.client(ada), |commands| commands.call(To::Server, Nag));
                net.run_seconds(0.1);
            }
            assert!(net.server().resource::<Messages<Incoming<Nag>>>().len() < 10);
            assert_eq!(net.state(ada), NetState::Playing);
        },
    );
}

#[test]
fn a_host_that_has_shut_down_plays_on_offline_with_its_entities() {
    each_way_with(
        build,
        |server| server.local_player(""),
        |net| {
            let ada = net.join();
            let rock = net.server().spawn((Replicated, Label(1))).id();
            settle(net);
            command(net.server(), |commands| commands.end_session());
            net.run_until(|net| all::<With<Label>>(net.client(ada)).is_empty());
            assert_ne!(net.state(ada), NetState::Playing);
            net.run_until(|net| *net.server().resource::<State<NetState>>() == NetState::Idle);
            net.run_until(|net| net.state(ada) == NetState::Idle);
            assert_eq!(all::<With<Replicated>>(net.server()), [rock]);

            run(net.server(), |mut session: Session| session.play_offline().unwrap());
            settle(net);
            assert!(net.server().entity(rock).contains::<Authority>());
            assert_eq!(all::<With<LocallyControlled>>(net.server()).len(), 1);
            assert!(run(net.server(), |mut session: Session| session.play_offline().is_err()));
        },
    );
}

#[test]
fn a_game_with_no_map_places_its_entities_before_it_connects() {
    let build = |app: &mut App| _ = app.world_mut().spawn((Placed::new("well"), Health(1)));
    each_way(build, |net| {
        let well = all::<With<Placed>>(net.server())[0];
        net.server().entity_mut(well).insert(Health(2));
        let ada = net.join();
        settle(net);
        assert_eq!(all::<With<Health>>(net.client(ada)).len(), 1);
        assert_eq!(
            (seen(net, ada, well), seen(net, ada, well)),
            (Some(Health(2)), Some(Placed::new("well")))
        );
    });
}

#[test]
fn a_player_that_is_despawned_leaves_with_its_pawn() {
    let build = |app: &mut App| {
        build(app);
        app.add_observer(|_: On<PlayerLeft>, mut log: ResMut<Log>| log.0.push("left".into()));
    };
    each_way(build, |net| {
        let [ada, bob] = [net.join(), net.join()];
        let player = net.player(ada);
        net.server().despawn(player);
        net.run_seconds(3.0);
        assert_eq!(take_log(net.server()), ["left"]);
        assert_eq!(
            [
                all::<With<Transform>>(net.server()).len(),
                all::<With<Transform>>(net.client(bob)).len()
            ],
            [1, 1]
        );
    });
}

#[test]
fn a_host_that_is_alone_leaves_no_pawn_behind() {
    each_way_with(
        build,
        |server| server.local_player(""),
        |net| {
            settle(net);
            command(net.server(), |commands| commands.end_session());
            net.run_until(|net| *net.server().resource::<State<NetState>>() == NetState::Idle);
            assert_eq!(all::<With<Replicated>>(net.server()), []);
        },
    );
}
