use super::frame::{self, LANE_DATA_HEADER_BYTES, RECEIPT_BYTES};
use super::incoming::{Incoming, Intake};
use super::lane_id::LaneId;
use super::outgoing::Outgoing;
use super::stream::Stream;
use super::{LinkConfig, Violation};
use crate::Verdict;
use std::collections::VecDeque;
use std::ops::Range;

/// Why a message was not queued. The link is as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueueError {
    /// The message would pass `max_queued_bytes`. It can fit once the peer has acked more.
    #[error(
        "the reliable queue holds {queued_bytes} B of {limit_bytes} B: wait for acks, or raise `max_queued_bytes`"
    )]
    #[non_exhaustive]
    Full {
        /// What is waiting for an ack.
        queued_bytes: usize,
        /// The limit.
        limit_bytes: usize,
    },
    /// The message is over `max_outgoing_message_bytes`, or would not fit even an empty queue.
    #[error(
        "a message of {bytes} B is over the limit of {limit_bytes} B: split it, or raise the limit"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The size of the message.
        bytes: usize,
        /// The limit.
        limit_bytes: usize,
    },
    /// The lane is not among the configured ones.
    #[error("{lane} does not exist: the link has {lanes} lanes, so raise `lanes` on both ends")]
    #[non_exhaustive]
    NoSuchLane {
        /// The lane that was asked for.
        lane: LaneId,
        /// How many there are.
        lanes: u8,
    },
    /// The link is closing or closed.
    #[error("the link is closed, and takes no more messages")]
    Closed,
}

/// The part of a lane that one frame carried.
#[derive(Debug)]
pub(super) struct Chunk {
    lane: LaneId,
    range: Range<u64>,
}

#[derive(Debug)]
pub(super) struct Lane {
    pub(super) outgoing: Outgoing,
    pub(super) incoming: Incoming,
}

/// All of a link's lanes. The masks have a bit for each.
#[derive(Debug)]
pub(super) struct Lanes {
    /// A whole message waits to be taken.
    pub(super) readable: u64,
    pub(super) receipts_due: u64,
    pub(super) queued_bytes: usize,
    pub(super) resent_bytes: u64,
    /// Data could go now.
    sendable: u64,
    /// The lane that is next to fill a packet.
    turn: u32,
    lanes: Vec<Option<Box<Lane>>>,
    count: u8,
    max_queued_bytes: usize,
    max_message_bytes: usize,
    intake: Intake,
    first_offset: u64,
    /// What a receipt says before any message is taken.
    first_taken: u32,
}

/// The lanes in `mask`, from lane `first` round to the one before it.
#[inline]
pub(super) fn lanes_in(mask: u64, first: u32) -> impl Iterator<Item = LaneId> {
    let mut rest = mask.rotate_right(first);
    std::iter::from_fn(move || {
        let step = (rest != 0).then(|| rest.trailing_zeros())?;
        rest &= rest - 1;
        Some(LaneId::new(((first + step) % u64::BITS) as u8))
    })
}

#[inline]
fn set_bit(mask: &mut u64, lane: LaneId, is_set: bool) {
    *mask = *mask & !lane.bit() | u64::from(is_set) << lane.get();
}

impl Lanes {
    pub(super) fn new(config: &LinkConfig) -> Self {
        let prefix_bytes = frame::varint_bytes(config.max_queued_bytes as u64);
        let fits_queue = config.max_queued_bytes.saturating_sub(prefix_bytes);
        Self {
            readable: 0,
            receipts_due: 0,
            queued_bytes: 0,
            resent_bytes: 0,
            sendable: 0,
            turn: 0,
            lanes: Vec::new(),
            count: config.lanes,
            max_queued_bytes: config.max_queued_bytes,
            max_message_bytes: config.max_outgoing_message_bytes.min(fits_queue),
            intake: Intake {
                max_message_bytes: config.max_incoming_message_bytes as u64,
                window_bytes: config.lane_window_bytes as u64,
            },
            first_offset: config.first_count(u32::BITS, 1000),
            first_taken: config.first_count(u32::BITS, 10) as u32,
        }
    }

