//! What the operator does with an agent that takes its journal or its key: watching, resuming and killing.

use std::{sync::mpsc, thread};

use parlor_api::{
    Client, Code, Explain, Result,
    agents::{Agent, Engine, process, registry, retrying::across_restarts},
    claims::{Board, ClaimState, Release},
    fail,
    sessions::Moment,
    text::listed,
};
use serde::Serialize;

use crate::{
    Step, TimedStep,
    journal::{self, Journal},
    keys, prompt,
};

#[derive(Default, Serialize)]
pub struct Killed {
    /// By name, each parent before its children.
    pub killed: Vec<String>,
    /// The work of the claims that were freed.
    pub released: Vec<String>,
}

/// Hands `each` the last `earlier` steps, and then each new one until the agent's process ends.
pub fn watch(
    agent: &Agent,
    earlier: u64,
    mut each: impl FnMut(TimedStep) -> Result<()>,
) -> Result<()> {
    let mut client = agent.client.clone();
    client.starts = false;
    let mut next = agent.totals.steps.saturating_sub(earlier);
    for step in steps_until_exit(client.clone(), &agent.spec.agent_id, next) {
        each(step)?;
        next += 1;
    }
    // Its last steps may not have come yet.
    journal::read(&mut client, &agent.spec.agent_id, next, false, each)
}

fn steps_until_exit(
    mut client: Client,
    agent: &str,
    mut next: u64,
) -> impl Iterator<Item = TimedStep> {
    // `None` says that the process has ended.
    let (sender, steps) = mpsc::channel();
    let exited = sender.clone();
    let dir = client.dir.clone();
    let awaited = agent.to_owned();
    thread::spawn(move || {
        process::wait_for_exit(&dir, &awaited);
        _ = exited.send(None);
    });
    let followed = agent.to_owned();
    thread::spawn(move || {
        across_restarts(&mut client, |client| {
            journal::read(client, &followed, next, true, |step| {
                next += 1;
                sender
                    .send(Some(step))
                    .explain(Code::Failed, "nobody is watching")
            })
        })
    });
    steps.into_iter().map_while(|step| step)
}

/// Readies an agent that was stopped or killed to run again, with `tokens` more to spend from now on.
pub fn prepare_resume(agent: &mut Agent, tokens: Option<u64>) -> Result<()> {
    if let Engine::Llm(llm) = &agent.spec.engine
        && agent.pid().is_none()
    {
        keys::key_of(llm.provider)?;
    }
    if let Some(parent) = &agent.spec.parent {
        let parent = registry::find(registry::on_node(&mut agent.client)?, parent)?.spec;
        if parent.killed {
            fail!(
                Refused,
                "its overseer was killed. Resume `{}` first.",
                parent.name
            );
        }
    }
    let budget = tokens.map(|tokens| agent.totals.spent().saturating_add(tokens));
    agent.update(|spec| {
        spec.killed = false;
        spec.limits.max_tokens = budget.or(spec.limits.max_tokens);
    })
}

/// Ends the agent and all below it, closes their turns, and frees their claims. It is safe to repeat.
pub fn kill(agent: Agent) -> Result<Killed> {
    let mut killed = Killed::default();
    let mut problems = Vec::new();
    for agent in kill_processes(agent, &mut killed.killed)? {
        let released = release_claims(&agent, &mut killed.released);
        let closed = close_turn(&agent);
        if let Err(error) = released.and(closed) {
            problems.push(format!("`{}`: {error}", agent.spec.name));
        }
    }
    if !problems.is_empty() {
        let problems = listed(problems);
        let message = format!(
            "the agents are ended, but may still hold claims. Kill again to free them. {problems}"
        );
        return Err(Code::Timeout.error(message).with_data(&killed));
    }
    Ok(killed)
}

/// Returns the whole tree. `names` gets its root, and those below that had not been killed before.
fn kill_processes(root: Agent, names: &mut Vec<String>) -> Result<Vec<Agent>> {
    let mut tree = vec![root];
    let mut next = 0;
    while let Some(agent) = tree.get_mut(next) {
        if next == 0 || !agent.spec.killed {
            names.push(agent.spec.name.clone());
        }
        agent.update(|spec| spec.killed = true)?;
        // A parent is dead before its children are listed, so it spawns none that is missed.
        process::kill(&agent.client.dir, &agent.spec.agent_id)?;
        let children = agent.children()?;
        tree.extend(children);
        next += 1;
    }
    Ok(tree)
}

/// Whoever waits for its answer gets what there is of it.
fn close_turn(agent: &Agent) -> Result<()> {
    let _only_writer = process::keep_stopped(&agent.client.dir, &agent.spec.agent_id)?;
    let mut journal = Journal::open(agent.client.clone(), &agent.spec.agent_id)?;
    let mut session = agent.session();
    let why = "it was killed".to_owned();
    journal.end_turn(&mut session, Some(why.clone()))?;
    if journal.history.totals.last_stop.as_ref() != Some(&why) {
        journal.record(Step::Stopped { why })?;
    }
    prompt::announce(&mut session, Moment::Close)
}

fn release_claims(agent: &Agent, released: &mut Vec<String>) -> Result<()> {
    let mut session = agent.session();
    for joined in &agent.spec.rooms {
        let room = joined.room.to_string();
        let board = match session.call(&Board {
            room: room.clone(),
            local: false,
        }) {
            // Its node has left that room, which freed its claims.
            Err(error) if matches!(error.code, Code::NotFound | Code::Forbidden) => continue,
            board => board?,
        };
        for claim in board.claims {
            let is_its =
                claim.holder.is_self() && claim.session_id.as_ref() == Some(&agent.spec.agent_id);
            if is_its && claim.state == ClaimState::Held {
                let release = Release {
                    room: room.clone(),
                    work: claim.work,
                    ..Release::default()
                };
                released.push(session.call(&release)?.work);
            }
        }
    }
    Ok(())
}
