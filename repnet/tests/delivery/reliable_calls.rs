//! Exactly once, in order, and after the state that they need.

use crate::support::*;
use repnet::Warning;

#[test]
fn reliable_calls_run_once_and_in_order_across_actors_and_types() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let units = [s.spawn(a)?, s.spawn(a)?, s.unit(a)?];
        let (mut down, mut up) = (Vec::new(), Vec::new());
        for (number, &unit) in (0..120).step_by(2).zip(units.iter().cycle()) {
            s.server().call(unit, Down(n(number).padded(number as usize * 20)))?;
            s.server().message(To::Player(a.player), DownIfEven(n(number)))?;
            down.extend([Called(unit, number), Message(number)]);
            s.at(a).call(unit, UpIfEven(n(number)))?;
            s.at(a).call(unit, Up(n(number + 1)))?;
            up.extend([Called(unit, number), Called(unit, number + 1)]);
            s.run(number as usize % 3);
        }
        s.expect(a, &down);
        s.expect(At::Server, &up);
        assert_eq!((s.drops(a), s.drops(At::Server)), (vec![], vec![]));
        Ok(())
    })
}

#[test]
fn a_large_transfer_holds_up_only_its_own_lane() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let unit = s.unit(a)?;
        s.server().call(unit, DownBulk(n(1).padded(300_000)))?;
        s.server().call(unit, DownBulk(n(2)))?;
        s.run(3);
        s.server().call(unit, Down(n(3)))?;
        s.expect(a, &[3, 1, 2].map(|number| Called(unit, number)));

        (4..8).try_for_each(|i| s.at(a).call(unit, UpBulk(n(i).padded(60_000))).map(drop))?;
        s.at(a).call(unit, Up(n(8)))?;
        let order = s.gather(At::Server, 5, |_, _| {});
        assert!(order.len() == 5 && order[..2].contains(&Called(unit, 8)), "{order:?}");
        Ok(())
    })
}

#[test]
fn a_client_call_reaches_the_owner_of_an_actor_that_has_yet_to_be_sent() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = setup.start()?;
        let unit = s.spawn(a)?;
        *s.edit(unit)? = Unit { position: FAR, health: 9, cargo: vec![1; 20_000] };
        s.server().call(unit, Down(n(1)))?;
        s.expect_with(a, &[Spawned(unit), Called(unit, 1)], calls_find_health(9));
        s.expect(b, &[]);
        Ok(())
    })
}

#[test]
fn a_call_finds_state_at_least_as_new_as_itself() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let unit = s.unit(a)?;
        s.server().actor_mut(unit)?.set_update_rate(0.5)?;
        let mut handled = 0;
        for number in 1..200 {
            if number <= 100 {
                s.edit(unit)?.health = number;
                s.server().call(unit, Down(n(number)))?;
                s.server().call(unit, DownOnce(n(number)))?;
            }
            s.tick();
            for seen in drain(s.at(a)) {
                let Called(_, number) = seen else { panic!("{seen:?}") };
                assert!(s.at(a).get::<Unit>(unit)?.health >= number);
                handled += 1;
            }
        }
        assert!((150..=200).contains(&handled), "{handled}");
        Ok(())
    })
}

#[test]
fn a_client_call_on_an_actor_that_is_kept_from_its_owner_is_an_error() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let (forced_off, for_nobody) = (s.spawn(a)?, s.spawn(a)?);
    s.server().set_override(a.player, forced_off, Some(false))?;
    s.server().actor_mut(for_nobody)?.set_scope(Scope::Nobody)?;
    for unit in [forced_off, for_nobody] {
        let made = s.server().call(unit, Down(n(1)));
        assert!(matches!(made, Err(Error::Call(CallError::NotRelevant))), "{made:?}");
    }
    s.server().message(To::Player(a.player), Down(n(2)))?;
    s.expect(a, &[Message(2)]);

    s.server().set_override(a.player, forced_off, None)?;
    s.server().call(forced_off, Down(n(3)))?;
    s.expect(a, &[Spawned(forced_off), Called(forced_off, 3)]);
    Ok(())
}

#[test]
fn a_call_on_an_actor_that_is_too_large_to_send_does_not_block_its_lane() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.limits(|limits| limits.actor_bytes = 5000).start()?;
        let (grown, born_large) = (s.unit(a)?, s.spawn(a)?);
        for unit in [grown, born_large] {
            s.edit(unit)?.cargo = vec![1; 6000];
            s.server().call(unit, Down(n(1)))?;
        }
        s.server().message(To::Player(a.player), Down(n(2)))?;
        let seen = s.gather(a, 2, |_, _| {});
        assert!(seen.contains(&Called(grown, 1)) && seen.ends_with(&[Message(2)]), "{seen:?}");
        let dropped = s.server().dropped_calls().total();
        assert_eq!(u64::from(seen.contains(&Called(born_large, 1))) + dropped, 1);
        Ok(())
    })
}

#[test]
fn a_call_can_wait_for_the_actors_that_it_names() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.limits(|of| of.reference_wait *= 10).start()?;
        let (unit, named) = (s.unit(a)?, s.spawn(None)?);
        s.edit(named)?.cargo = vec![1; 30_000];
        s.server().call(unit, DownWaiting(n(1).about(named)))?;
        s.server().call(unit, Down(n(2)))?;
        s.expect(a, &[Spawned(named), Called(unit, 1), Called(unit, 2)]);
        Ok(())
    })
}

