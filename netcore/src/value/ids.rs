//! Ids as values.

use super::integer::plain_number;
use super::layout::{Kinds, Layout};
use super::reference::{Reference, SubObjectRef};
use super::schema::{Node, Pair, Scalar};
use super::word::{Number, Numeric, Word, numeric_methods};
use super::{Fit, Format, Schema, Value};
use crate::{ActorId, BitReader, BitWriter, DecodeError, PlayerId, SubObjectId, Tick};

// A spawned id is a row and a generation, and both are small.
plain_number!(
    ActorId,
    Scalar::Actor,
    Layout::flat(2, Kinds::REFERENCE),
    Number::SPARSE_64,
    ActorId::to_bits,
    |code| Ok(ActorId::from_bits(code)),
    #[inline]
    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        if *self != ActorId::default() {
            visit((*self).into());
        }
    }
);
plain_number!(
    PlayerId,
    Scalar::Player,
    Layout::flat(2, Kinds::NONE),
    Number::SPARSE_64,
    PlayerId::get,
    |code| Ok(PlayerId::new(code))
);
plain_number!(
    Tick,
    Scalar::Tick,
    Layout::flat(2, Kinds::NONE),
    Number::SPARSE_64,
    Tick::get,
    |code| Ok(Tick::new(code))
);
plain_number!(
    SubObjectId,
    Scalar::SubObjectId,
    Layout::flat(1, Kinds::NONE),
    Number::narrow(Word::sparse(32)),
    |id: SubObjectId| id.get().into(),
    |code| Ok(SubObjectId::new(code as u32))
);

impl Value for SubObjectRef {
    const HAS_REFERENCES: bool = true;
    const LAYOUT: Layout = ActorId::LAYOUT.then(SubObjectId::LAYOUT);

    fn write(&self, format: &Format, out: &mut BitWriter) -> Fit {
        self.actor().write(format, out).and(self.id().write(format, out))
    }

    fn read(format: &Format, input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        Ok(Self::new(Value::read(format, input)?, Value::read(format, input)?))
    }

    fn schema(_: &Format) -> Schema {
        Schema::valid(Node::Pair(Pair::SubObject))
    }

    fn references(&self, visit: &mut dyn FnMut(Reference)) {
        if self.actor() != ActorId::default() {
            visit((*self).into());
        }
    }

    fn words(format: &Format, words: &mut Vec<Word>) {
        ActorId::words(format, words);
        SubObjectId::words(format, words);
    }

    #[inline(always)]
    fn pack(&self, format: &Format, words: &mut [u32]) -> Fit {
        self.actor().pack(format, words).and(self.id().pack(format, &mut words[ActorId::WORDS..]))
    }

    #[inline(always)]
    fn unpack(format: &Format, words: &[u32]) -> Result<Self, DecodeError> {
        let id = SubObjectId::unpack(format, &words[ActorId::WORDS..])?;
        Ok(Self::new(ActorId::unpack(format, words)?, id))
    }
}
