//! Where an encoded call keeps its bytes, so that a steady stream of calls allocates nothing.

use bytes::{Bytes, BytesMut};
use repnet_netcore::BitWriter;
use std::collections::VecDeque;

/// What the handle of shared bytes would take anyway. Such a call needs no atomic counts.
const INLINE_BYTES: usize = 32;
/// Longer calls are cut from blocks of this size. One that is longer still has memory of its own.
pub(crate) const BLOCK_BYTES: usize = 16 << 10;
/// Blocks past these 8 MiB are freed once their calls are gone.
const MAX_KEPT_BLOCKS: usize = 512;
/// A trickle of calls takes turns with these.
const MIN_KEPT_BLOCKS: usize = 2;
/// Blocks come free roughly in order, but a slow connection can hold on to any.
const BLOCKS_TRIED: usize = 8;

/// Aligned, so that it is moved in the same pieces each time and loads need not wait for stores.
#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub(crate) struct Inline([u8; INLINE_BYTES]);

#[derive(Clone, Debug)]
pub(crate) enum Stored {
    Inline { len: u32, bytes: Inline },
    Shared(Bytes),
}

impl Stored {
    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Inline { len, bytes } => &bytes.0[..INLINE_BYTES.min(*len as usize)],
            Self::Shared(bytes) => bytes,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Storage {
    /// The last is being filled. Each can be used again when no call is left in it.
    blocks: VecDeque<BytesMut>,
    /// How often it has moved on to an empty block in this period.
    blocks_begun: usize,
}

impl Storage {
    #[inline(always)]
    pub(crate) fn store(&mut self, call: &mut BitWriter) -> Stored {
        let len = call.as_bytes().len();
        if len > INLINE_BYTES {
            return Stored::Shared(self.share(call.as_bytes()));
        }
        // A copy of a fixed size needs no call to `memcpy`.
        call.align();
        call.write_bytes(&[0; INLINE_BYTES]);
        let bytes = call.as_bytes().first_chunk().expect("it has just been padded");
        Stored::Inline { len: len as u32, bytes: Inline(*bytes) }
    }

    fn share(&mut self, call: &[u8]) -> Bytes {
        if call.len() > BLOCK_BYTES {
            return Bytes::copy_from_slice(call);
        }
        let block = self.blocks.pop_back_if(|last| last.capacity() >= call.len());
        let mut block = block.unwrap_or_else(|| self.empty_block());
        block.extend_from_slice(call);
        let shared = block.split().freeze();
        self.blocks.push_back(block);
        shared
    }

    /// Ends a period, and lets go of the blocks that it had no use for. One that still holds a call
    /// is freed along with that.
    pub(crate) fn trim(&mut self) {
        let kept = 2 * std::mem::take(&mut self.blocks_begun) + MIN_KEPT_BLOCKS;
        self.blocks.drain(..self.blocks.len().saturating_sub(kept));
    }

    fn empty_block(&mut self) -> BytesMut {
        self.blocks_begun += 1;
        for _ in 0..self.blocks.len().min(BLOCKS_TRIED) {
            if let Some(free) = self.blocks.pop_front_if(|block| block.try_reclaim(BLOCK_BYTES)) {
                return free;
            }
            self.blocks.rotate_left(1);
        }
        self.blocks.truncate(MAX_KEPT_BLOCKS - 1);
        BytesMut::with_capacity(BLOCK_BYTES)
    }
}
