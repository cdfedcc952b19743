//! Version 1 of the file format, as docs/save-format.md describes it.
//!
//! Files outlive releases: what these modules read must never change, and none of it may depend on
//! the wire format.

mod actor;
mod component;
mod people;
mod stored;

pub(super) use actor::{ActorRecord, Identity};
pub(super) use component::{ComponentWriter, read_field};
pub(super) use people::{Loads, PlayerRecord, Tie};
pub(super) use stored::Stored;

use super::SaveError;
use crate::replay::stored::{Cursor, Flaw};
use repnet_netcore::Tick;
use stored::stored_struct;

/// What can be told of a save without the game's types.
#[derive(Clone, Debug)]
pub(super) struct Head {
    pub(super) game: String,
    pub(super) revision: Option<u32>,
    pub(super) start: u64,
    pub(super) tick: Tick,
}

stored_struct!(Head { game, revision, start, tick });

impl Head {
    /// Leaves room to count on.
    const MAX_TICK: u64 = 1 << 60;

    pub(super) fn read(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        let head = Some(Self::take(input)?).filter(|head| head.tick.get() < Self::MAX_TICK);
        head.ok_or(Flaw::Damage("its tick is too large"))
    }
}

impl From<Flaw> for SaveError {
    fn from(flaw: Flaw) -> Self {
        Self::Damaged { cause: flaw.cause() }
    }
}
