//! Carries redactions and retention into the histories of spawned agents, whether or not they are running.
//!
//! When a source is erased, so is each step that quotes it, all that the model did in that step's turn, and
//! each summary of those. A redaction also takes all that the model has done in that conversation since,
//! because any of it may repeat the text. After an expiry, later turns wait for their own.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use parlor_api::{DeliveryPosition, Result};
use serde::{Deserialize, Serialize};

use super::{
    sources::Source,
    step::Origin,
    store::{self, SPECS, StepText, TEXTS},
    upgrade,
};
use crate::core::{Blind, Node, State, Table};

/// By agent.
const PROGRESS: Table<Progress> = Table::new("agent erasures");
/// So that a busy node looks for erasures once for many changes.
const REST: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The erasures up to here have reached the history.
    applied: DeliveryPosition,
    /// How many times steps have been erased.
    erasures: u64,
}

/// When a source was last erased, and last redacted.
#[derive(Default)]
struct Taken {
    erased: DeliveryPosition,
    redacted: DeliveryPosition,
}

/// What erased sources have reached in one history.
#[derive(Default)]
struct Reach {
    /// The steps that quote one.
    steps: BTreeSet<u64>,
    /// The turns of those steps, each by its first step.
    turns: HashMap<Blind, BTreeSet<u64>>,
    /// By conversation, the first turn that had a text which is now redacted.
    first_redacted: HashMap<Blind, u64>,
}

pub async fn follow_erasures(node: Arc<Node>) {
    let mut changes = node.changes();
    loop {
        if let Err(error) = node.with(catch_up_all).await {
            tracing::warn!(%error, "cannot erase from a spawned agent's history");
        }
        tokio::time::sleep(REST).await;
        if changes.changed().await.is_err() {
            return;
        }
    }
}

fn catch_up_all(state: &mut State) -> Result<()> {
    let agents = SPECS.list(state, &[])?;
    let results: Vec<Result<u64>> = agents
        .iter()
        .map(|(agent, _)| catch_up(state, agent))
        .collect();
    results.into_iter().try_for_each(|result| result.map(drop))
}

/// Applies each erasure that is new to the agent's history. Returns how many times it has lost steps.
pub fn catch_up(state: &mut State, agent: &str) -> Result<u64> {
    upgrade::convert_steps(state)?;
    let applied = progress(state, agent)?.applied;
    apply_since(state, agent, applied)
}

/// As [`catch_up`], for the erasures after `mark`.
pub fn apply_since(state: &mut State, agent: &str, mark: DeliveryPosition) -> Result<u64> {
    let mut erasures = progress(state, agent)?.erasures;
    let taken = taken_since(state, mark);
    if taken.is_empty() {
        return Ok(erasures);
    }
    let mut texts = TEXTS.list(state, &state.blind(agent))?;
    let reach = Reach::of(&taken, &texts);
    texts.retain(|text| reach.includes(text));
    if !texts.is_empty() {
        // First, so that after a crash the rows still say what is left to overwrite.
        state.overwrite_erasables(texts.iter().map(|text| text.place))?;
        erasures += 1;
    }
    let removals = texts
        .iter()
        .map(|text| TEXTS.remove(&store::step_key(state, agent, text.at)));
    let progress = PROGRESS.put(
        state,
        &state.blind(agent),
        &Progress {
            applied: state.mark(),
            erasures,
        },
    );
    let notes: Vec<_> = removals.chain([progress]).collect();
    if texts.is_empty() {
        state.commit_unsynced_or_remember(notes);
    } else {
        state.commit(notes.into())?;
    }
    Ok(erasures)
}

fn progress(state: &State, agent: &str) -> Result<Progress> {
    Ok(PROGRESS
        .get(state, &state.blind(agent))?
        .unwrap_or_default())
}

fn taken_since(state: &State, mark: DeliveryPosition) -> BTreeMap<Source, Taken> {
    let mut all = BTreeMap::<Source, Taken>::new();
    for erasure in state.erasures(mark) {
        for source in Source::taken_by(&erasure) {
            let taken = all.entry(source).or_default();
            taken.erased = erasure.mark;
            if !erasure.expired {
                taken.redacted = erasure.mark;
            }
        }
    }
    all
}

impl Reach {
    /// `texts` are in order.
    fn of(taken: &BTreeMap<Source, Taken>, texts: &[StepText]) -> Self {
        let mut reach = Self::default();
        for StepText {
            at,
            turn,
            sources,
            since,
            ..
        } in texts
        {
            for taken in sources.iter().filter_map(|source| taken.get(source)) {
                if taken.erased > *since {
                    reach.steps.insert(*at);
                    reach
                        .turns
                        .entry(turn.conversation)
                        .or_default()
                        .insert(turn.first_step);
                }
                if taken.redacted > *since {
                    reach
                        .first_redacted
                        .entry(turn.conversation)
                        .or_insert(turn.first_step);
                }
            }
        }
        reach
    }

    fn includes(&self, text: &StepText) -> bool {
        let StepText {
            at, turn, origin, ..
        } = text;
        let Some(turns) = self.turns.get(&turn.conversation) else {
            return false;
        };
        let first_redacted = self.first_redacted.get(&turn.conversation);
        let follows_redacted = first_redacted.is_some_and(|first| *first < turn.first_step);
        let is_derived = match origin {
            Origin::Room => false,
            Origin::Model => follows_redacted || turns.contains(&turn.first_step),
            Origin::Summary { first_step } => {
                // It covers only turns before the one in which it was made.
                let covers_one = turns
                    .range(first_step..)
                    .next()
                    .is_some_and(|first| *first < turn.first_step);
                follows_redacted || covers_one
            }
        };
        is_derived || self.steps.contains(at)
    }
}
