//! What this process's variables and ancestors say about the agent that started it.

use std::{env, sync::LazyLock};

use parlor_api::{Home, callers::Confinement, sessions::Process};

use crate::{Harness, session_files};

/// Set by Parlor for what it starts as an agent. `PARLOR_NODE` and `PARLOR_SESSION` are then that agent's,
/// whatever else was inherited or installed.
const STARTED_BY_PARLOR: &str = "PARLOR_AGENT";

/// An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn variable_is(name: &str, value: &str) -> bool {
    variable(name).as_deref() == Some(value)
}

/// `None` unless Parlor itself set the variable, for an agent that it started.
pub(super) fn variable_set_by_parlor(name: &str) -> Option<String> {
    variable(STARTED_BY_PARLOR)?;
    variable(name)
}

/// The spawned agent that this harness takes a turn for.
pub(crate) fn spawned_session() -> Option<String> {
    if !variable_is(STARTED_BY_PARLOR, "spawned") {
        return None;
    }
    variable("PARLOR_SESSION")
}

/// Whether this process was started by an agent.
pub fn is_agent() -> bool {
    static IS_CONFINED: LazyLock<bool> =
        LazyLock::new(|| Home::locate().is_ok_and(|home| confinement(&home).is_some()));
    !sessions_in_variables().is_empty()
        || variable(STARTED_BY_PARLOR).is_some()
        || is_in_unnamed_session()
        || *IS_CONFINED
}

/// The sessions that the harnesses' own variables name.
pub(super) fn sessions_in_variables() -> Vec<String> {
    Harness::all()
        .filter_map(|harness| variable(harness.session_variable()))
        .collect()
}

/// Whether a harness that names no session for its commands is around this process.
fn is_in_unnamed_session() -> bool {
    let mut markers = Harness::all().filter_map(|harness| harness.marker_variable());
    markers.any(|name| variable(name).is_some())
}

/// What the processes above this one confine it to, whatever its variables say.
pub(super) fn confinement(home: &Home) -> Option<Confinement> {
    Confinement::of(home, std::process::id())
}

/// The session that a variable names, if the harness runs it, or else that harness's latest.
pub(super) fn confined_session(home: &Home, confinement: &Confinement) -> Option<String> {
    variable("PARLOR_SESSION")
        .into_iter()
        .chain(sessions_in_variables())
        .map(|id| session_files::main_session(home, id))
        .find(|session| confinement.runs(session))
        .or_else(|| session_files::latest_session(home, confinement.process()))
}

/// The session of the agent that ran this command, where no process above it is marked.
pub(super) fn unconfined_session(home: &Home) -> Option<String> {
    if let Some(session) = variable_set_by_parlor("PARLOR_SESSION") {
        return Some(session);
    }
    let mut named: Vec<String> = sessions_in_variables()
        .into_iter()
        .map(|id| session_files::main_session(home, id))
        .collect();
    if named.len() == 1 && !is_in_unnamed_session() {
        return named.pop();
    }
    // Some harnesses name no session, and one that another started has the variables of both.
    let nearest =
        Process::ancestors().find_map(|process| session_files::latest_session(home, process));
    let Some(nearest) = nearest else {
        return named.pop();
    };
    if is_in_unnamed_session() || named.contains(&nearest) {
        return Some(nearest);
    }
    // A harness may run several sessions at once, and then only its variable tells which this is.
    let node_of = |session: &str| session_files::node_of(home, session).map(|found| found.node);
    let of_same_node = named
        .into_iter()
        .find(|session| node_of(session) == node_of(&nearest));
    of_same_node.or(Some(nearest))
}
