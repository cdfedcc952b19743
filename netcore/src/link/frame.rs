//! The parts of a packet's body. `docs/wire/link.md` gives the layout.

use super::clock::{Micros, SECOND};
use super::{LaneId, MAX_CLOSE_REASON_BYTES, Violation};
use std::ops::Range;

/// The top two bits of a frame's first byte give its kind. For these two, the rest give a lane.
pub(super) const LANE_DATA: u8 = 0x00;
pub(super) const RECEIPT: u8 = 0x40;
const LANE_MASK: u8 = 0x3f;

pub(super) const ACK: u8 = 0x80;
pub(super) const PATH_CHALLENGE: u8 = 0x81;
pub(super) const PATH_RESPONSE: u8 = 0x82;
pub(super) const CLOSE: u8 = 0x83;
/// Kinds from here to [`END`] have a length, so that a peer that does not know one can pass over it.
const FIRST_OPTIONAL: u8 = 0xa0;
const PADDING: u8 = FIRST_OPTIONAL;
pub(super) const END: u8 = 0xc0;
pub(super) const END_AND_ACK_ME: u8 = 0xc1;

pub(super) const LANE_DATA_HEADER_BYTES: usize = 7;
pub(super) const RECEIPT_BYTES: usize = 9;
pub(super) const PATH_BYTES: usize = 9;
pub(super) const CLOSE_HEADER_BYTES: usize = 4;

/// How many bits of a packet number go on the wire.
pub(super) const NUMBER_BITS: u32 = 23;

/// The unit of an ack's delay on the wire.
pub(super) const DELAY_UNIT: Micros = 100;
pub(super) const MAX_DELAY: Micros = 60 * SECOND;

/// What a peer must echo to show that it receives at an address.
pub(crate) type PathToken = [u8; 8];

pub(super) enum Frame<'a> {
    LaneData {
        lane: LaneId,
        offset: u32,
        data: &'a [u8],
    },
    Receipt {
        lane: LaneId,
        taken: u32,
        limit: u32,
    },
    Ack(Ack<'a>),
    PathChallenge(PathToken),
    PathResponse(PathToken),
    Close {
        code: u8,
        reason: &'a [u8],
    },
    /// Padding, or a kind that a later release defines.
    Optional,
    End {
        wants_ack: bool,
        payload: &'a [u8],
    },
}

/// An ack frame whose runs and gaps are known to fit its span.
pub(super) struct Ack<'a> {
    pub(super) newest: [u8; 3],
    /// How long the peer held the newest packet that asked for an ack.
    pub(super) delay: Micros,
    span: u64,
    runs_and_gaps: Reader<'a>,
}

impl<'a> Ack<'a> {
    #[inline]
    pub(super) fn read(reader: &mut Reader<'a>) -> Option<Self> {
        let newest = reader.array()?;
        let delay = (reader.varint()? * DELAY_UNIT).min(MAX_DELAY);
        let span = reader.varint()?;
        let [gaps] = reader.array()?;
        let (start, mut covered) = (reader.0, 0);
        for _ in 0..gaps {
            covered += reader.varint()? + reader.varint()?;
        }
        let runs_and_gaps = Reader(&start[..start.len() - reader.0.len()]);
        (covered <= span).then_some(Self { newest, delay, span, runs_and_gaps })
    }

    /// The reported packets, oldest first. `None` if they would start below zero.
    #[inline]
    pub(super) fn ranges(&self, newest: u64) -> Option<impl Iterator<Item = Range<u64>>> {
        let mut next = Some(newest.checked_sub(self.span)?);
        let mut reader = self.runs_and_gaps;
        Some(std::iter::from_fn(move || {
            let start = next.take()?;
            let Some((run, gap)) = reader.varint().zip(reader.varint()) else {
                return Some(start..newest + 1);
            };
            next = Some(start + run + gap);
            Some(start..start + run)
        }))
    }
}

/// The unread part of a body.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn frame(&mut self) -> Option<Frame<'a>> {
        let [first] = self.array()?;
        let lane = LaneId::new(first & LANE_MASK);
        Some(match first {
            LANE_DATA..RECEIPT => {
                Frame::LaneData { lane, offset: self.u32()?, data: self.counted_bytes()? }
            }
            RECEIPT..ACK => Frame::Receipt { lane, taken: self.u32()?, limit: self.u32()? },
            ACK => Frame::Ack(Ack::read(self)?),
            PATH_CHALLENGE => Frame::PathChallenge(self.array()?),
            PATH_RESPONSE => Frame::PathResponse(self.array()?),
            CLOSE => {
                let [code] = self.array()?;
                let reason = self.counted_bytes()?;
                (reason.len() <= MAX_CLOSE_REASON_BYTES).then_some(Frame::Close { code, reason })?
            }
            FIRST_OPTIONAL..END => self.counted_bytes().map(|_| Frame::Optional)?,
            END | END_AND_ACK_ME => Frame::End { wants_ack: first != END, payload: self.0 },
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }

    #[inline]
    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    fn counted_bytes(&mut self) -> Option<&'a [u8]> {
        let len = u16::from_be_bytes(self.array()?);
        self.0.split_off(..usize::from(len))
    }

    #[inline]
    pub(super) fn varint(&mut self) -> Option<u64> {
        let (value, len) = read_varint(self.0).ok()??;
        self.0 = &self.0[len..];
        Some(value)
    }
}

/// Fills an empty body with one frame of `bytes` bytes.
pub(super) fn write_padding(body: &mut Vec<u8>, bytes: usize) {
    let [high, low] = (bytes as u16 - 3).to_be_bytes();
    body.extend_from_slice(&[PADDING, high, low]);
    body.resize(bytes, 0);
}

pub(super) const MAX_VARINT_BYTES: usize = 5;

/// The number at the start of `bytes` and its length. `None` if it is cut short.
#[inline]
pub(super) fn read_varint(bytes: &[u8]) -> Result<Option<(u64, usize)>, Violation> {
    let mut value = 0;
    for index in 0..MAX_VARINT_BYTES {
        let Some(&byte) = bytes.get(index) else { return Ok(None) };
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Ok(Some((value, index + 1)));
        }
    }
    Err(Violation::Malformed)
}

#[inline]
pub(super) fn write_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(super) fn varint_bytes(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

#[inline]
pub(crate) fn number_to_wire(number: u64) -> [u8; 3] {
    let [_, bytes @ ..] = (number as u32 & ((1 << NUMBER_BITS) - 1)).to_be_bytes();
    bytes
}

/// The packet number nearest to `near` that has this wire form. `None` if that is negative.
#[inline]
pub(super) fn number_from_wire([a, b, c]: [u8; 3], near: u64) -> Option<u64> {
    expand(u32::from_be_bytes([0, a, b, c]), NUMBER_BITS, near)
}

/// The number nearest to `near` whose low `bits` are those of `wire`. `None` if that is negative.
#[inline]
pub(super) fn expand(wire: u32, bits: u32, near: u64) -> Option<u64> {
    let unused = u32::BITS - bits;
    let distance = (wire.wrapping_sub(near as u32) << unused).cast_signed() >> unused;
    near.checked_add_signed(distance.into())
}
