//! Which node and session a command, a hook or an MCP call acts as.

mod environment;

use std::{env, path::PathBuf};

pub use environment::is_agent;
pub(crate) use environment::{spawned_session, variable};
use environment::{variable_is, variable_set_by_parlor};
use parlor_api::{
    Caller, Client, Home, NodeDir, Result, callers::Confinement, fail, reasons::SessionReason,
    sessions::Process,
};

use crate::{
    Harness,
    session_files::{self, SessionNode},
};

/// What the command line and Parlor's own variables asked for.
#[derive(Clone, Default)]
pub struct Asked {
    pub node: Option<String>,
    pub session: Option<String>,
    pub passphrase_file: Option<PathBuf>,
}

/// A caller in this process's folder.
pub fn caller(session: String, agent: bool) -> Caller {
    // A call is JSON, which cannot hold a path that is not UTF-8.
    let folder = env::current_dir()
        .ok()
        .filter(|folder| folder.to_str().is_some());
    Caller {
        session,
        agent,
        folder,
        room: variable("PARLOR_ROOM"),
    }
}

/// The node called `name`, for an agent to act as.
pub fn agents_own(home: &Home, name: &str) -> Result<NodeDir> {
    if is_operators_node(name) {
        fail!(SessionReason::OperatorsNode {
            node: name.to_owned()
        });
    }
    home.node(name)
}

/// Some disks ignore case, and there any spelling opens the same folder.
fn is_operators_node(name: &str) -> bool {
    name.eq_ignore_ascii_case(NodeDir::DEFAULT)
}

/// Whether `node` is only the `PARLOR_NODE` that the session's harness was started with. That was a person's
/// choice, so the agent has not asked for it.
fn is_inherited(node: &str, session: &SessionNode) -> bool {
    session.inherited.as_deref() == Some(node) && variable_is("PARLOR_NODE", node)
}

impl Asked {
    /// The client for a command.
    pub fn client(&self) -> Result<Client> {
        let home = Home::locate()?;
        if !is_agent() {
            return self.operators_client(&home);
        }
        match environment::confinement(&home) {
            Some(confinement) => self.confined_client(&home, &confinement),
            None => self.unconfined_agents_client(&home),
        }
    }

    /// A person's `default` node is made on first use.
    fn operators_client(&self, home: &Home) -> Result<Client> {
        let dir = home.node(self.node.as_deref().unwrap_or(NodeDir::DEFAULT))?;
        if dir.name == NodeDir::DEFAULT && !dir.exists() {
            dir.create_unasked()?;
        }
        let session = self.session.as_deref().unwrap_or(Caller::TERMINAL);
        Ok(self.client_for(dir, caller(session.to_owned(), false)))
    }

    /// The daemon refuses a session that was asked for and is not the harness's.
    fn confined_client(&self, home: &Home, confinement: &Confinement) -> Result<Client> {
        let own_session = environment::confined_session(home, confinement);
        if let Some(node) = &self.node {
            let recorded = own_session
                .as_ref()
                .and_then(|session| session_files::node_of(home, session));
            if !recorded.is_some_and(|recorded| is_inherited(node, &recorded)) {
                confinement.require_node(node)?;
            }
        }
        // The variable may be the person's, which the harness was started with.
        let typed_session = self
            .session
            .clone()
            .filter(|session| !variable_is("PARLOR_SESSION", session));
        let session = typed_session
            .or(own_session)
            .unwrap_or_else(|| Caller::TERMINAL.to_owned());
        Ok(self.client_for(home.node(confinement.node())?, caller(session, true)))
    }

    fn unconfined_agents_client(&self, home: &Home) -> Result<Client> {
        let own_session = environment::unconfined_session(home);
        let session = self
            .session
            .as_deref()
            .or(own_session.as_deref())
            .unwrap_or(Caller::TERMINAL);
        // Asking for another session does not lead to that session's node.
        let dir = self.node_of_session(home, own_session.as_deref().unwrap_or(session))?;
        Ok(self.client_for(dir, caller(session.to_owned(), true)))
    }

    pub fn client_for(&self, dir: NodeDir, caller: Caller) -> Client {
        let mut client = Client::new(dir, caller);
        client.passphrase_file.clone_from(&self.passphrase_file);
        client
    }

    /// The node for a harness's sessions: the one that was asked for, or else the one named after it.
    pub fn harness_node(&self, home: &Home, harness: Harness) -> Result<NodeDir> {
        let asked = self.node_for_agents();
        agents_own(home, asked.as_deref().unwrap_or(harness.name()))
    }

    /// The node and session of an MCP call. `named` is the session, if the call gives it.
    pub fn tool_caller(
        &self,
        named: Option<String>,
        harness: Option<Process>,
    ) -> Result<(NodeDir, Caller)> {
        let home = Home::locate()?;
        let main_session = named
            .clone()
            .map(|id| session_files::main_session(&home, id));
        // Codex gives a server none of its variables, so only this tells that it acts for a spawned agent.
        let node_of_parent = match &main_session {
            Some(parent) if main_session != named => session_files::node_of(&home, parent),
            _ => None,
        };
        // The variables come last, since a server keeps them when its harness moves on to another session.
        let session = spawned_session()
            .or(main_session)
            .or_else(|| self.session.clone())
            .or_else(|| session_files::latest_session(&home, harness?))
            .or_else(|| environment::sessions_in_variables().pop())
            .unwrap_or_else(|| format!("mcp-{}", std::process::id()));
        let node_of_outer_agent = environment::confinement(&home)
            .filter(Confinement::is_nested)
            .map(|nested| nested.node().to_owned());
        let node = node_of_outer_agent
            .or(node_of_parent.map(|found| found.node))
            .or_else(|| self.node_for_agents());
        let dir = match node {
            Some(node) => agents_own(&home, &node)?,
            None => self.node_of_session(&home, &session)?,
        };
        Ok((dir, caller(session, true)))
    }

    /// A person's `PARLOR_NODE=default` does not count as asking for it.
    fn node_for_agents(&self) -> Option<String> {
        let node = variable_set_by_parlor("PARLOR_NODE").or_else(|| self.node.clone())?;
        let is_persons = node == NodeDir::DEFAULT && variable_is("PARLOR_NODE", &node);
        (!is_persons).then_some(node)
    }

    /// The node that the session's hook has recorded. It is never the person's by default.
    fn node_of_session(&self, home: &Home, session: &str) -> Result<NodeDir> {
        let Some(recorded) = session_files::node_of(home, session).or_else(node_in_variable) else {
            fail!(SessionReason::NotBoundToNode)
        };
        if let Some(asked) = &self.node
            && *asked != recorded.node
            && !is_inherited(asked, &recorded)
        {
            fail!(
                Operator,
                "this session acts as node `{}`, and only the operator may act as another.",
                recorded.node
            );
        }
        agents_own(home, &recorded.node)
    }
}

/// For a session that no hook has recorded.
fn node_in_variable() -> Option<SessionNode> {
    let node = variable("PARLOR_NODE").filter(|name| !is_operators_node(name))?;
    Some(SessionNode {
        node,
        inherited: None,
    })
}
