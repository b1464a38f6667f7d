//! The real binary, end to end: real daemons on loopback, each in a home of its own.

#![cfg(test)]

mod claims;
mod commands;
mod connecting;
mod delivery;
mod files;
mod formats;
mod garbage;
mod harness;
mod hostile;
mod library;
mod limits;
mod messages;
mod nodes;
mod recovery;
mod removals;
mod rooms;
mod sessions;
mod spawned;
pub mod support;
mod taking_back;
mod terminal;
mod trust;
mod workplace;
