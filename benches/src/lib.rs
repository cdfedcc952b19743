//! Benchmarks of repnet's hot paths.
