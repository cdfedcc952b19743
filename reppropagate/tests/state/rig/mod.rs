//! A small server that drives the crate in the documented order.

mod game;
mod link;

pub(crate) use game::{
    Actor, Applied, BODY, Body, Client, EVERY, Event, Every, GEAR, Gear, registry,
};
pub(crate) use link::{Faults, Peer, Rng};

use repnet_netcore::ActorOrigin;
use repnet_netcore::{ActorId, ActorIndex, Tick};
use repnet_reppropagate::Vouch;
use repnet_reppropagate::{
    ComponentId, Encoder, Facts, Hold, Registry, Removal, Source, SourceConfig,
};
use std::collections::{BTreeMap, BTreeSet};

/// The default settings, with a change.
pub(crate) fn config<C: Default>(change: impl FnOnce(&mut C)) -> C {
    let mut config = C::default();
    change(&mut config);
    config
}

pub(crate) fn row(id: ActorId) -> ActorIndex {
    let ActorOrigin::Spawned { index, .. } = id.origin() else { unreachable!() };
    index
}

#[derive(Clone, Copy)]
pub(crate) struct Held {
    pub peer: usize,
    pub id: ActorId,
    pub hold: Hold,
    pub last_tick: Tick,
}

/// A tick is always open. What a test asks for takes effect in the next [`step`](Self::step).
pub(crate) struct Rig {
    pub registry: Registry,
    pub ids: Vec<ComponentId>,
    pub source: Source,
    pub encoder: Encoder,
    pub peers: Vec<Peer>,
    pub now: Tick,
    pub actors: BTreeMap<ActorId, Actor>,
    pub weights: BTreeMap<ActorIndex, f32>,
    pub holds: Vec<Held>,
    /// The answers to the last step's requests to vouch.
    pub vouched: Vec<(usize, ActorId, Vouch)>,
    generations: Vec<u32>,
    free_rows: Vec<u32>,
    dirty: BTreeSet<ActorId>,
    replaced: Vec<(ActorId, usize)>,
    entering: Vec<(usize, ActorId, Facts)>,
    required: Vec<(usize, ActorId)>,
    to_vouch: Vec<(usize, ActorId)>,
    ending: Vec<(ActorId, Removal, bool)>,
}

impl Rig {
    pub(crate) fn new(peers: usize) -> Self {
        Self::with(peers, SourceConfig::default(), Tick::new(0), 1)
    }

    pub(crate) fn with(peers: usize, config: SourceConfig, now: Tick, seed: u64) -> Self {
        let registry = registry();
        let mut source = Source::new(&registry, config);
        source.begin(now);
        Self {
            ids: registry.ids().collect(),
            source,
            encoder: Encoder::new(),
            peers: (0..peers as u64).map(|peer| Peer::new(&registry, seed << 8 | peer)).collect(),
            registry,
            now,
            actors: BTreeMap::new(),
            weights: BTreeMap::new(),
            holds: vec![],
            vouched: vec![],
            generations: vec![],
            free_rows: vec![],
            dirty: BTreeSet::new(),
            replaced: vec![],
            entering: vec![],
            required: vec![],
            to_vouch: vec![],
            ending: vec![],
        }
    }

    /// One peer that holds this actor and has acknowledged it.
    pub(crate) fn holding(actor: Actor) -> (Self, ActorId) {
        let mut rig = Self::new(1);
        let id = rig.spawn_for_all(actor);
        rig.settle();
        (rig, id)
    }

    pub(crate) fn spawn(&mut self, actor: Actor) -> ActorId {
        let index = self.free_rows.pop().unwrap_or_else(|| {
            self.generations.push(0);
            self.generations.len() as u32 - 1
        });
        self.generations[index as usize] += 1;
        let id = ActorId::spawned(ActorIndex::new(index), self.generations[index as usize]);
        self.source.spawn(row(id), id, self.ids[BODY]);
        self.actors.insert(id, actor);
        self.dirty.insert(id);
        id
    }

    pub(crate) fn spawn_for_all(&mut self, actor: Actor) -> ActorId {
        let id = self.spawn(actor);
        (0..self.peers.len()).for_each(|peer| self.show(peer, id, Facts::new()));
        id
    }

    pub(crate) fn write(&mut self, id: ActorId) -> &mut Actor {
        self.dirty.insert(id);
        self.actors.get_mut(&id).unwrap()
    }

    /// Makes whatever the actor has of this component at the next step a new one.
    pub(crate) fn replace(&mut self, id: ActorId, component: usize) -> &mut Actor {
        self.replaced.push((id, component));
        self.write(id)
    }

