//! The authority's state, quantized once for all connections.

mod capture;
mod config;
mod history;
mod inspect;
mod journal;
mod oversize;
mod release;
mod reshape;
mod rows;
mod table;
mod view;
mod warning;

pub use config::SourceConfig;
pub(crate) use history::{Baseline, Step};
pub use inspect::Committed;
pub(crate) use release::{ActorSet, Released};
pub(crate) use view::{Audience, View};
pub use warning::Warning;

use crate::shape::Shapes;
use crate::{ComponentId, Registry};
use history::History;
use journal::Journal;
use repnet_netcore::{ActorId, ActorIndex, BitWriter, Tick};
use rows::{Extras, Name, Row, Words};
use std::fmt;
use std::sync::Arc;
use warning::Warnings;

/// A tick's number plus one, so that 0 comes before every tick.
pub(crate) type Stamp = u64;

/// Tables grow to the largest row, so a wild one must not be taken at its word.
const MAX_ROWS: usize = 1 << 26;

/// The replicated state of every actor on the authority, and its recent past.
///
/// In each tick call [`begin`](Self::begin), [`capture`](Self::capture) the components that may
/// have changed, and [`commit`](Self::commit). Every [`Sender`](crate::Sender) then reads from
/// it, on any thread. An actor that is not captured costs nothing.
///
/// A change that makes no sense, such as a capture outside a tick, does nothing and raises a
/// [`Warning`].
pub struct Source {
    registry: Registry,
    max_actor_bytes: usize,
    pub(crate) shapes: Shapes,
    rows: Vec<Row>,
    names: Vec<Name>,
    words: Words,
    extras: Extras,
    history: History,
    journal: Journal,
    /// The actors that need more at commit than a bit in `released`.
    review: Vec<u32>,
    pub(crate) released: Released,
    warnings: Warnings,
    /// The words of a component too large to pack on the stack.
    packed: Vec<u32>,
    /// Where components encode their entries.
    scratch: BitWriter,
    max_nesting: u32,
    /// The tick that is open, or else the last one.
    pub(crate) now: Stamp,
    committed: Stamp,
    pub(crate) commits: u64,
    /// Tells an encoder which source its cache belongs to.
    pub(crate) identity: Arc<()>,
}

impl Source {
    /// A source with no actors.
    pub fn new(registry: &Registry, config: SourceConfig) -> Self {
        Self {
            registry: registry.clone(),
            max_actor_bytes: config.max_actor_bytes,
            shapes: Shapes::new(registry),
            rows: vec![],
            names: vec![],
            words: Words::default(),
            extras: Extras::default(),
            history: History::new(config.history_ticks),
            journal: Journal::default(),
            review: vec![],
            released: Released::default(),
            warnings: Warnings::new(registry),
            packed: vec![],
            scratch: BitWriter::new(),
            max_nesting: config.max_nesting,
            now: 0,
            committed: 0,
            commits: 0,
            identity: Arc::new(()),
        }
    }

    /// Opens a tick, committing the last if it is still open. Ticks must rise: one that does not
    /// is taken as the next.
    pub fn begin(&mut self, tick: Tick) {
        self.commit();
        self.now = tick.get().max(self.now).saturating_add(1);
        self.history.begin(self.now);
        self.released.begin();
    }

    /// Adds an actor with no components in a free row. Keep rows dense, since tables grow to the
    /// largest.
    ///
    /// Clients are told its `id`, which must never have named another actor, and its `kind`: the
    /// component that says what it is.
    pub fn spawn(&mut self, index: ActorIndex, id: ActorId, kind: ComponentId) {
        if !self.is_open() {
            return self.warnings.ignored(index, "no tick is open: call `begin` first");
        } else if self.is_live(index) {
            return self.warnings.ignored(index, "the row is in use: `despawn` its actor first");
        } else if index.row() >= MAX_ROWS {
            return self.warnings.ignored(index, "the row is past the limit of 67,108,864");
        } else if self.registry.get(kind).is_none() {
            return self.warnings.ignored(index, "the kind is not in this registry");
        }
        if index.row() >= self.rows.len() {
            self.rows.resize(index.row() + 1, Row::FREE);
            self.names.resize(index.row() + 1, Name { id, kind });
            self.released.grow(index.row() + 1);
        }
        self.rows[index.row()].reset(Row::spawned(self.now));
        self.names[index.row()] = Name { id, kind };
    }

    /// Frees a row. Call it once the actor has [left](crate::Sender::leave) every sender.
    pub fn despawn(&mut self, index: ActorIndex) {
        if self.is_live(index) {
            let row = &mut self.rows[index.row()];
            self.words.free(row.shape, row.words);
            self.extras.free(row.extra);
            row.reset(Row::FREE);
        }
    }

    /// Closes the tick and releases its changes to the senders.
    pub fn commit(&mut self) {
        if self.is_open() {
            let mut review = std::mem::take(&mut self.review);
            review.retain(|&actor| {
                self.check_size(actor);
                !self.release(actor)
            });
            self.review = review;
            self.released.commit();
            self.journal.clear();
            self.committed = self.now;
            self.commits += 1;
        }
    }

    /// The oldest warning that has not been polled.
    pub fn poll_warning(&mut self) -> Option<Warning> {
        self.warnings.pop()
    }

    /// A count of what it keeps for actors, for finding leaks. It has no unit, and is zero a tick
    /// after the last has gone.
    pub fn table_entries(&self) -> usize {
        let rows = self.rows.iter().filter(|row| row.has(Row::LIVE)).count();
        rows + self.words.in_use() + self.extras.in_use() + self.review.len()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.committed != self.now
    }

    pub(crate) fn is_live(&self, index: ActorIndex) -> bool {
        self.rows.get(index.row()).is_some_and(|row| row.has(Row::LIVE))
    }

    /// Whether the actor may be written to now. Warns if not.
    fn is_writable(&mut self, index: ActorIndex) -> bool {
        if !self.is_open() {
            self.warnings.ignored(index, "no tick is open: call `begin` first");
        } else if !self.is_live(index) {
            self.warnings.ignored(index, "the row has no actor: `spawn` it first");
        }
        self.is_open() && self.is_live(index)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("rows", &self.rows.len()).finish_non_exhaustive()
    }
}
