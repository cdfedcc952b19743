//! What a burst needed is given back, on both ends.

use crate::rig::{Actor, BODY, Body, EVERY, Every, Faults, GEAR, Gear, Rig, registry};
use repnet_netcore::{ActorId, ActorIndex, DecodeError, PacketNumber, Tick, Verdict};
use repnet_reppropagate::*;
use std::collections::VecDeque;
use std::ops::Range;

/// A client that keeps nothing, so that all memory is the crate's.
struct Forgetful;

impl Replica for Forgetful {
    fn spawn(&mut self, _: ActorId, _: ComponentId) -> ActorIndex {
        ActorIndex::new(0)
    }

    fn update(&mut self, _: ActorIndex, _: &Update<'_>) -> Result<(), DecodeError> {
        Ok(())
    }

    fn remove(&mut self, _: ActorIndex, _: ActorId, _: Removal) {}
}

/// Both ends of a link that loses nothing. The actor in row 0 moves in every tick.
struct Ends {
    ids: Vec<ComponentId>,
    source: Source,
    sender: Sender,
    encoder: Encoder,
    receiver: Receiver,
    now: u32,
    packets: u64,
    unacknowledged: VecDeque<(u32, PacketNumber)>,
    ack_ticks: u32,
}

fn rows(range: Range<u32>) -> impl Iterator<Item = ActorIndex> {
    range.map(ActorIndex::new)
}

impl Ends {
    fn new(actors: u32) -> Self {
        let registry = registry();
        let mut ends = Self {
            ids: registry.ids().collect(),
            source: Source::new(&registry, SourceConfig::default()),
            sender: Sender::new(),
            encoder: Encoder::new(),
            receiver: Receiver::new(&registry, ReceiverConfig::default()),
            now: 0,
            packets: 0,
            unacknowledged: VecDeque::new(),
            ack_ticks: 0,
        };
        ends.source.begin(Tick::new(0));
        ends.spawn(0..actors);
        ends.run(800);
        ends
    }

    fn spawn(&mut self, range: Range<u32>) {
        for row in rows(range.clone()) {
            self.source.spawn(row, ActorId::from_bits(1 + u64::from(row.get())), self.ids[BODY]);
            self.sender.enter(&self.source, row, Facts::new());
        }
        self.write(range);
    }

    fn write(&mut self, range: Range<u32>) {
        for row in rows(range) {
            self.source.capture(row, self.ids[BODY], &mut Body { x: self.now, ..Body::default() });
        }
    }

    fn end(&mut self, range: Range<u32>) {
        for row in rows(range) {
            self.sender.leave(&self.source, row, Removal::Destroyed);
            self.source.despawn(row);
        }
    }

    fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.write(0..1);
            self.source.commit();
            self.sender.stage(&self.source, &mut self.encoder, Room::new(1170), |_| 1.0);
            for chunk in 0..self.encoder.chunk_count() {
                self.packets += 1;
                self.sender.sent(&self.encoder, chunk, PacketNumber::new(self.packets));
                self.unacknowledged.push_back((self.now, PacketNumber::new(self.packets)));
                let (tick, chunk) = (Tick::new(self.now.into()), self.encoder.chunk(chunk));
                assert_eq!(self.receiver.read(tick, chunk, &mut Forgetful), Ok(Intake::Taken));
            }
            while let Some((_, packet)) =
                self.unacknowledged.pop_front_if(|(sent, _)| *sent + self.ack_ticks <= self.now)
            {
                self.sender.verdict(packet, Verdict::Delivered);
            }
            self.now += 1;
            self.source.begin(Tick::new(self.now.into()));
        }
    }

    /// Checks that a twentieth at most is left of what a burst needed.
    #[track_caller]
    fn assert_returns(mut self, burst: impl FnOnce(&mut Self)) {
        let heap = allocation_counter::measure(|| {
            burst(&mut self);
            self.run(800);
            self.unacknowledged.shrink_to_fit();
        });
        let (left, most) = (heap.bytes_current, heap.bytes_max as i64);
        assert!(most > 1 << 20 && left < most / 20, "{left} B are left of {most} B");
        assert_eq!(self.source.poll_warning(), None);
    }
}

#[test]
fn a_burst_of_spawns_leaves_little_behind() {
    Ends::new(1).assert_returns(|ends| {
        ends.spawn(1..30_000);
        ends.run(2);
        ends.write(1..30_000);
        ends.end(1..30_000);
    });
}

