//! Builds of different revisions playing together, and fields that only some connections get.

mod calls;
mod chosen;
mod game;
mod loans;
mod logins;
#[cfg(feature = "replay")]
mod replays;
mod resets;
mod saved;
mod sessions;
mod state;
#[allow(dead_code, unused_imports)]
#[path = "../delivery/support.rs"]
mod support;
mod time;
