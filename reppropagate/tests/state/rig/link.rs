//! One connection: a sender, a receiver and a bad network between them.

use super::Client;
use repnet_netcore::{PacketNumber, Tick, Verdict};
use repnet_reppropagate::{
    Encoder, Intake, Receiver, ReceiverConfig, Registry, Room, Sender, Staged,
};
use std::collections::BTreeSet;

/// SplitMix64.
#[derive(Clone)]
pub(crate) struct Rng(pub u64);

impl Rng {
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (z ^ z >> 31) % bound
    }

    pub(crate) fn percent(&mut self, chance: u64) -> bool {
        self.below(100) < chance
    }

    pub(crate) fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len() as u64) as usize]
    }
}

/// Chances are in percent and times in ticks, each way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Faults {
    pub loss: u64,
    pub duplication: u64,
    pub delay: u64,
    pub jitter: u64,
    /// When a packet is given up. Zero allows for the longest round trip.
    pub timeout: u64,
}

impl Faults {
    pub(crate) const NONE: Self = Self { loss: 0, duplication: 0, delay: 0, jitter: 0, timeout: 0 };
    pub(crate) const BAD: Self =
        Self { loss: 20, duplication: 10, delay: 2, jitter: 4, timeout: 9 };
    pub(crate) const DEAD: Self = Self { loss: 100, ..Self::NONE };

    pub(crate) fn pick(rng: &mut Rng) -> Self {
        Self {
            loss: rng.pick(&[0, 5, 30]),
            duplication: rng.pick(&[0, 20]),
            delay: rng.pick(&[0, 1, 4]),
            jitter: rng.pick(&[0, 2, 8]),
            timeout: rng.pick(&[0, 0, 6]),
        }
    }

    pub(crate) fn delay(delay: u64) -> Self {
        Self { delay, ..Self::NONE }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Packet {
    pub number: u64,
    pub tick: Tick,
    pub chunk: Vec<u8>,
}

pub(crate) struct Peer {
    pub sender: Sender,
    pub receiver: Receiver,
    pub client: Client,
    pub faults: Faults,
    pub chunk_bytes: usize,
    pub allowance_bytes: Option<usize>,
    pub overhead_bytes: usize,
    /// The chance in percent that a packet which was taken is never reported, though later and
    /// earlier ones are.
    pub lost_acks: u64,
    pub staged: Staged,
    /// Every packet that was sent, lost or not.
    pub sent: Vec<Packet>,
    rng: Rng,
    down: Vec<(Tick, usize)>,
    /// Each report says that the client took this many of `taken`.
    up: Vec<(Tick, usize)>,
    taken: Vec<u64>,
    reported: usize,
    unjudged: BTreeSet<u64>,
}

impl Peer {
    pub(crate) fn new(registry: &Registry, seed: u64) -> Self {
        Self {
            sender: Sender::new(),
            receiver: Receiver::new(registry, ReceiverConfig::default()),
            client: Client::default(),
            faults: Faults::NONE,
            chunk_bytes: 1170,
            allowance_bytes: None,
            overhead_bytes: 0,
            lost_acks: 0,
            staged: Staged::default(),
            sent: vec![],
            rng: Rng(seed),
            down: vec![],
            up: vec![],
            taken: vec![],
            reported: 0,
            unjudged: BTreeSet::new(),
        }
    }

    pub(crate) fn room(&self) -> Room {
        Room::new(self.chunk_bytes)
            .allowance_bytes(self.allowance_bytes)
            .overhead_bytes(self.overhead_bytes)
    }

    pub(crate) fn sent_bytes(&self) -> usize {
        self.sent.iter().map(|packet| packet.chunk.len()).sum()
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.sender.is_settled() && self.down.is_empty()
    }

    fn arrivals(&mut self, now: Tick) -> Vec<Tick> {
        let copies = 1 + u64::from(self.rng.percent(self.faults.duplication));
        let Faults { loss, delay, jitter, .. } = self.faults;
        let mut arrival =
            |_| (!self.rng.percent(loss)).then(|| now + delay + self.rng.below(jitter + 1));
        (0..copies).filter_map(&mut arrival).collect()
    }

    pub(crate) fn send(&mut self, encoder: &Encoder, chunk: usize, now: Tick) {
        let number = self.sent.len();
        assert!((1..=self.chunk_bytes).contains(&encoder.chunk(chunk).len()));
        self.sender.sent(encoder, chunk, PacketNumber::new(number as u64));
        self.sent.push(Packet {
            number: number as u64,
            tick: now,
            chunk: encoder.chunk(chunk).to_vec(),
        });
        self.unjudged.insert(number as u64);
        let arrivals = self.arrivals(now);
        self.down.extend(arrivals.into_iter().map(|at| (at, number)));
    }

    /// Hands the client a packet, whatever the network did with it.
    pub(crate) fn deliver(&mut self, number: usize) {
        let packet = &self.sent[number];
        let intake = self.receiver.read(packet.tick, &packet.chunk, &mut self.client);
        match intake.unwrap() {
            Intake::Taken => self.taken.push(packet.number),
            _ => assert!(self.lost_acks > 0, "packet {number} was refused"),
        }
    }

    /// Delivers what is due in both directions, and gives up on what is overdue.
    pub(crate) fn exchange(&mut self, now: Tick) {
        let mut arrived: Vec<_> = self.down.extract_if(.., |(at, _)| *at <= now).collect();
        while !arrived.is_empty() {
            let next =
                if self.faults.jitter > 0 { self.rng.below(arrived.len() as u64) } else { 0 };
            self.deliver(arrived.remove(next as usize).1);
        }
        let arrivals = self.arrivals(now);
        self.up.extend(arrivals.into_iter().map(|at| (at, self.taken.len())));
        let reported = self.up.extract_if(.., |(at, _)| *at <= now).map(|(_, count)| count).max();
        while self.reported < reported.unwrap_or(0) {
            if self.lost_acks == 0 || !self.rng.percent(self.lost_acks) {
                self.judge(self.taken[self.reported], Verdict::Delivered);
            }
            self.reported += 1;
        }
        let Faults { delay, jitter, timeout, .. } = self.faults;
        let timeout = if timeout == 0 { 2 * (delay + jitter) + 2 } else { timeout };
        while let Some(&oldest) = self.unjudged.first()
            && now.since(self.sent[oldest as usize].tick) >= timeout
        {
            self.judge(oldest, Verdict::Lost);
        }
    }

    fn judge(&mut self, number: u64, verdict: Verdict) {
        if self.unjudged.remove(&number) {
            self.sender.verdict(PacketNumber::new(number), verdict);
        }
    }
}
