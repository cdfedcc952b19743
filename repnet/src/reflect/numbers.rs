//! The numbers that a value is made of, in any encoding.

use repnet_netcore::value::Schema;
use repnet_netcore::value::schema::{Member, Node, Scalar};

/// What one number stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NumberKind {
    Scalar(Scalar),
    /// One of `0..=last`, such as an enum's variant.
    Index {
        last: u32,
    },
    /// A length, an id in a key, or the fraction of a list position.
    Count,
    /// The whole part of a list position.
    Floor,
}

impl NumberKind {
    /// Whether an option has a value.
    pub(crate) const PRESENCE: Self = Self::Scalar(Scalar::Bool);

    pub(crate) fn one_of(count: usize) -> Self {
        Self::Index { last: count.saturating_sub(1) as u32 }
    }

    /// The numbers of a unit vector or a quaternion: a face of a cube, and a place on it.
    pub(crate) fn of_direction(axes: usize, bits: u32) -> impl Iterator<Item = Self> {
        let face = Self::one_of(if axes == 4 { 4 } else { 2 * axes });
        [face].into_iter().chain(std::iter::repeat_n(Self::one_of(1 << bits), axes - 1))
    }
}

/// How many numbers each value of a type has, if they all have the same count and nothing else.
/// An option counts those of its value.
pub(crate) fn number_count(schema: &Schema) -> Option<usize> {
    let add = |sum: usize, part: &Schema| sum.checked_add(number_count(part)?);
    match schema.node() {
        Node::Scalar(_) => Some(1),
        Node::Pair(_) => Some(2),
        Node::Direction { axes, .. } => Some(*axes),
        Node::Array { item, len } => number_count(item)?.checked_mul(*len),
        Node::Tuple(parts) => parts.iter().try_fold(0, add),
        Node::Struct { members, .. } => members.iter().map(Member::schema).try_fold(0, add),
        Node::Option(value) => add(1, value),
        Node::Enum { variants, .. } => {
            variants.iter().all(|variant| variant.members().is_empty()).then_some(1)
        }
        _ => None,
    }
}

/// Visits each of the numbers of one of the game's types that has a [`number_count`]. A type from a
/// file could have far too many.
pub(super) fn for_each_number(schema: &Schema, visit: &mut dyn FnMut(NumberKind)) {
    match schema.node() {
        Node::Scalar(scalar) => visit(NumberKind::Scalar(*scalar)),
        Node::Pair(pair) => pair.halves().map(NumberKind::Scalar).into_iter().for_each(visit),
        Node::Direction { axes, bits } => NumberKind::of_direction(*axes, *bits).for_each(visit),
        Node::Array { item, len } => (0..*len).for_each(|_| for_each_number(item, visit)),
        Node::Tuple(parts) => parts.iter().for_each(|part| for_each_number(part, visit)),
        Node::Struct { members, .. } => {
            members.iter().for_each(|member| for_each_number(member.schema(), visit));
        }
        Node::Option(value) => {
            visit(NumberKind::PRESENCE);
            for_each_number(value, visit);
        }
        Node::Enum { variants, .. } => visit(NumberKind::one_of(variants.len())),
        _ => {}
    }
}
