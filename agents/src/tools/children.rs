//! An overseer's children. Nothing that a model asks for makes a child's limits or permissions greater than
//! its parent's.

use parlor_api::{
    Result, fail,
    messages::{Draft, MessageView, Post, Read, Show},
    text::{listed, quote, quote_within},
    time::Time,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Tool, tool};
use crate::{
    Limits, Mode, OVERSEER, Permissions, Spec, Step, control,
    journal::Errand,
    mailbox::{ANSWER, BLOCKED},
    process,
    registry::{self, Agent, persistently},
    runner::Running,
    spec::{Seat, check_word},
};

pub(super) fn tools() -> [Tool; 3] {
    [
        tool::<SpawnAgent>(),
        tool::<InstructAgent>(),
        tool::<KillAgent>(),
    ]
}

/// Start a child agent in this room and your workspace, and give it work.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SpawnAgent {
    /// One word.
    name: String,
    /// Its work, with the ids of its tasks. It knows nothing of your conversation.
    prompt: String,
    /// One word. An `overseer` can have children of its own.
    role: Option<String>,
    /// Whether it may write files. As you may, by default.
    allow_write: Option<bool>,
    /// Whether it may run commands. As you may, by default.
    allow_commands: Option<bool>,
    max_iterations: Option<u32>,
    max_children: Option<u32>,
    /// Its budget, which comes out of yours.
    max_tokens: Option<u64>,
}

impl SpawnAgent {
    fn permissions(&self, own: Permissions) -> Result<Permissions> {
        let (write, commands) = (
            self.allow_write.unwrap_or(own.write),
            self.allow_commands.unwrap_or(own.commands),
        );
        if (write && !own.write) || (commands && !own.commands) {
            fail!(Forbidden, "a child cannot have a permission that you lack.");
        }
        Ok(Permissions { write, commands })
    }

    /// By default a child gets an equal share of what is left, with one share for each child to come and one
    /// for the parent.
    fn limits(&self, own: Limits, spent: u64, children: u32) -> Limits {
        let left = own.max_tokens.map(|budget| budget.saturating_sub(spent));
        let share = left.map(|left| left / (u64::from(own.max_children - children) + 1));
        Limits {
            max_iterations: own
                .max_iterations
                .min(self.max_iterations.unwrap_or(u32::MAX)),
            max_children: own.max_children.min(self.max_children.unwrap_or(u32::MAX)),
            max_tokens: self
                .max_tokens
                .map(|asked| asked.min(left.unwrap_or(asked)))
                .or(share),
            max_depth: own.max_depth - 1,
            ..own
        }
    }
}

impl Arguments for SpawnAgent {
    const NAME: &str = "spawn_agent";

    fn is_allowed(spec: &Spec) -> bool {
        spec.is_overseer()
    }

    fn run(self, running: &mut Running) -> Result<String> {
        let (parent, room) = (&running.agent, running.journal.current()?.0.work.room);
        let (own, role) = (parent.spec.limits, self.role.as_deref().unwrap_or("worker"));
        check_word("a name", &self.name)
            .and(check_word("a role", role))
            .and(check_prompt(&self.prompt))?;
        if own.max_depth <= 1 + u32::from(role == OVERSEER) {
            let remedy = if own.max_depth > 1 {
                "Give the child another role"
            } else {
                "Do the work yourself"
            };
            fail!(
                Forbidden,
                "the tree of agents may grow no deeper (--max-depth). {remedy}."
            );
        }
        let children = living(parent)?.len() as u32;
        if children >= own.max_children {
            fail!(
                Forbidden,
                "you may have no more than {children} children (--max-children). Instruct or kill one."
            );
        }
        let spec = Spec {
            agent_id: Spec::new_id(),
            name: self.name.clone(),
            role: role.to_owned(),
            exec_mode: Mode::Autonomous,
            every: None,
            permissions: self.permissions(parent.spec.permissions)?,
            limits: self.limits(own, running.journal.tally.spent(), children),
            rooms: vec![Seat {
                room,
                since: registry::mark(&parent.client)?,
            }],
            accept_from: Vec::new(),
            parent: Some(parent.spec.agent_id.clone()),
            created: Time::now(),
            ..parent.spec.clone()
        };
        let mut child = Agent {
            spec,
            tally: Default::default(),
            client: parent.client.clone(),
        };
        process::lock_registry(&child.client.dir).and_then(|_alone| child.save())?;
        if let Some(tokens) = child
            .spec
            .limits
            .max_tokens
            .filter(|_| own.max_tokens.is_some())
        {
            running.journal.record(Step::Allotted {
                child: self.name,
                tokens,
            })?;
        }
        delegate(running, &child, self.prompt)
    }
}

/// Give one of your children more work. It remembers what it has done.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InstructAgent {
    name: String,
    prompt: String,
}

impl Arguments for InstructAgent {
    const NAME: &str = "instruct_agent";

    fn is_allowed(spec: &Spec) -> bool {
        spec.is_overseer()
    }

