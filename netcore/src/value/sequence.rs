//! Strings, boxes and lists. They travel as bytes.

use super::ancestors::Ancestors;
use super::layout::{Kinds, Layout};
use super::schema::{Node, Scalar};
use super::traits::composite_items;
use super::{Fit, Format, Reference, Schema, Value};
use crate::{BitReader, BitWriter, DecodeError};
use std::borrow::Cow;
use std::collections::{LinkedList, VecDeque};
use std::sync::Arc;

/// Writes a length and then the items, as many as `format` allows. `items` is given that number.
#[inline(always)]
pub(super) fn write_sequence(
    len: usize,
    format: &Format,
    out: &mut BitWriter,
    items: impl FnOnce(usize, &Format, &mut BitWriter) -> Fit,
) -> Fit {
    let sent = len.min(format.max_len.unwrap_or(usize::MAX));
    out.write_varint(sent as u64);
    let fit = out.nested(
        #[inline(always)]
        |out| items(sent, &format.of_items(), out),
    );
    Fit::exact_if(sent == len).and(fit)
}

/// Reads a length and then the items. `items` is given their number, which is not to be trusted.
#[inline(always)]
pub(super) fn read_sequence<T>(
    format: &Format,
    input: &mut BitReader<'_>,
    items: impl FnOnce(usize, &Format, &mut BitReader<'_>) -> Result<T, DecodeError>,
) -> Result<T, DecodeError> {
    let len = read_len(format, input)?;
    input.nested(
        #[inline(always)]
        |input| items(len, &format.of_items(), input),
    )
}

#[inline(always)]
pub(super) fn read_len(format: &Format, input: &mut BitReader<'_>) -> Result<usize, DecodeError> {
    let len = usize::try_from(input.read_varint()?).unwrap_or(usize::MAX);
    if format.max_len.is_some_and(|max_len| len > max_len) {
        return Err(DecodeError::Invalid("length: it is over `max_len`"));
    }
    // Every item takes a bit at least.
    if len > input.remaining_bits() { Err(DecodeError::Truncated) } else { Ok(len) }
}

macro_rules! string {
    ($($type:ty),*) => {$(
        impl Value for $type {
            const LAYOUT: Layout = Layout::bytes(Kinds::LENGTH);

            fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
                let sent = self.floor_char_boundary(format.max_len.unwrap_or(usize::MAX));
                out.write_varint(sent as u64);
                out.write_bytes(&self.as_bytes()[..sent]);
                Fit::exact_if(sent == self.len())
            }

            fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
                let bytes = u8::read_run(read_len(format, input)?, &Format::EXACT, input)?;
                String::from_utf8(bytes).map(Self::from).map_err(|_| DecodeError::Invalid("UTF-8"))
            }

            fn schema(format: &Format) -> Schema {
                Schema::valid(Node::Text { max_len: format.max_len })
            }
        }
    )*};
}

string!(String, Box<str>, Arc<str>, Cow<'_, str>);

fn list_schema(item: Schema, max_len: Option<usize>) -> Schema {
    Schema::valid(match item.node() {
        Node::Scalar(Scalar::Integer { signed: false, bits: 8, range: None }) => {
            Node::Bytes { max_len }
        }
        _ => Node::List { item, max_len },
    })
}

macro_rules! list {
    ($($type:ty: $write:ident, $from_vec:expr;)*) => {$(
        impl<T: Value> Value for $type {
            const LAYOUT: Layout = Layout::bytes(T::KINDS_ON_HEAP.or(Kinds::LENGTH));

            composite_items!();

            #[inline]
            fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
                write_sequence(self.len(), format, out, |len, format, out| {
                    $write(self, len, format, out)
                })
            }

            #[inline]
            fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
                read_sequence(format, input, T::read_run).map($from_vec)
            }

            fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
                list_schema(T::describe(&format.of_items(), ancestors), format.max_len)
            }

            fn references(&self, visit: &mut dyn FnMut(Reference)) {
                if T::HAS_REFERENCES {
                    self.iter().for_each(|item| item.references(visit));
                }
            }
        }
    )*};
}

#[inline]
fn write_slice<T: Value>(items: &[T], len: usize, format: &Format, out: &mut BitWriter) -> Fit {
    T::write_run(&items[..len], format, out)
}

fn write_each<'a, T: Value + 'a>(
    items: impl IntoIterator<Item = &'a T>,
    len: usize,
    format: &Format,
    out: &mut BitWriter,
) -> Fit {
    let write = |item| T::write_run(std::slice::from_ref(item), format, out);
    Fit::worst(items.into_iter().take(len).map(write))
}

list! {
    Vec<T>: write_slice, Self::from;
    Box<[T]>: write_slice, Self::from;
    Arc<[T]>: write_slice, Self::from;
    VecDeque<T>: write_each, Self::from;
    LinkedList<T>: write_each, Self::from_iter;
}

macro_rules! pointer {
    ($($pointer:ident),*) => {$(
        impl<T: Value> Value for $pointer<T> {
            const LAYOUT: Layout = Layout::bytes(T::KINDS_ON_HEAP);

            composite_items!();

            fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
                out.nested(|out| out.item(size_of::<T>(), |out| T::write(self, format, out)))
            }

            fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
                input.nested(|input| input.item(|input| T::read(format, input))).map(Self::new)
            }

            fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
                Schema::valid(Node::Boxed(T::describe(format, ancestors)))
            }

            fn references(&self, visit: &mut dyn FnMut(Reference)) {
                T::references(self, visit);
            }
        }
    )*};
}

pointer!(Box, Arc);
