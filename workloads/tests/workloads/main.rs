//! The workloads, the trace reader and the verifier.

mod pinned;
mod saved_traces;
mod wrong_clients;
