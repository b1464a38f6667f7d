//! The two calls of a hook: one fetches what is waiting for its session, and one says what it has shown.

use parlor_api::{
    Result,
    sessions::{Commit, Fetch, Moment, Waiting},
};
use parlor_sync::{Role, RoomId};

use super::{
    Session, SessionsState, backlog, hook_report::HookReport, notices, progress::Progress,
    wakes::Wakes,
};
use crate::core::{Context, Room, State};

/// How much of what is waiting a hook gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// At the start of a turn.
    Everything,
    /// During a turn: messages that are addressed to the session, and notices that cannot wait.
    Pressing,
}

impl Scope {
    /// `None` for a moment at which nothing is delivered.
    fn at(moment: Moment) -> Option<Self> {
        match moment {
            Moment::Open | Moment::Close => None,
            Moment::Prompt | Moment::Woken => Some(Self::Everything),
            Moment::Tool | Moment::Glimpse | Moment::End => Some(Self::Pressing),
        }
    }
}

pub fn fetch(cx: &Context, fetch: Fetch) -> Result<Waiting> {
    // An earlier fetch on this connection may still hold the session's delivery lock.
    cx.held.take();
    let moment = fetch.moment;
    let only_room = fetch.only;
    let report = HookReport::from_fetch(cx, fetch)?;
    let sessions = cx.node.feature::<SessionsState>();
    let delivery_lock = sessions.delivery_locks.take(&cx.caller.session);

    let mut state = cx.node.lock();
    let mut session = Session::of(&state, &cx.caller)?;
    session.record_hook(&mut state, report)?;
    sessions.wakes.hook_fired(&session.id, moment);
    let mut waiting = Waiting {
        session_name: session.name().to_owned(),
        ..Waiting::default()
    };
    let Some(scope) = Scope::at(moment) else {
        return Ok(waiting);
    };

    let progress = Progress::new(&state, &session.id, moment == Moment::Glimpse);
    let rooms = rooms_reaching(cx, &state, only_room)?;
    let room_ids: Vec<RoomId> = rooms.iter().map(|room| room.id).collect();
    let news = backlog::news(&state, &rooms, &progress, &session.addressee(&state), scope)?;
    if moment == Moment::End
        && !sessions
            .wakes
            .continue_turn(&mut state, &mut session, &news)
    {
        return Ok(waiting);
    }
    drop(state);

    waiting.rooms = news;
    waiting.notices = notices::untold(&cx.node, &session, &progress, &room_ids, scope);
    if !waiting.rooms.is_empty() || !waiting.notices.is_empty() {
        cx.held.replace(Some(Box::new(delivery_lock)));
    }
    Ok(waiting)
}

fn rooms_reaching<'a>(
    cx: &Context,
    state: &'a State,
    only: Option<RoomId>,
) -> Result<Vec<&'a Room>> {
    let mut rooms = Vec::new();
    for room in state.rooms() {
        let is_wanted = only.is_none_or(|only| only == room.id);
        if is_wanted && room.role() > Some(Role::Relay) && state.try_reaches(room, &cx.caller)? {
            rooms.push(room);
        }
    }
    Ok(rooms)
}

pub fn commit(cx: &Context, commit: Commit) -> Result<()> {
    let _delivery_lock = cx.held.take();
    let mut state = cx.node.lock();
    let progress = Progress::new(&state, &cx.caller.session, commit.glimpsed);
    let mut records = Vec::new();
    for key in &commit.told {
        records.push(progress.record_told(&state, key));
    }
    for (room, cursor) in commit.cursors {
        records.push(progress.advance(&state, room, cursor)?);
    }
    Wakes::of(&cx.node).note_served(&cx.caller.session);
    state.commit_unsynced_or_remember(records);
    Ok(())
}
