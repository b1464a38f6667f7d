//! Spawned agents.
