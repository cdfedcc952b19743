//! Connections that were shown the same actors in the same order have equal pages. The bits of a
//! long run in such a page are put together once in a tick, and copied whole for the others.

use super::cursor::{Cursor, INLINE_BITS};
use crate::pairs::{PAGE, Pair};
use repnet_netcore::BitReader;
use std::ops::Range;

/// A shorter run is quicker to put together again.
pub(super) const MIN_CHANNELS: u32 = 16;
const MAX_PAGES: usize = 256;

#[cfg(test)]
thread_local! {
    /// Lets a test see that it has reached this path.
    pub(crate) static REPEATS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// What the bits of a run depend on, besides its channels.
#[derive(Clone, Copy)]
pub(super) struct RunKey<'a> {
    pub(super) tag: u64,
    pub(super) like: Pair,
    pub(super) actors: &'a [u32; PAGE],
}

/// The first long run of a page in this tick, but for the item of its first channel.
#[derive(Clone, Debug)]
pub(super) struct Rerun {
    /// Zero while there is none.
    tag: u64,
    like: Pair,
    channels: u64,
    len_bits: usize,
    actors: [u32; PAGE],
    /// Each but the last has [`INLINE_BITS`].
    pieces: [u64; PAGE],
}

#[derive(Debug, Default)]
pub(super) struct Reruns(Vec<Rerun>);

impl Reruns {
    #[inline]
    pub(super) fn of_page(&mut self, page: usize) -> Option<&mut Rerun> {
        if (self.0.len()..MAX_PAGES).contains(&page) {
            let (like, actors, pieces) = (Pair::default(), [0; PAGE], [0; PAGE]);
            self.0
                .resize(page + 1, Rerun { tag: 0, like, channels: 0, len_bits: 0, actors, pieces });
        }
        self.0.get_mut(page)
    }

    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(|rerun| rerun.tag = 0);
    }
}

impl Rerun {
    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        self.tag == 0
    }

    #[inline]
    pub(super) fn channels(&self) -> u64 {
        self.channels
    }

    /// Keeps these `bits` of the window as the run of these channels.
    pub(super) fn keep(
        &mut self,
        key: RunKey<'_>,
        channels: u64,
        window: &[u8],
        bits: Range<usize>,
    ) {
        (self.tag, self.like, self.actors) = (key.tag, key.like, *key.actors);
        (self.channels, self.len_bits) = (channels, bits.len());
        for (piece, at) in self.pieces.iter_mut().zip(bits.clone().step_by(INLINE_BITS as usize)) {
            let len = (bits.end - at).min(INLINE_BITS as usize);
            *piece = BitReader::new(&window[at / 8..]).peek() >> (at % 8) & ((1 << len) - 1);
        }
    }

    /// Writes it, if its channels are the first of those that are `due` and the window has room.
    #[inline]
    pub(super) fn repeat(
        &self,
        key: RunKey<'_>,
        due: u64,
        mut cursor: Cursor,
        window: &mut [u8],
    ) -> Option<Cursor> {
        let applies = (self.tag, self.like) == (key.tag, key.like)
            && due & u64::MAX.unbounded_shr(self.channels.leading_zeros()) == self.channels
            && (cursor.bits + self.len_bits) / 8 + 8 <= window.len()
            && self.actors == *key.actors;
        if !applies {
            return None;
        }
        for (&piece, at) in self.pieces.iter().zip((0..self.len_bits).step_by(INLINE_BITS as usize))
        {
            cursor.put(window, piece, INLINE_BITS.min((self.len_bits - at) as u32));
        }
        #[cfg(test)]
        REPEATS.set(REPEATS.get() + 1);
        Some(cursor)
    }
}
