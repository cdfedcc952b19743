use super::Violation;
use super::frame::expand;
use super::lane_id::FIRST_WINDOW_BYTES;
use super::ranges::RangeSet;
use super::stream::Stream;
use std::ops::Range;

/// The sending half of a lane. Each byte is unsent, in exactly one packet, lost or acked.
#[derive(Debug)]
pub(super) struct Outgoing {
    pub(super) stream: Stream,
    pub(super) pushed: u64,
    pub(super) taken_by_peer: u64,
    /// Everything below is acked.
    pub(super) acked_end: u64,
    acked_ahead: RangeSet,
    lost: RangeSet,
    lost_bytes: u64,
    /// Nothing from here on has been sent.
    sent_end: u64,
    /// The peer has no room from here on.
    limit: u64,
}

impl Outgoing {
    pub(super) fn new(first_offset: u64) -> Self {
        Self {
            stream: Stream::starting_at(first_offset),
            pushed: 0,
            taken_by_peer: 0,
            acked_end: first_offset,
            acked_ahead: RangeSet::default(),
            lost: RangeSet::default(),
            lost_bytes: 0,
            sent_end: first_offset,
            limit: first_offset + FIRST_WINDOW_BYTES,
        }
    }

    #[inline]
    pub(super) fn ready_bytes(&self) -> usize {
        (self.lost_bytes + self.stream.end().min(self.limit) - self.sent_end) as usize
    }

    /// Takes at most `max_bytes` to send, lost ones first, and says whether they are a resend.
    #[inline]
    pub(super) fn next_range(&mut self, max_bytes: usize) -> (Range<u64>, bool) {
        if let Some(range) = self.lost.pop_lowest(max_bytes as u64) {
            self.lost_bytes -= range.end - range.start;
            return (range, true);
        }
        let start = self.sent_end;
        self.sent_end += max_bytes.min(self.ready_bytes()) as u64;
        (start..self.sent_end, false)
    }

    /// Returns how many bytes that frees.
    #[inline]
    pub(super) fn on_delivered(&mut self, range: Range<u64>) -> usize {
        if range.start != self.acked_end {
            self.acked_ahead.insert(range);
            return 0;
        }
        self.acked_end = self.acked_ahead.extend_run(range.end);
        self.stream.release_below(self.acked_end);
        (self.acked_end - range.start) as usize
    }

    pub(super) fn on_lost(&mut self, range: Range<u64>) {
        self.lost_bytes += range.end - range.start;
        self.lost.insert(range);
    }

    pub(super) fn trim(&mut self) {
        if let Some(trim) = self.stream.trim() {
            self.acked_ahead.trim(trim);
            self.lost.trim(trim);
        }
    }

    /// Receipts can overtake each other, so neither number ever goes back.
    pub(super) fn on_receipt(&mut self, taken: u32, limit: u32) -> Result<(), Violation> {
        let taken = expand(taken, u32::BITS, self.taken_by_peer)
            .filter(|&taken| taken <= self.pushed)
            .ok_or(Violation::ReceiptOfUnsentMessage)?;
        self.taken_by_peer = self.taken_by_peer.max(taken);
        self.limit = self.limit.max(expand(limit, u32::BITS, self.sent_end).unwrap_or(0));
        Ok(())
    }
}
