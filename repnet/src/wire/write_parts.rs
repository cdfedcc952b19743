//! A write that is larger than a packet, as on a narrow path, goes in parts.
//!
//! ```text
//! part = 0  serial (16 bits)  place, plus 0x80 on the last  up to 276 bytes
//! ```
//!
//! No part is sent again. The server refuses the packet of the last unless it has them all, so that
//! packet's verdict is the write's.

use repnet_netcore::DecodeError;

/// With its headers, it fills a client's smallest packet.
const PART_BYTES: usize = 276;
const MAX_PARTS: usize = 4;
/// Enough for any one write.
pub(crate) const MAX_SPLIT_BYTES: usize = MAX_PARTS * PART_BYTES;
const HEADER_BYTES: usize = 4;
/// Which of a client's further kinds of section this is.
const KIND: u8 = 0;
const IS_LAST: u8 = 0x80;
/// The parts of so many writes can overtake each other.
const MAX_ASSEMBLIES: usize = 8;

/// A client's end.
#[derive(Debug, Default)]
pub(crate) struct WriteSplitter {
    serial: u16,
    part: Vec<u8>,
}

impl WriteSplitter {
    /// Gives `send` each part of a section of writes.
    pub(crate) fn split(&mut self, section: &[u8], mut send: impl FnMut(&[u8])) {
        debug_assert!(section.len() <= MAX_SPLIT_BYTES);
        let [low, high] = self.serial.to_le_bytes();
        self.serial = self.serial.wrapping_add(1);
        for (place, bytes) in section.chunks(PART_BYTES).enumerate() {
            let flag = if (place + 1) * PART_BYTES >= section.len() { IS_LAST } else { 0 };
            self.part.clear();
            self.part.extend_from_slice(&[KIND, low, high, place as u8 | flag]);
            self.part.extend_from_slice(bytes);
            send(&self.part);
        }
    }
}

/// How much of a part is the write's own.
pub(crate) fn write_bytes_in(part: &[u8]) -> usize {
    part.len().saturating_sub(HEADER_BYTES)
}

/// What a part has led to.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Assembled<'a> {
    /// The section that it completes.
    Whole(&'a [u8]),
    Kept,
    /// It is the last, and others are missing.
    Early,
}

#[derive(Clone, Debug)]
struct Assembly {
    serial: u16,
    /// A bit for each part that has come.
    arrived: u8,
    /// Zero until the last has.
    len: usize,
    bytes: [u8; MAX_SPLIT_BYTES],
}

/// The server's end. It takes no memory until a part comes.
#[derive(Debug, Default)]
pub(crate) struct WriteAssembler(Box<[Assembly]>);

impl WriteAssembler {
    #[cold]
    pub(crate) fn add(&mut self, part: &[u8]) -> Result<Assembled<'_>, DecodeError> {
        let &[KIND, low, high, place, ref bytes @ ..] = part else {
            return Err(DecodeError::Invalid("kind of section"));
        };
        let (is_last, place) = (place & IS_LAST != 0, usize::from(place & !IS_LAST));
        let sizes = if is_last { 1..=PART_BYTES } else { PART_BYTES..=PART_BYTES };
        if place >= MAX_PARTS || !sizes.contains(&bytes.len()) {
            return Err(DecodeError::Invalid("part of a write"));
        }
        if self.0.is_empty() {
            let empty = Assembly { serial: 0, arrived: 0, len: 0, bytes: [0; MAX_SPLIT_BYTES] };
            self.0 = vec![empty; MAX_ASSEMBLIES].into();
        }
        let serial = u16::from_le_bytes([low, high]);
        let assembly = &mut self.0[usize::from(serial) % MAX_ASSEMBLIES];
        if assembly.serial != serial {
            (assembly.serial, assembly.arrived, assembly.len) = (serial, 0, 0);
        }
        let span = place * PART_BYTES..place * PART_BYTES + bytes.len();
        assembly.arrived |= 1 << place;
        if is_last {
            assembly.len = span.end;
        }
        assembly.bytes[span].copy_from_slice(bytes);
        if assembly.arrived != (1 << assembly.len.div_ceil(PART_BYTES)) - 1 {
            return Ok(if is_last { Assembled::Early } else { Assembled::Kept });
        }
        assembly.arrived = 0;
        Ok(Assembled::Whole(&assembly.bytes[..std::mem::take(&mut assembly.len)]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(splitter: &mut WriteSplitter, section: &[u8]) -> Vec<Vec<u8>> {
        let mut parts = Vec::new();
        splitter.split(section, |part| parts.push(part.to_vec()));
        parts
    }

    #[test]
    fn parts_are_as_the_manual_says() {
        let parts = split(&mut WriteSplitter { serial: 258, part: Vec::new() }, &[7; 300]);
        let expected = [([0, 2, 1, 0], 276), ([0, 2, 1, 0x81], 24)];
        assert_eq!(parts, expected.map(|(header, bytes)| [&header[..], &vec![7; bytes]].concat()));
    }

    #[test]
    fn the_parts_of_two_writes_can_come_in_any_order() {
        let (mut splitter, mut assembler) = (WriteSplitter::default(), WriteAssembler::default());
        let sections =
            [552, MAX_SPLIT_BYTES].map(|len| Vec::from_iter((0..len).map(|at| at as u8)));
        let [short, long] = sections.each_ref().map(|section| split(&mut splitter, section));
        assert_eq!(assembler.add(&long[3]), Ok(Assembled::Early));
        for part in [&long[0], &short[0], &long[2]] {
            assert_eq!(assembler.add(part), Ok(Assembled::Kept));
        }
        assert_eq!(assembler.add(&short[1]), Ok(Assembled::Whole(&sections[0])));
        assert_eq!(assembler.add(&long[1]), Ok(Assembled::Whole(&sections[1])));
    }

    #[test]
    fn a_part_of_an_older_write_fills_no_gap() {
        let (mut splitter, mut assembler) = (WriteSplitter::default(), WriteAssembler::default());
        let writes = [(); MAX_ASSEMBLIES + 1].map(|()| split(&mut splitter, &[0; 300]));
        assert_eq!(assembler.add(&writes[0][0]), Ok(Assembled::Kept));
        assert_eq!(assembler.add(&writes[MAX_ASSEMBLIES][1]), Ok(Assembled::Early));
    }

    #[test]
    fn only_a_part_with_a_fitting_place_and_size_is_taken() {
        let mut assembler = WriteAssembler::default();
        for (place, len) in (0..=u8::MAX).flat_map(|place| [0, 1, 276, 277].map(|len| (place, len)))
        {
            let part = [&[KIND, 0, 0, place][..], &vec![0; len]].concat();
            let is_valid = matches!((place, len), (0..4, 276) | (0x80..0x84, 1 | 276));
            assert_eq!(assembler.add(&part).is_ok(), is_valid, "{place} {len}");
        }
        assert!(assembler.add(&[]).is_err() && assembler.add(&[1, 0, 0, 0x80, 0]).is_err());
    }
}
