//! How much a connection is sent, and how that is shared.

use crate::support::*;
use repnet::ServerBuilder;

const DATAGRAM_BYTES: u64 = 1200;

#[test]
fn when_all_changes_fit_all_go() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let spawn = |_| Ok(s.server().spawn_everywhere(Noise::default())?.id());
    let actors = (0..80).map(spawn).collect::<Outcome<Vec<_>>>()?;
    s.settle();
    assert!(s.updates(a, &actors, 60).iter().all(|ticks| ticks.len() == 60));
    Ok(())
}

#[test]
fn the_default_budget_is_100_000_bytes_a_second() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    (0..200).try_for_each(|_| s.server().spawn_everywhere(Noise::default()).map(drop))?;
    s.updates(a, &[], 30);
    let before = s.sent(a).bytes_sent;
    s.updates(a, &[], 30);
    assert_near((s.sent(a).bytes_sent - before) as f64, 100_000.0, 0.02, "bytes in a second");
    Ok(())
}

#[test]
fn a_thousand_moving_actors_are_updated_in_the_ratios_of_their_priorities() -> Outcome {
    const BUDGET: u64 = 6000;
    const TICKS: usize = 900;
    let (mut s, a, b) = perfect().start_with(|server| server.budget(BUDGET as u32))?;
    s.server().kick(b.player, "")?;
    let mut actors = Vec::new();
    for priority in [1.0, 2.0, 4.0].into_iter().cycle().take(1000) {
        actors.push(s.server().spawn_everywhere(Unit::default())?.set_priority(priority)?.id());
    }
    s.settle();

    let (mut charged, mut updates) = (Vec::new(), vec![Vec::new(); actors.len()]);
    for tick in 0..150 + TICKS {
        for ((_, mut unit), phase) in s.server().iter_mut::<Unit>().zip(0u16..) {
            let (sin, cos) = (tick as f32 / 100.0 + f32::from(phase)).sin_cos();
            unit.position = [20.0 * cos, 20.0 * sin, 0.0];
        }
        let sent_tick = Some(s.server().tick());
        s.tick();
        if tick >= 150 {
            charged.push(s.sent(a).bytes_charged);
            for (&actor, ticks) in actors.iter().zip(&mut updates) {
                ticks.extend((s.at(a).actor(actor)?.state_tick() == sent_tick).then_some(tick));
            }
        }
    }

    let per_tick = updates.concat().len() as f64 / TICKS as f64;
    let seconds = charged.windows(31).map(|second| second[30] - second[0]);
    let (least, most) = seconds.fold((u64::MAX, 0), |(low, high), of| (low.min(of), high.max(of)));
    println!("{per_tick:.1} updates a tick; {least} to {most} B of {BUDGET} B in any second");
    assert_near(per_tick, 50.0, 0.2, "updates a tick");
    assert!(least * 10 >= BUDGET * 9 && most <= BUDGET + DATAGRAM_BYTES);

    let counts = [0, 1, 2].map(|class| {
        let members = || updates.iter().skip(class).step_by(3);
        let count = members().map(Vec::len).sum::<usize>() as f64 / members().count() as f64;
        let edges = |ticks: &Vec<usize>| [&[149], &ticks[..], &[149 + TICKS]].concat();
        let longest =
            members().map(edges).flat_map(|at| at.windows(2).map(|of| of[1] - of[0]).max());
        let (longest, mean) = (longest.max().unwrap_or(0), TICKS as f64 / count);
        println!(
            "priority {}: {count:.1} updates; waits {mean:.1} ticks, at most {longest}",
            1 << class
        );
        assert!(longest as f64 <= 3.0 * mean);
        count
    });
    println!("ratios {:.2} and {:.2}", counts[1] / counts[0], counts[2] / counts[0]);
    assert_near(counts[1] / counts[0], 2.0, 0.1, "priority 2 against 1");
    assert_near(counts[2] / counts[0], 4.0, 0.1, "priority 4 against 1");
    Ok(())
}

/// The percentages of the budget that arrive as state, reliable calls and unreliable calls, when
/// each that competes has more than the whole. Headers are left out, and make up the rest.
fn shares(budget: u32, unreliable_bytes: usize, competes: [bool; 3]) -> Outcome<[f64; 3]> {
    shares_with(|server| server, budget, unreliable_bytes, competes)
}

