//! Actors, their life, their components and the references among them. It knows neither side.

mod actors;
mod builtin;
mod catalog;
mod column;
mod columns;
mod component_type;
mod lendable;
mod life;
mod links;
mod named_type;
mod patch;
mod references;
#[cfg(feature = "save")]
mod saved_type;
mod surrogate;
mod tables;

pub(crate) use actors::{Actors, Events, Home, Row, Settings};
pub use builtin::UnknownKind;
#[cfg(feature = "replay")]
pub(crate) use builtin::is_builtin;
pub(crate) use builtin::{Links, PlayerController, PlayerState, Possession};
pub(crate) use catalog::Catalog;
pub use column::Mut;
pub(crate) use column::{AnyColumn, Column};
pub(crate) use columns::{ColumnId, Columns};
pub(crate) use component_type::{Capture, ComponentType, Observed};
pub(crate) use lendable::{Lendable, LoanKey};
pub(crate) use life::{Life, Transition};
pub(crate) use links::{Hierarchy, Linker};
pub(crate) use named_type::NamedType;
pub(crate) use patch::Patch;
#[cfg(feature = "replay")]
pub(crate) use patch::PatchEntry;
pub(crate) use references::Resolution;
#[cfg(feature = "save")]
pub(crate) use saved_type::SavedType;
pub use surrogate::Surrogate;
pub(crate) use surrogate::{Foreign, Mapping, Own};
pub(crate) use tables::Store;
