//! Bad networks, bad peers and every limit, through real servers and clients.
//!
//! The tests that measure something print it with `--nocapture`. The long ones are ignored: run
//! them with `cargo test --release -p repnet --test hardening -- --ignored --nocapture`.

mod faulty;
mod support;

mod bad_clients;
mod bad_requests;
mod bad_revisions;
mod bad_servers;
mod call_order;
mod congestion;
mod connections;
mod count_limits;
mod dialling;
mod extreme_settings;
mod forged_packets;
mod large_data;
mod long_runs;
mod lost_updates;
mod lying_inputs;
mod lying_writes;
mod narrow_paths;
mod presence;
mod profiler;
mod protocols;
mod public_port;
#[cfg(all(feature = "udp", not(target_arch = "wasm32")))]
mod real_sockets;
mod secrets;
mod size_limits;
mod strangers;
mod wire_manual;
