//! The repnet program.

fn main() {}