#[test]
fn a_burst_of_writes_leaves_little_behind() {
    Ends::new(10_000).assert_returns(|ends| {
        for _ in 0..5 {
            ends.write(0..10_000);
            ends.run(1);
        }
    });
}

#[test]
fn a_burst_of_ties_leaves_little_behind() {
    Ends::new(10_000).assert_returns(|ends| {
        ends.write(0..10_000);
        for first in (0..9000).step_by(100) {
            ends.source.tie(&Vec::from_iter(rows(first..first + 200)));
            ends.source.keep_tied(&Vec::from_iter(rows(first..first + 50)));
        }
        ends.run(2);
        ends.source.untie(&Vec::from_iter(rows(0..10_000)));
    });
}

#[test]
fn a_burst_of_components_leaves_little_behind() {
    Ends::new(10_000).assert_returns(|ends| {
        for row in rows(0..10_000) {
            ends.source.capture(row, ends.ids[EVERY], &mut Every::default());
            ends.source.capture(row, ends.ids[GEAR], &mut Gear::default());
        }
        ends.run(2);
        for row in rows(0..10_000) {
            [EVERY, GEAR]
                .into_iter()
                .for_each(|id| ends.source.remove_component(row, ends.ids[id]));
        }
    });
}

#[test]
fn an_actor_that_was_large_leaves_little_behind_whether_it_shrinks_or_goes() {
    for goes in [false, true] {
        Ends::new(2).assert_returns(|ends| {
            let items = (0..20_000).map(|key| (key, String::new())).collect();
            for mut gear in
                [Gear::default(), Gear { name: "x".repeat(800_000), items, ..Gear::default() }]
            {
                ends.source.capture(ActorIndex::new(1), ends.ids[GEAR], &mut gear);
                ends.run(2);
            }
            match goes {
                true => ends.end(1..2),
                false => {
                    ends.source.capture(ActorIndex::new(1), ends.ids[GEAR], &mut Gear::default())
                }
            }
        });
    }
}

#[test]
fn a_spell_of_slow_acknowledgements_leaves_little_behind() {
    Ends::new(1000).assert_returns(|ends| {
        ends.ack_ticks = 200;
        for _ in 0..200 {
            ends.write(0..1000);
            ends.run(1);
        }
        ends.ack_ticks = 0;
    });
}

#[test]
fn a_mix_of_components_is_counted_once_on_each_end() {
    let mut ends = Ends::new(1);
    let mut added_by = |row: u32| {
        let before = [ends.source.table_entries(), ends.receiver.table_entries()];
        ends.spawn(row..row + 1);
        ends.source.capture(ActorIndex::new(row), ends.ids[EVERY], &mut Every::default());
        ends.run(2);
        [ends.source.table_entries() - before[0], ends.receiver.table_entries() - before[1]]
    };
    let (first, second) = (added_by(1), added_by(2));
    assert_eq!(first, second.map(|count| count + 1));
}

#[test]
fn actors_that_outlive_a_burst_keep_their_state_and_late_packets_bring_none_back() {
    let mut rig = Rig::new(1);
    rig.peers[0].faults = Faults::BAD;
    let burst =
        |rig: &mut Rig| Vec::from_iter((0..3000).map(|_| rig.spawn_for_all(Actor::geared())));
    let ids = burst(&mut rig);
    let survivors = [ids[0], ids[7], ids[90], ids[400]];
    rig.write(ids[7]).gear().items.extend((0..2000).map(|key| (key, key.to_string())));
    rig.settle();
    rig.write(ids[7]).gear().items.retain(|key, _| key % 500 == 0);
    for &id in ids.iter().filter(|id| !survivors.contains(id)) {
        rig.write(id).body().x = 1;
        rig.end(id, Removal::Destroyed, false);
    }
    for tick in 0..600 {
        let actor = rig.write(survivors[tick % survivors.len()]);
        actor.body().x += tick as u32;
        actor.gear().items.insert(tick as u16 % 3, tick.to_string());
        rig.step();
    }
    rig.settle();
    assert_eq!(rig.peers[0].client.actors, rig.actors);

    let events = rig.peers[0].client.events.len();
    (0..rig.peers[0].sent.len()).for_each(|packet| rig.peers[0].deliver(packet));
    assert_eq!(rig.peers[0].client.events.len(), events);
    burst(&mut rig);
    rig.settle();
    assert!(rig.peers[0].client.actors == rig.actors);
    rig.assert_drains();
}
