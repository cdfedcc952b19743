//! A sender that always has more, on a 100 ms round trip. `--nocapture` prints the figures.

use super::support::*;

const FAST: u64 = 125_000;
const SLOW: u64 = 16_000;
const QUEUE_BYTES: usize = 128 << 10;

fn path() -> NetworkConditions {
    perfect().latency(ms(50))
}

/// What was sent in one tick, and the queueing delay after it.
struct Moment {
    bytes: usize,
    queueing: Duration,
}

struct Sender(Net);

impl Sender {
    fn new(ticks_per_second: u32, seed: u64) -> Self {
        let mut net = Net::new(ListenerConfig::default(), seed);
        net.tick = Duration::from_secs(1) / ticks_per_second;
        net.join(path());
        Self(net)
    }

    fn run(&mut self, down: NetworkConditions, span: Duration) -> Vec<Moment> {
        let net = &mut self.0;
        net.network().set_direction(Down, down).unwrap();
        let ticks = span.div_duration_f64(net.tick).round() as usize;
        let moment = |_| {
            let bytes = net.saturate();
            net.step();
            Moment { bytes, queueing: net.network().traffic(Down).queue_delay() }
        };
        (0..ticks).map(moment).collect()
    }

    fn rate(&self, moments: &[Moment]) -> f64 {
        let bytes: usize = moments.iter().map(|moment| moment.bytes).sum();
        bytes as f64 / (self.0.tick * moments.len() as u32).as_secs_f64()
    }
}

#[test]
fn a_slow_link_is_drained_within_6_s_and_its_recovery_is_used_within_10_s() {
    let (mut slowest_drain, mut slowest_recovery) = (Duration::ZERO, Duration::ZERO);
    let (mut worst_queueing, mut least_use) = (Duration::ZERO, f64::MAX);
    for (hertz, phase) in [20, 30, 60].into_iter().flat_map(|hz| (0..5).map(move |p| (hz, p))) {
        let mut sender = Sender::new(hertz, phase);
        let (second, tick) = (hertz as usize, sender.0.tick);
        let before = sender.run(path().bandwidth(FAST, QUEUE_BYTES), ms(3000 + 40 * phase));
        assert!(sender.rate(&before) > 98_000.0);

        let slow = sender.run(path().bandwidth(SLOW, QUEUE_BYTES), ms(30_000 + 1300 * phase));
        let last_high = slow.iter().rposition(|moment| moment.queueing >= ms(200)).unwrap();
        slowest_drain = slowest_drain.max(tick * (last_high as u32 + 1));
        let settled = &slow[6 * second..];
        worst_queueing = settled.iter().map(|m| m.queueing).fold(worst_queueing, Duration::max);
        least_use = least_use.min(sender.rate(settled) / SLOW as f64);

        let after = sender.run(path().bandwidth(FAST, QUEUE_BYTES), ms(13_000));
        let last_low = after.windows(second).rposition(|s| sender.rate(s) < 80_000.0).unwrap();
        slowest_recovery = slowest_recovery.max(tick * (last_low + 1 + second) as u32);
    }
    println!("queueing stays under 200 ms after {slowest_drain:.1?}");
    println!("after 6 s it is at most {worst_queueing:.0?}, using {:.0}%", least_use * 100.0);
    println!("each second has 80% of the budget after {slowest_recovery:.1?}");
    assert!(slowest_drain < ms(6000) && slowest_recovery < ms(10_000) && least_use > 0.8);
}

#[test]
fn random_loss_and_jitter_are_not_congestion() {
    let cases = [
        ("5% loss", path().loss(0.05), 98_000.0),
        ("20% loss, 30 ms jitter", path().loss(0.2).jitter(ms(30)), 90_000.0),
        ("150 ms jitter", path().jitter(ms(150)), 90_000.0),
    ];
    for (name, conditions, least) in cases {
        let rates = (0..4).map(|seed| {
            let mut sender = Sender::new(30, seed);
            sender.0.network().set(conditions.clone()).unwrap();
            let moments = sender.run(conditions.clone(), ms(30_000));
            sender.rate(&moments)
        });
        let rate = rates.fold(f64::MAX, f64::min);
        println!("{name}: {rate:.0} B/s");
        assert!(rate > least, "{name}: {rate}");
    }
}

#[test]
fn a_slow_link_is_drained_even_with_loss_and_jitter() {
    for seed in 0..5 {
        let (mut sender, rough) = (Sender::new(30, seed), path().loss(0.05).jitter(ms(20)));
        sender.0.network().set(rough.clone()).unwrap();
        sender.run(rough.clone().bandwidth(FAST, QUEUE_BYTES), ms(5000));
        let settled = sender.run(rough.bandwidth(SLOW, QUEUE_BYTES), ms(30_000)).split_off(8 * 30);
        let worst = settled.iter().map(|moment| moment.queueing).max().unwrap();
        assert!(
            worst < ms(400) && sender.rate(&settled) > 12_000.0,
            "{worst:?} {}",
            sender.rate(&settled)
        );
    }
}

