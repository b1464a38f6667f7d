//! The trust of a node whose folder is a copy.
//!
//! The node may have removed a trust or a member since the copy was taken, and any one member may be the
//! only one that holds the record of it. So all trust is on hold until the node has caught up with every
//! member, or its operator confirms it. Trust in a node that shares no room leaves no record when it is
//! removed, so only the operator can confirm that.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use parlor_api::{
    Result,
    trust::{Confirm, Keyring, Removed},
};
use parlor_crypto::{Fingerprint, PublicKey};
use parlor_sync::RoomId;

use super::{describe, removed_nodes, replace};
use crate::core::{Context, Node, State};

/// Bounds what looking costs a busy node that waits for a member who never comes.
const PAUSE: Duration = Duration::from_millis(20);

/// The members that this node has caught up with since it started, by room.
type Heard = BTreeSet<(RoomId, PublicKey)>;

pub fn start(node: &Arc<Node>) {
    // A node that shares no room has nobody to wait for.
    if !end_hold_if_due(&mut node.lock(), &mut Heard::new()) {
        tokio::spawn(await_members(node.clone()));
    }
}

async fn await_members(node: Arc<Node>) {
    let mut changes = node.changes();
    let mut heard = Heard::new();
    while changes.changed().await.is_ok() {
        let look = move |state: &mut State| (!end_hold_if_due(state, &mut heard)).then_some(heard);
        let Some(so_far) = node.with(look).await else {
            return;
        };
        heard = so_far;
        tokio::time::sleep(PAUSE).await;
    }
}

/// Returns whether there is nothing left to wait for.
fn end_hold_if_due(state: &mut State, heard: &mut Heard) -> bool {
    if state.keyring.on_hold().next().is_none() {
        return true;
    }
    if !has_heard_everyone(state, heard) {
        return false;
    }
    if let Err(error) = end_hold(state, is_recorded) {
        tracing::warn!(%error, "the trust stays on hold");
    }
    true
}

/// Whether a room records the trust in `who`, and so would record its removal.
fn is_recorded(state: &State, who: Fingerprint) -> bool {
    let mut current = state.rooms().filter(|room| room.role().is_some());
    current.any(|room| {
        room.member(who)
            .is_some_and(|member| room.trusts(state.me, member))
    })
}

/// A member whose trust was removed is not waited for.
fn has_heard_everyone(state: &State, heard: &mut Heard) -> bool {
    let mut everyone = true;
    for room in state.rooms().filter(|room| room.role().is_some()) {
        for member in room.members().keys().filter(|member| **member != state.me) {
            if state
                .peers
                .link(room.id, member)
                .is_some_and(|link| link.caught_up(&state.rows(room)))
            {
                heard.insert((room.id, *member));
            }
            let is_removed = || state.keyring.removal(&member.fingerprint()).is_some();
            everyone = everyone && (heard.contains(&(room.id, *member)) || is_removed());
        }
    }
    everyone
}

pub fn confirm(cx: &Context, _: Confirm) -> Result<Keyring> {
    end_hold(&mut cx.node.lock(), |_, _| true)
}

/// Puts the trust that is on hold in force where it `stands`, and drops what is known to have been removed.
fn end_hold(state: &mut State, stands: fn(&State, Fingerprint) -> bool) -> Result<Keyring> {
    let known_removed = removed_nodes(state)?;
    let on_hold: Vec<(Fingerprint, String)> = state
        .keyring
        .on_hold()
        .map(|(who, trusted)| (*who, trusted.alias.clone()))
        .collect();
    let (removed, mut confirmed): (Vec<_>, Vec<_>) = on_hold
        .into_iter()
        .partition(|(who, _)| known_removed.contains(who));
    confirmed.retain(|(who, _)| stands(state, *who));
    let mut keyring = state.keyring.clone();
    for (who, _) in &removed {
        keyring.remove(*who, parlor_crypto::Scope::Node);
    }
    for (who, _) in &confirmed {
        keyring.set_on_hold(who, false);
    }
    replace(state, keyring)?;
    Ok(Keyring {
        trusted: confirmed
            .into_iter()
            .map(|(who, alias)| describe(state, alias, who))
            .collect(),
        removed: removed
            .into_iter()
            .map(|(fingerprint, alias)| Removed {
                alias: Some(alias),
                fingerprint,
            })
            .collect(),
    })
}
