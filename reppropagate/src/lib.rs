//! Replicates state as deltas against acknowledged baselines.

mod change;
mod condition;
mod replicate;

pub use change::{Change, ChangeKind, ItemId};
pub use condition::Condition;
pub use replicate::{EntryEdit, EntrySink, Field, Mark, Replicate};
