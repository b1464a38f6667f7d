//! `room post --wait`: waits until other nodes have stored what was posted.

use std::{collections::BTreeSet, time::Duration};

use parlor_api::{Error, Result, reasons::MessageReason};
use parlor_crypto::PublicKey;
use parlor_sync::{EntryId, History, RoomId, ShortId};
use serde_json::json;

use crate::core::Context;

/// Waits until each of `recipients`, or if there are none any other member, holds all of `entries`.
pub fn wait_for_receipt(
    cx: &Context,
    room: RoomId,
    entries: &[EntryId],
    recipients: &BTreeSet<PublicKey>,
    limit: Duration,
) -> Result<()> {
    // A node that holds one of this node's entries holds those before it.
    let Some(last) = entries.iter().max() else {
        return Ok(());
    };
    wait_until_held(cx, room, last, recipients, limit).map_err(|error| {
        let ids: Vec<ShortId> = entries.iter().map(EntryId::short).collect();
        error.with_data(&json!({ "id": last.short(), "ids": ids }))
    })
}

fn wait_until_held(
    cx: &Context,
    room: RoomId,
    entry: &EntryId,
    recipients: &BTreeSet<PublicKey>,
    limit: Duration,
) -> Result<()> {
    let mut lacking = recipients.clone();
    let held = cx.wait(limit, |state| {
        let room = state.find_room(room)?;
        let origin = state.rows(room).origin(entry)?;
        let holds = |peer: &PublicKey| state.peers.holds(room.id, peer, origin);
        lacking.retain(|peer| !holds(peer));
        let is_held = if recipients.is_empty() {
            room.members().keys().any(holds)
        } else {
            lacking.is_empty()
        };
        is_held.then_some(())
    })?;
    if held.is_some() {
        return Ok(());
    }
    let state = cx.node.lock();
    Err(Error::from(MessageReason::NotReceived {
        id: entry.short(),
        lacking: lacking.iter().map(|peer| state.who(*peer)).collect(),
        waited: limit,
    }))
}
