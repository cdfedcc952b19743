use crate::wire::{self, BLOCK_BYTES};
use repnet_netcore::{BitReader, BitWriter, DecodeError};
use std::ops::Range;

pub(crate) const INVALID_PIECE: DecodeError = DecodeError::Invalid("piece");

/// Where some blocks belong in a transfer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    /// The ticks from the transfer's own to the chunk's.
    pub(crate) age: u64,
    pub(crate) transfer_bytes: usize,
    pub(crate) first_block: usize,
    pub(crate) blocks: usize,
}

impl Piece {
    /// A piece that has every block.
    pub(crate) fn all(age: u64, transfer_bytes: usize) -> Self {
        Self { age, transfer_bytes, first_block: 0, blocks: transfer_bytes.div_ceil(BLOCK_BYTES) }
    }

    /// The part of the transfer that it carries.
    pub(crate) fn bytes(&self) -> Range<usize> {
        let end = (self.first_block + self.blocks).saturating_mul(BLOCK_BYTES);
        self.first_block * BLOCK_BYTES..end.min(self.transfer_bytes)
    }

    pub(crate) fn write(&self, out: &mut BitWriter) {
        wire::write_ticks(self.age, out);
        for number in [self.transfer_bytes - 1, self.first_block, self.blocks - 1] {
            out.write_gamma(number as u32);
        }
    }

    #[inline(never)]
    pub(super) fn read(input: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let age = wire::read_ticks(input)?;
        let mut number = || input.read_gamma().map(|number| number as usize);
        // These saturate only where `usize` has 32 bits, and no such transfer fits there.
        let transfer_bytes = number()?.saturating_add(1);
        let (first_block, blocks) = (number()?, number()?.saturating_add(1));
        if first_block.saturating_add(blocks) > transfer_bytes.div_ceil(BLOCK_BYTES) {
            return Err(INVALID_PIECE);
        }
        Ok(Self { age, transfer_bytes, first_block, blocks })
    }
}
