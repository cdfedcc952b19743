use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use repnet_relevancy::*;

use super::script::{ActorStep, CONNECTIONS, PLAYERS, Step};
use crate::stage::sorted;

/// What the rules and linger make of one actor for one player.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Out,
    Tied,
    InRange,
    LingersUntil(u64),
}

#[derive(Clone, Copy, Debug, Default)]
struct Pair {
    state: State,
    /// How many more updates may pass before a change in distance or in the test must show.
    grace: u32,
    ruling: Option<(Rule, ActorIndex)>,
}

/// An actor's owning player and connection, and the connections that view it.
type Wiring = (Option<(PlayerId, Option<ConnectionSlot>)>, Vec<ConnectionSlot>);

pub(super) struct Model {
    world: Relevancy,
    /// Told the same but never updated, and with `Scope::Distance` for `Scope::Nobody`.
    oracle: Relevancy,
    actors: Vec<ActorIndex>,
    tick: u64,
    pairs: BTreeMap<(PlayerId, ActorIndex), Pair>,
    /// What a client would hold that only heard of enters and leaves.
    clients: BTreeSet<(ConnectionSlot, ActorIndex)>,
    wiring: BTreeMap<ActorIndex, Wiring>,
}

fn players() -> impl Iterator<Item = PlayerId> {
    (0..PLAYERS).map(PlayerId::new)
}

fn connections() -> impl Iterator<Item = ConnectionSlot> {
    (0..CONNECTIONS).map(ConnectionSlot::new)
}

fn passes(salt: Option<u32>, sight: &Sight) -> bool {
    let target = sight.view_target().map_or(0, ActorIndex::get);
    salt.is_none_or(|salt| !(salt + target + sight.actor().get()).is_multiple_of(3))
}

impl Model {
    pub(super) fn new(config: RelevancyConfig, actors: u32) -> Self {
        Self {
            world: Relevancy::new(config.clone()),
            oracle: Relevancy::new(config),
            actors: (0..actors).map(ActorIndex::new).collect(),
            tick: 0,
            pairs: BTreeMap::new(),
            clients: BTreeSet::new(),
            wiring: BTreeMap::new(),
        }
    }

    pub(super) fn take(&mut self, step: &Step) {
        match *step {
            Step::Update(ticks, salt) => self.update(ticks, salt),
            Step::Actor(actor, ref step) => self.take_on(actor, step),
            Step::Every(n, ref step) => {
                self.actors.clone().into_iter().step_by(n).for_each(|a| self.take_on(a, step));
            }
            Step::Player(player, ref step) => {
                let before = self.world.connection(player);
                assert_eq!(
                    step.apply(&mut self.world, player),
                    step.apply(&mut self.oracle, player)
                );
                if self.world.connection(player) != before {
                    self.pairs.retain(|&(other, _), _| other != player);
                }
                let in_use = |slot| players().any(|p| self.world.connection(p) == Some(slot));
                self.clients.retain(|&(slot, _)| in_use(slot));
            }
            Step::Within(center, radius) => {
                let is_within = |at: Location| at.distance_squared(center) < radius * radius;
                let expected =
                    self.alive().filter(|&a| self.world.location(a).is_some_and(is_within));
                assert_eq!(sorted(self.world.within(center, radius)), sorted(expected));
            }
        }
    }

    fn take_on(&mut self, actor: ActorIndex, step: &ActorStep) {
        let for_oracle = match step {
            ActorStep::Scope(Scope::Nobody) => &ActorStep::Scope(Scope::Distance),
            step => step,
        };
        assert_eq!(step.apply(&mut self.world, actor), for_oracle.apply(&mut self.oracle, actor));
        if matches!(step, ActorStep::Remove | ActorStep::Replace(_)) {
            self.pairs.retain(|&(_, other), _| other != actor);
            self.clients.retain(|&(_, other)| other != actor);
            self.wiring.remove(&actor);
        }
    }

    fn alive(&self) -> impl Iterator<Item = ActorIndex> {
        self.actors.iter().copied().filter(|&actor| self.world.contains(actor))
    }

    fn update(&mut self, ticks: u64, salt: Option<u32>) {
        self.tick += ticks;
        match salt {
            Some(_) => self.world.update_with(Tick::new(self.tick), |s| passes(salt, s)),
            None => {
                let parts = self.tick as usize % 4;
                self.world.update_in_parts(Tick::new(self.tick), parts, |all| drop(all.next()));
            }
        }
        let connected = players().filter(|&player| self.world.connection(player).is_some());
        let keys = connected.flat_map(|player| self.alive().map(move |actor| (player, actor)));
        self.pairs = keys.map(|key| (key, self.next_pair(key, salt))).collect();
        for connection in connections() {
            self.actors.iter().for_each(|&actor| self.check_status(connection, actor));
            self.check_changes(connection);
        }
        self.check_wiring();
    }

