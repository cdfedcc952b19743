//! The sample games, trace reader and verifier behind the repnet program and benches.
