//! The levels that the server had at one tick.

use super::flaw::Flaw;
use crate::authority::LevelChange;
use crate::{Level, LevelId};
use repnet_netcore::ActorId;
use std::collections::BTreeMap;

/// About the memory of a level besides its name and its gone actors.
const LEVEL_BYTES: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct Levels {
    /// Each with its placed actors that are gone, oldest first.
    loads: BTreeMap<LevelId, (Level, Vec<ActorId>)>,
    heap_bytes: usize,
}

impl Levels {
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Level, &[ActorId])> {
        self.loads.values().map(|(level, gone)| (level, &gone[..]))
    }

    pub(super) fn contains(&self, level: LevelId) -> bool {
        self.loads.contains_key(&level)
    }

    /// The changes that make them all from nothing.
    pub(super) fn remake(&self) -> impl Iterator<Item = LevelChange> {
        self.iter().flat_map(|(level, gone)| remake(level, gone.iter().copied()))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    pub(super) fn apply(&mut self, change: &LevelChange) -> Result<(), Flaw> {
        const NO_SUCH_LEVEL: Flaw = Flaw::Damage("a tick names a level that is not there");
        match change {
            LevelChange::Loaded(level) => {
                if self.loads.insert(level.id, (level.clone(), Vec::new())).is_some() {
                    return Err(Flaw::Damage("a level is loaded twice"));
                }
                self.heap_bytes += LEVEL_BYTES + level.name.len();
            }
            LevelChange::Unloaded(level) => {
                let (level, gone) = self.loads.remove(level).ok_or(NO_SUCH_LEVEL)?;
                self.heap_bytes -= LEVEL_BYTES + level.name.len() + size_of_val(&gone[..]);
            }
            LevelChange::Gone(level, actor) => {
                self.loads.get_mut(level).ok_or(NO_SUCH_LEVEL)?.1.push(*actor);
                self.heap_bytes += size_of::<ActorId>();
            }
            LevelChange::TornOff(level, _) => _ = self.loads.get(level).ok_or(NO_SUCH_LEVEL)?,
        }
        Ok(())
    }
}

/// The changes that make a level, as it is, from nothing.
pub(super) fn remake(
    level: &Level,
    gone: impl IntoIterator<Item = ActorId>,
) -> impl Iterator<Item = LevelChange> {
    let gone = gone.into_iter().map(|actor| LevelChange::Gone(level.id, actor));
    std::iter::once(LevelChange::Loaded(level.clone())).chain(gone)
}
