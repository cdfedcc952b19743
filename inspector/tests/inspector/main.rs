//! The inspector, over real sockets on free loopback ports.

mod access;
mod answers;
mod arena;
mod browser;
mod costs;
mod driver;
mod metrics;
mod replays;
mod support;
