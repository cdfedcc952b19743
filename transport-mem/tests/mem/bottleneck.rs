use crate::support::*;
use repnet_transport_mem::Direction;

#[test]
fn datagrams_queue_at_the_rate_and_the_tail_is_dropped() {
    for direction in DIRECTIONS {
        // Each datagram takes 10 ms to pass, and three fit the queue.
        let mut link = Link::new(direction, perfect().bandwidth(10_000, 300).latency(ms(5)), 1);
        assert_eq!(link.step(0, 1..=5), []);
        let traffic = link.control.traffic(direction);
        assert_eq!((traffic.dropped_datagrams(), traffic.queue_delay()), (2, ms(30)));
        assert_eq!(link.arrivals(14), []);
        assert_eq!(link.control.traffic(direction).queue_delay(), ms(16));
        assert_eq!(link.arrivals(15), [1]);
        assert_eq!(link.arrivals(35), [2, 3]);
        assert_eq!(link.control.traffic(direction).queue_delay(), ms(0));
    }
}

#[test]
fn an_idle_bottleneck_saves_up_nothing() {
    let mut link = Link::new(Direction::Outgoing, perfect().bandwidth(10_000, 1000), 1);
    assert_eq!(link.step(5000, [1, 2]), []);
    assert_eq!(link.arrivals(5010), [1]);
}

#[test]
fn a_new_rate_applies_to_what_is_already_queued() {
    let mut link = Link::new(Direction::Outgoing, perfect().bandwidth(10_000, 1000), 1);
    link.step(0, 1..=4);
    link.control.set(perfect().bandwidth(1000, 1000)).unwrap();
    assert_eq!(link.arrivals(100), [1]);
    assert_eq!(link.control.traffic(Direction::Outgoing).queue_delay(), ms(300));
    link.control.set(perfect()).unwrap();
    assert_eq!(link.step(101, [5]), [2, 3, 4, 5]);
}

#[test]
fn a_clock_that_goes_backwards_does_not_stall_it() {
    let mut link = Link::new(Direction::Outgoing, perfect().bandwidth(10_000, 1000), 1);
    link.step(3_600_000, [1]);
    assert_eq!(link.step(0, [2]), []);
    assert_eq!(link.arrivals(20), [1, 2]);
}
