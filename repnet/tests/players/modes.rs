use crate::support::*;
use repnet::__private::TestSettings;
#[cfg(not(target_arch = "wasm32"))]
use std::time::Duration;

#[test]
fn the_builders_give_the_four_net_modes() -> Outcome {
    let mut standalone = server().build()?;
    let mut dedicated = Game::new(server());
    let mut listen = Game::new(server().local_player("host"));
    let guest = dedicated.join("ann")?;
    let describe = |of: &mut World| (of.net_mode(), of.is_authority(), of.local_players().count());
    assert_eq!(describe(standalone.world_mut()), (NetMode::Standalone, true, 1));
    assert_eq!(describe(dedicated.server()), (NetMode::DedicatedServer, true, 0));
    assert_eq!(describe(listen.server()), (NetMode::ListenServer, true, 1));
    assert_eq!(describe(dedicated.world(guest)), (NetMode::Client, false, 1));
    Ok(())
}

#[test]
fn one_body_of_game_code_runs_in_every_mode() -> Outcome {
    fn play(world: &mut World) -> Result<(), Error> {
        while let Some(event) = world.poll_event() {
            match event {
                Event::PlayerJoined(joined) => {
                    let pawn = world.spawn(Body::default())?.id();
                    world.possess(joined.player(), pawn)?;
                }
                Event::Call(call) => world.get_mut::<Body>(call.actor())?.mark = 7,
                _ => {}
            }
        }
        world.local_pawn().map_or(Ok(()), |pawn| world.call(pawn, Ask(0)).map(drop))
    }
    let own_mark = |world: &mut World| Some(world.get::<Body>(world.local_pawn()?).ok()?.mark);

    let mut standalone = server().build()?;
    (0..2).try_for_each(|_| play(standalone.world_mut()))?;
    assert_eq!(own_mark(standalone.world_mut()), Some(7));
    for (server, hosts_mark) in [(server(), None), (server().local_player("host"), Some(7))] {
        let mut game = Game::new(server);
        let guest = game.connect(client("ann"));
        (0..20).try_for_each(|_| game.net.play(play))?;
        assert_eq!((own_mark(game.server()), own_mark(game.world(guest))), (hosts_mark, Some(7)));
    }
    Ok(())
}

#[test]
fn clients_learn_the_tick_rate_on_joining() -> Outcome {
    for (server, rate) in [(server(), 30), (server().ticks_per_second(64), 64)] {
        let mut game = Game::new(server);
        let ann = game.join("ann")?;
        assert_eq!(game.world(ann).ticks_per_second(), rate);
    }
    Ok(())
}

#[test]
fn each_send_ends_one_tick_however_often_the_game_simulates() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let tick = game.server().tick();
    for step in 1..=4 {
        let now = game.net.now();
        game.net.server_end().receive(now)?;
        game.server().get_mut::<Body>(ann.pawn)?.mark = step;
    }
    assert_eq!(game.server().tick(), tick);
    game.run(1);
    assert_eq!((game.server().tick(), game.world(ann).tick()), (tick + 1, tick));
    assert_eq!(game.world(ann).get::<Body>(ann.pawn)?.mark, 4);
    Ok(())
}

#[test]
fn ticks_do_not_wrap_where_their_wire_form_does() -> Outcome {
    let mut game = Game::new(server().start_near_wrap());
    let ann = game.join_as(client("ann").start_near_wrap())?;
    for mark in 1..100 {
        let tick = game.server().tick();
        game.server().get_mut::<Body>(ann.pawn)?.mark = mark;
        game.run(1);
        assert_eq!(game.world(ann).tick(), tick);
    }
    assert!(game.world(ann).tick() > Tick::new(u32::MAX.into()));
    Ok(())
}

#[test]
fn one_short_call_spawns_each_presence() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        game.server().get_mut::<Body>(bob.pawn)?.position = FAR.position;
        let world = game.server();
        // On the server, on its owner's client, and on a client far away.
        let table = [
            (world.spawn_server_only(NEAR)?.id(), [true, false, false]),
            (world.spawn_everywhere(Note(0))?.id(), [true, true, true]),
            (ann.state, [true, true, true]),
            (world.spawn(NEAR)?.id(), [true, true, false]),
            (world.spawn_for_owner(ann.controller, FAR)?.id(), [true, true, false]),
            (ann.controller, [true, true, false]),
            (game.world(ann).spawn_local("a HUD")?.id(), [false, true, false]),
        ];
        game.settle();
        for (row, (actor, expected)) in table.into_iter().enumerate() {
            let held = [SERVER, ann.into(), bob.into()].map(|at| game.world(at).contains(actor));
            assert_eq!(held, expected, "row {row}");
        }
        Ok(())
    })
}

