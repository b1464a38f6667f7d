//! The workflow that makes an agent: checking what the operator asked for, and finding it a node and a room.

use std::{path::PathBuf, time::Duration};

use parlor_crypto::Fingerprint;
use parlor_sync::{Agreement, Role};

use super::{
    Agent, Engine, JoinedRoom, Limits, Member, Mode, OVERSEER, Permissions, Spec, check_word,
    process, registry,
};
use crate::{
    Caller, Client, Code, Explain, NodeDir, Result, Who, fail, nodes,
    reasons::AgentReason,
    rooms::{self, RoomName},
    time::Time,
    trust,
    workflows::{
        joining::join_through,
        trusting::{NeighbourTrust, trust_neighbour},
    },
};

/// Where a person's agents live, since none may act as the person.
pub(super) const SHARED_NODE: &str = "agents";
/// How long a proactive agent rests, unless the operator says.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(15 * 60);

pub struct SpawnOptions {
    pub name: Option<String>,
    pub role: String,
    pub system_prompt: Option<String>,
    pub exec_mode: Option<Mode>,
    pub every: Option<Duration>,
    pub engine: Engine,
    pub workspace: PathBuf,
    pub permissions: Permissions,
    pub limits: Limits,
    /// By default, a new room between the agent and its operator.
    pub room: Option<String>,
    pub accept_from: Vec<String>,
}

/// What else was changed, or is still to do, that the operator should hear of.
pub type Notify<'a> = &'a dyn Fn(&str);

/// Records a new agent, and does not start it.
pub fn create(acting: &Client, options: SpawnOptions, notify: Notify) -> Result<Agent> {
    let mut operator = acting.clone();
    operator.caller.session = Caller::TERMINAL.to_owned();
    let mut spec = options.to_spec(&mut operator)?;
    let named_room = options
        .room
        .map(|room| room_name(&mut operator, room))
        .transpose()?;

    let mut node = node_for_agents(&operator)?;
    let _registry = process::lock_registry(&node.dir)?;
    registry::check_name_is_free(&mut node, &spec.name, &spec.agent_id)?;
    trust_each_other(&mut operator, &mut node, notify)?;
    spec.accept_from = accepted_senders(&mut operator, &mut node, &options.accept_from)?;
    let room = match named_room {
        Some(room) => room,
        None => create_private_room(&mut operator, &spec.name)?,
    };
    // Its session needs a room before it can be checked in that room.
    spec.rooms = vec![JoinedRoom {
        room: room.room,
        since: registry::latest_position(&node)?,
    }];
    let mut agent = Agent::new(spec, node);
    agent.spec.rooms = vec![enter_room(&mut operator, &agent, &room, notify)?];
    agent.save()?;
    Ok(agent)
}

/// Has the agent take work in another room too, and also from `accept_from`.
pub fn join(
    agent: &mut Agent,
    room: String,
    accept_from: &[String],
    notify: Notify,
) -> Result<RoomName> {
    if agent.spec.parent.is_some() {
        fail!(
            Forbidden,
            "a child works only in the room that its overseer spawned it in. Join the overseer."
        );
    }
    let mut operator = agent.operator()?;
    let room = match room_name(&mut operator, room.clone()) {
        Err(error) if error.code == Code::NotFound => {
            room_name(&mut agent.client, room).map_err(|_| error)?
        }
        found => found?,
    };
    let senders = accepted_senders(&mut operator, &mut agent.client, accept_from)?;
    let joined = enter_room(&mut operator, agent, &room, notify)?;
    agent.update(|spec| {
        spec.accept_from.extend(senders);
        if !spec.is_in(joined.room) {
            spec.rooms.push(joined);
        }
    })?;
    Ok(room)
}

