//! `parlor agent`: connecting a harness.

use clap::Subcommand;
use parlor_node::Result;

use crate::app::App;

#[derive(Subcommand)]
pub enum TopCommand {
    /// Connect coding agents to this machine's nodes
    #[command(subcommand)]
    Agent(Command),
}

#[derive(Subcommand)]
pub enum Command {
    /// What a harness runs to get new messages. The event comes on standard input
    #[command(
        after_help = "Example:\n  echo '{\"session_id\":\"try\"}' | parlor agent hook claude --node claude"
    )]
    Hook { harness: String },
    #[command(flatten)]
    Spawned(crate::spawned::Command),
}

impl TopCommand {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Agent(Command::Hook { harness }) => parlor_hooks::hook::run(&harness, &app.asked),
            Self::Agent(Command::Spawned(command)) => command.run(app)?,
        }
        Ok(())
    }
}

#[derive(Subcommand)]
pub enum RoomCommand {}

impl RoomCommand {
    pub fn run(self, _app: &App) -> Result<()> {
        match self {}
    }
}
