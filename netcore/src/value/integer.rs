//! Integers, booleans and characters.

use super::layout::{Kinds, Layout};
use super::parts::{Form, Split};
use super::schema::{Node, Scalar};
use super::word::{Number, Numeric, Word, numeric_methods};
use super::{Fit, Format, Schema, Value};
use crate::{BitReader, BitWriter, DecodeError};

const OUT_OF_RANGE: DecodeError = DecodeError::Invalid("integer: it is out of range");

/// `$wire` is the type itself, except that pointer-sized integers always travel as 64 bits.
macro_rules! integer {
    ($($int:ty as $wire:ty { $($extra:item)* })*) => {$(
        impl Numeric for $int {
            #[inline(always)]
            fn number(format: &Format) -> Number {
                match bounds(format, <$wire>::MIN.into(), <$wire>::MAX.into()) {
                    Some((min, max)) if <$wire>::BITS <= 32 || format.narrows_integers() => {
                        Number::narrow(Word::up_to((max - min) as u32))
                    }
                    Some((min, max)) => {
                        Number::wide(Word::fixed(32), Word::up_to(((max - min) >> 32) as u32))
                    }
                    None if <$wire>::BITS < 32 => Number::narrow(Word::fixed(<$wire>::BITS)),
                    None if <$wire>::BITS == 32 => Number::narrow(Word::sparse(32)),
                    None => Number::SPARSE_64,
                }
            }

            #[inline(always)]
            fn encode(&self, format: &Format) -> (u64, Fit) {
                let value = *self as $wire;
                match bounds(format, <$wire>::MIN.into(), <$wire>::MAX.into()) {
                    Some((min, max)) => {
                        let legal = value.max(min as $wire).min(max as $wire);
                        (legal.abs_diff(min as $wire).into(), Fit::exact_if(legal == value))
                    }
                    None => (value as u64 & u64::MAX >> (64 - <$wire>::BITS), Fit::Exact),
                }
            }

            #[inline(always)]
            fn decode(code: u64, format: &Format) -> Result<Self, DecodeError> {
                let value = match bounds(format, <$wire>::MIN.into(), <$wire>::MAX.into()) {
                    Some((min, max)) if code > (max - min) as u64 => return Err(OUT_OF_RANGE),
                    Some((min, _)) => (min as $wire).wrapping_add(code as $wire),
                    None => code as $wire,
                };
                Self::try_from(value).map_err(|_| OUT_OF_RANGE)
            }
        }

        impl Value for $int {
            const LAYOUT: Layout = Layout::integer(<$wire>::BITS);
            const DRAWN_SPLIT: Split = Split::axes(Form::Number, Self::LAYOUT);

            numeric_methods!();

            fn schema(format: &Format) -> Schema {
                let (signed, bits) = (<$wire>::MIN != 0, <$wire>::BITS);
                let range = format.integers;
                Schema::valid(Node::Scalar(Scalar::Integer { signed, bits, range }))
            }

            #[inline(always)]
            fn to_coordinate(&self) -> f64 {
                *self as f64
            }

            #[inline(always)]
            fn from_coordinate(coordinate: f64) -> Result<Self, DecodeError> {
                Ok(coordinate.round() as Self)
            }

            $($extra)*
        }
    )*};
}

/// The part of the format's range that the type can hold.
#[inline(always)]
fn bounds(format: &Format, lowest: i128, highest: i128) -> Option<(i128, i128)> {
    let (min, max) = format.integers?;
    Some((min.max(lowest).min(highest), max.max(lowest).min(highest)))
}

integer! {
    u8 as u8 {
        #[inline]
        fn write_run(bytes: &[u8], format: &Format, out: &mut BitWriter) -> Fit {
            if format.integers.is_some() {
                return Fit::worst(bytes.iter().map(|byte| byte.write(format, out)));
            }
            out.write_bytes(bytes);
            Fit::Exact
        }

        #[inline]
        fn read_run(
            len: usize,
            format: &Format,
            input: &mut BitReader<'_>,
        ) -> Result<Vec<u8>, DecodeError> {
            if format.integers.is_some() {
                return (0..len).map(|_| Self::read(format, input)).collect();
            }
            if input.remaining_bits().is_multiple_of(8) {
                return input.read_aligned(len).map(<[u8]>::to_vec);
            }
            let mut bytes = Vec::new();
            input.read_bytes(len, &mut bytes).map(|()| bytes)
        }
    }
    u16 as u16 {} u32 as u32 {} u64 as u64 {} usize as u64 {}
    i8 as i8 {} i16 as i16 {} i32 as i32 {} i64 as i64 {} isize as i64 {}
}

/// A type that is one number in every format, given that number's words and both conversions.
macro_rules! plain_number {
    ($type:ty, $scalar:expr, $layout:expr, $number:expr, $encode:expr, $decode:expr $(, $extra:item)*) => {
        impl Numeric for $type {
            #[inline(always)]
            fn number(_: &Format) -> Number {
                $number
            }

            #[inline(always)]
            fn encode(&self, _: &Format) -> (u64, Fit) {
                (($encode)(*self), Fit::Exact)
            }

            #[inline(always)]
            fn decode(code: u64, _: &Format) -> Result<Self, DecodeError> {
                ($decode)(code)
            }
        }

        impl Value for $type {
            const HAS_REFERENCES: bool = Self::LAYOUT.has_references();
            const LAYOUT: Layout = $layout;

            numeric_methods!();

            fn schema(_: &Format) -> Schema {
                Schema::valid(Node::Scalar($scalar))
            }

            $($extra)*
        }
    };
}
pub(super) use plain_number;

plain_number!(
    bool,
    Scalar::Bool,
    Layout::flat(1, Kinds::NONE),
    Number::narrow(Word::fixed(1)),
    u64::from,
    |code| Ok(code != 0)
);
plain_number!(
    char,
    Scalar::Char,
    Layout::flat(1, Kinds::NONE),
    Number::narrow(Word::up_to(char::MAX.into())),
    u64::from,
    |code| char::from_u32(code as u32).ok_or(DecodeError::Invalid("character"))
);
