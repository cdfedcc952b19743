//! The in-memory transport, the bad network, and the conformance suite that they are held to.

mod bottleneck;
mod coming_and_going;
mod conformance;
mod impairments;
mod memory;
mod overload;
mod scripted_faults;
mod settings;
mod support;
#[cfg(not(target_arch = "wasm32"))]
mod threads;
mod wrong_transports;
