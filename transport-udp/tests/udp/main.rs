//! The UDP transport, between sockets of this process on loopback.

mod addresses;
mod batches;
mod conformance;
mod memory;
mod opening;
mod support;
mod unwanted_traffic;
