//! The operator's seat.

use clap::Subcommand;
use parlor_node::Result;

use crate::app::App;

#[derive(Subcommand)]
pub enum TopCommand {}

impl TopCommand {
    pub fn run(self, _app: &App) -> Result<()> {
        match self {}
    }
}

/// Answers the shell, and exits, if this run is a request for completions.
pub fn complete() {}

/// `parlor` with no command.
pub fn open(_app: &App) -> Result<()> {
    Ok(())
}
