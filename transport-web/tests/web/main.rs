//! Real sockets on loopback. The sessions' threads keep real time, so a test waits for what it expects.

#![cfg(not(target_arch = "wasm32"))]

mod backing_up;
mod certificates;
mod conformance;
mod fallback;
mod files;
mod games;
mod public_port;
mod relay;
mod support;
