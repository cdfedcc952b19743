//! Saving a server, and restoring it.

mod files;
mod game;
mod ids;
mod maps;
mod moments;
mod players;
mod revisions;
mod state;
mod time;
mod version_1;
