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

use parlor_api::{DeliveryPosition, Result, events::Event};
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
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The erasures up to here have reached the history.
    applied: DeliveryPosition,
    /// How many times steps have been erased.
    erasures: u64,
}

/// When a source was last erased, and last redacted.
#[derive(Default)]
struct LastErasure {
    erased: DeliveryPosition,
    redacted: DeliveryPosition,
}

/// The parts of one history that had a source which is now erased.
#[derive(Default)]
struct Affected {
    /// The steps that quote one.
    steps: BTreeSet<u64>,
    /// The turns of those steps, each by its first step.
    turns: HashMap<Blind, BTreeSet<u64>>,
    /// By conversation, the first turn that had a text which is now redacted.
    first_redacted: HashMap<Blind, u64>,
}

pub async fn follow_erasures(node: Arc<Node>) {
    // Each erasure makes a message or an edit unreadable.
    let events = node
        .events
        .follow(|event| matches!(event, Event::Messages { .. } | Event::Document { .. }));
    loop {
        if let Err(error) = node.with(catch_up_all).await {
            tracing::warn!(%error, "cannot erase from a spawned agent's history");
        }
        tokio::time::sleep(PAUSE).await;
        events.next().await;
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

/// As [`catch_up`], for the erasures after `position`.
pub fn apply_since(state: &mut State, agent: &str, position: DeliveryPosition) -> Result<u64> {
    let mut erasures = progress(state, agent)?.erasures;
    let erased = erased_sources(state, position);
    if erased.is_empty() {
        return Ok(erasures);
    }
    let mut texts = TEXTS.list(state, &state.blind(agent))?;
    let affected = Affected::of(&erased, &texts);
    texts.retain(|text| affected.includes(text));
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
            applied: state.delivery_position(),
            erasures,
        },
    );
    let records: Vec<_> = removals.chain([progress]).collect();
    if texts.is_empty() {
        state.commit_unsynced_or_remember(records);
    } else {
        state.commit(records.into())?;
    }
    Ok(erasures)
}

fn progress(state: &State, agent: &str) -> Result<Progress> {
    Ok(PROGRESS
        .get(state, &state.blind(agent))?
        .unwrap_or_default())
}

fn erased_sources(state: &State, position: DeliveryPosition) -> BTreeMap<Source, LastErasure> {
    let mut all = BTreeMap::<Source, LastErasure>::new();
    for erasure in state.erasures(position) {
        for source in Source::erased_by(&erasure) {
            let erased = all.entry(source).or_default();
            erased.erased = erasure.position;
            if !erasure.expired {
                erased.redacted = erasure.position;
            }
        }
    }
    all
}

impl Affected {
    /// `texts` are in order.
    fn of(erased: &BTreeMap<Source, LastErasure>, texts: &[StepText]) -> Self {
        let mut affected = Self::default();
        for StepText {
            at,
            turn,
            sources,
            since,
            ..
        } in texts
        {
            for erased in sources.iter().filter_map(|source| erased.get(source)) {
                if erased.erased > *since {
                    affected.steps.insert(*at);
                    affected
                        .turns
                        .entry(turn.conversation)
                        .or_default()
                        .insert(turn.first_step);
                }
                if erased.redacted > *since {
                    affected
                        .first_redacted
                        .entry(turn.conversation)
                        .or_insert(turn.first_step);
                }
            }
        }
        affected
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
