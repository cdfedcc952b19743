//! Matches that wait for a server, in a folder that the whole fleet shares.
//!
//! Each is a folder with a save and a key, named for the public half of that key. A rename is atomic, so
//! nobody sees half a match, and only one server gets it.
//!
//! ```text
//! KEY.new ──written──► KEY.waiting ──claimed──► KEY.taken ──restored──► gone
//! ```

use anyhow::{Context, Result};
use repnet::save::Save;
use repnet::security::ServerKey;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

const KEY: &str = "server.key";
const SAVE: &str = "race.save";

/// A match that is this server's to go on with.
pub(crate) struct Claim(PathBuf);

/// Clients pin the key that they first met, so it stays with the save.
pub(crate) fn leave(folder: &Path, key: &ServerKey, save: &Save) -> Result<()> {
    let new = folder.join(format!("{}.new", key.public()));
    let write = || {
        DirBuilder::new().recursive(true).mode(0o700).create(&new)?;
        let mut file = File::create(new.join(KEY))?;
        file.write_all(&key.to_bytes()).and_then(|()| file.sync_all())?;
        save.write_file(new.join(SAVE))?;
        anyhow::Ok(fs::rename(&new, new.with_extension("waiting"))?)
    };
    write().with_context(|| format!("cannot leave the match in {}", new.display()))
}

pub(crate) fn claim(folder: &Path) -> Result<Option<Claim>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let mut paths = entries.flatten().map(|entry| entry.path());
    let take = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "waiting")
            && fs::rename(path, path.with_extension("taken")).is_ok()
    };
    Ok(paths.find(take).map(|path| Claim(path.with_extension("taken"))))
}

impl Claim {
    /// One that cannot be read stays where it is, and no other server tries it.
    pub(crate) fn read(&self) -> Result<(ServerKey, Save)> {
        let read = || {
            let key = ServerKey::from_bytes(&fs::read(self.0.join(KEY))?)?;
            anyhow::Ok((key, Save::read_file(self.0.join(SAVE))?.context("it has no save")?))
        };
        read().with_context(|| format!("cannot go on with the match in {}", self.0.display()))
    }

    pub(crate) fn remove(self) -> Result<()> {
        fs::remove_dir_all(&self.0).with_context(|| format!("cannot remove {}", self.0.display()))
    }
}
