//! `parlor agent` and `parlor session`: connecting a harness, and the sessions that run in it.

mod doctor;
mod joining;
mod protection;
mod sessions;
mod settings;
mod setup;

use std::path::PathBuf;

use clap::{Subcommand, builder::TypedValueParser};
use parlor_api::{Caller, Client, NodeDir, Result};
use parlor_hooks::{Harness, identity, install::Started};
pub use sessions::RoomCommand;

use crate::app::App;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TopCommand {
    /// Connect coding agents to this machine's nodes
    #[command(subcommand)]
    Agent(Command),
    /// The conversations of this node's agents
    #[command(subcommand)]
    Session(sessions::Command),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give a harness a node of its own, and install the hooks, the MCP server and the skill
    #[command(
        after_help = "The node is named after the harness, unless --node is given.\n\n\
                            Examples:\n  parlor agent setup claude --room launch\n  parlor agent setup codex --ticket ticket1..."
    )]
    Setup(setup::Setup),
    /// Take Parlor out of a harness's settings. Its node and rooms stay
    Remove {
        #[arg(value_parser = harness())]
        harness: Harness,
    },
    /// Check all that stands between an agent and its rooms, and say how to mend it
    Doctor {
        /// Check this room, and no other
        #[arg(long)]
        room: Option<String>,
    },
    /// Print a harness's configuration and where it goes. It writes nothing
    Plugin {
        #[arg(value_parser = harness())]
        harness: Harness,
    },
    /// Print the agent's guide to rooms and where it goes. It writes nothing
    Skill {
        #[arg(value_parser = harness())]
        harness: Harness,
    },
    /// Mark Parlor's hooks as trusted in Codex, which skips them until then
    Trust {
        #[arg(value_parser = harness_among(|harness| harness.hook_trust().is_some()))]
        harness: Harness,
    },
    /// What a harness runs to get new messages. The event comes on standard input
    #[command(
        after_help = "Example:\n  echo '{\"session_id\":\"try\"}' | parlor agent hook claude --node claude"
    )]
    Hook {
        // Any text, since a hook that exits as on a wrong argument would block the user's prompt.
        #[arg(help = Harness::choices())]
        harness: String,
    },
    /// What a harness runs to get Parlor's tools: an MCP server on standard input and output
    Mcp,
    /// What OpenCode's plugin runs to learn when to wake a session
    #[command(hide = true)]
    Listen {
        #[arg(value_parser = harness())]
        harness: Harness,
    },
    /// What setup runs to learn whether a version manager's shim leads to this program
    #[command(hide = true)]
    Which,
    #[command(flatten)]
    Spawned(crate::spawned::Command),
}

fn harness() -> impl TypedValueParser<Value = Harness> {
    harness_among(|_| true)
}

fn harness_among(is_allowed: fn(&Harness) -> bool) -> impl TypedValueParser<Value = Harness> {
    let names = Harness::all()
        .filter(is_allowed)
        .map(|harness| harness.name());
    clap::builder::PossibleValuesParser::new(names).try_map(|name| name.parse::<Harness>())
}

/// A person's client for a harness's node.
fn as_operator(app: &App, dir: NodeDir) -> Client {
    app.asked
        .client_for(dir, identity::caller(Caller::TERMINAL.to_owned(), false))
}

/// Where a session that was started here would work.
fn working_folder() -> PathBuf {
    std::env::current_dir().unwrap_or_else(|_| "/".into())
}

impl TopCommand {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Agent(command) => command.run(app),
            Self::Session(command) => command.run(app),
        }
    }
}

impl Command {
    fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Setup(setup) => setup.run(app),
            Self::Remove { harness } => settings::remove(app, harness),
            Self::Doctor { room } => doctor::run(app, room.as_deref()),
            Self::Plugin { harness } => settings::print_plugin(app, harness),
            Self::Skill { harness } => settings::print_skill(app, harness),
            Self::Trust { harness } => settings::trust_hooks(app, harness),
            Self::Hook { harness } => {
                parlor_hooks::hook::run(&harness, &app.asked, crate::remedies::describe);
                Ok(())
            }
            Self::Mcp => parlor_hooks::mcp::serve(&app.asked),
            Self::Listen { harness } => parlor_hooks::listen::run(harness, &app.asked),
            Self::Which => app.out.done(&Started::here()?, |started| {
                started.program.display().to_string()
            }),
            Self::Spawned(command) => command.run(app),
        }
    }
}
