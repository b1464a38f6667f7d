//! `parlor mux create`.

use std::{
    env, thread,
    time::{Duration, Instant},
};

use clap::Args;
use parlor_api::{
    Client, Home, Result, fail, rooms,
    text::{listed, shell_word},
};
use parlor_hooks::install::{on_path, this_program};
use parlor_sync::RoomId;
use serde_json::json;

use super::{
    Multiplexer, become_program,
    occupant::{Agent, Occupant, not_installed},
    panes::{self, Pane, Place},
    tmux, zellij,
};
use crate::app::App;

/// How long the panes have to start.
const START: Duration = Duration::from_secs(20);
/// A tmux server that is already running has an environment of its own, so these are passed on by hand.
const PASSED_ON: [&str; 2] = ["PATH", "PARLOR_LISTEN"];

#[derive(Args)]
pub struct Create {
    room: String,
    /// A pane for this harness, as the node named after it or as NODE
    #[arg(long = "agent", value_name = "HARNESS[=NODE]", required = true)]
    agents: Vec<Agent>,
    /// Which to use [default: the one that this runs in, else the one that is installed]
    #[arg(long)]
    with: Option<Multiplexer>,
    /// What to call the session [default: parlor- and the room's id]
    #[arg(long, value_parser = session_name)]
    name: Option<String>,
    /// Leave the session in the background
    #[arg(long)]
    detach: bool,
}

/// A pane to open: its name, and its command line. The client's comes first.
pub type Plan = (String, Vec<String>);

fn session_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_plain
        .then(|| name.to_owned())
        .ok_or("use letters, digits, `-` and `_`")
}

impl Create {
    pub fn run(self, app: &App) -> Result<()> {
        app.require_operator()?;
        let mut client = app.client()?;
        let room = client
            .call(&rooms::Status { room: self.room })?
            .summary
            .name;
        let with = choose_multiplexer(self.with)?;
        let plans = plan_panes(app, &client, &room, self.agents, with)?;
        let home = &client.dir.home;
        let session = self
            .name
            .unwrap_or_else(|| format!("parlor-{}", room.room.short()));
        let (exists, mut attach) = match with {
            Multiplexer::Tmux => (tmux::has_session(&session), tmux::attach(&session)),
            Multiplexer::Zellij => (zellij::has_session(&session), zellij::attach(&session)),
        };
        let line = as_shell_line(&attach);
        if exists {
            fail!(
                Exists,
                "session {session} is open already. Go to it with `{line}`, or give another --name."
            );
        }
        match with {
            Multiplexer::Tmux => tmux::create(&session, &plans)?,
            Multiplexer::Zellij => zellij::create(&session, &plans, &panes::folder(home))?,
        }
        let panes = started(home, &session, &plans, &line)?;
        if let Some(Pane {
            place: Place::Zellij(place),
            ..
        }) = panes.first()
        {
            place.settle();
        }
        // Zellij cannot be entered from inside itself.
        let nested = with == Multiplexer::Zellij && Multiplexer::around() == Some(with);
        if crate::terminal::is_interactive(app) && !self.detach && !nested {
            return Err(become_program(&mut attach));
        }
        app.out.done(
            &json!({ "session": session, "with": with.name(), "panes": panes }),
            |_| {
                format!(
                    "Opened {} for room {room}. Go there with: {line}",
                    listed(plans.into_iter().map(|(name, _)| name))
                )
            },
        )
    }
}

/// The one that was asked for, or else the one that this runs in, or else any that is installed.
fn choose_multiplexer(asked: Option<Multiplexer>) -> Result<Multiplexer> {
    let installed = || {
        Multiplexer::ALL
            .into_iter()
            .find(|with| on_path(with.name()).is_some())
    };
    let Some(with) = asked.or_else(Multiplexer::around).or_else(installed) else {
        fail!(
            NotFound,
            "neither tmux nor zellij is on the PATH. Install one of them."
        )
    };
    Ok(with)
}

/// The client's pane, and then one for each agent.
fn plan_panes(
    app: &App,
    client: &Client,
    room: &rooms::RoomName,
    agents: Vec<Agent>,
    with: Multiplexer,
) -> Result<Vec<Plan>> {
    let mut plans: Vec<Plan> = Vec::new();
    for agent in std::iter::once(None).chain(agents.into_iter().map(Some)) {
        let occupant = Occupant::check(app, &client.dir, room, agent)?;
        let name = occupant.name().to_owned();
        if let Some(harness) = occupant.harness
            && on_path(harness.name()).is_none()
        {
            return Err(not_installed(harness.name()));
        }
        if plans.iter().any(|(taken, _)| *taken == name) {
            fail!(
                Usage,
                "two panes would be node `{name}`. Give one another node, as in --agent HARNESS=NODE."
            );
        }
        plans.push((name, command_line(client, room.room, &occupant, with)?));
    }
    Ok(plans)
}

fn as_shell_line(command: &std::process::Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let quoted: Vec<String> = words
        .map(|word| shell_word(&word.to_string_lossy()).into_owned())
        .collect();
    quoted.join(" ")
}

fn command_line(
    client: &Client,
    room: RoomId,
    occupant: &Occupant,
    with: Multiplexer,
) -> Result<Vec<String>> {
    let mut words = vec![
        "env".to_owned(),
        format!("PARLOR_HOME={}", client.dir.home.path().display()),
    ];
    words.extend(
        PASSED_ON
            .iter()
            .filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?))),
    );
    let passphrase = client
        .passphrase_file
        .as_ref()
        .and_then(|file| std::path::absolute(file).ok());
    words.extend(passphrase.map(|file| format!("PARLOR_PASSPHRASE_FILE={}", file.display())));
    words.push(this_program()?.display().to_string());
    let bind = [
        "--node",
        &client.dir.name,
        "mux",
        "bind",
        &room.to_string(),
        "--run",
        "--with",
        with.name(),
    ];
    words.extend(bind.map(str::to_owned));
    words.extend(
        occupant
            .harness
            .map(|harness| format!("--agent={}={}", harness.name(), occupant.node.name)),
    );
    Ok(words)
}

/// Waits until each pane has bound itself.
fn started(home: &Home, session: &str, plans: &[Plan], attach: &str) -> Result<Vec<Pane>> {
    let deadline = Instant::now() + START;
    loop {
        let mut panes = panes::open(home);
        panes.retain(|pane| pane.place.session() == session);
        match plans
            .iter()
            .find(|(name, _)| panes.iter().all(|pane| pane.name != *name))
        {
            None => return Ok(panes),
            Some((name, _)) if Instant::now() > deadline => {
                fail!(
                    Timeout,
                    "pane `{name}` did not start, or has ended. See what it says with `{attach}`."
                )
            }
            Some(_) => thread::sleep(Duration::from_millis(50)),
        }
    }
}
