//! The message that tells a member of a handoff. It is stored before the handoff is proposed, so
//! that it is posted even if the handoff takes effect unconfirmed or the daemon dies.

use parlor_api::{Result, claims::HANDOFF_TTL, time::Time};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{Message, RoomId, claims::Claim};
use serde::{Deserialize, Serialize};

use super::{ClaimsState, handoff_texts, timeline};
use crate::core::{LocalRecord, Node, State, Table, check_message};

/// By room and claim.
const UNPOSTED: Table<Unposted> = Table::new("handoff");

#[derive(Serialize, Deserialize)]
struct Unposted {
    room: RoomId,
    name: Hash,
    to: PublicKey,
    /// The reservation's token is greater than this.
    after: u64,
    /// Its text is in [`handoff_texts`].
    message: Message,
    asked: Time,
}

fn key(room: RoomId, name: Hash) -> Vec<u8> {
    [room.0.0, name.0].concat()
}

/// Keeps `message` until `claim` is reserved for `to`.
pub fn store(
    state: &mut State,
    room: RoomId,
    claim: &Claim,
    to: PublicKey,
    mut message: Message,
) -> Result<()> {
    check_message(&message)?;
    let text = std::mem::take(&mut message.text);
    let unposted = Unposted {
        room,
        name: claim.name,
        to,
        after: claim.token.0,
        message,
        asked: state.clock.date(),
    };
    let key = key(room, claim.name);
    let record = UNPOSTED.put(state, &key, &unposted);
    handoff_texts::keep(state, &key, &text, record)
}

/// The record that drops a claim's message.
pub fn cancel(room: RoomId, name: Hash) -> LocalRecord {
    UNPOSTED.remove(&key(room, name))
}

/// Posts the message of each handoff that has taken effect. What the disk refuses is tried again
/// later.
pub fn post_due(node: &Node, state: &mut State) {
    if let Err(error) = try_post_due(node, state) {
        tracing::warn!(%error, "cannot go through the handoffs");
    }
}

fn try_post_due(node: &Node, state: &mut State) -> Result<()> {
    for unposted in UNPOSTED.list(state, &[])? {
        if let Err(error) = post_or_cancel(node, state, unposted) {
            tracing::debug!(%error, "cannot announce a handoff");
        }
    }
    let is_unposted = |state: &State, key: &[u8]| Ok(UNPOSTED.get(state, key)?.is_some());
    handoff_texts::drop_unless(state, is_unposted)
}

/// Posts a handoff's message if it has taken effect, or drops it if it never will.
fn post_or_cancel(node: &Node, state: &mut State, unposted: Unposted) -> Result<()> {
    let Unposted {
        room,
        name,
        to,
        after,
        mut message,
        asked,
    } = unposted;
    let decided = ClaimsState::of(node).decided(room)?;
    let claim = decided.claim(name);
    let has_taken_effect = claim.is_some_and(|claim| claim.node == to && claim.token.0 > after);
    let is_still_here = claim.is_some_and(|claim| claim.node == state.me);
    if has_taken_effect {
        if let Some(text) = handoff_texts::read(state, &key(room, name))? {
            message.text = text;
        }
        // The claim itself may still be queued, and must come first in the timeline.
        timeline::post_queued(node, state);
        state.post(room, &[message], vec![cancel(room, name)])?;
    } else if !is_still_here && state.clock.since(asked) > HANDOFF_TTL {
        state.commit_unsynced(vec![cancel(room, name)])?;
    }
    Ok(())
}
