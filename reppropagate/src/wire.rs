//! The codes and constants that the writer and the reader of a chunk share.

use repnet_netcore::{ActorId, BitReader, BitWriter, DecodeError};

/// A tick's number plus one, so that 0 comes before every tick.
pub(crate) type Stamp = u64;

/// The oldest baseline that an update may name, in ticks.
pub(crate) const MAX_BASELINE_AGE: u32 = 255;
/// A transfer is cut only at multiples of this.
pub(crate) const BLOCK_BYTES: usize = 32;

/// What an item of a chunk is. It is written as this many zeros and then a one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    /// A delta in the current form.
    SameForm,
    /// A delta in an earlier form of this chunk, which becomes the current one.
    EarlierForm,
    /// A delta that spells a form for itself alone.
    OwnForm,
    /// A delta that spells a form, which becomes the current one.
    NewForm,
    Whole,
    Removal,
    /// The next gap counts from channel 0 again.
    Restart,
    Piece,
    /// A kind of item that came after this release.
    Extension,
    /// The rest of the chunk is applied in full or not at all.
    Tie,
    /// A piece of a transfer whose body is a chunk.
    BundlePiece,
    /// The actor is as good as removed, and stays only for its calls.
    Parting,
    /// A removal with its actor's id, for a client that may have that from an earlier connection.
    NamedRemoval,
    /// A [`NewForm`](Self::NewForm), after which the chunk is *dense*: each item starts with a bit,
    /// and a one stands for a gap of zero and [`SameForm`](Self::SameForm).
    NewDenseForm,
}

impl Op {
    const ALL: [Self; 14] = [
        Self::SameForm,
        Self::EarlierForm,
        Self::OwnForm,
        Self::NewForm,
        Self::Whole,
        Self::Removal,
        Self::Restart,
        Self::Piece,
        Self::Extension,
        Self::Tie,
        Self::BundlePiece,
        Self::Parting,
        Self::NamedRemoval,
        Self::NewDenseForm,
    ];

    pub(crate) const fn code(self) -> u64 {
        1 << self as u32
    }

    pub(crate) const fn bits(self) -> u32 {
        self as u32 + 1
    }

    pub(crate) fn write(self, out: &mut BitWriter) {
        out.write_bits(self.code(), self.bits());
    }

    #[inline]
    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let zeros = input.peek().trailing_zeros() as usize;
        input.skip(zeros + 1)?;
        Self::ALL.get(zeros).copied().ok_or(DecodeError::Invalid("kind of state item"))
    }
}

/// When the changes in a delta were made.
///
/// ```text
///  baseline   first change … last change   the delta
///     │◀───────────────── age ──────────────▶│
///                                │◀── rest ─▶│
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    /// Zero if nothing has changed since an update that the client acknowledged.
    pub(crate) age: u32,
    pub(crate) rest: u32,
}

impl Span {
    /// From the baseline to the last change.
    #[inline]
    pub(crate) fn moving_ticks(self) -> u8 {
        self.age.saturating_sub(self.rest) as u8
    }

    pub(crate) fn write(self, out: &mut BitWriter) {
        debug_assert!(self.rest < self.age.max(1));
        out.write_gamma(self.age);
        if self.age > 1 {
            out.write_gamma(self.rest);
        }
    }

    #[inline]
    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let age = input.read_gamma()?;
        Ok(Self { age, rest: if age > 1 { input.read_gamma()? } else { 0 } })
    }
}

/// Why an actor left a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Removal {
    /// The server destroyed it.
    Destroyed,
    /// It is no longer relevant to this connection.
    OutOfRelevancy,
    /// The server stopped replicating it, and the client keeps its copy.
    #[doc(alias = "TearOff")]
    TornOff,
}

impl Removal {
    pub(crate) fn write(removal: Option<Self>, out: &mut BitWriter) {
        out.write_bits(removal.map_or(0, |why| why as u64 + 1), 2);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Option<Self>, DecodeError> {
        let all = [None, Some(Self::Destroyed), Some(Self::OutOfRelevancy), Some(Self::TornOff)];
        Ok(all[input.read_bits(2)? as usize])
    }
}

/// A number whose lowest `width` bits, 32 at most, are ones.
#[inline]
pub(crate) const fn mask(width: u32) -> u32 {
    ((1u64 << width) - 1) as u32
}

pub(crate) const fn gamma_bits(value: u32) -> u32 {
    2 * (value as u64 + 1).ilog2() + 1
}

/// Writes a count of ticks that is nearly always zero.
pub(crate) fn write_ticks(ticks: u64, out: &mut BitWriter) {
    out.write_bool(ticks > 0);
    if ticks > 0 {
        out.write_varint(ticks - 1);
    }
}

pub(crate) fn read_ticks(input: &mut BitReader<'_>) -> Result<u64, DecodeError> {
    Ok(if input.read_bool()? { input.read_varint()?.saturating_add(1) } else { 0 })
}

pub(crate) fn write_id(id: ActorId, out: &mut BitWriter) {
    let (low, high) = (id.to_bits() as u32, (id.to_bits() >> 32) as u32);
    let is_short = high <= u16::MAX.into();
    out.write_bool(is_short);
    if is_short {
        out.write_varint(low.into());
        out.write_gamma(high);
    } else {
        out.write_bits(id.to_bits(), 64);
    }
}

pub(crate) fn read_id(input: &mut BitReader<'_>) -> Result<ActorId, DecodeError> {
    if !input.read_bool()? {
        return input.read_bits(64).map(ActorId::from_bits);
    }
    let low = u32::try_from(input.read_varint()?).map_err(|_| DecodeError::Invalid("actor id"))?;
    Ok(ActorId::from_bits(u64::from(input.read_gamma()?) << 32 | u64::from(low)))
}

/// The positions of the ones in `word`, lowest first.
#[inline]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}
