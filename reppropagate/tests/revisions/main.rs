//! Sources and receivers of different revisions.

mod builds;

use builds::{AURA, BUILDS, Build, Client, DEFAULT, GEAR, SINCE, Values};
use oorandom::Rand32;
use repnet_reppropagate::*;

const ACTORS: usize = 40;

struct Peer {
    sender: Sender,
    receiver: Receiver,
    client: Client,
    sent_bytes: usize,
    /// Each with the tick at which it arrives, and that at which it was staged.
    in_flight: Vec<(u64, PacketNumber, Tick, Vec<u8>)>,
    verdicts: Vec<(u64, PacketNumber, Verdict)>,
}

/// A server of one build, with two clients of each, which share an encoder.
struct Game {
    build: &'static Build,
    registry: Registry,
    source: Source,
    encoder: Encoder,
    peers: Vec<Peer>,
    actors: Vec<Values>,
    /// The actors at each tick.
    history: Vec<Vec<Values>>,
    dice: Rand32,
    is_lossy: bool,
    packets: u64,
}

impl Game {
    fn new(build: &'static Build, seed: u64) -> Self {
        let registry = (build.registry)();
        let peers = BUILDS.iter().chain(&BUILDS).map(|own| {
            let (revision, registry) = (own.revision.min(build.revision), (own.registry)());
            let receiver = Receiver::new(&registry.at_revision(revision), Default::default());
            let mut sender = Sender::new();
            sender.set_revision(revision);
            sender.set_metering(true);
            let client = Client { build: own, registry, copies: Default::default() };
            Peer { sender, receiver, client, sent_bytes: 0, in_flight: vec![], verdicts: vec![] }
        });
        Self {
            build,
            source: Source::new(&registry, SourceConfig::default()),
            registry,
            encoder: Encoder::new(),
            peers: peers.collect(),
            actors: vec![[Some(1); SINCE.len()]; ACTORS],
            history: vec![],
            dice: Rand32::new(seed),
            is_lossy: false,
            packets: 0,
        }
    }

    fn kind(&self, actor: usize) -> ComponentId {
        let named = |name| self.registry.ids().find(|&id| self.registry.name(id) == name);
        named("Aura").filter(|_| actor % 2 == 1).or(named("Body")).unwrap()
    }

    fn tick(&mut self) {
        let now = self.history.len() as u64;
        self.source.begin(Tick::new(now));
        for (actor, values) in self.actors.iter().enumerate() {
            let row = ActorIndex::new(actor as u32);
            if now == 0 {
                self.source.spawn(row, ActorId::from_bits(actor as u64 + 1), self.kind(actor));
            }
            (self.build.capture)(&mut self.source, &self.registry, row, values);
        }
        self.source.commit();
        self.history.push(self.actors.clone());
        (0..self.peers.len()).for_each(|peer| self.exchange(peer, now));
        (0..self.peers.len()).for_each(|peer| self.check(peer));
    }

    fn exchange(&mut self, peer: usize, now: u64) {
        let (Peer { sender, receiver, client, sent_bytes, in_flight, verdicts }, dice) =
            (&mut self.peers[peer], &mut self.dice);
        for actor in (0..ACTORS as u32).filter(|_| now == 0) {
            sender.enter(&self.source, ActorIndex::new(actor), Facts::new());
        }
        let room = Room::new(200)
            .allowance_bytes(self.is_lossy.then(|| dice.rand_range(50..900) as usize));
        sender.stage(&self.source, &mut self.encoder, room, |_| 1.0);
        for chunk in 0..self.encoder.chunk_count() {
            self.packets += 1;
            let (packet, bytes) = (PacketNumber::new(self.packets), self.encoder.chunk(chunk));
            sender.sent(&self.encoder, chunk, packet);
            *sent_bytes += bytes.len();
            match if self.is_lossy { dice.rand_range(0..5) } else { 0 } {
                4 => verdicts.push((now + 7, packet, Verdict::Lost)),
                delay => {
                    in_flight.push((now + u64::from(delay), packet, Tick::new(now), bytes.into()))
                }
            }
        }
        for (_, packet, tick, bytes) in in_flight.extract_if(.., |due| due.0 <= now) {
            assert_eq!(receiver.read(tick, &bytes, client).unwrap(), Intake::Taken);
            verdicts.push((now + 2, packet, Verdict::Delivered));
        }
        for (_, packet, verdict) in verdicts.extract_if(.., |due| due.0 <= now) {
            sender.verdict(packet, verdict);
        }
    }

    /// What a client is to have of an actor with these values.
    fn expected(&self, client: &Client, values: &Values) -> Values {
        let (own, spoken) = (client.build.revision, client.build.revision.min(self.build.revision));
        std::array::from_fn(|field| {
            let has_component = !AURA.contains(&field) || spoken >= 2;
            let value = values[field].filter(|_| has_component && SINCE[field] <= own);
            value.map(|value| if SINCE[field] <= spoken { value } else { DEFAULT })
        })
    }

    /// Each copy is what the server had at the copy's tick.
    fn check(&self, peer: usize) {
        let client = &self.peers[peer].client;
        for (&actor, (_, tick, values)) in &client.copies.actors {
            let expected = self.expected(client, &self.history[tick.get() as usize][actor]);
            assert_eq!(*values, expected, "actor {actor} on peer {peer} at {tick}");
        }
    }

