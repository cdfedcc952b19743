//! Any serde type, as a length and then postcard's bytes.

use super::codec::{Serde, SerdeName};
use super::sequence::read_len;
use super::serde_guard::Allowance;
use super::{Codec, Fit, Format, Value};
use crate::{BitReader, BitWriter, DecodeError};
use serde::Serialize;
use serde::de::DeserializeOwned;

impl<T: Serialize + DeserializeOwned, N: SerdeName> Codec<T> for Serde<N> {
    const NAME: &'static str = N::NAME;
    const IS_SERDE: bool = true;

    fn write(value: &T, out: &mut BitWriter) -> Fit {
        // Reading it back finds what the receiver would refuse while the sender can still be told:
        // too deep a value, or a type that needs a self-describing format.
        match postcard::to_allocvec(value) {
            Ok(bytes) if decode::<T>(&bytes, out.limits.levels_left()).is_some() => {
                out.write_varint(bytes.len() as u64);
                out.write_bytes(&bytes);
                Fit::Exact
            }
            _ => Fit::Failed,
        }
    }

    fn read(input: &mut BitReader<'_>) -> Result<T, DecodeError> {
        let bytes = u8::read_run(read_len(&Format::EXACT, input)?, &Format::EXACT, input)?;
        decode(&bytes, input.limits.levels_left()).ok_or(DecodeError::Invalid("serde value"))
    }
}

fn decode<T: DeserializeOwned>(bytes: &[u8], levels: u32) -> Option<T> {
    let mut source = postcard::Deserializer::from_bytes(bytes);
    let value = T::deserialize(Allowance::new(bytes.len(), levels).guard(&mut source)).ok()?;
    source.finalize().ok()?.is_empty().then_some(value)
}