fn shares_with(
    set_up: fn(ServerBuilder) -> ServerBuilder,
    budget: u32,
    unreliable_bytes: usize,
    competes: [bool; 3],
) -> Outcome<[f64; 3]> {
    const TICKS: usize = 300;
    let (mut s, a, b) = perfect().start_with(|server| set_up(server).budget(budget))?;
    s.server().kick(b.player, "")?;
    let spawn = |_| Ok(s.server().spawn_everywhere(Noise::default())?.id());
    let actors = (0..if competes[0] { 150 } else { 0 }).map(spawn).collect::<Outcome<Vec<_>>>()?;
    s.settle();

    let (to, mut bytes) = (To::Player(a.player), [0; 3]);
    for _ in 0..TICKS {
        for _ in 0..if competes[1] { 10 } else { 0 } {
            s.server().message(to, Down(n(1).padded(400)))?;
        }
        for _ in 0..if competes[2] { 4000usize.div_ceil(unreliable_bytes) } else { 0 } {
            s.server().message(to, DownOnce(n(2).padded(unreliable_bytes)))?;
        }
        bytes[0] += s.updates(a, &actors, 1).concat().len() * size_of::<Noise>();
        for seen in drain(s.at(a)) {
            match seen {
                Message(1) => bytes[1] += 400,
                Message(2) => bytes[2] += unreliable_bytes,
                other => panic!("{other:?}"),
            }
        }
    }
    let total = bytes.iter().sum::<usize>() as f64;
    assert!(total >= 0.8 * f64::from(budget) * TICKS as f64 / 30.0, "only {bytes:?} arrived");
    let shares = bytes.map(|of| 100.0 * of as f64 / total);
    println!("{budget} B/s, unreliable calls of {unreliable_bytes} B: {shares:.1?} %");
    Ok(shares)
}

#[track_caller]
fn assert_shares(actual: [f64; 3], expected: [f64; 3]) {
    assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 3.0), "{actual:.1?}");
}

#[test]
fn state_reliable_and_unreliable_calls_are_sure_of_50_35_and_15_percent() -> Outcome {
    for (budget, unreliable_bytes) in [(100_000, 400), (50_000, 400), (100_000, 3000)] {
        assert_shares(shares(budget, unreliable_bytes, [true; 3])?, [50.0, 35.0, 15.0]);
    }
    Ok(())
}

#[test]
fn the_shares_can_be_set() -> Outcome {
    let set_up = |server: ServerBuilder| server.budget_shares(1, 1, 2);
    assert_shares(shares_with(set_up, 100_000, 400, [true; 3])?, [25.0, 25.0, 50.0]);
    Ok(())
}

#[test]
fn what_one_kind_of_traffic_leaves_passes_to_the_others() -> Outcome {
    assert_shares(shares(100_000, 400, [false, true, true])?, [0.0, 70.0, 30.0]);
    assert_shares(shares(100_000, 400, [true, false, true])?, [76.9, 0.0, 23.1]);
    assert_shares(shares(100_000, 400, [true, true, false])?, [58.8, 41.2, 0.0]);
    Ok(())
}

#[test]
fn state_that_a_reliable_call_waits_for_ignores_priority_and_rate() -> Outcome {
    let (mut s, a, _) = perfect().start_with(|server| server.budget(10_000))?;
    (0..200).try_for_each(|_| s.server().spawn_everywhere(Noise::default()).map(drop))?;
    let unit = s.unit(a)?;
    s.server().actor_mut(unit)?.set_priority(0.001)?.set_update_rate(0.1)?;
    s.updates(a, &[], 10);
    for number in 1..=3 {
        s.edit(unit)?.health = number;
        s.server().call(unit, Down(n(number)))?;
        s.updates(a, &[], 2);
        assert_eq!(drain(s.at(a)), [Called(unit, number)]);
        assert_eq!(s.at(a).get::<Unit>(unit)?.health, number);
    }
    Ok(())
}

#[test]
fn a_small_call_is_not_starved_by_the_pieces_of_a_large_actor() -> Outcome {
    let (mut s, a, _) = perfect().start()?;
    let large = s.spawn(None)?;
    s.edit(large)?.cargo = vec![1; 500_000];
    for number in 0..30 {
        s.server().message(To::Player(a.player), Down(n(number)))?;
        s.server().message(To::Player(a.player), DownOnce(n(number)))?;
        s.tick();
        assert_eq!(drain(s.at(a)), [Message(number), Message(number)]);
    }
    Ok(())
}

#[test]
fn acks_are_exempt() -> Outcome {
    let (mut s, a, _) = perfect().start_with(|server| server.budget(500))?;
    (0..20).try_for_each(|_| s.server().spawn_everywhere(Noise::default()).map(drop))?;
    for number in 0..60 {
        s.at(a).message(To::Server, Up(n(number).padded(2500)))?;
        s.updates(a, &[], 1);
    }
    assert_eq!(drain(s.server()), Vec::from_iter((0..60).map(Message)));
    assert_eq!(s.client_end(a.client).link_stats().map(|link| link.lane_bytes_resent), Some(0));
    Ok(())
}
