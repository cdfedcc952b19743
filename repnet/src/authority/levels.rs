//! What the authority keeps about its levels' actors. Relevancy knows which are in which.

use crate::Level;
use foldhash::HashMap;
use repnet_netcore::ActorId;
use repnet_netcore::memory::shrink_map_if_sparse;
use repnet_relevancy::LevelId;
use std::ops::Range;

/// Placed actors that were destroyed or torn off, oldest first.
pub(super) type Gone = indexmap::IndexSet<ActorId, foldhash::fast::RandomState>;

/// The game's word that a client is to load or unload a level.
#[derive(Clone, Debug)]
pub(crate) struct LevelAsk {
    pub(crate) name: String,
    pub(crate) number: u64,
    pub(crate) is_wanted: bool,
}

/// Something that a connection must tell its client of a level, once what went before it is in.
#[derive(Clone, Debug)]
pub(crate) enum LevelErrand {
    Ask(LevelAsk),
    /// These of the level's [gone](Levels::gone) actors.
    Destroyed(LevelId, Range<usize>),
    TornOff(LevelId, ActorId),
    Released(String),
}

/// What a replay records of levels.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "replay"), expect(dead_code))]
pub(crate) enum LevelChange {
    Loaded(Level),
    Unloaded(LevelId),
    /// A placed actor was destroyed or torn off.
    Gone(LevelId, ActorId),
    /// Another actor was torn off there.
    TornOff(LevelId, ActorId),
}

#[derive(Debug, Default)]
struct Load {
    gone: Gone,
    /// Whether the game has polled its load event, and so is owed an unload event.
    is_shown: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Levels {
    loads: HashMap<LevelId, Load>,
    /// Those that were unloaded in this tick. Players keep them until it ends, to get their actors' last
    /// states and calls.
    unloaded: Vec<LevelId>,
    /// This tick's.
    changes: Vec<LevelChange>,
}

impl Levels {
    pub(super) fn load(&mut self, level: &Level) {
        self.loads.insert(level.id, Load::default());
        self.changes.push(LevelChange::Loaded(level.clone()));
    }

    /// Returns whether the game is still to load it.
    pub(super) fn show(&mut self, level: LevelId) -> bool {
        self.loads.get_mut(&level).map(|load| load.is_shown = true).is_some()
    }

    /// Returns whether the game has heard of it.
    pub(super) fn unload(&mut self, level: LevelId) -> bool {
        self.unloaded.push(level);
        self.changes.push(LevelChange::Unloaded(level));
        self.loads.remove(&level).is_some_and(|load| load.is_shown)
    }

    /// Its placed actors that were destroyed or torn off, oldest first.
    pub(crate) fn gone(&self, level: LevelId) -> &indexmap::set::Slice<ActorId> {
        self.loads.get(&level).map_or(indexmap::set::Slice::new(), |load| load.gone.as_slice())
    }

    pub(super) fn is_gone(&self, level: LevelId, actor: ActorId) -> bool {
        self.loads.get(&level).is_some_and(|load| load.gone.contains(&actor))
    }

    pub(super) fn note_gone(&mut self, level: LevelId, actor: ActorId) -> LevelErrand {
        self.changes.push(LevelChange::Gone(level, actor));
        let place = self.loads.entry(level).or_default().gone.insert_full(actor).0;
        LevelErrand::Destroyed(level, place..place + 1)
    }

    pub(super) fn note_torn_off(&mut self, level: LevelId, actor: ActorId) -> LevelErrand {
        self.changes.push(LevelChange::TornOff(level, actor));
        LevelErrand::TornOff(level, actor)
    }

    #[cfg(feature = "replay")]
    pub(crate) fn changes(&self) -> &[LevelChange] {
        &self.changes
    }

    /// Returns the levels that have been unloaded.
    #[inline]
    pub(super) fn end_tick(&mut self) -> impl Iterator<Item = LevelId> + use<> {
        if !self.changes.is_empty() {
            self.changes = Vec::new();
            shrink_map_if_sparse(&mut self.loads);
        }
        std::mem::take(&mut self.unloaded).into_iter()
    }
}
