//! Agents that the operator spawns.
