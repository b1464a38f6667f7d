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

use std::{ffi::OsString, process::ExitCode};

use app::App;
use args::{Cli, Command, RoomCommand};
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use output::Output;
use parlor_api::{Code, Result};

fn main() -> ExitCode {
    parlor_api::declare_parlor();
    terminal::complete();
    let (cli, matches) = match parse() {
        Ok(parsed) => parsed,
        Err(error) if error.use_stderr() => return report_usage_error(&error),
        Err(request) => return print_help_or_version(request),
    };
    let app = App::new(cli.global, &matches);
    let result = match cli.command {
        Some(command) => run(&app, command),
        None => terminal::open(&app),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => app.out.fail(error),
    }
}

fn parse() -> Result<(Cli, ArgMatches), clap::Error> {
    let matches = Cli::command().try_get_matches()?;
    Ok((Cli::from_arg_matches(&matches)?, matches))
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
        Command::Version => print_version(app),
    }
}

fn print_version(app: &App) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    let program = std::env::current_exe().unwrap_or_default();
    let data = serde_json::json!({ "version": version, "program": program.to_string_lossy() });
    app.out.done(&data, |_| format!("parlor {version}"))
}

/// The parser reports a request for either as an error.
fn print_help_or_version(request: clap::Error) -> ExitCode {
    // Only the whole command has the description of every argument.
    let described = Cli::whole().try_get_matches().err();
    _ = described.unwrap_or(request).print();
    ExitCode::SUCCESS
}

fn report_usage_error(error: &clap::Error) -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let message = error.render().to_string();
    let message = message.trim_start_matches("error: ").trim();
    if words.windows(2).any(|pair| pair == ["agent", "hook"]) {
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
