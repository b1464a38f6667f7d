//! The agents of a node, as its daemon keeps them.

use std::{fmt, thread, time::Duration};

use parlor_api::{
    Caller, Client, Code, DeliveryPosition, Error, Explain, NodeDir, Result, fail,
    journals::{Kept, List, Save},
    messages::Tail,
    text::{listed, quote},
};
use serde::Serialize;

use crate::{Spec, Tally, process, spawn::SHARED_NODE};

#[derive(Clone)]
pub struct Agent {
    pub spec: Spec,
    pub tally: Tally,
    /// Reaches the node that it lives on.
    pub client: Client,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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
    pub fn pid(&self) -> Option<u32> {
        process::pid(&self.client.dir, &self.spec.agent_id)
    }

    pub fn status(&self) -> Status {
        match self.pid() {
            Some(_) if self.tally.in_turn => Status::Working,
            Some(_) => Status::Idle,
            None if self.spec.killed => Status::Killed,
            None => Status::Stopped,
        }
    }

    /// The agent's own session, which can do nothing that is the operator's.
    pub(crate) fn session(&self) -> Client {
        let Spec {
            agent_id,
            workspace,
            ..
        } = &self.spec;
        let mut client = self.client.clone();
        client.caller = Caller {
            session: agent_id.clone(),
            agent: true,
            folder: Some(workspace.clone()),
            room: Some(self.spec.room().to_string()),
        };
        client
    }

    /// The same agent as it is recorded now.
    pub(crate) fn reload(&mut self) -> Result<()> {
        let found = find(
            persistently(&mut self.client, on_node)?,
            &self.spec.agent_id,
        )?;
        (self.spec, self.tally) = (found.spec, found.tally);
        Ok(())
    }

    /// Changes the recorded spec, with no other change in between.
    pub(crate) fn update(&mut self, change: impl FnOnce(&mut Spec)) -> Result<()> {
        let _alone = process::lock_registry(&self.client.dir)?;
        self.reload()?;
        change(&mut self.spec);
        self.save()
    }

    /// Hold the registry's lock. Messages find an agent by its name, so no two that live share one.
    pub(crate) fn save(&mut self) -> Result<()> {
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

    pub(crate) fn children(&self) -> Result<Vec<Self>> {
        let mut agents = on_node(&mut self.client.clone())?;
        agents.retain(|other| other.spec.parent.as_ref() == Some(&self.spec.agent_id));
        Ok(agents)
    }
}

pub(crate) fn check_name_is_free(client: &mut Client, name: &str, own_id: &str) -> Result<()> {
    let clashes = |Agent { spec, .. }: &Agent| {
        spec.agent_id != own_id && (spec.agent_id == name || (spec.name == name && !spec.killed))
    };
    if name == Caller::TERMINAL || on_node(client)?.iter().any(clashes) {
        fail!(
            Exists,
            "the name `{name}` is taken. Choose another, or kill the agent that has it."
        );
    }
    Ok(())
}

/// Oldest first.
pub(crate) fn on_node(client: &mut Client) -> Result<Vec<Agent>> {
    let kept = client.call(&List)?;
    let read = |Kept { spec, tally }| {
        let tally = tally
            .as_deref()
            .map(serde_json::from_str)
            .transpose()?
            .unwrap_or_default();
        serde_json::Result::Ok(Agent {
            spec: serde_json::from_str(&spec)?,
            tally,
            client: client.clone(),
        })
    };
    let agents: Result<Vec<Agent>, _> = kept.into_iter().map(read).collect();
    let mut agents = agents.explain(
        Code::Version,
        "a newer Parlor recorded an agent of this node",
    )?;
    agents.sort_by_cached_key(|agent| (agent.spec.created, agent.spec.name.clone()));
    Ok(agents)
}

/// The acting node's agents. A person's own node has none, and sees those of every node of its home that
/// is neither locked nor detached.
pub fn visible(acting: &Client) -> Result<Vec<Agent>> {
    if acting.dir.name != NodeDir::DEFAULT {
        return on_node(&mut acting.clone());
    }
    let is_wanted =
        |dir: &NodeDir| dir.name == SHARED_NODE || (process::has_agents(dir) && !dir.is_detached());
    let mut agents = Vec::new();
    for dir in acting.dir.home.nodes().into_iter().filter(is_wanted) {
        match on_node(&mut beside(acting, dir)) {
            Err(error) if error.code == Code::Locked => {}
            found => agents.extend(found?),
        }
    }
    Ok(agents)
}

/// A client for another node of the same home.
pub(crate) fn beside(client: &Client, dir: NodeDir) -> Client {
    let mut other = client.clone();
    other.dir = dir;
    other
}

/// By id, or by name: the one that lives, or else the one that was killed last.
pub fn find(mut agents: Vec<Agent>, name: &str) -> Result<Agent> {
    let names = listed(
        agents
            .iter()
            .filter(|agent| !agent.spec.killed)
            .map(|agent| agent.spec.name.clone()),
    );
    agents.retain(|agent| agent.spec.agent_id == name || agent.spec.name == name);
    agents.sort_by_key(|agent| (!agent.spec.killed, agent.tally.last_active));
    let living: Vec<&Agent> = agents.iter().filter(|agent| !agent.spec.killed).collect();
    if living.len() > 1 {
        let each = living.iter().map(|agent| {
            format!(
                "{} on node `{}`",
                agent.spec.agent_id, agent.client.dir.name
            )
        });
        fail!(
            Ambiguous,
            "{} could be {}. Give the id.",
            quote(name),
            listed(each)
        );
    }
    let Some(agent) = agents.pop() else {
        fail!(
            NotFound,
            "there is no agent {}. The agents: {names}. For one on a node that is locked or detached, add --node.",
            quote(name)
        )
    };
    Ok(agent)
}

/// No message that the node can read now has a later mark.
pub(crate) fn mark(client: &Client) -> Result<DeliveryPosition> {
    let mut mark = None;
    let ended = client.clone().stream(
        &Tail {
            room: None,
            after: None,
        },
        |tailed| {
            mark = Some(tailed.mark);
            fail!(Failed, "the first report is enough")
        },
    );
    mark.map_or_else(|| ended.map(|()| DeliveryPosition::default()), Ok)
}

/// Makes a call that is safe to repeat, across a crash or an upgrade of the daemon. An agent's clients
/// start no daemon by themselves, so that one which the operator detached stays so.
pub(crate) fn persistently<T>(
    client: &mut Client,
    mut call: impl FnMut(&mut Client) -> Result<T>,
) -> Result<T> {
    for pause in [20, 200, 2000] {
        match call(client) {
            Err(error) if error.code == Code::Unreachable => {
                thread::sleep(Duration::from_millis(pause))
            }
            result => return result,
        }
        revive(client)?;
    }
    call(client)
}

/// Keeps a call that never ends going, and returns why it could not.
pub(crate) fn across_restarts(
    client: &mut Client,
    mut follow: impl FnMut(&mut Client) -> Result<()>,
) -> Error {
    loop {
        if let Some(error) = follow(client)
            .err()
            .filter(|error| error.code != Code::Unreachable)
        {
            return error;
        }
        // Time for whoever stopped the daemon to start it again.
        thread::sleep(Duration::from_millis(200));
        if let Err(error) = revive(client) {
            return error;
        }
    }
}

fn revive(client: &Client) -> Result<()> {
    if client.dir.is_detached() {
        fail!(Unreachable, "node `{}` was detached.", client.dir.name);
    }
    let mut starting = client.clone();
    starting.starts = true;
    starting.call(&parlor_api::nodes::Status).map(drop)
}
