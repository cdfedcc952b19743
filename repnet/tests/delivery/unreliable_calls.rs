//! At most once, promptly or not at all, and always accounted for.

use crate::support::*;

#[test]
fn an_unreliable_call_runs_at_most_once() -> Outcome {
    on_every_network(|setup| {
        let least = if setup.is_perfect() { 100 } else { 50 };
        let (mut s, a, _) = setup.start()?;
        let unit = s.unit(a)?;
        for number in 0..100 {
            s.server().call(unit, DownOnce(n(number)))?;
            s.at(a).call(unit, UpOnce(n(number)))?;
            s.tick();
        }
        for at in [At::Server, a.into()] {
            let seen = s.gather(at, 0, |_, _| {});
            let ran = (0..100).filter(|&number| seen.contains(&Called(unit, number))).count();
            assert!(ran == seen.len() && ran >= least, "{ran} of {seen:?}");
        }
        Ok(())
    })
}

#[test]
fn calls_that_cannot_go_within_100_ms_are_dropped_and_counted() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    for number in 0..200 {
        s.server().call(unit, DownOnce(n(number).padded(500)))?;
        s.at(a).call(unit, UpOnce(n(number).padded(500)))?;
    }
    s.run(4);
    for (from, to) in [(At::Server, a.into()), (a.into(), At::Server)] {
        let ran = drain(s.at(to));
        assert!(ran.len() >= 20, "{}", ran.len());
        assert_eq!(ran, Vec::from_iter((0..ran.len() as u32).map(|number| Called(unit, number))));
        s.expect(to, &[]);
        assert_eq!(s.drops(from), [(DropReason::Expired, 200 - ran.len() as u64)]);
    }
    Ok(())
}

#[test]
fn an_unreliable_call_brings_its_actor_past_a_backlog_of_state() -> Outcome {
    let (mut s, a, _) = perfect().start_with(|server| server.budget(10_000))?;
    (0..500).try_for_each(|_| s.server().spawn_everywhere(Noise::default()).map(drop))?;
    Noise::stir(s.server());
    let unit = s.spawn(None)?;
    s.server().actor_mut(unit)?.set_priority(0.001)?;
    s.edit(unit)?.health = 5;
    s.server().call(unit, OutOnce(n(1)))?;
    s.run(2);
    let seen = drain(s.at(a));
    assert!(seen.len() < 100 && seen.contains(&Called(unit, 1)), "{seen:?}");
    assert_eq!(s.at(a).get::<Unit>(unit)?.health, 5);
    Ok(())
}

#[test]
fn calls_of_every_size_around_a_packet_arrive_whole_with_their_state() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    for bytes in (1100..1210).chain([5000, 60_000]) {
        s.edit(unit)?.health = bytes;
        s.server().call(unit, DownOnce(n(bytes).padded(bytes as usize)))?;
        s.at(a).call(unit, UpOnce(n(bytes).padded(bytes as usize)))?;
        s.run(2 + bytes as usize / 2000);
        assert_eq!(drain(s.at(a)), [Called(unit, bytes)]);
        assert_eq!(drain(s.server()), [Called(unit, bytes)]);
        assert_eq!(s.at(a).get::<Unit>(unit)?.health, bytes);
    }
    Ok(())
}

#[test]
fn a_large_reliable_transfer_does_not_shut_unreliable_calls_out() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let (unit, grenade) = (s.spawn(a)?, s.unit(None)?);
    s.server().call(unit, DownBulk(n(9).padded(300_000)))?;
    s.run(3);
    s.server().call(unit, DownOnce(n(1)))?;
    s.run(3);
    s.server().call(unit, DownOnce(n(2).padded(2000)))?;
    s.run(5);
    s.server().call(grenade, OutOnce(n(3)))?;
    s.server().destroy(grenade)?;
    let gone = Removed(grenade, Removal::Destroyed);
    s.expect(a, &[Called(unit, 1), Called(unit, 2), Called(grenade, 3), gone, Called(unit, 9)]);
    assert_eq!(s.drops(At::Server), []);
    Ok(())
}

