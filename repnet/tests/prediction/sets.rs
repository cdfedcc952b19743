//! Which actors a client predicts, and how they reach it.

use crate::game::*;

#[test]
fn a_player_predicts_the_actors_that_are_named_for_it_and_nobody_else_does() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let ([ada, bob], ball) =
        ([[0.0, 0.0], [0.0, 9.0]].map(|at| rink.join(at)), rink.disc([2.0, 0.0]));
    rink.server().set_predicted(ada.player, ball, true)?;
    rink.settle();
    assert_eq!(Vec::from_iter(rink.server().player(ada.player)?.predicted()), [ball]);
    rink.rules(ada).push.force = 1;
    let gaps = rink.watch(ada, 90, |world| drawn_x(world, ball) - drawn_x(world, ada.pawn));
    assert!(x(rink.server(), ball) > 5.0 && gaps.iter().all(|&gap| gap > 0.99), "{gaps:?}");
    assert_eq!(rink.rules(ada).corrections.len(), 0);
    assert_eq!([ada, bob].map(|guest| is_predicted(rink.world(guest), ball)), [true, false]);
    let speeds = [ada, bob].map(|guest| rink.world(guest).get::<Disc>(ball).unwrap().speed);
    assert!(speeds[0] > 1.0 && speeds[1] == 0.0, "only those who predict it need its speed");

    rink.server().set_predicted(ada.player, ball, false)?;
    rink.run(10);
    assert!(!is_predicted(rink.world(ada), ball));
    Ok(())
}

#[test]
fn a_player_predicts_the_actors_within_a_distance_of_its_pawn() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let (ada, ball) = (rink.join([0.0, 0.0]), rink.disc([30.0, 0.0]));
    rink.server().set_prediction_distance(ada.player, Some(8.0))?;
    assert_eq!(rink.server().player(ada.player)?.prediction_distance(), Some(8.0));
    rink.settle();
    let predicted = [8.5, 7.5, 9.5, 10.5, 9.5].map(|x| {
        rink.server().get_mut::<Disc>(ball).unwrap().at[0] = x;
        rink.run(10);
        is_predicted(rink.world(ada), ball)
    });
    assert_eq!(predicted, [false, true, true, false, false]);
    Ok(())
}

#[test]
fn naming_an_actor_does_not_reveal_it() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let (ada, ball) = (rink.join([0.0, 0.0]), rink.disc([5000.0, 0.0]));
    rink.server().set_predicted(ada.player, ball, true)?;
    rink.settle();
    assert!(!rink.world(ada).contains(ball));
    rink.server().get_mut::<Disc>(ball)?.at[0] = 5.0;
    rink.run(10);
    assert!(is_predicted(rink.world(ada), ball));
    Ok(())
}

#[test]
fn the_set_reaches_a_client_from_one_tick_whatever_is_lost_or_at_rest() -> Outcome {
    for (seed, count, budget) in [(1, 3, 100_000), (2, 40, 4_000), (3, 250, 100_000)] {
        let server = Server::builder(&protocol()).budget(budget);
        let mut rink = Rink::around(Harness::with_server(server).network(rough(), seed));
        let ada = rink.join([0.0, 0.0]);
        let discs = Vec::from_iter((0..count).map(|nth| rink.disc([0.0, 1.0 + nth as f32 / 4.0])));
        rink.server().actor_mut(discs[1])?.set_update_rate(2.0)?;
        rink.share(&[ada]);
        rink.settle();
        let mut ticks = Vec::new();
        for tick in 0..100 {
            for &disc in &discs[1..] {
                rink.server().get_mut::<Disc>(disc)?.speed = (tick * 7919 % 13 - 6) as f32;
            }
            ticks.extend(rink.watch(ada, 1, |world| {
                let tick_of = |actor| world.actor(actor).unwrap().state_tick();
                assert!(discs.iter().all(|&disc| tick_of(disc) == tick_of(ada.pawn)), "{count}");
                tick_of(ada.pawn)
            }));
        }
        ticks.dedup();
        assert!(ticks.len() > 4, "{count} discs came {} times", ticks.len());
    }
    Ok(())
}

#[test]
fn a_body_at_rest_is_rerun_with_the_others() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let (ada, ball) = (rink.join([0.0, 0.0]), rink.disc([1.2, 0.0]));
    rink.share(&[ada]);
    rink.settle();
    rink.server().get_mut::<Disc>(ada.pawn)?.speed = 3.0;
    rink.run(60);
    let corrected =
        Vec::from_iter(rink.rules(ada).corrections.iter().map(|it| (it.actor(), it.tick())));
    assert_eq!(corrected, [ada.pawn, ball].map(|actor| (actor, corrected[0].1)));
    Ok(())
}