impl SpawnOptions {
    /// The mode that the options ask for or imply. It is an error if they contradict each other.
    pub fn mode(&self) -> Result<Mode> {
        let mut needs_tools =
            self.role == OVERSEER || self.permissions.write || self.permissions.commands;
        if let Engine::Harness { program, .. } = &self.engine {
            if needs_tools {
                fail!(AgentReason::HarnessHasOwnTools {
                    harness: program.clone()
                });
            }
            needs_tools = true;
        }
        match (self.exec_mode, self.every) {
            (_, Some(every)) if every < Duration::from_secs(1) => {
                fail!(AgentReason::IntervalTooShort)
            }
            (Some(Mode::Proactive) | None, Some(_)) => Ok(Mode::Proactive),
            (Some(_), Some(_)) => fail!(AgentReason::IntervalNotProactive),
            (Some(Mode::Reactive), None) if needs_tools => fail!(AgentReason::ReactiveHasNoTools),
            (Some(mode), None) => Ok(mode),
            (None, None) if needs_tools => Ok(Mode::Autonomous),
            (None, None) => Ok(Mode::Reactive),
        }
    }

    /// The spec, with no room and no accepted sender yet.
    fn to_spec(&self, operator: &mut Client) -> Result<Spec> {
        let exec_mode = self.mode()?;
        let agent_id = Spec::new_id();
        let name = self.name.clone().unwrap_or_else(|| agent_id.clone());
        check_word("a name", &name)?;
        check_word("a role", &self.role)?;
        let workspace = self.checked_workspace(&operator.dir, exec_mode)?;
        let fingerprint = operator.call(&nodes::Status)?.fingerprint;
        Ok(Spec {
            agent_id,
            name,
            role: self.role.clone(),
            system_prompt: self.system_prompt.clone(),
            exec_mode,
            every: (exec_mode == Mode::Proactive).then_some(self.every.unwrap_or(DEFAULT_INTERVAL)),
            engine: self.engine.clone(),
            workspace,
            permissions: self.permissions,
            limits: self.limits,
            rooms: Vec::new(),
            operator: Member {
                name: operator.dir.name.clone(),
                fingerprint,
                session: None,
            },
            accept_from: Vec::new(),
            parent: None,
            created: Time::now(),
            killed: false,
        })
    }

    fn checked_workspace(&self, node: &NodeDir, mode: Mode) -> Result<PathBuf> {
        let unusable = format!("{} cannot be the workspace", self.workspace.display());
        let workspace = self
            .workspace
            .canonicalize()
            .explain(Code::Usage, &unusable)?;
        workspace.read_dir().explain(Code::Usage, &unusable)?;
        let home = node
            .home
            .path()
            .canonicalize()
            .explain(Code::Storage, "cannot find Parlor's home")?;
        let overlaps_home = home.starts_with(&workspace) || workspace.starts_with(&home);
        if overlaps_home && mode != Mode::Reactive {
            fail!(AgentReason::WorkspaceHoldsKeys { workspace });
        }
        Ok(workspace)
    }
}

fn room_name(client: &mut Client, room: String) -> Result<RoomName> {
    Ok(client.call(&rooms::Status { room })?.summary.name)
}

fn create_private_room(operator: &mut Client, agent: &str) -> Result<RoomName> {
    operator.call(&rooms::Create {
        title: format!("agent {agent}"),
        description: Some(format!("Between the agent `{agent}` and its operator.")),
        agreement: Agreement::default(),
    })
}

/// The acting node, unless that is the person's own.
fn node_for_agents(operator: &Client) -> Result<Client> {
    if operator.dir.name != NodeDir::DEFAULT {
        return Ok(operator.clone());
    }
    let dir = operator.dir.home.node(SHARED_NODE)?;
    if !dir.exists() {
        dir.create_unasked()?;
    }
    Ok(operator.for_node(dir))
}

fn trust_each_other(operator: &mut Client, node: &mut Client, notify: Notify) -> Result<()> {
    if operator.dir.name == node.dir.name {
        return Ok(());
    }
    let node_changed = add_trust(node, "owner", &operator.dir)?;
    let operator_changed = add_trust(operator, SHARED_NODE, &node.dir)?;
    if node_changed || operator_changed {
        notify(&format!(
            "Your agents live on the node `{SHARED_NODE}`. It and your own node now trust each other, which \
             opens what each wrote in the rooms that they share."
        ));
    }
    Ok(())
}