#[test]
fn a_flood_of_large_unreliable_calls_is_cut_short_and_counted() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    for number in 0..300 {
        s.server().call(unit, DownOnce(n(number).padded(3000)))?;
        s.run(usize::from(number % 10 == 9));
    }
    s.run(9);
    let ran = drain(s.at(a)).len() as u64;
    s.expect(a, &[]);
    assert!(ran >= 25, "{ran}");
    assert_eq!(s.drops(At::Server), [(DropReason::Expired, 300 - ran)]);
    Ok(())
}

#[test]
fn calls_that_wait_for_room_when_their_connection_ends_are_counted() -> Outcome {
    let setup = perfect().limits(|limits| limits.unreliable_wait = Duration::from_secs(100));
    let (mut s, a, _) = setup.start_with(|server| server.budget(2000))?;
    for number in 0..100 {
        s.server().message(To::Player(a.player), DownOnce(n(number).padded(500)))?;
    }
    s.run(3);
    let ran = drain(s.at(a)).len() as u64;
    s.client_end(a.client).disconnect();
    s.settle();
    let dropped = s.server().dropped_calls().get(DropReason::NotJoined);
    assert!((97..=100).contains(&(ran + dropped)), "{ran} ran and {dropped} were dropped");
    Ok(())
}

#[test]
fn a_call_that_arrives_after_its_actor_has_gone_is_counted() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    s.link(a.client).hold_next(Incoming, 1);
    s.server().call(unit, DownOnce(n(1)))?;
    s.tick();
    s.server().destroy(unit)?;
    s.run(2);
    s.link(a.client).release_held(Incoming);
    s.expect(a, &[Removed(unit, Removal::Destroyed)]);
    assert_eq!(s.drops(a), [(DropReason::NoSuchActor, 1)]);
    Ok(())
}

#[test]
fn calls_on_an_actor_whose_state_takes_seconds_are_dropped_and_do_not_pile_up() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    s.edit(unit)?.cargo = vec![1; 300_000];
    for number in 0..30 {
        s.server().call(unit, DownOnce(n(number)))?;
        s.tick();
    }
    s.server().message(To::Player(a.player), DownOnce(n(1).padded(2000)))?;
    s.run(12);
    assert_eq!(drain(s.at(a)), [Message(1)]);
    s.expect(a, &[]);
    assert_eq!(s.drops(a), [(DropReason::Expired, 30)]);
    Ok(())
}

#[test]
fn a_call_arrives_with_a_change_of_a_few_packets() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    *s.edit(unit)? = Unit { health: 3, cargo: vec![1; 5000], ..Unit::default() };
    s.server().call(unit, DownOnce(n(1)))?;
    s.expect_with(a, &[Called(unit, 1)], calls_find_health(3));
    Ok(())
}

#[test]
fn calls_to_a_game_that_does_not_poll_are_dropped_and_counted() -> Outcome {
    let (mut s, a, _) = perfect().limits(|limits| limits.events = 20).start()?;
    for number in 0..50 {
        s.server().message(To::Player(a.player), DownOnce(n(number)))?;
        s.at(a).message(To::Server, UpOnce(n(number)))?;
        s.tick();
    }
    for at in [At::Server, a.into()] {
        let seen = s.gather(at, 0, |_, _| {});
        assert_eq!(seen[..20], Vec::from_iter((0..20).map(Message)));
        assert_eq!((seen.len(), s.drops(at)), (21, vec![(DropReason::QueueFull, 30)]));
    }
    Ok(())
}

#[test]
fn a_call_that_waits_for_room_while_its_actor_is_destroyed_is_counted() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    (0..12)
        .try_for_each(|number| s.server().call(unit, DownOnce(n(number).padded(1000))).map(drop))?;
    s.tick();
    s.server().destroy(unit)?;
    let seen = s.gather(a, 0, |_, _| {});
    assert_eq!(seen.last(), Some(&Removed(unit, Removal::Destroyed)));
    assert_eq!(s.drops(At::Server), [(DropReason::NoSuchActor, 13 - seen.len() as u64)]);
    Ok(())
}
