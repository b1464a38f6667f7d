//! Which of a room's texts a step may hold a copy of.
//!
//! Parlor prints a message or a task only beside its id, so the ids in a step say what it quotes.

use parlor_api::Result;
use parlor_sync::{RoomId, ShortId, TaskId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    access,
    step::{Event, Step},
    store::Turn,
};
use crate::{
    core::{Erased, Erasure, State},
    store::Order,
};

/// How a prompt starts if it has only the turn's work in it. Those of 0.1.0 have the news first.
const ONLY_WORK: &str = "Parlor: work from";
/// The tools whose results quote notes, which have no id.
const SHOW_NOTES: [&str; 2] = ["note", "search"];

/// The order of variants is part of the store format.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Source {
    Message(ShortId),
    Task(TaskId),
    AnyNote,
    /// A program that Parlor cannot see into may have read anything there.
    AnythingIn(RoomId),
}

impl Source {
    /// The sources that `erasure` takes away.
    pub fn erased_by(erasure: &Erasure) -> Vec<Self> {
        let mut erased = vec![match erasure.what {
            Erased::Message(id) => Self::Message(id),
            Erased::Task(id) => Self::Task(id),
            Erased::Note => Self::AnyNote,
        }];
        if !erasure.expired {
            erased.push(Self::AnythingIn(erasure.room));
        }
        erased
    }
}

pub fn of(state: &State, agent: &str, turn: &Turn, step: &Step) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    match &step.event {
        Event::Began { prompt, .. } => {
            sources.extend(turn.message.map(Source::Message));
            if !prompt.starts_with(ONLY_WORK) {
                sources.extend(ids_in(prompt));
            }
        }
        _ => step
            .fields
            .values()
            .for_each(|value| add_ids(value, &mut sources)),
    }
    match &step.event {
        Event::Returned { tool } if SHOW_NOTES.contains(&tool.as_str()) => {
            sources.push(Source::AnyNote)
        }
        Event::Calling { tool, arguments } if runs_parlor(tool, arguments) => {
            sources.extend(anything(state, agent)?);
        }
        Event::HarnessSession => sources.extend(anything(state, agent)?),
        Event::Heard { delegations } => sources.extend(own_replies(state, turn.room, delegations)),
        Event::Ended => sources.extend(own_replies(state, turn.room, turn.message.as_slice())),
        _ => {}
    }
    sources.sort();
    sources.dedup();
    Ok(sources)
}

fn runs_parlor(tool: &str, arguments: &Value) -> bool {
    tool == "run_command" && arguments.to_string().contains("parlor")
}

/// For retention the newest message stands for all: once it has expired, so has each one before it.
fn anything(state: &State, agent: &str) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for room in access::readable_rooms(state, agent)? {
        let newest = state
            .rows(room)
            .timeline(None, None, Order::Backward)
            .next();
        sources.push(Source::AnythingIn(room.id));
        sources.extend(newest.map(|row| Source::Message(row.id.short())));
    }
    Ok(sources)
}

/// What this node has posted in answer to `questions`.
fn own_replies(state: &State, room: RoomId, questions: &[ShortId]) -> Vec<Source> {
    let Some(room) = state.find_room(room) else {
        return Vec::new();
    };
    let replies = questions
        .iter()
        .flat_map(|question| state.rows(room).replies(*question));
    let own = replies.filter(|row| room.replica.author(row.slot.origin) == state.me);
    own.map(|row| Source::Message(row.id.short())).collect()
}

fn add_ids(value: &Value, sources: &mut Vec<Source>) {
    match value {
        Value::String(text) => sources.extend(ids_in(text)),
        Value::Array(values) => values.iter().for_each(|value| add_ids(value, sources)),
        Value::Object(fields) => fields.values().for_each(|value| add_ids(value, sources)),
        _ => {}
    }
}

fn ids_in(text: &str) -> impl Iterator<Item = Source> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter_map(|word| {
        word.parse()
            .map(Source::Message)
            .or_else(|_| word.parse().map(Source::Task))
            .ok()
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn printed_ids_are_found_in_any_text(message: [u8; 15], task: [u8; 10], around in "(?s:.){0,60}") {
            let message = ShortId(message);
            let task = TaskId(task);
            let found: Vec<Source> = ids_in(&format!("{around}\n- {message} in {around} task:{task}.")).collect();
            prop_assert!(found.contains(&Source::Message(message)));
            prop_assert!(found.contains(&Source::Task(task)));
        }
    }
}
