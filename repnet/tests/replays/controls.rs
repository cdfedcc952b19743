//! Pausing, speed, and a game that is not ready.

use crate::support::*;
use crate::zoo::{self, Flat};
use repnet::Warning;
use repnet::prelude::*;
use repnet::replay::{Playback, ReplayError};
use std::time::Duration;

/// Ticks 1 to 300, in each of which the health of `actors` changes.
fn ten_seconds(actors: usize) -> Playback<File> {
    let mut net = recording_zoo();
    (0..actors).for_each(|_| _ = net.server().spawn(Flat::default()).unwrap());
    for tick in 1..=300 {
        net.server().iter_mut::<Flat>().for_each(|(_, mut flat)| flat.health = (tick % 100) as u8);
        net.tick();
    }
    play(&zoo::protocol(), &finish(&mut net))
}

fn tick_at(playback: &mut Playback<File>, milliseconds: u64) -> u64 {
    playback.advance(Duration::from_millis(milliseconds)).unwrap();
    playback.world().tick().get()
}

#[test]
fn it_plays_at_the_recorded_rate_whatever_the_frame_rate() {
    for frames_per_second in [7, 30, 144] {
        let mut playback = ten_seconds(1);
        for frame in 0..=frames_per_second * 3 {
            playback.advance(Duration::from_secs(frame.into()) / frames_per_second).unwrap();
            assert_eq!(
                playback.world().tick().get(),
                1 + u64::from(frame * 30 / frames_per_second)
            );
        }
    }
}

#[test]
fn it_pauses_changes_speed_and_stops_at_the_end() {
    let mut playback = ten_seconds(1);
    assert_eq!([5000, 6000].map(|now| tick_at(&mut playback, now)), [1, 31]);
    playback.set_paused(true);
    assert_eq!(tick_at(&mut playback, 6500), 31);
    step(&mut playback);
    playback.set_paused(false);
    playback.set_speed(0.1).unwrap();
    assert_eq!(tick_at(&mut playback, 7500), 35);
    playback.set_speed(4.0).unwrap();
    assert_eq!([8000, 60_000, 100].map(|now| tick_at(&mut playback, now)), [95, 215, 215]);
    assert!(!playback.is_finished());
    assert_eq!(tick_at(&mut playback, 1100), 300);
    assert!(playback.is_finished());
    seek(&mut playback, 10);
    assert_eq!(tick_at(&mut playback, 1200), 22);
}

#[test]
fn a_wrong_speed_or_tick_is_refused_and_changes_nothing() {
    let mut playback = ten_seconds(1);
    for speed in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(playback.set_speed(speed), Err(ReplayError::InvalidSpeed { .. })));
    }
    let error = playback.seek(Tick::new(301)).unwrap_err();
    assert_eq!(error.to_string(), "the replay has ticks 1 to 300, and not 301");
    assert_eq!([0, 1000].map(|now| tick_at(&mut playback, now)), [1, 31]);
}

#[test]
fn the_changes_of_a_seek_are_flagged_as_initial() {
    let flags = |events: Vec<Event>| {
        Vec::from_iter(events.iter().map(|event| match event {
            Event::Changed(of) => (of.is_initial(), *of.new_value::<u8>().unwrap()),
            other => panic!("{other:?}"),
        }))
    };
    let mut playback = ten_seconds(1);
    events(playback.world_mut());
    assert_eq!(flags(seek(&mut playback, 250)), [(true, 50)]);
    assert_eq!(flags(step(&mut playback)), [(false, 51)]);
    assert_eq!(flags(seek(&mut playback, 51)), []);
}

#[test]
fn it_waits_for_a_game_that_does_not_poll() {
    let mut playback = ten_seconds(250);
    while playback.step().unwrap() {}
    assert_eq!(playback.world().tick().get(), 262);
    let events = events(playback.world_mut());
    assert!(matches!(events.last(), Some(Event::Warning(Warning::EventsNotPolled { .. }))));
    assert_eq!(step(&mut playback).len(), 250);
}

#[test]
fn slow_motion_is_interpolated_but_not_across_a_teleport_or_a_seek() {
    #[derive(Replicate, Clone, Default)]
    struct Ball(#[net(step = 0.01, interpolate)] f32);

    let protocol = Protocol::builder("ball").component::<Ball>().build().unwrap();
    let mut net = recording(Server::builder(&protocol).ticks_per_second(10));
    let ball = net.server().spawn_everywhere(Ball(0.0)).unwrap().id();
    for place in [0.0, 0.0, 4.0, 8.0, 100.0, 104.0] {
        net.server().get_mut::<Ball>(ball).unwrap().0 = place;
        if place == 100.0 {
            net.server().actor_mut(ball).unwrap().mark_teleport();
        }
        net.tick();
    }
    let mut playback = play(&protocol, &finish(&mut net));
    playback.set_speed(0.1).unwrap();
    let drawn = |playback: &Playback<File>| playback.world().interpolated::<Ball>(ball).unwrap().0;
    let frames = (0..12).map(|frame| {
        tick_at(&mut playback, frame * 500);
        drawn(&playback)
    });
    assert_eq!(Vec::from_iter(frames), [0., 0., 0., 0., 0., 2., 4., 6., 8., 8., 104., 104.]);
    seek(&mut playback, 3);
    assert_eq!(drawn(&playback), 4.0);
}

#[test]
fn a_stance_is_drawn_with_its_place_and_a_withheld_field_does_not_slide_in() {
    #[derive(Replicate, Clone, Default)]
    struct Scout {
        #[net(interpolate)]
        x: f32,
        #[net(interpolate)]
        stance: String,
        #[net(interpolate, when = Custom, reset)]
        cover: f32,
    }

    let protocol = Protocol::builder("scout").component::<Scout>().build().unwrap();
    let scout = |x: f32| Scout { x, stance: format!("stance {}", x as u8 / 3), cover: 100.0 };
    let mut net = recording(Server::builder(&protocol).ticks_per_second(10));
    let id = net.server().spawn_everywhere(scout(0.0)).unwrap().id();
    for x in 0..12 {
        let mut actor = net.server().actor_mut(id).unwrap();
        actor.insert(scout(x as f32)).unwrap().set_custom((4..8).contains(&x)).unwrap();
        net.tick();
    }
    let mut playback = play(&protocol, &finish(&mut net));
    playback.set_speed(0.1).unwrap();
    let drawn = |playback: &Playback<File>| playback.world().interpolated::<Scout>(id).unwrap();
    let mut frames = Vec::from_iter((0..40).map(|frame| {
        tick_at(&mut playback, frame * 250);
        drawn(&playback)
    }));
    let mut covers = Vec::from_iter(frames.iter().map(|frame| frame.cover));
    covers.dedup();
    assert_eq!(covers, [0.0, 100.0, 0.0]);
    seek(&mut playback, 4);
    frames.push(drawn(&playback));
    assert!(frames.iter().any(|frame| frame.x.fract() != 0.0));
    frames.iter().for_each(|it| assert_eq!(it.stance, scout(it.x).stance, "at {}", it.x));
}