#[test]
fn a_predicted_field_that_a_client_is_not_sent_causes_it_no_rerun() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [[0.0, 0.0], [0.0, 9.0]].map(|at| rink.join(at));
    rink.server().set_predicted(ada.player, bob.pawn, true)?;
    rink.rules(Machine::Server).relays = true;
    rink.settle();
    rink.rules(bob).push = Push { volley: 1, fuel: 1, ..Push::default() };
    rink.run(30);
    rink.forget();
    rink.run(30);
    assert_eq!(rink.server().get::<Disc>(bob.pawn)?.shots, 1);
    assert_eq!(rink.rules(ada).reruns, [0; 30]);
    Ok(())
}

#[test]
fn an_actor_blends_across_as_it_joins_and_leaves_the_set() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [[0.0, 0.0], [0.0, 9.0]].map(|at| rink.join(at));
    (rink.rules(Machine::Server).relays, rink.rules(bob).push.force) = (true, 1);
    rink.settle();
    let mut path = rink.watch(ada, 5, |world| drawn_x(world, bob.pawn));
    let (stride, _) = strides(&path);
    for is_predicted in [true, false] {
        rink.server().set_predicted(ada.player, bob.pawn, is_predicted)?;
        path.extend(rink.watch(ada, 40, |world| drawn_x(world, bob.pawn)));
    }
    let (least, most) = strides(&path);
    assert!(
        least > -0.001 && most > 1.5 * stride && most < 3.0 * stride,
        "{stride}: {least} to {most}"
    );
    Ok(())
}

#[test]
fn a_moving_pawn_that_changes_hands_jumps_on_neither_screen() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let [ada, bob] = [[0.0, 0.0], [0.0, 9.0]].map(|at| rink.join(at));
    (rink.rules(ada).push.force, rink.rules(bob).push.force) = (1, 1);
    rink.settle();
    let mut paths = [vec![], vec![]];
    for tick in 0..60 {
        if tick == 10 {
            rink.server().possess(bob.player, ada.pawn)?;
        }
        rink.frame(|machine, world| {
            if !world.is_authority() {
                paths[usize::from(machine == bob.into())].push(drawn_x(world, ada.pawn));
            }
        });
    }
    let stride = paths[0][1] - paths[0][0];
    for (least, most) in paths.map(|path| strides(&path)) {
        assert!(least > -0.001 && most < 3.0 * stride, "{stride}: {least} to {most}");
    }
    Ok(())
}

#[test]
fn an_actor_that_is_teleported_as_it_joins_does_not_slide_there() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let (ada, ball) = (rink.join([0.0, 0.0]), rink.disc([50.0, 1.0]));
    rink.server().set_prediction_distance(ada.player, Some(8.0))?;
    rink.settle();
    rink.server().get_mut::<Disc>(ball)?.at[0] = 2.0;
    rink.server().actor_mut(ball)?.mark_teleport();
    let mut path = rink.watch(ada, 20, |world| drawn_x(world, ball));
    path.dedup();
    assert_eq!(path, [50.0, 2.0]);
    Ok(())
}

#[test]
fn a_choice_that_cannot_be_made_is_an_error_that_says_why() -> Outcome {
    let mut rink = Rink::new(slow(), 1);
    let ada = rink.join([0.0, 0.0]);
    let named = (0..257).map(|_| {
        let disc = rink.disc([0.0, 1.0]);
        rink.server().set_predicted(ada.player, disc, true)
    });
    let refused = Vec::from_iter(named.filter_map(Result::err));
    assert!(matches!(refused[..], [Error::OverLimit { actual: 257, limit: 256, .. }]));
    for distance in [-1.0, f64::NAN] {
        let set = rink.server().set_prediction_distance(ada.player, Some(distance));
        assert!(matches!(set, Err(Error::InvalidSetting { .. })));
    }
    let on_client = rink.world(ada).set_predicted(ada.player, ada.pawn, true);
    assert!(matches!(on_client, Err(Error::NotAuthority { .. })));
    let stranger = rink.server().set_predicted(PlayerId::new(99), ada.pawn, true);
    assert!(matches!(stranger, Err(Error::NoSuchPlayer(_))));
    Ok(())
}

#[test]
fn a_player_that_is_leaving_gets_its_set_from_one_tick_until_it_has_left() -> Outcome {
    let mut later_states = 0;
    for seed in 0..12 {
        let mut rink = Rink::new(rough(), seed);
        let (ada, ball) = (rink.join([0.0, 0.0]), rink.disc([5.0, 5.0]));
        rink.share(&[ada]);
        rink.settle();
        let kicked = rink.server().tick();
        rink.server().kick(ada.player, "bye")?;
        // Neither game polls, so neither has heard of it.
        for _ in 0..15 {
            rink.server().get_mut::<Disc>(ball)?.at[0] += 1.0;
            rink.net.tick();
            let world = rink.world(ada);
            let tick = world.actor(ball)?.state_tick();
            assert_eq!(world.actor(ada.pawn)?.state_tick(), tick, "seed {seed}");
            later_states += usize::from(tick >= Some(kicked));
        }
    }
    assert!(later_states > 0);
    Ok(())
}
