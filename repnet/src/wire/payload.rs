//! A packet's payload.
//!
//! A client's is a run of sections. A server's starts with 16 bits: the low 15 of its tick, and on
//! top a flag. With the flag, sections follow; without, the rest is one chunk of state. A section
//! starts with 16 bits: its length times four, plus its kind. Numbers are little-endian.

use repnet_netcore::{DecodeError, Tick};

const HEADER_BYTES: usize = 2;
const TICK_BITS: u32 = 15;
const HAS_SECTIONS: u16 = 1 << TICK_BITS;
const KIND_BITS: u32 = 2;
const MAX_BYTES: usize = u16::MAX as usize >> KIND_BITS;
const STATE: u16 = 0;
const CALL: u16 = 1;
const WHOLE_TICK: u16 = 2;
/// From a client, whose packets have no tick.
const WRITE_PART: u16 = 2;
const INPUTS: u16 = 3;

/// How a server's packet says when it was sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    tick: Tick,
    whole: bool,
    /// How many [fences](crate::session::ToClient::is_fence) came before it, while the client may
    /// lack one. They follow the whole tick.
    fences: Option<u32>,
}

impl Stamp {
    /// How far ahead of one that the client is known to have seen a truncated tick may be.
    const REACH: u64 = 1 << (TICK_BITS - 3);

    pub(crate) fn new(tick: Tick, seen_by_client: Option<Tick>, fences: Option<u32>) -> Self {
        let is_far = seen_by_client.is_none_or(|seen| tick.since(seen) >= Self::REACH);
        Self { tick, whole: is_far || fences.is_some(), fences }
    }

    pub(crate) fn tick(self) -> Tick {
        self.tick
    }

    /// 0 if the client is known to have them all.
    pub(crate) fn fences(self) -> u32 {
        self.fences.unwrap_or(0)
    }

    fn whole_bytes(self) -> usize {
        size_of::<u64>() + self.fences.map_or(0, |fences| size_of_val(&fences))
    }

    fn read_whole(section: &[u8]) -> Option<Self> {
        let (tick, rest) = section.split_first_chunk()?;
        let fences =
            if rest.is_empty() { None } else { Some(u32::from_le_bytes(rest.try_into().ok()?)) };
        Some(Self { tick: Tick::new(u64::from_le_bytes(*tick)), whole: true, fences })
    }

    pub(crate) fn bytes(self) -> usize {
        if self.whole { 2 * HEADER_BYTES + self.whole_bytes() } else { HEADER_BYTES }
    }

