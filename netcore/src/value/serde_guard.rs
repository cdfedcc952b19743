//! Holds a deserializer to the limits of other values. Left alone, it would recurse as deeply as
//! hostile bytes say, and believe any count of items that take no bytes.

use crate::value_limits::{BYTES_PER_BIT, FREE_BYTES};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use std::cell::Cell;
use std::fmt;

/// What is left to one value.
pub(super) struct Allowance {
    levels: Cell<u32>,
    bytes: Cell<usize>,
    is_overdrawn: Cell<bool>,
    last_untyped_visitor: Cell<&'static str>,
}

impl Allowance {
    pub(super) fn new(encoded_bytes: usize, levels: u32) -> Self {
        let bytes = encoded_bytes.saturating_mul(8 * BYTES_PER_BIT).saturating_add(FREE_BYTES);
        let (is_overdrawn, last_untyped_visitor) = Default::default();
        Self { levels: levels.into(), bytes: bytes.into(), is_overdrawn, last_untyped_visitor }
    }

    /// Whether a value was refused for its depth or its size.
    pub(super) fn is_overdrawn(&self) -> bool {
        self.is_overdrawn.get()
    }

    /// The name of the last visitor that left it to the bytes to say what they are, if any did.
    pub(super) fn last_untyped_visitor(&self) -> &'static str {
        self.last_untyped_visitor.get()
    }

    #[cold]
    fn refuse<E: Error>(&self) -> E {
        self.is_overdrawn.set(true);
        E::custom("too deep or too large")
    }

    pub(super) fn guard<T>(&self, inner: T) -> Guarded<'_, T> {
        Guarded { inner, allowance: self, is_collection: false }
    }

    fn nested<T, E: Error>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let levels = self.levels.get();
        self.levels.set(levels.checked_sub(1).ok_or_else(|| self.refuse::<E>())?);
        let value = read();
        self.levels.set(levels);
        value
    }

    fn spend<T, E: Error>(&self) -> Result<(), E> {
        let left = self.bytes.get().checked_sub(size_of::<T>().max(BYTES_PER_BIT));
        self.bytes.set(left.ok_or_else(|| self.refuse::<E>())?);
        Ok(())
    }
}

/// Any of serde's parts, wrapping whatever it hands on in turn.
pub(super) struct Guarded<'a, T> {
    inner: T,
    allowance: &'a Allowance,
    /// Whether the bytes say how many items there are, as opposed to the type.
    is_collection: bool,
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.inner.$method($($argument,)* self.allowance.guard(visitor))
        }
    )*};
}

macro_rules! forward_collection {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            let visitor = Guarded { is_collection: true, ..self.allowance.guard(visitor) };
            self.allowance.nested(|| self.inner.$method(visitor))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Guarded<'_, D> {
    type Error = D::Error;

    forward_collection!(deserialize_seq deserialize_map);
    forward! {
        deserialize_ignored_any() deserialize_identifier() deserialize_bool()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_char() deserialize_str() deserialize_string()
        deserialize_bytes() deserialize_byte_buf() deserialize_option() deserialize_unit()
        deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.allowance.last_untyped_visitor.set(std::any::type_name::<V>());
        self.inner.deserialize_any(self.allowance.guard(visitor))
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! visit {
    ($($method:ident($($type:ty)?))*) => {$(visit!(@one $method $(value: $type)?);)*};
    (@one $method:ident $($value:ident: $type:ty)?) => {
        fn $method<E: Error>(self $(, $value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    };
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Guarded<'_, V> {
    type Value = V::Value;

    visit! {
        visit_bool(bool) visit_char(char) visit_f32(f32) visit_f64(f64) visit_none() visit_unit()
        visit_i8(i8) visit_i16(i16) visit_i32(i32) visit_i64(i64) visit_i128(i128)
        visit_u8(u8) visit_u16(u16) visit_u32(u32) visit_u64(u64) visit_u128(u128)
        visit_str(&str) visit_borrowed_str(&'de str) visit_string(String)
        visit_bytes(&[u8]) visit_borrowed_bytes(&'de [u8]) visit_byte_buf(Vec<u8>)
    }

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_some<D: Deserializer<'de>>(self, source: D) -> Result<V::Value, D::Error> {
        self.allowance.nested(|| self.inner.visit_some(self.allowance.guard(source)))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, source: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.allowance.guard(source))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        let Self { inner, allowance, is_collection } = self;
        inner.visit_seq(Guarded { inner: items, allowance, is_collection })
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(self.allowance.guard(entries))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, variant: A) -> Result<V::Value, A::Error> {
        self.allowance.nested(|| self.inner.visit_enum(self.allowance.guard(variant)))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Guarded<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.allowance.guard(source))
    }
}

// Neither kind of access gives a size hint, so nothing is reserved on a claimed length.
impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Guarded<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        let item = self.inner.next_element_seed(self.allowance.guard(seed))?;
        if self.is_collection && item.is_some() {
            self.allowance.spend::<S::Value, _>()?;
        }
        Ok(item)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Guarded<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.allowance.guard(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.allowance.spend::<S::Value, _>()?;
        self.inner.next_value_seed(self.allowance.guard(seed))
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Guarded<'a, A> {
    type Error = A::Error;
    type Variant = Guarded<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let (tag, variant) = self.inner.variant_seed(seed)?;
        Ok((tag, self.allowance.guard(variant)))
    }
}

impl<'de, D: VariantAccess<'de>> VariantAccess<'de> for Guarded<'_, D> {
    type Error = D::Error;

    forward!(tuple_variant(len: usize) struct_variant(fields: &'static [&'static str]));

    fn unit_variant(self) -> Result<(), D::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, D::Error> {
        self.inner.newtype_variant_seed(self.allowance.guard(seed))
    }
}
