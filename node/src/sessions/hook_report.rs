//! What a hook tells of its session, and how that changes the session's record.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use parlor_api::{
    Result,
    callers::Hook,
    repository::Repository,
    sessions::{Fetch, Host, Moment},
};
use parlor_platform::process::{Liveness, Process};

use super::{Session, names::FolderName};
use crate::core::{Context, State};

/// Activity is stored no more often than this, so that a quiet hook seldom touches the disk.
const ACTIVITY_INTERVAL: Duration = Duration::from_secs(30);

pub struct HookReport {
    harness: String,
    moment: Moment,
    /// `None` leaves what is known as it is. So it does for the folder.
    host: Option<Host>,
    folder: Option<PathBuf>,
    /// For a session that is new.
    first_name: Option<FolderName>,
}

impl HookReport {
    /// Checks who is behind the hook that sent `fetch`. It may run git, so do not hold the state's lock.
    pub fn from_fetch(cx: &Context, fetch: Fetch) -> Result<Self> {
        let mut report = Self {
            harness: fetch.harness,
            moment: fetch.moment,
            host: None,
            folder: None,
            first_name: None,
        };
        if let Some(pid) = cx.peer {
            let dir = &cx.node.dir;
            let hook = Hook::of(&dir.home, pid, &report.harness);
            hook.admit(dir, &cx.caller)?;
            if hook.is_run_by_agent() {
                // An agent must not move its own session to another folder or process.
                return Ok(report);
            }
            hook.mark(dir, &cx.caller.session, report.moment);
        }

        let session = Session::of(&cx.node.lock(), &cx.caller)?;
        report.host = host_of(cx, &session, fetch.host);
        report.folder = cx.caller.folder.clone();
        if cx.caller.agent && !session.has_hook() && report.harness != Fetch::SPAWNED {
            report.first_name = report.folder.as_deref().and_then(FolderName::of);
        }
        Ok(report)
    }
}

fn host_of(cx: &Context, session: &Session, reported: Option<Host>) -> Option<Host> {
    match reported {
        Some(host) => Some(Host {
            process: host
                .process
                .and_then(|process| as_seen_by_daemon(cx, process)),
            inbox: host.inbox,
        }),
        None if session.is_closed() => Some(Host {
            process: cx.peer.and_then(Process::harness_of),
            inbox: None,
        }),
        None => None,
    }
}

/// A process in a container has another id there than it has here, and the same time of birth.
fn as_seen_by_daemon(cx: &Context, process: Process) -> Option<Process> {
    if process.liveness() == Liveness::Running {
        return Some(process);
    }
    Process::lineage(cx.peer?)
        .filter(|found| found.birth == process.birth)
        .last()
}

impl Session {
    /// Stores that a hook of the session has fired.
    pub(super) fn record_hook(&mut self, state: &mut State, report: HookReport) -> Result<()> {
        let opens = self.is_closed();
        let new_host = report.host.filter(|host| opens || *host != self.host);
        let changes_host = opens || new_host.is_some();
        let new_folder = report
            .folder
            .filter(|folder| changes_host || self.is_moved_by(folder));
        if new_folder.is_none() && self.is_up_to_date(state, report.moment) {
            return Ok(());
        }

        if opens {
            // What was known of the program that it last ran in no longer holds.
            self.host = Host::default();
            self.is_in_turn = false;
        }
        let mut records = Vec::new();
        if let Some(name) = report.first_name {
            records.extend(self.name_after_folder(state, name));
        }
        if changes_host {
            self.enter_host(state, new_host.unwrap_or_default())?;
        }
        if new_folder.is_some() {
            self.folder = new_folder;
        }
        self.harness = Some(report.harness);
        self.last_active = state.clock.date();
        self.reach_moment(report.moment);
        self.save_with(state, records);
        Ok(())
    }

    /// Whether a hook at `moment` says nothing that the record does not.
    fn is_up_to_date(&self, state: &State, moment: Moment) -> bool {
        matches!(moment, Moment::Tool | Moment::Glimpse)
            && !self.is_closed()
            && self.is_in_turn
            && state.clock.since(self.last_active) < ACTIVITY_INTERVAL
    }

    fn reach_moment(&mut self, moment: Moment) {
        self.is_in_turn = match moment {
            // Compaction opens a session again in the middle of its turn.
            Moment::Open => self.is_in_turn,
            Moment::End | Moment::Close => false,
            Moment::Prompt | Moment::Woken | Moment::Tool | Moment::Glimpse => true,
        };
        if moment == Moment::Prompt {
            self.hops = 0;
        }
        self.ended = match moment {
            Moment::Close => Some(self.last_active),
            _ => None,
        };
    }

    /// A harness may report each `cd` of its agent's. Only one into another working tree moves the session.
    fn is_moved_by(&self, folder: &Path) -> bool {
        let Some(present) = &self.folder else {
            return true;
        };
        if present == folder {
            return false;
        }
        let root = |folder| {
            Repository::around(folder)
                .filter(|repository| !repository.holds_users_home())
                .map(|repository| repository.root)
        };
        let new_root = root(folder);
        new_root.is_some() && new_root != root(present)
    }

    /// Takes its place in `host`, and a name that the node's other sessions do not have.
    fn enter_host(&mut self, state: &mut State, host: Host) -> Result<()> {
        let mut others = Self::holding_names(state)?;
        others.retain(|other| other.id != self.id);
        // An inbox serves one session at a time, so whichever had it was cleared or left.
        let is_replaced = |other: &mut Self| host.inbox.is_some() && other.host.inbox == host.inbox;
        for replaced in others.extract_if(.., is_replaced) {
            replaced.end(state);
        }
        self.avoid_names_of(&others);
        self.host = host;
        Ok(())
    }
}
