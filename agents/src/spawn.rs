//! Making an agent: checking what the operator asked for, and finding it a node and a room.

use std::{path::PathBuf, time::Duration};

use parlor_api::{
    Caller, Client, Code, Explain, NodeDir, Result, Who, fail, nodes,
    rooms::{Create, Invite, Join, RoomName, Status},
    text::{listed, quote},
    time::Time,
    trust,
};
use parlor_sync::{Agreement, Role};

use crate::{
    Engine, Limits, Mode, OVERSEER, Permissions, Spec, process,
    registry::{self, Agent, beside},
    spec::{Member, Seat, check_word},
};

/// Where a person's agents live, since none may act as the person.
pub(crate) const SHARED_NODE: &str = "agents";

/// How long a proactive agent rests, unless the operator says.
const DEFAULT_REST: Duration = Duration::from_secs(15 * 60);

/// The operator's options.
pub struct Order {
    pub name: Option<String>,
    pub role: String,
    pub system_prompt: Option<String>,
    pub exec_mode: Option<Mode>,
    pub every: Option<Duration>,
    pub engine: Engine,
    pub workspace: PathBuf,
    pub permissions: Permissions,
    pub limits: Limits,
    pub room: Option<String>,
    pub accept_from: Vec<String>,
}

/// Records a new agent, and does not start it. `tell` gets whatever else was changed or is still to do.
pub fn create(acting: &Client, order: Order, tell: &dyn Fn(&str)) -> Result<Agent> {
    let agent_id = Spec::new_id();
    let (exec_mode, name) = (
        order.mode()?,
        order.name.clone().unwrap_or_else(|| agent_id.clone()),
    );
    check_word("a name", &name).and(check_word("a role", &order.role))?;
    let workspace = order.workspace(acting, exec_mode)?;
    let mut operator = acting.clone();
    operator.caller.session = Caller::TERMINAL.to_owned();
    let fingerprint = operator.call(&nodes::Status)?.fingerprint;
    let room = order
        .room
        .map(|room| operator.call(&Status { room }))
        .transpose()?;
    let mut client = node_for(&operator)?;
    let _alone = process::lock_registry(&client.dir)?;
    registry::check_name_is_free(&mut client, &name, &agent_id)?;
    introduce(&mut operator, &mut client, tell)?;
    let accept_from = order
        .accept_from
        .iter()
        .map(|who| accepted(&mut operator, &mut client, who));
    let accept_from = accept_from.collect::<Result<_>>()?;
    let room = match room {
        Some(status) => status.summary.name,
        None => {
            let description = Some(format!("Between the agent `{name}` and its operator."));
            operator.call(&Create {
                title: format!("agent {name}"),
                description,
                agreement: Agreement::default(),
            })?
        }
    };
    let Order {
        role,
        system_prompt,
        every,
        engine,
        permissions,
        limits,
        ..
    } = order;
    let spec = Spec {
        agent_id,
        name,
        role,
        system_prompt,
        exec_mode,
        every: (exec_mode == Mode::Proactive).then(|| every.unwrap_or(DEFAULT_REST)),
        engine,
        workspace,
        permissions,
        limits,
        rooms: vec![Seat {
            room: room.room,
            since: registry::mark(&client)?,
        }],
        operator: Member {
            name: operator.dir.name.clone(),
            fingerprint,
            session: None,
        },
        accept_from,
        parent: None,
        created: Time::now(),
        killed: false,
    };
    let mut agent = Agent {
        spec,
        tally: Default::default(),
        client,
    };
    agent.spec.rooms = vec![seat(&mut operator, &agent, &room, tell)?];
    agent.save().map(|()| agent)
}

