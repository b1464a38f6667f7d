//! The tables of spawned agents. The fields of their rows are part of the store format.

use parlor_api::{DeliveryPosition, Result};
use parlor_sync::{RoomId, ShortId};
use serde::{Deserialize, Serialize};

use super::{
    sources::{self, Source},
    step::{Event, Origin, Step},
};
use crate::{
    core::{Blind, Erasable, LocalRecord, State, Table},
    store::Durability,
};

/// By agent. A spec is kept with the agent's id.
pub const SPECS: Table<(String, String)> = Table::new("agent");
pub const TALLIES: Table<String> = Table::new("agent tally");
/// By agent: the turn that it began last.
const TURNS: Table<Turn> = Table::new("agent turn");
/// By agent and number.
const OUTLINES: Table<String> = Table::new("agent outline");
/// By agent and number, for each step that is not erased.
pub const TEXTS: Table<StepText> = Table::new("agent text");

#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    /// The number of the step that began it.
    pub first_step: u64,
    pub room: RoomId,
    pub conversation: Blind,
    /// The message that is its work.
    pub message: Option<ShortId>,
}

/// Where the whole of a step is, and what it was made from.
#[derive(Serialize, Deserialize)]
pub struct StepText {
    pub at: u64,
    pub turn: Turn,
    pub origin: Origin,
    pub sources: Vec<Source>,
    /// It holds nothing that was erased before this.
    pub since: DeliveryPosition,
    pub place: Erasable,
}

pub struct NewStep<'a> {
    pub agent: &'a str,
    pub at: u64,
    pub json: &'a str,
    pub since: DeliveryPosition,
    /// Part of the history was erased while the step was being made from it.
    pub is_outdated: bool,
}

pub fn step_key(state: &State, agent: &str, at: u64) -> Vec<u8> {
    [&state.blind(agent)[..], &at.to_be_bytes()].concat()
}

pub fn has(state: &State, agent: &str, at: u64) -> Result<bool> {
    Ok(OUTLINES.get(state, &step_key(state, agent, at))?.is_some())
}

/// The whole step, or its outline if it is erased.
pub fn read(state: &State, agent: &str, at: u64) -> Result<Option<String>> {
    let key = step_key(state, agent, at);
    let whole = match TEXTS.get(state, &key)? {
        Some(text) => state.read_erasable(text.place)?,
        None => None,
    };
    if whole.is_some() {
        Ok(whole)
    } else {
        OUTLINES.get(state, &key)
    }
}

/// Stores a step and the `records` together.
pub fn add(
    state: &mut State,
    new: NewStep,
    mut records: Vec<LocalRecord>,
    durability: Durability,
) -> Result<()> {
    let NewStep {
        agent,
        at,
        json,
        since,
        is_outdated,
    } = new;
    let step = Step::parse(json)?;
    let key = step_key(state, agent, at);
    records.push(OUTLINES.put(state, &key, &step.outline()));
    if let Some(repeated) = TEXTS.get(state, &key)? {
        state.overwrite_erasables([repeated.place].into_iter())?;
        records.push(TEXTS.remove(&key));
    }
    let turn = match &step.event {
        Event::Began { work, .. } => {
            let turn = Turn {
                first_step: at,
                room: work.room,
                conversation: state.blind(format!("{}/{}", work.room, work.conversation)),
                message: work.message.map(|(_, id)| id),
            };
            records.push(TURNS.put(state, &state.blind(agent), &turn));
            Some(turn)
        }
        _ => TURNS.get(state, &state.blind(agent))?,
    };
    match turn.zip(step.origin()) {
        Some((turn, origin)) if origin == Origin::Room || !is_outdated => {
            let sources = sources::of(state, agent, &turn, &step)?;
            state.store_erasable(json, durability, |state, place| {
                records.push(TEXTS.put(
                    state,
                    &key,
                    &StepText {
                        at,
                        turn,
                        origin,
                        sources,
                        since,
                        place,
                    },
                ));
                records
            })
        }
        _ if durability == Durability::Synced => state.commit(records.into()),
        _ => state.commit_unsynced(records),
    }
}
