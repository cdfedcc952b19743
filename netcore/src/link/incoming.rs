use super::Violation;
use super::frame::{expand, read_varint};
use super::lane_id::FIRST_WINDOW_BYTES;
use super::ranges::RangeSet;
use super::stream::Buffer;
use std::ops::Range;

/// How many separate pieces may wait behind a gap.
const MAX_PIECES: usize = 1024;

/// What a peer may make one lane hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Intake {
    pub(super) max_message_bytes: u64,
    pub(super) window_bytes: u64,
}

/// The receiving half of a lane.
#[derive(Debug)]
pub(super) struct Incoming {
    pub(super) taken: u64,
    /// The peer may send bytes below this.
    pub(super) limit: u64,
    buffer: Buffer,
    /// Where the next message's length starts.
    head: u64,
    /// Where that message lies, once its length has arrived.
    message: Option<Range<u64>>,
    /// Everything below has arrived.
    arrived_end: u64,
    arrived_ahead: RangeSet,
}

impl Incoming {
    pub(super) fn new(first_offset: u64) -> Self {
        Self {
            taken: 0,
            limit: first_offset + FIRST_WINDOW_BYTES,
            buffer: Buffer::starting_at(first_offset),
            head: first_offset,
            message: None,
            arrived_end: first_offset,
            arrived_ahead: RangeSet::default(),
        }
    }

    /// Returns false if the data cannot be held now, and must be sent again.
    #[inline]
    pub(super) fn store(&mut self, offset: u32, data: &[u8]) -> Result<bool, Violation> {
        let start = expand(offset, u32::BITS, self.arrived_end).ok_or(Violation::WindowExceeded)?;
        let end = start + data.len() as u64;
        if end > self.limit {
            return Err(Violation::WindowExceeded);
        }
        if end <= self.arrived_end || data.is_empty() {
            return Ok(true);
        }
        if start <= self.arrived_end {
            self.buffer.write_at(self.arrived_end, &data[(self.arrived_end - start) as usize..]);
            self.arrived_end = self.arrived_ahead.extend_run(end);
        } else if self.arrived_ahead.ranges().len() < MAX_PIECES {
            self.buffer.write_at(start, data);
            self.arrived_ahead.insert(start..end);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Reads the next message's length if it has arrived, and makes room for all of the message.
    /// Returns whether that raised the limit.
    #[inline]
    pub(super) fn find_message(&mut self, intake: Intake) -> Result<bool, Violation> {
        if self.message.is_some() {
            return Ok(false);
        }
        let Some((len, prefix)) = read_varint(self.buffer.get(self.head..self.arrived_end))? else {
            return Ok(false);
        };
        if len > intake.max_message_bytes {
            return Err(Violation::MessageTooLarge);
        }
        let start = self.head + prefix as u64;
        self.message = Some(start..start + len);
        let needs_room = start + len > self.limit;
        if needs_room {
            self.limit = start + len + intake.window_bytes;
        }
        Ok(needs_room)
    }

    #[inline]
    pub(super) fn has_message(&self) -> bool {
        self.message.as_ref().is_some_and(|message| message.end <= self.arrived_end)
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&[u8]> {
        self.message.clone().filter(|_| self.has_message()).map(|message| self.buffer.get(message))
    }

    pub(super) fn trim(&mut self) {
        if let Some(trim) = self.buffer.trim() {
            self.arrived_ahead.trim(trim);
        }
    }

    /// Returns false if no whole message is there.
    #[inline]
    pub(super) fn take(&mut self, intake: Intake) -> bool {
        let Some(message) = self.message.take_if(|message| message.end <= self.arrived_end) else {
            return false;
        };
        self.head = message.end;
        self.taken += 1;
        self.limit = self.limit.max(self.head + intake.window_bytes);
        self.buffer.release_below(self.head);
        true
    }
}