    fn next_pair(&self, (player, actor): (PlayerId, ActorIndex), salt: Option<u32>) -> Pair {
        let ruling = self.oracle.judge_with(player, actor, |sight| passes(salt, sight));
        let (rule, decider) = ruling.map(|r| (r.rule(), r.decider())).expect("both exist");
        let last = |actor| self.pairs.get(&(player, actor)).copied().unwrap_or_default();
        let config = self.world.config();
        let state = match (rule, last(decider).state) {
            (Rule::InRange | Rule::DistanceOff, _) => State::InRange,
            _ if rule.is_relevant() => State::Tied,
            (Rule::OutOfRange, State::InRange) if config.linger_ticks > 0 => {
                State::LingersUntil(self.tick + u64::from(config.linger_ticks))
            }
            (Rule::OutOfRange, State::LingersUntil(end)) if self.tick < end => {
                State::LingersUntil(end)
            }
            _ => State::Out,
        };
        let ruling = Some((rule, decider));
        let grace = match rule {
            _ if last(actor).ruling == ruling => last(actor).grace.saturating_sub(1),
            Rule::InRange | Rule::OutOfRange | Rule::FailedTest => {
                config.check_distance_every_ticks - 1
            }
            _ => 0,
        };
        Pair { state, grace, ruling }
    }

    fn check_status(&self, connection: ConnectionSlot, actor: ActorIndex) {
        let seated = players().filter(|&player| self.world.connection(player) == Some(connection));
        let is_replicated = self.world.scope(actor) != Some(Scope::Nobody);
        let pairs = seated.filter_map(|player| self.pairs.get(&(player, actor)));
        let pairs: Vec<_> = pairs.filter(|_| is_replicated).collect();
        let expected = if pairs.iter().any(|p| matches!(p.state, State::Tied | State::InRange)) {
            Status::Relevant
        } else if pairs.iter().any(|pair| pair.state != State::Out) {
            Status::Lingering
        } else {
            Status::NotRelevant
        };
        let found = self.world.status(connection, actor);
        let agrees = if self.world.config().check_distance_every_ticks == 1 {
            found == expected
        } else {
            pairs.iter().any(|pair| pair.grace > 0)
                || (found == Status::Relevant) == (expected == Status::Relevant)
        };
        let listed = self.world.holders(actor).filter(|holder| holder.0 == connection);
        let held = Some((connection, found)).filter(|_| found.is_held());
        assert_eq!(Vec::from_iter(listed), Vec::from_iter(held));
        assert!(agrees, "{found:?}, not {expected:?}: {}", self.world.explain(connection, actor));
    }

    fn check_changes(&mut self, connection: ConnectionSlot) {
        for &actor in self.world.entered(connection) {
            assert!(self.clients.insert((connection, actor)), "{actor} entered twice");
            assert!(!self.world.left(connection).contains(&actor));
        }
        for &actor in self.world.left(connection) {
            assert!(self.clients.remove(&(connection, actor)), "{actor} left twice");
        }
        let heard = self.clients.iter().filter(|held| held.0 == connection).map(|held| held.1);
        let held = sorted(self.world.held(connection));
        assert_eq!(held, sorted(heard));
        assert_eq!(
            held,
            sorted(self.alive().filter(|&a| self.world.status(connection, a).is_held()))
        );
    }

    fn check_wiring(&mut self) {
        let rewired = sorted(self.world.drain_rewired());
        let world = &self.world;
        for group in (0..2).map(Group::new) {
            let members = players().filter(|&player| world.groups_of(player).contains(&group));
            assert_eq!(BTreeSet::from_iter(world.players_in(group)), members.collect());
        }
        for actor in sorted(self.alive()) {
            let owned = self.alive().filter(|&other| world.owner(other) == Some(actor));
            assert_eq!(sorted(world.owned(actor)), sorted(owned));
            let player = successors(Some(actor), |&below| world.owner(below))
                .find_map(|above| players().find(|&p| world.controller(p) == Some(above)));
            assert_eq!(world.owning_player(actor), player);
            let viewed_by = connections().filter(|&slot| world.is_viewed(slot, actor)).collect();
            let wiring = (player.map(|player| (player, world.connection(player))), viewed_by);
            let before = self.wiring.insert(actor, wiring.clone()).unwrap_or_default();
            assert!(before == wiring || rewired.contains(&actor), "{actor} was rewired in silence");
        }
    }

    /// Removes everything, and checks that no table keeps an entry.
    pub(super) fn empty(mut self) {
        for actor in sorted(self.alive()) {
            self.world.remove(actor).expect("it is alive");
        }
        for player in players() {
            let _ = self.world.remove_player(player);
        }
        self.world.update(Tick::new(self.tick));
        assert_eq!(self.world.table_entries(), 0);
    }
}
