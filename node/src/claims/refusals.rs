//! Turns the register's no, and its silence, into errors.

use parlor_api::{
    Code, Error, Result,
    claims::{ClaimView, Obstacle},
    reasons::ClaimReason,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::claims::{Claim, MAX_DEPTH, MAX_PATHS, Outcome, Refusal};
use serde_json::json;

use super::{call::ClaimCall, names, voters};

/// `silent` are the members that did not answer.
pub fn unconfirmed(call: &ClaimCall, silent: &[PublicKey]) -> Error {
    let state = call.cx.node.lock();
    let silent: Vec<_> = silent.iter().map(|member| state.who(*member)).collect();
    let data = json!({ "silent": silent });
    let reason = ClaimReason::Unconfirmed {
        room: call.room,
        waited: call.timeout,
        silent,
        agreement: state
            .find_room(call.room)
            .map(voters::agreement)
            .unwrap_or_default(),
    };
    Error::from(reason).with_data(&data)
}

/// `clause` says which protocol `member` speaks.
pub fn incompatible(call: &ClaimCall, member: PublicKey, clause: String) -> Error {
    let member = call.cx.node.lock().who(member);
    let data = json!({ "member": member });
    Error::from(ClaimReason::Incompatible { member, clause }).with_data(&data)
}

/// For any outcome but the one that the call was after.
pub fn not_done(call: &ClaimCall, outcome: Outcome, name: Hash, work: &str) -> Error {
    match outcome {
        Outcome::Refused(refusal) => refused(call, refusal, name, work),
        other => unexpected(&other),
    }
}

pub fn unexpected(outcome: &Outcome) -> Error {
    Code::Failed.error(format_args!(
        "the register gave an answer that does not fit: {outcome:?}"
    ))
}

/// For a no to a request about `work`, which the register knows as `name`.
pub fn refused(call: &ClaimCall, refusal: Refusal, name: Hash, work: &str) -> Error {
    let room = call.room;
    let held = |claim: &Claim, obstacle| {
        held(call, claim, obstacle, name, work).unwrap_or_else(|error| error)
    };
    match refusal {
        Refusal::Held(claim) => held(&claim, None),
        Refusal::Entangled(claim) => held(&claim, Some(Obstacle::OverlappingOwnClaim)),
        Refusal::Free => ClaimReason::NotHeld {
            room,
            work: work.to_owned(),
        }
        .into(),
        Refusal::Full => ClaimReason::RoomFull { room }.into(),
        Refusal::Behind { .. } => Code::Refused
            .error("a task was finished meanwhile, which may be this one. Run it again."),
        Refusal::TooLarge => Code::TooLarge.error(format_args!(
            "a claim can have {MAX_PATHS} paths, each {MAX_DEPTH} folders deep. Claim a folder \
             above them."
        )),
        Refusal::NotMember(node) => {
            let who = call.cx.node.lock().who(node);
            Code::NotFound.error(format_args!("{who} is no longer a member of the room."))
        }
        Refusal::Unexamined => unexpected(&Outcome::Refused(refusal)),
    }
}

/// The error that `claim` is in the way. Without an `obstacle`, that follows from who holds it.
fn held(
    call: &ClaimCall,
    claim: &Claim,
    obstacle: Option<Obstacle>,
    name: Hash,
    work: &str,
) -> Result<Error> {
    let mut view = call.view(&call.cx.node.lock(), claim)?;
    let is_same = claim.name == name;
    if is_same && view.work == names::sealed_name(name) {
        // The label is sealed against this node, but the caller has just named it.
        view.work = work.to_owned();
    }
    let reason = ClaimReason::Held {
        room: call.room,
        work: work.to_owned(),
        is_same,
        obstacle: obstacle.unwrap_or_else(|| holder_as_obstacle(call, claim, &view)),
        claim: Box::new(view.clone()),
    };
    Ok(Error::from(reason).with_data(&view))
}

fn holder_as_obstacle(call: &ClaimCall, claim: &Claim, view: &ClaimView) -> Obstacle {
    if call.holds(claim) {
        Obstacle::ThisSession
    } else if claim.node != call.cx.node.me {
        Obstacle::OtherMember
    } else if claim.session().is_none() {
        Obstacle::HandoffToThisNode
    } else if call.cx.caller.agent && view.idle.is_none() {
        Obstacle::WorkingSession
    } else {
        Obstacle::AdoptableSession
    }
}
