//! An in-memory transport, and a seeded bad network for any transport.
