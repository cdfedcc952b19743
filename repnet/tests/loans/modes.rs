//! Loans on a listen server and standalone, and beside the other features.

use crate::game::*;

fn controller(world: &World, player: PlayerId) -> ActorId {
    world.player(player).unwrap().controller().unwrap()
}

/// The same game for every machine: each player gets a cursor, and drags it to 10.
fn play(world: &mut World, told: &mut Vec<LoanChange>) -> Outcome {
    while let Some(event) = world.poll_event() {
        match event {
            Event::LoadMap(_) => world.finish_loading(),
            Event::PlayerJoined(joined) if !joined.after_travel() => {
                _ = lend::<Cursor>(world, joined.controller())?
            }
            Event::Loan(loan) => told.push(loan.change()),
            _ => {}
        }
    }
    world.check_writes::<Cursor>(|_| WriteVerdict::Accept)?;
    for actor in Vec::from_iter(world.iter::<Cursor>().map(|(actor, _)| actor)) {
        if borrows::<Cursor>(world, actor) && world.get::<Cursor>(actor)?.x < 10.0 {
            world.get_mut::<Cursor>(actor)?.x += 1.0;
        }
    }
    Ok(())
}

fn run(net: &mut Harness, ticks: usize) -> Outcome<Vec<LoanChange>> {
    let mut told = Vec::new();
    (0..ticks).try_for_each(|_| net.play(|world| play(world, &mut told))).map(|()| told)
}

fn all_xs(world: &World) -> Vec<f32> {
    world.iter::<Cursor>().map(|(_, cursor)| cursor.x).collect()
}

#[test]
fn one_body_of_game_code_lends_and_writes_in_every_net_mode() -> Outcome {
    let (server, client) = (|| Server::builder(&protocol()), || Client::builder(&protocol()));
    let mut standalone = Harness::standalone(server().local_player(""));
    assert_eq!((run(&mut standalone, 30)?, all_xs(standalone.server())), (vec![Lent], vec![10.0]));

    for (server, players) in [(server(), 1), (server().local_player(""), 2)] {
        let mut net = Harness::with_server(server);
        let guest = net.connect(client());
        assert_eq!(run(&mut net, 40)?, vec![Lent; players]);
        assert_eq!(
            [all_xs(net.server()), all_xs(net.client(guest))],
            [vec![10.0; players], vec![10.0; players]]
        );
    }
    Ok(())
}

#[test]
fn a_loan_passes_between_a_host_and_a_client() -> Outcome {
    let mut net = Harness::with_server(Server::builder(&protocol()).local_player(""));
    let guest = net.join();
    let (host, visitor) = (net.server().local_player().unwrap(), net.player(guest));
    let [host, visitor] = [host, visitor].map(|player| controller(net.server(), player));
    let actor = lend::<Cursor>(net.server(), visitor)?;
    for (owner, told) in [(host, [Lent, Ended]), (visitor, [Ended, Lent])] {
        net.run(5);
        [news(net.server()), news(net.client(guest))].into_iter().for_each(drop);
        net.server().actor_mut(actor)?.set_owner(owner)?;
        net.run(5);
        assert_eq!([news(net.server()), news(net.client(guest))], told.map(|change| vec![change]));
        assert_eq!(
            [borrows::<Cursor>(net.server(), actor), borrows::<Cursor>(net.client(guest), actor)],
            told.map(|change| change == Lent)
        );
    }
    Ok(())
}

#[test]
fn each_player_on_a_split_screen_writes_its_own_and_a_loan_passes_between_them() -> Outcome {
    let mut net = Harness::new(&protocol());
    let client = net.join();
    net.client(client).add_local_player("")?;
    assert_eq!((run(&mut net, 40)?, all_xs(net.server())), (vec![Lent; 2], vec![10.0; 2]));

    let [first, second] = Vec::from_iter(net.client(client).local_players())[..] else { panic!() };
    let (actor, to) = (all_ids(net.server())[0], controller(net.server(), second));
    assert_eq!(net.server().actor(actor)?.owning_player(), Some(first));
    net.server().actor_mut(actor)?.set_owner(to)?;
    assert_eq!(run(&mut net, 5)?, [Lent]);
    net.client(client).get_mut::<Cursor>(actor)?.x = 20.0;
    net.tick();
    let mut writers = Vec::new();
    net.server().check_writes::<Cursor>(|write| {
        writers.push(write.player());
        WriteVerdict::Accept
    })?;
    assert_eq!(writers, [second]);
    Ok(())
}

