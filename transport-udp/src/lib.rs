//! A batched UDP transport.
