//! [`Schema`], and the parts of it that the [`schema`](super::schema) module exports.

use super::format::Format;
use crate::bits::{BitReader, DecodeError};
use std::fmt;
use std::sync::Arc;

/// A description of an encoding. Its text differs whenever the encoding does.
///
/// The [`schema`](super::schema) module has what it is made of.
///
/// ```
/// use repnet_netcore::value::{Format, Value};
///
/// let percent = Format::EXACT.with_range(0.0, 100.0);
/// assert_eq!(u8::schema(&percent).to_string(), "u8(range 0..=100)");
/// ```
#[derive(Clone, PartialEq)]
pub struct Schema(Box<Node>);

/// One level of a [`Schema`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Node {
    /// One number.
    Scalar(Scalar),
    /// Two numbers.
    Pair(Pair),
    /// A unit vector, or with four axes a quaternion.
    Direction {
        /// From 2 to 4.
        axes: usize,
        /// For each axis but one: from 2 to 30.
        bits: u32,
    },
    /// A fixed count of items.
    Array {
        /// Each of them.
        item: Schema,
        /// How many.
        len: usize,
    },
    /// Its parts in order. `()` has none.
    Tuple(Vec<Schema>),
    /// An `Option`.
    Option(Schema),
    /// A `Box` or an `Arc`.
    Boxed(Schema),
    /// A string.
    Text {
        /// The most bytes that it can have.
        max_len: Option<usize>,
    },
    /// A list of plain `u8`.
    Bytes {
        /// The most that it can have.
        max_len: Option<usize>,
    },
    /// Any other list.
    List {
        /// Each item.
        item: Schema,
        /// The most items that it can have.
        max_len: Option<usize>,
    },
    /// A set.
    Set {
        /// Each item.
        item: Schema,
        /// The most items that it can have.
        max_len: Option<usize>,
    },
    /// A map.
    Map {
        /// Each key.
        key: Schema,
        /// Each value.
        value: Schema,
        /// The most entries that it can have.
        max_len: Option<usize>,
    },
    /// A struct.
    Struct {
        /// Its wire name.
        name: Arc<str>,
        /// The fields that are sent, in declared order.
        members: Vec<Member>,
    },
    /// An enum.
    Enum {
        /// Its wire name.
        name: Arc<str>,
        /// In declared order.
        variants: Vec<Variant>,
    },
    /// A struct or an enum that this is inside.
    Recursive {
        /// Its wire name.
        name: Arc<str>,
        /// How many structs and enums out from here it is, counting the nearest as 1.
        levels: usize,
    },
    /// An encoding of the game's own.
    Custom(Custom),
    /// A whole field of a component, whose entries are sent one by one. No value has one inside it.
    Collection(Collection),
}

/// A type whose values are one number of up to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A `bool`.
    Bool,
    /// A `char`.
    Char,
    /// An integer.
    Integer {
        /// Whether it can be negative.
        signed: bool,
        /// The width of its type: 8, 16, 32 or 64.
        bits: u32,
        /// The least and the most that it is clamped to.
        range: Option<(i128, i128)>,
    },
    /// A float. The number is a count of steps, or with no step the float's bits.
    Float {
        /// The width of its type: 32 or 64.
        bits: u32,
        /// What it is rounded to a multiple of.
        step: Option<f64>,
        /// The least and the most that it is clamped to.
        range: Option<(f64, f64)>,
    },
    /// A float in radians. The number is a fraction of a turn.
    Angle {
        /// The width of that fraction: from 2 to 30.
        bits: u32,
    },
    /// An [`ActorId`](crate::ActorId).
    Actor,
    /// A [`PlayerId`](crate::PlayerId).
    Player,
    /// A [`Tick`](crate::Tick).
    Tick,
    /// A [`SubObjectId`](crate::SubObjectId).
    SubObjectId,
}

