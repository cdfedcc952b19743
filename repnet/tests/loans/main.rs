//! State that a client writes: components that it is lent, and its own copies of the others.

mod checks;
mod costs;
mod drawing;
mod epochs;
mod game;
mod modes;
mod own_writes;
#[cfg(feature = "replay")]
mod replays;
#[allow(dead_code, unused_imports)]
#[path = "../delivery/support.rs"]
mod support;
mod writes;
