//! Any serde type, as a length and then the bytes of postcard or of MessagePack.

use super::codec::{MessagePack, Serde, SerdeName};
use super::postcard_faults::{fault_in_reading, fault_in_writing};
use super::sequence::read_len;
use super::serde_guard::Allowance;
use super::{Codec, Fit, Format, Value};
use crate::{BitReader, BitWriter, DecodeError};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A value's bytes or the value itself, or else why there are none.
type Attempt<T> = Result<T, &'static str>;

const UNWRITABLE: &str = "its `Serialize` failed";
const OVER_LIMIT: &str = "it nests too deeply, or is far larger than its encoding";
const UNREADABLE: &str = "its `Deserialize` does not read what its `Serialize` writes";

impl<T: Serialize + DeserializeOwned, N: SerdeName> Codec<T> for Serde<N> {
    const NAME: &'static str = N::NAME;
    const IS_SERDE: bool = true;

    fn write(value: &T, out: &mut BitWriter) -> Fit {
        write(to_postcard(value), from_postcard::<T>, out)
    }

    fn read(input: &mut BitReader<'_>) -> Result<T, DecodeError> {
        read(from_postcard, input)
    }
}

impl<T: Serialize + DeserializeOwned, N: SerdeName> Codec<T> for MessagePack<N> {
    const NAME: &'static str = N::NAME;
    const IS_SERDE: bool = true;

    fn write(value: &T, out: &mut BitWriter) -> Fit {
        write(to_message_pack(value), from_message_pack::<T>, out)
    }

    fn read(input: &mut BitReader<'_>) -> Result<T, DecodeError> {
        read(from_message_pack, input)
    }
}

fn write<T>(
    bytes: Attempt<Vec<u8>>,
    decode: fn(&[u8], u32) -> Attempt<T>,
    out: &mut BitWriter,
) -> Fit {
    // Reading it back finds what the receiver would refuse while the sender can still be told.
    match bytes.and_then(|bytes| decode(&bytes, out.limits.levels_left()).map(|_| bytes)) {
        Ok(bytes) => {
            out.write_varint(bytes.len() as u64);
            out.write_bytes(&bytes);
            Fit::Exact
        }
        Err(cause) => out.fail(cause),
    }
}

fn read<T>(
    decode: fn(&[u8], u32) -> Attempt<T>,
    input: &mut BitReader<'_>,
) -> Result<T, DecodeError> {
    let bytes = u8::read_run(read_len(&Format::EXACT, input)?, &Format::EXACT, input)?;
    decode(&bytes, input.limits.levels_left()).or(Err(DecodeError::Invalid("serde value")))
}

fn to_postcard(value: &impl Serialize) -> Attempt<Vec<u8>> {
    match fault_in_writing(value) {
        Some(fault) => Err(fault),
        None => postcard::to_allocvec(value).or(Err(UNWRITABLE)),
    }
}

fn from_postcard<T: DeserializeOwned>(bytes: &[u8], levels: u32) -> Attempt<T> {
    let mut source = postcard::Deserializer::from_bytes(bytes);
    let allowance = Allowance::new(bytes.len(), levels);
    match T::deserialize(allowance.guard(&mut source)) {
        Ok(value) if source.finalize().is_ok_and(<[u8]>::is_empty) => Ok(value),
        Err(postcard::Error::WontImplement) => {
            Err(fault_in_reading(allowance.last_untyped_visitor()))
        }
        _ if allowance.is_overdrawn() => Err(OVER_LIMIT),
        _ => Err(UNREADABLE),
    }
}

// Serde reads what it has buffered for a tag or a `flatten` as human-readable, whatever the format
// says. So a type with two forms, such as an IP address, must be written in that one.

fn to_message_pack(value: &impl Serialize) -> Attempt<Vec<u8>> {
    let mut sink = rmp_serde::Serializer::new(Vec::new()).with_struct_map().with_human_readable();
    value.serialize(&mut sink).or(Err(UNWRITABLE))?;
    Ok(sink.into_inner())
}

fn from_message_pack<T: DeserializeOwned>(mut bytes: &[u8], levels: u32) -> Attempt<T> {
    let allowance = Allowance::new(bytes.len(), levels);
    let mut source = rmp_serde::Deserializer::new(&mut bytes).with_human_readable();
    // The allowance counts the nesting that the type asks for. This counts what the bytes claim.
    source.set_max_depth((levels as usize).saturating_add(1));
    match T::deserialize(allowance.guard(&mut source)) {
        Ok(value) if bytes.is_empty() => Ok(value),
        Err(rmp_serde::decode::Error::DepthLimitExceeded) => Err(OVER_LIMIT),
        _ if allowance.is_overdrawn() => Err(OVER_LIMIT),
        _ => Err(UNREADABLE),
    }
}
