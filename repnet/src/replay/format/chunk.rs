//! The preamble of a file, the header of a chunk, and writing both.

use super::Cursor;
use crate::replay::ReplayError;
use crate::replay::flaw::Flaw;
use miniz_oxide::DataFormat;
use miniz_oxide::deflate::CompressionLevel;
use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, compress_to_output};
use std::any::Any;
use std::io::Write;

/// Like PNG's, it does not survive being handled as text.
const MAGIC: [u8; 8] = *b"\x89RPN\r\n\x1a\n";
const VERSION: u32 = 1;
pub(super) const PREAMBLE_BYTES: usize = 16;
pub(super) const HEADER_BYTES: usize = 29;
const USUAL_STORED_BYTES: usize = 64 << 10;

/// Checks the start of a file, which is up to [`PREAMBLE_BYTES`] long.
pub(super) fn check_preamble(start: &[u8]) -> Result<(), ReplayError> {
    if start.is_empty() || !start.iter().zip(MAGIC).all(|(&byte, expected)| byte == expected) {
        return Err(identify(start));
    }
    let preamble = start.first_chunk::<PREAMBLE_BYTES>().ok_or(ReplayError::Empty)?;
    let version = checked(preamble).and_then(|bytes| bytes.last_chunk().copied());
    match version.map(u32::from_le_bytes) {
        Some(VERSION) => Ok(()),
        Some(version @ 1..) => Err(ReplayError::Newer { version, supported: VERSION }),
        _ => Err(Flaw::Damage("the format version fails its checksum").at(0)),
    }
}

fn identify(start: &[u8]) -> ReplayError {
    let has = |mark: &[u8]| start.windows(mark.len()).any(|window| window == mark);
    if has(b"RPN\n") || has(b"RPN\r") || has(b"R\0P\0N\0") {
        return Flaw::Damage("it was changed as text: copy the original in binary mode").at(0);
    }
    ReplayError::Foreign {
        cause: match start {
            [] => "the file is empty",
            [0x1f, 0x8b, ..] => "it is a gzip archive, so unpack it first",
            [b'P', b'K', 3, 4, ..] => "it is a zip archive, so unpack it first",
            _ => "it does not start with a replay's signature",
        },
    }
}

/// The bytes before a checksum at the end, if they match it.
pub(crate) fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (bytes, sum) = bytes.split_last_chunk()?;
    (crc32fast::hash(bytes) == u32::from_le_bytes(*sum)).then_some(bytes)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChunkKind(pub(super) u8);

impl ChunkKind {
    pub(crate) const DESCRIPTION: Self = Self(b'D');
    pub(crate) const TICKS: Self = Self(b'T');
    pub(crate) const KEYFRAME: Self = Self(b'K');
    pub(crate) const END: Self = Self(b'E');
    pub(crate) const LEVELS: Self = Self(b'l');

    /// Whether a reader that does not know it may pass over it.
    pub(super) fn is_optional(self) -> bool {
        self.0.is_ascii_lowercase()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) kind: ChunkKind,
    /// The first tick that no earlier chunk holds.
    pub(super) tick: u64,
    pub(super) ticks: u32,
    pub(super) stored_bytes: u32,
    pub(super) inflated_bytes: u32,
    pub(super) checksum: u32,
}

impl Header {
    pub(super) fn read(bytes: &[u8; HEADER_BYTES]) -> Result<Self, Flaw> {
        let bytes = checked(bytes).ok_or(Flaw::Damage("a chunk's header fails its checksum"))?;
        let mut input = Cursor(bytes);
        let (kind, tick) = (ChunkKind(input.byte()?), u64::from_le_bytes(input.array()?));
        let mut word = || input.array().map(u32::from_le_bytes);
        let (ticks, stored_bytes, inflated_bytes) = (word()?, word()?, word()?);
        Ok(Self { kind, tick, ticks, stored_bytes, inflated_bytes, checksum: word()? })
    }

    fn write(&self, out: &mut [u8]) {
        out[0] = self.kind.0;
        out[1..9].copy_from_slice(&self.tick.to_le_bytes());
        let words = [self.ticks, self.stored_bytes, self.inflated_bytes, self.checksum];
        out[9..25].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        let sum = crc32fast::hash(&out[..25]);
        out[25..].copy_from_slice(&sum.to_le_bytes());
    }
}

/// A game's writer, which it can have back.
pub(crate) trait Sink: Write + Any + Send {}

impl<W: Write + Any + Send> Sink for W {}

pub(crate) struct ChunkWriter {
    /// Until the recording is over.
    pub(crate) sink: Option<Box<dyn Sink>>,
    pub(crate) written_bytes: u64,
    compressor: Box<CompressorOxide>,
    /// The chunk that is being compressed, behind room for its header.
    buffer: Vec<u8>,
    fed_bytes: usize,
}

impl ChunkWriter {
    pub(crate) fn new(sink: Box<dyn Sink>, level: CompressionLevel) -> Result<Self, ReplayError> {
        let compressor = CompressorOxide::with_format_and_level(DataFormat::Raw, level);
        let mut buffer = Vec::with_capacity(USUAL_STORED_BYTES);
        buffer.extend(MAGIC.into_iter().chain(VERSION.to_le_bytes()));
        buffer.extend(crc32fast::hash(&buffer).to_le_bytes());
        let mut writer = Self {
            sink: Some(sink),
            written_bytes: 0,
            compressor: compressor.into(),
            buffer,
            fed_bytes: 0,
        };
        writer.flush().map(|()| writer)
    }

    /// Compresses the next part of a chunk's contents, ahead of the [`write`](Self::write) that
    /// gives the rest.
    pub(crate) fn feed(&mut self, contents: &[u8]) {
        self.compress(contents, TDEFLFlush::None);
    }

    fn compress(&mut self, contents: &[u8], flush: TDEFLFlush) {
        self.fed_bytes += contents.len();
        // It fails only where its output does.
        compress_to_output(&mut self.compressor, contents, flush, |bytes| {
            self.buffer.extend_from_slice(bytes);
            true
        });
    }

    /// Hands a whole chunk to the sink at once, and flushes that.
    pub(crate) fn write(
        &mut self,
        kind: ChunkKind,
        (tick, ticks): (u64, u32),
        contents: &[u8],
    ) -> Result<(), ReplayError> {
        self.compress(contents, TDEFLFlush::Finish);
        self.compressor.reset();
        let (header, stored) = self.buffer.split_at_mut(HEADER_BYTES);
        let too_large = |_| ReplayError::TooLarge { limit_bytes: u32::MAX as usize };
        let stored_bytes = stored.len().try_into().map_err(too_large)?;
        let inflated_bytes = std::mem::take(&mut self.fed_bytes).try_into().map_err(too_large)?;
        let checksum = crc32fast::hash(stored);
        Header { kind, tick, ticks, stored_bytes, inflated_bytes, checksum }.write(header);
        self.flush()
    }

    fn flush(&mut self) -> Result<(), ReplayError> {
        let sink = self.sink.as_mut().ok_or(ReplayError::NotRecording)?;
        if let Err(error) = sink.write_all(&self.buffer).and_then(|()| sink.flush()) {
            // Nothing can follow half a chunk.
            self.sink = None;
            return Err(ReplayError::Write(error));
        }
        self.written_bytes += self.buffer.len() as u64;
        self.buffer.resize(HEADER_BYTES, 0);
        Ok(())
    }
}
