//! A client's inputs in a packet, and what it was drawing as it made a call.
//!
//! ```text
//! section = seat  newest tick  input  input ...     one input for each tick, going back
//! input   = (length  bytes | REPEAT)  [lag]         the lag only if inputs have moments
//! ```

use crate::Moment;
use repnet_netcore::{BitReader, BitWriter, DecodeError, Tick};

/// A section has no more inputs than this.
const MAX_INPUTS: usize = 32;
/// In place of a length: the same bytes as the input before.
const REPEAT: u64 = 255;
/// A moment travels in these parts of a tick.
const PARTS: f64 = 256.0;
/// The bits below a call's tick that say how far behind it the caller was drawing.
const LAG_BITS: u32 = 20;
const NO_LAG: f64 = (1 << (LAG_BITS - 1)) as f64;

/// One input, in an encoding of your own, and what its player saw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EncodedInput {
    bytes: [u8; Self::MAX_BYTES],
    len: u8,
    seen: Option<Moment>,
}

impl EncodedInput {
    /// The most that one can take.
    pub const MAX_BYTES: usize = 64;

    /// `None` if it is too long. Give `seen` if, and only if, the server's [`InputFormat`] has
    /// moments.
    pub fn new(encoded: &[u8], seen: Option<Moment>) -> Option<Self> {
        let mut bytes = [0; Self::MAX_BYTES];
        bytes.get_mut(..encoded.len())?.copy_from_slice(encoded);
        Some(Self { bytes, len: encoded.len() as u8, seen })
    }

    /// The input.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }

    /// The render time on its player's screen, by that client's word. It travels in 256ths of a tick.
    #[inline]
    pub fn seen(&self) -> Option<Moment> {
        self.seen
    }
}

/// What a server expects of the inputs that it [receives](crate::InputReceiver::receive).
#[derive(Clone, Copy, Debug)]
pub struct InputFormat {
    check: fn(&[u8]) -> Result<(), DecodeError>,
    has_moments: bool,
}

impl InputFormat {
    /// Inputs whose bytes pass `check`, with no moments.
    pub fn new(check: fn(&[u8]) -> Result<(), DecodeError>) -> Self {
        Self { check, has_moments: false }
    }

    /// Sets whether each says what its player [saw](EncodedInput::seen).
    #[must_use]
    pub fn with_moments(self, has_moments: bool) -> Self {
        Self { has_moments, ..self }
    }
}

/// Writes as many of `inputs`, which are newest first, as are for consecutive ticks and fit.
pub(super) fn write_section<'a>(
    out: &mut BitWriter,
    seat: u64,
    inputs: impl Iterator<Item = (Tick, &'a EncodedInput)>,
    room_bytes: usize,
) {
    let mut later: Option<(Tick, &EncodedInput)> = None;
    for (tick, input) in inputs.take(MAX_INPUTS) {
        let start = out.len_bits();
        match later {
            Some((next, _)) if tick + 1 != next => break,
            Some(_) => {}
            None => {
                out.write_varint(seat);
                out.write_varint(tick.get());
            }
        }
        if later.is_some_and(|(_, next)| next.bytes() == input.bytes()) {
            out.write_bits(REPEAT, 8);
        } else {
            out.write_bits(input.len.into(), 8);
            out.write_bytes(input.bytes());
        }
        if let Some(seen) = input.seen {
            out.write_varint((-seen.since(tick) * PARTS).round() as u64);
        }
        if out.as_bytes().len() > room_bytes {
            return out.truncate(start);
        }
        later = Some((tick, input));
    }
}

/// Reads the seat that starts a section.
pub(super) fn read_seat(reader: &mut BitReader<'_>) -> Result<u32, DecodeError> {
    reader.read_varint()?.try_into().map_err(|_| DecodeError::Invalid("seat"))
}

