//! What starts an epoch, and what becomes of the writes that were on their way.

use crate::game::*;

/// The borrower moves its cursor by one in each tick, for as long as it has it.
fn drag(s: &mut Stage, guest: Guest, actor: ActorId) {
    if borrows::<Cursor>(s.at(guest), actor) {
        cursor(s, guest, actor).x += 1.0;
    }
}

fn dragged(setup: Setup) -> Outcome<(Stage, Guest, Guest, ActorId)> {
    let (mut s, a, b, actor) = start(setup)?;
    for _ in 0..40 {
        drag(&mut s, a, actor);
        s.tick();
    }
    drag(&mut s, a, actor);
    Ok((s, a, b, actor))
}

#[test]
fn a_loan_begins_with_the_servers_value_and_an_event() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = setup.types(with_loans).start()?;
        let actor = s
            .server()
            .spawn_everywhere(Cursor { x: 2.0, ..Cursor::default() })?
            .set_owner(a.controller)?
            .id();
        s.settle();
        cursor(&mut s, a, actor).x = 50.0;
        s.server().actor_mut(actor)?.lend::<Cursor>()?;
        s.run_until(|net| borrows::<Cursor>(net.client(a.client), actor));
        let events = s.client_events(a.client);
        let [Event::Loan(loan)] = &events[..] else { panic!("{events:?}") };
        assert!(loan.actor() == actor && loan.is::<Cursor>() && !loan.is::<Ball>());
        assert_eq!((loan.change(), await_news(&mut s, b)), (Lent, vec![]));
        assert_eq!(xs(&mut s, [a, b], actor), [2.0; 3]);
        Ok(())
    })
}

#[test]
fn the_server_teleports_a_lent_actor_and_it_stays_teleported() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = dragged(setup)?;
        cursor(&mut s, At::Server, actor).x = 5000.0;
        for _ in 0..90 {
            s.tick();
            drag(&mut s, a, actor);
            assert!(cursor(&mut s, At::Server, actor).x >= 5000.0);
        }
        assert_eq!(await_news(&mut s, a), [Overwritten]);
        let [on_server, own, seen] = xs(&mut s, [a, b], actor);
        assert!(
            on_server > 5030.0 && own == on_server && seen == on_server,
            "{on_server} {own} {seen}"
        );
        Ok(())
    })
}

#[test]
fn writes_from_an_earlier_epoch_are_dropped_without_penalty() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    s.link(a.client).hold_next(Outgoing, 3);
    for _ in 0..3 {
        drag(&mut s, a, actor);
        s.tick();
    }
    cursor(&mut s, At::Server, actor).tool = 1;
    s.run(3);
    s.link(a.client).release_held(Outgoing);
    assert_eq!(await_news(&mut s, a), [Overwritten]);
    assert_eq!(xs(&mut s, [a, b], actor), [0.0; 3]);
    assert!(s.server_end().stats().writes.stale >= 3);
    Ok(())
}

#[test]
fn a_write_by_the_server_that_changes_nothing_starts_no_epoch() -> Outcome {
    let (mut s, a, _, actor) = dragged(perfect())?;
    for _ in 0..10 {
        cursor(&mut s, At::Server, actor).x += 0.01;
        s.tick();
    }
    assert_eq!((await_news(&mut s, a), cursor(&mut s, a, actor).x), (vec![], 41.0));
    Ok(())
}

#[test]
fn when_a_loan_ends_the_borrower_gets_the_servers_value_and_follows_it_again() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = dragged(setup)?;
        *cursor(&mut s, a, actor) =
            Cursor { x: 99.0, tool: 1, label: "late".into(), picked: [actor].into() };
        s.server().actor_mut(actor)?.take_back::<Cursor>()?;
        let kept = cursor(&mut s, At::Server, actor).clone();
        assert_eq!(await_news(&mut s, a), [Ended]);
        assert!(
            [At::Server, a.into(), b.into()].iter().all(|&at| *cursor(&mut s, at, actor) == kept)
        );
        assert!(!s.at(a).actor(actor)?.is_lent::<Cursor>() && !borrows::<Cursor>(s.at(a), actor));
        cursor(&mut s, At::Server, actor).x = -3.0;
        assert_eq!((await_news(&mut s, a), xs(&mut s, [a, b], actor)), (vec![], [-3.0; 3]));
        Ok(())
    })
}

