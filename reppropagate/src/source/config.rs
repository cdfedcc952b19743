use crate::ComponentId;
use repnet_netcore::value::DEFAULT_MAX_NESTING;
use repnet_netcore::{ActorId, ActorIndex};
use std::collections::{HashSet, VecDeque};

/// The limits of a [`Source`](crate::Source).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceConfig {
    /// The most state that one actor may have: four bytes for each word, and each entry's key and
    /// value. 1 MiB by default.
    pub max_actor_bytes: usize,
    /// How old a baseline may be before words go whole: 1 to 255, and 32 by default. It should
    /// cover a round trip.
    pub history_ticks: u32,
    /// How many boxes and collections a value may have inside one another. 32 by default.
    pub max_nesting: u32,
}

impl Default for SourceConfig {
    fn default() -> Self {
        Self { max_actor_bytes: 1 << 20, history_ticks: 32, max_nesting: DEFAULT_MAX_NESTING }
    }
}

impl SourceConfig {
    /// Sets [`max_actor_bytes`](field@Self::max_actor_bytes).
    #[must_use]
    pub fn max_actor_bytes(self, max_actor_bytes: usize) -> Self {
        Self { max_actor_bytes, ..self }
    }

    /// Sets [`history_ticks`](field@Self::history_ticks).
    #[must_use]
    pub fn history_ticks(self, history_ticks: u32) -> Self {
        Self { history_ticks, ..self }
    }

    /// Sets [`max_nesting`](field@Self::max_nesting).
    #[must_use]
    pub fn max_nesting(self, max_nesting: u32) -> Self {
        Self { max_nesting, ..self }
    }
}

/// Something that the game should know about its state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A value was out of range, or NaN. Given once for each field of a type.
    Clamped {
        /// The first actor that it happened to.
        actor: ActorId,
        /// The component's type.
        component: ComponentId,
        /// An index into [`Registry::fields`](crate::Registry::fields).
        field: usize,
    },
    /// A value has no encoding, so it was not sent. Given once for each field of a type.
    Unencodable {
        /// The first actor that it happened to.
        actor: ActorId,
        /// The component's type.
        component: ComponentId,
        /// An index into [`Registry::fields`](crate::Registry::fields).
        field: usize,
    },
    /// An actor grew past the limit. Clients keep its last legal state until it shrinks.
    TooLarge {
        /// The actor.
        actor: ActorId,
        /// Its size.
        bytes: usize,
        /// [`SourceConfig::max_actor_bytes`](field@SourceConfig::max_actor_bytes).
        limit: usize,
    },
    /// A call to the source made no sense, and did nothing.
    Ignored {
        /// The row that it named.
        index: ActorIndex,
        /// What was wrong.
        reason: &'static str,
    },
}

/// A game that never polls must not fill memory.
const MAX_QUEUED: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Warnings {
    queue: VecDeque<Warning>,
    /// The fields already reported, and whether as unencodable.
    told: HashSet<(ComponentId, usize, bool), foldhash::fast::FixedState>,
}

impl Warnings {
    #[cold]
    pub(super) fn push(&mut self, warning: Warning) {
        let is_new = match warning {
            _ if self.queue.len() == MAX_QUEUED => false,
            Warning::Clamped { component, field, .. } => {
                self.told.insert((component, field, false))
            }
            Warning::Unencodable { component, field, .. } => {
                self.told.insert((component, field, true))
            }
            _ => true,
        };
        if is_new {
            self.queue.push_back(warning);
        }
    }

    pub(super) fn ignored(&mut self, index: ActorIndex, reason: &'static str) {
        self.push(Warning::Ignored { index, reason });
    }

    pub(super) fn pop(&mut self) -> Option<Warning> {
        self.queue.pop_front()
    }
}
