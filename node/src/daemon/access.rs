//! Who may make a call. Every transport hands its calls to [`answer`].

use parlor_api::{
    Call, Caller, Result,
    callers::Confinement,
    claims::Guard,
    fail,
    reasons::NodeReason,
    sessions::{Commit, Fetch},
};

use super::service::{self};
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
    check_caller(cx, call)?;
    let Some(route) = routes.find(call) else {
        fail!(NodeReason::UnknownCall {
            call: call.to_owned(),
            service: service::current().map(|service| service.program.display().to_string()),
        })
    };
    route(cx, arguments)
}

/// It is an error unless the process that connected may make `call` as the caller that it names.
fn check_caller(cx: &Context, call: &str) -> Result<()> {
    cx.caller.check()?;
    let is_exempt = match call {
        // A hook may open a session, so its fetch has a check of its own, which covers the commit after it.
        Fetch::NAME => true,
        Commit::NAME => cx.held.borrow().is_some(),
        // A commit is checked by the node that the guard was installed with, whoever makes it.
        Guard::NAME => true,
        _ => false,
    };
    if is_exempt {
        return Ok(());
    }
    let dir = &cx.node.dir;
    match cx.peer.and_then(|pid| Confinement::of(&dir.home, pid)) {
        Some(confinement) => confinement.admit(dir, &cx.caller),
        None => Ok(()),
    }
}