    /// `None` until the lane has been used.
    #[inline]
    pub(super) fn get(&self, id: LaneId) -> Option<&Lane> {
        self.lanes.get(usize::from(id.get()))?.as_deref()
    }

    /// For each configured lane, the offset that its next message will have.
    pub(super) fn outgoing_ends(&self) -> impl Iterator<Item = u64> {
        let end = |lane: &Lane| lane.outgoing.stream.end();
        (0..self.count).map(move |id| self.get(LaneId::new(id)).map_or(self.first_offset, end))
    }

    /// The lane must be among the configured ones.
    #[inline]
    fn open(&mut self, id: LaneId) -> &mut Lane {
        let (index, first) = (usize::from(id.get()), self.first_offset);
        if self.lanes.len() <= index {
            self.lanes.resize_with(index + 1, || None);
        }
        self.lanes[index].get_or_insert_with(|| {
            Box::new(Lane { outgoing: Outgoing::new(first), incoming: Incoming::new(first) })
        })
    }

    #[inline]
    fn open_for_peer(&mut self, id: LaneId) -> Result<&mut Lane, Violation> {
        if id.get() < self.count { Ok(self.open(id)) } else { Err(Violation::NoSuchLane) }
    }

    /// Has `append` add a message of `bytes` bytes, if there is room for it.
    #[inline]
    pub(super) fn push(
        &mut self,
        lane: LaneId,
        bytes: usize,
        append: impl FnOnce(&mut Stream),
    ) -> Result<u64, QueueError> {
        if lane.get() >= self.count {
            return Err(QueueError::NoSuchLane { lane, lanes: self.count });
        }
        if bytes > self.max_message_bytes {
            return Err(QueueError::TooLarge { bytes, limit_bytes: self.max_message_bytes });
        }
        let (queued_bytes, limit_bytes) = (self.queued_bytes, self.max_queued_bytes);
        if Stream::framed_bytes(bytes) > limit_bytes - queued_bytes {
            return Err(QueueError::Full { queued_bytes, limit_bytes });
        }
        self.queued_bytes += Stream::framed_bytes(bytes);
        let outgoing = &mut self.open(lane).outgoing;
        append(&mut outgoing.stream);
        outgoing.pushed += 1;
        let (pushed, is_sendable) = (outgoing.pushed, outgoing.ready_bytes() > 0);
        set_bit(&mut self.sendable, lane, is_sendable);
        Ok(pushed)
    }

