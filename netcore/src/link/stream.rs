use super::frame::{varint_bytes, write_varint};
use crate::memory::{Peak, Trim};
use bytes::Bytes;
use std::collections::VecDeque;
use std::ops::Range;

/// An empty buffer gives back its memory if it has grown past this.
const KEPT_BYTES: usize = 256 << 10;
/// Copying a shorter message is cheaper than keeping a reference to it.
const MIN_SHARED_BYTES: usize = 512;

/// A window on an endless run of bytes, which are named by their offsets in it.
#[derive(Debug, Default)]
pub(super) struct Buffer {
    pub(super) bytes: Vec<u8>,
    /// The offset of `bytes[0]`.
    start: u64,
    peak: Peak,
}

impl Buffer {
    pub(super) fn starting_at(start: u64) -> Self {
        Self { bytes: Vec::new(), start, peak: Peak::default() }
    }

    #[inline]
    pub(super) fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    #[inline]
    pub(super) fn get(&self, range: Range<u64>) -> &[u8] {
        &self.bytes[(range.start - self.start) as usize..(range.end - self.start) as usize]
    }

    /// Overwrites or extends the buffer. A gap before `offset` is left as zeros.
    #[inline]
    pub(super) fn write_at(&mut self, offset: u64, data: &[u8]) {
        let index = (offset - self.start) as usize;
        if self.bytes.len() < index {
            self.bytes.resize(index, 0);
        }
        let (inside, beyond) = data.split_at(data.len().min(self.bytes.len() - index));
        self.bytes[index..index + inside.len()].copy_from_slice(inside);
        self.bytes.extend_from_slice(beyond);
    }

    /// Nothing below `offset` is needed again. Bytes move only when that frees as many.
    #[inline]
    pub(super) fn release_below(&mut self, offset: u64) {
        let spent = (offset - self.start) as usize;
        if spent >= self.bytes.len() - spent {
            self.peak.note(self.bytes.len());
            self.bytes.drain(..spent);
            self.start = offset;
            if self.bytes.is_empty() && self.bytes.capacity() > KEPT_BYTES {
                self.bytes = Vec::new();
            }
        }
    }

    /// Ends a period. Returns how far it trimmed, for the lists that grow along with a buffer.
    pub(super) fn trim(&mut self) -> Option<Trim> {
        self.peak.end_period(self.bytes.len()).inspect(|trim| trim.vec(&mut self.bytes))
    }
}

/// A shared message's place in a stream.
#[derive(Debug)]
struct Splice {
    offset: u64,
    /// The offset in the buffer of the byte that follows it.
    buffer_offset: u64,
    message: Bytes,
}

impl Splice {
    fn end(&self) -> u64 {
        self.offset + self.message.len() as u64
    }
}

/// Messages behind length prefixes, as one stream. Most are copied to a buffer, and large shared
/// ones are spliced in by reference.
#[derive(Debug)]
pub(super) struct Stream {
    buffer: Buffer,
    splices: VecDeque<Splice>,
    end: u64,
}

impl Stream {
    pub(super) fn starting_at(offset: u64) -> Self {
        Self { buffer: Buffer::default(), splices: VecDeque::new(), end: offset }
    }

    /// What a message of `len` bytes takes in a stream.
    #[inline]
    pub(super) fn framed_bytes(len: usize) -> usize {
        varint_bytes(len as u64) + len
    }

    #[inline]
    pub(super) fn end(&self) -> u64 {
        self.end
    }

    #[inline]
    pub(super) fn push(&mut self, message: &[u8]) {
        write_varint(&mut self.buffer.bytes, message.len() as u64);
        self.buffer.bytes.extend_from_slice(message);
        self.end += Self::framed_bytes(message.len()) as u64;
    }

    #[inline]
    pub(super) fn push_shared(&mut self, message: Bytes) {
        if message.len() < MIN_SHARED_BYTES {
            return self.push(&message);
        }
        write_varint(&mut self.buffer.bytes, message.len() as u64);
        self.end += Self::framed_bytes(message.len()) as u64;
        let offset = self.end - message.len() as u64;
        self.splices.push_back(Splice { offset, buffer_offset: self.buffer.end(), message });
        self.buffer.peak.note(self.splices.len() * size_of::<Splice>());
    }

    pub(super) fn copy_to(&self, Range { mut start, end }: Range<u64>, out: &mut Vec<u8>) {
        let mut index = self.splices.partition_point(|splice| splice.end() <= start);
        while start < end {
            let piece = match self.splices.get(index) {
                Some(splice) if splice.offset <= start => {
                    index += 1;
                    &splice.message[(start - splice.offset) as usize..]
                }
                next => self.buffer.get(self.buffered_between(start, next)),
            };
            let len = piece.len().min((end - start) as usize);
            out.extend_from_slice(&piece[..len]);
            start += len as u64;
        }
    }

    pub(super) fn release_below(&mut self, offset: u64) {
        while self.splices.pop_front_if(|splice| splice.end() <= offset).is_some() {}
        self.buffer.release_below(self.buffered_between(offset, self.splices.front()).start);
    }

    pub(super) fn trim(&mut self) -> Option<Trim> {
        self.buffer.trim().inspect(|trim| trim.deque(&mut self.splices))
    }

    /// Where the buffer has the stream from `offset` up to the `next` splice, or else to its end.
    #[inline]
    fn buffered_between(&self, offset: u64, next: Option<&Splice>) -> Range<u64> {
        let (end, buffer_end) =
            next.map_or((self.end, self.buffer.end()), |s| (s.offset, s.buffer_offset));
        buffer_end - end.saturating_sub(offset)..buffer_end
    }
}
