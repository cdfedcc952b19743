#![doc = include_str!("../README.md")]

mod error;
mod lookout;
mod readiness;
mod receive;
mod resolve;
mod route;
mod send;
mod socket;
mod udp_transport;

pub use error::UdpError;
pub use udp_transport::{UdpBuilder, UdpTransport};
