//! All at once or not at all.

use super::*;

#[test]
fn a_tie_for_one_tick_brings_that_ticks_changes_at_once_and_binds_no_later_one() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, TIGHT_BUDGET)?;
        let all = parts::<4>(&mut s)?;
        write(&mut s, &all, 1, 100)?;
        s.server().tie(all)?;
        flips(&mut s, a, &all, &[Some(0); 4], &[Some(1); 4]);

        s.settle();
        write(&mut s, &all, 2, 600)?;
        let mut frames = (0..300).map(|_| frame(&mut s, a, &all));
        assert!(frames.any(|marks| marks.contains(&Some(1)) && marks.contains(&Some(2))));
        Ok(())
    })
}

#[test]
fn a_lasting_tie_binds_every_tick_until_it_is_untied() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        let all = parts::<4>(&mut s)?;
        s.server().keep_tied(all)?;
        let mut seen = Vec::new();
        for tick in 1..=200 {
            write(&mut s, &all, tick, 100)?;
            let marks = frame(&mut s, a, &all);
            assert_eq!(marks, [marks[0]; 4]);
            seen.push(marks[0]);
        }
        seen.dedup();
        assert!(seen.len() > 10, "only {seen:?} came");
        assert_eq!(s.server_end().tied_to(all[0]).count(), 3);

        s.server().untie(all)?;
        s.settle();
        assert_eq!(s.server_end().tied_to(all[0]).count(), 0);
        write(&mut s, &all, 999, 900)?;
        let mut frames = (0..300).map(|_| frame(&mut s, a, &all));
        assert!(frames.any(|marks| marks != [marks[0]; 4]));
        Ok(())
    })
}

#[test]
fn spawns_and_removals_count_as_changes() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, TIGHT_BUDGET)?;
        let [bag, gone] = parts(&mut s)?;
        let new = s.server().spawn(Part::default())?.id();
        write(&mut s, &[bag, new], 1, 700)?;
        s.server().destroy(gone)?;
        s.server().tie([bag, gone, new])?;
        let (before, after) = ([Some(0), Some(0), None], [Some(1), None, Some(1)]);
        flips(&mut s, a, &[bag, gone, new], &before, &after);
        Ok(())
    })
}

#[test]
fn a_tear_off_and_a_new_component_count_as_changes() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, TIGHT_BUDGET)?;
        let [large, ragdoll, armed] = parts(&mut s)?;
        write(&mut s, &[large], 1, 1500)?;
        s.server().tie([large, ragdoll, armed])?;
        s.server().tear_off(ragdoll)?;
        s.server().actor_mut(armed)?.insert(Noise::default())?;
        while frame(&mut s, a, &[large]) == [Some(0)] {
            assert!(
                s.at(a).actor(ragdoll)?.is_replicated() && s.at(a).get::<Noise>(armed).is_err()
            );
        }
        assert!(!s.at(a).actor(ragdoll)?.is_replicated() && s.at(a).get::<Noise>(armed).is_ok());
        Ok(())
    })
}

#[test]
fn events_come_after_all_of_a_tied_change_is_applied() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, TIGHT_BUDGET)?;
        let [first, second, gone] = parts(&mut s)?;
        let new = s.server().spawn(Part::default())?.id();
        write(&mut s, &[first, second, new], 1, 500)?;
        s.server().tie([first, second, gone, new])?;
        s.server().destroy(gone)?;
        let events = s.gather(a, 5, |world, event| {
            assert_eq!([first, second, new].map(|part| mark(world, part)), [Some(1); 3]);
            assert!(!world.contains(gone) || matches!(event, Event::Removed(_)), "{event:?}");
        });
        assert_eq!(events.len(), 5, "{events:?}");
        Ok(())
    })
}

#[test]
fn no_later_change_to_a_member_gets_there_ahead_of_the_rest() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        let [large, idle] = parts(&mut s)?;
        write(&mut s, &[large], 1, 4000)?;
        s.server().tie([large, idle])?;
        for tick in 1.. {
            let marks = frame(&mut s, a, &[large, idle]);
            if marks[0] == Some(1) {
                break;
            }
            assert!(marks == [Some(0); 2] && tick < 1000, "{marks:?} at {tick}");
            write(&mut s, &[idle], tick, 0)?;
        }
        Ok(())
    })
}

#[test]
fn a_tied_change_that_spans_packets_is_frozen_and_finishes_while_its_members_keep_changing()
-> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 100_000)?;
        let all = parts::<6>(&mut s)?;
        s.server().keep_tied(all)?;
        let (mut drawn, mut since, mut longest) = (Some(0), 0, 0);
        for tick in 1..=900 {
            write(&mut s, &all, tick, 1100)?;
            let marks = frame(&mut s, a, &all);
            assert_eq!(marks, [marks[0]; 6]);
            since = if std::mem::replace(&mut drawn, marks[0]) == marks[0] { since + 1 } else { 0 };
            longest = longest.max(since);
        }
        assert!(longest < 150, "one took {longest} ticks");
        Ok(())
    })
}

