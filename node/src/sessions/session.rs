use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use parlor_api::{
    Caller, DeliveryPosition, Result,
    claims::Idle,
    repository::Repository,
    sessions::{Host, Moment},
    time::Time,
};
use parlor_platform::process::Liveness;
use parlor_sync::Role;
use serde::{Deserialize, Serialize};

use super::names::FolderName;
use crate::core::{Blind, Delivery, LocalRecord, Room, State, Table};

/// By id.
const SESSIONS: Table<Session> = Table::new("session");
/// By id: the id of each session that has not ended, so that finding those does not go through them all.
const OPEN: Table<String> = Table::new("open session");
/// How long a session may be silent if there is no process to tell by.
const PRESUMED_ENDED: Duration = Duration::from_secs(86_400);
/// A session that fires no hook for this long may be gone.
const SILENCE: Duration = Duration::from_secs(30 * 60);
/// Activity is written down no more often than this, so that a quiet hook seldom touches the disk.
const ACTIVITY_GRAIN: Duration = Duration::from_secs(30);

/// One conversation of an agent, or the terminal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// Every name that it has had, each with the mark from which messages to that name are its own.
    pub(super) names: Vec<(DeliveryPosition, String)>,
    pub harness: Option<String>,
    pub folder: Option<PathBuf>,
    pub started: Time,
    pub last_active: Time,
    pub ended: Option<Time>,
    /// How many wakes in a row led to its present turn.
    pub hops: u8,
    /// It is in a turn.
    pub(super) working: bool,
    pub(super) host: Host,
}

/// What a hook tells of its session.
pub(super) struct Report {
    pub harness: String,
    pub moment: Moment,
    /// `None` leaves what is known as it is. So it does for the folder.
    pub host: Option<Host>,
    pub folder: Option<PathBuf>,
    /// For a session that is new.
    pub name: Option<FolderName>,
}

/// Tells which deliveries are a session's own, and which are addressed to it.
pub struct Addressee {
    id: Blind,
    names: Vec<(DeliveryPosition, Blind)>,
}

impl Session {
    pub fn find(state: &State, id: &str) -> Result<Option<Self>> {
        SESSIONS.get(state, &state.blind(id))
    }

    /// The caller's session: as recorded, or as it would be.
    pub fn of(state: &State, caller: &Caller) -> Result<Self> {
        Ok(Self::find(state, &caller.session)?.unwrap_or_else(|| Self::new(caller)))
    }

    fn new(caller: &Caller) -> Self {
        let now = Time::now();
        Self {
            id: caller.session.clone(),
            names: vec![(DeliveryPosition::default(), caller.session.clone())],
            harness: None,
            folder: caller.folder.clone(),
            started: now,
            last_active: now,
            ended: None,
            hops: 0,
            working: false,
            host: Host::default(),
        }
    }

    /// Every session that was ever recorded.
    pub fn all(state: &State) -> Result<Vec<Self>> {
        SESSIONS.list(state, &[])
    }

    /// The sessions of agents that are not known to have ended. Any whose harness has died is ended first.
    pub fn open(state: &mut State) -> Result<Vec<Self>> {
        let mut open = Self::holding_names(state)?;
        open.retain(Self::is_hooked);
        Ok(open)
    }

    /// The [`open`](Self::open) sessions, and those that have no hook and were given a name.
    pub(super) fn holding_names(state: &mut State) -> Result<Vec<Self>> {
        let mut sessions = Vec::new();
        for id in OPEN.list(state, &[])? {
            match Self::find(state, &id)? {
                Some(session) if session.has_ended(state) => session.end(state),
                found => sessions.extend(found),
            }
        }
        Ok(sessions)
    }

    /// Why nobody may be working in the session with this id. `None` if somebody is, or if it is a person's.
    pub fn idle(state: &State, id: &str) -> Option<Idle> {
        if id == Caller::TERMINAL {
            return None;
        }
        // One whose record cannot be read is not known to be idle.
        let session = Self::find(state, id)
            .inspect_err(|error| tracing::warn!(%error))
            .ok()??;
        if session.has_ended(state) {
            return Some(Idle::Ended);
        }
        session
            .is_silent_for(state, SILENCE)
            .then_some(Idle::Silent)
    }

    /// Whether it is known to be open in a harness that is running.
    pub fn is_live(&self) -> bool {
        self.liveness() == Liveness::Running
    }

    pub(super) fn is_hooked(&self) -> bool {
        self.harness.is_some()
    }

    fn liveness(&self) -> Liveness {
        if self.ended.is_some() {
            return Liveness::Gone;
        }
        self.host
            .process
            .map_or(Liveness::Unknown, |process| process.liveness())
    }

    fn has_ended(&self, state: &State) -> bool {
        match self.liveness() {
            Liveness::Running => false,
            Liveness::Gone => true,
            Liveness::Unknown => {
                self.is_hooked() && self.host.process.is_none() && self.is_presumed_ended(state)
            }
        }
    }

    pub(super) fn is_presumed_ended(&self, state: &State) -> bool {
        self.is_silent_for(state, PRESUMED_ENDED)
    }

