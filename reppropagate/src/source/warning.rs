use crate::{ComponentId, Registry};
use repnet_netcore::{ActorId, ActorIndex};
use std::collections::{HashSet, VecDeque};
use std::fmt;

/// Something that the game should know about its state, from
/// [`Source::poll_warning`](crate::Source::poll_warning).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// A value was out of range, or NaN. Given once for each field of a type.
    #[non_exhaustive]
    Clamped {
        /// The first actor that it happened to.
        actor: ActorId,
        /// The component's type.
        component: ComponentId,
        /// The field's wire name.
        field: &'static str,
    },
    /// A value has no encoding, so it was not sent. Given once for each field of a type.
    #[non_exhaustive]
    Unencodable {
        /// The first actor that it happened to.
        actor: ActorId,
        /// The component's type.
        component: ComponentId,
        /// The field's wire name.
        field: &'static str,
        /// Why, in words that may change.
        cause: &'static str,
    },
    /// An actor grew past the limit. Clients keep its last legal state until it shrinks.
    #[non_exhaustive]
    ActorTooLarge {
        /// The actor.
        actor: ActorId,
        /// Its size.
        bytes: usize,
        /// [`max_actor_bytes`](crate::SourceConfig::max_actor_bytes).
        limit_bytes: usize,
    },
    /// The source was asked for something that made no sense, and did nothing.
    #[non_exhaustive]
    Ignored {
        /// The row that was named.
        index: ActorIndex,
        /// What was wrong, in words that may change.
        reason: &'static str,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clamped { actor, field, .. } => write!(
                f,
                "`{field}` of {actor} was out of range or NaN, and was clamped: \
                 keep it in range, or widen the range"
            ),
            Self::Unencodable { actor, field, cause, .. } => {
                write!(f, "`{field}` of {actor} was not sent: {cause}")
            }
            Self::ActorTooLarge { actor, bytes, limit_bytes } => write!(
                f,
                "{actor} takes {bytes} B, over the limit of {limit_bytes} B, so clients keep its \
                 last legal state: shrink it, or raise `max_actor_bytes`"
            ),
            Self::Ignored { index, reason } => {
                write!(f, "a change to {index} was ignored: {reason}")
            }
        }
    }
}

/// A game that never polls must not fill memory.
const MAX_QUEUED: usize = 4096;

#[derive(Debug)]
pub(super) struct Warnings {
    registry: Registry,
    queue: VecDeque<Warning>,
    /// The fields already reported, and whether as unencodable.
    told: HashSet<(ComponentId, usize, bool), foldhash::fast::FixedState>,
}

impl Warnings {
    pub(super) fn new(registry: &Registry) -> Self {
        Self { registry: registry.clone(), queue: VecDeque::new(), told: HashSet::default() }
    }

    #[cold]
    pub(super) fn push(&mut self, warning: Warning) {
        if self.queue.len() < MAX_QUEUED {
            self.queue.push_back(warning);
        }
    }

    #[cold]
    pub(super) fn clamped(&mut self, actor: ActorId, component: ComponentId, field: usize) {
        if let Some(field) = self.untold(component, field, false) {
            self.push(Warning::Clamped { actor, component, field });
        }
    }

    #[cold]
    pub(super) fn unencodable(
        &mut self,
        actor: ActorId,
        component: ComponentId,
        field: usize,
        cause: &'static str,
    ) {
        if let Some(field) = self.untold(component, field, true) {
            self.push(Warning::Unencodable { actor, component, field, cause });
        }
    }

    pub(super) fn ignored(&mut self, index: ActorIndex, reason: &'static str) {
        self.push(Warning::Ignored { index, reason });
    }

    pub(super) fn pop(&mut self) -> Option<Warning> {
        self.queue.pop_front()
    }

    /// The field's name, the first time that there is room to warn of it.
    fn untold(
        &mut self,
        component: ComponentId,
        field: usize,
        is_unencodable: bool,
    ) -> Option<&'static str> {
        let is_new =
            self.queue.len() < MAX_QUEUED && self.told.insert((component, field, is_unencodable));
        is_new.then(|| self.registry.fields(component)[field].name)
    }
}
