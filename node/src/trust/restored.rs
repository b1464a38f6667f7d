//! The trust of a node whose folder is a copy.
//!
//! The node may have removed a trust or a member since the copy was taken, and any one member may
//! be the only one that holds the record of it. So all trust is on hold until the node has caught
//! up with every member, or its operator confirms it. Trust in a node that shares no room leaves no
//! record when it is removed, so only the operator can confirm that.

use std::{collections::BTreeSet, sync::Arc};

use parlor_api::{
    Result,
    events::Event,
    trust::{Confirm, Keyring, Removed},
};
use parlor_crypto::{Fingerprint, PublicKey, Scope};
use parlor_sync::RoomId;

use super::{listing::describe, removing::removed_nodes, replace_keyring};
use crate::core::{Context, Node, State};

/// The members that this node has caught up with since it started, by room.
#[derive(Default)]
struct CaughtUp(BTreeSet<(RoomId, PublicKey)>);

pub fn start(node: &Arc<Node>) {
    let events = node.events.follow(|event| {
        matches!(
            event,
            Event::Connections | Event::Room { .. } | Event::Trust
        )
    });
    // At once, so that no call finds a hold for which there is nobody to wait.
    let Some(mut caught_up) = end_hold_if_due(&mut node.lock(), CaughtUp::default()) else {
        return;
    };
    let waiting = node.clone();
    node.background.spawn(async move {
        loop {
            events.next().await;
            match waiting
                .with(|state| end_hold_if_due(state, caught_up))
                .await
            {
                Some(so_far) => caught_up = so_far,
                None => return,
            }
        }
    });
}

pub fn confirm(cx: &Context, _: Confirm) -> Result<Keyring> {
    end_hold(&mut cx.node.lock(), |_, _| true)
}

/// Gives `caught_up` back if there are still members to wait for.
fn end_hold_if_due(state: &mut State, mut caught_up: CaughtUp) -> Option<CaughtUp> {
    state.keyring.on_hold().next()?;
    caught_up.update(state);
    if !caught_up.has_everyone(state) {
        return Some(caught_up);
    }
    if let Err(error) = end_hold(state, is_recorded_in_a_room) {
        tracing::warn!(%error, "the trust stays on hold");
    }
    None
}

impl CaughtUp {
    fn update(&mut self, state: &State) {
        for room in state.rooms() {
            for member in room.members().keys() {
                let link = state.peers.link(room.id, member);
                if link.is_some_and(|link| link.caught_up(&state.rows(room))) {
                    self.0.insert((room.id, *member));
                }
            }
        }
    }

    /// A member whose trust was removed is not waited for.
    fn has_everyone(&self, state: &State) -> bool {
        let is_awaited = |member: &&PublicKey| {
            **member != state.me && state.keyring.removal(&member.fingerprint()).is_none()
        };
        let mut current = state.rooms().filter(|room| room.role().is_some());
        current.all(|room| {
            let mut awaited = room.members().keys().filter(is_awaited);
            awaited.all(|member| self.0.contains(&(room.id, *member)))
        })
    }
}

/// Whether a room records the trust in `node`, and so would record its removal.
fn is_recorded_in_a_room(state: &State, node: Fingerprint) -> bool {
    let mut current = state.rooms().filter(|room| room.role().is_some());
    current.any(|room| {
        room.member(node)
            .is_some_and(|member| room.trusts(state.me, member))
    })
}

/// Drops the trust on hold that is known to have been removed, and puts in force that which
/// `is_confirmed`.
fn end_hold(state: &mut State, is_confirmed: fn(&State, Fingerprint) -> bool) -> Result<Keyring> {
    let known_removed = removed_nodes(state)?;
    let mut keyring = state.keyring.clone();
    let mut confirmed = Vec::new();
    let mut removed = Vec::new();
    for (&fingerprint, entry) in state.keyring.on_hold() {
        if known_removed.contains(&fingerprint) {
            keyring.remove(fingerprint, Scope::Node);
            let alias = Some(entry.alias.clone());
            removed.push(Removed { alias, fingerprint });
        } else if is_confirmed(state, fingerprint) {
            keyring.set_on_hold(&fingerprint, false);
            confirmed.push((entry.alias.clone(), fingerprint));
        }
    }
    replace_keyring(state, keyring)?;
    let trusted = confirmed
        .into_iter()
        .map(|(alias, fingerprint)| describe(state, alias, fingerprint));
    Ok(Keyring {
        trusted: trusted.collect(),
        removed,
    })
}