/// Has the agent take work in another room too, and also from `accept_from`.
pub fn join(
    agent: &mut Agent,
    room: String,
    accept_from: &[String],
    tell: &dyn Fn(&str),
) -> Result<RoomName> {
    if agent.spec.parent.is_some() {
        fail!(
            Forbidden,
            "a child works only in the room that its overseer spawned it in. Join the overseer."
        );
    }
    let mut operator = agent.operator()?;
    let room = match operator.call(&Status { room: room.clone() }) {
        Err(error) if error.code == Code::NotFound => {
            agent.client.call(&Status { room }).map_err(|_| error)
        }
        found => found,
    };
    let room = room?.summary.name;
    let accepted = accept_from
        .iter()
        .map(|who| accepted(&mut operator, &mut agent.client, who));
    let (accepted, seat) = (
        accepted.collect::<Result<Vec<_>>>()?,
        seat(&mut operator, agent, &room, tell)?,
    );
    agent.update(|spec| {
        spec.accept_from.extend(accepted);
        if spec.rooms.iter().all(|known| known.room != seat.room) {
            spec.rooms.push(seat);
        }
    })?;
    Ok(room)
}

impl Order {
    fn mode(&self) -> Result<Mode> {
        let harness = matches!(self.engine, Engine::Harness { .. });
        let (overseer, permitted) = (
            self.role == OVERSEER,
            self.permissions.write || self.permissions.commands,
        );
        if let Engine::Harness { program, .. } = self.engine {
            if overseer || permitted {
                fail!(
                    Usage,
                    "{program} has its own tools and permission settings, so --harness takes neither --allow-write, --allow-commands nor the role `overseer`."
                );
            }
            program.check()?;
        }
        match (self.exec_mode, self.every, harness || overseer || permitted) {
            (_, Some(every), _) if every < Duration::from_secs(1) => {
                fail!(Usage, "--every must be a second or more.")
            }
            (Some(Mode::Proactive) | None, Some(_), _) => Ok(Mode::Proactive),
            (Some(_), Some(_), _) => fail!(Usage, "--every is for --exec-mode proactive."),
            (Some(Mode::Reactive), None, true) => {
                fail!(
                    Usage,
                    "a reactive agent has no tools, and these options need them. Use --exec-mode autonomous."
                )
            }
            (None, None, true) => Ok(Mode::Autonomous),
            (mode, None, _) => Ok(mode.unwrap_or(Mode::Reactive)),
        }
    }

    fn workspace(&self, acting: &Client, mode: Mode) -> Result<PathBuf> {
        let shown = self.workspace.display();
        let real = self
            .workspace
            .canonicalize()
            .and_then(|real| real.read_dir().map(|_| real));
        let real = real.explain(Code::Usage, format_args!("{shown} cannot be the workspace"))?;
        let home = acting
            .dir
            .home
            .path()
            .canonicalize()
            .explain(Code::Storage, "cannot find PARLOR_HOME")?;
        if mode != Mode::Reactive && (home.starts_with(&real) || real.starts_with(&home)) {
            fail!(
                Usage,
                "in {} the agent could read your nodes' keys. Name a project's folder with --workspace.",
                real.display()
            );
        }
        Ok(real)
    }
}

/// The acting node, unless that is the person's own.
fn node_for(operator: &Client) -> Result<Client> {
    if operator.dir.name != NodeDir::DEFAULT {
        return Ok(operator.clone());
    }
    let dir = operator.dir.home.node(SHARED_NODE)?;
    if !dir.exists() {
        dir.create_unasked()?;
    }
    Ok(beside(operator, dir))
}

/// Has the operator's node and the agents' trust each other.
fn introduce(operator: &mut Client, agents: &mut Client, tell: &dyn Fn(&str)) -> Result<()> {
    if operator.dir.name == agents.dir.name {
        return Ok(());
    }
    let (person, node) = (operator.call(&nodes::Status)?, agents.call(&nodes::Status)?);
    let mut changed = false;
    for (client, alias, fingerprint) in [
        (agents, "owner", person.fingerprint),
        (operator, SHARED_NODE, node.fingerprint),
    ] {
        let known = client.call(&trust::List)?.trusted;
        if known.iter().all(|known| known.fingerprint != fingerprint) {
            let taken = known.iter().any(|known| known.alias == alias);
            let alias = if taken {
                format!("local-{alias}")
            } else {
                alias.to_owned()
            };
            // As an import, so that spawning an agent undoes no `trust remove`.
            let entries = vec![trust::Add {
                alias: alias.clone(),
                fingerprint,
            }];
            if !client.call(&trust::Import { entries })?.removed.is_empty() {
                fail!(
                    Forbidden,
                    "node `{}` has removed its trust in {alias}, which an agent needs. To give it again, run \
                     `{} trust add {alias} {fingerprint}`.",
                    client.dir.name,
                    client.dir.command()
                );
            }
            changed = true;
        }
    }
    if changed {
        tell(&format!(
            "Your agents live on the node `{SHARED_NODE}`. It and your own node now trust each other, which opens what each wrote in the rooms that they share."
        ));
    }
    Ok(())
}

