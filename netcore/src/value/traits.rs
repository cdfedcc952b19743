use super::ancestors::Ancestors;
use super::codec::Own;
use super::layout::{Kinds, Layout};
use super::parts::{Held, Part, PartKind, Parts, Split, quantized};
use super::schema::Custom;
use super::word::Word;
use super::{Fit, Format, Reference, Schema};
use crate::{BitReader, BitWriter, DecodeError};
use std::borrow::Cow;

/// A type that can be a replicated field or an argument of a call. Derive it.
///
/// A derived type of fixed size travels as deltas against what the receiver has. One with an
/// implementation of its own is sent whole, and describes itself with [`Schema::custom`]. For a type
/// of another crate, write a [`Codec`](super::Codec).
#[doc(alias = "NetSerialize")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent over the network",
    label = "this type does not implement `Value`",
    note = "for a type of your own, add `#[derive(Value)]` to it",
    note = "for one of glam or mint, turn on the feature for its version: `glam-0-32`, `glam-0-33` or `mint`",
    note = "for any other, mark the field `#[net(serde)]`, `#[net(codec = MyCodec)]` or `#[net(skip)]`"
)]
pub trait Value: Sized {
    /// False if [`references`](Self::references) never visits anything.
    const HAS_REFERENCES: bool = false;

    /// How many words it takes in [`Format::EXACT`], or 0 if it travels as bytes.
    #[doc(hidden)]
    const WORDS: usize = Self::LAYOUT.words(&Format::EXACT);

    /// Appends the value. After [`Fit::Failed`], what was appended must be discarded.
    fn write(&self, format: &Format, out: &mut BitWriter) -> Fit;

    /// Reads what [`write`](Self::write) wrote in the same format.
    ///
    /// # Errors
    ///
    /// The bits are cut short, or are not what `write` produces. They may be hostile, so an
    /// implementation must not panic, or reserve memory for a length that it has not checked.
    fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError>;

    /// Describes the encoding, which both ends must agree on.
    fn schema(format: &Format) -> Schema;

    /// Visits every actor and sub-object that the value refers to.
    #[inline]
    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        let _ = visit;
    }

    #[doc(hidden)]
    const LAYOUT: Layout = Layout::bytes(Kinds::REFERENCE.only_if(Self::HAS_REFERENCES));

    /// What a container on the heap may assume of it. A derived type answers without looking at
    /// its fields, or a recursive type's constants would depend on themselves.
    #[doc(hidden)]
    const KINDS_ON_HEAP: Kinds = Self::LAYOUT.kinds();

    /// [`schema`](Self::schema), inside other types.
    #[doc(hidden)]
    fn describe(format: &Format, _: &mut Ancestors) -> Schema {
        Self::schema(format).measured(|format, input| Self::read(format, input).map(drop), format)
    }

    /// Appends the words that [`pack`](Self::pack) fills.
    #[doc(hidden)]
    fn words(_: &Format, _: &mut Vec<Word>) {}

    /// Fills the first `LAYOUT.words(format)` words.
    #[doc(hidden)]
    fn pack(&self, _: &Format, _: &mut [u32]) -> Fit {
        Fit::Failed
    }

    /// The inverse of [`pack`](Self::pack).
    #[doc(hidden)]
    fn unpack(_: &Format, _: &[u32]) -> Result<Self, DecodeError> {
        Err(DecodeError::Invalid("words of a value that has none"))
    }

    /// A number's value, so that it can blend, and an array of floats can be a direction.
    #[doc(hidden)]
    fn to_coordinate(&self) -> f64 {
        0.0
    }

    /// The inverse of [`to_coordinate`](Self::to_coordinate).
    #[doc(hidden)]
    fn from_coordinate(_: f64) -> Result<Self, DecodeError> {
        Err(DecodeError::Invalid("coordinate"))
    }

    /// How it comes apart to be interpolated. The defaults that follow suit a number, and a type
    /// that is held whole.
    #[doc(hidden)]
    const DRAWN_SPLIT: Split = Split::held(Self::LAYOUT);

    /// As [`Parts::kinds`].
    #[doc(hidden)]
    fn drawn_kinds(format: &Format, kinds: &mut Vec<PartKind>) {
        Self::DRAWN_SPLIT.list(format, kinds);
    }

    /// As [`Parts::get`].
    #[doc(hidden)]
    #[inline]
    fn drawn_part(
        value: &Self,
        format: &Format,
        nth: usize,
        bytes: Option<&mut BitWriter>,
    ) -> [f64; 4] {
        if const { Self::DRAWN_SPLIT.is_axes() } {
            quantized(value, format, |number| [number.to_coordinate(), 0.0, 0.0, 0.0])
        } else {
            Held::<Own>::get(value, format, nth, bytes)
        }
    }

    /// As [`Parts::set`].
    #[doc(hidden)]
    #[inline]
    fn set_drawn_parts(value: &mut Self, format: &Format, parts: &[Part<'_>]) {
        if const { !Self::DRAWN_SPLIT.is_axes() } {
            Held::<Own>::set(value, format, parts);
        } else if let [Part::Axes([axis, ..])] = *parts
            && let Ok(number) = Self::from_coordinate(axis)
        {
            *value = number;
        }
    }

    /// Writes a run of at least one bit for each item. Bytes do it in bulk.
    #[doc(hidden)]
    fn write_run(items: &[Self], format: &Format, out: &mut BitWriter) -> Fit {
        let write = |item: &Self| out.item(size_of::<Self>(), |out| item.write(format, out));
        Fit::worst(items.iter().map(write))
    }

    /// The inverse of [`write_run`](Self::write_run).
    #[doc(hidden)]
    fn read_run(
        len: usize,
        format: &Format,
        input: &mut BitReader<'_>,
    ) -> Result<Vec<Self>, DecodeError> {
        (0..len).map(|_| input.item(|input| Self::read(format, input))).collect()
    }
}

impl Schema {
    /// The encoding of a `T` that implements [`Value`](trait@Value) by hand: `Schema::custom::<Self>("rgb565")`.
    /// Change the name whenever the encoding changes.
    pub fn custom<T: Value>(name: impl Into<Cow<'static, str>>) -> Self {
        Custom::new(name.into()).with_references(T::HAS_REFERENCES).into()
    }
}

/// The items of [`Value`] that follow from `LAYOUT` and `describe`.
macro_rules! composite_items {
    () => {
        const HAS_REFERENCES: bool = Self::LAYOUT.has_references();

        fn schema(format: &Format) -> Schema {
            Self::describe(format, &mut Ancestors::default())
        }
    };
}
pub(super) use composite_items;
