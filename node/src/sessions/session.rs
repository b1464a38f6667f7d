//! The record of a session, and where it is stored.

use std::{cmp::Reverse, path::PathBuf};

use parlor_api::{Caller, DeliveryPosition, Result, events::Event, sessions::Host, time::Time};
use parlor_sync::{Role, RoomId};
use serde::{Deserialize, Serialize};

use crate::core::{LocalRecord, Room, State, Table};

/// By id.
const SESSIONS: Table<Session> = Table::new("session");
/// By id: the id of each session that has not ended, so that finding those does not go through them all.
const OPEN: Table<String> = Table::new("open session");

/// One conversation of an agent, or the terminal. It is stored, so the order of its fields is fixed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// Every name that it has had, each with the position from which messages to that name are its own.
    pub(super) names: Vec<(DeliveryPosition, String)>,
    /// `None` until a hook of the session has fired.
    pub harness: Option<String>,
    pub folder: Option<PathBuf>,
    pub started: Time,
    pub last_active: Time,
    pub ended: Option<Time>,
    /// How many automatic turns in a row led to its present turn.
    pub hops: u8,
    pub(super) is_in_turn: bool,
    pub(super) host: Host,
}

impl Session {
    pub fn find(state: &State, id: &str) -> Result<Option<Self>> {
        SESSIONS.get(state, &state.blind(id))
    }

    /// The caller's session as it is stored, or else a new one that is not stored yet.
    pub fn of(state: &State, caller: &Caller) -> Result<Self> {
        let stored = Self::find(state, &caller.session)?;
        Ok(stored.unwrap_or_else(|| Self::new(caller, state.clock.date())))
    }

    fn new(caller: &Caller, now: Time) -> Self {
        Self {
            id: caller.session.clone(),
            names: vec![(DeliveryPosition::default(), caller.session.clone())],
            harness: None,
            folder: caller.folder.clone(),
            started: now,
            last_active: now,
            ended: None,
            hops: 0,
            is_in_turn: false,
            host: Host::default(),
        }
    }

    /// Every session that was ever stored.
    pub fn all(state: &State) -> Result<Vec<Self>> {
        SESSIONS.list(state, &[])
    }

    /// The sessions of agents that are not known to have ended. Any whose harness has died is ended first.
    pub fn open(state: &mut State) -> Result<Vec<Self>> {
        let mut open = Self::holding_names(state)?;
        open.retain(Self::has_hook);
        Ok(open)
    }

    /// The [`open`](Self::open) sessions, and those that have no hook and were given a name.
    pub(super) fn holding_names(state: &mut State) -> Result<Vec<Self>> {
        let mut sessions = Vec::new();
        for id in OPEN.list(state, &[])? {
            match Self::find(state, &id)? {
                Some(session) if session.has_ended(state) => session.end(state),
                Some(session) => sessions.push(session),
                None => {}
            }
        }
        Ok(sessions)
    }

    /// The open sessions that get a room's messages. The last active comes first.
    pub(super) fn open_in_room(state: &mut State, room: RoomId) -> Result<Vec<Self>> {
        let mut sessions = Self::open(state)?;
        let Some(room) = state.find_room(room) else {
            return Ok(Vec::new());
        };
        sessions.retain(|session| session.is_reached_by(state, room));
        sessions.sort_by_key(|session| Reverse(session.last_active));
        Ok(sessions)
    }

    pub(super) fn has_hook(&self) -> bool {
        self.harness.is_some()
    }

    /// Whether the session gets the messages of `room`, in the folder where it last worked.
    pub(super) fn is_reached_by(&self, state: &State, room: &Room) -> bool {
        let caller = Caller {
            session: self.id.clone(),
            agent: true,
            folder: self.folder.clone(),
            room: None,
        };
        room.role() > Some(Role::Relay) && state.reaches(room, &caller)
    }

    pub(super) fn end(mut self, state: &mut State) {
        self.ended = Some(state.clock.date());
        self.is_in_turn = false;
        self.save(state);
    }

    pub(super) fn save(&self, state: &mut State) {
        self.save_with(state, Vec::new());
    }

    /// Stores the session in one commit with other `records`.
    pub(super) fn save_with(&self, state: &mut State, mut records: Vec<LocalRecord>) {
        records.extend(self.records(state));
        state.commit_unsynced_or_remember(records);
        state.events.emit(Event::Sessions);
    }

    /// What to commit in order to store the session.
    pub(super) fn records(&self, state: &State) -> Vec<LocalRecord> {
        let key = state.blind(&self.id);
        let open = match self.ended {
            None => OPEN.put(state, &key, &self.id),
            Some(_) => OPEN.remove(&key),
        };
        vec![SESSIONS.put(state, &key, self), open]
    }
}

/// Where `caller` works. For an agent that is where its harness says, wherever a command has gone from there.
pub fn working_folder(state: &State, caller: &Caller) -> Result<Option<PathBuf>> {
    if caller.agent
        && let Some(session) = Session::find(state, &caller.session)?
        && session.has_hook()
        && session.folder.is_some()
    {
        return Ok(session.folder);
    }
    Ok(caller.folder.clone())
}
