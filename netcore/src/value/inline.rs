//! Options, tuples and the other types that hold their parts in place.

use super::ancestors::Ancestors;
use super::layout::{Kinds, Layout};
use super::parts::{Part, PartKind, Split};
use super::schema::{Member, Node, Pair, Variant};
use super::traits::composite_items;
use super::word::Word;
use super::{Fit, Format, Reference, Schema, Value};
use crate::{BitReader, BitWriter, DecodeError};
use std::marker::PhantomData;
use std::time::Duration;

impl<T: Value> Value for Option<T> {
    const LAYOUT: Layout = bool::LAYOUT.then(T::LAYOUT);
    const KINDS_ON_HEAP: Kinds = T::KINDS_ON_HEAP;

    composite_items!();

    #[inline]
    fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
        out.write_bool(self.is_some());
        self.as_ref().map_or(Fit::Exact, |value| value.write(format, out))
    }

    #[inline]
    fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        input.read_bool()?.then(|| T::read(format, input)).transpose()
    }

    fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
        Schema::valid(Node::Option(T::describe(format, ancestors)))
    }

    #[inline]
    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        self.iter().for_each(|value| value.references(visit));
    }

    fn words(format: &Format, words: &mut Vec<Word>) {
        words.push(Word::fixed(1));
        T::words(format, words);
    }

    #[inline(always)]
    fn pack(&self, format: &Format, words: &mut [u32]) -> Fit {
        words[0] = self.is_some().into();
        let Some(value) = self else {
            words[1..][..T::LAYOUT.words(format)].fill(0);
            return Fit::Exact;
        };
        value.pack(format, &mut words[1..])
    }

    #[inline(always)]
    fn unpack(format: &Format, words: &[u32]) -> Result<Self, DecodeError> {
        Ok(if words[0] == 0 { None } else { Some(T::unpack(format, &words[1..])?) })
    }
}

/// Exactly as a derived `enum Result { Ok(T), Err(E) }`.
impl<T: Value, E: Value> Value for Result<T, E> {
    const LAYOUT: Layout = Layout::bytes(T::LAYOUT.then(E::LAYOUT).kinds());
    const KINDS_ON_HEAP: Kinds = T::KINDS_ON_HEAP.or(E::KINDS_ON_HEAP);

    composite_items!();

    #[inline]
    fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
        out.write_bool(self.is_err());
        match self {
            Ok(value) => value.write(format, out),
            Err(error) => error.write(format, out),
        }
    }

    #[inline]
    fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        match input.read_bool()? {
            false => T::read(format, input).map(Ok),
            true => E::read(format, input).map(Err),
        }
    }

    fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
        ancestors.enter::<Self>("Result", format, |ancestors| {
            let parts =
                [("Ok", T::describe(format, ancestors)), ("Err", E::describe(format, ancestors))];
            let variants =
                parts.map(|(name, part)| Variant::new(name, vec![Member::new("0", part)]));
            Node::Enum { name: "Result".into(), variants: variants.into() }
        })
    }

    #[inline]
    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        match self {
            Ok(value) => value.references(visit),
            Err(error) => error.references(visit),
        }
    }
}

macro_rules! tuple {
    ($($part:ident $index:tt)*) => {
        #[allow(unused_variables, unused_mut, unused_assignments)]
        impl<$($part: Value),*> Value for ($($part,)*) {
            const LAYOUT: Layout = Layout::EMPTY$(.then($part::LAYOUT))*;
            const KINDS_ON_HEAP: Kinds = Kinds::NONE$(.or($part::KINDS_ON_HEAP))*;
            const DRAWN_SPLIT: Split = Split::FIELDS$(.then($part::DRAWN_SPLIT))*;

            composite_items!();

            #[inline]
            fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
                Fit::Exact$(.and(self.$index.write(format, out)))*
            }

            #[inline]
            fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
                Ok(($($part::read(format, input)?,)*))
            }

            fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
                Schema::valid(Node::Tuple(vec![$($part::describe(format, ancestors)),*]))
            }

            #[inline]
            fn references(&self, visit: &mut dyn FnMut(Reference)) {
                $(self.$index.references(visit);)*
            }

            fn words(format: &Format, words: &mut Vec<Word>) {
                $($part::words(format, words);)*
            }

            #[inline(always)]
            fn pack(&self, format: &Format, mut words: &mut [u32]) -> Fit {
                Fit::Exact$(.and(self.$index.pack(format, $part::LAYOUT.take_mut(format, &mut words))))*
            }

            #[inline(always)]
            fn unpack(format: &Format, mut words: &[u32]) -> Result<Self, DecodeError> {
                Ok(($($part::unpack(format, $part::LAYOUT.take(format, &mut words))?,)*))
            }

            fn drawn_kinds(format: &Format, kinds: &mut Vec<PartKind>) {
                $($part::drawn_kinds(format, kinds);)*
            }

            fn drawn_part(value: &Self, format: &Format, mut nth: usize, bytes: Option<&mut BitWriter>) -> [f64; 4] {
                $(if $part::DRAWN_SPLIT.has(&mut nth) {
                    return $part::drawn_part(&value.$index, format, nth, bytes);
                })*
                [0.0; 4]
            }

            fn set_drawn_parts(value: &mut Self, format: &Format, mut parts: &[Part<'_>]) {
                $($part::set_drawn_parts(&mut value.$index, format, $part::DRAWN_SPLIT.take(&mut parts));)*
            }
        }
    };
}