#[test]
fn later_ties_that_overlap_merge_into_the_next() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        let all @ [first, second, third, fourth] = parts(&mut s)?;
        for (mark, tie) in (1..).zip([[first, second], [second, third], [third, fourth]]) {
            write(&mut s, &tie, mark, 3000)?;
            s.server().tie(tie)?;
            s.tick();
        }
        let [untouched, frozen, merged] =
            [[0; 4], [1, 1, 0, 0], [1, 2, 3, 3]].map(|it| it.map(Some));
        flips(&mut s, a, &all, &untouched, &frozen);
        flips(&mut s, a, &all, &frozen, &merged);
        Ok(())
    })
}

#[test]
fn one_tie_holds_256_actors_at_most() -> Outcome {
    let (mut s, a, _) = start(perfect(), 100_000)?;
    let all = spawn_parts(&mut s, 257)?;
    let error = s.server().keep_tied(all.iter().copied()).unwrap_err();
    assert!(matches!(error, Error::OverLimit { actual: 257, limit: 256, .. }), "{error}");
    let endless = s.server().tie(std::iter::repeat(all[0]));
    assert!(matches!(endless, Err(Error::OverLimit { .. })));
    s.server().keep_tied(all[1..].iter().copied())?;
    s.settle();
    assert_eq!([0, 1].map(|at| s.server_end().tied_to(all[at]).count()), [0, 255]);
    assert!(matches!(s.at(a).tie([all[0], all[1]]), Err(Error::NotAuthority { .. })));
    Ok(())
}

#[test]
fn merged_ties_may_grow_past_256_actors_and_still_arrive() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 100_000)?;
        let all = spawn_parts(&mut s, 1000)?;
        s.settle();
        s.settle();
        write(&mut s, &all, 1, 8)?;
        for start in (0..1000).step_by(200) {
            s.server().tie(all.iter().copied().skip(start).take(201))?;
        }
        flips(&mut s, a, &all, &[Some(0); 1000], &[Some(1); 1000]);
        Ok(())
    })
}

#[test]
fn a_tied_change_may_be_larger_than_a_connections_backlog_and_any_one_update() -> Outcome {
    let (mut s, a, b) = start(perfect(), 50_000_000)?;
    s.server().kick(b.player, "")?;
    let all = parts::<18>(&mut s)?;
    write(&mut s, &all, 1, 1_000_000)?;
    s.server().tie(all)?;
    flips(&mut s, a, &all, &[Some(0); 18], &[Some(1); 18]);
    Ok(())
}

#[test]
fn a_removal_that_waits_for_calls_takes_its_actor_out_of_sight_with_the_rest() -> Outcome {
    on_every_network(|setup| {
        let (mut s, a, _) = start(setup, 6000)?;
        let [bag, pickup] = parts(&mut s)?;
        write(&mut s, &[bag, pickup], 1, 0)?;
        s.server().call(bag, Out(n(1)))?;
        s.server().call(pickup, Out(n(2)))?;
        s.server().destroy(pickup)?;
        s.server().tie([bag, pickup])?;
        let mut seen = Vec::new();
        for _ in 0..300 {
            s.tick();
            while let Some(event) = s.at(a).poll_event() {
                if let Event::Call(call) = &event {
                    assert_eq!(mark(s.at(a), call.actor()), Some(1));
                }
                seen.extend(Seen::of(&event).filter(|seen| !matches!(seen, Changed(..))));
            }
            let marks = [bag, pickup].map(|part| mark(s.at(a), part));
            assert!(marks == [Some(0); 2] || marks == [Some(1), None], "{marks:?}");
        }
        assert_eq!(seen, [Called(bag, 1), Called(pickup, 2), Removed(pickup, Removal::Destroyed)]);
        Ok(())
    })
}

#[test]
fn an_unreliable_call_on_a_member_comes_with_all_of_its_tie() -> Outcome {
    let (mut s, a, _) = start(perfect(), 100_000)?;
    let [ship, turret] = parts(&mut s)?;
    s.server().actor_mut(ship)?.set_update_rate(0.1)?;
    s.server().actor_mut(turret)?.set_update_rate(0.1)?;
    s.server().keep_tied([ship, turret])?;
    s.settle();
    write(&mut s, &[ship, turret], 1, 0)?;
    s.server().call(turret, OutOnce(n(1)))?;
    let seen = s.gather(a, 3, |world, _| {
        assert_eq!([ship, turret].map(|part| mark(world, part)), [Some(1); 2]);
    });
    assert_eq!(seen.last(), Some(&Called(turret, 1)));
    Ok(())
}
