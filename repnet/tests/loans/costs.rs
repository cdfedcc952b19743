//! The bytes and the memory that loans take.

use crate::game::*;
use repnet::profile::{Item, Overhead};

/// A tracked head or hand, to the millimetre.
#[derive(Value, Clone, Copy, Default)]
struct Tracker {
    #[net(step = 0.001, range = -16..=16)]
    position: [f32; 3],
    #[net(quaternion)]
    rotation: [f32; 4],
}

#[derive(Replicate, Value, Clone, Default)]
struct Body {
    head: Tracker,
    left: Tracker,
    right: Tracker,
}

/// The head sways at about 0.2 m/s and the hands wave at about 1 m/s, and all three turn.
fn body_at(tick: usize) -> Body {
    let seconds = tick as f32 / 30.0;
    let tracker = |centre: [f32; 3], reach: f32, pace: f32| {
        let wave = |axis: usize| (seconds * pace * [1.0, 1.3, 0.7][axis] + centre[0] * 9.0).sin();
        let [x, y, z] = [0, 1, 2].map(|axis| reach * wave((axis + 1) % 3));
        Tracker {
            position: [0, 1, 2].map(|axis| centre[axis] + reach * wave(axis)),
            rotation: [x, y, z, (1.0 - x * x - y * y - z * z).sqrt()],
        }
    };
    Body {
        head: tracker([0.0, 1.7, 0.0], 0.1, 1.5),
        left: tracker([-0.3, 1.2, 0.4], 0.3, 2.5),
        right: tracker([0.3, 1.2, 0.4], 0.3, 2.9),
    }
}

/// A client's bytes in a second: those for the pose, and all that its datagrams have.
fn upstream(
    protocol: &Protocol,
    one_way_ms: u64,
    send: impl Fn(&mut World, ActorId, Body),
) -> (u64, u64) {
    let mut net = Harness::new(protocol).network(latency(one_way_ms), 1);
    let client = net.join();
    let player = net.player(client);
    let owner = net.server().player(player).unwrap().controller();
    let actor = lend::<Body>(net.server(), owner.unwrap()).unwrap();
    net.run(90);
    for tick in 0..660 {
        net.client_end(client).set_profiling(tick >= 60);
        send(net.client(client), actor, body_at(tick));
        net.tick();
    }
    let profile = net.client_end(client).profile().unwrap();
    let is_pose = |item: &Item| {
        matches!(
            item,
            Item::Field { .. } | Item::Overhead(Overhead::Inputs | Overhead::ActorHeaders)
        )
    };
    let pose_bits: u64 =
        profile.rows().iter().filter(|row| is_pose(row.item())).map(|row| row.bits()).sum();
    (pose_bits / 8 / 20, profile.bytes() / 20)
}

#[test]
fn a_vr_pose_takes_fewer_upstream_bytes_lent_than_as_input() -> Outcome {
    let lending = Protocol::builder("vr").lendable::<Body>().build()?;
    let steering = Protocol::builder("vr").lendable::<Body>().input::<Body>().build()?;
    for one_way_ms in [15, 50, 100] {
        let lent = upstream(&lending, one_way_ms, |world, actor, body| {
            *world.get_mut(actor).unwrap() = body
        });
        let input = upstream(&steering, one_way_ms, |world, _, body| {
            world.give_input(|_, _| body.clone()).unwrap()
        });
        println!(
            "{one_way_ms} ms each way, B/s (the pose, whole datagrams): lent {lent:?}, as input {input:?}"
        );
        assert!(lent.0 > 300 && 2 * lent.0 < input.0 && 3 * lent.1 < 2 * input.1);
    }
    Ok(())
}

#[test]
fn the_profile_of_a_borrower_adds_up_to_what_it_sent() -> Outcome {
    let (mut s, a, _, actor) = start(perfect())?;
    let sent = |s: &mut Stage| s.client_end(a.client).link_stats().unwrap().bytes_sent;
    let before = sent(&mut s);
    s.client_end(a.client).set_profiling(true);
    for step in 0..50 {
        cursor(&mut s, a, actor).label = "x".repeat(step);
        s.tick();
    }
    let profile = s.client_end(a.client).profile().unwrap();
    assert_eq!(profile.bytes(), sent(&mut s) - before);
    assert!(profile.bits_of(&Item::field("Cursor", "label")) > 8 * 49 * 25);
    Ok(())
}

