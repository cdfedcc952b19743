//! Trading reruns for input delay.

use crate::game::*;

/// A guest whose every frame is a rerun, since another's pawn moves by inputs that it is not told.
fn always_wrong(network: NetworkConditions) -> (Rink, Guest) {
    let mut rink = Rink::new(network, 2);
    let [ada, bob] = [0.0, 5.0].map(|y| rink.join([0.0, y]));
    rink.share(&[ada]);
    rink.rules(bob).push.force = 1;
    (rink, ada)
}

fn longest_rerun(rink: &mut Rink, guest: Guest) -> usize {
    rink.settle();
    rink.run(200);
    rink.rules(guest).reruns.iter().copied().max().unwrap()
}

/// How many frames pass between a push and the pawn's first move on its own client.
fn response(rink: &mut Rink, guest: Guest) -> usize {
    rink.rules(guest).push.force = 1;
    let path = rink.watch(guest, 20, |world| x(world, guest.pawn));
    path.iter().position(|&x| x > 0.0).unwrap()
}

#[test]
fn input_delay_shortens_reruns_by_as_many_ticks() {
    let [(full, at_once), (shorter, later)] = [0, 3].map(|delay| {
        let (mut rink, ada) = always_wrong(slow());
        rink.world(ada).set_input_delay_ticks(delay);
        assert_eq!(rink.world(ada).input_delay_ticks(), delay);
        (longest_rerun(&mut rink, ada), response(&mut rink, ada))
    });
    assert_eq!((full - shorter, at_once, later), (3, 0, 3));
}

#[test]
fn reruns_in_a_frame_are_capped_and_the_rest_becomes_delay() {
    let (mut rink, ada) = always_wrong(rough());
    assert!(longest_rerun(&mut rink, ada) > 6);
    rink.world(ada).set_rerun_limit_ticks(Some(4));
    assert!((1..=4).contains(&longest_rerun(&mut rink, ada)));
    let world = rink.world(ada);
    assert!(world.rerun_limit_ticks() == Some(4) && world.input_delay_ticks() > 2);
}

#[test]
fn a_delay_longer_than_the_round_trip_still_predicts() {
    let (mut rink, ada) = always_wrong(slow());
    rink.world(ada).set_input_delay_ticks(1000);
    rink.settle();
    assert!(rink.watch(ada, 20, |world| is_predicted(world, ada.pawn)).iter().all(|&it| it));
    assert!(response(&mut rink, ada) < 12);
}
