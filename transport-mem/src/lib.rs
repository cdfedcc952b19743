#![doc = include_str!("../README.md")]

mod address_book;
mod bad_network;
mod client;
mod conditions;
mod control;
mod error;
mod in_flight;
mod mem_transport;
mod path;
mod pipe;
mod server;
mod settings;
mod traffic;

pub use bad_network::BadNetwork;
pub use client::Rebinder;
pub use conditions::NetworkConditions;
pub use control::{Direction, NetworkControl};
pub use error::InvalidSetting;
pub use mem_transport::{MemBuilder, MemConnector, MemTransport};
pub use traffic::Traffic;
