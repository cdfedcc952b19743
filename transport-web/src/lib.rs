#![doc = include_str!("../README.md")]

#[cfg(target_arch = "wasm32")]
mod browser;
mod client;
mod error;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod server_url;
mod status;

#[cfg(target_arch = "wasm32")]
pub use browser::each_frame;
pub use client::{WebClient, WebClientBuilder, WebClientHandle};
pub use error::WebError;
#[cfg(not(target_arch = "wasm32"))]
pub use native::server::{WebServer, WebServerBuilder, WebServerHandle, WebServerStats};
pub use status::{Carrier, Status};

#[cfg(target_arch = "wasm32")]
use browser as platform;
#[cfg(not(target_arch = "wasm32"))]
use native::client as platform;

/// Fits a WebTransport datagram on any path and in any browser, until the session says what it can carry.
const OPENING_DATAGRAM_BYTES: usize = 1000;
