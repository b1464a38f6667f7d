use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::Process;
use crate::{
    Result,
    api::{
        Caller,
        sessions::{Fetch, Host, Moment},
    },
    clock::Time,
    fail,
    repository::Repository,
    state::{Blind, Delivery, Mark, Note, Room, State, Table},
    text,
};

/// By id.
const SESSIONS: Table<Session> = Table::new("session");
/// By id: the id of each session that has not ended, so that finding those does not go through them all.
const OPEN: Table<String> = Table::new("open session");
/// How long a session may be silent if there is no process to tell by.
const PRESUMED_ENDED: Duration = Duration::from_secs(86_400);
const MAX_NAME: usize = 64;
/// Activity is written down no more often than this, so that a quiet hook seldom touches the disk.
const ACTIVITY_GRAIN: Duration = Duration::from_secs(30);

/// One conversation of an agent, or the terminal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// Every name that it has had, each with the mark from which messages to that name are its own.
    names: Vec<(Mark, String)>,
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

/// Tells which deliveries are a session's own, and which are addressed to it.
pub struct Addressee {
    id: Blind,
    names: Vec<(Mark, Blind)>,
}

impl Session {
    pub fn find(state: &State, id: &str) -> Option<Self> {
        SESSIONS.get(state, &state.blind(id))
    }

    /// The caller's session: as recorded, or as it would be.
    pub fn of(state: &State, caller: &Caller) -> Self {
        Self::find(state, &caller.session).unwrap_or_else(|| Self::new(caller))
    }

    fn new(caller: &Caller) -> Self {
        let now = Time::now();
        Self {
            id: caller.session.clone(),
            names: vec![(Mark::default(), first_name(caller))],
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
    pub fn all(state: &State) -> Vec<Self> {
        SESSIONS.list(state, &[])
    }

    /// The sessions of agents that have not ended. Any whose harness has died is ended first.
    pub fn live(state: &mut State) -> Vec<Self> {
        let open = OPEN.list(state, &[]).into_iter().filter_map(|id| Self::find(state, &id));
        let (live, dead): (Vec<Self>, _) = open.partition(|session| match session.host.process {
            Some(process) => process.is_running(),
            None => session.last_active.elapsed() < PRESUMED_ENDED,
        });
        dead.into_iter().for_each(|session| session.end(state));
        live
    }

    /// Records that a hook of the caller's session has fired.
    pub(super) fn touch(state: &mut State, caller: &Caller, Fetch { harness, moment, host }: Fetch) -> Self {
        let mut session = Self::of(state, caller);
        let opens = session.harness.is_none() || session.ended.is_some();
        let between_tools = matches!(moment, Moment::Tool | Moment::Glimpse);
        if between_tools && !opens && session.working && session.last_active.elapsed() < ACTIVITY_GRAIN {
            return session;
        }
        if opens {
            // What was known of the program that it last ran in no longer holds.
            (session.host, session.working) = (Host::default(), false);
        }
        let moved = host.filter(|host| *host != session.host);
        if opens || moved.is_some() {
            let inbox = moved.as_ref().and_then(|host| host.inbox.as_ref());
            // An inbox serves one session at a time, so whichever had it was cleared or left.
            let replaced = |other: &Self| inbox.is_some() && other.host.inbox.as_ref() == inbox;
            Self::live(state).into_iter().filter(replaced).for_each(|other| other.end(state));
        }
        if let Some(Host { process, inbox }) = moved {
            // A process that cannot be seen from here, as in another container, says nothing by its absence.
            session.host = Host { process: process.filter(Process::is_running), inbox };
        }
        session.working = match moment {
            // Compaction opens a session again in the middle of its turn.
            Moment::Open => session.working,
            Moment::End | Moment::Close => false,
            Moment::Prompt | Moment::Woken | Moment::Tool | Moment::Glimpse => true,
        };
        session.hops = if moment == Moment::Prompt { 0 } else { session.hops };
        session.folder = caller.folder.clone().or(session.folder);
        session.harness = Some(harness);
        session.last_active = Time::now();
        session.ended = (moment == Moment::Close).then_some(session.last_active);
        session.save(state);
        session
    }

    fn end(self, state: &mut State) {
        Self { ended: Some(Time::now()), working: false, ..self }.save(state);
    }

    /// On a full disk the session still gets its messages.
    pub(super) fn save(&self, state: &mut State) {
        if let Err(error) = state.jot(self.notes(state)) {
            tracing::warn!(%error, "cannot record a session");
        }
    }

    fn notes(&self, state: &State) -> Vec<Note> {
        let key = state.blind(&self.id);
        let is_open = self.harness.is_some() && self.ended.is_none();
        let open = if is_open { OPEN.put(state, &key, &self.id) } else { OPEN.remove(&key) };
        vec![SESSIONS.put(state, &key, self), open]
    }

    /// Messages to its earlier names still reach it, since their senders may not have heard.
    pub(super) fn rename(&mut self, state: &mut State, name: &str) -> Result<()> {
        if name.is_empty() || name.len() > MAX_NAME || text::printable(name) != name {
            fail!(Usage, "a session's name is one line of up to {MAX_NAME} bytes, such as `reviewer`.");
        }
        if name != self.name() {
            self.names.push((state.mark(), name.to_owned()));
        }
        let notes = self.notes(state);
        state.commit(notes.into())
    }

    /// Whether the session gets `room` where it last worked.
    pub(super) fn hears(&self, state: &State, room: &Room) -> bool {
        let caller =
            Caller { session: self.id.clone(), agent: true, folder: self.folder.clone(), room: None };
        state.delivers(room, &caller)
    }

    pub fn name(&self) -> &str {
        self.names.last().map_or(&self.id, |(_, name)| name)
    }

    pub fn addressee(&self, state: &State) -> Addressee {
        let names = self.names.iter().map(|(since, name)| (*since, state.blind(name))).collect();
        Addressee { id: state.blind(&self.id), names }
    }
}

/// `repo@branch` for an agent. A session that a person named keeps that name.
fn first_name(caller: &Caller) -> String {
    let folder = caller.folder.as_deref().filter(|_| caller.agent);
    let repository = folder.and_then(Repository::around);
    let top = repository.as_ref().map(|repository| repository.root.as_path()).or(folder);
    let name = top
        .and_then(|top| top.file_name())
        .map_or(caller.session.as_str().into(), |name| name.to_string_lossy());
    let branch = repository.as_ref().and_then(Repository::branch).map(|branch| format!("@{branch}"));
    text::clip(&(name.into_owned() + &branch.unwrap_or_default()), MAX_NAME).to_owned()
}

impl Addressee {
    pub fn wrote(&self, delivery: &Delivery) -> bool {
        delivery.by == Some(self.id)
    }

    pub fn is_addressed(&self, delivery: &Delivery) -> bool {
        let named = |to: Blind| {
            to == self.id || self.names.iter().any(|(since, name)| *name == to && *since < delivery.mark)
        };
        !self.wrote(delivery) && delivery.to.iter().any(|to| to.is_none_or(named))
    }
}
