//! How values are quantized and written.
//!
//! A [`Value`] is a type that can travel, and a [`Format`] says how precisely.

mod budget;
mod fit;
mod float;
mod format;
mod integer;
mod layout;
mod reference;
mod schema;
mod traits;
mod word;

pub(crate) use budget::Budget;
pub use fit::Fit;
pub use format::Format;
pub use reference::SubObjectRef;
pub use schema::Schema;
pub use traits::Value;
pub use word::Word;

/// What the derive macros and repnet's other crates use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use super::layout::{Kinds, Layout};
    pub use super::schema::{Ancestors, Members, Node};
}
