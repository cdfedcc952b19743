//! The README's figures that do not depend on timing, over shorter runs.

use football::measure::{Push, Rerun, Rockets, Scrum, Steady};
use football::{LocalSwitches, SharedSwitches};

const SEED: u64 = 1;
/// One round.
const TICKS: u32 = 300;

#[test]
fn a_lone_pusher_is_drawn_against_the_ball_and_not_in_it() {
    let [shared, own] = [true, false].map(|predicted_set| {
        Push::measure(SEED, TICKS, SharedSwitches { predicted_set, ..Default::default() }).unwrap()
    });
    assert!(shared.overlap_m <= 0.02 && shared.touching > 0.1, "{shared:?}");
    assert!(own.overlap_m > 0.1, "{own:?}");
}

#[test]
fn six_cars_that_hold_their_inputs_are_seldom_corrected() {
    let steady = Steady::measure(SEED, TICKS).unwrap();
    assert!(steady.corrected <= 0.01 && steady.cars_at_ball > 4.0, "{steady:?}");
}

#[test]
fn relayed_inputs_cut_the_corrections_in_a_scrum() {
    let [with, without] = [true, false].map(|relayed_inputs| {
        Scrum::measure(SEED, TICKS, SharedSwitches { relayed_inputs, ..Default::default() })
            .unwrap()
    });
    assert!(with.p95_m <= 0.33 * without.p95_m, "{with:?} against {without:?}");
}

#[test]
fn the_rerun_drill_has_reruns_of_its_length_to_time() {
    assert!(Rerun::measure(SEED, 2 * TICKS).unwrap().samples > 0);
}

#[test]
fn a_rocket_leaves_at_once_is_matched_in_place_and_is_seen_to_its_end() {
    let it = Rockets::measure(SEED, 30, LocalSwitches::default()).unwrap();
    assert_eq!((it.fired, it.shown_at_once, it.one_outcome), (30, 30, 30), "{it:?}");
    assert!(it.matched > 0 && it.moved_m < 0.05, "{it:?}");
    // A lost packet can hide one tick of a flight, and at point-blank range that is all of it.
    assert!(it.seen_to_the_end * 10 > it.watched * 9 && it.hung_frames < 0.2, "{it:?}");
    assert!(it.end_gap_m <= 1.0 && it.unseen_flight_m <= 1.0, "{it:?}");
}

#[test]
fn a_rocket_hangs_at_the_muzzle_without_events_at_the_render_time() {
    let switches = LocalSwitches { events_at_render_time: false, ..Default::default() };
    let it = Rockets::measure(SEED, 6, switches).unwrap();
    assert!(it.hung_frames > 1.0, "{it:?}");
}
