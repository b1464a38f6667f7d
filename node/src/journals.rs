//! Keeps the set-up and the steps of spawned agents, so that the node's key and backup cover them.

use std::{sync::Arc, time::Duration};

use crate::{
    Result,
    api::journals::{Append, Kept, List, Save, Steps},
    daemon::{Context, Routes},
    node::Node,
    state::{State, Table},
};

/// By agent. A spec is kept with the agent's id.
const SPECS: Table<(String, String)> = Table::new("agent");
const TALLIES: Table<String> = Table::new("agent tally");
/// By agent and number.
const STEPS: Table<String> = Table::new("agent step");

pub fn start(_node: &Arc<Node>, routes: &mut Routes) {
    routes.add(save);
    routes.add(list);
    routes.add(append);
    routes.add(steps);
}

fn step_key(state: &State, agent: &str, at: u64) -> Vec<u8> {
    [&state.blind(agent)[..], &at.to_be_bytes()].concat()
}

fn save(cx: &Context, Save { agent, spec }: Save) -> Result<()> {
    let mut state = cx.node.lock();
    let note = SPECS.put(&state, &state.blind(&agent), &(agent, spec));
    state.commit(vec![note].into())
}

fn list(cx: &Context, List: List) -> Result<Vec<Kept>> {
    let state = cx.node.lock();
    let kept =
        |(agent, spec): (String, String)| Kept { spec, tally: TALLIES.get(&state, &state.blind(agent)) };
    Ok(SPECS.list(&state, &[]).into_iter().map(kept).collect())
}

fn append(cx: &Context, Append { agent, at, step, tally }: Append) -> Result<()> {
    let mut state = cx.node.lock();
    let step = STEPS.put(&state, &step_key(&state, &agent, at), &step);
    let tally = TALLIES.put(&state, &state.blind(&agent), &tally);
    state.commit(vec![step, tally].into())
}

fn steps(cx: &Context, Steps { agent, from, follow }: Steps) -> Result<()> {
    for at in from.. {
        let get = |state: &State| STEPS.get(state, &step_key(state, &agent, at));
        let step = if follow { cx.wait(Duration::MAX, get)? } else { get(&cx.node.lock()) };
        let Some(step) = step else { break };
        cx.progress::<Steps>(step)?;
    }
    Ok(())
}
