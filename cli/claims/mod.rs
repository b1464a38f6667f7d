//! `parlor room` for claims, and `parlor guard`.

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

#[derive(Subcommand)]
pub enum TopCommand {}

impl TopCommand {
    pub fn run(self, _app: &App) -> Result<()> {
        match self {}
    }
}