tuple!();
tuple!(A 0);
tuple!(A 0 B 1);
tuple!(A 0 B 1 C 2);
tuple!(A 0 B 1 C 2 D 3);
tuple!(A 0 B 1 C 2 D 3 E 4);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);

/// A type that travels exactly as the flat type `$wire` does.
macro_rules! travels_as {
    ([$($generics:tt)*] $type:ty, $wire:ty, $to:expr, $from:expr $(, named $name:ident)? $(, with { $($extra:item)* })?) => {
        impl<$($generics)*> Value for $type {
            const LAYOUT: Layout = travels_as!(@layout $wire $(, $name)?);

            #[inline]
            fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
                <$wire>::write(&($to)(self), travels_as!(@format format $($name)?), out)
            }

            #[inline]
            fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
                <$wire>::read(travels_as!(@format format $($name)?), input).and_then($from)
            }

            fn schema(format: &Format) -> Schema {
                travels_as!(@schema $wire, format $($name)?)
            }

            fn words(format: &Format, words: &mut Vec<Word>) {
                <$wire>::words(travels_as!(@format format $($name)?), words);
            }

            #[inline(always)]
            fn pack(&self, format: &Format, words: &mut [u32]) -> Fit {
                <$wire>::pack(&($to)(self), travels_as!(@format format $($name)?), words)
            }

            #[inline(always)]
            fn unpack(format: &Format, words: &[u32]) -> Result<Self, DecodeError> {
                <$wire>::unpack(travels_as!(@format format $($name)?), words).and_then($from)
            }

            $($($extra)*)?
        }
    };
    // A type with a name of its own is always exact: its parts are no concern of the game's.
    (@layout $wire:ty) => { <$wire>::LAYOUT };
    (@layout $wire:ty, $name:ident) => { <$wire>::LAYOUT.pinned(&Format::EXACT) };
    (@format $format:ident) => { $format };
    (@format $format:ident $name:ident) => {{ let _ = $format; &Format::EXACT }};
    (@schema $wire:ty, $format:ident) => { <$wire>::schema($format) };
    (@schema $wire:ty, $format:ident $name:ident) => {{
        let _ = $format;
        Schema::valid(Node::Pair(Pair::$name))
    }};
}
#[cfg(any(feature = "glam-0-32", feature = "glam-0-33", feature = "mint"))]
pub(super) use travels_as;

travels_as!([T: ?Sized] PhantomData<T>, (), |_| (), |()| Ok(PhantomData));
travels_as!(
    [] u128,
    (u64, u64),
    |&number: &u128| (number as u64, (number >> 64) as u64),
    |(low, high)| Ok(u128::from(high) << 64 | u128::from(low)),
    named U128
);
travels_as!(
    [] i128,
    (u64, i64),
    |&number: &i128| (number as u64, (number >> 64) as i64),
    |(low, high)| Ok(i128::from(high) << 64 | i128::from(low)),
    named I128
);
travels_as!(
    [] Duration,
    (u64, u32),
    |duration: &Duration| (duration.as_secs(), duration.subsec_nanos()),
    |(seconds, nanos)| match nanos {
        0..1_000_000_000 => Ok(Duration::new(seconds, nanos)),
        _ => Err(DecodeError::Invalid("duration")),
    },
    named Duration
);
