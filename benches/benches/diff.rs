//! The diff hot path.

fn main() {}
