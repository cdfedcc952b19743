//! Putting a transfer back together. Memory follows what has arrived, not what was promised.

use super::{Receiver, Replica};
use crate::Removal;
use crate::wire::{self, BLOCK_BYTES};
use repnet_netcore::{BitReader, DecodeError, Tick};
use std::collections::{BTreeMap, HashMap};

const INVALID: DecodeError = DecodeError::Invalid("piece");

#[derive(Debug)]
struct Partial {
    tick: Tick,
    len: usize,
    blocks: BTreeMap<usize, [u8; BLOCK_BYTES]>,
}

#[derive(Debug, Default)]
pub(super) struct Pieces {
    by_channel: HashMap<u32, Partial, foldhash::fast::RandomState>,
    blocks: usize,
    /// The piece being read, and then the transfer that it completes.
    bytes: Vec<u8>,
}

impl Pieces {
    pub(super) fn table_entries(&self) -> usize {
        self.by_channel.len() + self.blocks
    }

    pub(super) fn heap_bytes(&self) -> usize {
        (self.by_channel.len() * 8 + self.blocks) * 2 * BLOCK_BYTES
    }

    /// Drops the channel's transfer unless it is of a later tick.
    pub(super) fn supersede(&mut self, channel: u32, tick: Tick) {
        if self.by_channel.get(&channel).is_some_and(|partial| partial.tick <= tick) {
            self.blocks -= self.by_channel.remove(&channel).map_or(0, |old| old.blocks.len());
        }
    }

    /// Files the piece in `bytes`. If it was the last, returns true and leaves the whole there.
    fn add(
        &mut self,
        channel: u32,
        tick: Tick,
        len: usize,
        first: usize,
    ) -> Result<bool, DecodeError> {
        if self.bytes.len() == len {
            return Ok(true);
        } else if self.by_channel.get(&channel).is_some_and(|partial| partial.tick < tick) {
            self.supersede(channel, tick);
        }
        let new = Partial { tick, len, blocks: BTreeMap::new() };
        let partial = self.by_channel.entry(channel).or_insert(new);
        if partial.tick > tick {
            return Ok(false);
        } else if partial.len != len {
            return Err(INVALID);
        }
        self.bytes.resize(self.bytes.len().next_multiple_of(BLOCK_BYTES), 0);
        for (at, block) in (first..).zip(self.bytes.as_chunks().0) {
            self.blocks += usize::from(partial.blocks.insert(at, *block).is_none());
        }
        if partial.blocks.len() < len.div_ceil(BLOCK_BYTES) {
            return Ok(false);
        }
        self.bytes.clear();
        partial.blocks.values().for_each(|block| self.bytes.extend_from_slice(block));
        self.bytes.truncate(len);
        Ok(true)
    }
}

impl Receiver {
    pub(super) fn read_piece(
        &mut self,
        channel: u32,
        packet_tick: Tick,
        input: &mut BitReader<'_>,
        replica: &mut impl Replica,
    ) -> Result<(), DecodeError> {
        let tick = packet_tick - wire::read_ticks(input)?;
        let len = u64::from(input.read_gamma()?) + 1;
        let (first, count) = (u64::from(input.read_gamma()?), u64::from(input.read_gamma()?) + 1);
        if len > self.config.max_update_bytes as u64 {
            return Err(DecodeError::Invalid("update: it is over the receiver's size limit"));
        } else if first + count > len.div_ceil(BLOCK_BYTES as u64) {
            return Err(INVALID);
        }
        let (len, first) = (len as usize, first as usize);
        let piece_len =
            (len - first * BLOCK_BYTES).min((count as usize).saturating_mul(BLOCK_BYTES));
        self.pieces.bytes.clear();
        input.read_bytes(piece_len, &mut self.pieces.bytes)?;
        if self.slots.get(channel).is_some_and(|slot| slot.is_past(tick))
            || !self.pieces.add(channel, tick, len, first)?
        {
            return Ok(());
        }

        self.pieces.supersede(channel, tick);
        let bytes = std::mem::take(&mut self.pieces.bytes);
        let body = &mut BitReader::new(&bytes);
        let removal = Removal::read(body)?;
        self.read_whole(channel, tick, body, replica)?;
        if let Some(why) = removal {
            self.remove(channel, tick, why, replica);
        }
        self.pieces.bytes = bytes;
        Ok(())
    }
}
