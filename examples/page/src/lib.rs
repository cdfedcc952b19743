//! Builds a crate of this workspace for a browser, and serves it. It is for development.
//!
//! wasm-bindgen is used as a library, so its version is always that of the lock file. `WASM_TOOLCHAIN` can name
//! the `bin` folder of another Rust to build with.

mod build;
mod site;

pub use build::{BuildError, build};
pub use site::Site;
