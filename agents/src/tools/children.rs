//! An overseer's children. Nothing that a model asks for makes a child's limits or permissions greater than
//! its parent's.

use parlor_api::{
    Result,
    agents::{
        Agent, JoinedRoom, Limits, Mode, OVERSEER, Permissions, Spec, check_word, process, registry,
    },
    fail,
    messages::{Draft, Post},
    reasons::AgentReason,
    text::listed,
    time::Time,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, Tool, tool};
use crate::{Step, control, journal::Delegation, runner::Runner};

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
    fn spec(&self, runner: &Runner) -> Result<Spec> {
        let parent = &runner.agent;
        let limits = parent.spec.limits;
        let role = self.role.as_deref().unwrap_or("worker");
        check_word("a name", &self.name)?;
        check_word("a role", role)?;
        // An overseer needs a level below its own.
        let levels_needed = if role == OVERSEER { 2 } else { 1 };
        if limits.max_depth <= levels_needed {
            fail!(AgentReason::TooDeep {
                worker_fits: limits.max_depth > 1
            });
        }
        let children = parent.living_children()?.len() as u32;
        if children >= limits.max_children {
            fail!(AgentReason::TooManyChildren { limit: children });
        }
        let history = &runner.journal.history;
        Ok(Spec {
            agent_id: Spec::new_id(),
            name: self.name.clone(),
            role: role.to_owned(),
            exec_mode: Mode::Autonomous,
            every: None,
            permissions: self.permissions(parent.spec.permissions)?,
            limits: self.limits(limits, history.totals.spent(), children),
            rooms: vec![JoinedRoom {
                room: history.room()?,
                since: registry::latest_position(&parent.client)?,
            }],
            accept_from: Vec::new(),
            parent: Some(parent.spec.agent_id.clone()),
            created: Time::now(),
            ..parent.spec.clone()
        })
    }

    fn permissions(&self, own: Permissions) -> Result<Permissions> {
        let write = self.allow_write.unwrap_or(own.write);
        let commands = self.allow_commands.unwrap_or(own.commands);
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

    fn run(self, runner: &mut Runner) -> Result<String> {
        check_prompt(&self.prompt)?;
        let mut child = Agent::new(self.spec(runner)?, runner.agent.client.clone());
        let registry = process::lock_registry(&child.client.dir)?;
        child.save()?;
        drop(registry);
        let has_budget = runner.agent.spec.limits.max_tokens.is_some();
        if has_budget && let Some(tokens) = child.spec.limits.max_tokens {
            runner.journal.record(Step::Allotted {
                child: self.name,
                tokens,
            })?;
        }
        delegate(runner, &child, self.prompt)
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

    fn run(self, runner: &mut Runner) -> Result<String> {
        check_prompt(&self.prompt)?;
        let child = child(&runner.agent, &self.name)?;
        if child.spec.room() != runner.journal.history.room()? {
            fail!(
                Forbidden,
                "that child works in another room. Spawn one here."
            );
        }
        delegate(runner, &child, self.prompt)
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

    fn run(self, runner: &mut Runner) -> Result<String> {
        let killed = control::kill(child(&runner.agent, &self.name)?)?;
        Ok(format!("Ended {}.", listed(killed.killed)))
    }
}

fn check_prompt(prompt: &str) -> Result<()> {
    if prompt.trim().is_empty() {
        fail!(Usage, "`prompt` is empty. Say what the child is to do.");
    }
    Ok(())
}

fn child(parent: &Agent, name: &str) -> Result<Agent> {
    registry::find(parent.living_children()?, name)
}

fn delegate(runner: &mut Runner, child: &Agent, text: String) -> Result<String> {
    let Spec { agent_id, name, .. } = &child.spec;
    child.start()?;
    let draft = Draft {
        text,
        kind: Some("instruction".to_owned()),
        to: vec![format!("self/{name}")],
        ..Draft::default()
    };
    let posted = runner
        .session
        .call(&Post::one(child.spec.room().to_string(), draft))?;
    for message in posted.ids {
        runner.journal.record(Step::Delegated(Delegation {
            child: agent_id.clone(),
            name: name.clone(),
            message,
        }))?;
    }
    Ok(format!(
        "`{name}` is at work. To wait for its result, end your message without calling a tool."
    ))
}