/// `who` is named as the agent's node knows it, and that node must trust it: accepting adds no trust.
fn accepted(operator: &mut Client, node: &mut Client, who: &str) -> Result<Member> {
    let (alias, session) = who.split_once('/').map_or((who, None), |(alias, session)| {
        (alias, Some(session.to_owned()))
    });
    let is_meant = |known: &&trust::Trusted| {
        known.alias.eq_ignore_ascii_case(alias) || known.fingerprint.to_string() == alias
    };
    let (trusted, personal) = (
        node.call(&trust::List)?.trusted,
        operator.call(&trust::List)?.trusted,
    );
    let fingerprint = match personal.iter().chain(&trusted).find(is_meant) {
        _ if alias == Who::SELF => node.call(&nodes::Status)?.fingerprint,
        Some(known)
            if trusted
                .iter()
                .any(|own| own.fingerprint == known.fingerprint) =>
        {
            known.fingerprint
        }
        Some(trust::Trusted {
            alias, fingerprint, ..
        }) => {
            let (name, parlor) = (&node.dir.name, node.dir.command());
            fail!(
                NotFound,
                "node `{name}` does not trust {alias}, so it cannot read its requests. Run `{parlor} trust add {alias} {fingerprint}`."
            )
        }
        None => {
            let known = listed(trusted.into_iter().map(|known| known.alias));
            fail!(
                NotFound,
                "--accept-from: node `{}` trusts nobody called {}. It trusts: {known}.",
                node.dir.name,
                quote(alias)
            )
        }
    };
    Ok(Member {
        name: who.to_owned(),
        fingerprint,
        session,
    })
}

/// Brings the agent's node into `room` if need be, and checks that the agent can speak there.
fn seat(
    operator: &mut Client,
    agent: &Agent,
    room: &RoomName,
    tell: &dyn Fn(&str),
) -> Result<Seat> {
    let (mut node, id) = (agent.client.clone(), room.room.to_string());
    let (name, parlor, status) = (
        node.dir.name.clone(),
        node.dir.command(),
        Status { room: id.clone() },
    );
    if !node
        .call(&status)
        .is_ok_and(|status| status.summary.role.is_some())
    {
        let invite = Invite {
            room: id,
            role: Role::Member,
            ttl: Duration::from_secs(60),
            uses: 1,
            at: None,
        };
        let ask = format!(
            "node `{name}` is not in {room}. Get a ticket from an admin, and run `{parlor} room join TICKET`"
        );
        let ticket = operator.call(&invite).explain(Code::Forbidden, ask)?.ticket;
        node.call(&Join {
            ticket,
            timeout: Duration::from_secs(30),
        })?;
    }
    let bound =
        format!("{room} is bound to other folders than the workspace, so the agent cannot use it");
    let seen = agent
        .session()
        .call(&status)
        .explain(Code::Forbidden, bound)?;
    if seen.summary.role < Some(Role::Member) {
        fail!(
            Forbidden,
            "node `{name}` may not write in {room}. Ask an admin to make it a member."
        );
    }
    // Between the operator's node and this one, trust is only on its way.
    let gaps = seen
        .members
        .gaps
        .iter()
        .filter(|gap| gap.who.fingerprint != agent.spec.operator.fingerprint);
    gaps.for_each(|gap| tell(&gap.advice));
    Ok(Seat {
        room: room.room,
        since: registry::mark(&node)?,
    })
}
