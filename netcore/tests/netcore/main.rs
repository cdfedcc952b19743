//! netcore, through its public API.

mod actor_ids;
mod bit_streams;
#[cfg(feature = "secure")]
mod connections;
#[cfg(any(feature = "glam-0-32", feature = "glam-0-33"))]
mod glam_versions;
#[cfg(feature = "derive")]
mod schemas;
