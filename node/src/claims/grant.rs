//! What follows when the register grants or renews a claim: the reply, the session's record of what
//! it holds, and the message in the timeline.

use std::time::Duration;

use parlor_api::{
    Result,
    claims::{ClaimView, Claimed},
    fail,
    reasons::ClaimReason,
    text::listed,
};
use parlor_sync::claims::{Answer, Claim, Holding, Outcome, Refusal, Value, millis};

use super::{board::RoomClaims, call::ClaimCall, held, refusals, timeline};
use crate::core::{LocalRecord, State};

/// `before` is the last decision from before the register was asked.
pub fn record(
    call: &ClaimCall,
    answer: Answer,
    before: &Value,
) -> Result<Result<Claimed, Refusal>> {
    let (holding, already) = match (answer.outcome, answer.holding) {
        (Outcome::Granted { already, .. }, Some(holding)) => (holding, already),
        (Outcome::Refused(refusal), _) => return Ok(Err(refusal)),
        (other, _) => return Err(refusals::unexpected(&other)),
    };
    let mut state = call.cx.node.lock();
    let claims = call.room_claims(&state)?;
    let claimed = Claimed {
        claim: holders_view(&claims, &holding)?,
        already,
    };

    let claim = &holding.claim;
    let mut records = vec![held::confirm(call, &state, claim, holding.until)?];
    // A claim that took effect unconfirmed is news when it is first confirmed.
    if !already || !held::is_confirmed(call, &state, claim)? {
        records.extend(confirm_taken_along(call, &state, &holding, before)?);
        let text = describe(verb(call, &claims, claim, before), &claimed.claim);
        timeline::queue(call, timeline::message(call, "claim", &claimed.claim, text));
    }
    call.store_result(&mut state, records, &claimed);
    Ok(Ok(claimed))
}

/// With the expiry that the holder must go by.
fn holders_view(claims: &RoomClaims, holding: &Holding) -> Result<ClaimView> {
    let clock = &claims.state.clock;
    let now = millis(clock.uptime());
    // The answer can be late, as after sleep, and by then another may have been given the claim.
    if !holding.is_live(now) {
        fail!(ClaimReason::GrantedTooLate);
    }
    let time_left = holding
        .until
        .map(|until| Duration::from_millis(until - now));
    Ok(ClaimView {
        expires: time_left.map(|left| clock.date().plus(left)),
        ..claims.view(&holding.claim)
    })
}

/// Whether another session of this node held it, or it was reserved for this node.
fn was_takeable(call: &ClaimCall, earlier: &Claim) -> bool {
    earlier.node == call.cx.node.me && !call.holds(earlier)
}

/// Adopting, or taking up a handoff, also brings along whatever of this node's overlaps it.
fn confirm_taken_along(
    call: &ClaimCall,
    state: &State,
    holding: &Holding,
    before: &Value,
) -> Result<Vec<LocalRecord>> {
    let decided = call.decided()?;
    let mut records = Vec::new();
    for earlier in before.claims() {
        if earlier.name != holding.claim.name
            && was_takeable(call, earlier)
            && let Some(taken) = decided.claim(earlier.name)
            && call.holds(taken)
        {
            let until = taken.lease.and(holding.until);
            records.push(held::confirm(call, state, taken, until)?);
        }
    }
    Ok(records)
}

fn verb(call: &ClaimCall, claims: &RoomClaims, claim: &Claim, before: &Value) -> &'static str {
    let earlier = before.claim(claim.name);
    match earlier.filter(|earlier| was_takeable(call, earlier)) {
        Some(earlier) if earlier.session().is_none() => "took up",
        Some(earlier) if claims.is_live(earlier) => "adopted",
        _ => "claimed",
    }
}

fn describe(verb: &str, claim: &ClaimView) -> String {
    let work = &claim.work;
    match &claim.paths[..] {
        [] => format!("{verb} {work}"),
        [only] if only == work => format!("{verb} {work}"),
        paths => format!("{verb} {work} (paths: {})", listed(paths.iter().cloned())),
    }
}
