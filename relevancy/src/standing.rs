use repnet_netcore::memory::Trim;

use crate::actor::{Basis, Flags};
use crate::player::Player;
use crate::scene::Scene;
use crate::viewer::Test;
use crate::{ActorIndex, Map, Tick, rules};

/// How an actor stands on a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The rules find it relevant.
    Relevant,
    /// It has dropped out by distance, and is held and updated until the linger time is over.
    Lingering,
    /// The connection does not hold it.
    NotRelevant,
}

impl Status {
    /// Whether the connection holds the actor: it is relevant or lingers.
    #[inline]
    pub fn is_held(self) -> bool {
        self != Status::NotRelevant
    }
}

/// Why a player has an actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// By rule 1 or an override. When that ends it does not linger.
    Tied,
    /// By rule 7.
    InRange,
    /// It was in range, and goes in this tick.
    LingersUntil(Tick),
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    status: Status,
    tied: bool,
}

/// The actors that one player has. An unreplicated one is listed, for those that follow it, with
/// the status `NotRelevant`.
#[derive(Debug, Default)]
pub(crate) struct Standings {
    entries: Map<ActorIndex, Entry>,
    deadlines: Map<ActorIndex, Tick>,
    /// No deadline is earlier.
    next_deadline: Tick,
}

impl Standings {
    #[inline]
    pub(crate) fn status(&self, actor: ActorIndex) -> Status {
        self.entries.get(&actor).map_or(Status::NotRelevant, |entry| entry.status)
    }

    pub(crate) fn get(&self, actor: ActorIndex) -> Option<Standing> {
        let entry = self.entries.get(&actor)?;
        Some(match self.deadlines.get(&actor) {
            Some(&deadline) => Standing::LingersUntil(deadline),
            None if entry.tied => Standing::Tied,
            None => Standing::InRange,
        })
    }

    /// The rules and linger for one actor, from its basis and without walking its chain: a follower
    /// takes what its leader has here.
    pub(crate) fn judge(
        &self,
        scene: &Scene,
        player: &Player,
        actor: ActorIndex,
        now: Tick,
        test: &mut Test<'_>,
    ) -> Option<Standing> {
        let row = &scene.actors[actor.row()];
        if let Some(rule) = rules::gate(scene, player, actor) {
            return rule.is_relevant().then_some(Standing::Tied);
        }
        let private = row.is(Flags::PRIVATE);
        if player
            .viewers
            .iter()
            .any(|viewer| rules::tie(scene, player, viewer, actor, private).is_some())
        {
            return Some(Standing::Tied);
        }
        match row.basis {
            Basis::Always => return Some(Standing::Tied),
            Basis::Withheld | Basis::Nowhere => return None,
            Basis::Follows => return self.get(row.leader),
            Basis::Ranged | Basis::Unranged => {}
        }
        let mut in_range = player.viewers.iter().filter(|viewer| {
            row.basis == Basis::Unranged
                || scene.eye(viewer).is_some_and(|eye| row.is_in_range_of(eye))
        });
        if let Some(first) = in_range.next() {
            let mut passes = |viewer| test(&scene.sight(player, viewer, actor));
            return (passes(first) || in_range.any(passes)).then_some(Standing::InRange);
        }
        let deadline = match self.get(actor)? {
            Standing::Tied => return None,
            Standing::InRange => now + u64::from(scene.config.linger_ticks),
            Standing::LingersUntil(deadline) => deadline,
        };
        (now < deadline).then_some(Standing::LingersUntil(deadline))
    }

    /// Returns whether the actor was held before.
    pub(crate) fn set(&mut self, actor: ActorIndex, standing: Standing, replicated: bool) -> bool {
        let mut status = Status::Relevant;
        if let Standing::LingersUntil(deadline) = standing {
            self.deadlines.insert(actor, deadline);
            self.next_deadline = self.next_deadline.min(deadline);
            status = Status::Lingering;
        } else if !self.deadlines.is_empty() {
            self.deadlines.remove(&actor);
        }
        let status = if replicated { status } else { Status::NotRelevant };
        let old = self.entries.insert(actor, Entry { status, tied: standing == Standing::Tied });
        old.is_some_and(|entry| entry.status.is_held())
    }

    /// Returns whether the actor was held before.
    pub(crate) fn remove(&mut self, actor: ActorIndex) -> bool {
        let Some(old) = self.entries.remove(&actor) else { return false };
        self.deadlines.remove(&actor);
        old.status.is_held()
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = ActorIndex> {
        self.entries.keys().copied()
    }

    pub(crate) fn held(&self) -> impl Iterator<Item = ActorIndex> {
        self.entries.iter().filter(|(_, entry)| entry.status.is_held()).map(|(&actor, _)| actor)
    }

    /// Adds the actors whose linger is over to `expired`. The caller must judge them again.
    pub(crate) fn find_expired(&mut self, now: Tick, expired: &mut Vec<ActorIndex>) {
        if now < self.next_deadline {
            return;
        }
        self.next_deadline = Tick::new(u64::MAX);
        for (&actor, &deadline) in &self.deadlines {
            if deadline <= now {
                expired.push(actor);
            } else {
                self.next_deadline = self.next_deadline.min(deadline);
            }
        }
    }

    /// What the larger of its maps could need.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.entries.len() * size_of::<(ActorIndex, Tick)>()
    }

    pub(crate) fn trim(&mut self, trim: Trim) {
        trim.map(&mut self.entries);
        trim.map(&mut self.deadlines);
    }

    pub(crate) fn entries(&self) -> usize {
        self.entries.len() + self.deadlines.len()
    }
}
