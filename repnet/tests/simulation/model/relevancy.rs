//! The rules of relevancy and the facts behind conditions, for every pair in every tick.

use super::{Key, Model, Player, Presence, SERVER, Standing, Viewer};
use crate::fields::Facts;
use repnet::{ActorId, PlayerId, Scope};
use smallvec::SmallVec;

/// From the least favourable to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Shut,
    OutOfRange,
    OutOfSight,
    InRange,
    Tied,
}

/// An actor, and then each that the decision passes to.
type Chain = SmallVec<[Key; 4]>;

/// The game's own test of relevancy.
pub(crate) fn is_in_sight(fog: u64, player: PlayerId, actor: ActorId) -> bool {
    !(fog + player.get() + actor.to_bits() % 1009).is_multiple_of(5)
}

impl Model {
    pub(super) fn record_standings(&mut self) {
        let chains: Vec<_> = self.present.iter().map(|&actor| self.chain(actor)).collect();
        let mut presences = vec![Standing::default(); chains.len()];
        for machine in SERVER + 1..self.guests.len() {
            let has_players = self.players_on(machine).next().is_some();
            if !std::mem::replace(&mut self.guests[machine].had_players, has_players)
                && !has_players
            {
                continue;
            }
            presences.fill(Standing::default());
            for player in 0..self.players.len() {
                if self.players[player].machine == machine {
                    self.raise_presences(player, &chains, &mut presences);
                }
            }
            self.guests[machine].standings.resize_with(self.actors.len(), Default::default);
            for (&actor, &standing) in self.present.iter().zip(&presences) {
                let replicates = self.actors[actor].last_tick.is_none_or(|last| last == self.tick);
                let standing = match standing.is_held() && replicates {
                    true => {
                        let facts = self.facts(machine, actor);
                        let owner = facts.owner.then(|| self.owning_player(actor)).flatten();
                        Standing {
                            facts,
                            owner_seated_at: owner.map_or(0, |of| of.seated_at),
                            ..standing
                        }
                    }
                    false => Standing::default(),
                };
                self.guests[machine].standings[actor].record(self.tick, standing);
            }
        }
    }

    fn raise_presences(&mut self, player: usize, chains: &[Chain], presences: &mut [Standing]) {
        let mut lingers_until = std::mem::take(&mut self.players[player].lingers_until);
        lingers_until.resize(self.actors.len(), 0);
        let of = &self.players[player];
        let viewers: SmallVec<[_; 2]> = self.viewers(of).collect();
        let judge = |chain| viewers.iter().map(|viewer| self.judge(of, viewer, chain)).max();
        let verdicts: SmallVec<[_; 64]> = chains.iter().filter_map(judge).collect();
        for (chain, verdict) in chains.iter().zip(&verdicts) {
            let presence = match verdict {
                Verdict::Tied | Verdict::InRange => Presence::Relevant,
                Verdict::OutOfRange if self.tick < lingers_until[chain[chain.len() - 1]] => {
                    Presence::Lingering
                }
                _ => Presence::Out,
            };
            let at = self.present.binary_search(&chain[0]).expect("it is present");
            if presence != Presence::Out {
                let standing = &mut presences[at];
                standing.only_for = (!standing.is_held()).then_some(of.id);
                standing.presence = standing.presence.max(presence);
            }
        }
        for (chain, verdict) in chains.iter().zip(verdicts) {
            lingers_until[chain[0]] = match verdict {
                Verdict::InRange => self.tick + 1 + self.linger_ticks,
                Verdict::OutOfRange => lingers_until[chain[chain.len() - 1]],
                _ => 0,
            };
        }
        self.players[player].lingers_until = lingers_until;
    }

    /// A player's viewers, each with the target and the location that it has now.
    fn viewers(&self, player: &Player) -> impl Iterator<Item = Viewer> {
        player.viewers.iter().map(|&viewer| {
            let pawn = self.actors[player.controller].pawn;
            let target = if viewer.follows_pawn { pawn } else { viewer.target };
            let resting = player.last_pawn_position.filter(|_| viewer.follows_pawn);
            let followed = target.map_or(resting, |target| self.actors[target].position());
            Viewer { target, location: viewer.location.or(followed), ..viewer }
        })
    }

    /// Rules 2 and 4.
    fn chain(&self, first: Key) -> Chain {
        let by_owner = |key: Key| self.actors[key].owner.filter(|_| self.actors[key].uses_owner);
        let mut chain = Chain::from_slice(&[first]);
        loop {
            let last = chain[chain.len() - 1];
            let actor = &self.actors[last];
            let follows_parent = actor.socket.is_some() || actor.parent == actor.owner;
            let parent = actor.parent.filter(|_| follows_parent && actor.scope != Scope::OwnerOnly);
            let next = by_owner(last).or(parent).filter(|_| actor.scope != Scope::Always);
            let Some(next) = next else { return chain };
            if let Some(start) = chain.iter().position(|&key| key == next) {
                let skipped = (start..chain.len()).find(|&at| by_owner(chain[at]).is_none());
                chain.truncate(skipped.expect("owners alone make no loop") + 1);
                return chain;
            }
            chain.push(next);
        }
    }

    fn judge(&self, player: &Player, viewer: &Viewer, chain: &Chain) -> Verdict {
        let decider = &self.actors[chain[chain.len() - 1]];
        for &key in chain {
            let actor = &self.actors[key];
            let is_under = |root| self.owners(key).any(|above| above == root);
            if actor.level.is_some_and(|level| !player.levels.contains(&level)) {
                return Verdict::Shut;
            }
            if let Some(&is_on) = player.overrides.get(&key) {
                return if is_on { Verdict::Tied } else { Verdict::Shut };
            }
            if is_under(player.controller) {
                return Verdict::Tied;
            }
            if actor.groups != 0 && actor.groups & player.groups == 0 {
                return Verdict::Shut;
            }
            let is_private = actor.scope == Scope::OwnerOnly || decider.scope == Scope::OwnerOnly;
            let target = viewer.target.filter(|_| !(viewer.is_spectator && is_private));
            let is_revealed = target.is_some_and(|of| is_under(of) || actor.instigator == Some(of));
            if actor.scope == Scope::Always || is_revealed {
                return Verdict::Tied;
            }
        }
        let is_concealed = decider.is_hidden && decider.is_intangible;
        if decider.scope == Scope::OwnerOnly || is_concealed || decider.body.is_none() {
            Verdict::Shut
        } else if !viewer.location.is_some_and(|eye| decider.is_in_range_of(eye)) {
            Verdict::OutOfRange
        } else if self.fog.is_some_and(|fog| !is_in_sight(fog, player.id, decider.id)) {
            Verdict::OutOfSight
        } else {
            Verdict::InRange
        }
    }

    fn facts(&self, machine: usize, key: Key) -> Facts {
        let (actor, mut players) = (&self.actors[key], self.players_on(machine));
        let owner = self.owning_player(key).is_some_and(|player| player.machine == machine);
        let is_driven = self.actors[actor.controller.unwrap_or(key)].player.is_some();
        let mut targets =
            players.clone().flat_map(|of| self.viewers(of)).filter_map(|of| of.target);
        Facts {
            owner,
            autonomous: owner && (is_driven || actor.is_autonomous),
            physics: actor.has_physics,
            custom: actor.custom,
            switch: actor.switch,
            group: players.any(|player| player.groups & actor.field_groups != 0),
            viewed: targets.any(|target| self.owners(key).any(|above| above == target)),
            initial: false,
            chosen: self.players_on(machine).any(|player| actor.chosen.contains(&player.id)),
            revision: self.spoken_by(machine),
        }
    }
}
