//! What the fuzz targets do with an input, and the real traffic that they start from.
//!
//! Each target's module has `run`, which must never panic, and `seeds`.

mod crowd;
mod faulty;
mod game;
mod levels;
mod loans;
mod recording;
mod script;
mod steps;
mod ties;
mod values;

pub mod from_client;
pub mod from_server;
pub mod handshake;
pub mod packets;
pub mod replay;
pub mod save;
pub mod tokens;
pub mod web;

use mimalloc::MiMalloc;

/// libFuzzer sees allocations only through a sanitizer, so the limit is set here. Passing it aborts.
#[global_allocator]
static ALLOCATOR: cap::Cap<MiMalloc> = cap::Cap::new(MiMalloc, 64 << 20);