#[test]
fn after_two_seconds_a_waiting_call_runs_with_its_actors_unresolved() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let (unit, named) = (s.unit(a)?, s.spawn(None)?);
    s.edit(named)?.cargo = vec![1; 500_000];
    s.server().call(unit, DownWaiting(n(1).about(named)))?;
    s.run(58);
    assert_eq!(drain(s.at(a)), []);
    s.run(6);
    assert_eq!(drain(s.at(a)), [Called(unit, 1)]);
    s.expect(a, &[Spawned(named)]);
    Ok(())
}

#[test]
fn a_call_does_not_wait_for_an_actor_that_is_destroyed_or_not_relevant() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let (unit, destroyed, far) = (s.unit(a)?, s.spawn(None)?, s.spawn(None)?);
    s.edit(far)?.position = FAR;
    s.server().call(unit, DownWaiting(n(1).about(destroyed)))?;
    s.server().call(unit, DownWaiting(n(2).about(far)))?;
    s.server().destroy(destroyed)?;
    s.tick();
    assert_eq!(drain(s.at(a)), [Called(unit, 1), Called(unit, 2)]);
    s.expect(a, &[]);
    Ok(())
}

#[test]
fn an_awaited_actor_that_is_destroyed_on_the_way_does_not_delay_the_call() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.limits(|of| of.reference_wait *= 1000).start()?;
        let (unit, named) = (s.unit(a)?, s.spawn(None)?);
        s.deafen(a, true);
        s.server().call(unit, DownWaiting(n(1).about(named)))?;
        s.run(5);
        s.server().destroy(named)?;
        s.run(5);
        s.deafen(a, false);
        s.expect(a, &[Spawned(named), Called(unit, 1), Removed(named, Removal::Destroyed)]);
        Ok(())
    })
}

#[test]
fn a_full_reliable_queue_is_an_error_at_the_call_and_leaves_no_gap() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.limits(|limits| limits.queued_bytes = 50_000).start()?;
        let unit = s.unit(a)?;
        let is_full = |made| matches!(made, Err(Error::Call(CallError::QueueFull { .. })));
        for number in 0..5 {
            assert_eq!(is_full(s.server().call(unit, Down(n(number).padded(12_000)))), number == 4);
            assert_eq!(is_full(s.at(a).call(unit, Up(n(number).padded(12_000)))), number == 4);
        }
        let expected = [0, 1, 2, 3].map(|number| Called(unit, number));
        s.expect(a, &expected);
        s.expect(At::Server, &expected);
        s.server().call(unit, Down(n(4).padded(12_000)))?;
        s.expect(a, &[Called(unit, 4)]);
        Ok(())
    })
}

#[test]
fn a_transfer_that_fills_the_queue_leaves_room_for_multicasts() -> Outcome {
    let (mut s, a, _) = perfect().limits(|limits| limits.queued_bytes = 50_000).start()?;
    let unit = s.unit(a)?;
    let mut made = 0;
    while s.server().call(unit, DownBulk(n(1).padded(100))).is_ok() {
        made += 1;
    }
    s.server().call(unit, Out(n(2).padded(200)))?;
    let seen = s.gather(a, made + 1, |_, _| {});
    assert!(seen.len() == made + 1 && seen.contains(&Called(unit, 2)), "{:?}", seen.last());
    Ok(())
}

#[test]
fn a_connection_that_cannot_keep_up_with_multicasts_is_closed_and_others_see_no_gap() -> Outcome {
    let (mut s, a, b) = perfect().limits(|limits| limits.queued_bytes = 50_000).start()?;
    let unit = s.unit(None)?;
    s.freeze(b.client, true);
    for number in 0..60 {
        assert_eq!(s.server().call(unit, Out(n(number).padded(1500)))?, Route::Multicast);
        s.tick();
    }
    assert!(drain(s.server()).contains(&Left(LeaveReason::TooSlow)));
    let mut seen = s.gather(a, 60, |_, _| {});
    seen.retain(|seen| !matches!(seen, Removed(..)));
    assert_eq!(seen, Vec::from_iter((0..60).map(|number| Called(unit, number))));
    Ok(())
}

#[test]
fn a_game_that_does_not_poll_is_warned_and_loses_no_reliable_call() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.limits(|limits| limits.events = 20).start()?;
        let unit = s.unit(a)?;
        for number in 0..100 {
            s.edit(unit)?.health = number;
            s.server().call(unit, Down(n(number)))?;
            s.at(a).call(unit, Up(n(number)))?;
            s.run(4);
        }
        for at in [At::Server, a.into()] {
            let mut seen = s.gather(at, 101, |_, _| {});
            assert!(matches!(seen[20], Warned(Warning::EventsNotPolled { .. })), "{seen:?}");
            seen.retain(|seen| !matches!(seen, Warned(_)));
            assert_eq!(seen, Vec::from_iter((0..100).map(|number| Called(unit, number))));
        }
        assert_eq!(s.at(a).get::<Unit>(unit)?.health, 99);
        Ok(())
    })
}
