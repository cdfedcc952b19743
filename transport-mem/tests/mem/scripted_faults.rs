use crate::support::*;
use repnet_netcore::transport::Transport;
use repnet_transport_mem::Direction;
use std::time::Duration;

#[test]
fn a_partition_loses_what_is_sent_during_it() {
    for direction in DIRECTIONS {
        let mut link = Link::new(direction, perfect().latency(ms(10)), 1);
        link.step(0, [1]);
        link.control.set(perfect().loss(1.0)).unwrap();
        assert_eq!(link.step(10, 2..100), [1]);
        link.control.set(perfect()).unwrap();
        assert_eq!(link.step(20, [100]), [100]);
    }
}

#[test]
fn one_direction_can_be_cut_alone() {
    for (direction, expected) in DIRECTIONS.into_iter().zip([1, 0]) {
        let mut link = Link::new(direction, perfect(), 1);
        link.control.set_direction(Direction::Incoming, perfect().loss(1.0)).unwrap();
        assert_eq!(link.step(0, [1]).len(), expected);
    }
}

#[test]
fn chosen_datagrams_are_dropped_or_held_until_released() {
    for direction in DIRECTIONS {
        let mut link = Link::new(direction, perfect(), 1);
        link.control.drop_next(direction, 1);
        link.control.hold_next(direction, 2);
        assert_eq!(link.step(0, 1..=4), [4]);
        assert_eq!(link.step(1000, [5]), [5]);
        assert_eq!(link.control.release_held(direction), 2);
        assert_eq!(link.step(1000, [6]), [2, 3, 6]);
        assert_eq!(link.control.release_held(direction), 0);
        assert_eq!(link.control.traffic(direction).dropped_datagrams(), 1);
    }
}

#[test]
fn held_datagrams_can_be_swapped_and_repeated_whatever_the_conditions() {
    for direction in DIRECTIONS {
        let mut link = Link::new(direction, perfect().loss(1.0), 1);
        link.control.hold_next(direction, 2);
        assert_eq!(link.step(0, [1, 2]), []);
        let held = link.control.take_held(direction);
        for (peer, datagram) in [1, 0, 1].map(|index| held.get(index).unwrap()) {
            link.control.inject(direction, peer, datagram);
        }
        assert_eq!(link.arrivals(0), [2, 1, 2]);
    }
}

#[test]
fn a_wait_ends_when_a_delayed_datagram_is_due() {
    let mut link = Link::new(Direction::Incoming, perfect().latency(ms(1)), 1);
    link.step(0, [1]);
    link.client.wait(Duration::MAX).unwrap();
    assert_eq!(link.arrivals(1), [1]);
}
