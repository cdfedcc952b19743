//! A component as data: what it takes to store, record or inspect one without knowing its type, or
//! to implement [`Replicate`] by hand.
//!
//! A component's state has two parts. Fields of fixed size are quantized into 32-bit *words*, in
//! field order, that travel as deltas. Every other field is a table of *entries*, each a key and a
//! value in bytes, that travel whole when they change. A string is one entry with an empty key, and
//! a list has one for each item.
//!
//! | | Words | Entries |
//! |---|---|---|
//! | What there is | [`Field::words`] | A [`Field`] with no words |
//! | Out of a component | [`Replicate::pack`] | [`Replicate::write_entries`], to an [`EntrySink`] |
//! | Into one | [`Replicate::apply_words`] | [`Replicate::apply_entries`], [`replace_entries`] |
//!
//! ```
//! use repnet_reppropagate::codec::Schema;
//! use repnet_reppropagate::component::{Field, Replicate, Word};
//! use repnet_reppropagate::{Change, DecodeError, Registry};
//!
//! #[derive(Default)]
//! struct Lamp {
//!     is_on: bool,
//! }
//!
//! impl Replicate for Lamp {
//!     const WORDS: usize = 1;
//!     const HAS_ENTRIES: bool = false;
//!
//!     fn wire_name() -> std::borrow::Cow<'static, str> {
//!         "Lamp".into()
//!     }
//!
//!     fn fields() -> Vec<Field> {
//!         vec![Field::new("is_on", Schema::custom::<bool>("switch"), vec![Word::fixed(1)])]
//!     }
//!
//!     fn pack(&self, words: &mut [u32], _clamped: &mut impl FnMut(usize)) {
//!         words[0] = self.is_on.into();
//!     }
//!
//!     fn apply_words(
//!         &mut self,
//!         old: Option<&[u32]>,
//!         new: &[u32],
//!         granted: &impl Fn(usize) -> bool,
//!         _changes: &mut dyn FnMut(Change),
//!     ) -> Result<(), DecodeError> {
//!         if granted(0) && old != Some(new) {
//!             self.is_on = *new.first().ok_or(DecodeError::Truncated)? == 1;
//!         }
//!         Ok(())
//!     }
//! }
//!
//! let registry = Registry::builder().component::<Lamp>().build()?;
//! let lamp = registry.id_of::<Lamp>().expect("it was just added");
//! assert_eq!(registry.fields(lamp)[0].name(), "is_on");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use crate::entry::{EntryEdit, EntrySink, Mark};
pub use crate::field::{Field, field_of};
pub use crate::reconcile::replace_entries;
/// The trait without its derive macro.
pub use crate::replicate::Replicate;
pub use repnet_netcore::value::{Curve, Word};
