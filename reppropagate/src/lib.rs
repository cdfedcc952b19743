//! Replicates state as deltas against acknowledged baselines.
