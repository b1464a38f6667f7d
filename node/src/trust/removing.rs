//! Removing a trust, and remembering that.

use std::collections::BTreeSet;

use itertools::Itertools;
use parlor_api::{
    Result, Who,
    trust::{Distrusted, Remove},
};
use parlor_crypto::{Fingerprint, Scope};

use super::{listing::describe, replace_keyring};
use crate::core::{Context, State};

pub fn remove(cx: &Context, Remove { fingerprint, scope }: Remove) -> Result<Distrusted> {
    let mut state = cx.node.lock();
    let mut keyring = state.keyring.clone();
    let alias = keyring.remove(fingerprint, scope).alias.clone();
    let alias = alias.unwrap_or_else(|| fingerprint.short());
    replace_keyring(&mut state, keyring)?;
    Ok(Distrusted {
        former: describe(&state, alias, fingerprint),
        still_trusted: trusted_on_same_machine(&state, fingerprint),
    })
}

/// The trusted nodes on the same machine as `node`, unless that is this machine.
fn trusted_on_same_machine(state: &State, node: Fingerprint) -> Vec<Who> {
    let mut neighbours = Vec::new();
    for room in state.rooms() {
        if let Some(member) = room.member(node) {
            neighbours.extend(room.neighbours(member));
        }
    }
    if neighbours.contains(&state.me) {
        return Vec::new();
    }
    neighbours.retain(|neighbour| state.is_trusted(neighbour));
    neighbours
        .into_iter()
        .unique()
        .map(|neighbour| state.who(neighbour))
        .collect()
}

/// The nodes that no import may trust: those that this node has removed, as its keyring or one of
/// its rooms records, and those that were removed for the whole machine.
pub fn removed_nodes(state: &State) -> Result<BTreeSet<Fingerprint>> {
    let mut removed = BTreeSet::new();
    removed.extend(state.keyring.removals().map(|(node, _)| *node));
    for room in state.rooms() {
        for member in room.replica.membership().ever() {
            if room.has_revoked(member) {
                removed.insert(member.fingerprint());
            }
        }
    }
    for dir in state.dir.home.nodes() {
        for (node, removal) in dir.keyring()?.removals() {
            if removal.scope == Scope::Machine {
                removed.insert(*node);
            }
        }
    }
    Ok(removed)
}
