//! When tied changes go, and what they take.

use super::*;
use repnet::profile::{Item, Overhead};

fn noisy(s: &mut Stage, priority: f32) -> Outcome<ActorId> {
    Ok(s.server().spawn_everywhere(Noise::default())?.set_priority(priority)?.id())
}

#[test]
fn tied_changes_go_at_the_priority_of_the_most_urgent_member() -> Outcome {
    let (mut s, a, _) = start(perfect(), 4000)?;
    let [low, high, alone] = [noisy(&mut s, 0.1)?, noisy(&mut s, 3.0)?, noisy(&mut s, 3.0)?];
    (0..30).try_for_each(|_| noisy(&mut s, 1.0).map(drop))?;
    s.server().keep_tied([low, high])?;
    s.settle();
    let updates = s.updates(a, &[low, high, alone], 2000);
    assert_eq!(updates[0], updates[1]);
    assert!(updates[2].len() < 1000, "the budget does not bind");
    assert_near(updates[0].len() as f64, updates[2].len() as f64, 0.15, "updates");
    Ok(())
}

#[test]
fn tied_changes_go_at_the_rate_of_the_most_urgent_member() -> Outcome {
    for is_lasting in [false, true] {
        let (mut s, a, _) = start(perfect(), 100_000)?;
        let all @ [slow, fast] = parts(&mut s)?;
        s.server().actor_mut(slow)?.set_update_rate(1.0)?;
        s.server().actor_mut(fast)?.set_update_rate(6.0)?;
        let mut seen = Vec::new();
        for tick in 1..=300 {
            write(&mut s, &[slow], tick, 0)?;
            match (is_lasting, tick) {
                (false, _) => s.server().tie(all)?,
                (true, 1) => s.server().keep_tied(all)?,
                (true, _) => {}
            }
            seen.push(frame(&mut s, a, &[slow]));
        }
        seen.dedup();
        assert_near(seen.len() as f64, 60.0, 0.05, "updates in ten seconds");
    }
    Ok(())
}

#[test]
fn tied_changes_are_in_live_actors_share_of_the_budget() -> Outcome {
    let (mut s, a, _) = start(perfect(), 6000)?;
    let tied = parts::<2>(&mut s)?;
    s.server().keep_tied(tied)?;
    let doomed = spawn_parts(&mut s, 40)?;
    s.settle();
    write(&mut s, &doomed, 1, 2000)?;
    doomed.iter().try_for_each(|&part| s.server().destroy(part))?;
    for tick in 1..=150 {
        write(&mut s, &tied, tick, 0)?;
        let marks = frame(&mut s, a, &tied);
        assert!(marks[0] >= Some(tick.saturating_sub(10)), "{marks:?} at {tick}");
    }
    assert!(doomed.iter().any(|&part| s.at(a).contains(part)), "the last states took no time");
    Ok(())
}

#[test]
fn tied_removals_do_not_starve_behind_other_removals_or_the_state_that_calls_wait_for() -> Outcome {
    for (dying, called) in [(2, 0), (0, 20), (2, 20)] {
        let (mut s, a, _) = start(perfect(), 3000)?;
        let (tied, busy) = (parts::<2>(&mut s)?, parts::<40>(&mut s)?);
        s.server().keep_tied(tied)?;
        let mut doomed = spawn_parts(&mut s, 300)?;
        s.settle();
        for tick in 1..=120 {
            write(&mut s, &busy, tick, 20)?;
            for &part in &busy[..called] {
                s.server().call(part, Out(n(tick)))?;
            }
            for part in doomed.split_off(doomed.len() - dying) {
                write(&mut s, &[part], 1, 100)?;
                s.server().destroy(part)?;
            }
            if tick == 30 {
                tied.into_iter().try_for_each(|part| s.server().destroy(part))?;
            }
            frame(&mut s, a, &[]);
        }
        assert_eq!(frame(&mut s, a, &tied), [None; 2], "{dying} dying, {called} called");
    }
    Ok(())
}