/// Returns whether the trust is new.
fn add_trust(client: &mut Client, alias: &str, neighbour: &NodeDir) -> Result<bool> {
    let fingerprint = neighbour.vault()?.public.fingerprint();
    let trusted = client.call(&trust::List)?.trusted;
    if trusted.iter().any(|known| known.fingerprint == fingerprint) {
        return Ok(false);
    }
    let is_taken = trusted.iter().any(|known| known.alias == alias);
    let alias = if is_taken {
        format!("local-{alias}")
    } else {
        alias.to_owned()
    };
    match trust_neighbour(client, &alias, neighbour)? {
        NeighbourTrust::Added(_) => Ok(true),
        NeighbourTrust::AlreadyThere => Ok(false),
        NeighbourTrust::Removed => fail!(AgentReason::TrustRemoved {
            node: client.dir.name.clone(),
            alias,
            fingerprint
        }),
    }
}

/// Each name is `ALIAS` or `ALIAS/SESSION`.
fn accepted_senders(
    operator: &mut Client,
    node: &mut Client,
    names: &[String],
) -> Result<Vec<Member>> {
    let mut senders = Vec::new();
    for name in names {
        let (alias, session) = match name.split_once('/') {
            Some((alias, session)) => (alias, Some(session.to_owned())),
            None => (name.as_str(), None),
        };
        let fingerprint = trusted_fingerprint(operator, node, alias)?;
        senders.push(Member {
            name: name.clone(),
            fingerprint,
            session,
        });
    }
    Ok(senders)
}

/// The operator's name for a member comes first. The agent's node must trust it: accepting adds no trust.
fn trusted_fingerprint(
    operator: &mut Client,
    node: &mut Client,
    name: &str,
) -> Result<Fingerprint> {
    if name == Who::SELF {
        return Ok(node.call(&nodes::Status)?.fingerprint);
    }
    let by_node = node.call(&trust::List)?.trusted;
    let by_operator = operator.call(&trust::List)?.trusted;
    let node = node.dir.name.clone();
    let mut everyone = by_operator.iter().chain(&by_node);
    let found = everyone.find(|known| {
        known.alias.eq_ignore_ascii_case(name) || known.fingerprint.to_string() == name
    });
    let Some(found) = found else {
        let trusted = by_node.iter().map(|known| known.alias.clone()).collect();
        fail!(AgentReason::UnknownSender {
            node,
            name: name.to_owned(),
            trusted
        })
    };
    let fingerprint = found.fingerprint;
    if by_node.iter().all(|known| known.fingerprint != fingerprint) {
        fail!(AgentReason::SenderNotTrusted {
            node,
            alias: found.alias.clone(),
            fingerprint
        });
    }
    Ok(fingerprint)
}

/// Brings the agent's node into `room` if need be, and checks that the agent can speak there.
fn enter_room(
    operator: &mut Client,
    agent: &Agent,
    room: &RoomName,
    notify: Notify,
) -> Result<JoinedRoom> {
    let mut node = agent.client.clone();
    let status = rooms::Status {
        room: room.room.to_string(),
    };
    join_through(operator, &mut node, room)?;
    let bound =
        format!("{room} is bound to other folders than the workspace, so the agent cannot use it");
    let as_agent = agent
        .session()
        .call(&status)
        .explain(Code::Forbidden, bound)?;
    if as_agent.summary.role < Some(Role::Member) {
        fail!(
            Forbidden,
            "node `{}` may not write in {room}. Ask an admin to make it a member.",
            node.dir.name
        );
    }
    for gap in &as_agent.members.gaps {
        // Between the operator's node and this one, trust is only on its way.
        if gap.who.fingerprint != agent.spec.operator.fingerprint {
            notify(&gap.advice);
        }
    }
    Ok(JoinedRoom {
        room: room.room,
        since: registry::latest_position(&node)?,
    })
}
