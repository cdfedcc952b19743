//! What takes too long to see in the real program.

use race::{Played, Race, TIME_LIMIT};
use repnet::testing::Harness;

#[test]
fn the_time_limit_runs_from_the_first_join() {
    let (mut net, mut race) = (Harness::new(&race::protocol().unwrap()), Race::default());
    let first_join = TIME_LIMIT * 2;
    assert!(!race.play(net.server(), first_join).unwrap());
    net.join();
    assert!(!race.play(net.server(), first_join).unwrap());
    net.join();
    assert!(!race.play(net.server(), first_join + TIME_LIMIT / 2).unwrap());
    assert!(race.play(net.server(), first_join + TIME_LIMIT).unwrap());
}

#[test]
fn a_restart_does_not_set_the_time_limit_back() {
    let server = || repnet::Server::builder(&race::protocol().unwrap()).save_local::<Played>();
    let (mut net, mut race) = (Harness::with_server(server()), Race::default());
    net.join();
    assert!(!race.play(net.server(), TIME_LIMIT).unwrap());
    race.pause(net.server(), TIME_LIMIT + TIME_LIMIT / 2).unwrap();
    let save = net.server_end().save().unwrap();
    net.restart(server().restore(save, 1));
    let mut race = Race::of(net.server()).unwrap();
    assert!(!race.play(net.server(), TIME_LIMIT / 4).unwrap());
    assert!(race.play(net.server(), TIME_LIMIT / 2).unwrap());
}
