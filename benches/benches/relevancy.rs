//! The relevancy hot path.

fn main() {}
