//! `parlor agent`: agents that the operator spawns.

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