/// A type whose values are two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pair {
    /// A `u128`: its low half, then its high one.
    U128,
    /// An `i128`: its low half, then its high one.
    I128,
    /// A `Duration`: seconds, then nanoseconds.
    Duration,
    /// A [`SubObjectRef`](super::SubObjectRef): the actor, then the id.
    SubObject,
}

impl Pair {
    /// Its two numbers, in order.
    pub fn halves(self) -> [Scalar; 2] {
        let integer = |signed, bits| Scalar::Integer { signed, bits, range: None };
        match self {
            Self::U128 => [integer(false, 64), integer(false, 64)],
            Self::I128 => [integer(false, 64), integer(true, 64)],
            Self::Duration => [integer(false, 64), integer(false, 32)],
            Self::SubObject => [Scalar::Actor, Scalar::SubObjectId],
        }
    }
}

/// A field of a struct or of a variant. Those of a tuple struct are named `0`, `1` and so on.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    name: Arc<str>,
    schema: Schema,
}

impl Member {
    /// A field with this wire name.
    pub fn new(name: impl Into<Arc<str>>, schema: Schema) -> Self {
        Self { name: name.into(), schema }
    }

    /// Its wire name.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// Its type.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }
}

/// A variant of an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    name: Arc<str>,
    members: Vec<Member>,
}

impl Variant {
    /// A variant with this wire name.
    pub fn new(name: impl Into<Arc<str>>, members: Vec<Member>) -> Self {
        Self { name: name.into(), members }
    }

    /// Its wire name.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// The fields that are sent, in declared order.
    pub fn members(&self) -> &[Member] {
        &self.members
    }
}

/// Reads past one value.
type Skip = fn(&Format, &mut BitReader<'_>) -> Result<(), DecodeError>;

/// An encoding that only the game's own code understands.
#[derive(Clone, Debug)]
pub struct Custom {
    name: Arc<str>,
    has_references: bool,
    is_serde: bool,
    /// Boxed, since a format is far larger than any other node.
    skip: Option<Box<(Skip, Format)>>,
}

impl Custom {
    /// The encoding with this name, which refers to no actor and is not serde's.
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        Self { name: name.into(), has_references: false, is_serde: false, skip: None }
    }

    /// Sets whether its values can refer to actors.
    #[must_use]
    pub fn with_references(self, has_references: bool) -> Self {
        Self { has_references, ..self }
    }

    /// Sets whether it is a field marked `#[net(serde)]`.
    #[must_use]
    pub fn with_serde(self, is_serde: bool) -> Self {
        Self { is_serde, ..self }
    }

    /// Its name, which changes whenever the encoding does.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// Whether its values can refer to actors.
    pub fn has_references(&self) -> bool {
        self.has_references
    }

    /// Whether it is a field marked `#[net(serde)]`, whose value is a length and that many bytes.
    pub fn is_serde(&self) -> bool {
        self.is_serde
    }

    /// The length of the value that `input` is at, which the game's own code finds by reading it.
    /// Where the schema was built without that code, it is all that is left.
    ///
    /// # Errors
    ///
    /// That code cannot read the value.
    pub fn value_bits(&self, input: &BitReader<'_>) -> Result<usize, DecodeError> {
        let Some((skip, format)) = self.skip.as_deref() else { return Ok(input.remaining_bits()) };
        let mut after = input.clone();
        skip(format, &mut after).map(|()| input.remaining_bits() - after.remaining_bits())
    }
}

/// The code that reads a value is no part of a description.
impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.has_references, self.is_serde)
            == (&other.name, other.has_references, other.is_serde)
    }
}

/// A field whose entries are sent one by one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Collection {
    /// A `NetList` of these.
    List(Schema),
    /// A `NetMap` from the first to the second.
    Map(Schema, Schema),
    /// A `NetSet` of these.
    Set(Schema),
    /// Which of an actor's sub-objects of one type exist.
    SubObjects,
    /// One field, of each of those sub-objects. It may be another collection.
    SubObjectField(Schema),
}

