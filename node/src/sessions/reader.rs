//! What a session has been shown: its cursor in each room, and the notices that it was told.

use parlor_api::{Result, sessions::Cursor};
use parlor_sync::RoomId;

use crate::core::{Blind, LocalRecord, State, Table};

/// By reader and room.
const CURSORS: Table<Cursor> = Table::new("cursor");
/// By reader and notice.
const TOLD: Table<()> = Table::new("told");

/// A session, or whoever may only be glimpsing on its behalf. That one starts where the session is, and
/// keeps its own record.
pub struct Reader {
    session: Blind,
    glimpser: Option<Blind>,
}

/// How far `session` has read `room`. `None` until it has been briefed on it.
pub fn cursor(state: &State, session: &str, room: RoomId) -> Result<Option<Cursor>> {
    Reader::new(state, session, false).cursor(state, room)
}

impl Reader {
    pub fn new(state: &State, session: &str, glimpsing: bool) -> Self {
        let session = state.blind(session);
        Self {
            session,
            glimpser: glimpsing.then(|| state.blind(session)),
        }
    }

    /// `None` until it has been briefed on the room.
    pub fn cursor(&self, state: &State, room: RoomId) -> Result<Option<Cursor>> {
        let cursors = self
            .keys(&room.0.0)
            .map(|key| CURSORS.get(state, &key))
            .collect::<Result<Vec<_>>>()?;
        Ok(cursors.into_iter().flatten().reduce(furthest))
    }

    /// A cursor never moves back.
    pub fn advance(&self, state: &State, room: RoomId, to: Cursor) -> Result<LocalRecord> {
        let cursor = furthest(self.cursor(state, room)?.unwrap_or_default(), to);
        Ok(CURSORS.put(state, &self.own_key(&room.0.0), &cursor))
    }

    /// A row says all by being there, so one that cannot be read counts too.
    pub fn was_told(&self, state: &State, notice: &str) -> bool {
        self.keys(&state.blind(notice))
            .any(|key| !matches!(TOLD.get(state, &key), Ok(None)))
    }

    pub fn tell(&self, state: &State, notice: &str) -> LocalRecord {
        TOLD.put(state, &self.own_key(&state.blind(notice)), &())
    }

    fn keys(&self, subject: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        [self.session]
            .into_iter()
            .chain(self.glimpser)
            .map(move |reader| [&reader, subject].concat())
    }

    fn own_key(&self, subject: &[u8]) -> Vec<u8> {
        [&self.glimpser.unwrap_or(self.session), subject].concat()
    }
}

fn furthest(a: Cursor, b: Cursor) -> Cursor {
    Cursor {
        addressed: a.addressed.max(b.addressed),
        others: a.others.max(b.others),
    }
}
