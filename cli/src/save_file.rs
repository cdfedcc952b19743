//! The file of `repnet serve --save`.

use crate::failure::Failure;
use repnet::save::{Save, SaveError};
use repnet::{Server, ServerBuilder};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

pub(crate) struct SaveFile {
    path: PathBuf,
    interval: Option<Duration>,
    last_saved_at: Duration,
    writer: Option<JoinHandle<()>>,
}

impl SaveFile {
    pub(crate) fn new(path: PathBuf, interval: Option<Duration>) -> Self {
        Self { path, interval, last_saved_at: Duration::ZERO, writer: None }
    }

    pub(crate) fn refuse(&self, cause: impl Display) -> Failure {
        Failure::argument("--save", self.path.display(), cause)
    }

    /// Names the path once: the errors of the disk already have it.
    pub(crate) fn blame(&self, error: SaveError) -> Failure {
        match error {
            SaveError::Read(_) | SaveError::Write(_) => {
                Failure::BadArgument(format!("--save: {error}"))
            }
            other => self.refuse(other),
        }
    }

    /// Has the server start from the file, if that is there.
    pub(crate) fn restore(&self, server: ServerBuilder) -> Result<ServerBuilder, Failure> {
        let Some(save) = Save::read_file(&self.path).map_err(|error| self.blame(error))? else {
            return Ok(server);
        };
        // Each start saves before it serves, so this grows even if the clock has not.
        let unix_seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let start = unix_seconds.max(save.start().saturating_add(1));
        Ok(server.restore(save, start))
    }

    /// Saves if it is time to, and the disk has taken the last. A server that cannot save plays on.
    pub(crate) fn save_if_due(&mut self, server: &mut Server, now: Duration) {
        let is_due = self.interval.is_some_and(|interval| now - self.last_saved_at >= interval);
        if is_due && self.writer.as_ref().is_none_or(JoinHandle::is_finished) {
            let (save, path) = (server.save(), self.path.clone());
            self.last_saved_at = now;
            self.writer = Some(thread::spawn(move || {
                if let Err(cause) = save.and_then(|save| save.write_file(&path)) {
                    _ = writeln!(io::stderr(), "warning: {cause}");
                }
            }));
        }
    }

    /// Saves, and waits for the disk.
    pub(crate) fn save(&mut self, server: &mut Server) -> Result<(), SaveError> {
        _ = self.writer.take().map(JoinHandle::join);
        server.save()?.write_file(&self.path)
    }

    /// The same, as the server ends.
    pub(crate) fn close(mut self, server: &mut Server) -> Result<(), Failure> {
        self.save(server).map_err(Failure::NotSaved)
    }
}