/// A [`Node`] has a width or a count of axes that no encoding has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} must be {allowed}, and not {given}")]
pub struct SchemaError {
    what: &'static str,
    allowed: &'static str,
    given: usize,
}

impl Schema {
    /// The schema whose outermost level is `node`. A step or a range is taken as it is given.
    ///
    /// # Errors
    ///
    /// A width or a count of axes is not one that the node's documentation allows.
    pub fn new(node: Node) -> Result<Self, SchemaError> {
        let (what, allowed, given) = match node {
            Node::Scalar(Scalar::Integer { bits, .. }) if !matches!(bits, 8 | 16 | 32 | 64) => {
                ("an integer's `bits`", "8, 16, 32 or 64", bits as usize)
            }
            Node::Scalar(Scalar::Float { bits, .. }) if !matches!(bits, 32 | 64) => {
                ("a float's `bits`", "32 or 64", bits as usize)
            }
            Node::Scalar(Scalar::Angle { bits }) | Node::Direction { bits, .. }
                if !matches!(bits, 2..=30) =>
            {
                ("the `bits` of an angle or a direction", "from 2 to 30", bits as usize)
            }
            Node::Direction { axes, .. } if !matches!(axes, 2..=4) => {
                ("a direction's `axes`", "from 2 to 4", axes)
            }
            _ => return Ok(Self(Box::new(node))),
        };
        Err(SchemaError { what, allowed, given })
    }

    /// For the nodes that this crate and the derives make.
    pub(super) fn valid(node: Node) -> Self {
        Self::new(node).expect("a `Format` allows only widths that a schema does")
    }

    /// Gives a custom encoding the code that reads it.
    pub(super) fn measured(mut self, skip: Skip, format: &Format) -> Self {
        if let Node::Custom(custom) = &mut *self.0 {
            custom.skip = Some(Box::new((skip, *format)));
        }
        self
    }

    /// Its outermost level.
    #[inline]
    pub fn node(&self) -> &Node {
        &self.0
    }

    /// Whether a value of this schema can refer to an actor.
    pub fn has_references(&self) -> bool {
        let any = |members: &[Member]| members.iter().any(|member| member.schema.has_references());
        match self.node() {
            Node::Scalar(scalar) => *scalar == Scalar::Actor,
            Node::Pair(pair) => *pair == Pair::SubObject,
            Node::Custom(custom) => custom.has_references,
            Node::Array { item, .. }
            | Node::Option(item)
            | Node::Boxed(item)
            | Node::List { item, .. }
            | Node::Set { item, .. }
            | Node::Collection(
                Collection::List(item) | Collection::Set(item) | Collection::SubObjectField(item),
            ) => item.has_references(),
            Node::Map { key, value, .. } | Node::Collection(Collection::Map(key, value)) => {
                key.has_references() || value.has_references()
            }
            Node::Tuple(parts) => parts.iter().any(Self::has_references),
            Node::Struct { members, .. } => any(members),
            Node::Enum { variants, .. } => variants.iter().any(|variant| any(&variant.members)),
            // What a recursive type refers to is found where the type is described in full.
            Node::Recursive { .. }
            | Node::Direction { .. }
            | Node::Text { .. }
            | Node::Bytes { .. }
            | Node::Collection(Collection::SubObjects) => false,
        }
    }
}

impl From<Collection> for Schema {
    fn from(collection: Collection) -> Self {
        Self::valid(Node::Collection(collection))
    }
}

impl From<Custom> for Schema {
    fn from(custom: Custom) -> Self {
        Self::valid(Node::Custom(custom))
    }
}

