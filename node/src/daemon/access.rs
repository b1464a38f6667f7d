//! Who may make a call. Every transport hands its calls to [`answer`].

use parlor_api::{
    Call, Caller, Code, Explain, Result,
    callers::Confinement,
    claims::Guard,
    fail,
    reasons::{NodeReason, SessionReason},
    sessions::{Commit, Fetch},
};

use super::service;
use crate::core::{Context, Routes};

/// Checks that the other end of the connection may act as `caller`, and answers its call.
pub fn answer(
    cx: &mut Context,
    routes: &Routes,
    caller: Caller,
    call: &str,
    arguments: &[u8],
) -> Result<Vec<u8>> {
    cx.caller = caller;
    cx.caller.check()?;
    if call == Guard::NAME {
        return answer_guard(cx, routes, arguments);
    }
    if !has_check_of_its_own(cx, call) {
        check_confinement(cx)?;
    }
    run_route(cx, routes, call, arguments)
}

fn run_route(cx: &Context, routes: &Routes, call: &str, arguments: &[u8]) -> Result<Vec<u8>> {
    let Some(route) = routes.find(call) else {
        fail!(NodeReason::UnknownCall {
            call: call.to_owned(),
            service: service::current().map(|service| service.program.display().to_string()),
        })
    };
    route(cx, arguments)
}

/// A hook may open a session, so its fetch has a check of its own, which covers the commit after it.
fn has_check_of_its_own(cx: &Context, call: &str) -> bool {
    match call {
        Fetch::NAME => true,
        Commit::NAME => cx.held.borrow().is_some(),
        _ => false,
    }
}

/// A git commit is checked by the node that the guard was installed with, whoever makes it. So an agent
/// that may not act as its caller is answered too, but with none of a room's text.
fn answer_guard(cx: &mut Context, routes: &Routes, arguments: &[u8]) -> Result<Vec<u8>> {
    let mut guard: Guard =
        serde_json::from_slice(arguments).explain(Code::Usage, "the request is malformed")?;
    if check_confinement(cx).is_err() {
        guard.by_agent = true;
        // The session that it names is not its own, so it gets nothing as that session.
        cx.caller.session = Caller::TERMINAL.to_owned();
        cx.caller.agent = false;
    }
    let arguments =
        serde_json::to_vec(&guard).explain(Code::Failed, "cannot pass the request on")?;
    run_route(cx, routes, Guard::NAME, &arguments).map_err(|error| {
        let may_name_rooms = matches!(
            error.code,
            Code::NotFound | Code::Ambiguous | Code::Forbidden
        );
        if guard.by_agent && may_name_rooms {
            return SessionReason::GuardedRoomUnavailable.into();
        }
        error
    })
}

/// It is an error unless the process that connected may act as the caller that it names.
fn check_confinement(cx: &Context) -> Result<()> {
    let dir = &cx.node.dir;
    match cx.peer.and_then(|pid| Confinement::of(&dir.home, pid)) {
        Some(confinement) => confinement.admit(dir, &cx.caller),
        None => Ok(()),
    }
}
