//! Puts Parlor into a harness's settings, and takes it out again.
//!
//! Each harness lists the [`Part`]s that it needs. Its [`Settings`] print, install, check and remove them,
//! all from that list. Every [`Edit`] is worked out before the first is written, and [`write_all`] writes
//! all of them or none. An [`Obstacle`] is a reason why the harness would still ignore Parlor.

mod additions;
pub(crate) mod ask;
mod dialect;
mod edit;
pub(crate) mod json;
pub(crate) mod json_rpc;
mod launch;
pub(crate) mod obstacle;
pub(crate) mod part;
mod program;
mod save;
pub(crate) mod settings;
mod surrogates;
pub(crate) mod toml;

pub use ask::version_of;
pub use dialect::Dialect;
pub use edit::{Edit, Edits, write_all};
pub use json::Json;
pub use launch::Launch;
pub use obstacle::{Obstacle, Severity};
pub use part::Part;
pub use program::{Started, lasting_program, on_path, this_program};
pub use settings::Settings;