    fn settle(&mut self) {
        self.is_lossy = false;
        (0..20).for_each(|_| self.tick());
        for Peer { client, sender, .. } in &self.peers {
            assert!(sender.is_settled());
            let copies = Vec::from_iter(client.copies.actors.values().map(|copy| copy.2));
            assert_eq!(
                copies,
                Vec::from_iter(self.actors.iter().map(|it| self.expected(client, it)))
            );
        }
    }

    /// Changes fields, and adds and removes components, that came after `revision`.
    fn stir(&mut self, revision: Option<u32>) {
        let is_meant = |field: usize| revision.is_none_or(|revision| SINCE[field] > revision);
        for values in &mut self.actors {
            for field in (0..SINCE.len()).filter(|&field| is_meant(field)) {
                let step = self.dice.rand_range(0..60).saturating_sub(45 + field as u32) as u16;
                values[field] = values[field].map(|value| value + step);
            }
            for fields in [&AURA[..], &GEAR] {
                if is_meant(fields[0]) && self.dice.rand_range(0..25) == 0 {
                    fields.iter().for_each(|&field| values[field] = values[field].xor(Some(2)));
                }
            }
        }
    }
}

#[test]
fn every_build_follows_every_other_through_loss_and_reordering() {
    for (build, seed) in BUILDS.iter().flat_map(|build| (0..3).map(move |seed| (build, seed))) {
        let mut game = Game::new(build, seed);
        game.is_lossy = seed > 0;
        for tick in 0..240 {
            // Long stretches in which older clients see no change, and then some again.
            game.stir([None, Some(1), None, Some(2)][tick / 40 % 4]);
            game.tick();
        }
        game.settle();
    }
}

#[test]
fn what_a_revision_lacks_puts_no_bit_on_its_connection() {
    let mut game = Game::new(&BUILDS[2], 1);
    game.settle();
    for revision in [1, 2] {
        let before = Vec::from_iter(game.peers.iter().map(|peer| peer.sent_bytes));
        for _ in 0..300 {
            game.stir(Some(revision));
            game.tick();
        }
        game.settle();
        for (peer, before) in game.peers.iter().zip(before) {
            assert_eq!(peer.sent_bytes > before, peer.client.build.revision > revision);
        }
    }
}

#[test]
fn a_change_that_waited_for_its_turn_is_sent_though_the_last_one_is_lacking() {
    let mut game = Game::new(&BUILDS[2], 1);
    game.settle();
    (0..ACTORS as u32).for_each(|row| game.source.set_update_rate(ActorIndex::new(row), Some(0.1)));
    for _ in 0..5 {
        game.stir(None);
        for _ in 0..12 {
            game.tick();
            game.stir(Some(1));
        }
        game.settle();
    }
}

#[test]
fn a_kind_that_a_revision_lacks_arrives_as_unknown() {
    let mut game = Game::new(&BUILDS[2], 1);
    game.settle();
    for Peer { client, .. } in &game.peers {
        let [body, aura] = [0, 1].map(|actor| client.copies.actors[&actor].0);
        assert_eq!(client.registry.name(body), "Body");
        match client.build.revision {
            1 => assert_eq!(aura, ComponentId::UNKNOWN),
            _ => assert_eq!(client.registry.name(aura), "Aura"),
        }
    }
}

#[test]
fn a_receiver_at_no_revision_refuses_an_unknown_kind() {
    let mut game = Game::new(&BUILDS[2], 1);
    game.tick();
    let mut sender = Sender::new();
    sender.set_revision(1);
    sender.enter(&game.source, ActorIndex::new(1), Facts::new());
    sender.stage(&game.source, &mut game.encoder, Room::new(200), |_| 1.0);
    let client = &mut game.peers[0].client;
    let mut receiver = Receiver::new(&client.registry, Default::default());
    let read = receiver.read(Tick::new(0), game.encoder.chunk(0), client);
    assert_eq!(read, Err(DecodeError::Invalid("component id")));
}

#[test]
fn the_meter_names_only_fields_that_a_revision_has() {
    let mut game = Game::new(&BUILDS[2], 1);
    for _ in 0..30 {
        game.stir(None);
        game.tick();
    }
    for Peer { sender, client, sent_bytes, .. } in &game.peers {
        let mut fields = 0;
        for (part, _) in sender.metered().filter(|&(_, bits)| bits > 0) {
            assert_ne!(part, ChunkPart::Unknown);
            if let ChunkPart::Field(id, field) = part {
                assert!(game.registry.fields(id)[field].since() <= client.build.revision);
                fields += 1;
            }
        }
        assert_eq!(fields, SINCE.iter().filter(|&&since| since <= client.build.revision).count());
        assert_eq!(sender.metered().map(|(_, bits)| bits).sum::<u64>(), 8 * *sent_bytes as u64);
    }
}

#[test]
fn a_registry_at_an_older_revision_describes_itself_as_that_build_does() {
    for (older, newer) in [(0, 1), (0, 2), (1, 2), (2, 2)].map(|(a, b)| (&BUILDS[a], &BUILDS[b])) {
        let spoken = (newer.registry)().at_revision(older.revision);
        assert_eq!(spoken.describe(), (older.registry)().describe());
    }
    assert_ne!((BUILDS[1].registry)().describe(), (BUILDS[2].registry)().describe());
}

#[test]
fn a_senders_revision_cannot_change_under_the_actors_that_it_has_sent() {
    let mut game = Game::new(&BUILDS[2], 1);
    game.settle();
    game.peers[0].sender.set_revision(3);
    assert_eq!(game.peers[0].sender.revision(), Some(1));
}
