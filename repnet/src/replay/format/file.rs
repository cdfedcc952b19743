//! Finding and loading a file's chunks.

use super::ChunkKind;
use super::chunk::{HEADER_BYTES, Header, PREAMBLE_BYTES, check_preamble};
use crate::replay::ReplayError;
use crate::replay::flaw::Flaw;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// The index holds at most this many keyframes, whatever the length of the file.
const MAX_INDEXED: usize = 1024;

/// A chunk whose header is sound, and whose bytes are all in the file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    pub(crate) offset: u64,
    header: Header,
}

impl Chunk {
    pub(crate) fn ticks(&self) -> Range<u64> {
        self.header.tick..self.header.tick.saturating_add(self.header.ticks.into())
    }

    pub(crate) fn end(&self) -> u64 {
        self.offset + HEADER_BYTES as u64 + u64::from(self.header.stored_bytes)
    }

    pub(crate) fn is_keyframe(&self) -> bool {
        self.header.kind == ChunkKind::KEYFRAME
    }

    fn damaged(&self, cause: &'static str) -> ReplayError {
        Flaw::Damage(cause).at(self.offset)
    }
}

pub(crate) struct ChunkReader<R> {
    source: R,
    len: u64,
    /// Where the zeros at its end start. After a crash, a file system may leave them in place of
    /// the last writes, from any byte on.
    zeros_from: u64,
    pub(crate) limit_bytes: usize,
    pub(crate) ticks: Range<u64>,
    pub(crate) is_cut_short: bool,
    /// Every `stride`th keyframe.
    index: Vec<Chunk>,
    stride: u64,
    keyframes: u64,
}

impl<R: Read + Seek> ChunkReader<R> {
    /// Checks every header. Returns the description's chunk too.
    pub(crate) fn open(mut source: R, limit_bytes: usize) -> Result<(Self, Chunk), ReplayError> {
        let mut start = Vec::new();
        source.rewind().map_err(ReplayError::Read)?;
        let read = source.by_ref().take(PREAMBLE_BYTES as u64).read_to_end(&mut start);
        read.map_err(ReplayError::Read)?;
        check_preamble(&start)?;
        let len = source.seek(SeekFrom::End(0)).map_err(ReplayError::Read)?;
        let zeros_from = find_last_zeros(&mut source, len).map_err(ReplayError::Read)?;
        let (ticks, index) = (0..0, Vec::new());
        let mut reader = Self {
            source,
            len,
            zeros_from,
            limit_bytes,
            ticks,
            is_cut_short: true,
            index,
            stride: 1,
            keyframes: 0,
        };

        let description = reader.chunk_at(PREAMBLE_BYTES as u64)?.ok_or(ReplayError::Empty)?;
        if description.header.kind != ChunkKind::DESCRIPTION {
            return Err(description.damaged("the first chunk is not the description"));
        }
        reader.ticks = description.header.tick..description.header.tick;
        reader.scan(description.end())?;
        if reader.ticks.is_empty() { Err(ReplayError::Empty) } else { Ok((reader, description)) }
    }

    fn scan(&mut self, mut offset: u64) -> Result<(), ReplayError> {
        while let Some(chunk) = self.chunk_at(offset)? {
            offset = chunk.end();
            match chunk.header.kind {
                _ if chunk.header.tick != self.ticks.end => {
                    return Err(chunk.damaged("a chunk is missing, repeated or out of order"));
                }
                ChunkKind::TICKS if !chunk.ticks().is_empty() => self.ticks.end = chunk.ticks().end,
                ChunkKind::KEYFRAME => self.add_to_index(chunk),
                ChunkKind::END if offset < self.len => {
                    return Err(Flaw::Damage("more bytes follow its end").at(offset));
                }
                ChunkKind::END => self.is_cut_short = false,
                kind if kind.is_optional() => {}
                _ => return Err(chunk.damaged("a chunk is of a kind that does not belong here")),
            }
        }
        Ok(())
    }

    fn add_to_index(&mut self, keyframe: Chunk) {
        if self.index.len() == MAX_INDEXED {
            self.index = self.index.iter().copied().step_by(2).collect();
            self.stride *= 2;
        }
        if self.keyframes.is_multiple_of(self.stride) {
            self.index.push(keyframe);
        }
        self.keyframes += 1;
    }

