//! Encrypted connections over any [`Transport`](crate::transport::Transport).
//!
//! A [`Listener`] accepts connections and a [`Dialer`] makes one. Each [`Connection`] wraps a
//! [`Link`](crate::link::Link) in `Noise_NX_25519_ChaChaPoly_SHA256`.
//!
//! A client that pins the server's [`PublicKey`] is safe from an impostor. One that does not is
//! safe from eavesdroppers only. The server learns nothing about who a client is: that is for the
//! application to settle, with a [`token`] for example.
//!
//! In each tick, `receive`, poll the events, read and push messages, send any unreliable payloads
//! with `send_packet`, and then `send_due`. The [crate's front page](crate) has an example.
//!
//! To write packets on several threads, take the connections with [`Listener::parts`], give each
//! thread an [`Outbox`], and hand those to [`Listener::flush_outbox`].

// cargo-fuzz sets `fuzzing`.
#![allow(unexpected_cfgs)]

mod connection;
mod cookie;
mod dialer;
mod entropy;
mod error;
mod gate;
mod handshake;
mod inbox;
mod key;
mod listener;
mod listener_config;
mod noise;
mod outbox;
#[cfg(any(fuzzing, test))]
mod remembered_curve;
mod slots;
mod waiter;

pub mod token;

pub use crate::link::meter::{Labeller, Metered};
pub use connection::Connection;
pub use dialer::{Dialer, DialerEvent};
pub use entropy::{Entropy, EntropyError};
pub use error::SetupError;
pub use handshake::WIRE_VERSION;
pub use key::{KeyError, PublicKey, ServerKey};
pub use listener::{Listener, ListenerEvent};
pub use listener_config::{ListenerConfig, ListenerStats};
pub use outbox::Outbox;
pub use slots::ListenerSlot;
