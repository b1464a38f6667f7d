//! Which files of a commit others have claimed.

use parlor_api::{
    Caller, Result,
    claims::{ClaimView, Conflict, Guard, Guarded, Idle, TIMEOUT},
};
use parlor_crypto::Hash;
use parlor_sync::{Role, claims::Claim};

use super::{
    board::RoomClaims,
    call::ClaimCall,
    names::{self, labels},
    staged::StagedFiles,
};
use crate::core::Context;

/// Who makes the commit, and where.
struct Committer<'a> {
    call: &'a ClaimCall<'a>,
    worktree: Option<Hash>,
    is_operator: bool,
}

pub fn check(cx: &Context, request: Guard) -> Result<Guarded> {
    let call = ClaimCall::new(cx, &request.room, Role::Observer, TIMEOUT)?;
    let root = call.claims().repositories.root(&cx.caller)?;
    let committer = Committer {
        call: &call,
        worktree: root.worktree.as_ref().map(|root| call.names.worktree(root)),
        is_operator: !cx.caller.agent && !request.by_agent,
    };
    let staged = StagedFiles::new(&call.names, &root, request.files);
    let confirmed = call.try_to_refresh()?;

    let state = cx.node.lock();
    let claims = call.room_claims(&state)?;
    let mut conflicts = Vec::new();
    for claim in claims.live() {
        if committer.may_commit_under(&claims, claim) {
            continue;
        }
        let files = staged.under(&claims, claim);
        if files.is_empty() {
            continue;
        }
        let claim = if request.by_agent {
            without_text(&claims, claim)
        } else {
            claims.view(claim)
        };
        conflicts.push(Conflict { files, claim });
    }
    Ok(Guarded {
        repository: root.place.repository.clone(),
        conflicts,
        confirmed,
    })
}

impl Committer<'_> {
    fn may_commit_under(&self, claims: &RoomClaims, claim: &Claim) -> bool {
        if self.call.cx.caller.agent && self.call.holds(claim) {
            return true;
        }
        let is_from_here = self
            .worktree
            .is_some_and(|here| labels::worktrees(claim).contains(&here));
        is_from_here && (self.is_operator || !is_held_by_working_agent(claims, claim))
    }
}

/// A holder of whom nothing is known may be one.
fn is_held_by_working_agent(claims: &RoomClaims, claim: &Claim) -> bool {
    let session = labels::open_session(claims.state, claims.room, claim);
    let is_operator = session.is_some_and(|session| session.id == Caller::TERMINAL);
    !is_operator && claims.idle(claim) != Some(Idle::Ended)
}

/// For an agent that the room does not reach.
fn without_text(claims: &RoomClaims, claim: &Claim) -> ClaimView {
    let mut view = claims.view(claim);
    view.work = names::sealed_name(claim.name);
    view.paths.clear();
    view.holder.session = None;
    view.session_id = None;
    view
}
