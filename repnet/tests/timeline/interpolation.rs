use crate::game::*;
use crate::rig::{FAST, Rig, lossless, ms, rough};
use repnet::prelude::*;
use repnet::transport::NetworkConditions;
use repnet::{Moment, testing::Harness};
use std::f32::consts::TAU;

/// A client's frame: its render time in ticks since the script began, and what it drew.
type Film = Vec<(f64, Target)>;

fn stage(network: NetworkConditions, seed: u64) -> (Rig, ActorId) {
    let mut rig = rig(FAST, network, seed);
    let target = rig.world().spawn_everywhere(Target::default()).unwrap().id();
    run(&mut rig, 120);
    (rig, target)
}

/// The server runs `script` with the count of ticks so far.
fn film(rig: &mut Rig, of: ActorId, ticks: u64, mut script: impl FnMut(&mut World, u64)) -> Film {
    let (start, mut film) = (rig.world().tick(), Film::new());
    rig.run(ticks, |world, frame| {
        play(world);
        match frame.client {
            None => script(world, world.tick().since(start)),
            Some(_) => {
                let drawn = world.interpolated(of).unwrap();
                film.push((world.render_time().unwrap().since(start), drawn));
            }
        }
    });
    film
}

fn put(world: &mut World, target: ActorId, x: f32) {
    world.get_mut::<Target>(target).unwrap().position[0] = x;
}

#[track_caller]
fn assert_path(film: &Film, tolerance: f64, path: impl Fn(f64) -> f64) {
    for (time, drawn) in film {
        let (x, expected) = (f64::from(drawn.position[0]), path(*time));
        assert!((x - expected).abs() <= tolerance, "at {time} it is at {x}, not {expected}");
    }
}

#[test]
fn an_actor_that_rested_does_not_creep_and_one_that_stops_does_not_overshoot() {
    let (mut rig, target) = stage(lossless(), 1);
    let path = |time: f64| (time - 400.0).clamp(0.0, 10.0) * 0.2;
    let film =
        film(&mut rig, target, 450, |world, tick| put(world, target, path(tick as f64) as f32));
    assert_path(&film, 0.001, path);
}

#[test]
fn an_actor_does_not_creep_when_its_first_move_comes_with_a_new_component() {
    let (mut rig, target) = stage(lossless(), 2);
    let path = |time: f64| (time - 50.0).max(0.0) * 0.2;
    let film = film(&mut rig, target, 70, |world, tick| {
        put(world, target, path(tick as f64) as f32);
        if tick == 51 {
            world.actor_mut(target).unwrap().set_hidden(true).unwrap();
        }
    });
    assert_path(&film, 0.001, path);
}

#[test]
fn an_actor_that_stops_under_loss_comes_to_rest_where_the_server_has_it() {
    let (mut rig, target) = stage(lossless().loss(0.3), 3);
    for round in 0..10 {
        let x = |tick: u64| (round * 10 + tick.min(10)) as f32 * 0.25;
        let film = film(&mut rig, target, 70, |world, tick| put(world, target, x(tick)));
        assert_eq!(film.last().unwrap().1.position[0], x(10));
    }
}

#[test]
fn a_whole_move_that_is_lost_leaves_no_speed_behind() {
    let (mut rig, target) = stage(lossless(), 11);
    let network = rig.remotes[0].network.clone();
    let film = film(&mut rig, target, 90, |world, tick| {
        put(world, target, tick.min(3) as f32);
        network.set(lossless().loss(if tick < 8 { 1.0 } else { 0.0 })).unwrap();
        if tick == 1 {
            // The update then goes whole.
            world.actor_mut(target).unwrap().set_hidden(true).unwrap();
        }
    });
    assert!(film.iter().all(|(_, drawn)| drawn.position[0] <= 3.0));
    assert_eq!(film.last().unwrap().1.position[0], 3.0);
}

#[test]
fn a_teleport_does_not_slide_even_if_its_update_is_lost() {
    let (mut rig, target) = stage(lossless().loss(0.2), 4);
    let film = film(&mut rig, target, 400, |world, tick| {
        put(world, target, (tick / 20 * 100) as f32 + (tick % 20) as f32 * 0.2);
        if tick % 20 == 0 {
            world.actor_mut(target).unwrap().mark_teleport();
        }
    });
    assert!(film.iter().all(|(_, drawn)| drawn.position[0] % 100.0 < 5.0));
    assert!(film.last().unwrap().1.position[0] > 1900.0);
}

#[test]
fn when_data_runs_out_an_actor_goes_on_for_100_ms_and_then_holds() {
    let (mut rig, target) = stage(lossless(), 5);
    let network = rig.remotes[0].network.clone();
    let film = film(&mut rig, target, 90, |world, tick| {
        put(world, target, tick as f32 * 0.2);
        if tick == 31 {
            network.set(lossless().loss(1.0)).unwrap();
        }
    });
    let last_heard = rig.client(0).get::<Target>(target).unwrap().position[0];
    assert!((5.5..=6.01).contains(&last_heard));
    assert_path(&film, 0.001, |time| (time * 0.2).clamp(0.0, f64::from(last_heard) + 0.6));
}

