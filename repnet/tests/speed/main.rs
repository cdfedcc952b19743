//! What the server's speed rests on, as far as a test can hold it without a clock.

mod allocation;
mod calls;
mod carousel;
mod encodings;
#[cfg(feature = "threads")]
mod threads;
