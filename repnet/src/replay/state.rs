//! The world at one tick, in a replay's own terms. A recorder and a reader each keep one.

use super::levels::Levels;
use super::slots::Slots;
use repnet_netcore::ActorId;
use repnet_reppropagate::{Condition, Facts};
use smallvec::SmallVec;
use std::collections::BTreeMap;

pub(crate) type Bytes = SmallVec<[u8; 16]>;
pub(crate) type Entries = BTreeMap<Bytes, Bytes>;

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub(super) map: Map,
    /// The placed actors of this map that are gone, oldest first.
    pub(super) gone: Vec<ActorId>,
    pub(super) levels: Levels,
    pub(super) actors: Slots<Actor>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Map {
    /// The ids of placed actors depend on it.
    pub(super) serial: u64,
    pub(super) name: Option<String>,
}

/// What the game has set that decides which of an actor's fields are recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Conditions {
    pub(crate) switches: u16,
    pub(crate) physics: bool,
    pub(crate) standing: Standing,
}

bitflags::bitflags! {
    /// What an actor was to the client that recorded it. A file holds these bits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Standing: u8 {
        const RECEIVED = 1;
        const OWNED = 1 << 1;
        const AUTONOMOUS = 1 << 2;
        const IN_GROUP = 1 << 3;
        const VIEWED = 1 << 4;
        const CHOSEN = 1 << 5;
        const PREDICTED = 1 << 6;
        /// Its removal, which is in this tick, is no destruction: it is no longer relevant.
        const WITHDRAWN = 1 << 7;
    }
}

impl Conditions {
    pub(crate) fn of_client(facts: Facts) -> Self {
        let bits = [
            (Standing::RECEIVED, Condition::Always),
            (Standing::OWNED, Condition::OwnerOnly),
            (Standing::AUTONOMOUS, Condition::AutonomousOnly),
            (Standing::IN_GROUP, Condition::Group),
            (Standing::VIEWED, Condition::Viewed),
            (Standing::CHOSEN, Condition::Chosen),
            (Standing::PREDICTED, Condition::Predicted),
        ];
        let on = (0..Condition::SWITCHES).filter(|&switch| facts.admits(Condition::custom(switch)));
        Self {
            switches: on.map(|switch| 1 << switch).sum(),
            physics: facts.autonomous(true).admits(Condition::SimulatedOrPhysics),
            standing: bits.iter().filter(|(_, fact)| facts.admits(*fact)).map(|it| it.0).collect(),
        }
    }

    /// A server's recorder has no players, so it owns, views and shares a group with nothing.
    pub(crate) fn facts(self) -> Facts {
        let has = |bit| self.standing.contains(bit);
        let facts = Facts::new().switches(self.switches).physics(self.physics);
        if !has(Standing::RECEIVED) {
            return facts.replay(true);
        }
        let facts = facts.owner(has(Standing::OWNED)).autonomous(has(Standing::AUTONOMOUS));
        let facts = facts.group(has(Standing::IN_GROUP)).viewed(has(Standing::VIEWED));
        facts.chosen(has(Standing::CHOSEN)).shared(has(Standing::PREDICTED))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Actor {
    pub(super) id: ActorId,
    pub(super) kind: u16,
    pub(super) conditions: Conditions,
    /// In ascending order of component.
    pub(super) parts: SmallVec<[Part; 1]>,
}

impl Actor {
    pub(super) fn new(id: ActorId, kind: u16) -> Self {
        Self { id, kind, conditions: Conditions::default(), parts: SmallVec::new() }
    }

    /// Where a component is among its parts, or where it would go.
    #[inline]
    pub(super) fn find(&self, component: u16) -> Result<usize, usize> {
        self.parts.binary_search_by_key(&component, |part| part.component)
    }

    #[inline]
    pub(super) fn part(&self, component: u16) -> Option<&Part> {
        self.find(component).ok().map(|at| &self.parts[at])
    }
}

/// One component of one actor.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Part {
    pub(super) component: u16,
    pub(super) fields: Box<[Content]>,
}

impl Part {
    pub(super) fn new(component: u16, fields: usize) -> Self {
        Self { component, fields: vec![Content::Unknown; fields].into() }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let fields = self.fields.iter().map(|field| match field {
            Content::Unknown => 0,
            Content::Numbers(numbers) => size_of_val(&**numbers),
            Content::Entries(all) => all.iter().map(|(key, value)| entry_bytes(key, value)).sum(),
        });
        size_of::<Self>() + size_of_val(&*self.fields) + fields.sum::<usize>()
    }
}

/// About the memory that an entry takes, if it is alone in a node of its tree.
pub(super) fn entry_bytes(key: &[u8], value: &[u8]) -> usize {
    256 + key.len() + value.len()
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Number {
    pub(crate) value: i64,
    /// How much it grew when its field last changed. A file stores only how that changes, which
    /// for something in motion is next to nothing.
    pub(super) pace: i64,
}

/// The pace is no part of the world.
impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

/// What a field holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    /// Its condition has never held.
    Unknown,
    Numbers(SmallVec<[Number; 3]>),
    Entries(Entries),
}

impl Content {
    #[inline]
    pub(super) fn is_known(&self) -> bool {
        !matches!(self, Self::Unknown)
    }

    /// Its numbers, which start at zero.
    #[inline]
    pub(crate) fn numbers_mut(&mut self, count: usize) -> &mut [Number] {
        if !matches!(self, Self::Numbers(_)) {
            *self = Self::Numbers(SmallVec::from_elem(Number::default(), count));
        }
        let Self::Numbers(numbers) = self else { unreachable!("it was just made so") };
        numbers
    }

    /// Its entries, of which there are none at first.
    pub(crate) fn entries_mut(&mut self) -> &mut Entries {
        if !matches!(self, Self::Entries(_)) {
            *self = Self::Entries(Entries::new());
        }
        let Self::Entries(entries) = self else { unreachable!("it was just made so") };
        entries
    }
}