/// The text that `docs/wire/values.md` defines. Peers compare it, so it must not change.
impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limited = |f: &mut fmt::Formatter<'_>, name: fmt::Arguments<'_>, max_len| {
            f.write_fmt(name).and_then(|()| list(f, ["(max_len ", ")"], max_len))
        };
        match self.node() {
            Node::Scalar(scalar) => write_scalar(f, *scalar),
            Node::Pair(Pair::U128) => f.write_str("u128<(u64, u64)>"),
            Node::Pair(Pair::I128) => f.write_str("i128<(u64, i64)>"),
            Node::Pair(Pair::Duration) => f.write_str("duration<(u64, u32)>"),
            Node::Pair(Pair::SubObject) => f.write_str("sub_object"),
            Node::Direction { axes: 4, bits } => write!(f, "quaternion({bits} bits)"),
            Node::Direction { axes, bits } => write!(f, "unit_vector({axes} axes, {bits} bits)"),
            Node::Array { item, len } => write!(f, "[{item}; {len}]"),
            Node::Tuple(parts) if parts.is_empty() => f.write_str("()"),
            Node::Tuple(parts) => list(f, ["(", ")"], parts),
            Node::Option(value) => write!(f, "option<{value}>"),
            Node::Boxed(value) => write!(f, "box<{value}>"),
            Node::Text { max_len } => limited(f, format_args!("string"), max_len),
            Node::Bytes { max_len } => limited(f, format_args!("list<u8>"), max_len),
            Node::List { item, max_len } => limited(f, format_args!("list<{item}>"), max_len),
            Node::Set { item, max_len } => limited(f, format_args!("set<{item}>"), max_len),
            Node::Map { key, value, max_len } => {
                limited(f, format_args!("map<{key}, {value}>"), max_len)
            }
            Node::Struct { name, members } => Named(name, members).fmt(f),
            Node::Enum { name, variants } => {
                write!(f, "enum {name}")?;
                let named = variants.iter().map(|variant| Named(&variant.name, &variant.members));
                list(f, [" { ", " }"], named)
            }
            Node::Recursive { name, levels } => write!(f, "{name}^{levels}"),
            Node::Custom(custom) => write!(f, "custom({})", custom.name),
            Node::Collection(Collection::List(item)) => write!(f, "net_list<{item}>"),
            Node::Collection(Collection::Map(key, value)) => write!(f, "net_map<{key}, {value}>"),
            Node::Collection(Collection::Set(item)) => write!(f, "net_set<{item}>"),
            Node::Collection(Collection::SubObjects) => f.write_str("sub_objects"),
            Node::Collection(Collection::SubObjectField(field)) => {
                write!(f, "sub_objects<{field}>")
            }
        }
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schema({self})")
    }
}

fn write_scalar(f: &mut fmt::Formatter<'_>, scalar: Scalar) -> fmt::Result {
    match scalar {
        Scalar::Bool => f.write_str("bool"),
        Scalar::Char => f.write_str("char"),
        Scalar::Integer { signed, bits, range } => {
            write!(f, "{}{bits}", if signed { 'i' } else { 'u' })?;
            list(f, ["(", ")"], range.map(|(min, max)| format!("range {min}..={max}")))
        }
        Scalar::Float { bits, step, range } => {
            write!(f, "f{bits}")?;
            let step = step.map(|step| format!("step {step}"));
            let range = range.map(|(min, max)| format!("range {min}..={max}"));
            list(f, ["(", ")"], step.into_iter().chain(range))
        }
        Scalar::Angle { bits } => write!(f, "angle({bits} bits)"),
        Scalar::Actor => f.write_str("actor"),
        Scalar::Player => f.write_str("player"),
        Scalar::Tick => f.write_str("tick"),
        Scalar::SubObjectId => f.write_str("sub_object_id"),
    }
}

struct Named<'a>(&'a str, &'a [Member]);

impl fmt::Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)?;
        let members = self.1.iter().map(|Member { name, schema }| format!("{name}: {schema}"));
        list(f, [" { ", " }"], members)
    }
}

/// Writes the items between brackets, or nothing if there are none.
fn list(
    f: &mut fmt::Formatter<'_>,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item: fmt::Display>,
) -> fmt::Result {
    let mut items = items.into_iter();
    let Some(first) = items.next() else { return Ok(()) };
    write!(f, "{open}{first}")?;
    items.try_for_each(|item| write!(f, ", {item}"))?;
    f.write_str(close)
}
