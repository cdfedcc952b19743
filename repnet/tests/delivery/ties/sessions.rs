//! Ties beside requests, levels, loans and what happens to a session.

use super::*;
use repnet::testing::Harness;
use repnet::transport::NetworkConditions;

#[derive(Rpc)]
#[rpc(server, reliable, reply = u32)]
struct Drink;

#[derive(Replicate, Clone, Default)]
struct Grip(u32);

/// Answers every request by using its actor up, in one change with the bag.
fn serve(world: &mut World, bag: ActorId) -> Outcome {
    while let Some(event) = world.poll_event() {
        if let Event::Call(call) = event
            && let potion = call.actor()
            && let Ok((Drink, responder)) = call.into_request()
        {
            world.get_mut::<Part>(potion)?.mark = 1;
            world.get_mut::<Part>(bag)?.mark = 1;
            world.tie([potion, bag])?;
            world.reply(responder, 7)?;
            return world.destroy(potion);
        }
    }
    Ok(())
}

/// The marks of these parts as each reply is handled.
fn marks_at_replies(world: &mut World, parts: [ActorId; 2]) -> Vec<[Option<u32>; 2]> {
    let mut marks = Vec::new();
    while let Some(event) = world.poll_event() {
        if matches!(&event, Event::Outcome(outcome) if outcome.reply::<Drink>() == Some(&7)) {
            marks.push(parts.map(|part| mark(world, part)));
        }
    }
    marks
}

#[test]
fn a_reply_finds_the_last_state_of_a_tied_actor_that_it_uses_up() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup.types(|types| types.rpc::<Drink>()), 100_000)?;
        let all @ [potion, bag] = parts(&mut s)?;
        s.server().actor_mut(potion)?.set_owner(a.controller)?;
        s.settle();
        s.at(a).request(potion, Drink)?;
        let mut marks = Vec::new();
        for _ in 0..s.patience_ticks {
            serve(s.server(), bag)?;
            s.tick();
            marks.extend(marks_at_replies(s.at(a), all));
            assert_eq!(s.at(a).contains(potion), mark(s.at(a), bag) == Some(0));
        }
        assert_eq!(marks, [[Some(1); 2]]);
        Ok(())
    })
}

#[test]
fn so_does_a_hosts_on_a_listen_server_and_standalone() -> Outcome {
    let protocol = perfect().component::<Part>().types(|types| types.rpc::<Drink>()).protocol()?;
    for start in [Harness::standalone, Harness::with_server] {
        let mut net = start(Server::builder(&protocol).local_player("host"));
        let mut spawn = || net.server().spawn(Part::default()).map(|part| part.id());
        let all @ [potion, bag] = [spawn()?, spawn()?];
        net.tick();
        net.server().request(potion, Drink)?;
        serve(net.server(), bag)?;
        net.tick();
        assert_eq!(marks_at_replies(net.server(), all), [[Some(1); 2]]);
        assert!(!net.server().contains(potion));
    }
    Ok(())
}

#[test]
fn a_player_can_read_its_tied_pawn_while_it_handles_its_leave() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 100_000)?;
        let all @ [pawn, _ship] = parts(&mut s)?;
        s.server().possess(a.player, pawn)?;
        s.server().keep_tied(all)?;
        s.settle();
        s.server().kick(a.player, "")?;
        drain(s.server());
        let mut pawns = Vec::new();
        s.gather(a, 1, |world, event| {
            if let Event::Left(_) = event {
                pawns.push((world.player(a.player).unwrap().pawn(), mark(world, pawn)));
            }
        });
        assert_eq!(pawns, [(Some(pawn), Some(0))]);
        assert!(!s.at(a).contains(pawn));
        Ok(())
    })
}

#[test]
fn a_placed_actor_that_the_client_did_not_place_goes_out_of_sight_with_the_rest() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        let chest = s.server().place("chest", Part::default())?.id();
        let [bag] = parts(&mut s)?;
        s.server().call(chest, Out(n(1)))?;
        s.deafen(a, true);
        s.tick();
        s.deafen(a, false);
        write(&mut s, &[bag], 1, 0)?;
        s.server().actor_mut(chest)?.set_scope(Scope::OwnerOnly)?;
        s.server().tie([bag, chest])?;
        flips(&mut s, a, &[bag, chest], &[Some(0); 2], &[Some(1), None]);
        Ok(())
    })
}

