//! Counts what a link's packets are made of, by reading each body back once it is written.

use super::LaneId;
use super::frame::{Frame, MAX_VARINT_BYTES, Reader, expand, read_varint};
use super::lanes::Lanes;
use super::outgoing::Outgoing;
use std::collections::VecDeque;
use std::ops::Range;

/// How an application sorts its own bytes for a connection's meter.
///
/// Labels are small numbers of its choosing: they index [`Metered::labelled`].
#[derive(Clone, Copy, Debug)]
pub struct Labeller {
    message: fn(LaneId, &[u8]) -> usize,
    payload: fn(&[u8], &mut Metered),
}

impl Labeller {
    /// `message` gives the label of a message in a lane. `payload` [adds](Metered::add) every byte
    /// of a payload under some label.
    pub const fn new(
        message: fn(LaneId, &[u8]) -> usize,
        payload: fn(&[u8], &mut Metered),
    ) -> Self {
        Self { message, payload }
    }
}

/// The bytes of the datagrams that a link has sent, each in one place.
///
/// A later release may add fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metered {
    /// Packet numbers, connection ids and end bytes.
    pub headers: u64,
    /// Authentication tags.
    pub tags: u64,
    /// Acks.
    pub acks: u64,
    /// Receipts, and the headers of lane data.
    pub lane_frames: u64,
    /// Path challenges and responses, and the padding of probes for the path's size.
    pub paths: u64,
    /// Closes.
    pub closes: u64,
    /// Messages that were queued before the meter started.
    pub earlier_messages: u64,
    /// Payloads and the other messages, by label. A message counts with its length, each time it goes.
    pub labelled: Vec<u64>,
}

impl Metered {
    /// Counts bytes under a label.
    pub fn add(&mut self, label: usize, bytes: usize) {
        if self.labelled.len() <= label {
            self.labelled.resize(label + 1, 0);
        }
        self.labelled[label] += bytes as u64;
    }
}

/// The labels of a lane's bytes that are sent and not yet acked.
#[derive(Debug)]
struct LaneLabels {
    /// Where each run of one label ends. `None` for what was queued before the meter started.
    runs: VecDeque<(u64, Option<usize>)>,
    /// Where the first message without a label starts.
    end: u64,
}

impl LaneLabels {
    fn starting_at(end: u64) -> Self {
        Self { runs: VecDeque::from([(end, None)]), end }
    }

    fn extend(&mut self, bytes: u64, label: usize) {
        self.end += bytes;
        self.runs.pop_back_if(|run| run.1 == Some(label));
        self.runs.push_back((self.end, Some(label)));
    }

    fn count(&self, Range { mut start, end }: Range<u64>, metered: &mut Metered) {
        let mut index = self.runs.partition_point(|run| run.0 <= start);
        while start < end {
            let (run_end, label) = self.runs[index];
            let bytes = run_end.min(end) - start;
            match label {
                Some(label) => metered.add(label, bytes as usize),
                None => metered.earlier_messages += bytes,
            }
            (start, index) = (run_end, index + 1);
        }
    }
}

#[derive(Debug)]
pub(super) struct Meter {
    pub(super) metered: Metered,
    labeller: Labeller,
    tag_bytes: usize,
    lanes: Vec<LaneLabels>,
    message: Vec<u8>,
}

impl Meter {
    pub(super) fn new(labeller: Labeller, tag_bytes: usize, lanes: &Lanes) -> Self {
        let lanes = lanes.outgoing_ends().map(LaneLabels::starting_at).collect();
        Self { metered: Metered::default(), labeller, tag_bytes, lanes, message: Vec::new() }
    }

    #[cold]
    pub(super) fn count(&mut self, body: &[u8], envelope_bytes: usize, lanes: &Lanes) {
        self.metered.tags += self.tag_bytes as u64;
        self.metered.headers += (envelope_bytes - self.tag_bytes) as u64;
        let (mut reader, mut left) = (Reader(body), body.len());
        while let Some(frame) = reader.frame() {
            let bytes = (left - reader.0.len()) as u64;
            left = reader.0.len();
            match frame {
                Frame::LaneData { lane, offset, data } => {
                    self.metered.lane_frames += bytes - data.len() as u64;
                    if let Some(outgoing) = lanes.get(lane).map(|lane| &lane.outgoing)
                        && let Some(start) = expand(offset, u32::BITS, outgoing.acked_end)
                    {
                        self.count_lane_data(lane, outgoing, start..start + data.len() as u64);
                    }
                }
                Frame::Receipt { .. } => self.metered.lane_frames += bytes,
                Frame::Ack(_) => self.metered.acks += bytes,
                Frame::PathChallenge(_) | Frame::PathResponse(_) | Frame::Optional => {
                    self.metered.paths += bytes
                }
                Frame::Close { .. } => self.metered.closes += bytes,
                Frame::End { payload, .. } => {
                    self.metered.headers += bytes;
                    return (self.labeller.payload)(payload, &mut self.metered);
                }
            }
        }
    }

    /// A message is labelled as its first byte goes, while all of it is sure to be in the stream.
    fn count_lane_data(&mut self, lane: LaneId, from: &Outgoing, range: Range<u64>) {
        let (labels, message) = (&mut self.lanes[usize::from(lane.get())], &mut self.message);
        while labels.runs.pop_front_if(|run| run.0 <= from.acked_end).is_some() {}
        while labels.end < range.end {
            message.clear();
            let prefix_end = from.stream.end().min(labels.end + MAX_VARINT_BYTES as u64);
            from.stream.copy_to(labels.end..prefix_end, message);
            let (len, prefix) =
                read_varint(message).ok().flatten().expect("a message starts with its length");
            let start = labels.end + prefix as u64;
            message.clear();
            from.stream.copy_to(start..start + len, message);
            labels.extend(prefix as u64 + len, (self.labeller.message)(lane, message));
        }
        labels.count(range, &mut self.metered);
    }
}
