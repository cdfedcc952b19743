//! Finds the serde attribute that keeps postcard from carrying a value.
//!
//! No macro of ours sees those attributes, so they are told by what they ask of a format.

use serde::ser::{self, Serialize, Serializer};
use std::fmt;

macro_rules! fault {
    ($what:literal) => {
        concat!("postcard cannot carry ", $what, ": mark the field `#[net(serde = msgpack)]`")
    };
}

/// Why postcard would not read a value. `visitor` is the name of the type that asked it to say what
/// comes next, if any did.
pub(super) fn fault_in_reading(visitor: &str) -> &'static str {
    if visitor.contains("::TaggedContentVisitor") {
        fault!("`#[serde(tag)]`")
    } else if visitor.ends_with("::ContentVisitor") || visitor.contains("::ContentVisitor<") {
        fault!("`#[serde(untagged)]`")
    } else {
        fault!("`#[serde(tag, content)]`, or a type that uses `deserialize_any`")
    }
}

/// Postcard takes a skipped field in silence, and may then read the others into the wrong places.
/// So every value is walked before it is written.
pub(super) fn fault_in_writing(value: &impl Serialize) -> Option<&'static str> {
    value.serialize(Probe).err()?.0
}

/// `None` for a failure of the value's own.
#[derive(Debug, thiserror::Error)]
#[error("{0:?}")]
struct Fault(Option<&'static str>);

impl ser::Error for Fault {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(None)
    }
}

/// A format that writes nothing.
struct Probe;

macro_rules! leaves {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self $(, _: $type)*) -> Result<(), Fault> {
            Ok(())
        }
    )*};
}

macro_rules! compounds {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self $(, _: $type)*) -> Result<Self, Fault> {
            Ok(self)
        }
    )*};
}

macro_rules! wrappers {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $type,)* value: &T) -> Result<(), Fault> {
            value.serialize(self)
        }
    )*};
}

impl Serializer for Probe {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        serialize_bool(bool) serialize_char(char) serialize_f32(f32) serialize_f64(f64)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_str(&str) serialize_bytes(&[u8]) serialize_none() serialize_unit()
        serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
    }
    compounds! {
        serialize_tuple(usize) serialize_tuple_struct(&str, usize) serialize_struct(&str, usize)
        serialize_tuple_variant(&str, u32, &str, usize) serialize_struct_variant(&str, u32, &str, usize)
    }
    wrappers! {
        serialize_some() serialize_newtype_struct(&str) serialize_newtype_variant(&str, u32, &str)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Self, Fault> {
        len.map(|_| self).ok_or(Fault(Some(fault!("a sequence of unknown length"))))
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Self, Fault> {
        len.map(|_| self).ok_or(Fault(Some(fault!("`#[serde(flatten)]`"))))
    }

    fn collect_str<T: fmt::Display + ?Sized>(self, _: &T) -> Result<(), Fault> {
        Ok(())
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! parts {
    ($($trait:ident { $($method:ident($($name:ty)?))* $(; $skip:ident)? })*) => {$(
        impl ser::$trait for Probe {
            type Ok = ();
            type Error = Fault;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? part: &T) -> Result<(), Fault> {
                part.serialize(Probe)
            })*

            $(fn $skip(&mut self, _: &str) -> Result<(), Fault> {
                Err(Fault(Some(fault!("`#[serde(skip_serializing_if)]`"))))
            })?

            fn end(self) -> Result<(), Fault> {
                Ok(())
            }
        }
    )*};
}

parts! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&str); skip_field }
    SerializeStructVariant { serialize_field(&str); skip_field }
}
