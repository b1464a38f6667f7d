//! The folders that an agent is kept to.

use std::path::{Path, PathBuf};

use parlor_api::{Result, fail, repository::Repository};
use parlor_crypto::Hash;

use crate::core::Context;

/// How much of the hash of a session's id names its download folder.
const NAME_LENGTH: usize = 16;

/// None of its paths holds a link.
pub struct Workspace {
    /// Where the session works. A command's own folder is no guide, since a shell can `cd` anywhere.
    pub folder: PathBuf,
    /// It need not exist yet.
    pub downloads: PathBuf,
    /// The git folder of the repository whose worktrees belong to the workspace.
    git_folder: Option<PathBuf>,
}

impl Workspace {
    pub fn of(cx: &Context, parlor_home: &Path) -> Result<Self> {
        let folder = cx.node.lock().working_folder(&cx.caller)?;
        let Some(folder) = folder.and_then(|folder| folder.canonicalize().ok()) else {
            fail!(
                Forbidden,
                "this session has no working folder, so it cannot use files. Ask your operator."
            )
        };
        let name = &Hash::of(cx.caller.session.as_bytes()).to_string()[..NAME_LENGTH];
        let downloads = parlor_home
            .join("downloads")
            .join(&cx.node.dir.name)
            .join(name);
        let repository = Repository::around(&folder).filter(|found| !found.holds_users_home());
        Ok(Self {
            folder,
            downloads,
            git_folder: repository.map(|found| found.common),
        })
    }

    /// The top of the part of the workspace that `real` is in.
    pub fn top_around<'a>(&'a self, real: &'a Path) -> Option<&'a Path> {
        if real.starts_with(&self.downloads) {
            return Some(&self.downloads);
        }
        let worktree = real.ancestors().find(|above| self.is_worktree(above));
        worktree.or(real.starts_with(&self.folder).then_some(&self.folder))
    }

    fn is_worktree(&self, folder: &Path) -> bool {
        let Some(git_folder) = &self.git_folder else {
            return false;
        };
        folder.join(".git").exists()
            && Repository::around(folder)
                .is_some_and(|found| found.root == folder && found.common == *git_folder)
    }
}
