//! Which files of a commit others have claimed.

use parlor_api::{
    Caller, Result,
    claims::{ClaimView, Conflict, Guard, Guarded, Idle, TIMEOUT},
};
use parlor_sync::{Role, claims::Claim};

use super::{
    ClaimsState,
    ask::Asker,
    board::{Viewer, glance},
    names,
    staged::Staged,
};
use crate::core::Context;

pub fn check(
    cx: &Context,
    Guard {
        room,
        files,
        by_agent,
    }: Guard,
) -> Result<Guarded> {
    let asker = Asker::new(cx, &room, Role::Observer, TIMEOUT)?;
    let root = cx
        .node
        .feature::<ClaimsState>()
        .repositories
        .root(&cx.caller)?;
    let here = root
        .worktree
        .as_ref()
        .map(|root| asker.names.worktree(root));
    let staged = Staged::new(&asker, &root, files);
    let confirmed = glance(&asker)?;

    let state = cx.node.lock();
    let viewer = Viewer::new(&cx.node, &state, asker.room)?;
    let is_from_here =
        |claim: &Claim| here.is_some_and(|here| names::worktrees(claim).contains(&here));
    let is_ours = |claim: &Claim| {
        if cx.caller.agent && asker.holds(claim) {
            return true;
        }
        let is_operator = !cx.caller.agent && !by_agent;
        is_from_here(claim) && (is_operator || !is_held_by_working_agent(&viewer, claim))
    };
    let theirs = viewer.live().into_iter().filter(|claim| !is_ours(claim));
    let conflict = |claim| {
        let files = staged.under(&viewer, claim);
        let view = || {
            if by_agent {
                without_text(&viewer, claim)
            } else {
                viewer.view(claim)
            }
        };
        (!files.is_empty()).then(|| Conflict {
            files,
            claim: view(),
        })
    };
    let conflicts = theirs.filter_map(conflict).collect();
    Ok(Guarded {
        repository: root.place.repository.clone(),
        conflicts,
        confirmed,
    })
}

/// A holder of whom nothing is known may be one.
fn is_held_by_working_agent(viewer: &Viewer, claim: &Claim) -> bool {
    let session = names::open_session(viewer.state, viewer.room, claim);
    let is_operator = session.is_some_and(|session| session.id == Caller::TERMINAL);
    !is_operator && viewer.idle(claim) != Some(Idle::Ended)
}

/// For an agent that the room does not reach.
fn without_text(viewer: &Viewer, claim: &Claim) -> ClaimView {
    let mut view = viewer.view(claim);
    view.work = names::sealed_name(claim.name);
    view.paths.clear();
    view.holder.session = None;
    view.session_id = None;
    view
}