    /// The largest chunk of state that fits a payload of `room_bytes`.
    pub(crate) fn chunk_bytes(self, room_bytes: usize) -> usize {
        Payload::section_room(Some(self), room_bytes) - if self.whole { HEADER_BYTES } else { 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section<'a> {
    State(&'a [u8]),
    Call(&'a [u8]),
    Inputs(&'a [u8]),
    /// Only a client may send one.
    WritePart(&'a [u8]),
}

impl Section<'_> {
    /// Its size with its header.
    pub(crate) fn bytes(self) -> usize {
        let (Self::State(bytes) | Self::Call(bytes) | Self::Inputs(bytes) | Self::WritePart(bytes)) =
            self;
        HEADER_BYTES + bytes.len()
    }
}

/// Builds payloads, one after another, in one buffer.
#[derive(Debug, Default)]
pub(crate) struct Payload {
    bytes: Vec<u8>,
    stamp: Option<Stamp>,
    sections: usize,
    starts_with_state: bool,
}

impl Payload {
    pub(crate) fn begin(&mut self, stamp: Option<Stamp>) {
        self.bytes.clear();
        (self.stamp, self.sections) = (stamp, 0);
        if let Some(stamp @ Stamp { tick, whole, fences }) = stamp {
            self.bytes.extend((tick.get() as u16 | HAS_SECTIONS).to_le_bytes());
            if whole {
                let both = u128::from(fences.unwrap_or(0)) << u64::BITS | u128::from(tick.get());
                self.append(WHOLE_TICK, &both.to_le_bytes()[..stamp.whole_bytes()]);
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sections == 0
    }

    /// What a payload of `room_bytes` has for sections.
    pub(crate) fn section_room(stamp: Option<Stamp>, room_bytes: usize) -> usize {
        room_bytes.min(MAX_BYTES) - stamp.map_or(0, Stamp::bytes)
    }

    pub(crate) fn fits(&self, section_bytes: usize, room_bytes: usize) -> bool {
        self.bytes.len() + section_bytes <= room_bytes.min(MAX_BYTES)
    }

    /// Returns the section's size.
    #[inline]
    pub(crate) fn push(&mut self, section: Section<'_>) -> usize {
        if self.sections == 0 {
            self.starts_with_state = matches!(section, Section::State(_));
        }
        self.sections += 1;
        match section {
            Section::State(chunk) => self.append(STATE, chunk),
            Section::Call(call) => self.append(CALL, call),
            Section::Inputs(inputs) => self.append(INPUTS, inputs),
            Section::WritePart(part) => self.append(WRITE_PART, part),
        }
        section.bytes()
    }

    #[inline]
    fn append(&mut self, kind: u16, bytes: &[u8]) {
        self.bytes.extend(((bytes.len() as u16) << KIND_BITS | kind).to_le_bytes());
        self.bytes.extend_from_slice(bytes);
    }

    /// The finished payload. One that is only a chunk of state sheds its section header.
    pub(crate) fn finish(&mut self) -> &[u8] {
        match self.stamp {
            Some(Stamp { tick, whole: false, .. })
                if self.sections == 1 && self.starts_with_state =>
            {
                let short = &mut self.bytes[HEADER_BYTES..];
                let header = tick.get() as u16 & !HAS_SECTIONS;
                short[..HEADER_BYTES].copy_from_slice(&header.to_le_bytes());
                short
            }
            _ => &self.bytes,
        }
    }
}

/// The sections of a payload that has arrived.
#[derive(Clone, Debug)]
pub(crate) struct Sections<'a> {
    rest: &'a [u8],
    is_one_chunk: bool,
}

impl<'a> Sections<'a> {
    pub(crate) fn from_client(payload: &'a [u8]) -> Self {
        Self { rest: payload, is_one_chunk: false }
    }

    /// The sections of a server's own payload.
    pub(crate) fn as_sent(payload: &'a [u8]) -> Self {
        let (header, rest) = split_header(payload).unwrap_or_default();
        let is_one_chunk = header & HAS_SECTIONS == 0;
        match split_section(rest) {
            Ok((WHOLE_TICK, _, rest)) if !is_one_chunk => Self { rest, is_one_chunk },
            _ => Self { rest, is_one_chunk },
        }
    }

    /// The payload's stamp and its sections. `None` if it is too old for its tick to be told.
    pub(crate) fn from_server(
        payload: &'a [u8],
        newest: Option<Tick>,
    ) -> Result<Option<(Stamp, Self)>, DecodeError> {
        let (header, rest) = split_header(payload)?;
        let mut sections = Self { rest, is_one_chunk: header & HAS_SECTIONS == 0 };
        if !sections.is_one_chunk
            && let Ok((WHOLE_TICK, tick, rest)) = split_section(rest)
        {
            let stamp = Stamp::read_whole(tick).ok_or(DecodeError::Invalid("tick"))?;
            sections.rest = rest;
            return Ok(Some((stamp, sections)));
        }
        Ok(newest.and_then(|newest| {
            let tick = newest.nearest((header & !HAS_SECTIONS).into(), TICK_BITS);
            (tick.since(newest) < Stamp::REACH)
                .then_some((Stamp { tick, whole: false, fences: None }, sections))
        }))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub(crate) fn next(&mut self) -> Result<Option<Section<'a>>, DecodeError> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        if self.is_one_chunk {
            return Ok(Some(Section::State(std::mem::take(&mut self.rest))));
        }
        let (kind, bytes, rest) = split_section(self.rest)?;
        self.rest = rest;
        match kind {
            STATE => Ok(Some(Section::State(bytes))),
            CALL => Ok(Some(Section::Call(bytes))),
            INPUTS => Ok(Some(Section::Inputs(bytes))),
            _ => Ok(Some(Section::WritePart(bytes))),
        }
    }
}

fn split_header(bytes: &[u8]) -> Result<(u16, &[u8]), DecodeError> {
    let (header, rest) = bytes.split_first_chunk().ok_or(DecodeError::Truncated)?;
    Ok((u16::from_le_bytes(*header), rest))
}

/// The first section's kind and bytes, and what follows it.
fn split_section(bytes: &[u8]) -> Result<(u16, &[u8], &[u8]), DecodeError> {
    let (header, rest) = split_header(bytes)?;
    let (section, rest) =
        rest.split_at_checked(usize::from(header >> KIND_BITS)).ok_or(DecodeError::Truncated)?;
    Ok((header & ((1 << KIND_BITS) - 1), section, rest))
}
