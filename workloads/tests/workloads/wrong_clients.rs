//! The verifier passes a right client, and catches each way of being wrong.

use repnet::ActorId;
use repnet_workloads::*;
use std::collections::VecDeque;
use std::time::Duration;

const VICTIM: usize = 1;

fn workload(workload: Workload) -> Box<dyn Game> {
    workload.game(Sizes { clients: 2, actors: 600, movers: 20 }, 1)
}

/// Three people who walk diagonally, one after another, until frame 59.
fn trace() -> Box<dyn Game> {
    let rows =
        (0..3).flat_map(|id| (id * 5..60).map(move |at| format!("{id} {at} {at} {}\n", at + id)));
    let trace = Trace::read(rows.collect::<String>().as_bytes(), None).unwrap();
    Box::new(Playback::new(trace, 2, 30))
}

fn games() -> impl Iterator<Item = Box<dyn Game>> {
    let dense = |it: Workload| it.game(Sizes { clients: 2, actors: 30, movers: 20 }, 1);
    let dense = [Workload::Crowd, Workload::Asteroids].map(dense);
    [workload(Workload::Royale), workload(Workload::Mixed), trace()].into_iter().chain(dense)
}

#[test]
fn a_shooter_passes_unless_a_client_is_wrong() {
    let shooter = || Workload::Shooter.game(Sizes { clients: 2, actors: 3000, movers: 3000 }, 1);
    let outcome = run(shooter(), Duration::from_millis(50)).play(|| {});
    assert!(outcome.fault.is_none(), "{:?}", outcome.fault);
    let fault = verdict(shooter(), on_first_move(|now, _| now.state.position[1] += 0.01));
    assert!(matches!(fault, Fault::WrongState(VICTIM, ..)), "{fault}");
}

fn run(game: Box<dyn Game>, latency: Duration) -> Run {
    let network = Network { wire: Wire::Mem, latency, ..Network::default() };
    Run::new(game, Settings { network, ticks: 61, ..Settings::default() }).unwrap()
}

/// What the verifier says when one client's actors are changed by `tamper` in each tick.
fn verdict(game: Box<dyn Game>, mut tamper: impl FnMut(&mut Vec<Held>) + 'static) -> Fault {
    let run = run(game, Duration::ZERO).tamper(move |client, held| {
        if client == VICTIM && !held.is_empty() {
            held.sort_by_key(|held| held.actor);
            tamper(held);
        }
    });
    run.play(|| {}).fault.expect("the client should be caught")
}

/// Calls `tamper` once, with the first actor to move and what it was a tick before.
fn on_first_move(tamper: fn(&mut Held, Held)) -> impl FnMut(&mut Vec<Held>) {
    let (mut before, mut is_done) = (Vec::<Held>::new(), false);
    move |held| {
        let moved = held.iter_mut().zip(&before).find(|(now, was)| {
            now.actor == was.actor && now.state.position[0] != was.state.position[0]
        });
        if let Some((now, &was)) = moved.filter(|_| !is_done) {
            tamper(now, was);
            is_done = true;
        }
        before.clone_from(held);
    }
}

#[test]
fn right_clients_pass() {
    for game in games() {
        let outcome = run(game, Duration::ZERO).play(|| {});
        assert!(outcome.fault.is_none(), "{:?}", outcome.fault);
        assert_eq!((outcome.clients_current, outcome.stale_p99_ticks), (2, Some(0)));
    }
}

#[test]
fn latency_is_one_way_and_rounded_up_to_ticks() {
    for (milliseconds, ticks) in [(1, 1), (50, 2), (100, 3), (101, 4)] {
        let outcome =
            run(workload(Workload::Royale), Duration::from_millis(milliseconds)).play(|| {});
        assert!(outcome.fault.is_none(), "{:?}", outcome.fault);
        assert_eq!((outcome.clients_current, outcome.stale_p99_ticks), (0, Some(ticks)));
    }
}

#[test]
fn a_value_that_is_a_centimetre_off_for_one_tick_is_caught() {
    for game in games() {
        let fault = verdict(game, on_first_move(|now, _| now.state.position[1] += 0.01));
        assert!(matches!(fault, Fault::WrongState(VICTIM, ..)), "{fault}");
    }
}

#[test]
fn a_torn_state_is_caught() {
    for game in games() {
        let tear = on_first_move(|now, was| now.state.position[0] = was.state.position[0]);
        let fault = verdict(game, tear);
        assert!(matches!(fault, Fault::WrongState(VICTIM, ..)), "{fault}");
    }
}

#[test]
fn a_right_state_under_the_wrong_tick_is_caught() {
    for game in games() {
        let fault = verdict(game, on_first_move(|now, was| now.tick = was.tick));
        assert!(matches!(fault, Fault::WrongState(VICTIM, ..)), "{fault}");
    }
}

#[test]
fn a_tick_that_goes_back_is_caught_though_its_state_is_right() {
    for game in games() {
        let mut recent = VecDeque::new();
        let fault = verdict(game, move |held| {
            recent.push_back(held.clone());
            if recent.len() == 30 {
                held.clone_from(&recent[26]);
            }
        });
        assert!(matches!(fault, Fault::WentBack(VICTIM, ..)), "{fault}");
    }
}

#[test]
fn an_actor_that_the_server_never_had_is_caught() {
    for game in games() {
        let fault = verdict(game, |held| held.push(Held { actor: ActorId::default(), ..held[0] }));
        assert!(matches!(fault, Fault::UnknownActor(VICTIM, _)), "{fault}");
    }
}

#[test]
fn an_actor_that_only_another_client_should_hold_is_caught() {
    let mut others = Vec::new();
    let run = run(workload(Workload::Royale), Duration::ZERO).tamper(move |client, held| {
        if client == VICTIM { held.extend(others.first()) } else { others.clone_from(held) }
    });
    let fault = run.play(|| {}).fault.unwrap();
    assert!(fault.to_string().contains("client 1 has 0 missing, 1 extra"), "{fault}");
}

#[test]
fn a_person_who_never_leaves_is_caught() {
    let mut ghost = None;
    let run = run(trace(), Duration::ZERO).tamper(move |client, held| match held.first() {
        Some(&first) if client == VICTIM => ghost = Some(first),
        None if client == VICTIM => held.extend(ghost),
        _ => {}
    });
    let fault = run.play(|| {}).fault.unwrap();
    assert!(fault.to_string().contains("client 1 has 0 missing, 1 extra"), "{fault}");
}

#[test]
fn a_missing_actor_and_an_empty_client_are_caught() {
    for tamper in [|held: &mut Vec<Held>| _ = held.pop(), Vec::clear] {
        for game in [Workload::Royale, Workload::Mixed].map(workload) {
            let fault = verdict(game, tamper);
            let is_missed =
                matches!(fault, Fault::Unsettled { client: VICTIM, gap } if gap.missing > 0);
            assert!(is_missed, "{fault}");
        }
        let fault = verdict(trace(), tamper);
        assert!(matches!(fault, Fault::FellBehind { client: VICTIM, .. }), "{fault}");
    }
}

#[test]
fn a_client_that_stops_at_a_right_state_is_caught() {
    let freeze = || {
        let mut first = None;
        move |held: &mut Vec<Held>| held.clone_from(first.get_or_insert_with(|| held.clone()))
    };
    let fault = verdict(workload(Workload::Royale), freeze());
    assert!(matches!(fault, Fault::Unsettled { gap, .. } if gap.outdated > 0), "{fault}");
    let fault = verdict(trace(), freeze());
    assert!(matches!(fault, Fault::FellBehind { client: VICTIM, .. }), "{fault}");
}
