use super::clock::Micros;
use super::frame::{self, DELAY_UNIT, MAX_DELAY, number_to_wire, varint_bytes, write_varint};
use super::ranges::RangeSet;

/// The most that an ack without gaps takes. Every packet has room for one.
pub(super) const PLAIN_ACK_BYTES: usize = 12;
/// How many acks in a row report a packet, in case some of them are lost.
const REPEATS: usize = 16;
const MAX_RANGES: usize = 128;
const MAX_SPAN: u64 = (1 << 21) - 1;
/// How far back a range is reported when nothing asks for it: as far as a short span reaches.
const FREE_SPAN: u64 = (1 << 14) - 1;

/// The packets that were accepted, and which of them the peer has yet to hear about.
#[derive(Debug)]
pub(super) struct Acks {
    pub(super) is_due: bool,
    accepted: RangeSet,
    /// The set is complete from here up. Reporting a packet below would leave out newer ones.
    floor: u64,
    /// The newest accepted packet that asked for an ack, and when it came.
    newest_asking: (u64, Micros),
    /// The oldest packet that was news in the coming ack, and in each of the last few.
    news: [u64; REPEATS],
    turn: usize,
}

impl Acks {
    pub(super) fn new() -> Self {
        Self {
            is_due: false,
            accepted: RangeSet::default(),
            floor: 0,
            newest_asking: (0, 0),
            news: [u64::MAX; REPEATS],
            turn: 0,
        }
    }

    #[cfg(feature = "secure")]
    #[inline]
    pub(super) fn prefetch(&self) {
        self.accepted.ranges().back().into_iter().for_each(crate::prefetch::start);
    }

    #[inline]
    pub(super) fn accept(&mut self, now: Micros, number: u64, wants_ack: bool) {
        if number < self.floor {
            return;
        }
        self.accepted.insert(number..number + 1);
        if self.accepted.ranges().len() > MAX_RANGES {
            self.floor = self.accepted.pop_lowest(u64::MAX).map_or(0, |dropped| dropped.end);
        }
        if wants_ack {
            self.is_due = true;
            self.news[self.turn] = self.news[self.turn].min(number);
            if number >= self.newest_asking.0 {
                self.newest_asking = (number, now);
            }
        }
    }

    /// Makes an ack due even with nothing new to report, in case the last ones were lost.
    pub(super) fn repeat(&mut self) {
        self.is_due |= !self.accepted.ranges().is_empty();
    }

    /// Writes an ack of at most `room` bytes, leaving out the oldest ranges if it must. If that
    /// leaves out news and `can_do_better`, another ack stays due.
    pub(super) fn write(
        &mut self,
        now: Micros,
        out: &mut Vec<u8>,
        room: usize,
        can_do_better: bool,
    ) {
        let ranges = self.accepted.ranges();
        let Some(newest) = ranges.back().map(|range| range.end - 1) else { return };
        let reach = newest.saturating_sub(MAX_SPAN);
        let wanted = self.news.iter().fold(newest, |a, &b| a.min(b)).max(reach);
        let oldest_reported = wanted.min(newest.saturating_sub(FREE_SPAN));

        let (mut first, mut bytes, mut is_complete) = (ranges.len() - 1, PLAIN_ACK_BYTES, true);
        while first > 0 && ranges[first - 1].end > wanted {
            let run = &ranges[first - 1];
            bytes +=
                varint_bytes(run.end - run.start) + varint_bytes(ranges[first].start - run.end);
            if bytes > room {
                is_complete = run.end <= self.news[self.turn];
                break;
            }
            first -= 1;
        }

        let mut start = ranges[first].start.max(oldest_reported);
        out.push(frame::ACK);
        out.extend_from_slice(&number_to_wire(newest));
        write_varint(out, (now - self.newest_asking.1).min(MAX_DELAY) / DELAY_UNIT);
        write_varint(out, newest - start);
        out.push((ranges.len() - 1 - first) as u8);
        for index in first..ranges.len() - 1 {
            write_varint(out, ranges[index].end - start);
            start = ranges[index + 1].start;
            write_varint(out, start - ranges[index].end);
        }

        if is_complete || !can_do_better {
            self.is_due = false;
            self.turn = (self.turn + 1) % REPEATS;
            self.news[self.turn] = u64::MAX;
        }
    }
}
