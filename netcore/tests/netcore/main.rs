//! netcore, through its public API.

mod bit_streams;
#[cfg(feature = "secure")]
mod connections;