    /// `None` where the file ends before that chunk does.
    fn chunk_at(&mut self, offset: u64) -> Result<Option<Chunk>, ReplayError> {
        let mut bytes = [0; HEADER_BYTES];
        if self.len.saturating_sub(offset) < HEADER_BYTES as u64 {
            return Ok(None);
        }
        self.read_at(offset, &mut bytes)?;
        let chunk = match Header::read(&bytes) {
            Ok(header) => Chunk { offset, header },
            Err(_) if offset + HEADER_BYTES as u64 > self.zeros_from => return Ok(None),
            Err(flaw) => return Err(flaw.at(offset)),
        };
        // A sound stream may end in a zero too, so the checksum decides. The last chunk's always does.
        let has_zeros = match chunk.header.kind {
            ChunkKind::END => offset + HEADER_BYTES as u64 >= self.zeros_from,
            _ => chunk.end() > self.zeros_from,
        };
        let is_cut = chunk.end() > self.len || (has_zeros && self.stored(&chunk)?.is_none());
        Ok(Some(chunk).filter(|_| !is_cut))
    }

    fn read_at(&mut self, offset: u64, bytes: &mut [u8]) -> Result<(), ReplayError> {
        let sought = self.source.seek(SeekFrom::Start(offset));
        sought.and_then(|_| self.source.read_exact(bytes)).map_err(ReplayError::Read)
    }

    /// The first chunk of ticks at or after `offset`, which must start with `tick`.
    pub(crate) fn ticks_from(&mut self, mut offset: u64, tick: u64) -> Result<Chunk, ReplayError> {
        while let Some(chunk) = self.chunk_at(offset)?.filter(|chunk| chunk.header.tick == tick) {
            if chunk.header.kind == ChunkKind::TICKS && !chunk.ticks().is_empty() {
                return Ok(chunk);
            }
            offset = chunk.end();
        }
        Err(Flaw::Damage("the file has changed since it was opened").at(offset))
    }

    /// The first chunk of this kind from `offset` on, if it comes before `ticks`.
    pub(crate) fn before(
        &mut self,
        kind: ChunkKind,
        mut offset: u64,
        ticks: &Chunk,
    ) -> Result<Option<Chunk>, ReplayError> {
        while offset < ticks.offset
            && let Some(chunk) = self.chunk_at(offset)?
        {
            if chunk.header.kind == kind {
                return Ok(Some(chunk));
            }
            offset = chunk.end();
        }
        Ok(None)
    }

    /// The chunk at `offset`, unless it is one of ticks.
    pub(crate) fn other_than_ticks(&mut self, offset: u64) -> Result<Option<Chunk>, ReplayError> {
        Ok(self.chunk_at(offset)?.filter(|chunk| chunk.header.kind != ChunkKind::TICKS))
    }

    /// The last keyframe that comes before `tick`.
    pub(crate) fn keyframe_before(&mut self, tick: u64) -> Result<Option<Chunk>, ReplayError> {
        let indexed = self.index.partition_point(|keyframe| keyframe.header.tick <= tick);
        let Some(&(mut keyframe)) = self.index[..indexed].last() else { return Ok(None) };
        let mut offset = keyframe.end();
        while self.stride > 1
            && let Some(chunk) = self.chunk_at(offset)?.filter(|chunk| chunk.header.tick <= tick)
        {
            if chunk.header.kind == ChunkKind::KEYFRAME {
                keyframe = chunk;
            }
            offset = chunk.end();
        }
        Ok(Some(keyframe))
    }

    /// A chunk's DEFLATE stream, unless that fails its checksum.
    fn stored(&mut self, chunk: &Chunk) -> Result<Option<Vec<u8>>, ReplayError> {
        let Header { stored_bytes, inflated_bytes, checksum, .. } = chunk.header;
        if stored_bytes.max(inflated_bytes) as usize > self.limit_bytes {
            return Err(ReplayError::TooLarge { limit_bytes: self.limit_bytes });
        }
        let mut stored = vec![0; stored_bytes as usize];
        self.read_at(chunk.offset + HEADER_BYTES as u64, &mut stored)?;
        Ok(Some(stored).filter(|stored| crc32fast::hash(stored) == checksum))
    }

    /// A chunk's contents.
    pub(crate) fn load(&mut self, chunk: &Chunk) -> Result<Vec<u8>, ReplayError> {
        let stored = self.stored(chunk)?.ok_or(chunk.damaged("a chunk fails its checksum"))?;
        let len = chunk.header.inflated_bytes as usize;
        let contents = decompress_to_vec_with_limit(&stored, len).ok();
        let contents = contents.filter(|contents| contents.len() == len);
        contents.ok_or_else(|| chunk.damaged("a chunk does not decompress to its stated size"))
    }
}

/// Where the run of zeros that ends at `end` starts.
fn find_last_zeros(source: &mut (impl Read + Seek), mut end: u64) -> io::Result<u64> {
    let mut block = [0; 4096];
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        source.seek(SeekFrom::Start(start))?;
        source.read_exact(block)?;
        match block.iter().rposition(|&byte| byte != 0) {
            Some(last) => return Ok(start + last as u64 + 1),
            None => end = start,
        }
    }
    Ok(0)
}
