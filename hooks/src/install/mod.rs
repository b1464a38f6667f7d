//! Wires Parlor into a harness's settings, and takes it out again.
//!
//! A [`Wiring`] lists the [`Part`]s that one harness needs. Printing them, installing them, checking them
//! and removing them all work from that list. Every [`Edit`] is worked out before the first is written, and
//! [`write_all`] writes all of them or none. [`obstacles`] then tells why the harness would still ignore
//! Parlor.

mod ask;
pub mod codex;
mod dialect;
mod edit;
mod footprint;
mod json;
mod launch;
mod obstacles;
mod part;
mod program;
mod save;
mod surrogates;
mod toml;
mod wiring;

pub use ask::version_of;
pub use edit::{Edit, write_all};
pub use launch::Launch;
pub use obstacles::{Obstacle, Severity, obstacles};
pub use part::Part;
pub use program::{Started, lasting_program, on_path, this_program};
pub use wiring::Wiring;
