//! `parlor session` and `parlor room ping`.

use std::time::Duration;

use clap::Subcommand;
use parlor_api::{
    Result,
    sessions::{Activity, List, Ping, Pong, Rename, SessionView},
    text::{count, quote},
};
use parlor_hooks::Harness;

use crate::{app::App, input, table::table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List this node's live sessions
    List {
        /// Also those that have ended
        #[arg(long)]
        all: bool,
    },
    /// Rename this session, which is called `repo@branch` until then
    #[command(after_help = "Example:\n  parlor session name reviewer --node claude --session ID")]
    Name { name: String },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum RoomCommand {
    /// Ask a member's daemon which of its sessions are alive. It wakes no model
    Ping {
        room: String,
        who: String,
        /// How long to wait for the answer
        #[arg(long, default_value = "3s", value_parser = input::duration)]
        timeout: Duration,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::List { all } => app.answer(&List { all }, |found| match &found.sessions[..] {
                [] => "This node has no live session. A harness's are on its own node: try `--node claude`."
                    .to_owned(),
                sessions => listing(sessions),
            }),
            Self::Name { name } => app.answer(&Rename { name }, |session| {
                format!("Session {} is now called {}.", quote(&session.id), quote(&session.name))
            }),
        }
    }
}

impl RoomCommand {
    pub fn run(self, app: &App) -> Result<()> {
        let Self::Ping { room, who, timeout } = self;
        app.answer(&Ping { room, who, timeout }, describe_pong)
    }
}

fn describe_pong(pong: &Pong) -> String {
    let sessions = &pong.sessions;
    let unknown = sessions
        .iter()
        .filter(|session| session.state == Activity::Unknown)
        .count();
    let live = count(sessions.len() - unknown, "live session");
    let mut text = format!(
        "{} answered in {:.1} ms, and has {live} in this room",
        pong.who, pong.round_trip_ms
    );
    if unknown > 0 {
        text += &format!(", and {unknown} that may have ended");
    }
    text.push('.');
    if !sessions.is_empty() {
        text += &format!("\n{}", listing(sessions));
    }
    text
}

fn listing(sessions: &[SessionView]) -> String {
    let row = |session: &SessionView| {
        [
            session.name.clone(),
            session.harness.clone().unwrap_or("-".to_owned()),
            session.state.to_string(),
            session.last_active.relative(),
            session.id.clone(),
            whether_it_wakes(session),
        ]
    };
    table(
        ["SESSION", "HARNESS", "STATE", "ACTIVE", "ID", "WAKES"],
        sessions.iter().map(row),
    )
}

fn whether_it_wakes(session: &SessionView) -> String {
    if session.wakes {
        return "yes".to_owned();
    }
    match session.harness.as_deref().map(str::parse::<Harness>) {
        Some(Ok(harness)) if session.state != Activity::Ended => {
            format!("no: {}", harness.why_not_woken())
        }
        _ => "no".to_owned(),
    }
}
