use super::ancestors::Ancestors;
use super::layout::{Kinds, Layout};
use super::schema::Custom;
use super::word::Word;
use super::{Fit, Format, Reference, Schema, Value};
use crate::{BitReader, BitWriter, DecodeError};
use std::marker::PhantomData;

/// A game's own encoding of `T`, for fields marked `#[net(codec = MyCodec)]`.
///
/// ```
/// use repnet_netcore::value::{Codec, Fit};
/// use repnet_netcore::{BitReader, BitWriter, DecodeError};
/// use std::net::Ipv4Addr;
///
/// struct Octets;
///
/// impl Codec<Ipv4Addr> for Octets {
///     const NAME: &'static str = "ipv4";
///
///     fn write(address: &Ipv4Addr, out: &mut BitWriter) -> Fit {
///         out.write_bits(address.to_bits().into(), 32);
///         Fit::Exact
///     }
///
///     fn read(input: &mut BitReader<'_>) -> Result<Ipv4Addr, DecodeError> {
///         Ok(Ipv4Addr::from_bits(input.read_bits(32)? as u32))
///     }
/// }
/// ```
pub trait Codec<T> {
    /// What the protocol check compares. Change it whenever the encoding changes.
    const NAME: &'static str;

    /// False if [`references`](Self::references) never visits anything.
    const HAS_REFERENCES: bool = false;

    #[doc(hidden)]
    const IS_SERDE: bool = false;

    /// Appends `value`. Equal values should give equal bits, or they are sent again.
    ///
    /// Replays keep these bits. Those of the [`BitWriter`]'s own methods are the same in every
    /// release, but those of a built-in type's [`Value::write`] follow the wire format.
    fn write(value: &T, out: &mut BitWriter) -> Fit;

    /// Reads what [`write`](Self::write) wrote.
    ///
    /// # Errors
    ///
    /// The bits are cut short, or are not what `write` produces. They may be hostile, so an
    /// implementation must not panic, or reserve memory for a length that it has not checked.
    fn read(input: &mut BitReader<'_>) -> Result<T, DecodeError>;

    /// Visits every actor and sub-object that `value` refers to.
    fn references(value: &T, visit: &mut dyn FnMut(Reference)) {
        let _ = (value, visit);
    }
}

/// How a field of type `T` travels. It mirrors [`Value`], so that derives treat all fields alike.
#[allow(missing_docs)]
pub trait Encoding<T> {
    const LAYOUT: Layout;
    fn write(value: &T, format: &Format, out: &mut BitWriter) -> Fit;
    fn read(format: &Format, input: &mut BitReader<'_>) -> Result<T, DecodeError>;
    fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema;
    fn references(value: &T, visit: &mut dyn FnMut(Reference));
    fn words(_: &Format, _: &mut Vec<Word>) {}
    fn pack(_: &T, _: &Format, _: &mut [u32]) -> Fit {
        Fit::Failed
    }
    fn unpack(_: &Format, _: &[u32]) -> Result<T, DecodeError> {
        Err(DecodeError::Invalid("words of a value that has none"))
    }
}

/// As the type's own [`Value`] says.
#[derive(Debug)]
pub struct Own;

impl<T: Value> Encoding<T> for Own {
    const LAYOUT: Layout = T::LAYOUT;

    #[inline(always)]
    fn write(value: &T, format: &Format, out: &mut BitWriter) -> Fit {
        value.write(format, out)
    }

    #[inline(always)]
    fn read(format: &Format, input: &mut BitReader<'_>) -> Result<T, DecodeError> {
        T::read(format, input)
    }

    fn describe(format: &Format, ancestors: &mut Ancestors) -> Schema {
        T::describe(format, ancestors)
    }

    #[inline]
    fn references(value: &T, visit: &mut dyn FnMut(Reference)) {
        value.references(visit);
    }

    fn words(format: &Format, words: &mut Vec<Word>) {
        T::words(format, words);
    }

    #[inline(always)]
    fn pack(value: &T, format: &Format, words: &mut [u32]) -> Fit {
        value.pack(format, words)
    }

    #[inline(always)]
    fn unpack(format: &Format, words: &[u32]) -> Result<T, DecodeError> {
        T::unpack(format, words)
    }
}

/// As the codec `C` says.
#[derive(Debug)]
pub struct Coded<C>(PhantomData<C>);

impl<T, C: Codec<T>> Encoding<T> for Coded<C> {
    const LAYOUT: Layout = Layout::bytes(Kinds::REFERENCE.only_if(C::HAS_REFERENCES));

    fn write(value: &T, _: &Format, out: &mut BitWriter) -> Fit {
        C::write(value, out)
    }

    fn read(_: &Format, input: &mut BitReader<'_>) -> Result<T, DecodeError> {
        C::read(input)
    }

    fn describe(format: &Format, _: &mut Ancestors) -> Schema {
        let custom = Custom::new(C::NAME).with_references(C::HAS_REFERENCES);
        Schema::from(custom.with_serde(C::IS_SERDE))
            .measured(|_, input| C::read(input).map(drop), format)
    }

    fn references(value: &T, visit: &mut dyn FnMut(Reference)) {
        C::references(value, visit);
    }
}

/// The name of a serde field's type, which is all that the protocol check can know of it.
pub trait SerdeName {
    /// The name.
    const NAME: &'static str;
}

/// The codec of fields marked `#[net(serde)]`.
#[derive(Debug)]
pub struct Serde<N>(PhantomData<N>);

/// The codec of fields marked `#[net(serde = msgpack)]`.
#[derive(Debug)]
pub struct MessagePack<N>(PhantomData<N>);

/// Whether [`Serde`] is a codec.
pub const HAS_SERDE: bool = cfg!(feature = "serde");

/// A type's name without its module paths, which change when code moves.
pub fn short_type_name<T: ?Sized>() -> String {
    let mut name = String::new();
    for piece in std::any::type_name::<T>().split("::") {
        name.truncate(name.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len());
        name.push_str(piece);
    }
    name
}
