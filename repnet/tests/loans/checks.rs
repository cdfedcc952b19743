//! The game's check on the server.

use crate::game::*;

/// Runs ticks in which the server has this check.
fn run_checked(
    s: &mut Stage,
    ticks: usize,
    mut check: impl FnMut(&repnet::ClientWrite<'_, Cursor>) -> WriteVerdict<Cursor>,
) {
    for _ in 0..ticks {
        s.server().check_writes(&mut check).unwrap();
        s.tick();
    }
}

#[test]
fn the_check_sees_the_old_value_the_new_one_the_time_between_them_and_the_world() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = start(setup)?;
        let mut log = Vec::new();
        for step in 1..=160 {
            // Half a unit in each tick, which is 15 a second.
            cursor(&mut s, a, actor).x = step.min(120) as f32 / 2.0;
            run_checked(&mut s, 1, |write| {
                assert_eq!(
                    (write.actor(), write.player(), write.is_teleport()),
                    (actor, a.player, false)
                );
                assert_eq!(write.world().get::<Cursor>(actor).ok(), Some(write.old_value()));
                log.push((write.new_value().x - write.old_value().x, write.seconds()));
                WriteVerdict::Accept
            });
        }
        assert_eq!(xs(&mut s, [a, b], actor), [60.0; 3]);
        assert!(log.len() > 40);
        // The first also has the time for which the cursor had been still.
        for (distance, seconds) in &log[1..] {
            assert_near(
                f64::from(distance / seconds),
                15.0,
                0.04,
                "its speed, whatever the jitter",
            );
        }
        Ok(())
    })
}

#[test]
fn an_amendment_reaches_the_borrower_with_an_event() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = start(setup)?;
        let (ticks, wall) = (s.patience_ticks, 10.0);
        let stop_at_wall = |write: &repnet::ClientWrite<'_, Cursor>| {
            WriteVerdict::Amend(Cursor {
                x: write.new_value().x.min(wall),
                ..write.new_value().clone()
            })
        };
        for (x, expected, told) in
            [(8.0, 8.0, vec![]), (25.0, wall, vec![Amended]), (4.0, 4.0, vec![])]
        {
            cursor(&mut s, a, actor).x = x;
            run_checked(&mut s, ticks, stop_at_wall);
            assert_eq!((xs(&mut s, [a, b], actor), news(s.at(a))), ([expected; 3], told));
        }
        let counts = s.server_end().stats().writes;
        assert_eq!((counts.accepted, counts.amended, counts.refused), (2, 1, 0));
        Ok(())
    })
}

#[test]
fn a_refusal_puts_the_borrower_back_and_nobody_else_sees_the_write() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, b, actor) = start(setup)?;
        *cursor(&mut s, a, actor) =
            Cursor { x: 9.0, tool: 1, label: "no".into(), picked: [actor].into() };
        let ticks = s.patience_ticks;
        run_checked(&mut s, ticks, |_| WriteVerdict::Refuse);
        assert_eq!(*cursor(&mut s, a, actor), Cursor::default());
        assert_eq!((news(s.at(a)), drain(s.at(b))), (vec![Refused], vec![]));
        let stats = s.server_end().connection_stats(a.player).unwrap();
        assert_eq!((stats.loans, stats.writes.refused, stats.writes.accepted), (1, 1, 0));
        assert_eq!(s.client_end(a.client).connection_stats().unwrap().loans, 1);
        Ok(())
    })
}

#[test]
fn once_a_type_has_been_checked_its_writes_wait_for_the_check() -> Outcome {
    let (mut s, a, b, actor) = start(perfect())?;
    s.server().actor_mut(actor)?.insert(Ball::default())?.lend::<Ball>()?;
    run_checked(&mut s, 5, |_| unreachable!("nothing was written"));
    for x in [1.0, 2.0] {
        (cursor(&mut s, a, actor).x, s.at(a).get_mut::<Ball>(actor)?.x) = (x, x);
        s.run(5);
    }
    assert_eq!((cursor(&mut s, b, actor).x, s.at(b).get::<Ball>(actor)?.x), (0.0, 2.0));
    let mut seen = Vec::new();
    run_checked(&mut s, 2, |write| {
        seen.push(write.new_value().x);
        WriteVerdict::Accept
    });
    assert_eq!((seen, cursor(&mut s, b, actor).x), (vec![2.0], 2.0));
    Ok(())
}

#[test]
fn a_write_that_waits_for_the_check_loses_to_what_the_game_does_first() -> Outcome {
    let deeds: [fn(&mut World, ActorId) -> Outcome; 5] = [
        |world, actor| world.get_mut::<Cursor>(actor).map(|mut cursor| cursor.tool = 1),
        |world, actor| world.actor_mut(actor)?.set_owner(None).map(drop),
        |world, actor| world.actor_mut(actor)?.take_back::<Cursor>().map(drop),
        |world, actor| world.actor_mut(actor)?.remove::<Cursor>().map(drop),
        |world, actor| world.destroy(actor),
    ];
    for deed in deeds {
        let (mut s, a, _, actor) = start(perfect())?;
        cursor(&mut s, a, actor).x = 3.0;
        run_checked(&mut s, 1, |_| unreachable!("it has yet to come"));
        deed(s.server(), actor)?;
        run_checked(&mut s, 9, |write| unreachable!("{write:?}"));
        assert!(s.at(a).get::<Cursor>(actor).ok().is_none_or(|cursor| cursor.x == 0.0));
    }
    Ok(())
}

#[test]
fn a_clock_that_runs_fast_buys_no_speed() -> Outcome {
    let (mut s, a, _, actor) = start(perfect())?;
    s.freeze(a.client, true);
    let (started, mut own_time) = (s.now(), s.now());
    for _ in 0..300 {
        // It is honest by its own clock, which runs five times too fast.
        own_time += Duration::from_secs(5) / 30;
        cursor(&mut s, a, actor).x += 2.5;
        s.client_end(a.client).send(own_time)?;
        s.client_end(a.client).receive(own_time)?;
        run_checked(&mut s, 1, |write| {
            let x = write.new_value().x.min(write.old_value().x + 15.0 * write.seconds());
            WriteVerdict::Amend(Cursor { x, ..Cursor::default() })
        });
    }
    let (x, seconds) = (cursor(&mut s, At::Server, actor).x, (s.now() - started).as_secs_f32());
    assert!(x > 100.0 && x <= 15.0 * (seconds + 1.0), "{x} in {seconds} s");
    assert!(s.server_end().stats().writes.amended > 0);
    Ok(())
}
