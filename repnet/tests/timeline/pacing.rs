//! How evenly things move on screen, whatever the server's pace and the frame rate.

use crate::rig::{FAST, Pace, Rig, ms, rough};
use repnet::prelude::*;
use repnet::transport::NetworkConditions;
use std::time::Duration;

/// In metres a second of the server's time, of the pawn and of a target.
const SPEED: f32 = 6.0;

#[derive(Replicate, Clone, Default)]
struct Runner(#[net(predict, interpolate)] f32);

#[derive(Replicate, Clone, Default)]
struct Target(#[net(interpolate)] f32);

fn protocol() -> Protocol {
    let components = Protocol::builder("race").component::<Runner>().component::<Target>();
    components.input::<bool>().build().unwrap()
}

/// A pawn that is pushed forwards, beside a target that the server moves.
#[derive(Default)]
struct Race {
    jumps: usize,
    steps: usize,
    missed: usize,
    /// Where each is drawn in each frame.
    pawn: Vec<f32>,
    target: Vec<f32>,
}

impl Race {
    fn play(&mut self, world: &mut World) {
        while let Some(event) = world.poll_event() {
            self.jumps += usize::from(matches!(event, Event::ClockJumped(_)));
            if let Event::PlayerJoined(joined) = event {
                let pawn = world.spawn_everywhere(Runner::default()).unwrap().id();
                world.possess(joined.player(), pawn).unwrap();
            }
        }
        world.give_input(|_, _| true).unwrap();
        let step = |world: &mut World, step: &Step<bool>| {
            if world.is_authority() {
                self.steps += 1;
                self.missed += usize::from(step.input().is_none());
            }
            let (Some(pawn), Some(_)) = (step.pawn(), step.input()) else { return Ok(()) };
            world.get_mut::<Runner>(pawn)?.0 += SPEED * step.seconds();
            Ok(())
        };
        world.simulate(step).unwrap();
        if world.is_authority() {
            let stride = SPEED / world.ticks_per_second() as f32;
            world.iter_mut::<Target>().for_each(|(_, mut target)| target.0 += stride);
        }
    }

    fn draw(&mut self, world: &World) {
        let pawn = world.local_pawn().and_then(|pawn| world.interpolated::<Runner>(pawn).ok());
        self.pawn.extend(pawn.map(|pawn| pawn.0));
        let drawn = |(target, _)| world.interpolated::<Target>(target).unwrap().0;
        self.target.extend(world.iter::<Target>().map(drawn));
    }

    fn run(rig: &mut Rig, seconds: u64) -> Self {
        let mut race = Self::default();
        let ticks = Duration::from_secs(seconds).div_duration_f64(rig.tick_period);
        rig.run(ticks as u64, |world, frame| {
            if frame.plays {
                race.play(world);
            }
            if frame.client.is_some() {
                race.draw(world);
            }
        });
        race
    }
}

fn started(rate: u32, pace: Pace, network: NetworkConditions) -> Rig {
    let mut rig = Rig::new(Server::builder(&protocol()).ticks_per_second(rate));
    rig.connect(Client::builder(&protocol()), pace, network, 1);
    rig.world().spawn_everywhere(Target::default()).unwrap();
    Race::run(&mut rig, 8);
    rig
}

fn clear() -> NetworkConditions {
    NetworkConditions::default().latency(ms(40))
}

fn at(frames_per_second: u32) -> Pace {
    Pace { frames_per_second, ..FAST }
}

/// The least and the most that a path moves from one frame to the next, over what is `even`.
fn strides(path: &[f32], even: f32) -> (f32, f32) {
    assert!(path.len() > 10, "only {} frames", path.len());
    let strides = path.windows(2).map(|pair| (pair[1] - pair[0]) / even);
    strides.fold((f32::MAX, f32::MIN), |(least, most), it| (least.min(it), most.max(it)))
}

#[track_caller]
fn assert_even(path: &[f32], even: f32, within: f32, case: impl std::fmt::Debug) {
    let (least, most) = strides(path, even);
    assert!(least > 1.0 - within && most < 1.0 + within, "{case:?}: {least} to {most}");
}

#[test]
fn a_client_follows_an_overloaded_server_that_ticks_below_its_rate_and_recovers() {
    for true_rate in [29, 28, 27, 25, 20] {
        let mut rig = started(30, at(60), clear());
        for rate in [true_rate, 30] {
            rig.tick_period = ms(1000) / rate;
            let (change, settled) = (Race::run(&mut rig, 10), Race::run(&mut rig, 15));
            for race in [&change, &settled] {
                let least = strides(&race.pawn, 1.0).0.min(strides(&race.target, 1.0).0);
                assert!(least >= 0.0, "{true_rate} Hz, now {rate}: back by {least} m");
                assert_eq!((race.jumps, race.missed), (0, 0), "{true_rate} Hz, now {rate}");
            }
            let even = SPEED / 60.0 * rate as f32 / 30.0;
            assert_even(&settled.pawn, even, 0.1, (true_rate, rate));
            assert_even(&settled.target, even, 0.1, (true_rate, rate));
        }
    }
}

#[test]
fn an_overloaded_server_is_followed_through_jitter_and_loss() {
    let mut rig = started(30, FAST, rough());
    for rate in [20, 30, 25, 15, 28, 30] {
        rig.tick_period = ms(1000) / rate;
        let race = Race::run(&mut rig, 10);
        assert!(race.jumps == 0 && race.missed * 100 <= race.steps, "{rate}: {}", race.missed);
    }
}

#[test]
fn a_client_joins_an_overloaded_server_with_no_jump() {
    for rate in [25, 20, 15] {
        let mut rig = Rig::new(Server::builder(&protocol()));
        rig.tick_period = ms(1000) / rate;
        rig.connect(Client::builder(&protocol()), at(60), rough(), rate.into());
        assert_eq!(Race::run(&mut rig, 10).jumps, 0, "{rate} Hz");
    }
}

#[test]
fn a_host_that_is_overloaded_draws_slow_motion() {
    for true_rate in [29, 25, 20] {
        let mut host = Server::builder(&protocol()).build().unwrap();
        host.world_mut().add_local_player("").unwrap();
        host.world_mut().spawn_everywhere(Target::default()).unwrap();
        let (mut now, mut next_tick) = (Duration::ZERO, Duration::ZERO);
        for rate in [30, true_rate, 30] {
            let mut race = Race::default();
            for _ in 0..10 * 144 {
                if now >= next_tick {
                    host.receive(now).unwrap();
                    race.play(host.world_mut());
                    host.send(now).unwrap();
                    next_tick += ms(1000) / rate;
                }
                host.world_mut().set_frame_time(now);
                race.draw(host.world());
                now += ms(1000) / 144;
            }
            let even = SPEED / 144.0 * rate as f32 / 30.0;
            for path in [race.pawn, race.target] {
                assert!(strides(&path, even).0 >= 0.0);
                assert_even(&path[5 * 144..], even, 0.25, (true_rate, rate));
            }
        }
    }
}

#[test]
fn a_predicted_pawn_moves_evenly_at_any_tick_rate_and_refresh_rate() {
    for rate in [10, 30, 60, 64] {
        for fps in [59, 60, 61, 75, 144, 165] {
            let race = Race::run(&mut started(rate, at(fps), clear()), 5);
            assert_even(&race.pawn, SPEED / fps as f32, 0.1, (rate, fps));
        }
    }
}

#[test]
fn a_predicted_pawn_moves_evenly_with_an_input_delay() {
    for (rate, fps) in [(64, 60), (30, 144)] {
        let mut rig = started(rate, at(fps), clear());
        for delay in [2, 0] {
            rig.client(0).set_input_delay_ticks(delay);
            assert!(strides(&Race::run(&mut rig, 3).pawn, 1.0).0 >= 0.0);
            assert_even(&Race::run(&mut rig, 3).pawn, SPEED / fps as f32, 0.1, (rate, delay));
        }
    }
}

#[test]
fn a_predicted_pawn_moves_evenly_in_frames_that_only_draw() {
    let race = Race::run(&mut started(30, Pace { plays_every: 4, ..at(120) }, clear()), 5);
    assert_even(&race.pawn, SPEED / 120.0, 0.1, ());
}
