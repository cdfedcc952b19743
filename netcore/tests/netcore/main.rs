//! netcore, through its public API.

mod bit_streams;
