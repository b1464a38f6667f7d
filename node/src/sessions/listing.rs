//! Sessions as people see them.

use std::cmp::Reverse;

use super::Session;
use crate::{
    Result,
    api::sessions::{Activity, List, Rename, SessionView, Sessions},
    daemon::Context,
    node::Node,
};

pub fn list(cx: &Context, List { all }: List) -> Result<Sessions> {
    let mut state = cx.node.lock();
    let live = Session::live(&mut state);
    Ok(Sessions { sessions: views(&cx.node, if all { Session::all(&state) } else { live }) })
}

pub fn rename(cx: &Context, Rename { name }: Rename) -> Result<SessionView> {
    let mut state = cx.node.lock();
    let mut session = Session::of(&state, &cx.caller);
    session.rename(&mut state, name.trim())?;
    Ok(view(&cx.node, session))
}

/// The last active comes first.
pub fn views(node: &Node, mut sessions: Vec<Session>) -> Vec<SessionView> {
    sessions.sort_by_key(|session| Reverse(session.last_active));
    sessions.into_iter().map(|session| view(node, session)).collect()
}

fn view(node: &Node, session: Session) -> SessionView {
    SessionView {
        name: session.name().to_owned(),
        wakes: node.sessions.wakes.can_wake(&session),
        state: match session {
            Session { ended: Some(_), .. } => Activity::Ended,
            Session { working: true, .. } => Activity::Working,
            _ => Activity::Idle,
        },
        last_active: session.last_active,
        id: session.id,
        harness: session.harness,
        folder: session.folder,
    }
}