#[test]
fn a_loan_travels_with_an_actor_that_is_kept_and_ends_with_any_other() -> Outcome {
    for is_kept in [true, false] {
        let mut net = Harness::with_server(Server::builder(&protocol()).map("a"))
            .network(latency(60).loss(0.1), 3);
        let client = net.connect(Client::builder(&protocol()));
        run(&mut net, 120)?;
        let actor = all_ids(net.server())[0];
        net.client(client).get_mut::<Cursor>(actor)?.x = -5.0;
        net.server().travel("b", if is_kept { std::slice::from_ref(&actor) } else { &[] })?;
        let (told, xs) = if is_kept { (vec![], vec![10.0]) } else { (vec![Ended], vec![]) };
        assert_eq!(run(&mut net, 120)?, told);
        assert_eq!([all_xs(net.server()), all_xs(net.client(client))], [xs.clone(), xs]);
    }
    Ok(())
}

#[test]
fn a_client_that_was_restarted_takes_the_loan_from_the_one_before() -> Outcome {
    let mut net = Harness::new(&protocol());
    let old = net.join();
    run(&mut net, 30)?;
    let (actor, secret) = (all_ids(net.server())[0], net.client_end(old).resume_secret().unwrap());
    net.client(old).get_mut::<Cursor>(actor)?.x = 30.0;
    run(&mut net, 3)?;
    net.freeze(old, true);
    let new = net.connect(Client::builder(&protocol()).resume(secret));
    assert_eq!((run(&mut net, 30)?, all_xs(net.client(new))), (vec![Lent], vec![30.0]));
    net.client(new).get_mut::<Cursor>(actor)?.x = 31.0;
    net.client(old).get_mut::<Cursor>(actor)?.x = 99.0;
    net.freeze(old, false);
    run(&mut net, 30)?;
    assert_eq!(all_xs(net.server()), [31.0]);
    Ok(())
}

fn all_ids(world: &World) -> Vec<ActorId> {
    world.iter::<Cursor>().map(|(actor, _)| actor).collect()
}

#[test]
fn a_placed_actor_in_a_level_keeps_its_latest_value_through_an_unload() -> Outcome {
    fn load(world: &mut World) -> Outcome {
        while let Some(event) = world.poll_event() {
            if let Event::LoadLevel(level) = event {
                world
                    .place_in(level.id(), "easel", Cursor::default())?
                    .set_scope(Scope::Always)?
                    .lend::<Cursor>()?;
                world.finish_loading_level(level.id());
            }
        }
        Ok(())
    }
    let settle = |net: &mut Harness| (0..40).try_for_each(|_| net.play(load));

    for ticks_unloaded in [0, 1, 20] {
        let mut net = Harness::new(&protocol()).network(latency(40), 1);
        let client = net.join();
        net.server().load_level("studio")?;
        net.client(client).load_level("studio")?;
        settle(&mut net)?;
        let (actor, player) = (all_ids(net.server())[0], net.player(client));
        let owner = controller(net.server(), player);
        net.server().actor_mut(actor)?.set_owner(owner)?;
        for x in [1.0, 2.0, 3.0] {
            settle(&mut net)?;
            assert!(borrows::<Cursor>(net.client(client), actor));
            net.client(client).get_mut::<Cursor>(actor)?.x += 1.0;
            settle(&mut net)?;
            assert_eq!(all_xs(net.server()), [x], "after {ticks_unloaded} ticks");
            net.client(client).unload_level("studio");
            (0..ticks_unloaded).try_for_each(|_| net.play(load))?;
            net.client(client).load_level("studio")?;
        }
    }
    Ok(())
}

