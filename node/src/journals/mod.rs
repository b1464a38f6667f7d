//! Keeps the set-up and the steps of spawned agents, so that the node's key and backup cover them.
//!
//! A step is stored twice: its *outline*, which has no text and stays, and the whole of it, which is
//! erased when the room text that it came from is.

mod access;
mod erasing;
mod sources;
mod step;
mod store;
#[cfg(test)]
mod tests;
mod upgrade;

use std::{sync::Arc, time::Duration};

use parlor_api::{
    Result, fail,
    journals::{Append, Check, List, Revision, Save, Steps, StoredAgent},
};

use crate::{
    core::{Context, Node, Routes},
    store::Durability,
};

pub fn start(node: &Arc<Node>, routes: &mut Routes) {
    routes.add(save);
    routes.add(list);
    routes.add(check);
    routes.add(append);
    routes.add(steps);
    node.background
        .spawn(erasing::follow_erasures(node.clone()));
}

fn save(cx: &Context, Save { agent, spec }: Save) -> Result<()> {
    let mut state = cx.node.lock();
    // While there is no agent, this takes no reading of the log.
    upgrade::convert_steps(&mut state)?;
    let record = store::SPECS.put(&state, &state.blind(&agent), &(agent, spec));
    state.commit(vec![record].into())
}

fn list(cx: &Context, List: List) -> Result<Vec<StoredAgent>> {
    let state = cx.node.lock();
    let mut agents = Vec::new();
    for (agent, spec) in store::SPECS.list(&state, &[])? {
        if access::may_list(&state, &cx.caller, &spec) {
            agents.push(StoredAgent {
                spec,
                tally: store::TALLIES.get(&state, &state.blind(agent))?,
            });
        }
    }
    Ok(agents)
}

fn check(cx: &Context, Check { agent }: Check) -> Result<Revision> {
    let mut state = cx.node.lock();
    let erasures = erasing::catch_up(&mut state, &agent)?;
    Ok(Revision {
        position: state.delivery_position(),
        erasures,
    })
}

fn append(cx: &Context, call: Append) -> Result<()> {
    let Append {
        agent,
        at,
        step,
        tally,
        seen,
    } = call;
    let mut state = cx.node.lock();
    let erasures = erasing::catch_up(&mut state, &agent)?;
    if seen.is_none() && erasures > 0 {
        // Its process would never learn of them, and would go on sending the text to its provider.
        fail!(
            Version,
            "part of this agent's history was erased, and its process is too old to forget it."
        );
    }
    let since = seen.map_or(state.delivery_position(), |seen| seen.position);
    let is_outdated = seen.is_some_and(|seen| seen.erasures != erasures);
    let tally = store::TALLIES.put(&state, &state.blind(&agent), &tally);
    let new = store::NewStep {
        agent: &agent,
        at,
        json: &step,
        since,
        is_outdated,
    };
    store::add(&mut state, new, vec![tally], Durability::Synced)?;
    erasing::apply_since(&mut state, &agent, since).map(drop)
}

fn steps(
    cx: &Context,
    Steps {
        agent,
        from,
        follow,
    }: Steps,
) -> Result<()> {
    access::require_history(&cx.node.lock(), &cx.caller, &agent)?;
    for at in from.. {
        if follow {
            // A row that cannot be read ends the wait too, and is reported below.
            cx.wait(Duration::MAX, |state| {
                store::has(state, &agent, at).unwrap_or(true).then_some(())
            })?;
        }
        let Some(step) = current_step(cx, &agent, at)? else {
            break;
        };
        cx.progress::<Steps>(step)?;
    }
    Ok(())
}

fn current_step(cx: &Context, agent: &str, at: u64) -> Result<Option<String>> {
    let mut state = cx.node.lock();
    // A room may be bound, or the agent joined to one, while somebody follows.
    access::require_history(&state, &cx.caller, agent)?;
    erasing::catch_up(&mut state, agent)?;
    store::read(&state, agent, at)
}
