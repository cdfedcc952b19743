//! Holds each fast path equal to its plain twin: the encoder's runs and reruns write the bytes that
//! staging one by one would, and the receiver's runs and batches apply what reading one by one would.

use crate::encoder::REPEATS;
use crate::*;
use oorandom::Rand32;
use std::collections::BTreeMap;

const ACTORS: u32 = 200;
const PEERS: usize = 4;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Body {
    at: [u32; 2],
    #[net(when = OwnerOnly)]
    fuel: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Crew {
    count: u8,
    name: String,
}

/// All that a client has been told of an actor.
#[derive(Clone, Debug, Default, PartialEq)]
struct Seen {
    body: Body,
    crew: Crew,
    told: (Tick, Tick, Facts),
}

#[derive(Default)]
struct Client {
    actors: BTreeMap<ActorIndex, Seen>,
    batched: usize,
}

impl Client {
    fn actor(&mut self, index: ActorIndex) -> &mut Seen {
        self.actors.get_mut(&index).unwrap()
    }
}

impl Replica for Client {
    fn spawn(&mut self, actor: ActorId, _: ComponentId) -> ActorIndex {
        let index = ActorIndex::new(actor.to_bits() as u32);
        self.actors.insert(index, Seen::default());
        index
    }

    fn update(&mut self, index: ActorIndex, update: &Update<'_>) -> Result<(), DecodeError> {
        let actor = self.actor(index);
        actor.told = (update.tick(), update.rested_until(), update.facts());
        update.components().try_for_each(|component| match component.id().row() {
            0 => component.apply(&mut actor.body, drop),
            _ => component.apply(&mut actor.crew, drop),
        })
    }

    fn update_batch(&mut self, batch: &Batch<'_>) -> Result<bool, DecodeError> {
        for (index, rested_until, facts) in batch.actors() {
            self.actor(index).told = (batch.tick(), rested_until, facts);
            self.batched += 1;
        }
        match batch.component().row() {
            0 => batch.apply(self, |client, index| &mut client.actor(index).body)?,
            _ => batch.apply(self, |client, index| &mut client.actor(index).crew)?,
        }
        Ok(true)
    }

    fn remove(&mut self, index: ActorIndex, _: ActorId, _: Removal) {
        self.actors.remove(&index);
    }
}

/// One connection, twice: first by the fast paths and then by the plain ones.
struct Peer {
    senders: [Sender; 2],
    ends: [(Receiver, Client); 2],
    room: Room,
    /// The chance of each fault of its link and of each change to what it holds.
    trouble: f32,
    packets: u64,
    chunks: Vec<(u64, PacketNumber, Tick, Vec<u8>)>,
    verdicts: Vec<(u64, PacketNumber, Verdict)>,
}

impl Peer {
    fn new(registry: &Registry, trouble: f32, dice: &mut Rand32) -> Self {
        let end = |is_plain| {
            let mut receiver = Receiver::new(registry, ReceiverConfig::default());
            receiver.is_plain = is_plain;
            (receiver, Client::default())
        };
        let mut senders = [Sender::new(), Sender::new()];
        senders[0].set_metering(true);
        let allowance = (trouble > 0.0 && dice.rand_range(0..2) == 0).then_some(400);
        let room = Room::new(dice.rand_range(100..1200) as usize).allowance_bytes(allowance);
        Self {
            senders,
            ends: [end(false), end(true)],
            room,
            trouble,
            packets: 0,
            chunks: vec![],
            verdicts: vec![],
        }
    }

    fn change_what_it_holds(&mut self, source: &Source, now: u64, dice: &mut Rand32) {
        // Some connections get pages that are equal but for two actors.
        let mut rows = Vec::from_iter((0..ACTORS).map(ActorIndex::new));
        rows.swap(100, 100 + dice.rand_range(0..2) as usize);
        for row in rows {
            let roll = if now > 0 && dice.rand_float() < self.trouble / 10.0 {
                dice.rand_range(0..4)
            } else {
                4
            };
            for sender in &mut self.senders {
                match roll {
                    0 => sender.leave(source, row, Removal::OutOfRelevancy),
                    1 => sender.enter(source, row, Facts::new().owner(true)),
                    2 => sender.require(source, row),
                    _ if roll == 3 || now == 0 => sender.enter(source, row, Facts::new()),
                    _ => {}
                }
            }
        }
    }

    /// Returns the bytes that it has staged.
    fn send(
        &mut self,
        source: &Source,
        encoders: &mut [Encoder; 2],
        now: u64,
        dice: &mut Rand32,
    ) -> usize {
        let staged = [0, 1]
            .map(|twin| self.senders[twin].stage(source, &mut encoders[twin], self.room, |_| 1.0));
        assert_eq!((staged[0], encoders[0].chunk_count()), (staged[1], encoders[1].chunk_count()));
        for chunk in 0..encoders[0].chunk_count() {
            assert_eq!(encoders[0].chunk(chunk), encoders[1].chunk(chunk));
            self.packets += 1;
            let packet = PacketNumber::new(self.packets);
            (0..2).for_each(|twin| self.senders[twin].sent(&encoders[twin], chunk, packet));
            let delay = if dice.rand_float() < self.trouble { dice.rand_range(1..4) } else { 0 };
            if dice.rand_float() < self.trouble {
                self.verdicts.push((now + 3, packet, Verdict::Lost));
            } else {
                self.chunks.push((
                    now + u64::from(delay),
                    packet,
                    Tick::new(now),
                    encoders[0].chunk(chunk).to_vec(),
                ));
            }
        }
        staged[0].bytes()
    }

    fn deliver(&mut self, now: u64, ack_ticks: u64) {
        for (_, packet, tick, chunk) in self.chunks.extract_if(.., |chunk| chunk.0 <= now) {
            let intakes = self
                .ends
                .each_mut()
                .map(|(receiver, client)| receiver.read(tick, &chunk, client).unwrap());
            assert_eq!(intakes[0], intakes[1]);
            assert_eq!(self.ends[0].1.actors, self.ends[1].1.actors);
            let verdict =
                if intakes[0] == Intake::Taken { Verdict::Delivered } else { Verdict::Lost };
            self.verdicts.push((now + ack_ticks, packet, verdict));
        }
        for (_, packet, verdict) in self.verdicts.extract_if(.., |verdict| verdict.0 <= now) {
            self.senders.iter_mut().for_each(|sender| sender.verdict(packet, verdict));
        }
    }
}

/// Returns how many updates came in batches.
fn play(seed: u64) -> usize {
    let dice = &mut Rand32::new(seed);
    let encoding = if seed % 3 == 2 { Encoding::Fast } else { Encoding::Compact };
    let registry = Registry::builder().encoding(encoding).component::<Body>();
    let registry = registry.component::<Crew>().build().unwrap();
    let ids: Vec<_> = registry.ids().collect();
    let mut source = Source::new(&registry, SourceConfig::default());
    let mut encoders = [Encoder::new(), Encoder::new()];
    encoders[1].is_plain = true;
    let mut peers: [_; PEERS] =
        [0.0, 0.0, 0.02, 0.2].map(|trouble| Peer::new(&registry, trouble, dice));
    let mut actors = vec![Seen::default(); ACTORS as usize];
    // The widest steps make items that are too long for one write or one peek.
    let stride = [4, 300, 1 << 22, 1 << 27][seed as usize % 4];
    let (rests, ack_ticks, mut bytes) =
        (dice.rand_float() / 10.0, dice.rand_range(0..4).into(), [0; PEERS]);

    for now in 0..50 {
        source.begin(Tick::new(now));
        for (actor, row) in actors.iter_mut().zip((0..).map(ActorIndex::new)) {
            if now == 0 {
                source.spawn(row, ActorId::from_bits(row.get().into()), ids[0]);
            } else if dice.rand_float() < rests {
                continue;
            }
            // A speed of its own, which a forecast takes out.
            let speed = if seed % 3 == 1 { 100 * row.get() } else { 0 };
            let step = |at: u32| at.wrapping_add(speed + dice.rand_range(0..stride));
            actor.body.at = actor.body.at.map(step);
            match dice.rand_range(0..100) {
                0 => actor.body.fuel ^= 1,
                1 | 2 => actor.crew.count ^= 1,
                3 => actor.crew.name = "x".repeat(dice.rand_range(0..300) as usize),
                _ => {}
            }
            source.capture(row, ids[0], &mut actor.body);
            if row.get() >= ACTORS * 2 / 3 {
                source.capture(row, ids[1], &mut actor.crew);
            }
        }
        source.commit();
        for (peer, bytes) in peers.iter_mut().zip(&mut bytes) {
            peer.change_what_it_holds(&source, now, dice);
            *bytes += peer.send(&source, &mut encoders, now, dice);
            peer.deliver(now, ack_ticks);
        }
    }

    for (peer, bytes) in peers.iter().zip(bytes) {
        let metered = || peer.senders[0].metered();
        assert_eq!(metered().map(|(_, bits)| bits).sum::<u64>(), 8 * bytes as u64);
        assert!(metered().all(|(part, _)| part != ChunkPart::Unknown));
        assert_eq!(peer.ends[1].1.batched, 0);
    }
    let held = peers[0].ends[0].1.actors.values().take(ACTORS as usize * 2 / 3);
    assert!(
        held.map(|seen| seen.body.at)
            .eq(actors[..ACTORS as usize * 2 / 3].iter().map(|actor| actor.body.at))
    );
    peers.iter().map(|peer| peer.ends[0].1.batched).sum()
}

#[test]
fn the_fast_paths_give_what_the_plain_ones_do() {
    let batched: usize = (0..24).map(play).sum();
    assert!(batched > 10_000 && REPEATS.get() > 100, "{batched} batched, {} reruns", REPEATS.get());
}