#[test]
fn a_member_waits_for_its_tie_even_a_pawn_and_the_statistics_show_that() -> Outcome {
    let (mut s, a, _) = start(perfect(), 6000)?;
    let [pawn, chest] = parts(&mut s)?;
    s.server().possess(a.player, pawn)?;
    s.settle();
    write(&mut s, &[chest], 1, 6000)?;
    s.server().tie([pawn, chest])?;
    for tick in 1..=10 {
        write(&mut s, &[pawn], tick, 0)?;
        assert_eq!(frame(&mut s, a, &[pawn]), [Some(0)]);
    }
    let stats = s.server_end().connection_stats(a.player).expect("it is connected");
    assert_eq!((stats.actors_waiting_for_ties, stats.longest_wait_ticks), (2, 9));
    assert!(stats.state_queue_bytes > 6000);
    let held = s.server_end().held_actors(a.player).find(|held| held.actor == pawn);
    assert!(held.is_some_and(|held| held.waits_for_tie && held.waited_ticks == 9));
    let explanation = s.server_end().explain(a.player, pawn)?.to_string();
    assert!(explanation.contains("waits for a tied change"), "{explanation}");

    s.settle();
    let stats = s.server_end().connection_stats(a.player).expect("it is connected");
    assert_eq!((stats.actors_waiting_for_ties, stats.state_queue_bytes), (0, 0));
    assert_eq!(mark(s.at(a), pawn), Some(10));
    Ok(())
}

#[test]
fn a_member_that_did_not_change_costs_next_to_nothing() -> Outcome {
    let bytes_with = |members| {
        let (mut s, a, _) = start(perfect(), 100_000)?;
        let all = parts::<256>(&mut s)?;
        s.server().keep_tied(all.into_iter().take(members))?;
        s.settle();
        let before = s.sent(a).bytes_sent;
        for tick in 1..=100 {
            write(&mut s, &all[..1], tick, 0)?;
            s.tick();
        }
        Ok::<_, Error>(s.sent(a).bytes_sent - before)
    };
    assert_eq!(bytes_with(256)?, bytes_with(2)?);
    assert!(bytes_with(2)? <= bytes_with(0)? + 2 * 100);
    Ok(())
}

#[test]
fn a_lasting_tie_that_fits_a_packet_is_updated_in_every_tick_however_long_the_round_trip() -> Outcome
{
    let (mut s, a, _) = start(perfect(), 100_000)?;
    let ship = [noisy(&mut s, 1.0)?, noisy(&mut s, 1.0)?, noisy(&mut s, 1.0)?];
    s.server().keep_tied(ship)?;
    let slow = repnet::transport::NetworkConditions::default().latency(Duration::from_millis(150));
    s.link(a.client).set(slow).expect("the conditions are valid");
    s.updates(a, &ship, 90);
    assert_eq!(s.updates(a, &ship, 100)[2].len(), 100);
    Ok(())
}

#[test]
fn the_profiler_places_every_bit_of_a_tied_change() -> Outcome {
    let (mut s, ..) = start(perfect(), 100_000)?;
    let all = parts::<4>(&mut s)?;
    s.server_end().set_profiling(true);
    for (ending, bytes) in [(3, 10), (2, 1000)] {
        write(&mut s, &all[..=ending], ending as u32, bytes)?;
        s.server().tie(all.into_iter().take(ending + 1))?;
        s.server().destroy(all[ending])?;
        s.settle();
    }
    let profile = s.server_end().profile().expect("it is on");
    assert_eq!(profile.bits_of(&Item::Overhead(Overhead::Unknown)), 0);
    assert!(profile.bits_of(&Item::Overhead(Overhead::Ties)) > 0);
    let load_bytes = profile.bits_of(&Item::field("Part", "load")) / 8;
    assert_near(load_bytes as f64, 2.0 * 3040.0, 0.05, "the bytes of the loads");
    Ok(())
}