#[test]
fn the_delay_grows_with_jitter() {
    let delays = [0, 120].map(|jitter_ms| {
        // Both take 100 ms on average.
        let (mut rig, _) =
            stage(lossless().latency(ms(100 - jitter_ms / 2)).jitter(ms(jitter_ms)), 6);
        run(&mut rig, 120);
        let now = Moment::from(rig.world().tick());
        now.since(rig.client(0).render_time().unwrap())
    });
    assert!(delays[1] > delays[0] + 1.0, "{delays:?}");
}

#[test]
fn an_actor_with_a_low_update_rate_is_drawn_later_and_as_smoothly() {
    let (mut rig, target) = stage(lossless(), 7);
    rig.world().actor_mut(target).unwrap().set_update_rate(5.0).unwrap();
    let mut film = film(&mut rig, target, 200, |world, tick| put(world, target, tick as f32 * 0.2));
    assert!(film.windows(2).all(|pair| pair[0].1.position[0] <= pair[1].1.position[0]));
    film.retain(|(time, _)| *time > 40.0);
    assert_path(&film, 0.001, |time| (time - 5.0) * 0.2);
}

#[test]
fn actors_that_wait_for_the_budget_keep_moving_in_nearly_every_frame() {
    let mut rig = Rig::new(Server::builder(&protocol()).budget(Some(3500)));
    rig.connect(Client::builder(&protocol()), FAST, lossless(), 8);
    let spawn = |_| rig.world().spawn_everywhere(Target::default()).unwrap().id();
    let targets = Vec::from_iter((0..400).map(spawn));
    run(&mut rig, 120);
    let film = film(&mut rig, targets[70], 400, |world, tick| {
        for (&target, phase) in targets.iter().zip(0u16..) {
            put(world, target, tick as f32 * 0.2);
            // Even motion alone would fit the budget.
            let wobble = ((tick * tick) as f32 + f32::from(phase)).sin();
            world.get_mut::<Target>(target).unwrap().position[1] = wobble / 10.0;
        }
    });
    let last = rig.client(0).actor(targets[70]).unwrap();
    assert!(last.state_tick().unwrap().since(last.rested_until().unwrap()) > 4, "it did not wait");
    let late = &film[film.len() / 2..];
    let moving = late.windows(2).filter(|pair| pair[0].1.position[0] < pair[1].1.position[0]);
    assert!(moving.count() * 100 > late.len() * 99);
    assert!(late.iter().all(|(time, drawn)| f64::from(drawn.position[0]) < (time - 2.0) * 0.2));
}

#[test]
fn an_angle_crosses_zero_the_short_way() {
    let (mut rig, target) = stage(rough(), 9);
    let film = film(&mut rig, target, 100, |world, tick| {
        world.get_mut::<Target>(target).unwrap().yaw = (tick as f32 * 0.7).sin() * 0.2;
    });
    assert!(film.iter().all(|(_, drawn)| drawn.yaw < 0.6 || drawn.yaw > TAU - 0.6));
    assert!(film.iter().any(|(_, drawn)| drawn.yaw > 1.0));
}

#[test]
fn each_kind_of_field_takes_its_own_path_and_unmarked_ones_are_current() {
    #[derive(Replicate, Clone, Default)]
    struct Turret {
        #[net(quaternion, bits = 16, interpolate)]
        rotation: [f32; 4],
        #[net(unit_vector, bits = 16, interpolate)]
        aim: [f64; 2],
        #[net(interpolate)]
        heat: u8,
        ammo: u8,
    }
    let turret = |turn: f32, aim, heat| {
        let rotation = [0.0, 0.0, (turn / 2.0).sin(), (turn / 2.0).cos()];
        Turret { rotation, aim, heat, ammo: heat }
    };
    let mut net = Harness::new(&Protocol::builder("t").component::<Turret>().build().unwrap());
    let client = net.join();
    let actor = net.server().spawn_everywhere(turret(0.0, [1.0, 0.0], 0)).unwrap().id();
    net.tick();
    let moment = Moment::from(net.server().tick()) - 0.75;
    *net.server().get_mut(actor).unwrap() = turret(2.0, [0.0, 1.0], 100);
    net.tick();

    let drawn = net.client(client).interpolated_at::<Turret>(actor, moment).unwrap();
    assert!((2.0 * drawn.rotation[2].atan2(drawn.rotation[3]) - 0.5).abs() < 0.001);
    assert!((drawn.aim[0].hypot(drawn.aim[1]) - 1.0).abs() < 1e-9 && drawn.aim[1] > 0.3);
    assert_eq!((drawn.heat, drawn.ammo), (25, 100));
}

#[test]
fn an_actor_that_returns_or_is_torn_off_has_no_past() {
    let (mut rig, target) = stage(lossless(), 10);
    let player = rig.client(0).local_player().unwrap();
    rig.world().set_override(player, target, false).unwrap();
    run(&mut rig, 10);
    put(rig.world(), target, 50.0);
    rig.world().set_override(player, target, true).unwrap();
    rig.run(10, |world, frame| {
        play(world);
        let drawn = world.interpolated::<Target>(target).ok().filter(|_| frame.client.is_some());
        assert!(drawn.is_none_or(|drawn| drawn.position[0] == 50.0));
    });
    rig.world().tear_off(target).unwrap();
    run(&mut rig, 10);
    put(rig.client(0), target, 7.0);
    assert_eq!(rig.client(0).interpolated::<Target>(target).unwrap().position[0], 7.0);
}
