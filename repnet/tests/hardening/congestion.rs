//! A server that always has more to send, on a round trip of 100 ms.

use crate::support::*;

const QUEUE_BYTES: usize = 128 << 10;
const MBIT: u64 = 125_000;
const SLOW: u64 = 16_000;

fn path() -> NetworkConditions {
    perfect().latency(ms(50))
}

/// What the server sent in one tick, and the queueing delay after it.
struct Moment {
    bytes: u64,
    queueing: Duration,
}

struct Sender {
    net: Harness,
    client: ClientHandle,
    has_calls: bool,
}

impl Sender {
    /// It has 9 kB of new state in each tick, and perhaps a queue of reliable calls too.
    fn new(has_calls: bool, seed: u64) -> Self {
        let mut net = Harness::with_server(server().limits(limits(|of| of.queued_bytes = 200_000)))
            .network(path(), seed);
        let client = net.admit(client());
        (0..30).for_each(|_| _ = net.spawn(Blob(text(300))));
        Self { net, client, has_calls }
    }

    fn run(&mut self, down: NetworkConditions, ticks: usize) -> Vec<Moment> {
        let (net, client, piece) = (&mut self.net, self.client, text(10_000));
        net.link(client).set_direction(Down, down).unwrap();
        let moment = |_| {
            let stamp = format!("{:08}", net.server().tick().get());
            net.server().iter_mut::<Blob>().for_each(|(_, mut of)| of.0.replace_range(..8, &stamp));
            while self.has_calls && net.tell(client, Tell(0, piece.clone())).is_ok() {}
            let before = net.link(client).traffic(Down).offered_bytes();
            net.watch(client, 1);
            let traffic = net.link(client).traffic(Down);
            Moment { bytes: traffic.offered_bytes() - before, queueing: traffic.queue_delay() }
        };
        (0..ticks).map(moment).collect()
    }
}

fn rate(moments: &[Moment]) -> u64 {
    moments.iter().map(|moment| moment.bytes).sum::<u64>() * SECOND as u64 / moments.len() as u64
}

#[test]
fn a_link_that_slows_is_drained_within_6_s_and_its_recovery_is_used_within_10_s() {
    let (mut drain, mut recovery, mut least_used) = (0, 0, u64::MAX);
    for phase in 0..4 {
        let mut sender = Sender::new(phase % 2 == 1, phase as u64);
        let before = sender.run(path().bandwidth(MBIT, QUEUE_BYTES), 3 * SECOND + phase);
        assert!(rate(&before) > 95_000, "{}", rate(&before));

        let slow = sender.run(path().bandwidth(SLOW, QUEUE_BYTES), 20 * SECOND + 37 * phase);
        drain = drain.max(slow.iter().rposition(|moment| moment.queueing >= ms(200)).unwrap() + 1);
        least_used = least_used.min(rate(&slow[6 * SECOND..]));

        let after = sender.run(path().bandwidth(MBIT, QUEUE_BYTES), 13 * SECOND);
        let last_low = after.windows(SECOND).rposition(|second| rate(second) < 80_000).unwrap();
        recovery = recovery.max(last_low + 1 + SECOND);
    }
    println!("at 128 kbit/s queueing stays under 200 ms after {:.1?}", TICK * drain as u32);
    println!("it then sends at least {least_used} B/s of the link's {SLOW}");
    println!("back at 1 Mbit/s each second has 80,000 B after {:.1?}", TICK * recovery as u32);
    assert!(drain <= 6 * SECOND && recovery <= 10 * SECOND && least_used > SLOW * 8 / 10);
}

#[test]
fn random_loss_of_5_percent_is_not_congestion() {
    let rates = (0..2).map(|seed| {
        let (mut sender, lossy) = (Sender::new(seed == 1, seed), path().loss(0.05));
        sender.net.link(sender.client).set(lossy.clone()).unwrap();
        rate(&sender.run(lossy, 20 * SECOND))
    });
    let least = rates.min().unwrap();
    println!("at 5% loss it sends {least} B/s of its 100,000");
    assert!((80_000..=102_000).contains(&least));
}
