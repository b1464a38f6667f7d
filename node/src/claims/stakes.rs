//! What each session was told that it holds. The register forgets a claim that has ended; this is how
//! its holder can still be told.

use parlor_api::Result;
use parlor_crypto::Hash;
use parlor_sync::{
    RoomId,
    claims::{Claim, Millis},
};
use serde::{Deserialize, Serialize};

use super::{ask::Asker, boot_clock, names};
use crate::core::{LocalRecord, State, Table};

/// By session, room and claim.
const STAKES: Table<Stake> = Table::new("stake");

#[derive(Clone, Serialize, Deserialize)]
pub struct Stake {
    pub room: RoomId,
    pub name: Hash,
    pub work: String,
    pub token: u64,
    /// Until when the session may act on it, and the boot of the machine that this reading belongs to.
    pub until: Option<(Millis, u64)>,
    /// How many hooks have been given the news that it has ended.
    pub offered: u8,
}

fn key(session: Hash, room: RoomId, name: Hash) -> Vec<u8> {
    [&session.0[..16], &room.0.0[..8], &name.0[..16]].concat()
}

impl Stake {
    pub fn of(state: &State, session: Hash) -> Result<Vec<Self>> {
        STAKES.list(state, &session.0[..16])
    }

    pub fn put(&self, state: &State, session: Hash) -> LocalRecord {
        STAKES.put(state, &key(session, self.room, self.name), self)
    }

    pub fn remove(&self, session: Hash) -> LocalRecord {
        STAKES.remove(&key(session, self.room, self.name))
    }
}

pub fn confirmed(
    state: &State,
    asker: &Asker,
    claim: &Claim,
    until: Option<Millis>,
) -> LocalRecord {
    let work = state
        .find_room(asker.room)
        .and_then(|room| names::open_text(state, room, &claim.label));
    let work = work.unwrap_or_else(|| names::sealed_name(claim.name));
    let until = until.map(|until| (until, boot_clock::id()));
    let stake = Stake {
        room: asker.room,
        name: claim.name,
        work,
        token: claim.token.0,
        until,
        offered: 0,
    };
    stake.put(state, asker.session_id)
}

/// Whether a command has told the session that it holds `claim`.
pub fn is_confirmed(state: &State, asker: &Asker, claim: &Claim) -> Result<bool> {
    let stake = STAKES.get(state, &key(asker.session_id, asker.room, claim.name))?;
    Ok(stake.is_some_and(|stake| stake.token == claim.token.0))
}

/// A session stops holding before it asks to let go. Returns the note that would undo this.
pub fn give_up(asker: &Asker, name: Hash) -> Option<LocalRecord> {
    let mut state = asker.cx.node.lock();
    let key = key(asker.session_id, asker.room, name);
    let stake = STAKES.get(&state, &key).transpose()?;
    // A row that cannot be decoded goes too, so that it never keeps a session from letting go.
    state.commit_unsynced(vec![STAKES.remove(&key)]).ok()?;
    let stake = stake
        .inspect_err(|error| tracing::warn!(%error, "removed a damaged note of a claim"))
        .ok()?;
    Some(stake.put(&state, asker.session_id))
}
