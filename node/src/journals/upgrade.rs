//! Takes over the histories that version 0.1.0 stored.

use std::collections::HashMap;

use parlor_api::{DeliveryPosition, Result};

use super::store::{self, NewStep, SPECS};
use crate::{
    core::{Blind, OldStep, State, Table},
    store::Durability,
};

/// Its one row says that no old step is left.
const CONVERTED: Table<()> = Table::new("agent steps converted");

/// Stores the old steps anew, the first time. All erasures ever made then apply to them.
pub fn convert_steps(state: &mut State) -> Result<()> {
    if CONVERTED.get(state, &[])?.is_some() {
        return Ok(());
    }
    let specs = SPECS.list(state, &[])?.into_iter();
    let agents: HashMap<Blind, String> = specs
        .map(|(agent, _)| (state.blind(&agent), agent))
        .collect();
    if !agents.is_empty() {
        state.move_old_steps(|state, OldStep { agent, at, json }| {
            let Some(agent) = agents.get(&agent) else {
                return Ok(());
            };
            if store::has(state, agent, at)? {
                // An attempt that was interrupted has stored it.
                return Ok(());
            }
            let new = NewStep {
                agent,
                at,
                json: &json,
                since: DeliveryPosition::default(),
                is_outdated: false,
            };
            store::add(state, new, Vec::new(), Durability::Buffered)
        })?;
    }
    let done = CONVERTED.put(state, &[], &());
    state.commit(vec![done].into())
}
