//! `parlor mux`: the client and the agents side by side, in tmux or zellij.
//!
//! `create` only lays out panes. Each runs `mux bind --run`, which records where it is and then becomes
//! the client or the harness, so a pane made by hand is no different from one made here.

use parlor_platform::{children::Launch, this_process};
mod create;
mod occupant;
mod panes;
mod tmux;
mod zellij;

use std::{
    io::ErrorKind,
    process::{self, Stdio},
};

use clap::{Subcommand, ValueEnum};
use occupant::{Agent, Occupant};
pub use panes::names as pane_names;
use panes::{Pane, Place};
use parlor_api as api;
use parlor_api::{Code, Error, Result, fail, rooms, text::shell_word};
use serde_json::json;

use crate::{app::App, output::document, table::table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open a session with the client and a pane for each agent
    #[command(
        after_help = "Each agent's node must be in the room already: see `parlor agent setup`.\n\n\
        Example:\n  parlor mux create launch --agent claude --agent codex --agent claude=reviewer"
    )]
    Create(create::Create),
    /// List the panes that are bound and still open
    List,
    /// Print what a pane shows
    #[command(after_help = "Example:\n  parlor mux read claude")]
    Read {
        /// Its name in `mux list`, as ROOM/NAME if several rooms have one
        pane: String,
        /// Also what has scrolled out of it
        #[arg(long)]
        full: bool,
    },
    /// Bind the pane that this runs in, for one that was made by hand or moved
    #[command(
        after_help = "Examples:\n  parlor mux bind launch --agent claude --run\n  \
        parlor mux bind launch --agent codex --pane %4"
    )]
    Bind {
        room: String,
        /// Whose pane it is [default: the client's]
        #[arg(long, value_name = "HARNESS[=NODE]")]
        agent: Option<Agent>,
        /// Bind this tmux pane instead, such as %4
        #[arg(long = "pane", value_name = "ID", conflicts_with_all = ["run", "with"])]
        target: Option<String>,
        /// Then start the harness, or the client, here
        #[arg(long)]
        run: bool,
        /// Which is meant, where one runs inside the other
        #[arg(long)]
        with: Option<Multiplexer>,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Multiplexer {
    Tmux,
    Zellij,
}

impl Multiplexer {
    const ALL: [Self; 2] = [Self::Tmux, Self::Zellij];

    fn name(self) -> &'static str {
        if self == Self::Tmux { "tmux" } else { "zellij" }
    }

    /// The one that this command runs in.
    fn around() -> Option<Self> {
        let known = [(zellij::PANE, Self::Zellij), (tmux::PANE, Self::Tmux)];
        known
            .into_iter()
            .find(|(variable, _)| std::env::var_os(variable).is_some())
            .map(|(_, around)| around)
    }
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Create(create) => create.run(app),
            Self::List => list(app),
            Self::Read { pane, full } => read(app, &pane, full),
            Self::Bind {
                room,
                agent,
                target,
                run,
                with,
            } => {
                app.require_operator()?;
                // Once this command has become the pane's program, the pane lasts as long as it does.
                let process = if run {
                    process::id()
                } else {
                    this_process::parent_id()
                };
                let place = match (target, with.or_else(Multiplexer::around)) {
                    (target @ Some(_), _) | (target, Some(Multiplexer::Tmux)) => {
                        Place::Tmux(tmux::Place::find(target)?)
                    }
                    (None, Some(Multiplexer::Zellij)) => {
                        Place::Zellij(zellij::Place::here(process)?)
                    }
                    (None, None) => fail!(
                        Usage,
                        "this is not a pane. Run it in tmux or zellij, or name a tmux pane with --pane."
                    ),
                };
                bind(app, room, agent, place, run)
            }
        }
    }
}

fn bind(app: &App, room: String, agent: Option<Agent>, place: Place, run: bool) -> Result<()> {
    let mut client = app.client()?;
    let room = client.call(&rooms::Status { room })?.summary.name;
    let occupant = Occupant::check(app, &client.dir, &room, agent)?;
    let pane = Pane {
        name: occupant.name().to_owned(),
        room: room.room,
        node: occupant.node.name.clone(),
        place,
    };
    pane.record(&client.dir.home)?;
    if run {
        return Err(become_program(&mut occupant.program(room.room)?));
    }
    app.out.done(&pane, |pane| {
        format!("Bound {} as `{}` of room {room}.", pane.place, pane.name)
    })
}

fn list(app: &App) -> Result<()> {
    let mut client = app.client()?;
    let panes = panes::open(&client.dir.home);
    // Titles are not on disk, so only a daemon has them.
    let rooms = client
        .call(&rooms::List { all: true })
        .map(|found| found.rooms)
        .unwrap_or_default();
    let row = |pane: &Pane| {
        let title = rooms
            .iter()
            .find(|room| room.name.room == pane.room)
            .map(|room| room.name.to_string());
        [
            pane.name.clone(),
            title.unwrap_or_else(|| pane.room.short()),
            pane.node.clone(),
            pane.place.to_string(),
        ]
    };
    app.out
        .done(&json!({ "panes": panes }), |_| match panes.len() {
            0 => "No panes. Open some with `parlor mux create ROOM --agent claude`.".to_owned(),
            _ => table(["PANE", "ROOM", "NODE", "WHERE"], panes.iter().map(row)),
        })
}

fn read(app: &App, name: &str, full: bool) -> Result<()> {
    let mut client = app.client()?;
    let (room, name) = name
        .rsplit_once('/')
        .map_or((None, name), |(room, name)| (Some(room.to_owned()), name));
    let room = room
        .map(|room| client.call(&rooms::Status { room }))
        .transpose()?;
    let pane = panes::find(
        &client.dir.home,
        room.map(|room| room.summary.name.room),
        name,
    )?;
    // Another node's screen shows what only that node was trusted to read.
    if client.caller.agent && pane.node != client.dir.name {
        return Err(api::operator_only());
    }
    let text = pane.place.read(full)?;
    let text = text.trim_end();
    app.out
        .done(&json!({ "pane": pane, "text": text }), |_| document(text))
}

/// Runs a multiplexer's command, and returns what it printed.
fn output(command: &mut process::Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| cannot_run(command, &cause))?;
    if !output.status.success() {
        let program = command.get_program().display();
        let said = [output.stderr, output.stdout].concat();
        fail!(
            Failed,
            "{program} says: {}",
            String::from_utf8_lossy(&said).trim()
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Returns only if this process could not be replaced.
fn become_program(command: &mut process::Command) -> Error {
    let cause = command.replace_this_process();
    cannot_run(command, &cause)
}

fn cannot_run(command: &process::Command, cause: &std::io::Error) -> Error {
    let program = command.get_program().to_string_lossy();
    match cause.kind() {
        ErrorKind::NotFound => occupant::not_installed(&program),
        _ => Code::Failed.error(format_args!(
            "cannot run {}: {cause}.",
            shell_word(&program)
        )),
    }
}
