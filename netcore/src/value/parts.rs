//! How a field marked `interpolate` comes apart, so that each part can follow a curve of its own.
//!
//! ```text
//! struct Limb {            its parts
//!     tip: [f32; 3],       0  axes, along Curve::Straight
//!     turn: Quat,          1  axes, along Curve::Rotation
//!     grip: Option<u8>,    2  held: its words, eight to a part, as the bits of the axes
//!     label: String,       3  held: its encoding, since it has no words
//! }
//! ```

use super::codec::{Encoding, Own};
use super::format::Precision;
use super::layout::{Kinds, Layout, MAX_FLAT_ARRAY};
use super::{Curve, Fit, Format, Value};
use crate::{BitReader, BitWriter};
use std::array;
use std::marker::PhantomData;

const WORDS_IN_A_PART: usize = 8;

/// What one part is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    /// Four numbers.
    Axes(Curve),
    /// An encoding of any length, which is held.
    Bytes,
}

/// What to make of one part.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Part<'a> {
    Unchanged,
    Axes([f64; 4]),
    Bytes(&'a [u8]),
}

/// What is known of a type's parts at compile time.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// For an array that comes apart, these are of its innermost items.
    form: Form,
    kinds: Kinds,
    is_items: bool,
    parts: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Number,
    /// Up to four numbers.
    Vector,
    #[allow(dead_code, reason = "only the optional maths crates have one")]
    Quaternion,
    Fields,
    Words,
    Bytes,
}

impl Split {
    /// A struct with no fields, to which [`then`](Self::then) adds.
    pub const FIELDS: Self =
        Self { form: Form::Fields, kinds: Kinds::NONE, is_items: false, parts: 0 };

    /// One part that blends.
    pub(super) const fn axes(form: Form, layout: Layout) -> Self {
        Self { form, kinds: layout.kinds(), is_items: false, parts: 1 }
    }

    pub(super) const fn held(layout: Layout) -> Self {
        // No format has more words than the exact one.
        let (form, parts) = match layout.is_flat() {
            true => (Form::Words, layout.words(&Format::EXACT).div_ceil(WORDS_IN_A_PART)),
            false => (Form::Bytes, 1),
        };
        Self { form, parts, ..Self::FIELDS }
    }

    /// These fields, followed by one more.
    pub const fn then(self, next: Self) -> Self {
        Self { parts: self.parts + next.parts, ..self }
    }

    /// An array of these, which has that `layout`.
    pub(super) const fn repeated(self, len: usize, layout: Layout) -> Self {
        match (self.form, len) {
            (Form::Number, 1..=4) if !self.is_items => Self::axes(Form::Vector, layout),
            (Form::Words | Form::Bytes, _) => Self::held(layout),
            _ if len > MAX_FLAT_ARRAY => Self::held(layout),
            _ => Self { is_items: true, parts: self.parts * len, ..self },
        }
    }

    /// Whether it is an array, each of whose items comes apart by itself.
    pub(super) const fn is_items(&self) -> bool {
        self.is_items
    }

    /// Whether it is one part, which blends.
    pub const fn is_axes(&self) -> bool {
        self.is_measured() && !self.is_items
    }

    /// Whether all of its parts have a distance, in the same units.
    pub const fn is_measured(&self) -> bool {
        matches!(self.form, Form::Number | Form::Vector | Form::Quaternion)
    }

    /// The curve of its parts if it [is measured](Self::is_measured), or else [`Curve::Held`]. A struct
    /// passes its format on to fields that it does not suit, so the format alone does not tell.
    pub const fn curve(&self, format: &Format) -> Curve {
        match (self.form, format.precision) {
            _ if !self.is_measured() => Curve::Held,
            (_, Precision::Angle { .. }) if self.kinds.has(Kinds::FLOAT) => Curve::Angle,
            (_, Precision::UnitVector { .. }) if self.kinds.has(Kinds::VECTOR) => Curve::Direction,
            (_, Precision::Quaternion { .. }) if self.kinds.has(Kinds::QUATERNION) => {
                Curve::Rotation
            }
            (Form::Quaternion, _) => Curve::Rotation,
            _ => Curve::Straight,
        }
    }

    /// Appends the kinds of its parts, for a type that has no fields or items of other kinds.
    pub(super) fn list(&self, format: &Format, kinds: &mut Vec<PartKind>) {
        let kind = match self.form {
            Form::Bytes => PartKind::Bytes,
            _ => PartKind::Axes(self.curve(format)),
        };
        kinds.extend((0..self.parts).map(|_| kind));
    }

    /// Whether the `nth` part of a struct is in this, its next field. If not, it counts past them.
    #[inline(always)]
    pub fn has(&self, nth: &mut usize) -> bool {
        nth.checked_sub(self.parts).map(|rest| *nth = rest).is_none()
    }

    /// Splits its parts off the front of `parts`.
    #[inline(always)]
    pub fn take<'a, 'b>(&self, parts: &mut &'a [Part<'b>]) -> &'a [Part<'b>] {
        parts.split_off(..self.parts).unwrap_or_default()
    }
}

