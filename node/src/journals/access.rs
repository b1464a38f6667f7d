//! A bound room's text stays out of other projects, also by way of a spawned agent that has read it.

use std::path::PathBuf;

use parlor_api::{Caller, Result, fail};
use parlor_sync::RoomId;
use serde::Deserialize;

use super::store::SPECS;
use crate::core::{Room, State};

/// The part of an agent's spec that says what it can read.
#[derive(Deserialize)]
struct Scope {
    rooms: Vec<JoinedRoom>,
    workspace: PathBuf,
}

#[derive(Deserialize)]
struct JoinedRoom {
    room: RoomId,
}

impl Scope {
    fn of(state: &State, agent: &str) -> Result<Option<Self>> {
        let row = SPECS.get(state, &state.blind(agent))?;
        Ok(row.and_then(|(_, spec)| serde_json::from_str(&spec).ok()))
    }

    fn has_joined(&self, room: &Room) -> bool {
        self.rooms.iter().any(|joined| joined.room == room.id)
    }

    /// Its commands and its harness can also read the rooms that it has not joined.
    fn readable<'a>(&self, state: &'a State) -> Vec<&'a Room> {
        let nowhere = Caller {
            agent: true,
            ..Caller::terminal()
        };
        let is_readable = |room: &&Room| {
            let is_unbound = state.reaches(room, &nowhere);
            // A binding that cannot be read may have let the agent in.
            is_unbound
                || self.has_joined(room)
                || state.is_bound_to(room, &self.workspace).unwrap_or(true)
        };
        state.rooms().filter(is_readable).collect()
    }
}

/// The rooms whose text may be in the agent's history.
pub fn readable_rooms<'a>(state: &'a State, agent: &str) -> Result<Vec<&'a Room>> {
    Ok(Scope::of(state, agent)?
        .map(|scope| scope.readable(state))
        .unwrap_or_default())
}

/// Whether `caller` may know of the agent that has this spec.
pub fn may_list(state: &State, caller: &Caller, spec: &str) -> bool {
    if !caller.agent {
        return true;
    }
    let Ok(scope) = serde_json::from_str::<Scope>(spec) else {
        return false;
    };
    state
        .rooms()
        .filter(|room| scope.has_joined(room))
        .all(|room| state.reaches(room, caller))
}

pub fn require_history(state: &State, caller: &Caller, agent: &str) -> Result<()> {
    let shares_rooms = |scope: Scope| {
        scope
            .readable(state)
            .iter()
            .all(|room| state.reaches(room, caller))
    };
    if caller.agent && !Scope::of(state, agent)?.is_some_and(shares_rooms) {
        fail!(
            NotFound,
            "that agent reads a room of another project, so its steps do not reach this session."
        );
    }
    Ok(())
}
