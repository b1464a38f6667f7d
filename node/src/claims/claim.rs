//! The calls that claim and renew.

use itertools::Itertools;
use parlor_api::{
    Result,
    claims::{Claim, Claimed, MAX_WORK, Renew},
    fail,
    reasons::ClaimReason,
};
use parlor_sync::claims::{MAX_PATHS, Op};

use super::{
    call::ClaimCall,
    grant,
    names::paths::Located,
    references::{self, Title},
    refusals,
    request::{ClaimRequest, lease_length},
};
use crate::core::Context;

pub fn claim(cx: &Context, request: Claim) -> Result<Claimed> {
    let Claim {
        room,
        work,
        paths,
        ttl,
        adopt,
        attempt,
    } = request;
    let call = ClaimCall::for_change(cx, &room, &attempt, ("claim", &work, &paths, ttl, adopt))?;
    if let Some(first) = call.first_result()? {
        return confirm_first_result(&call, first);
    }
    let paths = locate_all(&call, &paths)?;
    // Read before the claim is looked for, so that a task which is finished in between is refused.
    let last_finished = call.decided()?.last_finished();
    let title = title(&call, work.as_deref(), &paths, adopt)?;
    let request = ClaimRequest {
        name: title.name,
        work: &title.work,
        paths: &paths,
        ttl,
        adopt,
        task_after: title.is_task.then_some(last_finished),
    };
    let granted = request.submit(&call)?;
    granted.map_err(|refusal| refusals::refused(&call, refusal, title.name, &title.work))
}

fn locate_all(call: &ClaimCall, typed: &[String]) -> Result<Vec<Located>> {
    if typed.len() > MAX_PATHS {
        fail!(
            TooLarge,
            "a claim can have {MAX_PATHS} paths. Claim a folder above them."
        );
    }
    let located: Vec<Located> = typed.iter().map(|path| call.locate(path)).try_collect()?;
    Ok(located
        .into_iter()
        .unique_by(|path| path.on_disk.clone())
        .collect())
}

fn title(call: &ClaimCall, work: Option<&str>, paths: &[Located], adopt: bool) -> Result<Title> {
    if let Some(work) = work.map(str::trim) {
        if work.is_empty() || work.len() > MAX_WORK {
            fail!(ClaimReason::BadWork);
        }
        return references::title_of_work(call, work, adopt);
    }
    match paths.first() {
        Some(first) => references::title_of_path(call, first),
        None => fail!(ClaimReason::NothingNamed),
    }
}

pub fn renew(cx: &Context, request: Renew) -> Result<Claimed> {
    let Renew {
        room,
        work,
        ttl,
        attempt,
    } = request;
    let call = ClaimCall::for_change(cx, &room, &attempt, ("renew", &work, ttl))?;
    if let Some(first) = call.first_result()? {
        return confirm_first_result(&call, first);
    }
    let ttl = lease_length(ttl)?;
    let name = references::find(&call, &work)?;
    let before = call.decided()?;
    let answer = call.ask(Op::Renew {
        name,
        session: call.session_id,
        ttl,
    })?;
    let renewed = grant::record(&call, answer, &before)?;
    renewed.map_err(|refusal| refusals::refused(&call, refusal, name, &work))
}

/// Success must mean that the session holds the claim, so a repeat gives the first result only while
/// it does.
fn confirm_first_result(call: &ClaimCall, first: Claimed) -> Result<Claimed> {
    call.ask(Op::Read)?;
    let decided = call.decided()?;
    let mut held = decided.claims().filter(|claim| call.holds(claim));
    let is_held = held.any(|claim| claim.token.0 == first.claim.token);
    let clock = &call.cx.node.clock;
    let has_expired = first
        .claim
        .expires
        .is_some_and(|end| clock.until(end).is_zero());
    if !is_held || has_expired {
        fail!(ClaimReason::FirstResultEnded {
            work: first.claim.work
        });
    }
    Ok(first)
}
