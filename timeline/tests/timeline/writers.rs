//! Values that a client writes: their timing, and changes of writer.

use repnet_timeline::*;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(40);

fn rate() -> TickRate {
    TickRate::new(25)
}

fn pose(x: f64) -> Pose {
    Pose::new(Curve::Straight, [x, 0.0, 0.0, 0.0])
}

/// A writer moves by 1 in each tick, and write `n` takes `lateness(n)` ticks to come. Returns the
/// least and the most that a viewer's screen moves in a tick, once it has settled.
fn drawn_speeds(lateness: impl Fn(u64) -> u64) -> (f64, f64) {
    let (mut clock, mut trail, mut accepted) = (WriterClock::new(rate()), Trail::default(), 0);
    let (mut drawn, mut stamp) = (Vec::new(), clock.restart(Duration::ZERO, Tick::new(0)));
    for tick in (1..400).map(Tick::new) {
        let newest = (1..=tick.get()).rev().find(|&write| write + lateness(write) <= tick.get());
        if let Some(write) = newest.filter(|&write| write > accepted) {
            stamp = clock.schedule(TICK * (write - accepted) as u32, tick);
            accepted = write;
        }
        trail.set_stamp('x', Some(WriteStamp::new(stamp)));
        trail.receive(TrailUpdate::new(tick, Motion::default()), &[('x', accepted as f64)], rate());
        drawn.extend(trail.drawn('x', Moment::from(tick) - 1.0));
    }
    let speeds = drawn[100..].array_windows().map(|[before, after]| after - before);
    speeds.fold((f64::MAX, 0.0), |(least, most), speed| (speed.min(least), speed.max(most)))
}

#[test]
fn jitter_on_the_way_up_does_not_show() {
    let (least, most) = drawn_speeds(|write| [2, 5, 3, 2, 4, 2, 2][write as usize % 7]);
    assert!(least > 0.88 && most < 1.12, "from {least} to {most}");
}

#[test]
fn a_writer_is_credited_with_no_more_time_than_has_passed() {
    let (mut clock, start) = (WriterClock::new(rate()), Duration::from_secs(100));
    let mut credited = Duration::ZERO;
    for tick in 0..250 {
        // A new epoch must bring no new allowance.
        if tick % 5 == 0 {
            clock.restart(start + TICK * tick, Tick::new(tick.into()));
        }
        credited += clock.credit(Duration::MAX / 4, start + TICK * (tick + 1));
    }
    assert_eq!(credited, Duration::from_millis(10_250));
}

#[test]
fn an_honest_writer_is_credited_with_its_own_times_however_they_arrive() {
    let mut clock = WriterClock::new(rate());
    clock.restart(Duration::ZERO, Tick::new(0));
    for write in 1..100_u32 {
        assert_eq!(clock.credit(TICK, TICK * (write + 3).next_multiple_of(4)), TICK);
    }
}

#[test]
fn no_claim_moves_a_write_far_from_when_it_came() {
    for claimed in [Duration::ZERO, TICK * 7, Duration::MAX] {
        let mut clock = WriterClock::new(rate());
        for tick in (1..200).map(Tick::new) {
            let lead = clock.schedule(claimed, tick).since(tick);
            assert!((-1.0..=10.0).contains(&lead), "{claimed:?} leads by {lead}");
        }
    }
}

#[test]
fn a_stamp_gives_its_moment_at_any_tick() {
    for tick in [5, 1 << 27, 1 << 40] {
        let moment = Moment::from(Tick::new(tick)) - 0.25;
        let sent = WriteStamp::new(moment).to_bits();
        assert_eq!(WriteStamp::from_bits(sent).moment(Tick::new(tick + 3)), moment);
    }
}

#[test]
fn the_servers_own_value_is_drawn_after_writes_that_were_ahead_of_it() {
    let mut trail = Trail::default();
    let mut receive = |tick, at: Option<f64>, x: f64| {
        trail.set_stamp('x', at.map(|at| WriteStamp::new(Moment::from_ticks(at))));
        trail.receive(TrailUpdate::new(Tick::new(tick), Motion::default()), &[('x', x)], rate());
    };
    receive(10, Some(12.0), 1.0);
    receive(11, Some(13.0), 2.0);
    receive(12, None, 3.0);
    let drawn = [12.5, 13.0, 13.75, 40.0].map(|at| trail.drawn('x', Moment::from_ticks(at)));
    assert_eq!(drawn, [1.5, 2.0, 3.0, 3.0].map(Some));
}

#[test]
fn a_former_writers_screen_slows_down_and_never_goes_back() {
    let handover = Handover::giving_up(pose(6.0), pose(0.0), Duration::ZERO);
    let drawn =
        |tick: u32| handover.drawn(&pose(tick.saturating_sub(2).into()), TICK * tick).axes()[0];
    assert_eq!([0, 2, 8, 14, 15].map(drawn), [6.0, 6.0, 9.0, 12.0, 13.0]);
    assert_eq!(handover.drawn(&pose(0.0), Duration::from_secs(1)), pose(0.0), "if it never comes");
    assert!(handover.is_over(Duration::from_secs(1)) && !handover.is_over(TICK));
}

#[test]
fn a_new_writers_screen_catches_up() {
    let handover = Handover::taking(pose(0.0), pose(3.0), Duration::ZERO);
    let drawn = |ms| handover.drawn(&pose(3.0), Duration::from_millis(ms)).axes()[0];
    assert_eq!([0, 150, 300].map(drawn), [0.0, 1.5, 3.0]);
}
