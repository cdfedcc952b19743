use super::piece::Piece;
use crate::wire::{Op, Removal};
use repnet_netcore::{BitReader, DecodeError};

/// The start of an item. The rest of it must be read before the next.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Item {
    /// Its form follows.
    Delta(Op),
    /// Its head follows.
    Whole,
    Removal(Removal),
    /// Its bytes follow.
    Piece(Piece),
    /// Its bytes follow.
    BundlePiece(Piece),
    Parting(Removal),
    /// Its actor's id follows.
    NamedRemoval(Removal),
    /// The start of tied changes. Its channel is 0.
    Tie,
    /// A restart, or an extension that may be skipped and has been. Its channel is 0.
    Nothing,
}

/// Walks through a chunk.
#[derive(Clone, Debug)]
pub(crate) struct Items<'a> {
    pub(crate) input: BitReader<'a>,
    /// The channel that a gap of zero stands for.
    pub(crate) next_channel: u32,
    /// An [`Op::NewDenseForm`] has come.
    pub(crate) is_dense: bool,
}

impl<'a> Items<'a> {
    pub(crate) fn new(chunk: &'a [u8]) -> Self {
        Self { input: BitReader::new(chunk), next_channel: 0, is_dense: false }
    }

    /// The next item and its channel, or `None` where only padding is left.
    #[inline(always)]
    pub(crate) fn read(&mut self) -> Result<Option<(u32, Item)>, DecodeError> {
        let input = &mut self.input;
        if input.remaining_bits() < 8 && input.peek() == 0 {
            return Ok(None);
        }
        let (gap, op) = match self.is_dense && input.read_bool()? {
            true => (0, Op::SameForm),
            false => (input.read_gamma()?, Op::read(input)?),
        };
        let channel = self.next_channel.saturating_add(gap);
        let item = match op {
            Op::SameForm | Op::EarlierForm | Op::OwnForm | Op::NewForm => Item::Delta(op),
            Op::NewDenseForm => {
                self.is_dense = true;
                Item::Delta(Op::NewForm)
            }
            Op::Whole => Item::Whole,
            Op::Removal => Item::Removal(read_reason(input)?),
            Op::Parting => Item::Parting(read_reason(input)?),
            Op::NamedRemoval => Item::NamedRemoval(read_reason(input)?),
            Op::BundlePiece => Item::BundlePiece(Piece::read(input)?),
            Op::Tie => return Ok(Some((0, Item::Tie))),
            Op::Piece => Item::Piece(Piece::read(input)?),
            Op::Restart => {
                self.next_channel = 0;
                return Ok(Some((0, Item::Nothing)));
            }
            Op::Extension => return skip_extension(input).map(|()| Some((0, Item::Nothing))),
        };
        self.next_channel = channel.saturating_add(1);
        Ok(Some((channel, item)))
    }
}

#[inline]
fn read_reason(input: &mut BitReader<'_>) -> Result<Removal, DecodeError> {
    Removal::read(input)?.ok_or(DecodeError::Invalid("removal"))
}

/// No kind is defined yet. Those with odd numbers may be skipped by a reader that lacks them.
#[cold]
fn skip_extension(input: &mut BitReader<'_>) -> Result<(), DecodeError> {
    let (kind, len_bits) = (input.read_gamma()?, input.read_gamma()?);
    if kind % 2 == 0 {
        return Err(DecodeError::Invalid("state: it has an extension that this release lacks"));
    }
    input.skip(len_bits as usize)
}
