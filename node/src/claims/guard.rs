//! Which files of a commit others have claimed.

use parlor_sync::{Role, claims::Claim};

use super::{
    ask::Asker,
    board::{Viewer, glance},
    names,
    staged::Staged,
};
use crate::{
    Result,
    api::claims::{Conflict, Guard, Guarded, TIMEOUT},
    daemon::Context,
};

pub fn check(cx: &Context, Guard { room, files }: Guard) -> Result<Guarded> {
    let asker = Asker::new(cx, &room, Role::Observer, TIMEOUT)?;
    let root = cx.node.claims.repositories.root(&cx.caller)?;
    let here = root.worktree.as_ref().map(|root| asker.names.worktree(root));
    let staged = Staged::new(&asker, &root, files);
    let confirmed = glance(&asker)?;

    let state = cx.node.lock();
    let viewer = Viewer::new(&cx.node, &state, asker.room)?;
    // Every terminal of a node is one session, so only an agent's session says whose commit this is.
    let is_ours = |claim: &Claim| {
        (cx.caller.agent && asker.holds(claim))
            || here.is_some_and(|here| names::worktrees(claim).contains(&here))
    };
    let theirs = viewer.live().into_iter().filter(|claim| !is_ours(claim));
    let conflict = |claim| {
        let files = staged.under(&viewer, claim);
        (!files.is_empty()).then(|| Conflict { files, claim: viewer.view(claim) })
    };
    Ok(Guarded { conflicts: theirs.filter_map(conflict).collect(), confirmed })
}
