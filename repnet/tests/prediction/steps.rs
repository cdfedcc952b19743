//! The order of steps, and the game's own state.

use crate::game::*;

/// Who stepped in the last run of a tick, and what its world step moved.
fn order(ran: &[Ran], tick: Tick) -> Vec<Result<PlayerId, Vec<ActorId>>> {
    let steps = Vec::from_iter(ran.iter().filter(|ran| ran.tick() == tick));
    let last = steps.split_inclusive(|ran| matches!(ran, Ran::World { .. })).next_back().unwrap();
    Vec::from_iter(last.iter().map(|ran| match ran {
        Ran::Player { player, .. } => Ok(*player),
        Ran::World { actors, .. } => Err(actors.clone()),
    }))
}

#[test]
fn players_step_by_id_and_then_the_world_everywhere_and_in_reruns() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let guests = [0.0, 2.0, 4.0].map(|x| rink.join([x, 0.0]));
    rink.share(&guests);
    rink.settle();
    rink.rules(guests[0]).push.force = 1;
    rink.run(15);
    let tick = rink.server().tick() - 2;
    let mut expected = Vec::from(guests.map(|guest| Ok(guest.player)));
    expected.push(Err(guests.map(|guest| guest.pawn).into()));
    assert_eq!(order(&rink.rules(Machine::Server).ran, tick), expected);
    for guest in guests {
        assert_eq!(order(&rink.rules(guest).ran, tick), expected);
    }
    assert!(rink.rules(guests[1]).reruns.iter().sum::<usize>() > 20);
    Ok(())
}

#[test]
fn machines_that_made_their_bodies_in_different_orders_agree() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    let balls = [1.5, 3.0, 4.5].map(|x| rink.disc([x + 5000.0, 0.0]));
    rink.share(&[ada]);
    for ball in balls.into_iter().rev() {
        rink.server().get_mut::<Disc>(ball)?.at[0] -= 5000.0;
        rink.run(10);
    }
    rink.settle();
    rink.rules(ada).push.force = 2;
    rink.run(120);
    assert!(x(rink.server(), balls[2]) > 8.0);
    assert_eq!(rink.rules(ada).reruns, [0; 120]);
    Ok(())
}

#[test]
fn the_games_own_state_is_put_back_for_each_rerun() -> Outcome {
    let mut rink = Rink::new(rough(), 4);
    let guests = [0.0, 2.0].map(|x| rink.join([x, 0.0]));
    rink.share(&guests);
    rink.rules(Machine::Server).relays = true;
    rink.settle();
    for tick in 0..300 {
        rink.rules(guests[1]).push.force = [1, -1][tick / 7 % 2];
        rink.run(1);
    }
    let rules = rink.rules(guests[0]);
    let rerun_frames = rules.reruns.iter().filter(|&&ticks| ticks > 0).count();
    assert!(rerun_frames > 30);
    assert_eq!((rules.gaps, rules.restores), (0, rerun_frames));
    assert_eq!(rink.rules(Machine::Server).restores, 0);
    Ok(())
}

#[test]
fn a_correction_that_is_being_smoothed_never_enters_the_simulation() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let (ada, ball) = (rink.join([0.0, 0.0]), rink.disc([5.0, 1.0]));
    rink.share(&[ada]);
    rink.settle();
    rink.server().get_mut::<Disc>(ball)?.at[0] = 9.0;
    let seen = rink.watch(ada, 30, |world| (x(world, ball), drawn_x(world, ball)));
    assert!(seen.iter().all(|&(held, _)| held == 5.0 || held == 9.0), "{seen:?}");
    assert!(seen.iter().any(|&(_, drawn)| 6.0 < drawn && drawn < 8.9), "{seen:?}");
    assert_eq!(rink.rules(ada).corrections.len(), 1);
    Ok(())
}

#[test]
fn a_value_that_is_written_after_the_steps_is_rounded_before_the_next() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let ball = rink.disc([0.0, 0.0]);
    let world = rink.server();
    world.simulate_with(&mut Rules::default())?;
    world.get_mut::<Disc>(ball)?.at[0] = 1.0004;
    rink.net.tick();
    assert_eq!(x(rink.server(), ball), 1.0);
    Ok(())
}
