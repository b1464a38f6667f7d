//! What runs in a pane, and as which node.

use std::{process::Command, str::FromStr};

use parlor_api::{Caller, Code, Error, NodeDir, Result, fail, rooms, rooms::RoomName};
use parlor_hooks::{
    Harness,
    install::{Settings, this_program},
};
use parlor_sync::RoomId;

use crate::app::App;

/// What the pane of the terminal client is called. An agent's is called after its node.
const CLIENT: &str = "client";

/// `HARNESS[=NODE]`.
#[derive(Clone)]
pub struct Agent {
    harness: Harness,
    node: String,
}

impl FromStr for Agent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (harness, node) = text.split_once('=').unwrap_or((text, text));
        Ok(Self {
            harness: harness.parse()?,
            node: node.to_owned(),
        })
    }
}

pub struct Occupant {
    /// None for the client.
    pub harness: Option<Harness>,
    pub node: NodeDir,
}

impl Occupant {
    /// An agent must have a node of its own that is in the room: a pane admits nobody and adds no trust.
    pub fn check(
        app: &App,
        operator: &NodeDir,
        room: &RoomName,
        agent: Option<Agent>,
    ) -> Result<Self> {
        let Some(Agent { harness, node }) = agent else {
            return Ok(Self {
                harness: None,
                node: operator.clone(),
            });
        };
        let dir = operator.home.node(&node)?;
        let program = harness.name();
        if [operator.name.as_str(), NodeDir::DEFAULT, CLIENT].contains(&node.as_str()) {
            fail!(
                Usage,
                "`{node}` is the operator's own. Give the agent another node, as in --agent {program}=builder."
            );
        }
        let mut client = app.asked.client_for(dir.clone(), Caller::terminal());
        let rooms = if dir.exists() {
            client.call(&rooms::List { all: false })?.rooms
        } else {
            Vec::new()
        };
        if rooms.iter().all(|joined| joined.name.room != room.room) {
            fail!(
                NotFound,
                "node `{node}` is not in room {room}. {} Or name a node that is in it, as in --agent {program}=NODE.",
                admission(harness, operator, &dir, room.room)
            );
        }
        Ok(Self {
            harness: Some(harness),
            node: dir,
        })
    }

    pub fn name(&self) -> &str {
        if self.harness.is_some() {
            &self.node.name
        } else {
            CLIENT
        }
    }

    /// The harness is given no option that concerns its permissions.
    pub fn program(&self, room: RoomId) -> Result<Command> {
        let Some(harness) = self.harness else {
            let mut client = Command::new(this_program()?);
            client.args(["--node", &self.node.name, "tui", &room.to_string()]);
            return Ok(client);
        };
        let mut command = Command::new(harness.name());
        // With PARLOR_AGENT, the node named here outranks the one in the harness's installed hook.
        command
            .env("PARLOR_AGENT", "1")
            .env("PARLOR_NODE", &self.node.name)
            .env_remove("PARLOR_SESSION");
        command.env("PARLOR_ROOM", room.to_string());
        command.args(harness.pane_arguments());
        Ok(command)
    }
}

/// How `node` gets into `room`. `agent setup` serves only for the harness's own node: with another it would
/// move every session of the harness there.
fn admission(harness: Harness, operator: &NodeDir, node: &NodeDir, room: RoomId) -> String {
    let program = harness.name();
    let room = room.short();
    let installed = Settings::locate(harness)
        .and_then(|settings| settings.installed())
        .ok()
        .flatten();
    if installed.as_ref().map_or(program, |launch| &launch.node) == node.name {
        return format!("Run `parlor agent setup {program} --room {room}`.");
    }
    let create = if node.exists() {
        String::new()
    } else {
        format!("`parlor node create {}`, then ", node.name)
    };
    format!(
        "Run {create}`{} room invite {room} | {} room join -`, and add the trust that it names.",
        operator.command(),
        node.command()
    )
}

pub fn not_installed(program: &str) -> Error {
    Code::NotFound.error(format_args!(
        "`{program}` is not on the PATH. Install it first."
    ))
}