#[test]
fn writes_keep_within_the_clients_budget_share_it_with_calls_and_all_arrive() -> Outcome {
    const BUDGET: u32 = 6000;
    let protocol = perfect().types(|protocol| protocol.lendable::<Cursor>()).protocol()?;
    let mut net = Harness::new(&protocol).network(latency(30), 1);
    let client = net.connect(Client::builder(&protocol).budget(BUDGET));
    net.run(30);
    let player = net.player(client);
    let owner = net.server().player(player)?.controller().unwrap();
    let actors =
        (0..40).map(|_| lend::<Cursor>(net.server(), owner)).collect::<Outcome<Vec<_>>>()?;
    net.run(30);

    let (before, mut calls) = (net.client_end(client).link_stats().unwrap().bytes_sent, 0);
    let (mut updates, mut last) = ([0; 40], [0; 40]);
    for step in 1..=300 {
        for &actor in &actors {
            let mut cursor = net.client(client).get_mut::<Cursor>(actor)?;
            (cursor.x, cursor.label) = (step as f32, format!("{step:40}"));
        }
        net.client(client).message(To::Server, Up(n(0).padded(40)))?;
        net.tick();
        calls += drain(net.server()).iter().filter(|seen| matches!(seen, Message(_))).count();
        for (at, &actor) in actors.iter().enumerate() {
            let x = net.server().get::<Cursor>(actor)?.x as u32;
            updates[at] += u32::from(std::mem::replace(&mut last[at], x) != x);
        }
    }
    let per_second = (net.client_end(client).link_stats().unwrap().bytes_sent - before) / 10;
    assert_near(per_second as f64, BUDGET.into(), 0.05, "the bytes in a second");
    assert!(calls > 280, "{calls} calls");
    assert!(
        updates.iter().all(|&count| count >= 10 && count.abs_diff(updates[0]) <= 1),
        "{updates:?}"
    );
    net.run(30);
    assert!(net.server().iter::<Cursor>().all(|(_, cursor)| cursor.x == 300.0));
    Ok(())
}

#[test]
fn inputs_that_overrun_the_budget_leave_writes_and_calls_a_part_of_it() -> Outcome {
    const BUDGET: u32 = 4000;
    let types = |protocol| with_loans(protocol).input::<Body>();
    let protocol = perfect().types(types).protocol()?;
    let mut net = Harness::new(&protocol).network(latency(100), 1);
    let client = net.connect(Client::builder(&protocol).budget(BUDGET));
    net.run(60);
    let player = net.player(client);
    let owner = net.server().player(player)?.controller().unwrap();
    let actor = lend::<Cursor>(net.server(), owner)?;
    net.run(30);

    let (before, mut calls) = (net.client_end(client).link_stats().unwrap().bytes_sent, 0);
    for tick in 0..300 {
        net.client(client).give_input(|_, _| body_at(tick))?;
        net.client(client).get_mut::<Cursor>(actor)?.x = tick as f32;
        if tick % 10 == 0 {
            net.client(client).message(To::Server, Up(n(0)))?;
        }
        net.tick();
        calls += drain(net.server()).iter().filter(|seen| matches!(seen, Message(_))).count();
        let x = net.server().get::<Cursor>(actor)?.x;
        assert!(tick as f32 - x < 15.0, "the server has {x} in tick {tick}");
    }
    assert!(calls >= 29, "{calls} calls");
    let per_second = (net.client_end(client).link_stats().unwrap().bytes_sent - before) / 10;
    assert!(per_second > u64::from(BUDGET) * 3 / 2, "the inputs took only {per_second} B/s");
    Ok(())
}

#[test]
fn a_loan_at_rest_costs_no_bytes() -> Outcome {
    let (mut s, a, _) = perfect().types(|protocol| protocol.lendable::<Cursor>()).start()?;
    let quiet = |s: &mut Stage| {
        s.settle();
        let before = s.sent(a);
        s.run(300);
        (s.sent(a).bytes_sent - before.bytes_sent, s.sent(a).bytes_received - before.bytes_received)
    };
    let without = quiet(&mut s);
    let actor = lend::<Cursor>(s.server(), a.controller)?;
    s.settle();
    cursor(&mut s, a, actor).x = 1.0;
    let with = quiet(&mut s);
    // Keep-alives do not fall alike in the two spans.
    assert!(
        with.0.abs_diff(without.0) < 40 && with.1.abs_diff(without.1) < 40,
        "{with:?} {without:?}"
    );
    Ok(())
}

#[test]
fn a_steady_tick_with_checked_writes_allocates_nothing_at_either_end() -> Outcome {
    let mut net = Harness::new(&protocol());
    let [writer, _] = [net.join(), net.join()];
    let player = net.player(writer);
    let owner = net.server().player(player)?.controller().unwrap();
    let ball = lend::<Ball>(net.server(), owner)?;
    net.run(5);
    let mut run = |ticks| {
        for _ in 0..ticks {
            let step = |world: &mut World| {
                while world.poll_event().is_some() {}
                if borrows::<Ball>(world, ball) {
                    world.get_mut::<Ball>(ball)?.x += 0.1;
                }
                world.check_writes::<Ball>(|_| WriteVerdict::Accept)
            };
            net.play(step).unwrap();
        }
    };
    run(700);
    assert_eq!(allocation_counter::measure(|| run(100)).count_total, 0);
    assert!(net.server_end().stats().writes.accepted > 790);
    Ok(())
}
