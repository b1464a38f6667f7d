//! The agents of a node, as its daemon keeps them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Spec, Totals, process, retrying::with_retries, spawn::SHARED_NODE};
use crate::{
    Caller, Client, Code, DeliveryPosition, Explain, NodeDir, Result, fail,
    journals::{List, Save, StoredAgent},
    messages::Tail,
    reasons::AgentReason,
    text::{listed, quote},
};

#[derive(Clone)]
pub struct Agent {
    pub spec: Spec,
    pub totals: Totals,
    /// Reaches the node that it lives on.
    pub client: Client,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Idle,
    Working,
    /// Its process is gone, and nobody killed it.
    Stopped,
    Killed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Agent {
    /// One that is not recorded yet, and has done nothing.
    pub fn new(spec: Spec, client: Client) -> Self {
        Self {
            spec,
            totals: Totals::default(),
            client,
        }
    }

    pub fn pid(&self) -> Option<u32> {
        process::pid(&self.client.dir, &self.spec.agent_id)
    }

    pub fn status(&self) -> Status {
        match self.pid() {
            Some(_) if self.totals.in_turn => Status::Working,
            Some(_) => Status::Idle,
            None if self.spec.killed => Status::Killed,
            None => Status::Stopped,
        }
    }

    /// Starts it in the background, unless it is running.
    pub fn start(&self) -> Result<()> {
        if self.pid().is_some() {
            return Ok(());
        }
        match process::launch(self) {
            // Someone else has started it meanwhile.
            Err(error) if error.code == Code::Exists => Ok(()),
            started => started,
        }
    }

    /// The agent's own session, which can do nothing that is the operator's.
    pub fn session(&self) -> Client {
        let mut client = self.client.clone();
        client.caller = Caller {
            session: self.spec.agent_id.clone(),
            agent: true,
            folder: Some(self.spec.workspace.clone()),
            room: Some(self.spec.room().to_string()),
        };
        client
    }

    /// The terminal that the agent takes work from.
    pub(super) fn operator(&self) -> Result<Client> {
        let node = self.client.dir.home.node(&self.spec.operator.name)?;
        let mut client = self.client.for_node(node);
        client.caller.session = Caller::TERMINAL.to_owned();
        Ok(client)
    }

    /// Reads it again, as it is recorded now.
    pub fn reload(&mut self) -> Result<()> {
        let agents = with_retries(&mut self.client, on_node)?;
        let recorded = find(agents, &self.spec.agent_id)?;
        self.spec = recorded.spec;
        self.totals = recorded.totals;
        Ok(())
    }

    /// Changes the recorded spec, with no other change in between.
    pub fn update(&mut self, change: impl FnOnce(&mut Spec)) -> Result<()> {
        let _registry = process::lock_registry(&self.client.dir)?;
        self.reload()?;
        change(&mut self.spec);
        self.save()
    }

    /// Hold the registry's lock. Messages find an agent by its name, so no two that live share one.
    pub fn save(&mut self) -> Result<()> {
        if !self.spec.killed {
            check_name_is_free(&mut self.client, &self.spec.name, &self.spec.agent_id)?;
        }
        let spec =
            serde_json::to_string(&self.spec).explain(Code::Usage, "cannot record the agent")?;
        self.client.call(&Save {
            agent: self.spec.agent_id.clone(),
            spec,
        })
    }

    /// Those that were killed too.
    pub fn children(&self) -> Result<Vec<Self>> {
        let mut agents = on_node(&mut self.client.clone())?;
        agents.retain(|other| other.spec.is_child_of(&self.spec));
        Ok(agents)
    }

    pub fn living_children(&self) -> Result<Vec<Self>> {
        let mut children = self.children()?;
        children.retain(|child| !child.spec.killed);
        Ok(children)
    }

    fn from_stored(stored: StoredAgent, client: &Client) -> serde_json::Result<Self> {
        let mut agent = Self::new(serde_json::from_str(&stored.spec)?, client.clone());
        if let Some(totals) = stored.tally {
            agent.totals = serde_json::from_str(&totals)?;
        }
        Ok(agent)
    }
}

pub(super) fn check_name_is_free(client: &mut Client, name: &str, own_id: &str) -> Result<()> {
    let has_the_name = |Agent { spec, .. }: &Agent| {
        spec.agent_id != own_id && (spec.agent_id == name || (spec.name == name && !spec.killed))
    };
    if name == Caller::TERMINAL || on_node(client)?.iter().any(has_the_name) {
        fail!(
            Exists,
            "the name `{name}` is taken. Choose another, or kill the agent that has it."
        );
    }
    Ok(())
}

/// Oldest first.
pub fn on_node(client: &mut Client) -> Result<Vec<Agent>> {
    let mut agents = Vec::new();
    for stored in client.call(&List)? {
        let agent = Agent::from_stored(stored, client);
        agents.push(agent.explain(
            Code::Version,
            "a newer Parlor recorded an agent of this node",
        )?);
    }
    agents.sort_by_cached_key(|agent| (agent.spec.created, agent.spec.name.clone()));
    Ok(agents)
}

/// The acting node's agents. A person's own node has none, and sees those of every node of its home that
/// is neither locked nor detached.
pub fn visible(acting: &Client) -> Result<Vec<Agent>> {
    if acting.dir.name != NodeDir::DEFAULT {
        return on_node(&mut acting.clone());
    }
    let may_have_agents =
        |dir: &NodeDir| dir.name == SHARED_NODE || (process::has_agents(dir) && !dir.is_detached());
    let mut agents = Vec::new();
    for dir in acting.dir.home.nodes().into_iter().filter(may_have_agents) {
        match on_node(&mut acting.for_node(dir)) {
            Err(error) if error.code == Code::Locked => {}
            found => agents.extend(found?),
        }
    }
    Ok(agents)
}

/// By id, or by name: the one that lives, or else the one that was killed last.
pub fn find(agents: Vec<Agent>, name: &str) -> Result<Agent> {
    let is_living = |agent: &&Agent| !agent.spec.killed;
    let (mut matching, others): (Vec<Agent>, Vec<Agent>) = agents
        .into_iter()
        .partition(|agent| agent.spec.agent_id == name || agent.spec.name == name);
    matching.sort_by_key(|agent| (!agent.spec.killed, agent.totals.last_active));
    if matching.iter().filter(is_living).count() > 1 {
        let describe = |agent: &Agent| {
            format!(
                "{} on node `{}`",
                agent.spec.agent_id, agent.client.dir.name
            )
        };
        let candidates = listed(matching.iter().filter(is_living).map(describe));
        fail!(
            Ambiguous,
            "{} could be {candidates}. Give the id.",
            quote(name)
        );
    }
    let Some(agent) = matching.pop() else {
        let agents = others
            .iter()
            .filter(is_living)
            .map(|agent| agent.spec.name.clone())
            .collect();
        fail!(AgentReason::UnknownAgent {
            name: name.to_owned(),
            agents
        })
    };
    Ok(agent)
}

/// No message that the node can read now has a later position.
pub fn latest_position(client: &Client) -> Result<DeliveryPosition> {
    let mut position = None;
    let ended = client.clone().stream(
        &Tail {
            room: None,
            after: None,
        },
        |report| {
            position = Some(report.position);
            fail!(Failed, "the first report is enough")
        },
    );
    match position {
        Some(position) => Ok(position),
        None => ended.map(|()| DeliveryPosition::default()),
    }
}
