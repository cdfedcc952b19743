use repnet_netcore::value::SubObjectRef;
use repnet_netcore::{ActorId, PlayerId};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A quantized value of any type. It displays as one line of Rust-like text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Dynamic {
    /// A `bool`.
    Bool(bool),
    /// A signed integer.
    Signed(i128),
    /// An unsigned integer, a tick or a sub-object's id.
    Unsigned(u128),
    /// An `f32`.
    F32(f32),
    /// An `f64`, an angle in radians, or a coordinate of a unit vector or a quaternion.
    F64(f64),
    /// A string or a `char`.
    Text(String),
    /// A list of `u8`.
    Bytes(Vec<u8>),
    /// A `Duration`.
    Duration(Duration),
    /// A reference to an actor.
    Actor(ActorId),
    /// A reference to a sub-object.
    SubObject(SubObjectRef),
    /// A player.
    Player(PlayerId),
    /// An `Option`.
    Option(Option<Box<Dynamic>>),
    /// An array, a tuple, a list or a set.
    List(Vec<Dynamic>),
    /// A map's keys and values.
    Map(Vec<(Dynamic, Dynamic)>),
    /// A struct's or a sub-object's fields.
    Struct(Vec<(Arc<str>, Dynamic)>),
    /// The name of an enum's variant, and its fields.
    Variant(Arc<str>, Vec<(Arc<str>, Dynamic)>),
    /// The name of a codec or a serde type, and the bytes that only it can read.
    Encoded(Arc<str>, Vec<u8>),
    /// A value that does not match its description, or is too large to show.
    Unreadable,
}

impl Dynamic {
    /// The number, if it is an integer or a float.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Signed(number) => Some(number as f64),
            Self::Unsigned(number) => Some(number as f64),
            Self::F32(number) => Some(number.into()),
            Self::F64(number) => Some(number),
            _ => None,
        }
    }
}

impl fmt::Display for Dynamic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Signed(number) => write!(f, "{number}"),
            Self::Unsigned(number) => write!(f, "{number}"),
            Self::F32(number) => write!(f, "{number:?}"),
            Self::F64(number) => write!(f, "{number:?}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) | Self::Encoded(_, bytes) => write!(f, "0x{}", Hex(bytes)),
            Self::Duration(duration) => write!(f, "{duration:?}"),
            Self::Actor(actor) => write!(f, "{actor}"),
            Self::SubObject(named) => write!(f, "{} of {}", named.id(), named.actor()),
            Self::Player(player) => write!(f, "{player}"),
            Self::Option(None) => f.write_str("None"),
            Self::Option(Some(value)) => write!(f, "Some({value})"),
            Self::List(items) => list(f, ["[", "]"], items, |f, item| item.fmt(f)),
            Self::Map(items) => list(f, ["{", "}"], items, |f, (k, v)| write!(f, "{k}: {v}")),
            Self::Struct(fields) if fields.is_empty() => f.write_str("{}"),
            Self::Struct(fields) => list(f, ["{ ", " }"], fields, write_field),
            Self::Variant(name, fields) => write_named(f, name, fields),
            Self::Unreadable => f.write_str("(unreadable)"),
        }
    }
}

pub(super) fn write_named(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    fields: &[(Arc<str>, Dynamic)],
) -> fmt::Result {
    write!(f, "{}", name.escape_debug())?;
    if fields.is_empty() { Ok(()) } else { list(f, [" { ", " }"], fields, write_field) }
}

fn write_field(f: &mut fmt::Formatter<'_>, (name, value): &(Arc<str>, Dynamic)) -> fmt::Result {
    write!(f, "{}: {value}", name.escape_debug())
}

fn list<T>(
    f: &mut fmt::Formatter<'_>,
    [open, close]: [&str; 2],
    items: &[T],
    write: impl Fn(&mut fmt::Formatter<'_>, &T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (at, item) in items.iter().enumerate() {
        f.write_str(if at == 0 { "" } else { ", " })?;
        write(f, item)?;
    }
    f.write_str(close)
}

pub(super) struct Hex<'a>(pub(super) &'a [u8]);

impl fmt::Display for Hex<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", base16ct::HexDisplay(self.0))
    }
}
