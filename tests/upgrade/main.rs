//! The last release and the present program in one room. Run it with `.ci/upgrade`.

#![cfg(test)]

mod agents;
mod claims;
mod machines;
mod notes;
mod rooms;
#[path = "../support/mod.rs"]
pub mod support;
