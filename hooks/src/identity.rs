//! Which node and session a command, a hook or an MCP call acts as.

use std::{env, path::PathBuf, sync::LazyLock};

use parlor_api::{
    Caller, Client, Home, NodeDir, Result, callers::Confinement, fail, sessions::Process,
};

use crate::{Harness, binding};

/// Set by Parlor for what it starts as an agent. `PARLOR_NODE` and `PARLOR_SESSION` are then that agent's,
/// whatever else was inherited or installed.
const APPOINTED: &str = "PARLOR_AGENT";

/// What the command line and Parlor's own variables asked for.
#[derive(Clone, Default)]
pub struct Asked {
    pub node: Option<String>,
    pub session: Option<String>,
    pub passphrase_file: Option<PathBuf>,
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn appointed(name: &str) -> Option<String> {
    variable(APPOINTED).and_then(|_| variable(name))
}

/// The spawned agent that this harness takes a turn for.
pub(crate) fn spawned_session() -> Option<String> {
    variable("PARLOR_SESSION").filter(|_| variable(APPOINTED).as_deref() == Some("spawned"))
}

fn sessions_in_variables() -> Vec<String> {
    Harness::all()
        .filter_map(|harness| variable(harness.session_variable()))
        .collect()
}

/// Whether a harness that names no session for its commands is around this process.
fn is_in_unnamed_session() -> bool {
    let mut markers = Harness::all().filter_map(|harness| harness.marker_variable());
    markers.any(|name| variable(name).is_some())
}

/// What the processes above this one confine it to, whatever its variables say.
fn confinement(home: &Home) -> Option<Confinement> {
    Confinement::of(home, std::process::id())
}

/// The session that a variable names, if the harness runs it, or else that harness's latest.
fn confined_session(home: &Home, confinement: &Confinement) -> Option<String> {
    let named = variable("PARLOR_SESSION")
        .into_iter()
        .chain(sessions_in_variables());
    let mut named = named.map(|id| binding::principal(home, id));
    named
        .find(|session| confinement.runs(session))
        .or_else(|| binding::session_in(home, confinement.process()))
}

/// The session of the agent that ran this command, where no process above it is marked.
fn surrounding_session(home: &Home) -> Option<String> {
    if let Some(session) = appointed("PARLOR_SESSION") {
        return Some(session);
    }
    let mut named: Vec<String> = sessions_in_variables()
        .into_iter()
        .map(|id| binding::principal(home, id))
        .collect();
    if named.len() == 1 && !is_in_unnamed_session() {
        return named.pop();
    }
    // Some harnesses name no session, and one that another started has the variables of both.
    let nearest = Process::ancestors().find_map(|process| binding::session_in(home, process));
    let node = |session: &str| binding::of_session(home, session).map(|bound| bound.node);
    // A harness may run several sessions at once, and then only its variable tells which this is.
    let sibling = nearest
        .as_ref()
        .filter(|nearest| !is_in_unnamed_session() && !named.contains(nearest));
    let sibling = sibling.and_then(|nearest| {
        named
            .iter()
            .find(|session| node(session) == node(nearest))
            .cloned()
    });
    sibling.or(nearest).or_else(|| named.pop())
}

/// Whether this process was started by an agent.
pub fn is_agent() -> bool {
    static IS_CONFINED: LazyLock<bool> =
        LazyLock::new(|| Home::locate().is_ok_and(|home| confinement(&home).is_some()));
    !sessions_in_variables().is_empty()
        || variable(APPOINTED).is_some()
        || is_in_unnamed_session()
        || *IS_CONFINED
}

/// Some disks ignore case, and there any spelling opens the same folder.
fn is_operators(node: &str) -> bool {
    node.eq_ignore_ascii_case(NodeDir::DEFAULT)
}

/// A caller in this process's folder.
pub fn caller(session: String, agent: bool) -> Caller {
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
    if is_operators(name) {
        fail!(
            Usage,
            "node `{name}` is the operator's own, and an agent never speaks as its operator. Give the harness \
             another, as in `parlor agent setup claude --node claude`."
        );
    }
    home.node(name)
}

impl Asked {
    /// The client for a command. A person's `default` node is made on first use.
    pub fn client(&self) -> Result<Client> {
        let (home, agent) = (Home::locate()?, is_agent());
        if agent && let Some(confinement) = confinement(&home) {
            return self.confined_client(&home, &confinement);
        }
        let surrounding = agent.then(|| surrounding_session(&home)).flatten();
        let session = self
            .session
            .as_deref()
            .or(surrounding.as_deref())
            .unwrap_or(Caller::TERMINAL);
        let dir = if agent {
            self.agents_node(&home, surrounding.as_deref().unwrap_or(session))?
        } else {
            home.node(self.node.as_deref().unwrap_or(NodeDir::DEFAULT))?
        };
        if !agent && dir.name == NodeDir::DEFAULT && !dir.exists() {
            dir.create_unasked()?;
        }
        Ok(self.client_for(dir, caller(session.to_owned(), agent)))
    }

