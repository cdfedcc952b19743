//! Server-authoritative replication for any game engine.
