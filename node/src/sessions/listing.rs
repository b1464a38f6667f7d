//! Sessions as people see them.

use std::cmp::Reverse;

use parlor_api::{
    Result,
    sessions::{Activity, List, Rename, SessionView, Sessions},
};

use super::{Session, SessionsState};
use crate::core::{Context, Node};

pub fn list(cx: &Context, List { all }: List) -> Result<Sessions> {
    let mut state = cx.node.lock();
    let open = Session::open(&mut state)?;
    let mut sessions = if all { Session::all(&state)? } else { open };
    sessions.sort_by_key(|session| Reverse(session.last_active));
    Ok(Sessions {
        sessions: sessions
            .iter()
            .map(|session| view(&cx.node, session))
            .collect(),
    })
}

pub fn rename(cx: &Context, Rename { name }: Rename) -> Result<SessionView> {
    let mut state = cx.node.lock();
    let mut session = Session::of(&state, &cx.caller)?;
    session.rename(&mut state, name.trim())?;
    Ok(view(&cx.node, &session))
}

pub fn view(node: &Node, session: &Session) -> SessionView {
    SessionView {
        id: session.id.clone(),
        name: session.name().to_owned(),
        harness: session.harness.clone(),
        state: activity(node, session),
        last_active: session.last_active,
        wakes: node.feature::<SessionsState>().wakes.can_wake(session),
        folder: session.folder.clone(),
    }
}

fn activity(node: &Node, session: &Session) -> Activity {
    if session.ended.is_some() {
        Activity::Ended
    } else if !session.is_live() && !node.feature::<SessionsState>().wakes.has_listener(session) {
        Activity::Unknown
    } else if session.working {
        Activity::Working
    } else {
        Activity::Idle
    }
}
