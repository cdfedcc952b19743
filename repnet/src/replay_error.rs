use repnet_netcore::Tick;
use std::io;

/// Why a replay could not be recorded, opened or played.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The file is something else.
    #[error("this is not a repnet replay: {cause}")]
    #[non_exhaustive]
    Foreign {
        /// What it is, as far as that can be told.
        cause: &'static str,
    },
    /// A later release recorded it.
    #[error(
        "the replay has format version {version}, and this release reads up to {supported}: update to a newer release"
    )]
    #[non_exhaustive]
    Newer {
        /// The file's version.
        version: u32,
        /// The newest that this release reads.
        supported: u32,
    },
    /// Its bytes are not those that were recorded.
    #[error("the replay is damaged at byte {offset}: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// Where the damaged chunk starts.
        offset: u64,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// There is nothing to play.
    #[error("the replay ends before its first tick")]
    Empty,
    /// Its world, or one of its chunks, is past the limit on memory.
    #[error("the replay needs more memory than the limit of {limit_bytes} B")]
    #[non_exhaustive]
    TooLarge {
        /// The limit.
        limit_bytes: usize,
    },
    /// A seek went outside it.
    #[error("the replay has ticks {} to {}, and not {}", first.get(), last.get(), tick.get())]
    #[non_exhaustive]
    NoSuchTick {
        /// The tick that was asked for.
        tick: Tick,
        /// Its first tick.
        first: Tick,
        /// Its last tick.
        last: Tick,
    },
    /// Damage was met in the middle of a tick.
    #[error("an earlier error left the replay at no tick: seek to one")]
    Lost,
    /// The protocol has another name than the one that was recorded.
    #[error("the replay is of the game {recorded:?}, and this is {playing:?}")]
    #[non_exhaustive]
    OtherGame {
        /// The name in the file.
        recorded: String,
        /// The protocol's name.
        playing: String,
    },
    /// A value is not what its type describes.
    #[error("a value of {name:?} does not match its type's schema: check that type's codec")]
    #[non_exhaustive]
    Mismatch {
        /// The wire name of its component or call.
        name: String,
    },
    /// A speed was negative, not a number or too high.
    #[error("the speed must be from 0 to 1000, and not {speed}")]
    #[non_exhaustive]
    InvalidSpeed {
        /// The speed.
        speed: f64,
    },
    /// A server or a client makes one recording at a time.
    #[error("a recording is already running: stop that first")]
    AlreadyRecording,
    /// There is no recording to stop, or no recent past to clip.
    #[error("nothing is being recorded")]
    NotRecording,
    /// The reader failed.
    #[error("cannot read the replay: {0}")]
    Read(io::Error),
    /// The writer failed, as it does on a full disk.
    #[error("cannot write the replay: {0}")]
    Write(io::Error),
}
