//! What the server's speed rests on, as far as a test can hold it without a clock.

mod allocation;
mod calls;
mod carousel;
mod encodings;
#[cfg(all(feature = "threads", not(target_arch = "wasm32")))]
mod threads;
