//! Joins `repnet_timeline` to the store. None of it runs unless the protocol asks.

mod api;
mod authority_time;
mod correction;
mod encoder;
mod marks;
mod replica_time;
mod seen;
mod step;

pub use correction::Correction;
pub(crate) use marks::{Marks, MarksBuilder, Motion};
pub use seen::Seen;
pub use step::Step;

use authority_time::AuthorityTime;
use encoder::InputEncoder;
use replica_time::ReplicaTime;
use repnet_timeline::TickRate;

/// A world uses only the time of its own side.
pub(crate) struct Timeline {
    /// Whether the protocol uses any of it.
    pub(crate) is_on: bool,
    pub(crate) replica: ReplicaTime,
    authority: AuthorityTime,
    encoder: InputEncoder,
    /// Whether the game's step is running.
    is_stepping: bool,
}

impl Timeline {
    pub(super) fn new(marks: &Marks, ticks_per_second: u32) -> Self {
        let rate = TickRate::new(ticks_per_second);
        Self {
            is_on: marks.keeps_time,
            replica: ReplicaTime::new(rate),
            authority: AuthorityTime::new(rate),
            encoder: InputEncoder::default(),
            is_stepping: false,
        }
    }

    pub(super) fn table_entries(&self) -> usize {
        self.authority.table_entries() + self.replica.table_entries()
    }
}
