//! The crate alone, with no world and no server.

mod admission;
mod envelopes;
mod lanes;
mod requests;
mod revisions;
mod routing;
mod support;
mod tables;
mod unreliable;