#[test]
fn a_round_trip_that_wavers_by_a_slow_tick_is_not_congestion() {
    for hertz in [10, 15] {
        let mut sender = Sender::new(hertz, 1);
        sender.0.network().set(perfect()).unwrap();
        let latencies = [sender.0.tick - ms(1), sender.0.tick + ms(1)].repeat(10);
        let spell = |latency| sender.run(path().latency(latency), ms(1000));
        let moments: Vec<_> = latencies.into_iter().flat_map(spell).collect();
        assert!(sender.rate(&moments) > 95_000.0, "{hertz} Hz: {}", sender.rate(&moments));
    }
}

#[test]
fn a_longer_route_is_not_congestion_for_long() {
    let mut sender = Sender::new(30, 1);
    sender.run(path(), ms(2000));
    sender.run(path().latency(ms(250)), ms(5000));
    let later = sender.run(path().latency(ms(250)), ms(5000));
    assert!(sender.rate(&later) > 95_000.0, "{}", sender.rate(&later));
}

#[test]
fn a_bottleneck_that_drops_instead_of_queueing_lowers_the_rate() {
    let mut sender = Sender::new(30, 1);
    let policed = path().bandwidth(30_000, 2400);
    sender.run(policed.clone(), ms(5000));
    let later = sender.run(policed, ms(20_000));
    assert!((24_000.0..45_000.0).contains(&sender.rate(&later)), "{}", sender.rate(&later));
}

#[test]
fn a_delay_spike_leaves_a_light_sender_its_budget() {
    let mut net = Net::pair(ListenerConfig::default(), path(), 1);
    for tick in 0..150 {
        net.network().set(path().latency(ms(if tick < 60 { 50 } else { 150 }))).unwrap();
        net.send_down(Packet::new(&[0; 100]));
        net.step();
        assert_eq!(net.server_link(0).stats().rate_bytes_per_second, Some(100_000));
    }
}

/// A game that sends `bytes` in each tick, as far as the budget allows. Returns the longest queue.
fn play(net: &mut Net, bytes: usize, span: Duration) -> Duration {
    let (end, mut queueing) = (net.now + span, Duration::ZERO);
    while net.now < end {
        let (now, mut left) = (net.now, bytes);
        while left > 0 && net.server_link(0).allowance_bytes(now).unwrap() > 0 {
            let payload = vec![0; left.min(1000)];
            left -= payload.len();
            net.send_down(Packet::new(&payload));
        }
        net.step();
        net.verdicts();
        queueing = queueing.max(net.network().traffic(Down).queue_delay());
    }
    queueing
}

#[test]
fn a_quiet_game_has_its_whole_budget_soon_after_a_moment_of_delay() {
    let mut starved = Vec::new();
    for (hertz, bytes_per_second) in
        [(30, 6000), (30, 15_000), (30, 45_000), (60, 6000), (20, 9000), (60, 30_000)]
    {
        for (one_way, span) in [(100, 500), (200, 300), (200, 1000), (400, 700), (150, 3000)] {
            for phase in 0..3 {
                let mut net = Sender::new(hertz, phase).0;
                let bytes = bytes_per_second / hertz as usize;
                let moments = [(25, 1000 + 50 * phase), (one_way, span), (25, 500 + 2 * one_way)];
                for (latency, span) in moments {
                    net.network()
                        .set(perfect().latency(ms(latency)).jitter(ms(5 * phase)))
                        .unwrap();
                    play(&mut net, bytes, ms(span));
                }
                let rate = net.server_link(0).stats().rate_bytes_per_second.unwrap();
                if rate < 100_000 {
                    starved.push((hertz, bytes_per_second, one_way, span, phase, rate));
                }
            }
        }
    }
    assert_eq!(starved, []);
}

#[test]
fn a_game_that_is_within_its_budget_but_over_its_link_is_slowed() {
    for bytes_per_second in [17_000, 20_000, 26_000, 45_000, 70_000] {
        let (mut net, bytes) = (Sender::new(30, 1).0, bytes_per_second / 30);
        play(&mut net, bytes, ms(2000));
        net.network().set_direction(Down, path().bandwidth(SLOW, QUEUE_BYTES)).unwrap();
        play(&mut net, bytes, ms(6000));
        let queueing = play(&mut net, bytes, ms(20_000));
        println!("{bytes_per_second} B/s into {SLOW}: queueing is at most {queueing:.0?}");
        assert!(queueing < ms(250), "{bytes_per_second} B/s: {queueing:?}");
    }
}
