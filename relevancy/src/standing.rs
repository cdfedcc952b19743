use repnet_netcore::memory::Trim;
use repnet_netcore::prefetch;
use smallvec::SmallVec;

use crate::actor::{Actor, Basis, Flags};
use crate::player::Player;
use crate::scene::Scene;
use crate::viewer::{Eye, Test};
use crate::{ActorIndex, Map, Scope, Tick, rules};

/// How far ahead of the test the rows are asked for.
const PREFETCHED_ROWS: usize = 16;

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

/// Why a player has an actor, or nearly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// By rule 1 or an override. When that ends it does not linger.
    Tied,
    /// By rule 7.
    InRange,
    /// It is in range and has failed the game's test, so the player does not have it.
    Unseen,
    /// It was in range, and goes in this tick.
    LingersUntil(Tick),
}

/// A [`Standing`] without its deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ground {
    Tied,
    InRange,
    Unseen,
    Lingering,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    status: Status,
    ground: Ground,
    /// It has been judged with the game's test, and not yet passed over by [`Standings::retest`].
    is_tested: bool,
}

impl Entry {
    #[inline]
    fn new(standing: Standing, row: &Actor, is_tested: bool) -> Self {
        let (ground, status) = match standing {
            Standing::Tied => (Ground::Tied, Status::Relevant),
            Standing::InRange => (Ground::InRange, Status::Relevant),
            Standing::Unseen => (Ground::Unseen, Status::NotRelevant),
            Standing::LingersUntil(_) => (Ground::Lingering, Status::Lingering),
        };
        let status = if row.scope == Scope::Nobody { Status::NotRelevant } else { status };
        Self { status, ground, is_tested }
    }
}

/// Rule 7: whether the actor passes the test for one of the eyes that it is in range of, if there are any.
#[inline(always)]
fn look_at(
    actor: ActorIndex,
    row: &Actor,
    eyes: impl Iterator<Item = Eye>,
    test: &mut Test<'_>,
) -> Option<bool> {
    let mut answer = None;
    for eye in eyes {
        if row.basis == Basis::Unranged || eye.location.is_some_and(|at| row.is_in_range_of(at)) {
            if test(&eye.sight(actor, row)) {
                return Some(true);
            }
            answer = Some(false);
        }
    }
    answer
}

/// The actors that one player has. It also *lists* two kinds with the status `NotRelevant`: those that
/// are unreplicated, for their followers, and those that are unseen, to test them again.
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
        Some(match self.entries.get(&actor)?.ground {
            Ground::Tied => Standing::Tied,
            Ground::InRange => Standing::InRange,
            Ground::Unseen => Standing::Unseen,
            Ground::Lingering => Standing::LingersUntil(self.deadlines[&actor]),
        })
    }

    #[inline]
    pub(crate) fn lists(&self, actor: ActorIndex) -> bool {
        self.entries.contains_key(&actor)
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
            Basis::Follows => return self.get(row.leader).filter(|&it| it != Standing::Unseen),
            Basis::Ranged | Basis::Unranged => {}
        }
        let eyes = player.viewers.iter().map(|viewer| Eye::new(scene, player.id, viewer));
        if let Some(is_seen) = look_at(actor, row, eyes, test) {
            return Some(if is_seen { Standing::InRange } else { Standing::Unseen });
        }
        let deadline = match self.get(actor)? {
            Standing::Tied | Standing::Unseen => return None,
            Standing::InRange => now + u64::from(scene.config.linger_ticks),
            Standing::LingersUntil(deadline) => deadline,
        };
        (now < deadline).then_some(Standing::LingersUntil(deadline))
    }

    /// Puts all that is in range to the game's test again, unless that has just been done. It must come
    /// straight after a look. `changed` is given each actor whose answer is new, and that answer.
    pub(crate) fn retest(
        &mut self,
        scene: &Scene,
        player: &Player,
        test: &mut Test<'_>,
        scratch: &mut Vec<(ActorIndex, bool)>,
        mut changed: impl FnMut(ActorIndex, bool),
    ) {
        let eyes = player.viewers.iter().map(|viewer| Eye::new(scene, player.id, viewer));
        let eyes = SmallVec::<[Eye; 4]>::from_iter(eyes);
        let (eyes, rows) = (&eyes[..], &scene.actors[..]);
        scratch.clear();
        self.entries.iter_mut().for_each(|(&actor, entry)| {
            let is_due = matches!(entry.ground, Ground::InRange | Ground::Unseen);
            if !std::mem::take(&mut entry.is_tested) && is_due {
                scratch.push((actor, entry.ground == Ground::InRange));
            }
        });
        for (turn, &(actor, was_seen)) in scratch.iter().enumerate() {
            if let Some((coming, _)) = scratch.get(turn + PREFETCHED_ROWS) {
                prefetch::all(&rows[coming.row()]);
            }
            let row = &rows[actor.row()];
            if row.basis != Basis::Follows
                && look_at(actor, row, eyes.iter().copied(), test) == Some(!was_seen)
            {
                let standing = if was_seen { Standing::Unseen } else { Standing::InRange };
                self.entries.insert(actor, Entry::new(standing, row, false));
                changed(actor, !was_seen);
            }
        }
    }

    /// Returns whether the actor was held before, and whether it is now.
    pub(crate) fn set(
        &mut self,
        (actor, row): (ActorIndex, &Actor),
        standing: Standing,
        is_tested: bool,
    ) -> (bool, bool) {
        if let Standing::LingersUntil(deadline) = standing {
            self.deadlines.insert(actor, deadline);
            self.next_deadline = self.next_deadline.min(deadline);
        } else if !self.deadlines.is_empty() {
            self.deadlines.remove(&actor);
        }
        let new = Entry::new(standing, row, is_tested);
        let old = self.entries.insert(actor, new);
        (old.is_some_and(|entry| entry.status.is_held()), new.status.is_held())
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
