use crate::support::*;
use repnet_netcore::transport::Transport;
use repnet_transport_mem::{Direction, NetworkConditions};

const COUNT: u32 = 10_000;

/// What arrives, in the end, of `COUNT` datagrams sent at once.
fn outcome(direction: Direction, conditions: NetworkConditions, seed: u64) -> Vec<u32> {
    let mut link = Link::new(direction, conditions, seed);
    [link.step(0, 0..COUNT), link.arrivals(1000)].concat()
}

fn assert_near(measured: f64, expected: f64) {
    assert!((measured / expected - 1.0).abs() < 0.1, "{measured} is not near {expected}");
}

#[test]
fn latency_is_exact_and_keeps_the_order() {
    for direction in DIRECTIONS {
        let mut link = Link::new(direction, perfect().latency(ms(50)), 1);
        assert_eq!(link.step(0, [1, 2, 3]), []);
        assert_eq!(link.step(49, [4]), []);
        assert_eq!(link.arrivals(50), [1, 2, 3]);
        assert_eq!(link.arrivals(99), [4]);
    }
}

#[test]
fn jitter_spreads_arrivals_evenly_after_the_latency() {
    for direction in DIRECTIONS {
        let mut link = Link::new(direction, perfect().latency(ms(50)).jitter(ms(40)), 1);
        assert_eq!([link.step(0, 0..COUNT), link.arrivals(49)].concat(), []);
        let quarters = [60, 70, 80, 90].map(|at_ms| link.arrivals(at_ms));
        quarters.iter().for_each(|it| assert_near(it.len() as f64, f64::from(COUNT) / 4.0));
        assert_eq!(quarters.concat().len(), COUNT as usize);
        assert!(!quarters[0].is_sorted());
    }
}

#[test]
fn loss_duplicates_and_reordering_happen_at_their_rates() {
    for direction in DIRECTIONS {
        let lossy = outcome(direction, perfect().loss(0.2), 1);
        assert_near(f64::from(COUNT) - lossy.len() as f64, 2000.0);
        assert!(lossy.is_sorted());
        let repeated = outcome(direction, perfect().duplicates(0.2), 1);
        assert_near(repeated.windows(2).filter(|pair| pair[0] == pair[1]).count() as f64, 2000.0);
        let reordered = outcome(direction, perfect().reordering(0.2), 1);
        let in_order = reordered.windows(2).take_while(|pair| pair[0] < pair[1]).count();
        assert_near((reordered.len() - in_order) as f64, 2000.0);
        assert_eq!(reordered.len(), COUNT as usize);
    }
}

#[test]
fn bursts_have_their_mean_length() {
    let arrived = outcome(Direction::Outgoing, perfect().burst_loss(0.05, 4), 1);
    let gaps = arrived.windows(2).map(|pair| pair[1] - pair[0] - 1);
    let bursts: Vec<_> = gaps.filter(|&lost| lost > 0).collect();
    // One burst in twenty runs straight into the next.
    assert_near(f64::from(bursts.iter().sum::<u32>()) / bursts.len() as f64, 4.0 / 0.95);
    assert_near(bursts.len() as f64 / arrived.len() as f64, 0.05);
}

#[test]
fn a_full_send_takes_a_prefix_and_loses_nothing() {
    let mut link = Link::new(Direction::Outgoing, perfect().full(0.5), 1);
    let mut short_sends = 0;
    for _ in 0..1000 {
        let taken = link.client.send(NOW, &numbered(link.server.address(), 0..4, 4)).unwrap();
        assert!(link.arrivals(0).into_iter().eq(0..taken as u32));
        short_sends += u32::from(taken < 4);
    }
    assert_near(short_sends.into(), 500.0);
    link.control.set(perfect().full(1.0)).unwrap();
    assert_eq!(link.step(0, 0..100), []);
}

#[test]
fn the_seed_decides_the_run() {
    let conditions = perfect().loss(0.1).jitter(ms(30)).duplicates(0.1);
    let run = |direction, seed| outcome(direction, conditions.clone(), seed);
    let first = run(Direction::Outgoing, 1);
    assert!(first == run(Direction::Outgoing, 1));
    assert!(first != run(Direction::Outgoing, 2));
    assert!(first != run(Direction::Incoming, 1));
}

#[test]
fn the_counters_add_up() {
    for direction in DIRECTIONS {
        for conditions in [perfect(), perfect().loss(0.3)] {
            let mut link = Link::new(direction, conditions, 1);
            let arrived = link.step(0, 0..1000).len() as u64;
            let (traffic, lost) = (link.control.traffic(direction), 1000 - arrived);
            assert_eq!((traffic.offered_datagrams(), traffic.offered_bytes()), (1000, 100_000));
            assert_eq!((traffic.dropped_datagrams(), traffic.dropped_bytes()), (lost, lost * 100));
            assert_eq!(traffic.delivered_datagrams(), arrived);
            assert_eq!(traffic.delivered_bytes(), arrived * 100);
        }
    }
}