#[test]
fn a_change_of_owner_moves_the_loan() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = dragged(setup)?;
        s.server().actor_mut(actor)?.set_owner(b.controller)?;
        let x = cursor(&mut s, At::Server, actor).x;
        assert_eq!((await_news(&mut s, a), news(s.at(b))), (vec![Ended], vec![Lent]));
        assert_eq!(xs(&mut s, [a, b], actor), [x; 3]);
        drag(&mut s, b, actor);
        s.settle();
        assert_eq!(xs(&mut s, [a, b], actor), [x + 1.0; 3]);
        Ok(())
    })
}

#[test]
fn a_loan_follows_a_change_further_up_the_chain_of_owners_and_waits_for_an_owner() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    let pawn = s.spawn(None)?;
    s.server().actor_mut(actor)?.set_owner(pawn)?;
    assert_eq!(await_news(&mut s, a), [Ended]);
    s.server().possess(b.player, pawn)?;
    assert_eq!(await_news(&mut s, b), [Lent]);
    s.server().kick(b.player, "")?;
    s.settle();
    assert!(s.server().actor(actor)?.is_lent::<Cursor>());
    s.server().actor_mut(actor)?.set_owner(a.controller)?;
    assert_eq!(await_news(&mut s, a), [Lent]);
    Ok(())
}

#[test]
fn no_old_value_returns_when_a_loan_comes_back_while_old_writes_are_in_flight() -> Outcome {
    for hears_of_it in [true, false] {
        let (mut s, a, b, actor) = start(perfect())?;
        s.link(a.client).hold_next(Outgoing, 5);
        for _ in 0..5 {
            drag(&mut s, a, actor);
            s.tick();
        }
        s.deafen(a, !hears_of_it);
        s.server().actor_mut(actor)?.set_owner(b.controller)?;
        s.run(2);
        cursor(&mut s, b, actor).x = 500.0;
        s.run(2);
        s.server().actor_mut(actor)?.set_owner(a.controller)?;
        s.run(2);
        assert_eq!(s.link(a.client).release_held(Outgoing), 5);
        s.deafen(a, false);
        for _ in 0..60 {
            s.tick();
            assert_eq!(
                (cursor(&mut s, At::Server, actor).x, cursor(&mut s, b, actor).x),
                (500.0, 500.0)
            );
        }
        let told = if hears_of_it { vec![Ended, Lent] } else { vec![Lent] };
        assert_eq!((news(s.at(a)), cursor(&mut s, a, actor).x), (told, 500.0));
    }
    Ok(())
}

#[test]
fn a_resume_starts_an_epoch_from_the_servers_value() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = dragged(setup)?;
        s.settle();
        s.link(a.client).drop_next(Outgoing, usize::MAX);
        s.deafen(a, true);
        for _ in 0..400 {
            drag(&mut s, a, actor);
            s.tick();
        }
        assert_eq!(xs(&mut s, [a, b], actor), [41.0, 441.0, 41.0]);
        s.link(a.client).drop_next(Outgoing, 0);
        s.deafen(a, false);
        s.client_end(a.client).reconnect()?;
        assert_eq!(await_news(&mut s, a), [Resumed]);
        assert_eq!(xs(&mut s, [a, b], actor), [41.0; 3]);
        drag(&mut s, a, actor);
        s.settle();
        assert_eq!(xs(&mut s, [a, b], actor), [42.0; 3]);
        Ok(())
    })
}

