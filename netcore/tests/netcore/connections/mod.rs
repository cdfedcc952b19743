//! The link and its encryption, between real listeners and dialers in virtual time.

mod addresses;
mod budget;
mod capabilities;
mod closing;
mod congestion;
mod cost;
mod handshake;
mod hostile_peers;
mod keys_and_tokens;
mod lanes;
mod narrow_paths;
mod probes;
mod round_trips;
mod strangers;
mod support;
mod transports;
mod verdicts;
mod version_1;
mod wire_manual;
