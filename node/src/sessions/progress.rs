//! What a session has been shown: its cursor in each room, and the notices that it was told.

use parlor_api::{Result, sessions::Cursor};
use parlor_sync::RoomId;

use crate::core::{Blind, LocalRecord, State, Table};

/// By reader and room.
const CURSORS: Table<Cursor> = Table::new("cursor");
/// By reader and notice.
const TOLD: Table<()> = Table::new("told");

/// The progress of one reader: a session, or a hook that may be running for a subagent of it.
///
/// The second kind starts where the session is and has rows of its own, so that the session itself is
/// still shown everything. See [`Moment::Glimpse`](parlor_api::sessions::Moment::Glimpse).
pub struct Progress {
    session: Blind,
    subagent: Option<Blind>,
}

/// How far `session` has read `room`. `None` until it has been briefed on it.
pub fn cursor(state: &State, session: &str, room: RoomId) -> Result<Option<Cursor>> {
    Progress::new(state, session, false).cursor(state, room)
}

impl Progress {
    pub fn new(state: &State, session: &str, may_be_subagent: bool) -> Self {
        let session = state.blind(session);
        Self {
            session,
            subagent: may_be_subagent.then(|| state.blind(session)),
        }
    }

    /// `None` until it has been briefed on the room.
    pub fn cursor(&self, state: &State, room: RoomId) -> Result<Option<Cursor>> {
        let cursors = self
            .keys_to_read(&room.0.0)
            .map(|key| CURSORS.get(state, &key))
            .collect::<Result<Vec<_>>>()?;
        Ok(cursors.into_iter().flatten().reduce(furthest))
    }

    /// The record that moves the cursor on. A cursor never moves back.
    pub fn advance(&self, state: &State, room: RoomId, to: Cursor) -> Result<LocalRecord> {
        let present = self.cursor(state, room)?.unwrap_or_default();
        Ok(CURSORS.put(state, &self.key_to_write(&room.0.0), &furthest(present, to)))
    }

    /// A row says all by being there, so one that cannot be read counts too.
    pub fn was_told(&self, state: &State, notice: &str) -> bool {
        self.keys_to_read(&state.blind(notice))
            .any(|key| !matches!(TOLD.get(state, &key), Ok(None)))
    }

    pub fn record_told(&self, state: &State, notice: &str) -> LocalRecord {
        TOLD.put(state, &self.key_to_write(&state.blind(notice)), &())
    }

    fn keys_to_read(&self, subject: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        let readers = [self.session].into_iter().chain(self.subagent);
        readers.map(move |reader| [&reader, subject].concat())
    }

    fn key_to_write(&self, subject: &[u8]) -> Vec<u8> {
        let reader = self.subagent.unwrap_or(self.session);
        [&reader, subject].concat()
    }
}

fn furthest(a: Cursor, b: Cursor) -> Cursor {
    Cursor {
        addressed: a.addressed.max(b.addressed),
        others: a.others.max(b.others),
    }
}
