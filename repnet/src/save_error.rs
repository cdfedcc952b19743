use std::io;

/// Why a save could not be made, read, written or restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// The file is something else.
    #[error("this is not a repnet save")]
    Foreign,
    /// A later release made it.
    #[error(
        "the save has format version {version}, and this release reads up to {supported}: update to a newer release"
    )]
    #[non_exhaustive]
    Newer {
        /// The file's version.
        version: u32,
        /// The newest that this release reads.
        supported: u32,
    },
    /// Its end is missing.
    #[error("the save is cut short after {bytes} B")]
    #[non_exhaustive]
    Cut {
        /// How much of it there is.
        bytes: u64,
    },
    /// Its bytes are not those that were saved.
    #[error("the save is damaged: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// What is wrong with it.
        cause: &'static str,
    },
    /// It was made by a game with another name.
    #[error("the save is of the game {saved:?}, and this is {ours:?}")]
    #[non_exhaustive]
    OtherGame {
        /// The name in the save.
        saved: String,
        /// The name of this server's protocol.
        ours: String,
    },
    /// The number that was given to [`restore`](crate::ServerBuilder::restore) will not do.
    #[error("cannot restore with the start number {start}: {cause}")]
    #[non_exhaustive]
    BadStart {
        /// The number.
        start: u64,
        /// Why not.
        cause: String,
    },
    /// This server cannot hold something in it, as when its limits are lower than those of the one that saved.
    #[error("cannot restore {what}: {cause}")]
    #[non_exhaustive]
    Unfit {
        /// The actor or the player.
        what: String,
        /// Why not.
        cause: String,
    },
    /// The game's types cannot be put in a save.
    #[error("a save cannot describe the game's types: {cause}")]
    #[non_exhaustive]
    Indescribable {
        /// Why not.
        cause: String,
    },
    /// The file is there, and could not be read.
    #[error("cannot read the save: {0}")]
    Read(io::Error),
    /// The file could not be written, as on a full disk. The one that was there is as it was.
    #[error("cannot write the save: {0}")]
    Write(io::Error),
}
