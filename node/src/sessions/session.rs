use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    api::Caller,
    clock::Time,
    repository::Repository,
    state::{Blind, Delivery, Mark, State, Table},
    text,
};

/// By id.
const SESSIONS: Table<Session> = Table::new("session");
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
        }
    }

    /// Records that a hook of the caller's session has fired.
    pub fn touch(state: &mut State, caller: &Caller, harness: &str) -> Self {
        let known = Self::find(state, &caller.session);
        if let Some(fresh) = known
            .as_ref()
            .filter(|known| known.ended.is_none() && known.last_active.elapsed() < ACTIVITY_GRAIN)
        {
            return fresh.clone();
        }
        let session = known.unwrap_or_else(|| Self::new(caller));
        let session =
            Self { harness: Some(harness.to_owned()), last_active: Time::now(), ended: None, ..session };
        // On a full disk the session still gets its messages.
        if let Err(error) = state.jot(vec![SESSIONS.put(state, &state.blind(&session.id), &session)]) {
            tracing::warn!(%error, "cannot record a session");
        }
        session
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
    text::clip(&(name.into_owned() + &branch.unwrap_or_default()), 64).to_owned()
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
