//! A server's reply and the state that it comes after.

use crate::game::*;

/// A client's request on a unit of its own has reached its handler.
fn asked_on_unit(stage: &mut Stage, guest: Guest) -> Outcome<(ActorId, RequestId, Responder<Buy>)> {
    let unit = stage.unit(guest)?;
    let asked = stage.at(guest).request(unit, Buy(1))?;
    Ok((unit, asked, stage.take(At::Server).1))
}

fn at_outcome(mut check: impl FnMut(&World)) -> impl FnMut(&World, &Event) {
    move |world, event| ended(event).into_iter().for_each(|_| check(world))
}

fn health(world: &World, unit: ActorId) -> Option<u32> {
    world.get::<Unit>(unit).ok().map(|unit| unit.health)
}

#[test]
fn a_reply_comes_after_the_state_of_the_called_actor_and_of_those_that_it_names() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        for is_new in [false, true] {
            let old = stage.unit(None)?;
            let (unit, asked, responder) = asked_on_unit(&mut stage, a)?;
            let about = if is_new { stage.spawn(None)? } else { old };
            // Large and seldom sent, so that the reply would be there first.
            for actor in [unit, about] {
                *stage.edit(actor)? = Unit { health: 7, cargo: vec![3; 3000], ..Unit::default() };
                stage.server().actor_mut(actor)?.set_update_rate(0.01)?;
            }
            stage.server().reply(responder, Receipt { about, ..receipt(1) })?;
            let look = at_outcome(|world| {
                assert_eq!([unit, about].map(|actor| health(world, actor)), [Some(7); 2])
            });
            let expected = [(asked, Ok(Receipt { about, ..receipt(1) }))];
            assert_eq!(stage.outcomes_with(a, &[], look), expected);
        }
        Ok(())
    })
}

#[test]
fn a_reply_neither_waits_for_nor_reveals_an_actor_that_is_not_relevant() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let (_, asked, responder) = asked_on_unit(&mut stage, a)?;
    let about = stage.server().spawn(Unit { position: FAR, ..Unit::default() })?.id();
    stage.server().reply(responder, Receipt { about, ..receipt(1) })?;
    stage.tick();
    assert_eq!(stage.at(a).poll_event().as_ref().and_then(ended).map(|of| of.0), Some(asked));
    stage.expect(a, &[]);
    Ok(())
}

#[test]
fn a_reply_waits_two_seconds_at_most_for_an_actor_that_it_names() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start_with(|server| server.budget(20_000))?;
    let asked = stage.at(a).request_message(To::Server, Buy(1))?;
    let (Buy(_), responder) = stage.take(At::Server);
    let about = stage.server().spawn(Unit { cargo: vec![1; 200_000], ..Unit::default() })?.id();
    stage.server().reply(responder, Receipt { about, ..receipt(1) })?;
    stage.run(57);
    assert!(stage.at(a).poll_event().is_none());
    stage.run(10);
    assert_eq!(stage.at(a).poll_event().as_ref().and_then(ended).map(|of| of.0), Some(asked));
    assert!(!stage.at(a).contains(about));
    Ok(())
}

#[test]
fn a_reply_comes_between_the_last_state_and_the_removal_of_an_actor_that_it_uses_up() -> Outcome {
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        let (unit, asked, responder) = asked_on_unit(&mut stage, a)?;
        stage.edit(unit)?.health = 7;
        stage.server().destroy(unit)?;
        stage.server().reply(responder, receipt(1))?;
        let look = at_outcome(|world| assert_eq!(health(world, unit), Some(7)));
        assert_eq!(stage.outcomes_with(a, &[], look), [(asked, Ok(receipt(1)))]);
        assert!(!stage.at(a).contains(unit));
        Ok(())
    })
}

#[test]
fn a_reply_arrives_and_holds_up_no_lane_whatever_became_of_the_called_actor() -> Outcome {
    let fates: [fn(&mut World, ActorId, Guest) -> Outcome; 3] = [
        |world, unit, _| world.destroy(unit),
        |world, unit, _| world.tear_off(unit),
        |world, unit, guest| world.set_override(guest.player, unit, false),
    ];
    on_every_network(|setup| {
        let (mut stage, a, _) = shop(setup).start()?;
        for (fate, ticks) in
            fates.into_iter().flat_map(|fate| [0, 1, 40].map(|ticks| (fate, ticks)))
        {
            let (unit, asked, responder) = asked_on_unit(&mut stage, a)?;
            fate(stage.server(), unit, a)?;
            stage.run(ticks);
            stage.server().reply(responder, receipt(1))?;
            stage.server().message(To::Player(a.player), Down(n(5)))?;
            let mut seen = Vec::new();
            stage.run_until(|net| {
                seen.extend(net.client_events(a.client));
                seen.iter().any(|event| matches!(event, Event::Message(_)))
            });
            assert_eq!(Vec::from_iter(seen.iter().filter_map(ended)), [(asked, Ok(receipt(1)))]);
        }
        Ok(())
    })
}

#[test]
fn a_reply_gives_away_no_state_of_an_actor_that_is_withdrawn_with_it() -> Outcome {
    let (mut stage, a, _) = shop(perfect()).start()?;
    let (unit, asked, responder) = asked_on_unit(&mut stage, a)?;
    stage.edit(unit)?.health = 7;
    stage.server().set_override(a.player, unit, false)?;
    stage.server().reply(responder, Receipt { about: unit, ..receipt(1) })?;
    let look = |world: &World, _: &Event| assert_ne!(health(world, unit), Some(7));
    assert_eq!(stage.outcomes_with(a, &[], look)[0].0, asked);
    Ok(())
}
