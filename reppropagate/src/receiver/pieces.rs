//! Putting a transfer back together. Memory follows what has arrived, not what was promised.

use super::config::MAX_SCRATCH;
use crate::chunk::{INVALID_PIECE, Piece};
use crate::wire::BLOCK_BYTES;
use repnet_netcore::memory::shrink_map_if_sparse;
use repnet_netcore::{DecodeError, Tick};
use std::collections::{BTreeMap, HashMap};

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
    pub(super) bytes: Vec<u8>,
}

impl Pieces {
    pub(super) fn table_entries(&self) -> usize {
        self.by_channel.len() + self.blocks
    }

    pub(super) fn heap_bytes(&self) -> usize {
        (self.by_channel.len() * 8 + self.blocks) * 2 * BLOCK_BYTES
    }

    #[inline]
    pub(super) fn trim(&mut self) {
        self.bytes.clear();
        MAX_SCRATCH.vec(&mut self.bytes);
    }

    /// Drops the channel's transfer unless it is of a later tick.
    pub(super) fn supersede(&mut self, channel: u32, tick: Tick) {
        if self.by_channel.get(&channel).is_some_and(|partial| partial.tick <= tick) {
            self.blocks -= self.by_channel.remove(&channel).map_or(0, |old| old.blocks.len());
            shrink_map_if_sparse(&mut self.by_channel);
        }
    }

    /// Files the piece in `bytes`. If it was the last, returns true and leaves the whole there.
    pub(super) fn add(
        &mut self,
        channel: u32,
        tick: Tick,
        Piece { transfer_bytes: len, first_block: first, .. }: Piece,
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
            return Err(INVALID_PIECE);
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