    fn run(self, running: &mut Running) -> Result<String> {
        check_prompt(&self.prompt)?;
        let child = child(&running.agent, &self.name)?;
        if child.spec.room() != running.journal.current()?.0.work.room {
            fail!(
                Forbidden,
                "that child works in another room. Spawn one here."
            );
        }
        delegate(running, &child, self.prompt)
    }
}

/// End one of your children, and free its claims.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct KillAgent {
    name: String,
}

impl Arguments for KillAgent {
    const NAME: &str = "kill_agent";

    fn is_allowed(spec: &Spec) -> bool {
        spec.is_overseer()
    }

    fn run(self, running: &mut Running) -> Result<String> {
        let killed = control::kill(child(&running.agent, &self.name)?)?;
        Ok(format!("Ended {}.", listed(killed.killed)))
    }
}

fn check_prompt(prompt: &str) -> Result<()> {
    if prompt.trim().is_empty() {
        fail!(Usage, "`prompt` is empty. Say what the child is to do.");
    }
    Ok(())
}

fn living(parent: &Agent) -> Result<Vec<Agent>> {
    Ok(parent
        .children()?
        .into_iter()
        .filter(|child| !child.spec.killed)
        .collect())
}

fn child(parent: &Agent, name: &str) -> Result<Agent> {
    registry::find(living(parent)?, name)
}

fn delegate(running: &mut Running, child: &Agent, text: String) -> Result<String> {
    let Spec { agent_id, name, .. } = &child.spec;
    control::start(child)?;
    let draft = Draft {
        text,
        kind: Some("instruction".to_owned()),
        to: vec![format!("self/{name}")],
        ..Draft::default()
    };
    for message in running
        .session
        .call(&Post::one(child.spec.room().to_string(), draft))?
        .ids
    {
        running.journal.record(Step::Delegated(Errand {
            child: agent_id.clone(),
            name: name.clone(),
            message,
        }))?;
    }
    Ok(format!(
        "`{name}` is at work. To wait for its result, end your message without calling a tool."
    ))
}

/// Sleeps until at least one child has reported or stopped, and records that for the model.
pub fn hear(running: &mut Running, space: usize) -> Result<()> {
    let open = running.journal.current()?.0;
    let (room, errands) = (open.work.room.to_string(), open.errands.clone());
    loop {
        let (mut settled, mut text) = (Vec::new(), String::new());
        for errand in &errands {
            if let Some(report) = report(running, &room, errand, space / 4 / errands.len())? {
                settled.push(errand.message);
                text += &format!("Parlor: your child `{}` {report}\n", errand.name);
            }
        }
        if !settled.is_empty() {
            let busy = errands
                .iter()
                .filter(|errand| !settled.contains(&errand.message));
            text += &format!(
                "Still at work: {}.",
                listed(busy.map(|errand| quote(&errand.name)))
            );
            return running.journal.record(Step::Heard {
                errands: settled,
                text,
            });
        }
        errands
            .iter()
            .for_each(|errand| running.mailbox.watch(&running.session, &errand.child));
        running.mailbox.sleep(None)?;
    }
}

fn report(
    running: &mut Running,
    room: &str,
    errand: &Errand,
    limit: usize,
) -> Result<Option<String>> {
    // Looked at first, since a child may answer and then die.
    let runs = process::pid(&running.session.dir, &errand.child).is_some();
    let answer = match find_answer(running, room, errand) {
        Err(error) if error.code == parlor_api::Code::NotFound => {
            return Ok(Some(
                "cannot be heard: your message to it is gone.".to_owned(),
            ));
        }
        answer => answer?,
    };
    let Some(answer) = answer else {
        return Ok((!runs).then(|| {
            "has stopped without a result. `instruct_agent` starts it again.".to_owned()
        }));
    };
    let whole = running
        .session
        .call(&Show {
            room: room.to_owned(),
            id: answer.id,
        })?
        .message
        .text;
    let (quoted, all) = quote_within(&whole, limit.max(200));
    let rest = if all {
        String::new()
    } else {
        format!(" (cut; `show` {} has all of it)", answer.id)
    };
    Ok(Some(format!("reports, as information: {quoted}{rest}")))
}

/// Reads the errand's thread from its start, a page at a time.
fn find_answer(running: &mut Running, room: &str, errand: &Errand) -> Result<Option<MessageView>> {
    let is_answer = |reply: &MessageView| {
        let is_childs = reply.from().is_self() && reply.session == errand.child;
        is_childs
            && reply.re == Some(errand.message)
            && [ANSWER, BLOCKED].contains(&reply.kind.as_str())
    };
    let thread = Some(errand.message);
    let mut read = Read {
        room: room.to_owned(),
        limit: usize::MAX,
        thread,
        after: thread,
        ..Read::default()
    };
    loop {
        let page = persistently(&mut running.session, |session| session.call(&read))?;
        read.after = page.messages.last().map(|last| last.id);
        let answer = page.messages.into_iter().find(is_answer);
        if answer.is_some() || !page.more || read.after.is_none() {
            return Ok(answer);
        }
    }
}
