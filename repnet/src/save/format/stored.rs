//! How each of the library's own values is stored. One definition both writes and reads it.

use crate::replay::stored::{Cursor, Flaw, Put};
use crate::secret::SecretHash;
use crate::session::MapSerial;
use crate::{Group, LevelId, SeatId};
use repnet_netcore::{ActorId, Location, PlayerId, Tick};
use std::sync::Arc;

pub(in crate::save) trait Stored: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw>;
}

/// Stores a struct as these fields, in this order, which is part of the format.
macro_rules! stored_struct {
    ($name:ty { $($field:ident),* }) => {
        impl Stored for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$field.put(out);)*
            }

            fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
                Ok(Self { $($field: Stored::take(input)?),* })
            }
        }
    };
}
pub(super) use stored_struct;

/// Stores each type as another, by a function each way.
macro_rules! stored_as {
    ($($name:ty => $other:ty: $to:expr, $from:expr;)*) => {$(
        impl Stored for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                <$other>::put(&$to(*self), out);
            }

            fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
                <$other>::take(input).map($from)
            }
        }
    )*};
}

macro_rules! stored_as_varint {
    ($($name:ty),*) => {$(
        impl Stored for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                out.put_varint(*self as u64);
            }

            fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
                input.varint()?.try_into().or(Err(Flaw::Damage("a number is too large")))
            }
        }
    )*};
}

stored_as_varint!(u16, u32, u64, usize);

stored_as! {
    f32 => [u8; 4]: f32::to_le_bytes, f32::from_le_bytes;
    f64 => [u8; 8]: f64::to_le_bytes, f64::from_le_bytes;
    ActorId => u64: ActorId::to_bits, ActorId::from_bits;
    PlayerId => u64: PlayerId::get, PlayerId::new;
    LevelId => u64: LevelId::get, LevelId::new;
    Tick => u64: Tick::get, Tick::new;
    Group => u32: Group::get, Group::new;
    MapSerial => u64: |serial: MapSerial| serial.0, MapSerial;
    SeatId => u32: |seat: SeatId| seat.0, SeatId;
    SecretHash => [u8; 32]: |hash: SecretHash| hash.0, SecretHash;
}

impl<const N: usize> Stored for [u8; N] {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        input.array()
    }
}

impl Stored for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        input.flag()
    }
}

impl Stored for Location {
    fn put(&self, out: &mut Vec<u8>) {
        self.to_array().iter().for_each(|axis| axis.put(out));
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        Ok([f64::take(input)?, f64::take(input)?, f64::take(input)?].into())
    }
}

impl Stored for String {
    fn put(&self, out: &mut Vec<u8>) {
        out.put_bytes(self.as_bytes());
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        input.text().map(Self::from)
    }
}

impl Stored for Arc<str> {
    fn put(&self, out: &mut Vec<u8>) {
        out.put_bytes(self.as_bytes());
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        input.text().map(Self::from)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        input.optional(T::take)
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        out.put_count(self.len());
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        input.list(T::take)
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, Flaw> {
        Ok((A::take(input)?, B::take(input)?))
    }
}
