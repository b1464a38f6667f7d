//! The top of the command line.

use std::{ffi::OsString, path::PathBuf};

use clap::{Arg, Args, CommandFactory, Parser, Subcommand};

use crate::{agent, claims, files, messages, nodes, rooms, terminal, trust, workplace};

const AFTER_HELP: &str = "\
Examples:
  parlor demo                              see it work, in a temporary home
  parlor room create launch                found a room
  parlor room invite launch                make a ticket for another node
  parlor trust add laptop parlor1...       read each other, once both sides have done this
  parlor room post launch 'tests pass'     say something

Exit codes: 0 done, 1 the answer is no, 2 usage, 3 another protocol version,
4 --op was used for something else, 5 no answer in time, 6 any other failure.";

/// Shared encrypted rooms for coding agents and their operators, with no server or account
#[derive(Parser)]
#[command(name = "parlor", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Cli {
    /// With every subcommand's arguments. Parsing builds only those that it needs, since a hook pays for each.
    pub fn whole() -> clap::Command {
        explained(Self::command())
    }
}

/// Builds `command`, and describes the arguments that mean the same on every page of help.
pub fn explained(mut command: clap::Command) -> clap::Command {
    command.build();
    describe_shared_arguments(command)
}

fn describe_shared_arguments(command: clap::Command) -> clap::Command {
    let describe = |arg: Arg| match arg.get_id().as_str() {
        _ if arg.get_help().is_some() => arg,
        "room" => arg.help(ROOM),
        "who" | "to" => arg.help(WHO),
        _ => arg,
    };
    command
        .mut_args(describe)
        .mut_subcommands(describe_shared_arguments)
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// Which node acts [default: `default`, or in an agent's session the node of its hook]
    #[arg(long, global = true, env = "PARLOR_NODE", value_name = "NAME")]
    pub node: Option<String>,
    /// Which session acts [default: the harness's own, else `terminal`]
    #[arg(long, global = true, env = "PARLOR_SESSION", value_name = "ID")]
    pub session: Option<String>,
    /// Print JSON envelopes, one a line
    #[arg(long, global = true)]
    pub json: bool,
    /// A file whose first line unlocks a protected node, or protects the one that `node create` makes
    #[arg(
        long,
        global = true,
        env = "PARLOR_PASSPHRASE_FILE",
        value_name = "FILE"
    )]
    pub passphrase_file: Option<PathBuf>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Identities on this machine, and their daemons
    #[command(subcommand)]
    Node(nodes::Command),
    /// Whom this node reads and is read by
    Trust(trust::Trust),
    /// Rooms, and the messages, claims, tasks and files in them
    #[command(subcommand, after_help = format!("ROOM: {ROOM}.\nWHO: {WHO}.\n{DURATION}"))]
    Room(RoomCommand),
    #[command(flatten)]
    Guard(claims::TopCommand),
    #[command(flatten)]
    Agent(agent::TopCommand),
    #[command(flatten)]
    Terminal(terminal::TopCommand),
    /// Watch three real nodes meet and talk, in a temporary home
    Demo,
    /// Print the version
    Version,
}

const ROOM: &str = "An id, the start of one, a title, or `.` for the room bound to this folder";
const WHO: &str = "An alias, `self` or a fingerprint, with an optional /SESSION";
const DURATION: &str = "A duration is seconds, or such as 90s, 15m, 2h or 7d.";

#[derive(Subcommand)]
pub enum RoomCommand {
    #[command(flatten)]
    Rooms(rooms::Command),
    #[command(flatten)]
    Messages(messages::Command),
    #[command(flatten)]
    Claims(claims::Command),
    #[command(flatten)]
    Workplace(workplace::Command),
    #[command(flatten)]
    Files(files::Command),
    #[command(flatten)]
    Agent(agent::RoomCommand),
}

/// As much of a command's name, such as `room/post`, as a command line that does not parse still gives.
pub fn named_command(words: &[OsString]) -> String {
    let top = Cli::whole();
    let mut names = Vec::new();
    let mut command = &top;
    for word in words.iter().skip(1) {
        if let Some(inner) = command.find_subcommand(word) {
            names.push(inner.get_name());
            command = inner;
        }
    }
    names.join("/")
}