#[test]
fn loans_that_change_hands_in_a_tie_do_so_together() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, first) = start(setup)?;
        let second = lend::<Cursor>(s.server(), b.controller)?;
        s.settle();
        for owners in [[b, a], [a, b]].repeat(5) {
            for (actor, owner) in [first, second].into_iter().zip(owners) {
                s.server().actor_mut(actor)?.set_owner(owner.controller)?;
            }
            s.server().tie([first, second])?;
            for _ in 0..12 {
                s.tick();
                assert_ne!(borrows::<Cursor>(s.at(a), first), borrows::<Cursor>(s.at(a), second));
            }
        }
        Ok(())
    })
}

#[test]
fn a_borrower_of_another_revision_writes_the_fields_that_both_ends_have() -> Outcome {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Hand {
        x: u8,
        #[net(since = 2)]
        grip: u8,
        #[net(since = 2)]
        gesture: String,
        y: u8,
    }

    #[derive(Replicate, Default)]
    #[net(since = 2)]
    struct Gaze(u8);

    let new =
        Protocol::builder("loans").revision(2).lendable::<Hand>().lendable::<Gaze>().build()?;
    let old = new.at_revision(1)?;
    for (server, client, has_all) in [(&new, &old, false), (&old, &new, false), (&new, &new, true)]
    {
        let mut net = Harness::new(server);
        let client = net.connect(Client::builder(client));
        net.run(20);
        let player = net.player(client);
        let owner = controller(net.server(), player);
        let actor = lend::<Hand>(net.server(), owner)?;
        net.server().actor_mut(actor)?.insert(Gaze(1))?.lend::<Gaze>()?;
        net.server().get_mut::<Hand>(actor)?.grip = 5;
        net.run(5);
        assert_eq!(borrows::<Gaze>(net.client(client), actor), has_all);
        let written = Hand { x: 1, grip: 2, gesture: "wave".into(), y: 3 };
        *net.client(client).get_mut(actor)? = written.clone();
        net.run(5);
        let expected =
            if has_all { written } else { Hand { grip: 5, gesture: String::new(), ..written } };
        assert_eq!(net.server().get::<Hand>(actor)?, &expected);
    }
    Ok(())
}

#[test]
fn a_write_in_the_frame_in_which_its_borrower_places_the_actor_stays() -> Outcome {
    let (mut s, a, b) = perfect().types(with_loans).start()?;
    let mut easel = s.server().place("easel", Cursor::default())?;
    let easel = easel.set_scope(Scope::Always)?.set_owner(a.controller)?.lend::<Cursor>()?.id();
    s.settle();
    s.at(a).place("easel", Cursor::default())?;
    cursor(&mut s, a, easel).x = 4.0;
    s.settle();
    assert_eq!(xs(&mut s, [a, b], easel), [4.0; 3]);
    Ok(())
}

#[test]
fn a_suspended_player_that_moves_to_the_hosts_machine_borrows_there() -> Outcome {
    let mut net =
        Harness::with_server(Server::builder(&protocol()).local_player("").check_logins());
    let client = net.connect(Client::builder(&protocol()));
    let answer = |net: &mut Harness, known: Option<PlayerId>| {
        for _ in 0..10 {
            net.tick();
            for event in net.server_events() {
                match (event, known) {
                    (Event::LoginRequest(login), None) => net.server().accept(login.id())?,
                    (Event::LoginRequest(login), Some(player)) => {
                        net.server().accept_as(login.id(), player)?
                    }
                    _ => {}
                }
            }
        }
        Ok::<_, Error>(())
    };
    answer(&mut net, None)?;
    let player = net.player(client);
    let owner = controller(net.server(), player);
    let actor = lend::<Cursor>(net.server(), owner)?;
    net.freeze(client, true);
    net.run_until(|net| net.server().player(player).is_ok_and(|of| of.is_suspended()));
    net.run(200);
    assert!(!borrows::<Cursor>(net.server(), actor));
    net.server().add_local_player("")?;
    answer(&mut net, Some(player))?;
    assert!(borrows::<Cursor>(net.server(), actor));
    Ok(())
}