    #[inline]
    pub(super) fn take(&mut self, lane: LaneId) -> Result<(), Violation> {
        if let Some(Some(found)) = self.lanes.get_mut(usize::from(lane.get()))
            && found.incoming.take(self.intake)
        {
            let next = found.incoming.find_message(self.intake);
            set_bit(&mut self.readable, lane, found.incoming.has_message());
            self.receipts_due |= lane.bit();
            next?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn ready_bytes(&self) -> usize {
        let lanes = lanes_in(self.sendable, 0).filter_map(|id| self.get(id));
        lanes.map(|lane| lane.outgoing.ready_bytes()).sum()
    }

    #[inline]
    pub(super) fn ready_bytes_in(&self, id: LaneId) -> usize {
        self.get(id).map_or(0, |lane| lane.outgoing.ready_bytes())
    }

    /// Returns false if the data cannot be held now.
    pub(super) fn on_data(&mut self, id: LaneId, at: u32, data: &[u8]) -> Result<bool, Violation> {
        let intake = self.intake;
        let incoming = &mut self.open_for_peer(id)?.incoming;
        let is_held = incoming.store(at, data)?;
        let raised_limit = incoming.find_message(intake)?;
        let has_message = incoming.has_message();
        set_bit(&mut self.readable, id, has_message);
        self.receipts_due |= u64::from(raised_limit) << id.get();
        Ok(is_held)
    }

    pub(super) fn on_receipt(
        &mut self,
        id: LaneId,
        taken: u32,
        limit: u32,
    ) -> Result<(), Violation> {
        let taken = taken.wrapping_sub(self.first_taken);
        let outgoing = &mut self.open_for_peer(id)?.outgoing;
        outgoing.on_receipt(taken, limit)?;
        let is_sendable = outgoing.ready_bytes() > 0;
        set_bit(&mut self.sendable, id, is_sendable);
        Ok(())
    }

    #[inline]
    pub(super) fn settle(&mut self, chunk: &Chunk, verdict: Verdict) {
        let outgoing = &mut self.open(chunk.lane).outgoing;
        match verdict {
            Verdict::Delivered => self.queued_bytes -= outgoing.on_delivered(chunk.range.clone()),
            Verdict::Lost => {
                outgoing.on_lost(chunk.range.clone());
                self.sendable |= chunk.lane.bit();
            }
        }
    }

    pub(super) fn trim(&mut self) {
        for lane in self.lanes.iter_mut().flatten() {
            lane.outgoing.trim();
            lane.incoming.trim();
        }
    }

    /// Writes the due receipts that fit before `out` is `end` bytes long. Returns their lanes.
    #[inline]
    pub(super) fn write_receipts(&mut self, out: &mut Vec<u8>, end: usize) -> u64 {
        let (due, first_taken) = (self.receipts_due, self.first_taken);
        for id in lanes_in(due, 0).take((end - out.len()) / RECEIPT_BYTES) {
            let Incoming { taken, limit, .. } = self.open(id).incoming;
            out.push(frame::RECEIPT | id.get());
            out.extend_from_slice(&(taken as u32).wrapping_add(first_taken).to_be_bytes());
            out.extend_from_slice(&(limit as u32).to_be_bytes());
            self.receipts_due &= !id.bit();
        }
        due & !self.receipts_due
    }

    /// Writes at most `max_bytes` of data, in frames that fit before `out` is `end` bytes long.
    /// Returns how much.
    ///
    /// Lanes that need less than an equal share go first. The others take turns at the rest.
    #[inline]
    pub(super) fn write_data(
        &mut self,
        out: &mut Vec<u8>,
        end: usize,
        max_bytes: usize,
        chunks: &mut VecDeque<Chunk>,
    ) -> usize {
        if self.sendable == 0 {
            return 0;
        }
        let share = max_bytes.min(end - out.len()) / self.sendable.count_ones() as usize;
        let mut left = max_bytes;
        for id in lanes_in(self.sendable, self.turn) {
            if self.open(id).outgoing.ready_bytes() + LANE_DATA_HEADER_BYTES <= share {
                left -= self.write_lane(id, out, end, left, chunks);
            }
        }
        for id in lanes_in(self.sendable, self.turn) {
            let written = self.write_lane(id, out, end, left, chunks);
            if written == 0 {
                break;
            }
            left -= written;
            self.turn = (u32::from(id.get()) + 1) % u64::BITS;
        }
        max_bytes - left
    }

    fn write_lane(
        &mut self,
        lane: LaneId,
        out: &mut Vec<u8>,
        end: usize,
        max_bytes: usize,
        chunks: &mut VecDeque<Chunk>,
    ) -> usize {
        let outgoing = &mut self.open(lane).outgoing;
        let (mut written, mut resent) = (0, 0);
        loop {
            let room = end.saturating_sub(out.len() + LANE_DATA_HEADER_BYTES);
            let most = room.min(max_bytes - written).min(outgoing.ready_bytes());
            if most == 0 {
                break;
            }
            let (range, is_resend) = outgoing.next_range(most);
            let len = range.end - range.start;
            out.push(frame::LANE_DATA | lane.get());
            out.extend_from_slice(&(range.start as u32).to_be_bytes());
            out.extend_from_slice(&(len as u16).to_be_bytes());
            outgoing.stream.copy_to(range.clone(), out);
            chunks.push_back(Chunk { lane, range });
            written += len as usize;
            resent += if is_resend { len } else { 0 };
        }
        let is_sendable = outgoing.ready_bytes() > 0;
        set_bit(&mut self.sendable, lane, is_sendable);
        self.resent_bytes += resent;
        written
    }
}