    /// Makes the actor enter, or changes its facts.
    pub(crate) fn show(&mut self, peer: usize, id: ActorId, facts: Facts) {
        self.entering.push((peer, id, facts));
    }

    pub(crate) fn hide(&mut self, peer: usize, id: ActorId, hold: bool) {
        self.entering.retain(|&(other, actor, _)| (other, actor) != (peer, id));
        self.leave(peer, id, Removal::OutOfRelevancy, hold);
    }

    pub(crate) fn end(&mut self, id: ActorId, why: Removal, hold: bool) {
        self.ending.push((id, why, hold));
    }

    pub(crate) fn require(&mut self, peer: usize, id: ActorId) {
        self.required.push((peer, id));
    }

    pub(crate) fn vouch(&mut self, peer: usize, id: ActorId) {
        self.to_vouch.push((peer, id));
    }

    pub(crate) fn release_all(&mut self) {
        self.holds.drain(..).for_each(|held| self.peers[held.peer].sender.release(held.hold));
    }

    fn leave(&mut self, peer: usize, id: ActorId, why: Removal, hold: bool) {
        let sender = &mut self.peers[peer].sender;
        if !hold {
            return sender.leave(&self.source, row(id), why);
        }
        let hold = sender.leave_with_hold(&self.source, row(id), why);
        self.holds.extend(hold.map(|hold| Held { peer, id, hold, last_tick: self.now }));
    }

    pub(crate) fn step(&mut self) {
        for (id, component) in self.replaced.drain(..) {
            self.source.remove_component(row(id), self.ids[component]);
        }
        for id in std::mem::take(&mut self.dirty) {
            self.actors.get_mut(&id).unwrap().capture(&mut self.source, row(id), &self.ids);
        }
        self.source.commit();
        for (peer, id, facts) in self.entering.drain(..) {
            self.peers[peer].sender.enter(&self.source, row(id), facts);
        }
        for (peer, id) in self.required.drain(..) {
            self.peers[peer].sender.require(&self.source, row(id));
        }
        for (id, why, hold) in std::mem::take(&mut self.ending) {
            if self.actors.remove(&id).is_some() {
                (0..self.peers.len()).for_each(|peer| self.leave(peer, id, why, hold));
                self.source.despawn(row(id));
                self.free_rows.push(row(id).get());
            }
        }
        self.send();
        self.now = self.now + 1;
        self.source.begin(self.now);
    }

    fn send(&mut self) {
        self.vouched.clear();
        for (number, peer) in self.peers.iter_mut().enumerate() {
            let weight = |index| self.weights.get(&index).copied().unwrap_or(1.0);
            let room = peer.room();
            peer.staged = peer.sender.stage(&self.source, &mut self.encoder, room, weight);
            for (_, id) in self.to_vouch.extract_if(.., |(other, _)| *other == number) {
                let answer = peer.sender.vouch(&self.source, &mut self.encoder, row(id), None);
                self.vouched.push((number, id, answer));
            }
            (0..self.encoder.chunk_count())
                .for_each(|chunk| peer.send(&self.encoder, chunk, self.now));
            peer.exchange(self.now);
        }
    }

    pub(crate) fn steps(&mut self, count: u64) {
        (0..count).for_each(|_| self.step());
    }

    /// Steps until every client has acknowledged everything.
    pub(crate) fn settle(&mut self) {
        for _ in 0..3000 {
            self.step();
            if self.peers.iter().all(Peer::is_settled) {
                return;
            }
        }
        panic!("never settled: {:?}", self.peers.iter().map(|p| &p.sender).collect::<Vec<_>>());
    }

    /// What the first client has of an actor.
    pub(crate) fn seen(&self, id: ActorId) -> &Actor {
        &self.peers[0].client.actors[&id]
    }

    /// The bytes that the first peer is sent from now until it is settled.
    pub(crate) fn bytes_to_settle(&mut self) -> usize {
        let before = self.peers[0].sent_bytes();
        self.settle();
        self.peers[0].sent_bytes() - before
    }

    /// Destroys every actor, and checks that nothing is left anywhere.
    pub(crate) fn assert_drains(&mut self) {
        self.ending.extend(self.actors.keys().map(|&id| (id, Removal::Destroyed, false)));
        self.release_all();
        self.settle();
        self.step();
        assert_eq!(self.source.table_entries(), 0);
        for peer in &self.peers {
            assert_eq!((peer.sender.table_entries(), peer.receiver.table_entries()), (0, 0));
            assert_eq!((peer.sender.frozen_bytes(), peer.sender.known_ids().count()), (0, 0));
            assert!(peer.client.actors.is_empty());
        }
    }
}