    fn is_silent_for(&self, state: &State, span: Duration) -> bool {
        state.certain_time() > self.last_active.plus(span)
    }

    /// Whether its next hook opens it, for the first time or again.
    pub(super) fn is_closed(&self) -> bool {
        !self.is_hooked() || self.ended.is_some()
    }

    /// Records that a hook of the session has fired.
    pub(super) fn touch(&mut self, state: &mut State, report: Report) -> Result<()> {
        let Report {
            harness,
            moment,
            host,
            folder,
            name,
        } = report;
        let opens = self.is_closed();
        let new_host = host.filter(|host| opens || *host != self.host);
        let starts_afresh = opens || new_host.is_some();
        let new_folder = folder.filter(|folder| starts_afresh || self.moves_to(folder));
        let between_tools = matches!(moment, Moment::Tool | Moment::Glimpse);
        let is_recorded = !opens && self.working && self.last_active.elapsed() < ACTIVITY_GRAIN;
        if between_tools && is_recorded && new_folder.is_none() {
            return Ok(());
        }
        if opens {
            // What was known of the program that it last ran in no longer holds.
            self.host = Host::default();
            self.working = false;
        }
        let mut notes = Vec::from_iter(name.and_then(|name| self.name_after(state, name)));
        if starts_afresh {
            self.move_into(state, new_host.unwrap_or_default())?;
        }
        self.working = match moment {
            // Compaction opens a session again in the middle of its turn.
            Moment::Open => self.working,
            Moment::End | Moment::Close => false,
            Moment::Prompt | Moment::Woken | Moment::Tool | Moment::Glimpse => true,
        };
        if moment == Moment::Prompt {
            self.hops = 0;
        }
        if new_folder.is_some() {
            self.folder = new_folder;
        }
        self.harness = Some(harness);
        self.last_active = Time::now();
        self.ended = (moment == Moment::Close).then_some(self.last_active);
        notes.extend(self.notes(state));
        state.commit_unsynced_or_remember(notes);
        Ok(())
    }

    /// A harness may report each `cd` of its agent's. Only one into another working tree moves the session.
    fn moves_to(&self, folder: &Path) -> bool {
        let Some(present) = &self.folder else {
            return true;
        };
        if present == folder {
            return false;
        }
        let top = |folder| Repository::around(folder).map(|repository| repository.root);
        top(folder).is_some_and(|new| Some(new) != top(present))
    }

    /// Takes its place in `host`, and among the node's other sessions.
    fn move_into(&mut self, state: &mut State, host: Host) -> Result<()> {
        let mut others = Self::holding_names(state)?;
        others.retain(|other| other.id != self.id);
        // An inbox serves one session at a time, so whichever had it was cleared or left.
        let is_replaced = |other: &mut Self| host.inbox.is_some() && other.host.inbox == host.inbox;
        for replaced in others.extract_if(.., is_replaced) {
            replaced.end(state);
        }
        self.make_way_for(&others);
        self.host = host;
        Ok(())
    }

    fn end(self, state: &mut State) {
        Self {
            ended: Some(Time::now()),
            working: false,
            ..self
        }
        .save(state);
    }

    pub(super) fn save(&self, state: &mut State) {
        state.commit_unsynced_or_remember(self.notes(state));
    }

    pub(super) fn notes(&self, state: &State) -> Vec<LocalRecord> {
        let key = state.blind(&self.id);
        let open = if self.ended.is_none() {
            OPEN.put(state, &key, &self.id)
        } else {
            OPEN.remove(&key)
        };
        vec![SESSIONS.put(state, &key, self), open]
    }

    /// Whether the session gets `room` where it last worked.
    pub(super) fn hears(&self, state: &State, room: &Room) -> bool {
        let caller = Caller {
            session: self.id.clone(),
            agent: true,
            folder: self.folder.clone(),
            room: None,
        };
        room.role() > Some(Role::Relay) && state.reaches(room, &caller)
    }

    pub fn addressee(&self, state: &State) -> Addressee {
        let mut names: Vec<_> = self
            .names
            .iter()
            .map(|(since, name)| (*since, state.blind(name)))
            .collect();
        names.push((
            DeliveryPosition::default(),
            state.blind(self.neutral_name()),
        ));
        Addressee {
            id: state.blind(&self.id),
            names,
        }
    }
}

/// Where `caller` works. For an agent that is where its harness says, wherever a command has gone from there.
pub fn working_folder(state: &State, caller: &Caller) -> Result<Option<PathBuf>> {
    let session = if caller.agent {
        Session::find(state, &caller.session)?
    } else {
        None
    };
    let recorded = session
        .filter(Session::is_hooked)
        .and_then(|session| session.folder);
    Ok(recorded.or_else(|| caller.folder.clone()))
}

impl Addressee {
    pub fn wrote(&self, delivery: &Delivery) -> bool {
        delivery.by == Some(self.id)
    }

    pub fn is_addressed(&self, delivery: &Delivery) -> bool {
        let named = |to: Blind| {
            to == self.id
                || self
                    .names
                    .iter()
                    .any(|(since, name)| *name == to && *since < delivery.mark)
        };
        !self.wrote(delivery) && delivery.to.iter().any(|to| to.is_none_or(named))
    }
}
