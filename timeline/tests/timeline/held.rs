use repnet_timeline::{
    Blend, Curve, Handover, Held, Moment, Motion, Pose, RecordedActors, Recorder, Tick, TickRate,
    Track, Trail, TrailUpdate,
};
use std::time::Duration;

fn pose(curve: Curve, number: f64) -> Pose {
    Pose::new(curve, [number, 0.0, 0.0, 0.0])
}

#[test]
fn a_held_value_stays_until_the_next_and_is_not_extrapolated() {
    let mut track = Track::new(30).extrapolating(3.0);
    for (tick, x, stance) in [(1, 0.0, "standing"), (3, 4.0, "prone")] {
        track.push(Tick::new(tick), (x, Held(stance)));
    }
    let at = |ticks| track.at(Moment::from_ticks(ticks)).map(|(x, Held(stance))| (x, stance));
    let expected = [(3.5, "standing"), (4.0, "prone"), (10.0, "prone")];
    assert_eq!([2.75, 3.0, 9.0].map(at), expected.map(Some));
}

#[test]
fn only_the_bits_of_a_held_pose_count() {
    let [nan, zero, minus] = [f64::NAN, 0.0, -0.0].map(|number| pose(Curve::Held, number));
    assert!(nan.can_blend() && nan.blend(&zero, 0.99) == nan && zero.blend(&minus, 1.0) == minus);
}

/// Its place is the tick, and its stance changes in every seventh.
#[derive(Default)]
struct Walker {
    values: Vec<(char, Pose)>,
    trail: Trail<char, Pose>,
    motion: Motion,
}

impl RecordedActors<(), char, Pose> for Walker {
    fn values(&self, (): (), values: &mut Vec<(char, Pose)>) {
        values.extend(&self.values);
    }

    fn trail(&mut self, (): ()) -> Option<&mut Trail<char, Pose>> {
        Some(&mut self.trail)
    }

    fn set_motion(&mut self, (): (), motion: Motion) {
        self.motion = motion;
    }
}

#[test]
fn a_change_between_two_updates_is_drawn_at_its_own_tick() {
    let (mut walker, mut recorder, mut received) =
        <(Walker, Recorder<_, _, _>, Trail<_, _>)>::default();
    let rate = TickRate::new(30);
    // Past the tick at which 16 bits wrap.
    for tick in 65_400..65_600 {
        let stance = pose(Curve::Held, (tick / 7) as f64);
        walker.values = vec![('x', pose(Curve::Straight, tick as f64)), ('s', stance)];
        recorder.touch(());
        recorder.end_tick(&mut walker, Tick::new(tick), rate, Duration::from_secs(1));
        if tick % 4 == 0 {
            received.receive(
                TrailUpdate::new(Tick::new(tick), walker.motion),
                &walker.values,
                rate,
            );
        }
        if tick > 65_410 {
            let render_time = Moment::from_ticks(tick as f64 - 4.3);
            let [x, stance] = ['x', 's'].map(|key| received.drawn(key, render_time).unwrap());
            assert_eq!(stance.axes()[0], (x.axes()[0] / 7.0).floor(), "in tick {tick}");
            assert_eq!(walker.trail.at('s', Moment::from_ticks(x.axes()[0])), Some(stance));
        }
    }
}

#[test]
fn a_held_value_that_changes_hands_does_not_go_back() {
    let [first, second, third] = [1.0, 2.0, 3.0].map(|number| pose(Curve::Held, number));
    let ms = Duration::from_millis;
    let former = Handover::giving_up(third, first, ms(0));
    let drawn = [(first, 0), (second, 200), (first, 500), (first, 600), (second, 300)];
    let drawn = drawn.map(|(followed, at)| former.drawn(&followed, ms(at)));
    assert_eq!(drawn, [third, third, third, first, second]);

    let new = Handover::taking(first, second, ms(0));
    let drawn = [(second, 100), (second, 200), (third, 100)];
    assert_eq!(drawn.map(|(followed, at)| new.drawn(&followed, ms(at))), [first, second, third]);
}

#[test]
fn a_value_that_joins_an_actor_is_drawn_as_far_in_the_past_as_the_others() {
    let (mut trail, moving) = (Trail::default(), Motion::new(true, 0, 0));
    for tick in (0..=220).step_by(5) {
        let values = [('x', tick as f64), ('y', tick as f64)];
        let update = TrailUpdate::new(Tick::new(tick), moving);
        trail.receive(update, &values[..if tick < 200 { 1 } else { 2 }], TickRate::new(30));
    }
    let drawn = ['x', 'y'].map(|key| trail.drawn(key, Moment::from_ticks(212.0)));
    assert_eq!(drawn, [Some(208.0); 2]);
}

#[test]
fn whatever_tick_a_server_names_a_change_is_drawn_between_its_two_updates() {
    for named in [0, 9, 10, 15, 20, 21, u16::MAX] {
        let mut trail = Trail::default();
        for (tick, switched_at, stance) in [(10, 1, 'a'), (20, named, 'b')] {
            let motion = Motion::new(true, 0, 0).with_switched_at(Some(switched_at));
            let update = TrailUpdate::new(Tick::new(tick), motion);
            trail.receive(update, &[((), Held(stance))], TickRate::new(30));
        }
        let drawn = [10.9, 20.0].map(|ticks| trail.at((), Moment::from_ticks(ticks)));
        assert_eq!(drawn, [Some(Held('a')), Some(Held('b'))], "{named}");
    }
}
