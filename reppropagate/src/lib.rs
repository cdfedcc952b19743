//! Replicates state as deltas against acknowledged baselines.

mod change;
mod condition;
mod entry;
mod property;
mod replicate;

pub use change::{Change, ChangeKind, ItemId};
pub use condition::Condition;
pub use replicate::{EntryEdit, EntrySink, Field, Mark, Replicate};
#[cfg(feature = "derive")]
pub use repnet_derive::{Replicate, ReppropagateValue as Value};
pub use repnet_netcore::value::__private::Value;

/// What the derive macros use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::property::{Notify, Property, Received, Spec, locate};
    /// `Replicate` is the trait without the macro, for a crate that has a macro of its own.
    pub use crate::replicate::{EntryEdit, EntrySink, Field, Replicate};
    pub use repnet_netcore as netcore;
}
