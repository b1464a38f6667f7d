//! `parlor room` for tasks and notes.

use clap::Subcommand;
use parlor_node::Result;

use crate::app::App;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _app: &App) -> Result<()> {
        match self {}
    }
}
