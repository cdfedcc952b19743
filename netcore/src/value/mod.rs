//! How values are quantized and written.
//!
//! A [`Value`](trait@Value) is a type that can travel, and a [`Format`] says how precisely.

mod array;
mod budget;
mod codec;
mod direction;
mod fit;
mod float;
mod format;
mod inline;
mod integer;
mod layout;
mod map;
#[cfg(any(feature = "glam", feature = "mint"))]
mod maths;
mod reference;
mod schema;
mod sequence;
#[cfg(feature = "serde")]
mod serde_guard;
#[cfg(feature = "serde")]
mod through_serde;
mod traits;
mod word;

pub(crate) use budget::Budget;
pub use codec::Codec;
pub use fit::Fit;
pub use format::Format;
pub use reference::SubObjectRef;
#[cfg(feature = "derive")]
pub use repnet_derive::NetcoreValue as Value;
pub use schema::Schema;
pub use traits::Value;
pub use word::Word;

/// What the derive macros and repnet's other crates use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use super::codec::{Coded, Encoding, HAS_SERDE, Own, Serde, SerdeName, short_type_name};
    pub use super::layout::{Kinds, Layout};
    pub use super::schema::{Ancestors, Node};
    /// The trait without the macro, for a crate that exports it beside a macro of its own.
    pub use super::traits::Value;
}
