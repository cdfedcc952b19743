use super::ancestors::Ancestors;
use super::codec::Own;
use super::direction::Direction;
use super::layout::{Kinds, Layout};
use super::parts::{Held, Part, PartKind, Parts, Split, quantized};
use super::schema::Node;
use super::traits::composite_items;
use super::word::Word;
use super::{Fit, Format, Reference, Schema, Value};
use crate::{BitReader, BitWriter, DecodeError};
use std::array;

#[inline(always)]
fn direction<T: Value, const N: usize>(format: &Format) -> Option<Direction<N>> {
    if const { T::LAYOUT.is_float() } { Direction::of(format) } else { None }
}

/// `array::from_fn`, stopping at the first error.
#[inline(always)]
fn try_array<T, const N: usize>(
    mut item: impl FnMut(usize) -> Result<T, DecodeError>,
) -> Result<[T; N], DecodeError> {
    let mut items = [const { None }; N];
    for (index, slot) in items.iter_mut().enumerate() {
        *slot = Some(item(index)?);
    }
    Ok(array::from_fn(|index| items[index].take().expect("the loop filled every slot")))
}

impl<T: Value, const N: usize> Value for [T; N] {
    const LAYOUT: Layout = T::LAYOUT.repeated(N);
    const KINDS_ON_HEAP: Kinds = T::KINDS_ON_HEAP.or(Kinds::of_floats(N));
    const DRAWN_SPLIT: Split = T::DRAWN_SPLIT.repeated(N, Self::LAYOUT);

    composite_items!();

    #[inline]
    fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
        let Some(direction) = direction::<T, N>(format) else {
            return Fit::worst(self.iter().map(|item| item.write(format, out)));
        };
        let mut words = [0; N];
        let fit = self.pack(format, &mut words);
        words.iter().enumerate().for_each(|(index, &word)| direction.word(index).write(word, out));
        fit
    }

    #[inline]
    fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let Some(direction) = direction::<T, N>(format) else {
            return try_array(|_| T::read(format, input));
        };
        Self::unpack(format, &try_array::<_, N>(|index| direction.word(index).read(input))?)
    }

    fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
        match direction::<T, N>(format) {
            Some(direction) => Schema::valid(direction.node()),
            None => Schema::valid(Node::Array { item: T::describe(format, ancestors), len: N }),
        }
    }

    #[inline]
    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        self.iter().for_each(|item| item.references(visit));
    }

    fn words(format: &Format, words: &mut Vec<Word>) {
        match direction::<T, N>(format) {
            Some(direction) => words.extend((0..N).map(|index| direction.word(index))),
            None => (0..N).for_each(|_| T::words(format, words)),
        }
    }

    #[inline(always)]
    fn pack(&self, format: &Format, words: &mut [u32]) -> Fit {
        if let Some(direction) = direction::<T, N>(format) {
            return direction.pack(array::from_fn(|axis| self[axis].to_coordinate()), words);
        }
        let (each, mut fit) = (T::LAYOUT.words(format), Fit::Exact);
        for (index, item) in self.iter().enumerate() {
            fit = fit.and(item.pack(format, &mut words[index * each..]));
        }
        fit
    }

    #[inline(always)]
    fn unpack(format: &Format, words: &[u32]) -> Result<Self, DecodeError> {
        if let Some(direction) = direction::<T, N>(format) {
            let vector = direction.unpack(words)?;
            return try_array(|axis| T::from_coordinate(vector[axis]));
        }
        let each = T::LAYOUT.words(format);
        try_array(
            #[inline(always)]
            |index| T::unpack(format, &words[index * each..]),
        )
    }

    fn drawn_kinds(format: &Format, kinds: &mut Vec<PartKind>) {
        match Self::DRAWN_SPLIT.is_items() {
            true => (0..N).for_each(|_| T::drawn_kinds(format, kinds)),
            false => Self::DRAWN_SPLIT.list(format, kinds),
        }
    }

    #[inline]
    fn drawn_part(
        items: &Self,
        format: &Format,
        mut nth: usize,
        bytes: Option<&mut BitWriter>,
    ) -> [f64; 4] {
        if const { Self::DRAWN_SPLIT.is_axes() } {
            quantized(items, format, |items| {
                array::from_fn(|axis| items.get(axis).map_or(0.0, T::to_coordinate))
            })
        } else if const { Self::DRAWN_SPLIT.is_items() } {
            let item = items.iter().find(|_| T::DRAWN_SPLIT.has(&mut nth));
            item.map_or([0.0; 4], |item| T::drawn_part(item, format, nth, bytes))
        } else {
            Held::<Own>::get(items, format, nth, bytes)
        }
    }

    #[inline]
    fn set_drawn_parts(items: &mut Self, format: &Format, mut parts: &[Part<'_>]) {
        if const { Self::DRAWN_SPLIT.is_axes() } {
            let [Part::Axes(axes)] = *parts else { return };
            for (item, axis) in items.iter_mut().zip(axes) {
                T::from_coordinate(axis).into_iter().for_each(|number| *item = number);
            }
        } else if const { Self::DRAWN_SPLIT.is_items() } {
            for item in items {
                T::set_drawn_parts(item, format, T::DRAWN_SPLIT.take(&mut parts));
            }
        } else {
            Held::<Own>::set(items, format, parts);
        }
    }
}
