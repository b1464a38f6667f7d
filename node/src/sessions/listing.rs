//! `session list` and `session name`: sessions as people see them.

use std::cmp::Reverse;

use parlor_api::{
    Result,
    sessions::{Activity, List, Rename, SessionView, Sessions},
};

use super::{Session, wakes::Wakes};
use crate::core::{Context, Node};

pub fn list(cx: &Context, List { all }: List) -> Result<Sessions> {
    let mut state = cx.node.lock();
    // Also for `all`, since this ends the sessions whose harness has died.
    let mut sessions = Session::open(&mut state)?;
    if all {
        sessions = Session::all(&state)?;
    }
    sessions.sort_by_key(|session| Reverse(session.last_active));
    let views = sessions.iter().map(|session| view(&cx.node, session));
    Ok(Sessions {
        sessions: views.collect(),
    })
}

pub fn rename(cx: &Context, Rename { name }: Rename) -> Result<SessionView> {
    let mut state = cx.node.lock();
    let mut session = Session::of(&state, &cx.caller)?;
    session.rename(&mut state, name.trim())?;
    Ok(view(&cx.node, &session))
}

pub fn view(node: &Node, session: &Session) -> SessionView {
    let wakes = Wakes::of(node);
    SessionView {
        id: session.id.clone(),
        name: session.name().to_owned(),
        harness: session.harness.clone(),
        state: activity(wakes, session),
        last_active: session.last_active,
        wakes: wakes.can_wake(session),
        folder: session.folder.clone(),
    }
}

fn activity(wakes: &Wakes, session: &Session) -> Activity {
    if session.ended.is_some() {
        Activity::Ended
    } else if !session.is_live() && !wakes.has_listener(session) {
        Activity::Unknown
    } else if session.is_in_turn {
        Activity::Working
    } else {
        Activity::Idle
    }
}
