//! A save's bytes, and the frame that shows them to be whole.

use super::SaveError;
use super::format::{Head, Stored};
use crate::replay::stored::{Cursor, checked};
use repnet_netcore::Tick;
use std::fmt;
#[cfg(not(target_arch = "wasm32"))]
use std::{fs, io, io::Read, io::Write, path::Path};

/// Like PNG's, it does not survive being handled as text.
const MAGIC: [u8; 8] = *b"\x89RPS\r\n\x1a\n";
const VERSION: u32 = 1;
const CHECKSUM_BYTES: usize = size_of::<u32>();
/// The magic, the version, the length of the body, and their checksum.
const HEADER_BYTES: usize = MAGIC.len() + size_of::<u32>() + size_of::<u64>() + CHECKSUM_BYTES;

/// A server's world and players at one moment.
///
/// It holds all of the game's state and the user ids of tokens, but no key, login data or resume secret.
#[derive(Clone)]
pub struct Save {
    bytes: Vec<u8>,
    head: Head,
}

impl Save {
    /// Frames what `write` appends after the head.
    pub(super) fn new(head: Head, capacity: usize, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = Vec::with_capacity(capacity);
        bytes.resize(HEADER_BYTES, 0);
        head.put(&mut bytes);
        write(&mut bytes);
        let length = (bytes.len() - HEADER_BYTES) as u64;
        let mut header = [&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes()].concat();
        header.extend(crc32fast::hash(&header).to_le_bytes());
        bytes[..HEADER_BYTES].copy_from_slice(&header);
        bytes.extend(crc32fast::hash(&bytes[HEADER_BYTES..]).to_le_bytes());
        Self { bytes, head }
    }

    /// Takes the bytes of a file, and checks that they are whole.
    ///
    /// # Errors
    ///
    /// [`SaveError::Foreign`], [`SaveError::Newer`], [`SaveError::Cut`] or [`SaveError::Damaged`].
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, SaveError> {
        let (length, actual) = (file_length(&bytes)?, bytes.len() as u64);
        if actual < length {
            return Err(SaveError::Cut { bytes: actual });
        } else if actual > length {
            return Err(SaveError::Damaged { cause: "bytes follow its end" });
        }
        let body = checked(&bytes[HEADER_BYTES..]);
        let body = body.ok_or(SaveError::Damaged { cause: "its contents fail their checksum" })?;
        Ok(Self { head: Head::read(&mut Cursor(body))?, bytes })
    }

    /// The bytes of its file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same, to keep.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Reads a file. `None` if there is none, as at a first start.
    ///
    /// # Errors
    ///
    /// [`SaveError::Read`], or those of [`from_bytes`](Self::from_bytes).
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read_file(path: impl AsRef<Path>) -> Result<Option<Self>, SaveError> {
        let unread = |error| SaveError::Read(naming(path.as_ref(), &error));
        let mut file = match fs::File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(unread)?,
        };
        let mut bytes = Vec::new();
        let mut read = |count, bytes: &mut _| (&mut file).take(count).read_to_end(bytes);
        // The header first, so that naming a huge file of another kind costs nothing.
        read(HEADER_BYTES as u64, &mut bytes).map_err(unread)?;
        read(file_length(&bytes)?, &mut bytes).map_err(unread)?;
        Self::from_bytes(bytes).map(Some)
    }

    /// Replaces a file all at once, so that a kill or a full disk leaves the one that was there. It waits
    /// for the disk, so call it on a thread of its own, and for one path at a time.
    ///
    /// It writes to the same path with `.part` added, and renames that. On Unix only its owner can read it.
    ///
    /// # Errors
    ///
    /// [`SaveError::Write`].
    #[cfg(not(target_arch = "wasm32"))]
    pub fn write_file(&self, path: impl AsRef<Path>) -> Result<(), SaveError> {
        let (path, part) = (path.as_ref(), path.as_ref().with_added_extension("part"));
        let replaced = self.replace(path, &part).inspect_err(|_| _ = fs::remove_file(&part));
        replaced.map_err(|error| SaveError::Write(naming(path, &error)))
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn replace(&self, path: &Path, part: &Path) -> io::Result<()> {
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create(true).truncate(true).open(part)?;
        file.write_all(&self.bytes)?;
        file.sync_all()?;
        fs::rename(part, path)?;
        // The new name outlasts a loss of power only once its folder is on the disk.
        #[cfg(unix)]
        fs::File::open(path.with_file_name("."))?.sync_all()?;
        Ok(())
    }

    /// The name of the game that made it.
    pub fn game(&self) -> &str {
        &self.head.game
    }

    /// That game's [revision](crate::ProtocolBuilder::revision), if it had one.
    pub fn revision(&self) -> Option<u32> {
        self.head.revision
    }

    /// The tick in which it was made.
    pub fn tick(&self) -> Tick {
        self.head.tick
    }

    /// The number that the server which made it was [restored](crate::ServerBuilder::restore) with, or 0 if
    /// that began with an empty world. The next must be higher.
    pub fn start(&self) -> u64 {
        self.head.start
    }

    /// What follows the head.
    pub(super) fn contents(&self) -> Result<Cursor<'_>, SaveError> {
        let mut body = Cursor(&self.bytes[HEADER_BYTES..self.bytes.len() - CHECKSUM_BYTES]);
        Head::read(&mut body)?;
        Ok(body)
    }
}

/// How long the file is that starts with these bytes.
fn file_length(start: &[u8]) -> Result<u64, SaveError> {
    if !start.iter().zip(MAGIC).all(|(&byte, expected)| byte == expected) {
        return Err(SaveError::Foreign);
    }
    let header = start.get(..HEADER_BYTES).ok_or(SaveError::Cut { bytes: start.len() as u64 })?;
    let header =
        checked(header).ok_or(SaveError::Damaged { cause: "its header fails its checksum" })?;
    let header = &mut Cursor(&header[MAGIC.len()..]);
    match (u32::from_le_bytes(header.array()?), u64::from_le_bytes(header.array()?)) {
        (VERSION, length) => Ok(length.saturating_add((HEADER_BYTES + CHECKSUM_BYTES) as u64)),
        (0, _) => Err(SaveError::Damaged { cause: "its format version is 0" }),
        (version, _) => Err(SaveError::Newer { version, supported: VERSION }),
    }
}

impl fmt::Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Save").field("head", &self.head).field("bytes", &self.bytes.len()).finish()
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn naming(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
