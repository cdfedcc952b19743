use super::Address;
use std::fmt;
use std::ops::Range;

/// How many datagrams fill a batch.
const FULL: usize = 256;

/// A batch of datagrams, back to back in one buffer that [`clear`](Self::clear) keeps.
#[derive(Clone, Default)]
pub struct Datagrams {
    /// Keeps its length when cleared, so that making room for a datagram writes nothing.
    buffer: Vec<u8>,
    /// Each datagram's peer, and where it ends in `buffer`.
    ends: Vec<(Address, usize)>,
}

impl Datagrams {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a datagram to or from `peer`. A full batch takes it too.
    #[inline]
    pub fn push(&mut self, peer: Address, datagram: &[u8]) {
        self.push_with(peer, datagram.len(), |room| {
            room.copy_from_slice(datagram);
            datagram.len()
        });
    }

    /// Appends a datagram that `write` builds in place, in `room_bytes` of arbitrary content.
    /// `write` returns its length, which is cut to `room_bytes`.
    #[inline]
    pub fn push_with(
        &mut self,
        peer: Address,
        room_bytes: usize,
        write: impl FnOnce(&mut [u8]) -> usize,
    ) {
        let start = self.start_of(self.len());
        if self.buffer.len() < start + room_bytes {
            self.buffer.resize(start + room_bytes, 0);
        }
        let len = write(&mut self.buffer[start..start + room_bytes]);
        self.ends.push((peer, start + len.min(room_bytes)));
    }

    /// The datagram at `index` and its peer.
    #[inline]
    pub fn get(&self, index: usize) -> Option<(Address, &[u8])> {
        let &(peer, end) = self.ends.get(index)?;
        Some((peer, &self.buffer[self.start_of(index)..end]))
    }

    /// The datagrams in `range` as one slice, for a segmented send. `None` if it is out of range.
    pub fn joined(&self, range: Range<usize>) -> Option<&[u8]> {
        self.ends.get(range.clone())?;
        Some(&self.buffer[self.start_of(range.start)..self.start_of(range.end)])
    }

    /// Every datagram and its peer, in order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Address, &[u8])> {
        self.ends.iter().scan(0, |start, &(peer, end)| {
            Some((peer, &self.buffer[std::mem::replace(start, end)..end]))
        })
    }

    /// How many datagrams it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether it holds none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Whether a transport should stop receiving into it. A caller that gets a full batch asks again.
    /// How many datagrams that takes may change from one release to the next.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.ends.len() >= FULL
    }

    /// Empties it.
    #[inline]
    pub fn clear(&mut self) {
        self.ends.clear();
    }

    /// The memory that its content takes.
    #[cfg(feature = "secure")]
    #[inline]
    pub(crate) fn used_bytes(&self) -> usize {
        self.start_of(self.len()) + size_of_val(&self.ends[..])
    }

    #[cfg(feature = "secure")]
    pub(crate) fn trim(&mut self, trim: crate::memory::Trim) {
        self.buffer.truncate(self.start_of(self.len()));
        trim.vec(&mut self.buffer);
        trim.vec(&mut self.ends);
    }

    #[inline]
    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before].1)
    }
}

/// Gives each datagram's peer and length.
impl fmt::Debug for Datagrams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(peer, bytes)| (peer, bytes.len()))).finish()
    }
}
