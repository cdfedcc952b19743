//! How values are quantized and written.
//!
//! A [`Value`](trait@Value) is a type that can travel, and a [`Format`] says how precisely.
//!
//! ```
//! # #[cfg(feature = "derive")] {
//! use repnet_netcore::value::{Format, Value};
//! use repnet_netcore::{BitReader, BitWriter};
//!
//! #[derive(Value, Debug, PartialEq)]
//! struct Shot {
//!     #[net(step = 0.5, range = -100..=100)]
//!     from: [f32; 2],
//!     #[net(range = 0..=3)]
//!     barrel: u8,
//! }
//!
//! let mut out = BitWriter::new();
//! Shot { from: [1.4, -7.0], barrel: 2 }.write(&Format::EXACT, &mut out);
//! assert_eq!(out.len_bits(), 20);
//!
//! let shot = Shot::read(&Format::EXACT, &mut BitReader::new(out.as_bytes()));
//! assert_eq!(shot, Ok(Shot { from: [1.5, -7.0], barrel: 2 }));
//! # }
//! ```

mod ancestors;
mod array;
mod codec;
mod curve;
mod description;
mod direction;
mod fit;
mod float;
mod forecast;
mod format;
mod ids;
mod inline;
mod integer;
mod layout;
mod map;
#[cfg(any(feature = "glam-0-32", feature = "glam-0-33", feature = "mint"))]
mod maths;
mod nested;
mod parts;
#[cfg(feature = "serde")]
mod postcard_faults;
mod reference;
mod sequence;
#[cfg(feature = "serde")]
mod serde_guard;
#[cfg(feature = "serde")]
mod through_serde;
mod traits;
mod word;

pub mod schema;

pub use crate::value_limits::DEFAULT_MAX_NESTING;
pub use codec::Codec;
pub use curve::Curve;
pub use description::Schema;
pub use fit::Fit;
#[doc(hidden)]
pub use forecast::Forecast;
pub use format::Format;
pub use reference::{Reference, SubObjectRef};
#[cfg(feature = "derive")]
pub use repnet_derive::NetcoreValue as Value;
pub use traits::Value;
pub use word::Word;

/// What the derive macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use super::ancestors::Ancestors;
    pub use super::codec::{Coded, Encoding, HAS_SERDE, MessagePack, Own, Serde};
    pub use super::codec::{SerdeName, short_type_name};
    pub use super::layout::{Kinds, Layout};
    pub use super::parts::{Held, Part, PartKind, Parts, Split, is_within};
    /// The trait without the macro, for a crate that exports it beside a macro of its own.
    pub use super::traits::Value;
}