    /// The daemon refuses a session that was asked for and is not the harness's.
    fn confined_client(&self, home: &Home, confinement: &Confinement) -> Result<Client> {
        let own = confined_session(home, confinement);
        // These variables may be the person's, which the harness was started with.
        let inherited_node = own
            .as_ref()
            .and_then(|session| binding::of_session(home, session)?.inherited);
        let typed_session = self
            .session
            .clone()
            .filter(|session| variable("PARLOR_SESSION").as_ref() != Some(session));
        if let Some(asked) = &self.node
            && (self.node != inherited_node || self.node != variable("PARLOR_NODE"))
        {
            confinement.require_node(asked)?;
        }
        let session = typed_session
            .or(own)
            .unwrap_or_else(|| Caller::TERMINAL.to_owned());
        Ok(self.client_for(home.node(confinement.node())?, caller(session, true)))
    }

    pub fn client_for(&self, dir: NodeDir, caller: Caller) -> Client {
        let mut client = Client::new(dir, caller);
        client.passphrase_file.clone_from(&self.passphrase_file);
        client
    }

    /// The node for a harness's sessions: the one that was asked for, or else the one named after it.
    pub fn harness_node(&self, home: &Home, harness: Harness) -> Result<NodeDir> {
        agents_own(
            home,
            &self
                .node_for_agents()
                .unwrap_or_else(|| harness.name().to_owned()),
        )
    }

    /// The node and session of an MCP call. `named` is the session, if the call gives it.
    pub fn tool_caller(
        &self,
        named: Option<String>,
        harness: Option<Process>,
    ) -> Result<(NodeDir, Caller)> {
        let home = Home::locate()?;
        // The variables come last, since a server keeps them when its harness moves on to another session.
        let principal = named.clone().map(|id| binding::principal(&home, id));
        // Codex gives a server none of its variables, so only this tells that it acts for a spawned agent.
        let acts_for = principal
            .as_ref()
            .filter(|_| principal != named)
            .and_then(|id| binding::of_session(&home, id));
        let session = spawned_session()
            .or(principal)
            .or_else(|| self.session.clone())
            .or_else(|| binding::session_in(&home, harness?))
            .or_else(|| sessions_in_variables().pop())
            .unwrap_or_else(|| format!("mcp-{}", std::process::id()));
        let inherited = confinement(&home)
            .filter(Confinement::is_nested)
            .map(|nested| nested.node().to_owned());
        let dir = match inherited
            .or(acts_for.map(|bound| bound.node))
            .or_else(|| self.node_for_agents())
        {
            Some(node) => agents_own(&home, &node)?,
            None => self.agents_node(&home, &session)?,
        };
        Ok((dir, caller(session, true)))
    }

    /// A person's `PARLOR_NODE=default` does not count as asking for it.
    fn node_for_agents(&self) -> Option<String> {
        let is_persons = |name: &String| {
            name == NodeDir::DEFAULT && variable("PARLOR_NODE").as_ref() == Some(name)
        };
        appointed("PARLOR_NODE")
            .or_else(|| self.node.clone())
            .filter(|name| !is_persons(name))
    }

    /// The node that the session's hook is bound to. It is never the person's by default.
    fn agents_node(&self, home: &Home, session: &str) -> Result<NodeDir> {
        let (bound, inherited) = match binding::of_session(home, session) {
            Some(bound) => (
                Some(bound.node),
                bound
                    .inherited
                    .filter(|name| variable("PARLOR_NODE").as_ref() == Some(name)),
            ),
            None => (
                variable("PARLOR_NODE").filter(|name| !is_operators(name)),
                None,
            ),
        };
        match (bound, &self.node) {
            (Some(bound), Some(asked)) if bound != *asked && self.node != inherited => {
                fail!(
                    Operator,
                    "this session acts as node `{bound}`, and only the operator may act as another."
                )
            }
            (Some(bound), _) => agents_own(home, &bound),
            (None, _) => fail!(
                Forbidden,
                "no hook has bound this agent's session to a node. Ask the operator to run `parlor agent setup \
                 HARNESS`, and to start a new session."
            ),
        }
    }
}
