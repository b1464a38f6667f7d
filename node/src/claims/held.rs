//! What each session was told that it holds. The register forgets a claim that has ended; this is
//! how its holder can still be told.

use parlor_api::Result;
use parlor_crypto::Hash;
use parlor_sync::{
    RoomId,
    claims::{Claim, Millis},
};
use serde::{Deserialize, Serialize};

use super::{call::ClaimCall, names::labels};
use crate::core::{LocalRecord, State, Table};

/// By session, room and claim.
const HELD: Table<HeldClaim> = Table::new("stake");

#[derive(Clone, Serialize, Deserialize)]
pub struct HeldClaim {
    pub room: RoomId,
    pub name: Hash,
    pub work: String,
    pub token: u64,
    /// Until which uptime the session may act on it, and the boot that this uptime belongs to.
    pub until: Option<(Millis, u64)>,
    /// How many hooks have been told that it has ended.
    pub times_told: u8,
}

fn key(session: Hash, room: RoomId, name: Hash) -> Vec<u8> {
    [&session.0[..16], &room.0.0[..8], &name.0[..16]].concat()
}

impl HeldClaim {
    pub fn of_session(state: &State, session: Hash) -> Result<Vec<Self>> {
        HELD.list(state, &session.0[..16])
    }

    pub fn put(&self, state: &State, session: Hash) -> LocalRecord {
        HELD.put(state, &key(session, self.room, self.name), self)
    }

    pub fn remove(&self, session: Hash) -> LocalRecord {
        HELD.remove(&key(session, self.room, self.name))
    }
}

/// The record that the calling session has been told that it holds `claim`.
pub fn confirm(
    call: &ClaimCall,
    state: &State,
    claim: &Claim,
    until: Option<Millis>,
) -> Result<LocalRecord> {
    let held = HeldClaim {
        room: call.room,
        name: claim.name,
        work: labels::shown(state, state.room(call.room)?, &claim.label, claim.name),
        token: claim.token.0,
        until: until.map(|until| (until, state.clock.boot())),
        times_told: 0,
    };
    Ok(held.put(state, call.session_id))
}

/// Whether an earlier call has told the session that it holds `claim`.
pub fn is_confirmed(call: &ClaimCall, state: &State, claim: &Claim) -> Result<bool> {
    let held = HELD.get(state, &key(call.session_id, call.room, claim.name))?;
    Ok(held.is_some_and(|held| held.token == claim.token.0))
}

/// A session stops holding before it asks to let go. Returns the record that would undo this.
pub fn forget(call: &ClaimCall, name: Hash) -> Option<LocalRecord> {
    let mut state = call.cx.node.lock();
    let key = key(call.session_id, call.room, name);
    let held = HELD.get(&state, &key).transpose()?;
    // A row that cannot be decoded goes too, so that it never keeps a session from letting go.
    state.commit_unsynced(vec![HELD.remove(&key)]).ok()?;
    match held {
        Ok(held) => Some(held.put(&state, call.session_id)),
        Err(error) => {
            tracing::warn!(%error, "removed a damaged record of a claim");
            None
        }
    }
}