#[test]
fn an_unreliable_call_goes_at_once_while_its_lasting_tie_has_a_change_in_flight() -> Outcome {
    let protocol = perfect().component::<Part>().protocol()?;
    let ticks_taken = |is_tied| {
        let slow = NetworkConditions::default().latency(Duration::from_millis(100));
        let mut net = Harness::new(&protocol).network(slow, 1);
        let client = net.join();
        let mut spawn = || net.server().spawn_everywhere(Part::default()).map(|part| part.id());
        let all @ [ship, turret] = [spawn()?, spawn()?];
        net.server().keep_tied(all.into_iter().filter(|_| is_tied))?;
        net.run(60);
        for part in all {
            net.server().get_mut::<Part>(part)?.mark = 1;
        }
        net.link(client).drop_next(Incoming, 1);
        net.tick();
        net.server().call(turret, OutOnce(n(1)))?;
        let mut ticks = 0;
        net.run_until(|net| {
            ticks += 1;
            drain(net.client(client)).contains(&Called(turret, 1))
        });
        assert!(!is_tied || mark(net.client(client), ship) == Some(1));
        Ok::<_, Error>(ticks)
    };
    assert_eq!(ticks_taken(true)?, ticks_taken(false)?);
    Ok(())
}

#[test]
fn a_large_tied_change_does_not_starve_behind_large_actors_that_keep_changing() -> Outcome {
    let (mut s, a, b) = start(perfect(), 20_000_000)?;
    s.server().kick(b.player, "")?;
    let (large, tied) = (spawn_parts(&mut s, 20)?, parts::<2>(&mut s)?);
    for tick in 1..=90 {
        if tick % 10 == 1 {
            write(&mut s, &large, tick, 500_000)?;
        } else if tick == 5 {
            write(&mut s, &tied, 1, 1000)?;
            s.server().tie(tied)?;
        }
        if frame(&mut s, a, &tied) == [Some(1); 2] {
            return Ok(());
        }
    }
    panic!("the tied change never came");
}

#[test]
fn a_lasting_tie_goes_through_travel_with_the_members_that_are_kept() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 30_000)?;
        let all @ [hull, mast, wreck] = parts(&mut s)?;
        s.server().keep_tied(all)?;
        for tick in 1..=200 {
            write(&mut s, &all[..if tick <= 20 { 3 } else { 2 }], tick, 700)?;
            if tick == 20 {
                s.server().call(wreck, Out(n(1)))?;
                s.server().travel("sea", &[hull, mast])?;
            }
            drain(s.server());
            let marks = frame(&mut s, a, &all);
            // The wreck's removal is an event, which can have to wait for the news of the map.
            assert!(marks[1] == marks[0] && marks[2] <= marks[0], "{marks:?}");
        }
        assert!(mark(s.at(a), mast) > Some(120) && !s.at(a).contains(wreck));
        Ok(())
    })
}

#[test]
fn a_large_tied_change_stays_whole_when_either_end_unloads_a_members_level_meanwhile() -> Outcome {
    for (is_servers, ticks_later) in [(true, 0), (true, 3), (false, 0), (false, 3)] {
        on_every_network(|setup| {
            let (mut s, a, _) = start(setup, 6000)?;
            for at in [At::Server, a.into()] {
                s.at(at).load_level("cave")?;
                s.run_until(|net| {
                    let world =
                        if let At::Server = at { net.server() } else { net.client(a.client) };
                    drain(world);
                    world.level("cave").map(|cave| world.finish_loading_level(cave)).is_some()
                });
            }
            let (all @ [_, inside], cave) = (parts(&mut s)?, s.server().level("cave"));
            s.server().actor_mut(inside)?.set_level(cave)?;
            s.settle();
            write(&mut s, &all, 1, 3000)?;
            s.server().tie(all)?;
            s.run(ticks_later);
            s.at(if is_servers { At::Server } else { a.into() }).unload_level("cave");
            for _ in 0..600 {
                let marks = frame(&mut s, a, &all);
                assert!(marks[1] == marks[0] || marks[1].is_none(), "{marks:?}");
                assert!(marks[1].is_none() || s.at(a).level("cave").is_some());
            }
            assert_eq!(frame(&mut s, a, &all), [Some(1), None]);
            assert_eq!(s.at(a).level("cave"), None);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_borrower_is_overruled_with_the_rest_of_a_large_tied_change() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup.types(|types| types.lendable::<Grip>()), 6000)?;
        let all @ [hand, bag] = parts(&mut s)?;
        s.server().actor_mut(hand)?.set_owner(a.controller)?.insert(Grip(0))?.lend::<Grip>()?;
        s.settle();
        s.at(a).get_mut::<Grip>(hand)?.0 = 1;
        s.server().get_mut::<Grip>(hand)?.0 = 2;
        write(&mut s, &[bag], 1, 3000)?;
        s.server().tie(all)?;
        while frame(&mut s, a, &[bag]) == [Some(0)] {
            assert_eq!(s.at(a).get::<Grip>(hand)?.0, 1);
        }
        assert_eq!(s.at(a).get::<Grip>(hand)?.0, 2);
        s.at(a).get_mut::<Grip>(hand)?.0 = 3;
        s.settle();
        assert_eq!(s.server().get::<Grip>(hand)?.0, 3);
        Ok(())
    })
}