/// How a field of type `T` comes apart. It mirrors [`Value`], so that derives treat all fields alike.
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be interpolated",
    label = "this is not a `Value`",
    note = "a `NetList`, `NetMap` or `NetSet` keeps no past: use a `Vec`, which holds each value until the next"
)]
pub trait Parts<T> {
    #[allow(missing_docs)]
    const SPLIT: Split;

    /// Appends the kind of each part.
    fn kinds(format: &Format, kinds: &mut Vec<PartKind>) {
        Self::SPLIT.list(format, kinds);
    }

    /// One part, as a client would receive it. One of bytes is appended to `bytes` instead.
    fn get(value: &T, format: &Format, nth: usize, bytes: Option<&mut BitWriter>) -> [f64; 4];

    /// Takes one for each of its parts. What is no value of the type changes nothing.
    fn set(value: &mut T, format: &Format, parts: &[Part<'_>]);
}

#[diagnostic::do_not_recommend]
impl<T: Value> Parts<T> for Own {
    const SPLIT: Split = T::DRAWN_SPLIT;

    fn kinds(format: &Format, kinds: &mut Vec<PartKind>) {
        T::drawn_kinds(format, kinds);
    }

    #[inline(always)]
    fn get(value: &T, format: &Format, nth: usize, bytes: Option<&mut BitWriter>) -> [f64; 4] {
        T::drawn_part(value, format, nth, bytes)
    }

    #[inline(always)]
    fn set(value: &mut T, format: &Format, parts: &[Part<'_>]) {
        T::set_drawn_parts(value, format, parts);
    }
}

/// All of the value is held, in the encoding `E`.
#[derive(Debug)]
pub struct Held<E>(PhantomData<E>);

#[diagnostic::do_not_recommend]
impl<T, E: Encoding<T>> Parts<T> for Held<E> {
    const SPLIT: Split = Split::held(E::LAYOUT);

    fn get(value: &T, format: &Format, nth: usize, bytes: Option<&mut BitWriter>) -> [f64; 4] {
        if let Some(out) = bytes {
            if E::write(value, format, out).is_failed() {
                out.clear();
            }
            return [0.0; 4];
        }
        with_words::<T, E, _>(value, format, |words| {
            let word = |at: usize| words.get(nth * WORDS_IN_A_PART + at).map_or(0, |&it| it.into());
            array::from_fn(|axis| f64::from_bits(word(2 * axis + 1) << 32 | word(2 * axis)))
        })
    }

    fn set(value: &mut T, format: &Format, parts: &[Part<'_>]) {
        let held = match parts {
            [Part::Bytes(bytes)] => E::read(format, &mut BitReader::new(bytes)).ok(),
            _ => with_words::<T, E, _>(value, format, |words| {
                let mut differs = false;
                for (words, part) in words.chunks_mut(WORDS_IN_A_PART).zip(parts) {
                    let Part::Axes(axes) = part else { continue };
                    for (at, word) in words.iter_mut().enumerate() {
                        let new = (axes[at / 2].to_bits() >> (at % 2 * 32)) as u32;
                        differs |= std::mem::replace(word, new) != new;
                    }
                }
                differs.then(|| E::unpack(format, words).ok())?
            }),
        };
        if let Some(held) = held {
            *value = held;
        }
    }
}

#[inline]
fn with_words<T, E: Encoding<T>, R>(
    value: &T,
    format: &Format,
    then: impl FnOnce(&mut [u32]) -> R,
) -> R {
    let (len, mut short, mut long) = (E::LAYOUT.words(format), [0; 64], Vec::new());
    let words = short.get_mut(..len).unwrap_or_else(|| {
        long.resize(len, 0);
        &mut long
    });
    if len > 0 {
        let _ = E::pack(value, format, words);
    }
    then(words)
}

/// The `axes` of a number or a vector, as a client would receive it.
#[inline(always)]
pub(super) fn quantized<T: Value>(
    value: &T,
    format: &Format,
    axes: impl Fn(&T) -> [f64; 4],
) -> [f64; 4] {
    let mut words = [0; 8];
    let received = words.get_mut(..T::LAYOUT.words(format)).and_then(|words| {
        (value.pack(format, words) != Fit::Failed).then(|| T::unpack(format, words).ok())?
    });
    axes(received.as_ref().unwrap_or(value))
}

/// Whether the words of two values are within `tolerance` in each part. For a type that is not
/// [measured](Split::is_measured), which a derive cannot refuse in a generic field, they must be equal.
pub fn is_within<T: Value>(format: &Format, tolerance: f64, one: &[u32], other: &[u32]) -> bool {
    let (Ok(one), Ok(other)) = (T::unpack(format, one), T::unpack(format, other)) else {
        return false;
    };
    let curve = T::DRAWN_SPLIT.curve(format);
    (0..T::DRAWN_SPLIT.parts).all(|nth| {
        let [from, to] = [&one, &other].map(|value| T::drawn_part(value, format, nth, None));
        // An `f32` is only near its multiple of the step, and a tolerance of one step must allow one.
        let largest = from.iter().fold(tolerance, |largest, axis| largest.max(axis.abs()));
        let slack = match format.precision {
            Precision::Step { step, .. } => {
                (largest * 2.0 * f64::from(f32::EPSILON)).min(step / 2.0)
            }
            _ => 0.0,
        };
        curve.distance(from, to) <= tolerance + slack
    })
}
