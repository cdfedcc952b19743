//! Maps and sets. Keys are always exact, so that no two collapse into one.

use super::ancestors::Ancestors;
use super::layout::{Kinds, Layout};
use super::schema::Node;
use super::sequence::{read_sequence, write_sequence};
use super::traits::composite_items;
use super::{Fit, Format, Reference, Schema, Value};
use crate::{BitReader, BitWriter, DecodeError};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

/// Orders entries by their keys' encodings, since a hash table's own order varies from run to run.
fn by_encoding<'a, K: Value + 'a, V: 'a>(
    entries: impl Iterator<Item = (&'a K, &'a V)>,
    out: &BitWriter,
) -> std::vec::IntoIter<(&'a K, &'a V)> {
    let mut keys = BitWriter::new().with_max_nesting(out.limits.levels_left());
    let mut sorted: Vec<_> = entries
        .map(|entry| {
            let start = keys.as_bytes().len();
            // A key that fails here fails again when it is written for good.
            entry.0.write(&Format::EXACT, &mut keys);
            keys.align();
            (start..keys.as_bytes().len(), entry)
        })
        .collect();
    sorted.sort_unstable_by_key(|(key, _)| &keys.as_bytes()[key.clone()]);
    Vec::from_iter(sorted.into_iter().map(|(_, entry)| entry)).into_iter()
}

fn in_order<I>(entries: I, _: &BitWriter) -> I {
    entries
}

fn write_entries<'a, K: Value + 'a, V: Value + 'a>(
    entries: impl Iterator<Item = (&'a K, &'a V)>,
    format: &Format,
    out: &mut BitWriter,
) -> Fit {
    Fit::worst(entries.map(|(key, value)| {
        out.item(size_of::<(K, V)>(), |out| {
            key.write(&Format::EXACT, out).and(value.write(format, out))
        })
    }))
}

/// A set is a map whose values are `()`.
macro_rules! map {
    (
        [$($generics:tt)*] $type:ty, $node:ident, $value:ty, $order:ident,
        $borrow:expr, $own:expr
    ) => {
        impl<$($generics)*> Value for $type {
            const LAYOUT: Layout = Layout::bytes(
                <$value>::KINDS_ON_HEAP
                    .or(Kinds::REFERENCE.only_if(K::KINDS_ON_HEAP.has(Kinds::REFERENCE)))
                    .or(Kinds::LENGTH),
            );

            composite_items!();

            fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
                write_sequence(self.len(), format, out, |len, format, out| {
                    write_entries($order(self.iter().map($borrow), out).take(len), format, out)
                })
            }

            fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
                read_sequence(format, input, |len, format, input| {
                    let entry = |input: &mut BitReader<'_>| {
                        Ok((K::read(&Format::EXACT, input)?, <$value>::read(format, input)?))
                    };
                    // Collecting a B-tree would bring a whole sort for each type of map.
                    (0..len).try_fold(Self::default(), |mut all, _| {
                        all.extend([input.item(entry).map($own)?]);
                        Ok(all)
                    })
                })
            }

            fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
                let key = K::describe(&Format::EXACT, ancestors);
                let value = <$value>::describe(&format.of_items(), ancestors);
                Schema::valid($node(key, value, format.max_len))
            }

            fn references(&self, visit: &mut dyn FnMut(Reference)) {
                if Self::HAS_REFERENCES {
                    for (key, value) in self.iter().map($borrow) {
                        key.references(visit);
                        value.references(visit);
                    }
                }
            }
        }
    };
}

fn map_node(key: Schema, value: Schema, max_len: Option<usize>) -> Node {
    Node::Map { key, value, max_len }
}

fn set_node(item: Schema, _unit: Schema, max_len: Option<usize>) -> Node {
    Node::Set { item, max_len }
}

map!([K: Value + Ord, V: Value] BTreeMap<K, V>, map_node, V, in_order, |entry| entry, |entry| entry);
map!([K: Value + Ord] BTreeSet<K>, set_node, (), in_order, |key| (key, &()), |(key, ())| key);
map!(
    [K: Value + Eq + Hash, V: Value, S: BuildHasher + Default] HashMap<K, V, S>,
    map_node, V, by_encoding, |entry| entry, |entry| entry
);
map!(
    [K: Value + Eq + Hash, S: BuildHasher + Default] HashSet<K, S>,
    set_node, (), by_encoding, |key| (key, &()), |(key, ())| key
);