#[test]
fn a_borrower_that_never_resumes_is_told_that_its_loan_has_ended() -> Outcome {
    let server = Server::builder(&protocol()).resume_grace(Duration::from_secs(1));
    let mut net = Harness::with_server(server);
    let client = net.join();
    let player = net.player(client);
    let owner = net.server().player(player)?.controller().unwrap();
    let actor = lend::<Cursor>(net.server(), owner)?;
    net.run(5);
    assert_eq!(news(net.client(client)), [Lent]);
    net.link(client).set(NetworkConditions::default().loss(1.0)).unwrap();
    net.run(600);
    let mut events = net.client_events(client).into_iter();
    assert!(events.any(|event| matches!(event, Event::Loan(loan) if loan.change() == Ended)));
    assert!(events.any(|event| matches!(event, Event::Removed(of) if of.actor() == actor)));
    Ok(())
}

#[test]
fn an_actor_that_leaves_its_borrower_comes_back_with_its_latest_value() -> Outcome {
    for ticks_away in [1, 20] {
        on_every_network(|setup| {
            let (mut s, a, b, actor) = dragged(setup)?;
            s.settle();
            s.server().set_override(a.player, actor, false)?;
            s.run(ticks_away);
            s.server().set_override(a.player, actor, None)?;
            assert_eq!(await_news(&mut s, a), [Ended, Lent]);
            drag(&mut s, a, actor);
            s.settle();
            assert_eq!(xs(&mut s, [a, b], actor), [42.0; 3]);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_loan_ends_with_its_component_or_its_actor_and_leaves_nothing_behind() -> Outcome {
    use repnet::__private::TableEntries;

    let ends: [fn(&mut World, ActorId) -> Outcome; 4] = [
        |world, actor| world.actor_mut(actor)?.remove::<Cursor>().map(drop),
        |world, actor| {
            world.actor_mut(actor)?.remove::<Cursor>()?;
            world.actor_mut(actor)?.insert(Cursor::default()).map(drop)
        },
        World::destroy,
        World::tear_off,
    ];
    for end in ends {
        on_every_network(|setup| {
            let (mut s, a, _, actor) = dragged(setup)?;
            end(s.server(), actor)?;
            let kept = s.server().get::<Cursor>(actor).ok().cloned();
            assert_eq!(await_news(&mut s, a), [Ended]);
            assert_eq!(s.at(a).get::<Cursor>(actor).ok(), kept.as_ref());
            assert_eq!(s.server_end().connection_stats(a.player).unwrap().loans, 0);
            Ok(())
        })?;
    }

    let (mut s, a, _, actor) = start(perfect())?;
    let mut entries = |actor| {
        s.server().destroy(actor).unwrap();
        s.settle();
        let counts = (s.server_end().table_entries(), s.client_end(a.client).table_entries());
        let next = lend::<Cursor>(s.server(), a.controller).unwrap();
        s.settle();
        drag(&mut s, a, next);
        (counts, next)
    };
    let (first, next) = entries(actor);
    assert_eq!(entries(next).0, first);
    Ok(())
}

#[test]
fn a_loan_rests_while_its_actor_is_over_the_size_limit_and_no_owner_is_blamed() -> Outcome {
    for changes_hands in [false, true] {
        on_every_network(|setup| {
            let (mut s, a, b, actor) = start(setup.limits(|limits| limits.actor_bytes = 2000))?;
            // Its epoch now has a number that the other connection has never had.
            cursor(&mut s, At::Server, actor).x = 5.0;
            s.settle();
            s.server()
                .actor_mut(actor)?
                .insert(Unit { cargo: vec![1; 5000], ..Unit::default() })?;
            s.settle();
            let owner = if changes_hands { b } else { a };
            s.server().actor_mut(actor)?.set_owner(owner.controller)?;
            s.server().call(actor, Out(n(1)))?;
            await_news(&mut s, owner);
            cursor(&mut s, owner, actor).x = 6.0;
            await_news(&mut s, owner);

            s.edit(actor)?.cargo.clear();
            assert_eq!(await_news(&mut s, owner), [Lent]);
            drag(&mut s, owner, actor);
            s.settle();
            assert_eq!(xs(&mut s, [a, b], actor), [6.0; 3]);
            Ok(())
        })?;
    }
    Ok(())
}
