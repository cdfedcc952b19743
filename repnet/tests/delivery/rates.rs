//! Update rates, forced updates and rest.

use crate::support::*;

#[test]
fn a_changing_actor_meets_its_update_rate_on_average() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let rates = [0.5, 2.0, 7.0, 20.0, 29.0, 100.0];
    let spawn =
        |rate| Ok(s.server().spawn_everywhere(Noise::default())?.set_update_rate(rate)?.id());
    let actors = rates.into_iter().map(spawn).collect::<Outcome<Vec<_>>>()?;
    s.settle();
    for (rate, ticks) in rates.into_iter().zip(s.updates(a, &actors, 1800)) {
        assert_near(ticks.len() as f64 / 60.0, f64::from(rate).min(30.0), 0.04, "updates a second");
    }
    Ok(())
}

#[test]
fn an_actor_can_be_forced_out_in_the_next_tick() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let unit = s.unit(None)?;
    s.server().actor_mut(unit)?.set_update_rate(0.1)?;
    for health in 1..=5 {
        s.edit(unit)?.health = health;
        s.tick();
    }
    assert!(s.at(a).get::<Unit>(unit)?.health < 5);
    s.server().actor_mut(unit)?.force_update()?;
    s.tick();
    assert_eq!(s.at(a).get::<Unit>(unit)?.health, 5);
    Ok(())
}

#[test]
fn the_last_change_of_a_slow_actor_arrives_with_no_further_write() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = setup.start()?;
        let unit = s.unit(None)?;
        s.server().actor_mut(unit)?.set_update_rate(1.0)?;
        for health in 1..=40 {
            s.edit(unit)?.health = health;
            s.tick();
        }
        s.expect(a, &[]);
        assert_eq!(s.at(a).get::<Unit>(unit)?.health, 40);
        Ok(())
    })
}

#[test]
fn unchanged_actors_cost_no_bytes() -> Outcome {
    let idle_bytes = |actors| -> Outcome<_> {
        let (mut s, a, _) = perfect().start()?;
        (0..actors).try_for_each(|_| s.spawn(None).map(drop))?;
        s.settle();
        let before = s.sent(a).bytes_sent;
        s.run(300);
        Ok((s.sent(a).bytes_sent - before) as f64)
    };
    assert_near(idle_bytes(1000)?, idle_bytes(0)?, 0.15, "bytes of keep-alives");
    Ok(())
}

#[test]
fn a_client_can_tell_an_actor_that_rested_from_one_that_was_kept_waiting() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let (rested, waited) = (s.spawn(None)?, s.unit(None)?);
    s.server().actor_mut(waited)?.set_update_rate(0.5)?;
    for health in 1..=20 {
        s.edit(waited)?.health = health;
        s.tick();
    }
    s.edit(rested)?.health = 1;
    s.server().actor_mut(waited)?.force_update()?;
    s.tick();
    let mut ticks_waited = |actor| {
        let actor = s.at(a).actor(actor).ok()?;
        Some(actor.state_tick()?.since(actor.rested_until()?))
    };
    assert_eq!(ticks_waited(rested), Some(1));
    assert!(ticks_waited(waited) >= Some(15));
    Ok(())
}
