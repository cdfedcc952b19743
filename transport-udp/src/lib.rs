#![doc = include_str!("../README.md")]

mod error;
mod readiness;
mod receive;
mod resolve;
mod route;
mod send;
mod socket;
mod udp_transport;
mod watcher;

pub use error::UdpError;
pub use udp_transport::{UdpBuilder, UdpTransport};