#[test]
fn a_loan_ends_as_a_tie_takes_its_actor_out_of_sight() -> Outcome {
    let (mut s, a, _) = start(perfect().types(|types| types.lendable::<Grip>()), 100_000)?;
    let all @ [hand, _] = parts(&mut s)?;
    s.server().actor_mut(hand)?.set_owner(a.controller)?.insert(Grip(0))?.lend::<Grip>()?;
    s.settle();
    s.server().call(hand, Down(n(1).padded(20_000)))?;
    s.tick();
    s.server().set_override(a.player, hand, Some(false))?;
    s.server().tie(all)?;
    let mut ends = 0;
    for _ in 0..30 {
        s.tick();
        let events = s.client_events(a.client);
        ends += events.iter().filter(|event| matches!(event, Event::Loan(_))).count();
        assert_eq!((ends, s.at(a).contains(hand)), (1, false));
    }
    Ok(())
}

#[test]
fn a_loan_that_ends_so_while_its_client_loads_leaves_nothing_to_revert_to() -> Outcome {
    let (mut s, a, _) = start(perfect().types(|types| types.lendable::<Grip>()), 100_000)?;
    let all @ [hand, _] = parts(&mut s)?;
    s.server().actor_mut(hand)?.set_owner(a.controller)?.insert(Grip(0))?.lend::<Grip>()?;
    s.settle();
    s.server().call(hand, DownBulk(n(1).padded(200_000)))?;
    s.server().travel("next", &all)?;
    // It waits for the join, and so does all that comes after it.
    s.server().message(To::Player(a.player), Down(n(2)))?;
    s.run(10);
    s.server().set_override(a.player, hand, Some(false))?;
    s.server().tie(all)?;
    s.run(10);
    drain(s.at(a));
    assert!(!s.at(a).actor(hand)?.is_borrowed::<Grip>());
    assert!(!s.at(a).revert::<Grip>(hand)?);
    Ok(())
}

#[test]
fn a_tie_binds_the_actors_of_two_players_on_one_screen() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = start(setup, 3000)?;
        s.at(a).add_local_player("second")?;
        s.settle();
        let second = s.at(a).local_players().find(|&player| player != a.player).unwrap();
        let all = parts::<2>(&mut s)?;
        for (part, player) in all.into_iter().zip([a.player, second]) {
            s.server().actor_mut(part)?.set_scope(Scope::OwnerOnly)?;
            s.server().possess(player, part)?;
        }
        s.settle();
        write(&mut s, &all, 1, 900)?;
        s.server().tie(all)?;
        flips(&mut s, a, &all, &[Some(0); 2], &[Some(1); 2]);
        assert_eq!(frame(&mut s, b, &all), [None; 2]);
        Ok(())
    })
}

#[test]
fn what_is_tied_to_a_kept_actor_while_the_client_loads_is_there_at_its_join() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        let [bag] = parts(&mut s)?;
        s.server().travel("sea", &[bag])?;
        drain(s.server());
        s.server().finish_loading();
        // The others would take their turns first.
        let [.., charm, item] = spawn_parts(&mut s, 40)?[..] else { unreachable!() };
        s.server().tie([charm, item])?;
        s.server().tie([item, bag])?;
        write(&mut s, &[bag, item, charm], 1, 0)?;
        s.run_until(|net| mark(net.client(a.client), bag) == Some(1));
        drain(s.at(a));
        s.at(a).finish_loading();
        let is_joined = |event: Event| matches!(event, Event::Joined(_));
        s.run_until(|net| std::iter::from_fn(|| net.client(a.client).poll_event()).any(is_joined));
        drain(s.at(a));
        assert_eq!([item, charm].map(|part| mark(s.at(a), part)), [Some(1); 2]);
        Ok(())
    })
}
