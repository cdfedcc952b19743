use super::{Playback, Replay, ReplayError};
use crate::Protocol;
use std::fmt;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;

/// The last seconds of a game, as a replay file in memory. A clone shares the bytes.
///
/// It comes from [`Client::clip`](crate::Client::clip) or [`Server::clip`](crate::Server::clip).
#[derive(Clone)]
#[doc(alias = "kill-cam", alias = "instant replay")]
pub struct Clip(Cursor<Arc<[u8]>>);

impl Clip {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self(Cursor::new(bytes.into()))
    }

    /// Plays it in a world of its own, from its first tick.
    ///
    /// # Errors
    ///
    /// Those of [`Replay::open`] and [`Playback::new`].
    pub fn play(self, protocol: &Protocol) -> Result<Playback<Self>, ReplayError> {
        Playback::new(protocol, Replay::open(self)?)
    }

    /// The file, to save. It is not compressed.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.get_ref()
    }
}

impl Read for Clip {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into)
    }
}

impl Seek for Clip {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clip").field("bytes", &self.as_bytes().len()).finish()
    }
}
