//! tmux, 3.2 or later.

use std::{env, process::Command};

use parlor_api::{Result, fail, text::quote};
use serde::{Deserialize, Serialize};

use super::{create::Plan, output};

/// Set in each of its panes.
pub const PANE: &str = "TMUX_PANE";
/// A session's name cannot hold a colon.
const DESCRIBE: &str = "#{pane_id}:#{pid}:#{session_name}:#{socket_path}";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// It stays the same wherever in its server the pane is moved.
    pub id: String,
    pub session: String,
    socket: String,
    /// The next server on this socket gives out the same ids again.
    server: u32,
}

/// On the server that the operator's own `tmux` would use. `-u` keeps it from masking what is not ASCII.
fn tmux(words: &[&str]) -> Command {
    let mut command = Command::new("tmux");
    command.arg("-u").args(words);
    command
}

impl Place {
    /// The pane with this id, or the one that this runs in.
    pub fn find(id: Option<String>) -> Result<Self> {
        let id = id.or_else(|| env::var(PANE).ok()).unwrap_or_default();
        let Some(place) = Self::all(tmux(&[]))?
            .into_iter()
            .find(|place| place.id == id)
        else {
            fail!(
                NotFound,
                "tmux has no pane {}. `tmux list-panes -a` lists their ids.",
                quote(&id)
            )
        };
        Ok(place)
    }

    pub fn current(self) -> Option<Self> {
        let all = Self::all(tmux(&["-S", &self.socket])).ok()?;
        all.into_iter()
            .find(|now| now.id == self.id && now.server == self.server)
    }

    pub fn read(&self, full: bool) -> Result<String> {
        let from = if full { "-" } else { "0" };
        output(&mut tmux(&[
            "-S",
            &self.socket,
            "capture-pane",
            "-p",
            "-J",
            "-S",
            from,
            "-t",
            &self.id,
        ]))
    }

    fn all(mut tmux: Command) -> Result<Vec<Self>> {
        let parse = |line: &str| {
            let mut fields = line.splitn(4, ':').map(str::to_owned);
            let id = fields.next()?;
            let server = fields.next()?.parse().ok()?;
            Some(Self {
                id,
                server,
                session: fields.next()?,
                socket: fields.next()?,
            })
        };
        Ok(output(tmux.args(["list-panes", "-a", "-F", DESCRIBE]))?
            .lines()
            .filter_map(parse)
            .collect())
    }
}

pub fn has_session(session: &str) -> bool {
    output(&mut tmux(&["has-session", "-t", &format!("={session}")])).is_ok()
}

/// The client on the left, and the agents one above the other. Only this session's options are set.
pub fn create(session: &str, plans: &[Plan]) -> Result<()> {
    let mut command = tmux(&[]);
    let window = format!("={session}:");
    for (index, (name, words)) in plans.iter().enumerate() {
        match index {
            0 => command.args([
                "new-session",
                "-d",
                "-s",
                session,
                "-n",
                "parlor",
                "-x",
                "200",
                "-y",
                "50",
            ]),
            _ => command.args(["split-window", "-t", &window]),
        };
        // No shell sees these words, but tmux takes a semicolon at the end of one for the end of its command.
        command.args(words.iter().map(|word| {
            word.strip_suffix(';')
                .map_or(word.clone(), |rest| format!("{rest}\\;"))
        }));
        command.args([";", "set-option", "-p", "-t", &window, "@parlor", name, ";"]);
        // Else the panes would soon be too small to split.
        command.args(["select-layout", "-t", &window, "tiled", ";"]);
    }
    let options = [
        ("remain-on-exit", "failed"),
        ("main-pane-width", "50%"),
        ("pane-border-status", "top"),
        (
            "pane-border-format",
            " #{?@parlor,#{@parlor},#{pane_current_command}} ",
        ),
    ];
    for (option, value) in options {
        command.args(["set-option", "-w", "-t", &window, option, value, ";"]);
    }
    command.args(["set-option", "-t", &window, "mouse", "on", ";"]);
    command.args(["select-layout", "-t", &window, "main-vertical", ";"]);
    output(command.args(["select-pane", "-t", &format!("{window}.{{top-left}}")])).map(drop)
}

pub fn attach(session: &str) -> Command {
    let mut command = Command::new("tmux");
    command.args([
        if env::var_os(PANE).is_some() {
            "switch-client"
        } else {
            "attach"
        },
        "-t",
        session,
    ]);
    command
}
