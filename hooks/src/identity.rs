//! Which node and session a command acts as.

use std::{env, fs, path::PathBuf};

use parlor_crypto::Hash;
use parlor_node::{
    Home, NodeDir, Result,
    api::{Caller, Client},
    fail, write_atomically,
};

/// Where each harness puts its session's id for the commands that its agent runs.
const SESSION_VARIABLES: [&str; 4] =
    ["CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "OPENCODE_SESSION_ID", "GEMINI_SESSION_ID"];
/// Set, by a harness or for a spawned agent, wherever an agent and not a person is running commands.
const AGENT_VARIABLES: [&str; 2] = ["PARLOR_AGENT", "GEMINI_CLI"];

/// What the command line and Parlor's own variables asked for.
#[derive(Clone, Default)]
pub struct Asked {
    pub node: Option<String>,
    pub session: Option<String>,
    pub passphrase_file: Option<PathBuf>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn harness_session() -> Option<String> {
    SESSION_VARIABLES.into_iter().find_map(variable)
}

/// Whether this process was started by an agent.
pub fn is_agent() -> bool {
    harness_session().is_some() || AGENT_VARIABLES.into_iter().any(|name| variable(name).is_some())
}

/// A caller in this process's folder.
pub fn caller(session: String, agent: bool) -> Caller {
    let folder = env::current_dir().ok().filter(|folder| folder.to_str().is_some());
    Caller { session, agent, folder, room: variable("PARLOR_ROOM") }
}

impl Asked {
    /// The client for a command. A person's `default` node is made on first use.
    pub fn client(&self) -> Result<Client> {
        let (home, agent) = (Home::locate()?, is_agent());
        let session =
            self.session.clone().or_else(harness_session).unwrap_or_else(|| Caller::TERMINAL.to_owned());
        let dir = if agent {
            self.agents_node(&home, &session)?
        } else {
            home.node(self.node.as_deref().unwrap_or(NodeDir::DEFAULT))?
        };
        if !agent && dir.name == NodeDir::DEFAULT && !dir.exists() {
            dir.create(None)?;
        }
        Ok(self.client_for(dir, caller(session, agent)))
    }

    pub fn client_for(&self, dir: NodeDir, caller: Caller) -> Client {
        let mut client = Client::new(dir, caller);
        client.passphrase_file.clone_from(&self.passphrase_file);
        client
    }

    /// The node that the session's hook is bound to. It is never the person's by default.
    fn agents_node(&self, home: &Home, session: &str) -> Result<NodeDir> {
        let bound = fs::read_to_string(binding(home, harness_session().as_deref().unwrap_or(session))).ok();
        let bound = bound.or_else(|| variable("PARLOR_NODE").filter(|name| name != NodeDir::DEFAULT));
        match (bound, &self.node) {
            (Some(bound), Some(asked)) if bound != *asked => {
                fail!(
                    Operator,
                    "this session acts as node `{bound}`, and only the operator may act as another."
                )
            }
            (Some(bound), _) => home.node(&bound),
            (None, _) => fail!(
                Operator,
                "no hook has bound this agent's session to a node. The operator does that with `parlor agent setup`."
            ),
        }
    }
}

/// Has the commands of `session` act as `dir`.
pub fn bind(dir: &NodeDir, session: &str) -> Result<()> {
    let path = binding(&dir.home, session);
    if fs::read_to_string(&path).is_ok_and(|bound| bound == dir.name) {
        Ok(())
    } else {
        write_atomically(&path, dir.name.as_bytes())
    }
}

fn binding(home: &Home, session: &str) -> PathBuf {
    home.path().join("sessions").join(Hash::of(session.as_bytes()).to_string())
}