#[test]
fn a_client_cannot_spawn_a_replicated_actor() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let world = game.world(ann);
    let count = world.actor_count();
    assert!(matches!(world.spawn(NEAR), Err(Error::NotAuthority { .. })));
    assert!(matches!(world.spawn_everywhere(NEAR), Err(Error::NotAuthority { .. })));
    assert!(matches!(world.spawn_for_owner(ann.pawn, NEAR), Err(Error::NotAuthority { .. })));
    assert!(matches!(world.spawn_server_only(NEAR), Err(Error::NotAuthority { .. })));
    assert_eq!(world.actor_count(), count);
    game.expect(ann, &[]);
    Ok(())
}

#[test]
fn a_local_actors_id_never_collides_with_a_replicated_one() -> Outcome {
    let mut game = Game::new(server());
    let ann = game.join("ann")?;
    let mut ids = Vec::new();
    for mark in 0..50 {
        ids.push((game.world(ann).spawn_local(Note(mark))?.id(), mark));
        ids.push((game.server().spawn_everywhere(Note(mark + 100))?.id(), mark + 100));
    }
    game.settle();
    for (id, mark) in ids {
        assert_eq!(game.world(ann).get::<Note>(id)?.0, mark);
    }
    Ok(())
}

#[test]
fn clients_know_an_actors_kind_hidden_flag_owner_instigator_and_attachment() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        let cart = game.spawn(NEAR);
        let mut actor = game.server().spawn(NEAR)?;
        actor.insert(Note(1))?.set_hidden(true)?.set_owner(ann.controller)?;
        let id = actor.set_instigator(bob.pawn)?.attach_to_socket(cart, 4)?.id();
        game.expect_groups(bob, &[&[Spawned(cart), Spawned(id)]]);

        let world = &*game.world(bob);
        let actor = world.actor(id)?;
        assert!(actor.is::<Body>() && !actor.is::<Note>() && actor.is_hidden());
        assert_eq!((actor.kind(), actor.instigator()), ("Body", Some(bob.pawn)));
        assert_eq!((actor.parent(), actor.socket()), (Some(cart), Some(4)));
        assert_eq!(actor.owner(), Some(ann.controller));
        assert!(!world.contains(ann.controller), "the owner is a reference that does not resolve");
        Ok(())
    })
}

#[test]
fn a_clients_players_are_those_whose_state_it_holds() -> Outcome {
    on_every_network(server, |game| {
        let (ann, bob) = (game.join("ann")?, game.join("bob")?);
        let players = |world: &mut World| {
            let mut players = Vec::from_iter(world.players().map(|player| player.id()));
            players.sort();
            players
        };
        assert_eq!(players(game.world(ann)), [ann.player, bob.player]);
        assert_eq!(game.world(ann).actor(bob.state)?.owner(), Some(bob.controller));
        assert_eq!(game.world(ann).player(bob.player)?.pawn(), Some(bob.pawn));

        game.server().set_override(ann.player, bob.state, false)?;
        game.settle();
        assert_eq!(players(game.world(ann)), [ann.player]);
        assert_eq!(players(game.server()), [ann.player, bob.player]);
        Ok(())
    })
}

#[cfg(not(target_arch = "wasm32"))]
#[test]
fn servers_and_clients_move_between_threads() -> Outcome {
    let transport = repnet::transport::MemTransport::listen();
    let mut client = client("ann").connect(transport.connector().connect())?;
    let mut server = server().listen(transport).build()?;
    for now in (0..10).map(|tick| Duration::from_millis(33 * tick)) {
        let turn = std::thread::spawn(move || {
            server.receive(now).and(server.send(now))?;
            client.receive(now).and(client.send(now)).map(|()| (server, client))
        });
        (server, client) = turn.join().expect("the thread does not panic")?;
    }
    assert_eq!(events(client.world_mut()), [Joined(client.world().local_player().ok_or("out")?)]);
    Ok(())
}

#[cfg(all(feature = "udp", not(target_arch = "wasm32")))]
#[test]
fn one_server_listens_on_udp_and_in_memory_at_once() -> Outcome {
    let udp = UdpTransport::bind("127.0.0.1:0")?;
    let mut remote = client("bob").connect(UdpTransport::connect(udp.local_addr())?)?;
    let mut game = Game::new(server().listen(udp));
    let ann = game.join("ann")?;
    let flag = game.server().spawn_everywhere(Note(5))?.id();
    game.until(|game| {
        let now = game.net.now();
        remote.send(now).and(remote.wait(Duration::from_millis(2))).expect("loopback works");
        remote.receive(now).expect("loopback works");
        remote.world().contains(flag) && remote.world().players().count() == 2
    });
    let bob = remote.world().local_player().ok_or("not joined")?;
    assert_eq!(events(remote.world_mut()), [Joined(bob), Spawned(flag)]);
    game.expect(ann, &[Spawned(flag)]);
    let ips = [ann.player, bob].map(|of| game.server().player(of).ok()?.login()?.ip());
    assert_eq!(ips, [None, Some([127, 0, 0, 1].into())]);
    Ok(())
}
