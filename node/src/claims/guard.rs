//! Which files of a commit others have claimed.

use std::collections::{BTreeMap, HashMap};

use parlor_sync::{Role, claims::Claim};

use super::{
    ask::Asker,
    board::{Viewer, glance},
    names,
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
    let files: Vec<_> =
        files.into_iter().map(|file| (asker.names.path(&root.repository, &file), file)).collect();
    let confirmed = glance(&asker)?;

    let state = cx.node.lock();
    let viewer = Viewer::new(&cx.node, &state, asker.room)?;
    // Every terminal of a node is one session, so only an agent's session says whose commit this is.
    let is_ours = |claim: &Claim| {
        (cx.caller.agent && asker.holds(claim))
            || here.is_some_and(|here| names::worktrees(claim).contains(&here))
    };
    let theirs = viewer.live().into_iter().filter(|claim| !is_ours(claim));
    let claimed: HashMap<_, _> =
        theirs.flat_map(|claim| claim.paths.iter().map(move |path| (path.item, claim))).collect();
    let mut conflicts = BTreeMap::new();
    for (path, file) in files {
        if let Some(claim) = path.ancestors.iter().chain([&path.item]).find_map(|item| claimed.get(item)) {
            let conflict = || Conflict { files: Vec::new(), claim: viewer.view(claim) };
            conflicts.entry(claim.token).or_insert_with(conflict).files.push(file);
        }
    }
    Ok(Guarded { conflicts: conflicts.into_values().collect(), confirmed })
}