/// Visits the inputs that follow the seat, each once it has passed the format's check.
pub(super) fn read_inputs(
    reader: &mut BitReader<'_>,
    format: InputFormat,
    mut visit: impl FnMut(Tick, EncodedInput),
) -> Result<(), DecodeError> {
    let (newest, mut bytes) = (reader.read_varint()?, None);
    for tick in (0..=newest).rev().take(MAX_INPUTS).map(Tick::new) {
        match reader.read_bits(8)? {
            REPEAT => {}
            len => (format.check)(bytes.insert(reader.read_aligned(len as usize)?))?,
        }
        let lag = format.has_moments.then(|| reader.read_varint()).transpose()?;
        let seen = lag.map(|lag| Moment::from(tick) - lag as f64 / PARTS);
        let input = bytes.and_then(|bytes| EncodedInput::new(bytes, seen));
        visit(tick, input.ok_or(DecodeError::Invalid("length of an input"))?);
        if reader.rest().is_empty() {
            return Ok(());
        }
    }
    Err(DecodeError::Invalid("count of inputs"))
}

/// The tick of a client's call and the moment on its screen, in one number.
///
/// It holds a tick below 2⁴⁴, and a moment within 2,048 ticks of that, in 256ths of a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallStamp(u64);

impl CallStamp {
    /// A client that draws nothing yet counts as seeing `tick`.
    pub fn new(tick: Tick, seen: Option<Moment>) -> Self {
        let lag = seen.map_or(0.0, |seen| -seen.since(tick) * PARTS).round();
        Self(tick.get() << LAG_BITS | (lag + NO_LAG).clamp(0.0, 2.0 * NO_LAG - 1.0) as u64)
    }

    /// Takes the number that was sent. Any is valid.
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The number to send.
    pub fn to_bits(self) -> u64 {
        self.0
    }

    /// The tick at which the call was made.
    pub fn tick(self) -> Tick {
        Tick::new(self.0 >> LAG_BITS)
    }

    /// The render time on the caller's screen, by its own word.
    pub fn seen(self) -> Moment {
        Moment::from(self.tick()) - ((self.0 % (1 << LAG_BITS)) as f64 - NO_LAG) / PARTS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECTION: [u8; 13] = [0, 50, 1, 7, 0x80, 0x11, 255, 0x80, 0x10, 1, 9, 0x80, 0x10];

    fn inputs() -> [(Tick, EncodedInput); 3] {
        [(50, 7, 41.5), (49, 7, 41.0), (48, 9, 40.0)].map(|(tick, byte, seen)| {
            (Tick::new(tick), EncodedInput::new(&[byte], Some(Moment::from_ticks(seen))).unwrap())
        })
    }

    fn read(section: &[u8]) -> Result<Vec<(Tick, EncodedInput)>, DecodeError> {
        let (mut reader, mut found) = (BitReader::new(section), Vec::new());
        read_seat(&mut reader)?;
        let format = InputFormat::new(|_| Ok(())).with_moments(true);
        read_inputs(&mut reader, format, |tick, input| found.push((tick, input)))?;
        Ok(found)
    }

    #[test]
    fn a_section_has_the_whole_inputs_that_fit() {
        for (room_bytes, bytes, count) in [(99, 13, 3), (12, 9, 2), (6, 6, 1)] {
            let (mut out, inputs) = (BitWriter::default(), inputs());
            let newest_first = inputs.iter().map(|(tick, input)| (*tick, input));
            write_section(&mut out, 0, newest_first, room_bytes);
            assert_eq!(out.as_bytes(), &SECTION[..bytes]);
            assert_eq!(read(out.as_bytes()).unwrap(), inputs[..count]);
        }
    }

    #[test]
    fn a_bad_section_is_an_error() {
        let too_many = [&[0, 50, 0, 0][..], &[255, 0].repeat(32)].concat();
        let too_long = [&[0, 50, 65][..], &[0; 66]].concat();
        for section in [&SECTION[..5], &[0, 50, 255, 0], &too_many, &too_long] {
            assert!(read(section).is_err(), "{section:?}");
        }
    }

    #[test]
    fn a_call_stamp_keeps_its_tick_whatever_was_seen() {
        for (seen, kept) in [(4990.25, 4990.25), (5001.5, 5001.5), (9e9, 7048.0)] {
            let sent = CallStamp::new(Tick::new(5000), Some(Moment::from_ticks(seen)));
            let stamp = CallStamp::from_bits(sent.to_bits());
            assert_eq!((stamp.tick().get(), stamp.seen().ticks()), (5000, kept));
        }
    }
}
