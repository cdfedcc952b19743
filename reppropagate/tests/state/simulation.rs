//! A random script over a random bad network, checked against a plain record of the past.
//!
//! `REPNET_SEEDS=1..5000` runs other seeds than the first few.

use crate::rig::*;
use repnet_netcore::{ActorId, Tick};
use repnet_reppropagate::Vouch;
use repnet_reppropagate::{Condition, Facts, Removal, SourceConfig, Warning};
use std::collections::BTreeMap;

const PEERS: usize = 3;
const TICKS: u64 = 250;
const LIMIT_BYTES: usize = 1500;

/// All that the server ever held, and showed to each peer.
#[derive(Default)]
struct Past {
    states: BTreeMap<(ActorId, Tick), Actor>,
    shown: BTreeMap<(usize, ActorId, Tick), Facts>,
    /// The actors that have been too large. Their state may be older than their facts.
    oversized: Vec<ActorId>,
    /// The tick of each client's latest update of each actor.
    ticks: BTreeMap<(usize, ActorId), Tick>,
    is_held: BTreeMap<(usize, ActorId), bool>,
}

struct Simulation {
    rig: Rig,
    rng: Rng,
    past: Past,
    facts: BTreeMap<(usize, ActorId), Facts>,
    /// Reliable calls that wait for their actor's state.
    calls: Vec<(usize, ActorId, Tick)>,
    counts: BTreeMap<&'static str, u64>,
}

fn text(rng: &mut Rng) -> String {
    let len = rng.pick(&[0, 1, 3, 8, 8, 20, 200]);
    (0..len).map(|_| char::from(b'a' + rng.below(26) as u8)).collect()
}

fn mutate(actor: &mut Actor, rng: &mut Rng) {
    if let Some(body) = actor.body.as_mut().filter(|_| rng.percent(70)) {
        let stride = rng.pick(&[2, 2, 40, 40, 40, 400_000]);
        body.x = (body.x + rng.below(stride) as u32) % 400_000;
        body.yaw = (body.yaw + 4090 + rng.below(12) as u16) % 4096;
        body.health = if rng.percent(5) { rng.below(2) as u8 } else { body.health };
    }
    let Some(gear) = &mut actor.gear else { return };
    match rng.below(24) {
        0 => gear.name = text(rng),
        1..=3 => drop(gear.items.insert(rng.below(24) as u16, text(rng))),
        4 | 5 => drop(gear.items.remove(&(rng.below(24) as u16))),
        6 | 7 => drop(gear.orders.insert(rng.below(6) as u16, text(rng))),
        8 => drop(gear.orders.remove(&(rng.below(6) as u16))),
        9..=12 => gear.ammo = rng.below(3) as u32,
        13 => gear.glow = rng.below(256) as u8,
        14 => gear.seed = rng.below(1 << 32) as u32,
        15 => gear.weight = rng.below(u64::MAX),
        16 if rng.percent(15) => gear.items.extend((100..300).map(|key| (key, String::new()))),
        17 if rng.percent(15) => gear.name = "x".repeat(LIMIT_BYTES),
        18 => gear.items.retain(|&key, _| key < 100),
        19 if rng.percent(20) => gear.items = Default::default(),
        _ => {}
    }
}

