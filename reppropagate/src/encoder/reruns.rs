//! Connections that were shown the same actors in the same order have equal pages. The bits of a
//! long run in such a page are put together once in a tick, and copied whole for the others.

use super::cursor::{Cursor, INLINE_BITS};
use super::forms::FormId;
use crate::Facts;
use crate::pairs::{PAGE, Pairs};
use crate::wire::Stamp;
use repnet_netcore::BitReader;
use std::ops::Range;

/// A shorter run is quicker to put together again.
pub(super) const MIN_CHANNELS: u32 = 16;
const MAX_PAGES: usize = 256;
/// An item of a run, with its head, is shorter than one and a half [pieces](Rerun::pieces).
const MAX_PIECES: usize = PAGE * 3 / 2;

#[cfg(test)]
thread_local! {
    /// Lets a test see that it has reached this path.
    pub(crate) static REPEATS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// What the bits of a run depend on, besides its channels' actors and reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RunKey {
    pub(super) epoch: u32,
    pub(super) form: FormId,
    pub(super) is_dense: bool,
    pub(super) facts: Facts,
    pub(super) acked: Stamp,
}

/// The first long run of a page in this tick, but for the item of its first channel.
#[derive(Clone, Debug)]
pub(super) struct Rerun {
    key: Option<RunKey>,
    channels: u64,
    len_bits: usize,
    actors: [u32; PAGE],
    reaches: [u8; PAGE],
    /// Each but the last has [`INLINE_BITS`].
    pieces: [u64; MAX_PIECES],
}

#[derive(Debug, Default)]
pub(super) struct Reruns(Vec<Rerun>);

impl Reruns {
    #[inline]
    pub(super) fn of_page(&mut self, page: usize) -> Option<&mut Rerun> {
        if (self.0.len()..MAX_PAGES).contains(&page) {
            let (actors, reaches, pieces) = ([0; PAGE], [0; PAGE], [0; MAX_PIECES]);
            let blank = Rerun { key: None, channels: 0, len_bits: 0, actors, reaches, pieces };
            self.0.resize(page + 1, blank);
        }
        self.0.get_mut(page)
    }

    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(|rerun| rerun.key = None);
    }
}

impl Rerun {
    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        self.key.is_none()
    }

    #[inline]
    pub(super) fn channels(&self) -> u64 {
        self.channels
    }

    /// Keeps these `bits` of the window as the run of these channels.
    pub(super) fn keep(
        &mut self,
        (key, pairs): (RunKey, &Pairs),
        channels: u64,
        window: &[u8],
        bits: Range<usize>,
    ) {
        (self.key, self.actors, self.reaches) = (Some(key), *pairs.actors(), *pairs.reaches());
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
        (key, pairs): (RunKey, &Pairs),
        due: u64,
        mut cursor: Cursor,
        window: &mut [u8],
    ) -> Option<Cursor> {
        let applies = self.key == Some(key)
            && due & u64::MAX.unbounded_shr(self.channels.leading_zeros()) == self.channels
            && (cursor.bits + self.len_bits) / 8 + 8 <= window.len()
            && self.reaches == *pairs.reaches()
            && self.actors == *pairs.actors();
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
