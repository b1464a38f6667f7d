//! Keeps the set-up and the steps of spawned agents, so that the node's key and backup cover them.

use std::{sync::Arc, time::Duration};

use parlor_sync::RoomId;
use serde::Deserialize;

use crate::{
    Result,
    api::{
        Caller,
        journals::{Append, Kept, List, Save, Steps},
    },
    daemon::{Context, Routes},
    fail,
    node::Node,
    state::{State, Table},
};

/// By agent. A spec is kept with the agent's id.
const SPECS: Table<(String, String)> = Table::new("agent");
const TALLIES: Table<String> = Table::new("agent tally");
/// By agent and number.
const STEPS: Table<String> = Table::new("agent step");

/// All that the daemon reads of a spec.
#[derive(Deserialize)]
struct SpecRooms {
    rooms: Vec<SpecRoom>,
}

#[derive(Deserialize)]
struct SpecRoom {
    room: RoomId,
}

pub fn start(_node: &Arc<Node>, routes: &mut Routes) {
    routes.add(save);
    routes.add(list);
    routes.add(append);
    routes.add(steps);
}

fn step_key(state: &State, agent: &str, at: u64) -> Vec<u8> {
    [&state.blind(agent)[..], &at.to_be_bytes()].concat()
}

/// An agent's prompt and steps hold its rooms' text, so a session sees it only if all of those reach it.
fn may_see(state: &State, caller: &Caller, spec: &str) -> bool {
    if !caller.agent {
        return true;
    }
    let reaches =
        |seat: &SpecRoom| state.find_room(seat.room).is_some_and(|room| state.reaches(room, caller));
    serde_json::from_str::<SpecRooms>(spec).is_ok_and(|spec| spec.rooms.iter().all(reaches))
}

fn require_visible(cx: &Context, agent: &str) -> Result<()> {
    if !cx.caller.agent {
        return Ok(());
    }
    let state = cx.node.lock();
    let spec = SPECS.get(&state, &state.blind(agent));
    if !spec.is_some_and(|(_, spec)| may_see(&state, &cx.caller, &spec)) {
        fail!(NotFound, "there is no such agent in the rooms that reach this session.");
    }
    Ok(())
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
    let specs = SPECS.list(&state, &[]).into_iter();
    Ok(specs.filter(|(_, spec)| may_see(&state, &cx.caller, spec)).map(kept).collect())
}

fn append(cx: &Context, Append { agent, at, step, tally }: Append) -> Result<()> {
    let mut state = cx.node.lock();
    let step = STEPS.put(&state, &step_key(&state, &agent, at), &step);
    let tally = TALLIES.put(&state, &state.blind(&agent), &tally);
    state.commit(vec![step, tally].into())
}

fn steps(cx: &Context, Steps { agent, from, follow }: Steps) -> Result<()> {
    require_visible(cx, &agent)?;
    for at in from.. {
        let get = |state: &State| STEPS.get(state, &step_key(state, &agent, at));
        let step = if follow { cx.wait(Duration::MAX, get)? } else { get(&cx.node.lock()) };
        let Some(step) = step else { break };
        // The agent may have joined another room while the caller waited.
        require_visible(cx, &agent)?;
        cx.progress::<Steps>(step)?;
    }
    Ok(())
}