/// What a client that had `had` should have of `gear` after an update.
fn entitled(gear: &Gear, had: Option<&Gear>, facts: Facts, is_initial: bool) -> Gear {
    let had = had.cloned().unwrap_or_default();
    let from = |is_granted| if is_granted { gear } else { &had };
    Gear {
        ammo: from(facts.is_owner()).ammo,
        orders: from(facts.admits(Condition::OwnerOnly | Condition::Group)).orders.clone(),
        glow: from(facts.admits(Condition::custom(3))).glow,
        seed: from(is_initial).seed,
        ..gear.clone()
    }
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut rng = Rng(seed);
        let start = rng.pick(&[0, (1 << 16) - 100, (1 << 32) - 100, (1 << 62) - 100]);
        let config = config(|limits: &mut SourceConfig| {
            limits.max_actor_bytes = LIMIT_BYTES;
            limits.history_ticks = rng.pick(&[1, 6, 32, 32, 255]);
        });
        let mut rig = Rig::with(PEERS, config, Tick::new(start), seed);
        for peer in &mut rig.peers {
            peer.faults = Faults::pick(&mut rng);
            (peer.chunk_bytes, peer.overhead_bytes) = (rng.pick(&[64, 200, 1170]), 3);
        }
        let (past, facts, counts) = Default::default();
        Self { rig, rng, past, facts, calls: vec![], counts }
    }

    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    fn act(&mut self) {
        let Self { rig, rng, .. } = self;
        if rig.actors.len() < 12 && rng.percent(30) {
            rig.spawn(if rng.percent(60) { Actor::geared() } else { Actor::at(7) });
        }
        for id in rig.actors.keys().copied().collect::<Vec<_>>() {
            // Every third actor mostly rests.
            if self.rng.percent(if row(id).get().is_multiple_of(3) { 4 } else { 80 }) {
                mutate(self.rig.write(id), &mut self.rng);
            }
            (0..PEERS).for_each(|peer| self.act_on_pair(peer, id));
            self.act_on_actor(id);
        }
        for peer in self.rig.peers.iter_mut().skip(1) {
            peer.allowance_bytes = self.rng.pick(&[None, Some(0), Some(12), Some(90), Some(600)]);
        }
    }

    fn act_on_actor(&mut self, id: ActorId) {
        let Self { rig, rng, .. } = self;
        match rng.below(300) {
            0 | 1 => {
                let has_calls = self.calls.iter().any(|call| call.1 == id);
                rig.end(id, rng.pick(&[Removal::Destroyed, Removal::TornOff]), has_calls);
            }
            2 | 3 => rig.replace(id, GEAR).gear = Some(Gear { ammo: 9, ..Gear::default() }),
            4 => rig.write(id).gear = None,
            5 => rig.write(id).body = rng.percent(70).then(Body::default),
            6 | 7 => rig.source.set_update_rate(row(id), rng.pick(&[None, Some(0.1), Some(0.6)])),
            8..=12 => rig.source.force_update(row(id)),
            _ => {}
        }
    }

    fn act_on_pair(&mut self, peer: usize, id: ActorId) {
        let Self { rig, rng, .. } = self;
        let is_shown = self.facts.contains_key(&(peer, id));
        match rng.below(100) {
            0..=2 if is_shown => {
                rig.hide(peer, id, self.calls.iter().any(|call| (call.0, call.1) == (peer, id)));
                self.facts.remove(&(peer, id));
            }
            roll if roll == 3 || !is_shown && roll < 30 => {
                let facts = Facts::new().owner(rng.percent(30)).group(rng.percent(30));
                let facts = facts.switches(rng.below(16) as u16).viewed(rng.percent(50));
                rig.show(peer, id, facts);
                self.facts.insert((peer, id), facts);
            }
            4 | 5 if is_shown => {
                rig.require(peer, id);
                self.calls.push((peer, id, rig.now));
            }
            6..=9 if is_shown => rig.vouch(peer, id),
            _ => {}
        }
    }

    fn step(&mut self) {
        let now = self.rig.now;
        self.past
            .states
            .extend(self.rig.actors.iter().map(|(&id, state)| ((id, now), state.clone())));
        self.past
            .shown
            .extend(self.facts.iter().map(|(&(peer, id), &facts)| ((peer, id, now), facts)));
        self.rig.step();
        self.facts.retain(|(_, id), _| self.rig.actors.contains_key(id));
        while let Some(warning) = self.rig.source.poll_warning() {
            let Warning::ActorTooLarge { actor, .. } = warning else { panic!("{warning:?}") };
            self.past.oversized.push(actor);
            self.count("too large");
        }
        for (peer, id, answer) in std::mem::take(&mut self.rig.vouched) {
            self.check_vouch(peer, id, answer, now);
        }
        (0..PEERS).for_each(|peer| self.check(peer));
        self.run_calls();
    }

    fn check_vouch(&mut self, peer: usize, id: ActorId, answer: Vouch, now: Tick) {
        self.count(match answer {
            Vouch::Current => "vouched current",
            Vouch::Extra(_) => "vouched extra",
            _ => "not vouched",
        });
        if answer == Vouch::Current && !self.past.oversized.contains(&id) {
            self.assert_current(peer, id, &self.past.states[&(id, now)]);
        }
    }

    fn assert_current(&self, peer: usize, id: ActorId, state: &Actor) {
        let (held, facts) = (&self.rig.peers[peer].client.actors[&id], self.facts[&(peer, id)]);
        let gear = state.gear.as_ref().map(|gear| entitled(gear, held.gear.as_ref(), facts, false));
        assert_eq!(*held, Actor { gear, ..state.clone() }, "{id} on peer {peer}");
    }

    /// Calls run in order, and a hold ends when its actor's calls have run.
    fn run_calls(&mut self) {
        let mut is_blocked = [false; PEERS];
        self.calls.retain(|&(peer, id, tick)| {
            is_blocked[peer] |= !self.rig.peers[peer].receiver.covers(id, tick);
            is_blocked[peer]
        });
        for held in std::mem::take(&mut self.rig.holds) {
            // The calls of a later incarnation wait for this removal, so they do not hold it up.
            let Held { peer, id, hold, last_tick } = held;
            if self.calls.iter().any(|call| (call.0, call.1) == (peer, id) && call.2 <= last_tick) {
                self.rig.holds.push(held);
            } else {
                self.rig.peers[peer].sender.release(hold);
                self.count("hold");
            }
        }
    }

    fn check(&mut self, peer: usize) {
        for event in std::mem::take(&mut self.rig.peers[peer].client.events) {
            let (Event::Spawned(id) | Event::Removed(id, _)) = event;
            let is_held = self.past.is_held.entry((peer, id)).or_default();
            *is_held = !*is_held;
            assert_eq!(*is_held, event == Event::Spawned(id), "spawns and removals alternate");
        }
        for update in std::mem::take(&mut self.rig.peers[peer].client.applied) {
            self.check_update(peer, &update);
            self.count(if update.removed.is_empty() { "update" } else { "component removed" });
        }
        self.rig.peers[peer].client.changes.clear();
        if self.rig.peers[peer].sender.frozen_bytes() > 256 {
            self.count("transfer");
        }
        let known: Vec<_> = self.rig.peers[peer].sender.known_ids().collect();
        assert!(self.rig.peers[peer].client.actors.keys().all(|id| known.contains(id)));
    }

    fn check_update(&mut self, peer: usize, update: &Applied) {
        let Applied { id, tick, facts, .. } = *update;
        let previous = self.past.ticks.insert((peer, id), tick);
        assert!(previous <= Some(tick), "{id} went back from {previous:?} to {tick}");
        let Some(state) = self.past.states.get(&(id, tick)) else {
            assert!(self.past.oversized.contains(&id) && update.after == Actor::default());
            return;
        };
        if !self.past.oversized.contains(&id) {
            let shown = self.past.shown.get(&(peer, id, tick)).expect("a hidden state leaked");
            assert_eq!(facts.is_owner(), shown.is_owner());
            for condition in [Condition::Group, Condition::custom(3)] {
                assert!(state.gear.is_none() || facts.admits(condition) == shown.admits(condition));
            }
        }
        let had = update.before.gear.as_ref().filter(|_| !update.removed.contains(&GEAR));
        let gear = state.gear.as_ref().map(|gear| entitled(gear, had, facts, update.is_initial));
        assert_eq!(update.after, Actor { gear, ..state.clone() }, "{id} is torn at {tick}");
    }

    fn converge(&mut self) {
        for id in self.rig.actors.keys().copied().collect::<Vec<_>>() {
            self.rig.source.set_update_rate(row(id), None);
            if self.past.oversized.contains(&id) && self.rig.actors[&id].gear.is_some() {
                let gear = self.rig.write(id).gear();
                gear.name.clear();
                gear.items.retain(|&key, _| key < 1);
            }
        }
        for peer in &mut self.rig.peers {
            peer.faults = Faults { loss: peer.faults.loss.min(5), timeout: 0, ..peer.faults };
            peer.allowance_bytes = peer.allowance_bytes.map(|_| 500);
        }
        for waited in 0.. {
            assert!(waited < 3000, "never settled; calls: {:?}", self.calls);
            self.step();
            if self.rig.peers.iter().all(Peer::is_settled) {
                break;
            }
        }
        assert_eq!(self.calls, []);
        let held: usize = self.rig.peers.iter().map(|peer| peer.client.actors.len()).sum();
        assert_eq!(held, self.facts.len());
        for &(peer, id) in self.facts.keys() {
            self.assert_current(peer, id, &self.rig.actors[&id]);
        }
    }
}

pub(crate) fn seeds() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("REPNET_SEEDS") else { return 1..13 };
    let (first, end) = range.split_once("..").expect("REPNET_SEEDS is like 1..500");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn clients_hold_only_what_the_server_held_and_end_up_with_all_of_it() {
    simulate(0);
}

#[test]
fn that_holds_when_packets_are_acknowledged_without_those_that_overtook_them() {
    simulate(30);
}

fn simulate(lost_acks: u64) {
    let mut counts = BTreeMap::new();
    for seed in seeds() {
        let run = std::panic::catch_unwind(|| {
            let mut simulation = Simulation::new(seed);
            simulation.rig.peers.iter_mut().for_each(|peer| peer.lost_acks = lost_acks);
            for _ in 0..TICKS {
                simulation.act();
                simulation.step();
            }
            simulation.converge();
            simulation.rig.assert_drains();
            simulation.counts
        });
        counts.extend(run.unwrap_or_else(|_| panic!("seed {seed} failed")));
    }
    assert_eq!(counts.len(), 8, "something never happened: {counts:?}");
}
