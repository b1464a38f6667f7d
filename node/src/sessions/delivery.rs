//! What is waiting for a session in each room, and how far it has read.

use parlor_api::{
    Result,
    callers::Hook,
    sessions::{Commit, Fetch, Host, Moment, Waiting},
};
use parlor_platform::process::{Liveness, Process};
use parlor_sync::Role;

use super::{
    Session, SessionsState, backlog, backlog::Backlog, names::FolderName, notices, reader::Reader,
    session::Report,
};
use crate::core::Context;

pub fn fetch(cx: &Context, fetch: Fetch) -> Result<Waiting> {
    cx.held.take();
    let (moment, only) = (fetch.moment, fetch.only);
    let report = report(cx, fetch)?;
    let lease = cx
        .node
        .feature::<SessionsState>()
        .leases
        .take(&cx.caller.session);
    let mut state = cx.node.lock();
    let mut session = Session::of(&state, &cx.caller)?;
    session.touch(&mut state, report)?;
    let mut waiting = Waiting {
        session_name: session.name().to_owned(),
        ..Waiting::default()
    };
    cx.node
        .feature::<SessionsState>()
        .wakes
        .hook_fired(&session.id, moment);
    if matches!(moment, Moment::Open | Moment::Close) {
        return Ok(waiting);
    }
    let reader = Reader::new(&state, &session.id, moment == Moment::Glimpse);
    let everything = matches!(moment, Moment::Prompt | Moment::Woken);
    let mut rooms = Vec::new();
    for room in state
        .rooms()
        .filter(|room| only.is_none_or(|only| only == room.id))
    {
        if room.role() > Some(Role::Relay) && state.try_reaches(room, &cx.caller)? {
            rooms.push(room);
        }
    }
    let heard: Vec<_> = rooms.iter().map(|room| room.id).collect();
    let backlogs = Backlog::gather(
        &state,
        &rooms,
        &reader,
        &session.addressee(&state),
        everything,
    )?;
    waiting.rooms = backlog::share_out(backlogs)?;
    if moment == Moment::End
        && !cx.node.feature::<SessionsState>().wakes.continues(
            &mut state,
            &mut session,
            &waiting.rooms,
        )
    {
        return Ok(Waiting {
            rooms: Vec::new(),
            ..waiting
        });
    }
    drop(state);
    waiting.notices = notices::untold(&cx.node, &session, &reader, &heard, everything);
    if !(waiting.rooms.is_empty() && waiting.notices.is_empty()) {
        cx.held.replace(Some(Box::new(lease)));
    }
    Ok(waiting)
}

/// Checks who is behind a hook, and works out what it tells of its session.
fn report(
    cx: &Context,
    Fetch {
        harness,
        moment,
        host,
        ..
    }: Fetch,
) -> Result<Report> {
    let dir = &cx.node.dir;
    if let Some(pid) = cx.peer {
        let hook = Hook::of(&dir.home, pid, &harness);
        hook.admit(dir, &cx.caller)?;
        if hook.is_run_by_agent() {
            return Ok(Report {
                harness,
                moment,
                host: None,
                folder: None,
                name: None,
            });
        }
        hook.mark(dir, &cx.caller.session, moment);
    }
    let session = Session::of(&cx.node.lock(), &cx.caller)?;
    let host = match host {
        Some(Host { process, inbox }) => Some(Host {
            process: process.and_then(|process| as_seen_here(cx, process)),
            inbox,
        }),
        None if session.is_closed() => Some(Host {
            process: cx.peer.and_then(Process::harness_of),
            inbox: None,
        }),
        None => None,
    };
    let folder = cx.caller.folder.clone();
    let is_new_agent = cx.caller.agent && !session.is_hooked() && harness != Fetch::SPAWNED;
    let name = if is_new_agent {
        folder.as_deref().and_then(FolderName::of)
    } else {
        None
    };
    Ok(Report {
        harness,
        moment,
        host,
        folder,
        name,
    })
}

/// A process in a container has another id there than it has here, and the same birth.
fn as_seen_here(cx: &Context, process: Process) -> Option<Process> {
    if process.liveness() == Liveness::Running {
        return Some(process);
    }
    Process::lineage(cx.peer?)
        .filter(|found| found.birth == process.birth)
        .last()
}

pub fn commit(
    cx: &Context,
    Commit {
        cursors,
        told,
        glimpsed,
    }: Commit,
) -> Result<()> {
    let _lease = cx.held.take();
    let mut state = cx.node.lock();
    let reader = Reader::new(&state, &cx.caller.session, glimpsed);
    let mut notes: Vec<_> = told
        .iter()
        .map(|notice| reader.tell(&state, notice))
        .collect();
    for (room, to) in cursors {
        notes.push(reader.advance(&state, room, to)?);
    }
    cx.node
        .feature::<SessionsState>()
        .wakes
        .note_served(&cx.caller.session);
    state.commit_unsynced_or_remember(notes);
    Ok(())
}
