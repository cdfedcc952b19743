//! Calls on an actor that is going away, or changing hands.

use crate::support::*;
use Removal::*;

#[test]
fn state_then_calls_then_the_removal() -> Outcome {
    type End = fn(&mut World, ActorId) -> Outcome;
    let ends: [(End, _); 2] = [(World::destroy, Destroyed), (World::tear_off, TornOff)];
    on_every_network(|setup| {
        let (mut s, a, b) = setup.start()?;
        for ((end, why), is_new) in ends.into_iter().flat_map(|end| [(end, false), (end, true)]) {
            let unit = if is_new { s.spawn(a)? } else { s.unit(a)? };
            s.edit(unit)?.health = 7;
            s.server().call(unit, Down(n(1)))?;
            s.server().call(unit, Out(n(2)))?;
            end(s.server(), unit)?;
            let skipped = usize::from(!is_new);
            let all = [Spawned(unit), Called(unit, 1), Called(unit, 2), Removed(unit, why)];
            s.expect_with(a, &all[skipped..], calls_find_health(7));
            let all = [Spawned(unit), Called(unit, 2), Removed(unit, why)];
            s.expect_with(b, &all[skipped..], calls_find_health(7));
            s.expect_with(At::Server, &[Called(unit, 2)], calls_find_health(7));
        }
        Ok(())
    })
}

#[test]
fn an_unreliable_multicast_just_before_a_destroy_runs_everywhere() -> Outcome {
    let (mut s, a, _) = perfect().start_with(|server| server.local_player(""))?;
    let unit = s.spawn(None)?;
    s.edit(unit)?.health = 7;
    s.server().call(unit, OutOnce(n(1)))?;
    s.server().destroy(unit)?;
    for at in [a.into(), At::Server] {
        let expected = [Spawned(unit), Called(unit, 1), Removed(unit, Destroyed)];
        s.expect_with(at, &expected, calls_find_health(7));
    }
    Ok(())
}

#[test]
fn a_removal_waits_for_calls_in_every_lane() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let unit = s.unit(a)?;
        s.server().call(unit, DownBulk(n(1).padded(200_000)))?;
        s.server().call(unit, Down(n(2)))?;
        s.server().destroy(unit)?;
        s.expect(a, &[Called(unit, 2), Called(unit, 1), Removed(unit, Destroyed)]);
        Ok(())
    })
}

#[test]
fn an_actor_that_leaves_with_calls_outstanding_is_frozen_and_returns_after_its_removal() -> Outcome
{
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        s.deafen(a, true);
        let unit = s.spawn(None)?;
        for round in 1..=3 {
            s.server().set_override(a.player, unit, None)?;
            s.edit(unit)?.health = round;
            s.server().call(unit, Out(n(round)))?;
            s.tick();
            s.server().set_override(a.player, unit, Some(false))?;
            s.edit(unit)?.health = 666;
            s.run(2);
        }
        s.deafen(a, false);
        let life = |round| [Spawned(unit), Called(unit, round), Removed(unit, OutOfRelevancy)];
        let mut round = 0;
        s.expect_with(a, [1, 2, 3].map(life).as_flattened(), |world, event| {
            round += u32::from(matches!(event, Event::Spawned(_)));
            assert_eq!(world.get::<Unit>(unit).ok().map(|unit| unit.health), Some(round));
        });
        Ok(())
    })
}

#[test]
fn an_actor_that_was_never_sent_and_has_no_call_is_skipped() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.spawn(a)?;
    s.server().destroy(unit)?;
    s.expect(a, &[]);
    Ok(())
}

#[test]
fn a_client_call_goes_to_whoever_owned_the_actor_when_it_was_made() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = setup.start()?;
        let unit = s.server().spawn_for_owner(a.controller, Unit::default())?.id();
        s.settle();
        s.server().call(unit, Down(n(1)))?;
        s.server().actor_mut(unit)?.set_owner(b.controller)?;
        s.edit(unit)?.health = 7;
        s.server().call(unit, Down(n(2)))?;
        s.expect_with(a, &[Called(unit, 1), Removed(unit, OutOfRelevancy)], calls_find_health(0));
        s.expect_with(b, &[Spawned(unit), Called(unit, 2)], calls_find_health(7));
        Ok(())
    })
}

#[test]
fn a_call_whose_actor_changes_hands_before_it_was_ever_sent_is_counted_and_leaks_nothing() -> Outcome
{
    let (mut s, a, b) = perfect().start()?;
    let unit = s.server().spawn_for_owner(a.controller, Unit::default())?.id();
    s.server().call(unit, Down(n(1)))?;
    s.server().actor_mut(unit)?.set_owner(b.controller)?;
    s.server().message(To::Player(a.player), Down(n(2)))?;
    s.expect(a, &[Message(2)]);
    s.expect(b, &[Spawned(unit)]);
    assert_eq!(s.drops(At::Server), [(DropReason::NoSuchActor, 1)]);
    Ok(())
}

#[test]
fn a_call_on_what_a_destroyed_pawn_owned_still_reaches_its_player() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let pawn = s.spawn(None)?;
        s.server().possess(a.player, pawn)?;
        let bag = s.server().spawn_for_owner(pawn, Unit::default())?.id();
        s.settle();
        s.server().call(bag, Down(n(1)))?;
        s.server().call(pawn, Down(n(2)))?;
        s.server().destroy(pawn)?;
        let seen = s.gather(a, 4, |_, _| {});
        assert_eq!(seen[0], Called(bag, 1));
        assert!(seen.len() == 4 && seen.contains(&Called(pawn, 2)), "{seen:?}");
        Ok(())
    })
}

#[test]
fn a_call_that_lost_a_race_is_dropped_without_penalty() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b) = setup.start()?;
        let (given, destroyed, kept) = (s.spawn(a)?, s.spawn(a)?, s.unit(a)?);
        // Their checks would fail, which would cost a sender that had not lost the race its place.
        s.at(a).call(given, UpIfEven(n(1)))?;
        s.at(a).call(destroyed, UpIfEven(n(3)))?;
        s.at(a).call(kept, Up(n(5)))?;
        s.server().actor_mut(given)?.set_owner(b.controller)?;
        s.server().destroy(destroyed)?;
        s.expect(At::Server, &[Called(kept, 5)]);
        assert_eq!(s.drops(At::Server), [(DropReason::NoSuchActor, 1), (DropReason::NotOwner, 1)]);
        Ok(())
    })
}

#[test]
fn ownership_is_checked_as_each_call_is_polled() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(a)?;
    s.at(a).call(unit, Up(n(1)))?;
    s.at(a).call(unit, Up(n(2)))?;
    s.tick();
    assert!(matches!(s.server().poll_event(), Some(Event::Call(_))));
    s.server().actor_mut(unit)?.set_owner(None)?;
    s.expect(At::Server, &[]);
    assert_eq!(s.drops(At::Server), [(DropReason::NotOwner, 1)]);
    Ok(())
}
