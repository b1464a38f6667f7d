//! The `parlor` command. Each module holds the arguments of some commands, makes their calls to the local
//! API, and says how the result reads as text. No rule is enforced here that the daemon could enforce.

mod agent;
mod app;
mod args;
mod backup;
mod batch;
mod claims;
mod demo;
mod files;
mod input;
mod messages;
mod nodes;
mod output;
mod remedies;
mod rooms;
mod spawned;
mod status;
mod table;
mod terminal;
mod trust;
mod workplace;

use std::process::ExitCode;

use app::App;
use args::{Cli, Command, RoomCommand};
use clap::{CommandFactory, FromArgMatches};
use output::Output;
use parlor_api::{Code, Result};

fn main() -> ExitCode {
    parlor_api::declare_parlor();
    terminal::complete();
    let parsed = Cli::command()
        .try_get_matches()
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return misused(&error),
    };
    let app = App::new(cli.global, &matches);
    cli.command
        .map_or_else(|| terminal::open(&app), |command| run(&app, command))
        .map_or_else(|error| app.out.fail(error), |()| ExitCode::SUCCESS)
}

fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Node(command) => command.run(app),
        Command::Trust(command) => command.run(app),
        Command::Room(RoomCommand::Rooms(command)) => command.run(app),
        Command::Room(RoomCommand::Messages(command)) => command.run(app),
        Command::Room(RoomCommand::Claims(command)) => command.run(app),
        Command::Room(RoomCommand::Files(command)) => command.run(app),
        Command::Room(RoomCommand::Workplace(command)) => command.run(app),
        Command::Room(RoomCommand::Agent(command)) => command.run(app),
        Command::Guard(command) => command.run(app),
        Command::Agent(command) => command.run(app),
        Command::Terminal(command) => command.run(app),
        Command::Demo => demo::run(app),
        Command::Version => {
            let version = env!("CARGO_PKG_VERSION");
            let program = std::env::current_exe().unwrap_or_default();
            let data =
                serde_json::json!({ "version": version, "program": program.to_string_lossy() });
            app.out.done(&data, |_| format!("parlor {version}"))
        }
    }
}

fn misused(error: &clap::Error) -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    let message = error.render().to_string();
    let message = message.trim_start_matches("error: ").trim();
    if !error.use_stderr() {
        _ = Cli::whole()
            .try_get_matches()
            .as_ref()
            .err()
            .unwrap_or(error)
            .print();
        ExitCode::SUCCESS
    } else if words.windows(2).any(|pair| pair == ["agent", "hook"]) {
        // To a harness, exit 2 means "block the user's prompt".
        parlor_hooks::hook::report_failure(message.lines().next().unwrap_or_default());
        ExitCode::SUCCESS
    } else if words.iter().any(|word| word == "--json") {
        Output::new(true, args::named_command(&words)).fail(Code::Usage.error(message))
    } else {
        _ = error.print();
        ExitCode::from(Code::Usage.exit())
    }
}
