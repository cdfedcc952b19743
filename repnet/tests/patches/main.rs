//! Builds of different revisions playing together, and fields that only some connections get.

mod chosen;
mod resets;
#[allow(dead_code, unused_imports)]
#[path = "../delivery/support.rs"]
mod support;
