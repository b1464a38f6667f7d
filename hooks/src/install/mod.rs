//! Wires Parlor into a harness's settings, and takes it out again.
//!
//! A [`Wiring`] lists the [`Part`]s that one harness needs. Printing them, installing them, checking them
//! and removing them all work from that list. Every [`Edit`] is worked out before the first is written, so
//! a file that cannot be parsed stops the whole change.

pub mod codex;
mod edit;
mod json;
mod launch;
mod part;
mod toml;
mod wiring;

pub use edit::Edit;
pub use launch::{Launch, on_path, this_program};
pub use part::Part;
pub use wiring::Wiring;
