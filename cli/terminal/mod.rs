//! What an operator uses at a terminal: the client, panes for the agents, completions and man pages.

mod client;
mod completions;
mod manual;
mod mux;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use clap::{CommandFactory, Subcommand};
pub use completions::complete;
use parlor_api::Result;

use crate::{app::App, args::Cli};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TopCommand {
    /// Follow and steer your rooms in the terminal. `parlor` alone does the same
    #[command(after_help = "Press ? there for the keys.\n\nExample:\n  parlor tui launch")]
    Tui {
        /// The room to open [default: the one bound to this folder, else the last one]
        room: Option<String>,
    },
    /// The terminal client beside a pane for each agent, in tmux or zellij
    #[command(subcommand)]
    Mux(mux::Command),
    /// Print the script that has a shell complete commands, rooms and aliases
    #[command(after_help = completions::HELP)]
    Completions {
        #[arg(value_parser = completions::SHELLS)]
        shell: String,
    },
    /// Print the man page, or write one for every command
    #[command(
        after_help = "Examples:\n  parlor man | man -l -\n  parlor man --dir ~/.local/share/man/man1"
    )]
    Man {
        /// Write all the pages into this folder
        #[arg(long)]
        dir: Option<PathBuf>,
    },
}

impl TopCommand {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Tui { room } => client::run(app, room),
            Self::Mux(command) => command.run(app),
            Self::Completions { shell } => completions::print(app, &shell),
            Self::Man { dir } => manual::run(app, dir),
        }
    }
}

/// `parlor` with no command.
pub fn open(app: &App) -> Result<()> {
    if is_interactive(app) && app.require_operator().is_ok() {
        return client::run(app, None);
    }
    let help = Cli::command().render_help();
    app.out
        .done(&serde_json::json!({ "help": help.to_string() }), |_| {
            help.ansi().to_string()
        })
}

/// Whether there is a terminal that a program can take over.
fn is_interactive(app: &App) -> bool {
    let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    io::stdin().is_terminal() && io::stdout().is_terminal() && !dumb && !app.out.json
}
