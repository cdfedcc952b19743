//! Random ties over a random bad network. Each change writes its tick into the actor, so that a
//! client's copy says which side of a tie it is on.

use crate::rig::*;
use crate::simulation::seeds;
use repnet_netcore::{ActorId, Tick};
use repnet_reppropagate::{ChunkPart, Facts, Removal, SourceConfig};
use std::collections::{BTreeMap, BTreeSet};

const PEERS: usize = 3;

/// A tie in one tick, and which of its members changed then.
struct Tie {
    tick: u32,
    members: Vec<(ActorId, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stay {
    Since(u32),
    Withdrawn,
    /// It has come back, and may wait for its earlier removal.
    Again,
}

struct Simulation {
    rig: Rig,
    rng: Rng,
    ties: Vec<Tie>,
    lasting: Vec<BTreeSet<ActorId>>,
    stays: BTreeMap<(usize, ActorId), Stay>,
    /// When each was destroyed.
    ends: BTreeMap<ActorId, u32>,
    has_arrived: BTreeSet<(usize, ActorId)>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut rng = Rng(seed);
        let config = config(|it: &mut SourceConfig| it.history_ticks = rng.pick(&[2, 32, 255]));
        let mut rig = Rig::with(PEERS, config, Tick::new(1), seed);
        for peer in &mut rig.peers {
            peer.faults = Faults::pick(&mut rng);
            (peer.chunk_bytes, peer.lost_acks) = (rng.pick(&[64, 200, 1170]), rng.pick(&[0, 30]));
            peer.sender.set_metering(true);
        }
        let (ties, lasting, stays, ends, has_arrived) = Default::default();
        Self { rig, rng, ties, lasting, stays, ends, has_arrived }
    }

    fn now(&self) -> u32 {
        self.rig.now.get() as u32
    }

    fn some_actors(&mut self) -> Vec<ActorId> {
        let percent = self.rng.pick(&[10, 20, 60]);
        self.rig.actors.keys().copied().filter(|_| self.rng.percent(percent)).collect()
    }

    fn act(&mut self) {
        let (now, mut changed) = (self.now(), BTreeSet::new());
        if self.rig.actors.len() < 16 && self.rng.percent(40) {
            changed.insert(self.rig.spawn(Actor::geared()));
        }
        changed.extend(self.some_actors());
        for &id in &changed {
            self.rig.write(id).body().y = now;
            if self.rng.percent(10) {
                let text = "x".repeat(self.rng.pick(&[1, 30, 400]));
                self.rig.write(id).gear().items.insert(self.rng.below(4) as u16, text);
            }
        }
        let tied = self.tie();
        for id in Vec::from_iter(self.rig.actors.keys().copied()) {
            (0..PEERS).for_each(|peer| self.act_on_pair(peer, id));
            match self.rng.below(150) {
                0..=2 => {
                    // A last state that waits for an earlier removal comes late, for its calls.
                    let is_back =
                        (0..PEERS).any(|at| self.stays.get(&(at, id)) == Some(&Stay::Again));
                    self.rig.end(id, Removal::Destroyed, !is_back && self.rng.percent(40));
                    self.ends.insert(id, now);
                    changed.insert(id);
                }
                3 | 4 => {
                    self.rig.source.set_update_rate(row(id), self.rng.pick(&[None, Some(0.1)]))
                }
                _ => {}
            }
        }
        self.ties.extend(tied.into_iter().map(|members| Tie {
            tick: now,
            members: members.into_iter().map(|id| (id, changed.contains(&id))).collect(),
        }));
        self.lasting.iter_mut().for_each(|tie| tie.retain(|id| !self.ends.contains_key(id)));
        for peer in self.rig.peers.iter_mut().skip(1) {
            peer.allowance_bytes = self.rng.pick(&[None, Some(0), Some(12), Some(90), Some(600)]);
        }
    }

    /// Returns the ties of this tick.
    fn tie(&mut self) -> Vec<BTreeSet<ActorId>> {
        let (actors, mut tied) = (self.some_actors(), vec![]);
        let rows = Vec::from_iter(actors.iter().copied().map(row));
        let roll = self.rng.below(40);
        if roll == 0 && actors.len() > 1 {
            self.rig.source.keep_tied(&rows);
            let joined =
                self.lasting.extract_if(.., |tie| actors.iter().any(|id| tie.contains(id)));
            let all = joined.flatten().chain(actors.iter().copied()).collect();
            self.lasting.push(all);
        } else if roll > 25 {
            self.rig.source.tie(&rows);
            tied.push(actors.iter().copied().collect());
        }
        tied.extend(self.lasting.iter().cloned());
        if matches!(roll, 1 | 2) {
            self.rig.source.untie(&rows);
            self.lasting.iter_mut().for_each(|tie| tie.retain(|id| !actors.contains(id)));
        }
        tied
    }

    fn act_on_pair(&mut self, peer: usize, id: ActorId) {
        let stay = self.stays.get(&(peer, id)).copied();
        let is_shown = matches!(stay, Some(Stay::Since(_) | Stay::Again));
        match self.rng.below(100) {
            0 | 1 if is_shown => {
                self.rig.hide(peer, id, stay != Some(Stay::Again) && self.rng.percent(30));
                self.stays.insert((peer, id), Stay::Withdrawn);
            }
            2..=4 if is_shown => self.rig.require(peer, id),
            5..=8 if is_shown => self.rig.vouch(peer, id),
            0..=30 if !is_shown => {
                self.rig.show(peer, id, Facts::new());
                self.stays
                    .insert((peer, id), stay.map_or(Stay::Since(self.now()), |_| Stay::Again));
            }
            _ => {}
        }
    }

    fn step(&mut self) {
        self.rig.step();
        for held in std::mem::take(&mut self.rig.holds) {
            let peer = &mut self.rig.peers[held.peer];
            if peer.client.actors.contains_key(&held.id) && self.rng.percent(20) {
                peer.sender.release(held.hold);
            } else {
                self.rig.holds.push(held);
            }
        }
        for (peer, Peer { client, .. }) in self.rig.peers.iter_mut().enumerate() {
            self.has_arrived.extend(client.applied.drain(..).map(|update| (peer, update.id)));
        }
        for (peer, tie) in (0..PEERS).flat_map(|peer| self.ties.iter().map(move |tie| (peer, tie)))
        {
            let ahead = tie.members.iter().find(|(id, _)| self.is_ahead(peer, *id, tie.tick));
            let mut changed = tie.members.iter().filter(|(_, is_changed)| *is_changed);
            let behind = changed.find(|(id, _)| self.is_behind(peer, *id, tie.tick));
            let (tick, now) = (tie.tick, self.now());
            assert!(
                ahead.is_none() || behind.is_none(),
                "at {now}, peer {peer} has {ahead:?} after the tie of {tick}, and {behind:?} before it"
            );
        }
        let now = self.now();
        self.ties.retain(|tie| tie.tick + 100 > now);
    }

    fn written(&self, peer: usize, id: ActorId) -> Option<u32> {
        Some(self.rig.peers[peer].client.get(id)?.body.as_ref()?.y)
    }

    fn is_ahead(&self, peer: usize, id: ActorId, tick: u32) -> bool {
        match self.written(peer, id) {
            Some(written) => written >= tick,
            None => {
                matches!(self.stays.get(&(peer, id)), Some(Stay::Since(_)))
                    && self.has_arrived.contains(&(peer, id))
            }
        }
    }

    fn is_behind(&self, peer: usize, id: ActorId, tick: u32) -> bool {
        match (self.written(peer, id), self.stays.get(&(peer, id))) {
            (Some(written), _) => written < tick || self.ends.get(&id) == Some(&tick),
            (None, Some(&Stay::Since(since))) => {
                since <= tick
                    && !self.ends.contains_key(&id)
                    && !self.has_arrived.contains(&(peer, id))
            }
            (None, _) => false,
        }
    }

    fn converge(&mut self) {
        for peer in &mut self.rig.peers {
            peer.faults = Faults { loss: peer.faults.loss.min(5), timeout: 0, ..peer.faults };
            peer.allowance_bytes = peer.allowance_bytes.map(|_| 300);
        }
        (0..30).for_each(|_| self.step());
        self.rig.release_all();
        for waited in 0.. {
            assert!(waited < 3000, "never settled");
            self.step();
            if self.rig.peers.iter().all(Peer::is_settled) {
                break;
            }
        }
        for (&(peer, id), &stay) in &self.stays {
            let expected = self.rig.actors.get(&id).filter(|_| stay != Stay::Withdrawn);
            assert_eq!(self.rig.peers[peer].client.actors.get(&id), expected, "{id} on {peer}");
        }
        for peer in &self.rig.peers {
            let bits: BTreeMap<_, _> =
                peer.sender.metered().map(|(part, bits)| (format!("{part:?}"), bits)).collect();
            assert_eq!(bits.get(&format!("{:?}", ChunkPart::Unknown)), None);
            assert_eq!(bits.values().sum::<u64>(), 8 * peer.sent_bytes() as u64);
        }
    }
}

#[test]
fn no_client_ever_has_a_part_of_a_tied_change_and_all_end_up_with_everything() {
    for seed in seeds() {
        let run = std::panic::catch_unwind(|| {
            let mut simulation = Simulation::new(seed);
            for _ in 0..200 {
                simulation.act();
                simulation.step();
            }
            simulation.converge();
            simulation.rig.assert_drains();
        });
        assert!(run.is_ok(), "seed {seed} failed");
    }
}
