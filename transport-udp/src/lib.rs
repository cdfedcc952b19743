#![doc = include_str!("../README.md")]

mod builder;
mod error;
mod readiness;
mod receive;
mod route;
mod send;
mod socket;
mod udp_transport;

pub use builder::UdpBuilder;
pub use error::UdpError;
pub use udp_transport::UdpTransport;
