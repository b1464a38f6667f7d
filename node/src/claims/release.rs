//! Giving up a claim, withdrawing a handoff, and freeing another's claim by force.

use parlor_api::{
    Result,
    claims::{ClaimView, Release},
};
use parlor_crypto::Hash;
use parlor_sync::{
    Message, Role,
    claims::{Claim, Holder, Op, Outcome},
};

use super::{call::ClaimCall, handoff_messages, held, references, refusals, timeline};
use crate::core::Context;

pub fn release(cx: &Context, request: Release) -> Result<ClaimView> {
    let Release {
        room,
        work,
        force,
        attempt,
    } = request;
    if force {
        cx.require_operator()?;
        let state = cx.node.lock();
        state.require(state.resolve(&cx.caller, &room)?, Role::Admin)?;
    }
    let call = ClaimCall::for_change(cx, &room, &attempt, ("release", &work, force))?;
    if let Some(first) = call.first_result()? {
        return Ok(first);
    }
    let name = references::find(&call, &work)?;
    release_named(&call, name, &work, force)
}

/// Returns the claim as it was.
pub fn release_named(call: &ClaimCall, name: Hash, work: &str, force: bool) -> Result<ClaimView> {
    held::forget(call, name);
    let op = Op::Release {
        name,
        session: call.session_id,
        force,
    };
    let claim = match call.ask(op)?.outcome {
        Outcome::Released(claim) => claim,
        other => return Err(refusals::not_done(call, other, name, work)),
    };
    let mut state = call.cx.node.lock();
    let view = call.view(&state, &claim)?;
    timeline::queue(call, message(call, &claim, &view));
    let records = vec![handoff_messages::cancel(call.room, name)];
    call.store_result(&mut state, records, &view);
    Ok(view)
}

fn message(call: &ClaimCall, claim: &Claim, view: &ClaimView) -> Message {
    let work = &view.work;
    let saying = |text| timeline::message(call, "release", view, text);
    if claim.holder
        == (Holder::Reserved {
            by: call.cx.node.me,
        })
    {
        let withdrawal = saying(format!("withdrew the handoff of {work}"));
        timeline::addressed(withdrawal, claim.node, None)
    } else if call.holds(claim) {
        saying(format!("released {work}"))
    } else {
        saying(format!("released {work} by force"))
    }
}
