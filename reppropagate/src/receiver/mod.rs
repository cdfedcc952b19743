//! The client's side: received state, kept apart from the game's copy.

mod batch;
mod delta;
mod entries;
mod pieces;
mod read;
mod run;
mod slots;
mod states;
mod update;
mod whole;

pub use batch::Batch;
pub use update::{ComponentUpdate, Replica, Update};

use crate::form::Forms;
use crate::shape::Shapes;
use crate::{Facts, Registry};
use entries::Edits;
use pieces::Pieces;
use repnet_netcore::value::__private::DEFAULT_MAX_NESTING;
use repnet_netcore::{ActorId, DecodeError, Tick};
use slots::{Slot, Slots};
use std::collections::HashMap;
use std::fmt;
use whole::Whole;

/// The limits of a [`Receiver`]. Passing one is a [`DecodeError`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReceiverConfig {
    /// About the most memory that received state may take. 1 GiB by default.
    pub max_bytes: usize,
    /// The most actors that the server may replicate here at once. 4,194,304 by default.
    pub max_actors: u32,
    /// The largest update that may arrive in pieces. 16 MiB by default, which is ample for actors
    /// of 1 MiB.
    pub max_update_bytes: usize,
    /// How many boxes and collections a value may have inside one another. 32 by default.
    pub max_nesting: u32,
}

impl Default for ReceiverConfig {
    fn default() -> Self {
        Self {
            max_bytes: 1 << 30,
            max_actors: 1 << 22,
            max_update_bytes: 16 << 20,
            max_nesting: DEFAULT_MAX_NESTING,
        }
    }
}

/// Whether a chunk's packet may be acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Intake {
    /// All of it was applied, superseded or safely kept.
    Taken,
    /// Some of it could not be used. Do not acknowledge the packet, and the server will send again.
    Refused,
}

/// Reads the chunks of one [`Sender`](crate::Sender) and keeps a [`Replica`] up to date.
///
/// Chunks may be lost, repeated and reordered. The replica only ever has a state that the server
/// had, and an actor's tick never goes back.
pub struct Receiver {
    registry: Registry,
    config: ReceiverConfig,
    shapes: Shapes,
    slots: Slots,
    channels: HashMap<ActorId, u32, foldhash::fast::RandomState>,
    pieces: Pieces,
    /// The memory behind all slots.
    held_bytes: usize,
    /// The latest tick of a packet that was read and not acknowledged.
    unacknowledged: Tick,
    error: Option<DecodeError>,
    forms: Forms,
    edits: Edits,
    whole: Whole,
}

impl Receiver {
    /// A receiver that holds no actors.
    pub fn new(registry: &Registry, config: ReceiverConfig) -> Self {
        Self {
            registry: registry.clone(),
            edits: Edits::new(config.max_nesting),
            config,
            shapes: Shapes::new(registry),
            slots: Slots::default(),
            channels: HashMap::default(),
            pieces: Pieces::default(),
            held_bytes: 0,
            unacknowledged: Tick::default(),
            error: None,
            forms: Forms::default(),
            whole: Whole::default(),
        }
    }

    /// Says that a packet of this tick will not be acknowledged, although a chunk of it was taken.
    ///
    /// Older chunks are refused from then on. Their updates would be skipped in favour of a state
    /// that the server never hears of.
    pub fn unacknowledged(&mut self, tick: Tick) {
        self.unacknowledged = self.unacknowledged.max(tick);
    }

    /// The tick whose state a held actor has.
    pub fn state_tick(&self, actor: ActorId) -> Option<Tick> {
        self.slot(actor).map(|slot| slot.tick)
    }

    /// Whether a call made on this actor at `call_tick` may run: it is held, with state at least
    /// that new, or with the last state that this client was to get by then.
    pub fn covers(&self, actor: ActorId, call_tick: Tick) -> bool {
        self.slot(actor).is_some_and(|slot| slot.is_past(call_tick))
    }

    /// [`Update::rested_until`] of a held actor's latest update.
    pub fn rested_until(&self, actor: ActorId) -> Option<Tick> {
        self.slot(actor).map(|slot| slot.rested_until)
    }

    /// [`Update::facts`] of a held actor's latest update.
    pub fn facts(&self, actor: ActorId) -> Option<Facts> {
        self.slot(actor).map(|slot| slot.facts)
    }

    /// A count of what it keeps for actors, for finding leaks. It has no unit, and is zero once all
    /// have been removed.
    pub fn table_entries(&self) -> usize {
        self.channels.len() + self.pieces.table_entries() + self.slots.table_entries()
    }

    fn slot(&self, actor: ActorId) -> Option<&Slot> {
        self.slots.get(*self.channels.get(&actor)?)
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").field("held", &self.channels.len()).finish_non_exhaustive()
    }
}
