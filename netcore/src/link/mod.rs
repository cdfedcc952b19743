//! A connection over datagrams: acks, reliable lanes and a byte budget.
//!
//! A [`Link`] is one end of a connection, with no socket, clock or cryptography. It writes and
//! reads the bodies of packets, each of which carries any of three things:
//!
//! - a **payload**, which is sent once and gets a [`Verdict`](crate::Verdict);
//! - bytes of reliable **lanes**, each an ordered stream of messages of any size;
//! - the link's own acks, receipts and keep-alives.
//!
//! The `secure` module wraps those bodies in a handshake and encryption, and is what most programs
//! use. To run a link inside a channel that is already authenticated, carry each body and its
//! number yourself. In each tick, read what has arrived, call [`Link::run_timers`], and write bodies
//! while [`Link::lane_bytes_ready`] or [`Link::wants_to_send`] says so:
//!
//! ```
//! use repnet_netcore::link::{Disposition, LaneId, Link, LinkConfig, Packet};
//! use std::time::Duration;
//!
//! let (config, now, chat) = (LinkConfig::default(), Duration::ZERO, LaneId::new(0));
//! let (mut here, mut there) = (Link::new(&config, now)?, Link::new(&config, now)?);
//! here.push(chat, b"hello")?;
//!
//! let mut body = Vec::new();
//! let sent = here.write_body(now, Packet::new(&[]).lane_bytes(usize::MAX), &mut body)?;
//! there.read_body(now, sent.number(), &body, |_payload| Disposition::Accept);
//! assert_eq!(there.peek(chat), Some(&b"hello"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Changes of address, the meter and numbers on the wire are driven by `secure` alone.
#![cfg_attr(not(feature = "secure"), allow(dead_code, unreachable_pub))]

mod ack;
mod budget;
mod capabilities;
mod clock;
mod close;
mod config;
mod congestion;
mod frame;
mod incoming;
mod lane_id;
mod lanes;
mod large_losses;
pub(crate) mod meter;
mod outgoing;
mod packet;
mod path_size;
mod ranges;
mod recovery;
mod replay;
mod round_trip;
mod state;
mod stats;
mod stream;
mod timers;

pub use capabilities::Capabilities;
pub use close::{CloseReason, MAX_CLOSE_REASON_BYTES, Violation};
#[doc(hidden)]
pub use config::bounds;
pub use config::{ConfigError, DEFAULT_BUDGET_BYTES_PER_SECOND, LinkConfig};
pub use lane_id::LaneId;
pub use lanes::QueueError;
pub use packet::{Disposition, Packet, SendError, Sent};
pub use state::Link;
pub use stats::LinkStats;

#[cfg(feature = "secure")]
pub(crate) use {
    clock::{Clock, Micros, micros},
    frame::{PathToken, number_to_wire},
};
